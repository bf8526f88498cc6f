#include "tests/fuzz/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

namespace weft::fuzz {
namespace {

const std::size_t page = getpagesize();
/// Wide enough to catch an access that is some rows off.
constexpr std::size_t guard = 1 << 20;
constexpr std::byte filler{0xa5};

}  // namespace

GuardedMemory::GuardedMemory(std::size_t bytes, End guarded)
    : bytes_(bytes), accessible_((bytes + page - 1) / page * page) {
  void* const all =
      mmap(nullptr, accessible_ + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED) throw std::bad_alloc();
  pages_ = static_cast<std::byte*>(all) + guard;
  data_ = pages_ + (guarded == End::front ? 0 : accessible_ - bytes);
  mprotect(pages_, accessible_, PROT_READ | PROT_WRITE);
  std::fill_n(pages_, accessible_, filler);
}

GuardedMemory::~GuardedMemory() { munmap(pages_ - guard, accessible_ + 2 * guard); }

void GuardedMemory::forbid_writes() const { mprotect(pages_, accessible_, PROT_READ); }

bool GuardedMemory::margin_is_intact() const {
  const auto intact = [](std::byte byte) { return byte == filler; };
  return std::all_of(pages_, data_, intact) &&
         std::all_of(data_ + bytes_, pages_ + accessible_, intact);
}

}  // namespace weft::fuzz
