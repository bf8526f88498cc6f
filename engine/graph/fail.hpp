// Raising a user's error.
#pragma once

#include <fmt/format.h>

#include <weft/error.hpp>
#include <weft/print.hpp>

namespace weft::ops {

/// Throws an `E` that reads "operation: message".
template <class E, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char* operation,
                                                 fmt::format_string<const Args&...> message,
                                                 const Args&... args) {
  throw E(fmt::format("{}: {}", operation, fmt::format(message, args...)));
}

}  // namespace weft::ops
