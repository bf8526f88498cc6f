#include "runtime/system/guard_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

namespace weft::runtime {
namespace {

/// Wide enough to catch an access that is some rows off.
constexpr std::size_t guard_bytes = 1 << 20;

std::size_t whole_pages(std::size_t bytes) {
  const std::size_t page = getpagesize();
  return (bytes + page - 1) / page * page;
}

}  // namespace

Guard chosen_guard() {
  const auto lookup = [](const char* name) {
    return std::strcmp(name, "WEFT_GUARD") == 0 ? secure_getenv(name) : nullptr;
  };
  static const Guard end = parse_settings(lookup).guard;
  return end;
}

std::byte* new_guarded(std::size_t bytes, Guard end) {
  const std::size_t accessible = whole_pages(bytes);
  void* const all =
      mmap(nullptr, accessible + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED) return nullptr;
  std::byte* const pages = static_cast<std::byte*>(all) + guard_bytes;
  if (accessible > 0 && mprotect(pages, accessible, PROT_READ | PROT_WRITE) != 0) {
    delete_guarded(pages, bytes);
    return nullptr;
  }
  madvise(pages, accessible, MADV_HUGEPAGE);
  std::memset(pages, 0xa5, accessible);
  return end == Guard::front ? pages : pages + (accessible - bytes);
}

void delete_guarded(std::byte* block, std::size_t bytes) {
  std::byte* const pages = block - reinterpret_cast<std::uintptr_t>(block) % getpagesize();
  munmap(pages - guard_bytes, whole_pages(bytes) + 2 * guard_bytes);
}

}  // namespace weft::runtime
