#include "tests/simulator/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "tests/simulator/fault.hpp"

namespace weft_simulator {
namespace {

constexpr std::size_t page = 4096;
/// Less than a GPU gives, but all that any access needs. So the last page is nearly full.
constexpr std::size_t alignment = 16;
constexpr std::byte guard{0x5a};

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

Allocation::Allocation(std::size_t bytes) {
  const std::size_t whole = round_up(bytes, page);
  void* const mapped =
      mmap(nullptr, whole + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw Fault{CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory"};
  pages_ = {static_cast<std::byte*>(mapped) + page, whole};
  data_ = pages_.subspan(whole - round_up(bytes, alignment), bytes);
  // Every launch changes the protection of its buffers, which costs so much for each page.
  madvise(pages_.data(), whole, MADV_HUGEPAGE);
  set_reachable(true);
  std::fill(pages_.data(), data_.data(), guard);
  std::memset(data_.data(), poison, bytes);
  std::fill(data_.data() + bytes, pages_.data() + whole, guard);
  set_reachable(false);
}

Allocation::~Allocation() { munmap(pages_.data() - page, pages_.size() + 2 * page); }

void Allocation::set_reachable(bool reachable) const {
  mprotect(pages_.data(), pages_.size(), reachable ? PROT_READ | PROT_WRITE : PROT_NONE);
}

bool Allocation::guards_are_intact() const {
  const auto is_guard = [](std::byte byte) { return byte == guard; };
  return std::all_of(pages_.data(), data_.data(), is_guard) &&
         std::all_of(data_.data() + data_.size(), pages_.data() + pages_.size(), is_guard);
}

CUdeviceptr Memory::allocate(std::size_t bytes) {
  if (const auto fit = pooled_.find(bytes); fit != pooled_.end()) {
    pooled_.erase(fit);
    taken_ -= bytes;
  }
  if (bytes > capacity_ - taken_) return 0;
  auto allocation = std::make_unique<Allocation>(bytes);
  const CUdeviceptr address = allocation->address();
  by_address_.emplace(address, std::move(allocation));
  taken_ += bytes;
  return address;
}

void Memory::free(CUdeviceptr address, bool into_pool) {
  const auto freed = by_address_.extract(address);
  if (!freed) throw Fault{CUDA_ERROR_INVALID_VALUE, "what is freed is not allocated"};
  if (into_pool) {
    pooled_.insert(freed.mapped()->bytes());
  } else {
    taken_ -= freed.mapped()->bytes();
  }
}

void Memory::trim() {
  for (const std::size_t bytes : std::exchange(pooled_, {})) taken_ -= bytes;
}

const Allocation* Memory::find(CUdeviceptr address, std::size_t bytes) const {
  const auto after = by_address_.upper_bound(address);
  if (after == by_address_.begin()) return nullptr;
  const Allocation& before = *std::prev(after)->second;
  const std::size_t offset = address - before.address();
  return offset <= before.bytes() && bytes <= before.bytes() - offset ? &before : nullptr;
}

Access::Access(std::vector<const Allocation*> allocations) : allocations_(std::move(allocations)) {
  for (const Allocation* allocation : allocations_) allocation->set_reachable(true);
}

Access::~Access() {
  for (const Allocation* allocation : allocations_) allocation->set_reachable(false);
}

void Access::check_guards() const {
  for (const Allocation* allocation : allocations_) {
    if (!allocation->guards_are_intact()) {
      throw Fault{CUDA_ERROR_ILLEGAL_ADDRESS,
                  fmt::format("it writes outside a buffer of {} bytes", allocation->bytes())};
    }
  }
}

}  // namespace weft_simulator
