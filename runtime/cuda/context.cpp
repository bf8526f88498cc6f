#include "runtime/cuda/context.hpp"

#include <mutex>

#include <fmt/core.h>

namespace weft::runtime::cuda {

Context::Context(int ordinal) : ordinal_(ordinal) {
  CUdevice device = 0;
  check("cuDeviceGet", cuda.cuDeviceGet(&device, ordinal));
  check("cuDevicePrimaryCtxRetain", cuda.cuDevicePrimaryCtxRetain(&handle_, device));
  call("cuStreamCreate", cuda.cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  call("cuEventCreate", cuda.cuEventCreate, &handover_, CU_EVENT_DISABLE_TIMING);
}

CUresult Context::remember(CUresult result) noexcept {
  if (result != CUDA_SUCCESS) failure_.store(result);
  return result;
}

void Context::check(const char* name, CUresult result) const {
  if (result == CUDA_SUCCESS) return;
  const std::string what =
      fmt::format("cuda:{}: {} gives {}", ordinal_, name, cuda.describe(result));
  if (failure_.load() != CUDA_SUCCESS)
    throw DeviceError(what + "; this process can no longer use the device");
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(what);
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    throw DeviceError(what + "; install an NVRTC that knows this GPU, or a newer driver");
  throw DeviceError(what);
}

Context::HeldStream Context::stream() const {
  // In a forked child the lock may belong to a thread that is not there, and no call goes through.
  if (inherited_driver()) return {};
  return {std::shared_lock(stream_mutex_), stream_};
}

void Context::set_stream(CUstream stream) {
  if (stream == CU_STREAM_PER_THREAD) {
    throw ValueError(
        "set_cuda_stream: the per-thread stream would not order one thread's work after "
        "another's; make a stream, or give null for the default one");
  }
  CUcontext owner = nullptr;
  call("cuStreamGetCtx", cuda.cuStreamGetCtx, stream, &owner);
  if (owner != handle_) {
    throw DeviceError(fmt::format(
        "set_cuda_stream: the stream does not belong to the primary context of cuda:{}", ordinal_));
  }
  const std::scoped_lock lock(stream_mutex_);
  if (stream != stream_) {
    call("cuEventRecord", cuda.cuEventRecord, handover_, stream_);
    call("cuStreamWaitEvent", cuda.cuStreamWaitEvent, stream, handover_, 0);
  }
  stream_ = stream;
  has_hosts_stream_ = stream != nullptr;
}

void Context::wait() { work("waiting for work", cuda.cuStreamSynchronize, stream().handle); }

void Context::wait_quietly() noexcept {
  remember(attempt(cuda.cuStreamSynchronize, stream().handle));
}

}  // namespace weft::runtime::cuda
