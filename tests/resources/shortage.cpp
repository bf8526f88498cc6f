#include "tests/resources/shortage.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <new>

namespace weft::test {
namespace {

constinit std::atomic<bool> active = false, goes_on = false;
constinit std::atomic<std::int64_t> left = 0;

void* allocate(std::size_t bytes, std::size_t alignment) {
  if (active) {
    const std::int64_t before = left--;
    if (before == 0 || (before < 0 && goes_on)) throw std::bad_alloc();
  }
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof memory), bytes) != 0)
    throw std::bad_alloc();
  return memory;
}

}  // namespace

Shortage::Shortage(std::int64_t first, bool lasting) {
  left = first;
  goes_on = lasting;
  active = true;
}

Shortage::~Shortage() { active = false; }

bool Shortage::has_struck() { return left < 0; }

AddressLimit::AddressLimit(std::int64_t more) {
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  getrlimit(RLIMIT_AS, &usual_);
  const rlimit tight{pages * getpagesize() + more, usual_.rlim_max};
  setrlimit(RLIMIT_AS, &tight);
}

}  // namespace weft::test

// The standard library's other forms call these.
void* operator new(std::size_t bytes) { return weft::test::allocate(bytes, 16); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return weft::test::allocate(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
