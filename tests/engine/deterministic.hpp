// For tests that hold a GPU's float scans and scatter-adds to their very bits.
#pragma once

#include <weft/weft.hpp>

namespace weft::test {

/// Turns `set_deterministic` on for a scope.
class Deterministic {
 public:
  Deterministic() { set_deterministic(true); }
  ~Deterministic() { set_deterministic(false); }
  Deterministic(const Deterministic&) = delete;
  Deterministic& operator=(const Deterministic&) = delete;
};

}  // namespace weft::test
