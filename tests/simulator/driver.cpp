// The stand-in for libcuda.so.1: devices, contexts, streams and events.
#include <cstdio>

#include "tests/simulator/machine.hpp"

using namespace weft_simulator;

/// A place in a stream's work.
struct CUevent_st {
  CUstream stream = nullptr;
  std::size_t count = 0;
};

// ---- Devices and contexts

CUresult cuInit(unsigned /*flags*/) {
  return guarded([] {
    while (std::ssize(contexts()) < setting("DEVICES", 2)) {
      contexts().emplace_back(setting("ARCHITECTURE", contexts().empty() ? 90 : 80));
    }
    require(!contexts().empty(), CUDA_ERROR_NO_DEVICE, "");
  });
}

CUresult cuDriverGetVersion(int* version) {
  return guarded([&] { *version = setting("DRIVER", 13000); });
}

CUresult cuGetErrorName(CUresult error, const char** name) {
#define WEFT_NAME(code) \
  case code: *name = #code; return CUDA_SUCCESS;
  switch (error) {
    WEFT_NAME(CUDA_ERROR_ILLEGAL_ADDRESS)
    WEFT_NAME(CUDA_ERROR_INVALID_IMAGE)
    WEFT_NAME(CUDA_ERROR_INVALID_VALUE)
    WEFT_NAME(CUDA_ERROR_LAUNCH_FAILED)
    WEFT_NAME(CUDA_ERROR_LAUNCH_TIMEOUT)
    WEFT_NAME(CUDA_ERROR_MISALIGNED_ADDRESS)
    WEFT_NAME(CUDA_ERROR_NO_BINARY_FOR_GPU)
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorString(CUresult /*error*/, const char** meaning) {
  *meaning = "the simulator has printed why";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return guarded([&] { *count = static_cast<int>(contexts().size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return guarded([&] { context_of(*device = ordinal); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::snprintf(name, length, "Weft simulator");
  return CUDA_SUCCESS;
}

/// The second GPU has no memory pools.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const int architecture = contexts().at(device).architecture;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = architecture / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = architecture % 10; break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = device == 0 ? 1 : 0; break;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return guarded([&] { *context = context_of(device); });
}

/// The form that every driver since CUDA 4 has, and that cuda.h no longer declares.
extern "C" CUresult cuCtxCreate_v2(  // NOLINT(readability-identifier-naming)
    CUcontext* context, unsigned /*flags*/, CUdevice device) {
  const CUresult result =
      guarded([&] { *context = new CUctx_st(context_of(device)->architecture); });
  return result == CUDA_SUCCESS ? cuCtxPushCurrent(*context) : result;
}

CUresult cuCtxDestroy(CUcontext context) {
  return guarded([&] { delete context; });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  ContextStack& stack = context_stack();
  if (context == nullptr || stack.depth == stack.contexts.size()) return CUDA_ERROR_INVALID_VALUE;
  stack.contexts[stack.depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  ContextStack& stack = context_stack();
  if (stack.depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  *context = stack.contexts[--stack.depth];
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  const ContextStack& stack = context_stack();
  *context = stack.depth > 0 ? stack.contexts[stack.depth - 1] : nullptr;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize() {
  return guarded([] {
    for (CUstream_st& stream : current_context().streams) stream.finish();
  });
}

// ---- Streams and events

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return guarded([&] {
    require(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_NOT_SUPPORTED, "only non-blocking streams");
    *stream = &current_context().streams.emplace_back(&current_context());
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return guarded([&] { checked(stream).destroyed = true; });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return guarded([&] {
    const bool is_special =
        stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    *context = is_special ? &current_context() : stream->context;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return guarded([&] { checked(stream).finish(); });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return guarded([&] {
    checked(stream).add([recorded = *event] {
      if (recorded.stream != nullptr) recorded.stream->advance(recorded.count);
    });
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return guarded([&] {
    static auto& events = *new std::deque<CUevent_st>;
    current_context();
    *event = &events.emplace_back();
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return guarded([&] { *event = {&checked(stream), checked(stream).added()}; });
}

CUresult cuEventSynchronize(CUevent event) {
  return guarded([&] {
    current_context();
    if (event->stream != nullptr) event->stream->advance(event->count);
  });
}
