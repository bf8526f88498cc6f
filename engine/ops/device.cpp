#include <weft/device.hpp>

#include <charconv>
#include <cstdlib>
#include <string_view>

#include <weft/engine.hpp>
#include <weft/interpreter.hpp>

#include "engine/graph/access.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"
#include "runtime/cuda/gpu.hpp"

namespace weft {
namespace {

using detail::Access;

thread_local const Device* scoped_device = nullptr;

Device device_from_environment() {
  const char* setting = secure_getenv("WEFT_DEVICE");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name.empty() || name == "cpu") return Device::cpu();
  if (name == "cuda") return Device::cuda();
  if (const std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
    int ordinal = 0;
    const auto [end, error] = std::from_chars(name.begin() + prefix.size(), name.end(), ordinal);
    if (error == std::errc{} && end == name.end() && ordinal >= 0) return Device::cuda(ordinal);
  }
  ops::fail<ValueError>("WEFT_DEVICE", "'{}' is not a device: write cpu, cuda or cuda:N", name);
}

}  // namespace

Device Device::cuda(int ordinal) {
  if (ordinal < 0)
    ops::fail<DeviceError>("Device::cuda", "GPUs are numbered from 0, so {} is none", ordinal);
  return Access::device(ordinal);
}

int cuda_device_count() noexcept { return runtime::cuda::gpu_count(); }

Device default_device() {
  if (scoped_device != nullptr) return *scoped_device;
  static const Device configured = device_from_environment();
  return configured;
}

ScopedDevice::ScopedDevice(Device device)
    : device_(device), outer_(std::exchange(scoped_device, &device_)) {}

ScopedDevice::~ScopedDevice() { scoped_device = outer_; }

std::string detail::to_string(Device device) {
  return device == Device::cpu() ? "cpu" : fmt::format("cuda:{}", Access::ordinal(device));
}

void set_cuda_stream(Device device, void* stream) {
  if (device == Device::cpu()) ops::fail<DeviceError>("set_cuda_stream", "the CPU has no streams");
  runtime::cuda::gpu(Access::ordinal(device)).set_stream(stream);
}

void detail::run_on_stream(Device gpu, const std::function<void(void* stream)>& work) {
  runtime::cuda::Gpu& queue = runtime::cuda::gpu(Access::ordinal(gpu));
  const runtime::cuda::Command command = work;
  queue.queue({&command, 1});
  queue.wait();
}

Device Array::device() const {
  const int place = engine::place_of(*this);
  return place == engine::anywhere ? default_device() : Access::device(place);
}

Array Array::to(Device device) const {
  const int place = engine::checked_place(device);
  const int own = engine::place_of(*this);
  if (own == place || own == engine::anywhere)
    return primitive::placed(primitive::same(*this), place);
  return primitive::transfer(*this, place);
}

}  // namespace weft
