// The seeds of the generators of loops.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <ranges>

namespace weft::test {

/// Those of WEFT_LOOP_SEEDS, which is `first:end`, or else the first `count`.
inline auto loop_seeds(std::uint64_t count) {
  const char* const range = std::getenv("WEFT_LOOP_SEEDS");
  char* rest = nullptr;
  const std::uint64_t first = range != nullptr ? std::strtoull(range, &rest, 10) : 0;
  return std::views::iota(first, range != nullptr ? std::strtoull(rest + 1, nullptr, 10) : count);
}

}  // namespace weft::test
