#include "runtime/cuda/driver.hpp"

#include <pthread.h>

#include <fmt/format.h>

#include "runtime/system/cpu.hpp"

namespace weft::runtime::cuda {
namespace {

constexpr int oldest_version = 12000;
constexpr const char* upgrade = "install an NVIDIA driver for CUDA 12 or newer";

constinit bool forked = false;

Driver open_driver() {
  const FloatMode mode;
  void* const handle = open_library("libcuda.so.1");
  if (handle == nullptr) {
    throw DeviceError(fmt::format("there is no CUDA driver ({}): {}", dlerror(), upgrade));
  }
  Driver cuda(handle);
  if (!cuda.missing.empty()) throw DeviceError(cuda.missing + " is missing: " + upgrade);
  pthread_atfork(nullptr, nullptr, [] { forked = true; });

  CUresult result = cuda.cuInit(0);
  if (result == CUDA_SUCCESS) result = cuda.cuDriverGetVersion(&cuda.version);
  if (result == CUDA_SUCCESS) result = cuda.cuDeviceGetCount(&cuda.device_count);
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    throw DeviceError(
        "libcuda.so.1 is the toolkit's stub, not a driver: take its folder off the library path");
  }
  if (result == CUDA_ERROR_NO_DEVICE) {
    throw DeviceError("the CUDA driver finds no GPU: see nvidia-smi, and CUDA_VISIBLE_DEVICES");
  }
  if (result != CUDA_SUCCESS) {
    throw DeviceError(fmt::format("the CUDA driver does not start, with {}: see nvidia-smi",
                                  cuda.describe(result)));
  }
  if (cuda.version < oldest_version) {
    throw DeviceError(fmt::format("the driver is for CUDA {}.{}: {}", cuda.version / 1000,
                                  cuda.version % 1000 / 10, upgrade));
  }
  return cuda;
}

}  // namespace

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS ||
      cuGetErrorString(result, &meaning) != CUDA_SUCCESS) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", name, meaning);
}

const Driver& driver() {
  if (forked) {
    throw DeviceError(
        "CUDA does not work in a process that was forked after using it: fork first, or exec");
  }
  static const Driver& opened = *new Driver(open_driver());  // in use while the host exits
  return opened;
}

bool inherited_driver() noexcept { return forked; }

}  // namespace weft::runtime::cuda
