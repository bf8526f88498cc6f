#include "runtime/system/guard_pages.hpp"

#include <csignal>

#include <doctest/doctest.h>

#include "tests/child_process.hpp"

namespace weft::runtime {
namespace {

bool is_readable(const volatile std::byte* address) {
  return test::holds_in_child([&] {
    std::signal(SIGSEGV, [](int) { _exit(1); });
    [[maybe_unused]] const std::byte value = *address;
    return true;
  });
}

TEST_CASE("a guarded block touches an inaccessible page, and is inaccessible once freed") {
  for (const std::size_t bytes : {1, 100, 4096, 5000}) {
    for (const Guard end : {Guard::front, Guard::back}) {
      std::byte* const block = new_guarded(bytes, end);
      CHECK(is_readable(block));
      CHECK(is_readable(block + bytes - 1));
      CHECK(!is_readable(end == Guard::front ? block - 1 : block + bytes));
      delete_guarded(block, bytes);
      CHECK(!is_readable(block));
    }
  }
}

}  // namespace
}  // namespace weft::runtime
