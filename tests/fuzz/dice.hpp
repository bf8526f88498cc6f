// Random choices that are the same on every machine.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

#include "tests/oracle/layout.hpp"

namespace weft::fuzz {

/// Draw once in a statement: compilers differ in the order in which they evaluate arguments.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  std::uint64_t bits() {
    std::uint64_t x = state_ += 0x9e37'79b9'7f4a'7c15;
    x = (x ^ x >> 30) * 0xbf58'476d'1ce4'e5b9;
    x = (x ^ x >> 27) * 0x94d0'49bb'1331'11eb;
    return x ^ x >> 31;
  }

  /// Both ends included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  int below(std::int64_t count) { return static_cast<int>(between(0, count - 1)); }
  bool chance(int percent) { return below(100) < percent; }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  oracle::Extents permutation(int count) {
    oracle::Extents order = oracle::progression(count);
    for (int k = 1; k < count; ++k) std::swap(order[k], order[below(k + 1)]);
    return order;
  }

 private:
  std::uint64_t state_;
};

}  // namespace weft::fuzz
