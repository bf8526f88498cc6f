// Makes allocations fail on cue.
#pragma once

#include <sys/resource.h>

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

/// Lets the process map only so many more bytes, while it lives.
class AddressLimit {
 public:
  explicit AddressLimit(std::int64_t more);
  ~AddressLimit() { setrlimit(RLIMIT_AS, &usual_); }

 private:
  rlimit usual_{};
};

}  // namespace weft::test
