#include "runtime/cuda/context.hpp"

#include <mutex>

#include <fmt/format.h>

namespace weft::runtime::cuda {
namespace {

/// The errors after which, as cuda.h has it, the process has to be ended to use the GPU again.
bool is_sticky(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED: return true;
    default: return false;
  }
}

}  // namespace

Context::Context(int ordinal) : ordinal_(ordinal) {
  CUdevice device = 0;
  check("cuDeviceGet", cuda.cuDeviceGet(&device, ordinal));
  check("cuDevicePrimaryCtxRetain", cuda.cuDevicePrimaryCtxRetain(&handle_, device));
  call("cuStreamCreate", cuda.cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  call("cuEventCreate", cuda.cuEventCreate, &handover_, CU_EVENT_DISABLE_TIMING);
}

void Context::check(const char* name, CUresult result) const {
  if (result == CUDA_SUCCESS) return;
  const std::string what =
      fmt::format("cuda:{}: {} gives {}", ordinal_, name, cuda.describe(result));
  if (is_sticky(result)) throw DeviceError(what + "; this process can no longer use the device");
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

CUresult Context::repay() noexcept {
  const std::uint64_t owed = waits_owed_;
  if (waits_done_ == owed) return CUDA_SUCCESS;
  const CUresult result = attempt(cuda.cuCtxSynchronize);
  if (result == CUDA_SUCCESS) waits_done_ = owed;
  return result;
}

void Context::wait() { call("waiting for work", cuda.cuStreamSynchronize, stream().handle); }

bool Context::wait_quietly() noexcept {
  return attempt(cuda.cuStreamSynchronize, stream().handle) == CUDA_SUCCESS;
}

}  // namespace weft::runtime::cuda
