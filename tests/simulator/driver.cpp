// The stand-in for libcuda.so.1. It has two GPUs, and puts their work off until it is waited for.
//
// WEFT_SIMULATOR_CACHE names a folder for compiled kernels. The other WEFT_SIMULATOR_ variables
// below describe a different machine, for tests of the library's errors.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "tests/simulator/fault.hpp"
#include "tests/simulator/grid.hpp"
#include "tests/simulator/memory.hpp"
#include "tests/simulator/module.hpp"

using namespace weft_simulator;

namespace {

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(fmt::format("WEFT_SIMULATOR_{}", name).c_str());
  return text != nullptr ? std::atoi(text) : otherwise;
}

void require(bool holds, CUresult code, const char* reason) {
  if (!holds) throw Fault{code, reason};
}

}  // namespace

// cuda.h leaves these for the driver to define.

struct CUctx_st {
  Memory memory{static_cast<std::size_t>(setting("MEMORY_MB", 8192)) << 20};
  CUresult failure = CUDA_SUCCESS;  ///< of some work, and so of every later call
};

struct CUstream_st {
  /// So much work may wait, with the memory that it is to free.
  static constexpr std::size_t longest_queue = 64;

  void add(std::function<void()> work) {
    if (queue.size() >= longest_queue) finish();
    queue.push_back(std::move(work));
  }

  void finish() {
    try {
      for (const auto& work : std::exchange(queue, {})) work();
    } catch (const Fault& fault) {
      context->failure = fault.code;
      throw;
    }
  }

  CUcontext context;
  std::vector<std::function<void()>> queue{};
};

struct CUfunc_st {
  CUmodule module;
  const Kernel& kernel;
};

struct CUmod_st {
  CUcontext context;
  Module module;
  std::map<std::string, CUfunc_st> functions{};
  int queued = 0;  ///< launches
};

namespace {

struct Machine {
  std::mutex mutex;
  std::deque<CUctx_st> contexts;  ///< one for each GPU, from cuInit
  std::deque<CUstream_st> streams;
};
Machine& machine = *new Machine;

/// Trivially destructible, since arrays are freed after a thread's destructors too.
struct ContextStack {
  std::array<CUcontext, 16> contexts;
  std::size_t depth;
};
thread_local constinit ContextStack stack{};

CUresult guarded(const std::function<void()>& body) {
  const std::scoped_lock lock(machine.mutex);
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const Fault& fault) {
    if (!fault.reason.empty()) fmt::print(stderr, "simulator: {}\n", fault.reason);
    return fault.code;
  } catch (const std::exception& error) {
    fmt::print(stderr, "simulator: {}\n", error.what());
    return CUDA_ERROR_UNKNOWN;
  }
}

CUcontext context_of(CUdevice device) {
  require(!machine.contexts.empty(), CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
  require(device >= 0 && device < std::ssize(machine.contexts), CUDA_ERROR_INVALID_DEVICE,
          "there is no such device");
  return &machine.contexts[device];
}

CUctx_st& current_context() {
  require(stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  CUctx_st& context = *stack.contexts[stack.depth - 1];
  require(context.failure == CUDA_SUCCESS, context.failure, "");
  return context;
}

CUstream_st& checked(CUstream stream) {
  require(stream != nullptr, CUDA_ERROR_INVALID_HANDLE, "the legacy stream orders nothing here");
  require(stream->context == &current_context(), CUDA_ERROR_INVALID_CONTEXT,
          "the stream is another context's");
  return *stream;
}

void allocate(CUdeviceptr* address, std::size_t bytes) {
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "0 bytes cannot be allocated");
  *address = current_context().memory.allocate(bytes);
  require(*address != 0, CUDA_ERROR_OUT_OF_MEMORY, "");
}

void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

/// Queues `work`, which touches so many bytes at each of the addresses.
CUresult queue_transfer(CUstream stream, const std::vector<CUdeviceptr>& addresses,
                        std::size_t bytes, const std::function<void()>& work) {
  return guarded([&] {
    checked(stream).add([=] {
      std::vector<const Allocation*> touched;
      for (const CUdeviceptr address : addresses) {
        touched.push_back(stream->context->memory.find(address, bytes));
        require(touched.back() != nullptr, CUDA_ERROR_ILLEGAL_ADDRESS,
                "a copy goes outside the device's buffers");
      }
      const Access access(std::move(touched));
      work();
    });
  });
}

void launch(const CUfunc_st& function, unsigned blocks, unsigned threads,
            const std::vector<Word>& arguments) {
  --function.module->queued;
  std::vector<const Allocation*> named;
  for (const Word word : arguments) {
    if (const Allocation* found = function.module->context->memory.find(word, 0))
      named.push_back(found);
  }
  try {
    const Access access(std::move(named));
    run_grid(function.kernel, blocks, threads, arguments.data());
    access.check_guards();
  } catch (Fault& fault) {
    fault.reason =
        fmt::format("in {}<<<{}, {}>>>, {}", function.kernel.name, blocks, threads, fault.reason);
    throw;
  }
}

}  // namespace

// ---- Devices and contexts

CUresult cuInit(unsigned /*flags*/) {
  return guarded([] {
    machine.contexts.resize(setting("DEVICES", 2));
    require(!machine.contexts.empty(), CUDA_ERROR_NO_DEVICE, "");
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
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorString(CUresult /*error*/, const char** meaning) {
  *meaning = "the simulator has printed why";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return guarded([&] { *count = static_cast<int>(machine.contexts.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return guarded([&] { context_of(*device = ordinal); });
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::snprintf(name, length, "Weft simulator");
  return CUDA_SUCCESS;
}

/// The second GPU is older, and has no memory pools.
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const int architecture = setting("ARCHITECTURE", device == 0 ? 90 : 80);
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

CUresult cuCtxPushCurrent(CUcontext context) {
  if (context == nullptr || stack.depth == stack.contexts.size()) return CUDA_ERROR_INVALID_VALUE;
  stack.contexts[stack.depth++] = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  if (stack.depth == 0) return CUDA_ERROR_INVALID_CONTEXT;
  *context = stack.contexts[--stack.depth];
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = stack.depth > 0 ? stack.contexts[stack.depth - 1] : nullptr;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return guarded([&] { *stream = &machine.streams.emplace_back(CUstream_st{&current_context()}); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return guarded([&] { checked(stream).finish(); });
}

// ---- Memory. A context has one pool, whose handle is the context's.

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* kind) {
  return guarded([&] {
    require(kind->location.id == 0, CUDA_ERROR_NOT_SUPPORTED, "this device has no pools");
    *pool = reinterpret_cast<CUmemoryPool>(context_of(kind->location.id));
  });
}

CUresult cuMemPoolSetAttribute(CUmemoryPool /*pool*/, CUmemPool_attribute which, void* /*value*/) {
  return which == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t /*kept*/) {
  return guarded([&] { reinterpret_cast<CUcontext>(pool)->memory.trim(); });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return guarded([&] {
    require(checked(stream).context == reinterpret_cast<CUcontext>(pool), CUDA_ERROR_INVALID_VALUE,
            "the pool is another device's");
    allocate(address, bytes);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return guarded(
      [&] { checked(stream).add([=] { stream->context->memory.free(address, true); }); });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return guarded([&] { allocate(address, bytes); });
}

CUresult cuMemFree(CUdeviceptr address) {
  return guarded([&] { current_context().memory.free(address, false); });
}

// The host's side of a copy is put off as well, as if it were pinned.

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return queue_transfer(stream, {to}, bytes, [=] { std::memcpy(pointer(to), from, bytes); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return queue_transfer(stream, {from}, bytes, [=] { std::memcpy(to, pointer(from), bytes); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return queue_transfer(stream, {to, from}, bytes,
                        [=] { std::memcpy(pointer(to), pointer(from), bytes); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes, CUstream stream) {
  return queue_transfer(stream, {to}, bytes, [=] { std::memset(pointer(to), byte, bytes); });
}

// ---- Kernels

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return guarded([&] {
    const std::string_view mark = image_mark, text = static_cast<const char*>(image);
    const char* cache = std::getenv("WEFT_SIMULATOR_CACHE");
    require(text.starts_with(mark), CUDA_ERROR_INVALID_IMAGE, "the image is from a real NVRTC");
    require(cache != nullptr, CUDA_ERROR_FILE_NOT_FOUND, "run this through cuda-simulate");
    *module = new CUmod_st{&current_context(),
                           Module(std::string(text.substr(mark.size())), cache, host())};
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return guarded([&] {
    require(module->queued == 0, CUDA_ERROR_ILLEGAL_STATE, "a module is unloaded while in use");
    delete module;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return guarded([&] {
    const Kernel& kernel = module->module.kernel(name);
    *function = &module->functions.try_emplace(name, CUfunc_st{module, kernel}).first->second;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  if (which != CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) return CUDA_ERROR_INVALID_VALUE;
  *value = static_cast<int>(function->kernel.entry.most_threads);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned dynamic_shared, CUstream stream, void** parameters, void** extra) {
  return guarded([&] {
    const Entry& entry = function->kernel.entry;
    constexpr CUresult invalid = CUDA_ERROR_INVALID_VALUE;
    require(blocks_y == 1 && blocks_z == 1 && threads_y == 1 && threads_z == 1 &&
                dynamic_shared == 0 && extra == nullptr,
            CUDA_ERROR_NOT_SUPPORTED, "only one dimension, and static shared memory");
    require(blocks >= 1 && blocks < 1u << 31, invalid, "a grid has 1 to 2^31 - 1 blocks");
    require(threads >= 1 && threads <= std::min(entry.most_threads, 1024u), invalid,
            "the kernel does not allow this many threads");
    require(entry.argument_bytes <= 4096, invalid, "older drivers take 4096 bytes of arguments");
    require(checked(stream).context == function->module->context, CUDA_ERROR_INVALID_HANDLE,
            "the kernel is another context's");
    std::vector<Word> arguments((entry.argument_bytes + 7) / 8);
    std::memcpy(arguments.data(), parameters[0], entry.argument_bytes);
    stream->add([=] { launch(*function, blocks, threads, arguments); });
    ++function->module->queued;
  });
}
