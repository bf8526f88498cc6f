#include <weft/device.hpp>

#include <cstdlib>
#include <string_view>

#include "engine/ops/fail.hpp"

namespace weft {
namespace {

thread_local const Device* scoped_device = nullptr;

Device device_from_environment() {
  const char* setting = std::getenv("WEFT_DEVICE");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name.empty() || name == "cpu") return Device::cpu();
  if (name == "cuda" || name.starts_with("cuda:")) {
    ops::fail<DeviceError>("WEFT_DEVICE", "'{}' is not available: Weft runs on the CPU only", name);
  }
  ops::fail<ValueError>("WEFT_DEVICE", "'{}' is not a device; the only one is 'cpu'", name);
}

}  // namespace

Device default_device() {
  if (scoped_device != nullptr) return *scoped_device;
  static const Device configured = device_from_environment();
  return configured;
}

ScopedDevice::ScopedDevice(Device device)
    : device_(device), outer_(std::exchange(scoped_device, &device_)) {}

ScopedDevice::~ScopedDevice() { scoped_device = outer_; }

std::string detail::to_string(Device /*device*/) { return "cpu"; }

Device Array::device() const { return Device::cpu(); }

Array Array::to(Device /*device*/) const { return *this; }

}  // namespace weft
