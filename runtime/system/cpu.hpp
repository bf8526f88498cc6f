// What this machine's processor offers.
#pragma once

#include <xmmintrin.h>

namespace weft::runtime {

/// The highest level, 2 to 4 for x86-64-v2 to v4, that both the processor and the operating system
/// support. Throws a DeviceError below x86-64-v2.
int cpu_level();

/// The cores that this process may use, given its affinity mask and its container's quota.
int usable_cores();

/// While it lives, this thread computes by IEEE 754's defaults: no flush to zero, rounding to
/// nearest, no traps. Afterwards the host's mode and exception flags are exactly as they were.
class FloatMode {
 public:
  FloatMode() : host_(_mm_getcsr()) {
    if ((host_ & ~exception_flags) != ieee_mode) _mm_setcsr(ieee_mode);
  }
  ~FloatMode() {
    if (_mm_getcsr() != host_) _mm_setcsr(host_);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  static constexpr unsigned ieee_mode = 0x1f80;
  static constexpr unsigned exception_flags = 0x3f;

  unsigned host_;
};

}  // namespace weft::runtime
