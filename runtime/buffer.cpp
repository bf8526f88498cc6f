#include "runtime/buffer.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <type_traits>

#include <fmt/core.h>
#include <weft/error.hpp>

#include "runtime/cgroup.hpp"
#include "runtime/counters.hpp"
#include "runtime/cuda/gpu.hpp"
#include "runtime/guard_pages.hpp"

namespace weft::runtime {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t page = 4 << 10;
constexpr std::size_t huge_page = 2 << 20;
constexpr std::size_t smallest_mapped = 64 << 10;
constexpr std::size_t largest_block = std::size_t{1} << 56;  // x86-64 has no more addresses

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

// ---- Blocks from the system ---------------------------------------------------------------------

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

// ---- The pool -----------------------------------------------------------------------------------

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

void count_allocation(std::int64_t bytes) {
  constexpr auto relaxed = std::memory_order_relaxed;
  const std::int64_t live = counters.bytes_live.fetch_add(bytes, relaxed) + bytes;
  std::int64_t peak = counters.bytes_peak.load(relaxed);
  while (peak < live && !counters.bytes_peak.compare_exchange_weak(peak, live, relaxed)) {
  }
}

/// Null on failure.
std::byte* allocate(std::size_t bytes, int device) {
  if (bytes > largest_block) return nullptr;
  if (device != on_host) return cuda::gpu(device).allocate(bytes);
  if (const Guard end = chosen_guard(); end != Guard::none) return new_guarded(bytes, end);
  return Pool::instance().take(SizeClass(bytes));
}

}  // namespace

Buffer::Buffer(std::size_t bytes, int device)
    : data_(allocate(bytes, device)), bytes_(bytes), device_(device), borrowed_(false) {
  if (!data_) {
    throw OutOfMemory(fmt::format(
        "cannot allocate {} bytes{}, with {} bytes in use by arrays", bytes,
        device == on_host ? "" : fmt::format(" on cuda:{}", device), counters.bytes_live.load()));
  }
  count_allocation(static_cast<std::int64_t>(bytes));
}

Buffer::Buffer(const void* data, std::size_t bytes, std::shared_ptr<const void> owner, int device)
    : data_(static_cast<std::byte*>(const_cast<void*>(data))),
      bytes_(bytes),
      device_(device),
      borrowed_(true),
      owner_(std::move(owner)) {}

Buffer::~Buffer() {
  if (owner_ && device_ != on_host) cuda::wait_quietly(device_);
  if (borrowed_) return;
  counters.bytes_live.fetch_sub(static_cast<std::int64_t>(bytes_), std::memory_order_relaxed);
  if (device_ != on_host) {
    cuda::free(device_, data_);
  } else if (chosen_guard() == Guard::none) {
    Pool::instance().give_back(data_, SizeClass(bytes_));
  } else {
    delete_guarded(data_, bytes_);
  }
}

void read(const Buffer& source, void* destination) {
  if (source.device() != on_host) {
    cuda::gpu(source.device()).download(destination, source.data(), source.bytes());
  } else if (source.bytes() > 0 && source.data() != destination) {
    std::memmove(destination, source.data(), source.bytes());
  }
}

std::shared_ptr<Buffer> duplicate(const Buffer& source, int device) {
  auto result = std::make_shared<Buffer>(source.bytes(), device);
  if (device == on_host) {
    read(source, result->data());
  } else if (source.device() == device) {
    cuda::gpu(device).copy(result->data(), source.data(), source.bytes());
  } else {
    const auto staged = source.device() == on_host ? nullptr : duplicate(source, on_host);
    cuda::gpu(device).upload(result->data(), (staged ? *staged : source).data(), source.bytes());
  }
  return result;
}

void release_pool() {
  Pool::instance().shrink_to(0);
  cuda::release_pools();
}

}  // namespace weft::runtime
