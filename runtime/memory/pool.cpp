#include "runtime/memory/pool.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <type_traits>

#include "runtime/system/cgroup.hpp"
#include "runtime/threads/per_thread.hpp"

namespace weft::runtime {
namespace {

constexpr std::size_t cache_line = 64;
/// The least there is. With pages of up to 64 KiB, all that is unmapped still starts on one.
constexpr std::size_t page = 4 << 10;
constexpr std::size_t huge_page = 2 << 20;
constexpr std::size_t smallest_mapped = 64 << 10;

/// Sizes are rounded up to 64, 128, 192 or 256 bytes, and from there on in four steps to each
/// doubling, so that arrays of similar sizes can use each other's blocks.
struct SizeClass {
  explicit constexpr SizeClass(std::size_t wanted) {
    const std::size_t last = std::max<std::size_t>(wanted, 1) - 1;
    const int shift = std::max(static_cast<int>(std::bit_width(last)) - 3, 6);
    index = 4 * (shift - 6) + static_cast<int>(last >> shift);
    bytes = ((last >> shift) + 1) << shift;
  }

  int index = 0;
  std::size_t bytes = 0;
};

// A mapped block starts a varying number of cache lines, its colour, after an aligned address.
// Otherwise element i of every array would fall in one cache set, and a kernel that reads and
// writes several would have them evict each other.
struct Mapping {
  explicit Mapping(std::size_t block_bytes)
      : alignment(block_bytes >= huge_page ? huge_page : page),
        colours(std::min<std::size_t>(alignment, 64 << 10)),
        bytes(block_bytes + colours) {}

  std::size_t alignment, colours, bytes;
};

std::size_t offset_from_aligned(const std::byte* address, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(address) % alignment;
}

/// Null on failure.
std::byte* new_block(std::size_t bytes) {
  if (bytes < smallest_mapped)
    return static_cast<std::byte*>(std::aligned_alloc(cache_line, bytes));

  const Mapping mapping(bytes);
  const std::size_t slack = mapping.alignment - page;
  void* mapped = mmap(nullptr, mapping.bytes + slack, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;

  auto* start = static_cast<std::byte*>(mapped);
  const std::size_t head = slack - offset_from_aligned(start + slack, mapping.alignment);
  if (head > 0) munmap(start, head);
  start += head;
  if (head < slack) munmap(start + mapping.bytes, slack - head);
  if (mapping.alignment == huge_page) madvise(start, mapping.bytes, MADV_HUGEPAGE);

  // An odd step visits every colour. This one sets neighbours far apart within a page as well.
  constexpr std::size_t colour_step = (64 + 25) * cache_line;
  static constinit std::atomic<std::size_t> next_colour = 0;
  return start + next_colour.fetch_add(colour_step, std::memory_order_relaxed) % mapping.colours;
}

void delete_block(std::byte* block, std::size_t bytes) {
  if (bytes < smallest_mapped) return std::free(block);
  const Mapping mapping(bytes);
  munmap(block - offset_from_aligned(block, mapping.alignment), mapping.bytes);
}

/// Lies in the first bytes of a block that no buffer is using.
struct IdleBlock {
  struct Links {
    IdleBlock *newer = nullptr, *older = nullptr;
  };

  SizeClass size;
  Links in_class{}, in_pool{};
};
static_assert(sizeof(IdleBlock) <= SizeClass(0).bytes);

template <IdleBlock::Links IdleBlock::* links>
struct IdleList {
  void push(IdleBlock* block) {
    block->*links = {nullptr, newest};
    (newest ? (newest->*links).newer : oldest) = block;
    newest = block;
  }

  void remove(IdleBlock* block) {
    const auto [newer, older] = block->*links;
    (newer ? (newer->*links).older : newest) = older;
    (older ? (older->*links).newer : oldest) = newer;
  }

  IdleBlock *newest = nullptr, *oldest = nullptr;
};

std::size_t idle_limit() {
  const std::int64_t memory =
      std::min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), cgroup_limits().memory_bytes);
  return std::clamp<std::int64_t>(memory / 8, 0, std::int64_t{4} << 30);
}

/// Hands out the block that was freed last, which is the likeliest to be in a cache, and gives the
/// system the one that has been idle longest.
class Pool {
 public:
  static Pool& instance() {
    static Pool pool;
    return pool;
  }

  /// Null on failure.
  std::byte* take(SizeClass size) {
    if (std::byte* block = take_idle(size)) return block;
    if (std::byte* block = new_block(size.bytes)) return block;
    shrink_to(0);
    return new_block(size.bytes);
  }

  void give_back(std::byte* data, SizeClass size) {
    if (size.bytes > limit_) return delete_block(data, size.bytes);
    auto* block = new (data) IdleBlock{size};
    std::unique_lock lock(mutex_);
    classes_[size.index].push(block);
    all_.push(block);
    idle_bytes_ += size.bytes;
    if (idle_bytes_ <= limit_) return;
    lock.unlock();
    shrink_to(limit_);
  }

  void shrink_to(std::size_t bytes) {
    for (std::unique_lock lock(mutex_); idle_bytes_ > bytes; lock.lock()) {
      const std::size_t block_bytes = all_.oldest->size.bytes;
      std::byte* block = unlink(all_.oldest);
      lock.unlock();  // unmapping is slow
      delete_block(block, block_bytes);
    }
  }

 private:
  // A child must not inherit the lists half changed, nor locked by a thread that it does not have.
  Pool() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  std::byte* take_idle(SizeClass size) {
    const std::lock_guard lock(mutex_);
    IdleBlock* block = classes_[size.index].newest;
    return block ? unlink(block) : nullptr;
  }

  std::byte* unlink(IdleBlock* block) {
    classes_[block->size.index].remove(block);
    all_.remove(block);
    idle_bytes_ -= block->size.bytes;
    return reinterpret_cast<std::byte*>(block);
  }

  const std::size_t limit_ = idle_limit();
  std::mutex mutex_;
  std::size_t idle_bytes_ = 0;
  IdleList<&IdleBlock::in_pool> all_;
  std::array<IdleList<&IdleBlock::in_class>, SizeClass(largest_block).index + 1> classes_;
};
static_assert(std::is_trivially_destructible_v<Pool>, "a global array may be freed after main");

/// A few small blocks that one thread keeps, and so gets again with no lock.
class Stash {
 public:
  /// Null for a large block.
  static Stash* of(std::size_t bytes) {
    return bytes <= most_bytes ? per_thread<Stash>() : nullptr;
  }

  ~Stash() { release(); }

  std::byte* take(SizeClass size) {
    auto& [count, blocks] = shelves_[size.index];
    return count > 0 ? blocks[--count] : nullptr;
  }

  bool keep(std::byte* block, SizeClass size) {
    auto& [count, blocks] = shelves_[size.index];
    if (count == blocks.size()) return false;
    blocks[count++] = block;
    return true;
  }

  void release() {
    for (auto& [count, blocks] : shelves_) {
      while (count > 0) delete_block(blocks[--count], 0);
    }
  }

 private:
  static constexpr std::size_t most_bytes = smallest_mapped / 2;
  struct Shelf {
    std::size_t count = 0;
    std::array<std::byte*, 7> blocks{};
  };

  std::array<Shelf, SizeClass(most_bytes).index + 1> shelves_;
};

}  // namespace

std::byte* take_block(std::size_t bytes) {
  const SizeClass size(bytes);
  Stash* const stash = Stash::of(bytes);
  std::byte* const block = stash != nullptr ? stash->take(size) : nullptr;
  return block != nullptr ? block : Pool::instance().take(size);
}

void give_back_block(std::byte* block, std::size_t bytes) {
  const SizeClass size(bytes);
  if (Stash* const stash = Stash::of(bytes); stash == nullptr || !stash->keep(block, size))
    Pool::instance().give_back(block, size);
}

void release_blocks() {
  if (Stash* const stash = Stash::of(0)) stash->release();
  Pool::instance().shrink_to(0);
}

}  // namespace weft::runtime
