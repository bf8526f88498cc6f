// Makes operator new fail on cue.
#pragma once

#include <cstdint>

namespace weft::test {

/// While it lives, the allocation numbered `first` fails, on whatever thread. If it is `lasting`,
/// so do all that follow.
class Shortage {
 public:
  Shortage(std::int64_t first, bool lasting);
  ~Shortage();
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;

  /// Whether the latest one came to fail an allocation.
  static bool has_struck();
};

}  // namespace weft::test
