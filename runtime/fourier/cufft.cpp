#include "runtime/fourier/cufft.hpp"

#include <mutex>
#include <optional>

#include "runtime/cuda/gpu.hpp"
#include "runtime/memory/buffer.hpp"
#include "runtime/routines/toolkit.hpp"

namespace weft::runtime::cufft {
namespace {

// cuFFT's enumerators.
constexpr int allocation_failed = 2, narrow = 0x29, wide = 0x69, forward = -1, backward = 1;

const ToolkitLibrary& library(int device) {
  static const auto& opened =
      *new ToolkitLibrary(device, "libcufft.so.12", "libcufft.so.11", allocation_failed);
  return opened;
}

/// It is made at the first call, and takes its workspace from Weft's pool at each.
class Plan {
 public:
  explicit Plan(const FourierJob& job) : job_(job) {}
  ~Plan() {
    if (!handle_) return;
    try {
      cuda::gpu(device_).wait();
      const cuda::Command destroy = [&](void* /*stream*/) { call("cufftDestroy", *handle_); };
      cuda::gpu(device_).queue({&destroy, 1});
    } catch (...) {
      // A GPU that has failed says so again at every later call.
    }
  }

  void run(int device, void* stream, const std::byte* in, std::byte* out) {
    const std::scoped_lock lock(mutex_);
    if (!bytes_) make(device);
    const Buffer workspace(std::max<std::size_t>(*bytes_, 1), device);
    call("cufftSetStream", *handle_, stream);
    call("cufftSetWorkArea", *handle_, workspace.data());
    call(job_.dtype == float32 ? "cufftExecC2C" : "cufftExecZ2Z", *handle_, in, out,
         job_.task.kind == FourierTask::Kind::forward ? forward : backward);
  }

 private:
  void call(const char* name, auto... arguments) const {
    library(device_).call(device_, name, arguments...);
  }

  void make(int device) {
    device_ = device;
    if (int made = 0; !handle_) call("cufftCreate", &made), handle_ = made;
    call("cufftSetAutoAllocation", *handle_, 0);
    std::int64_t length = job_.length;
    const std::int64_t *const dense = nullptr, step = 1;
    std::size_t bytes = 0;
    call("cufftMakePlanMany64", *handle_, 1, &length, dense, step, length, dense, step, length,
         job_.dtype == float32 ? narrow : wide, job_.outer, &bytes);
    bytes_ = bytes;
  }

  FourierJob job_;
  std::mutex mutex_;
  int device_ = 0;
  std::optional<int> handle_;
  std::optional<std::size_t> bytes_;
};

}  // namespace

Transform prepare(const FourierJob& job) {
  return [plan = std::make_shared<Plan>(job)](int device, const std::byte* in, std::byte* out) {
    library(device).require("fft");
    return [=](void* stream) { plan->run(device, stream, in, out); };
  };
}

}  // namespace weft::runtime::cufft
