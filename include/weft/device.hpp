// Where arrays live and kernels run.
#pragma once

#include <string>

#include <weft/export.hpp>

namespace weft {

namespace detail {
struct Access;
}

/// A place for arrays: the CPU, or an NVIDIA GPU. An operation's operands must share one.
class Device {
 public:
  [[nodiscard]] static constexpr Device cpu() { return {}; }
  /// A GPU by its number, from 0. If it is not there, making an array on it is a DeviceError.
  [[nodiscard]] WEFT_API static Device cuda(int ordinal = 0);
  [[nodiscard]] constexpr bool operator==(const Device&) const = default;

 private:
  friend struct detail::Access;

  int ordinal_ = -1;  // a GPU's number, or -1 for the CPU
};

/// How many GPUs this process can use: 0 where there is no driver.
[[nodiscard]] WEFT_API int cuda_device_count() noexcept;

/// Where new arrays go: the innermost ScopedDevice's, else the one that WEFT_DEVICE names, else the
/// CPU. Throws if WEFT_DEVICE names anything but `cpu`, `cuda` or `cuda:N`.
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
