// What this machine's processor offers.
#pragma once

#include "target/host.hpp"

namespace weft::runtime {

/// The best that both the processor and the operating system support. Throws a DeviceError if none.
CpuTarget machine_target();

/// That, or the lesser one that WEFT_TARGET names. Throws a ValueError if it names any other.
CpuTarget native_target();

/// The cores that this process may use, given its affinity mask and its container's quota.
int usable_cores();

/// While it lives, this thread computes by IEEE 754's defaults: no flush to zero, rounding to
/// nearest, no traps. Afterwards the host's mode and exception flags are exactly as they were.
class FloatMode {
 public:
  FloatMode() : host_(Registers::read()) {
    if (host_.mode != Registers::ieee_mode) Registers{Registers::ieee_mode, 0}.write();
  }
  ~FloatMode() {
    if (Registers::read() != host_) host_.write();
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
  using Registers = host::FloatRegisters;

  Registers host_;
};

}  // namespace weft::runtime
