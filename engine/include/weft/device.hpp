// Where arrays live and kernels run.
#pragma once

#include <string>

#include <weft/export.hpp>

namespace weft {

/// A place for arrays. The CPU is the only one.
class Device {
 public:
  [[nodiscard]] static constexpr Device cpu() { return {}; }
  [[nodiscard]] constexpr bool operator==(const Device&) const = default;

 private:
  int ordinal_ = -1;  // an accelerator's number, or -1 for the CPU
};

/// Where new arrays go: the innermost ScopedDevice's, else the one that WEFT_DEVICE names, else the
/// CPU. Throws if WEFT_DEVICE names anything but `cpu`.
[[nodiscard]] WEFT_API Device default_device();

/// Changes this thread's default device for as long as it lives.
class WEFT_API ScopedDevice {
 public:
  [[nodiscard]] explicit ScopedDevice(Device device);
  ~ScopedDevice();
  ScopedDevice(const ScopedDevice&) = delete;
  ScopedDevice& operator=(const ScopedDevice&) = delete;

 private:
  Device device_;
  const Device* outer_;
};

namespace detail {

/// The device's name, as WEFT_DEVICE spells it.
WEFT_API std::string to_string(Device device);

}  // namespace detail
}  // namespace weft
