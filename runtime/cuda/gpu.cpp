#include "runtime/cuda/gpu.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "runtime/cuda/driver.hpp"

namespace weft::runtime::cuda {
namespace {

constexpr int most_gpus = 64;

CUdeviceptr address(const std::byte* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

/// The primary context, which libraries that use the runtime API share, and Weft's stream in it.
class Context {
 public:
  explicit Context(int ordinal) : ordinal_(ordinal) {
    check("cuDeviceGet", cuda.cuDeviceGet(&device, ordinal));
    check("cuDevicePrimaryCtxRetain", cuda.cuDevicePrimaryCtxRetain(&handle_, device));
    call("cuStreamCreate", cuda.cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  }

  /// Calls a driver function with this context current, unless the GPU has failed.
  template <class... Parameters, class... Arguments>
  CUresult attempt(CUresult (*function)(Parameters...), Arguments... arguments) const noexcept {
    if (const CUresult failure = failure_.load(); failure != CUDA_SUCCESS) return failure;
    if (inherited_driver()) return CUDA_ERROR_NOT_INITIALIZED;
    if (const CUresult pushed = cuda.cuCtxPushCurrent(handle_); pushed != CUDA_SUCCESS)
      return pushed;
    const CUresult result = function(arguments...);
    CUcontext ours = nullptr;
    const CUresult popped = cuda.cuCtxPopCurrent(&ours);
    return result != CUDA_SUCCESS ? result : popped;
  }

  template <class Pointer, class... Arguments>
  void call(const char* name, Pointer function, Arguments... arguments) const {
    check(name, attempt(function, arguments...));
  }

  /// The same for work on the stream. If that fails, an update in place may be half done.
  template <class Pointer, class... Arguments>
  void work(const char* name, Pointer function, Arguments... arguments) {
    check(name, remember(attempt(function, arguments...)));
  }

  /// Makes a failure the result of every later call. So one that cannot be thrown is not lost.
  CUresult remember(CUresult result) noexcept {
    if (result != CUDA_SUCCESS) failure_.store(result);
    return result;
  }

  void check(const char* name, CUresult result) const {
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

  int attribute(CUdevice_attribute which) const {
    int value = 0;
    check("cuDeviceGetAttribute", cuda.cuDeviceGetAttribute(&value, which, device));
    return value;
  }

  const Driver& cuda = driver();
  CUdevice device = 0;
  CUstream stream = nullptr;

 private:
  int ordinal_;
  CUcontext handle_ = nullptr;
  std::atomic<CUresult> failure_ = CUDA_SUCCESS;
};

class LoadedModule final : public Module {
 public:
  LoadedModule(Context& context, std::span<const std::byte> image) : context_(context) {
    context.call("cuModuleLoadData", cuda_.cuModuleLoadData, &handle_, image.data());
  }
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;

  ~LoadedModule() override {
    // Its kernels may still be queued.
    context_.remember(context_.attempt(cuda_.cuStreamSynchronize, context_.stream));
    context_.remember(context_.attempt(cuda_.cuModuleUnload, handle_));
  }

  Function function(const std::string& name, int threads) const override {
    CUfunction found = nullptr;
    int most = 0;
    context_.call("cuModuleGetFunction", cuda_.cuModuleGetFunction, &found, handle_, name.c_str());
    context_.call("cuFuncGetAttribute", cuda_.cuFuncGetAttribute, &most,
                  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, found);
    if (threads > most) {
      throw InternalError(fmt::format("the kernel {} needs {} threads in a block, but may have {}",
                                      name, threads, most));
    }
    return Function{reinterpret_cast<std::uintptr_t>(found)};
  }

 private:
  Context& context_;
  const Driver& cuda_ = context_.cuda;
  CUmodule handle_ = nullptr;
};

class OpenGpu final : public Gpu {
 public:
  explicit OpenGpu(int ordinal) : context_(ordinal) {
    std::array<char, 256> name{};
    context_.check("cuDeviceGetName",
                   cuda_.cuDeviceGetName(name.data(), name.size() - 1, context_.device));
    properties_ = {name.data(),
                   10 * context_.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                       context_.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                   cuda_.version};
    if (context_.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) make_pool(ordinal);
  }

  const Properties& properties() const override { return properties_; }

  std::byte* allocate(std::size_t bytes) override {
    // An atomic update of a byte rewrites the word around it.
    const std::size_t padded = std::max<std::size_t>((bytes + 3) / 4 * 4, 4);
    CUdeviceptr memory = 0;
    const auto take = [&] {
      if (pool_ == nullptr) return context_.attempt(cuda_.cuMemAlloc, &memory, padded);
      return context_.attempt(cuda_.cuMemAllocFromPoolAsync, &memory, padded, pool_, stream_);
    };
    CUresult result = take();
    if (result == CUDA_ERROR_OUT_OF_MEMORY) {
      release_pool();
      result = take();
    }
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    context_.check("allocating", result);
    return reinterpret_cast<std::byte*>(memory);
  }

  void free(std::byte* memory) noexcept override {
    if (pool_ != nullptr) {
      context_.remember(context_.attempt(cuda_.cuMemFreeAsync, address(memory), stream_));
    } else {
      context_.remember(context_.attempt(cuda_.cuStreamSynchronize, stream_));
      context_.remember(context_.attempt(cuda_.cuMemFree, address(memory)));
    }
  }

  void release_pool() {
    wait();
    if (pool_ != nullptr) context_.call("cuMemPoolTrimTo", cuda_.cuMemPoolTrimTo, pool_, 0);
  }

  void upload(std::byte* destination, const void* source, std::size_t bytes) override {
    if (bytes == 0) return;
    context_.work("cuMemcpyHtoDAsync", cuda_.cuMemcpyHtoDAsync, address(destination), source, bytes,
                  stream_);
    wait();  // if the host has pinned the source, it has not been read yet
  }

  void download(void* destination, const std::byte* source, std::size_t bytes) override {
    if (bytes == 0) return;
    context_.work("cuMemcpyDtoHAsync", cuda_.cuMemcpyDtoHAsync, destination, address(source), bytes,
                  stream_);
    wait();
  }

  void copy(std::byte* destination, const std::byte* source, std::size_t bytes) override {
    if (bytes == 0) return;
    context_.work("cuMemcpyDtoDAsync", cuda_.cuMemcpyDtoDAsync, address(destination),
                  address(source), bytes, stream_);
  }

  void clear(std::byte* memory, std::size_t bytes) override {
    if (bytes == 0) return;
    context_.work("cuMemsetD8Async", cuda_.cuMemsetD8Async, address(memory), 0, bytes, stream_);
  }

  std::shared_ptr<const Module> load(std::span<const std::byte> image) override {
    return std::make_shared<LoadedModule>(context_, image);
  }

  void launch(Function function, std::int64_t blocks, int threads,
              std::span<const std::uint64_t> arguments) override {
    void* parameter = const_cast<std::uint64_t*>(arguments.data());
    context_.work("cuLaunchKernel", cuda_.cuLaunchKernel, reinterpret_cast<CUfunction>(function),
                  static_cast<unsigned>(blocks), 1, 1, threads, 1, 1, 0, stream_, &parameter,
                  nullptr);
  }

  void wait() override { context_.work("waiting for work", cuda_.cuStreamSynchronize, stream_); }

 private:
  /// A pool of Weft's own, so that the settings of the host's stay as they are.
  void make_pool(int ordinal) {
    CUmemPoolProps kind{};
    kind.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    kind.location.id = ordinal;
    context_.call("cuMemPoolCreate", cuda_.cuMemPoolCreate, &pool_, &kind);
    // By default every wait would hand the idle memory back.
    cuuint64_t kept = std::numeric_limits<cuuint64_t>::max();
    context_.call("cuMemPoolSetAttribute", cuda_.cuMemPoolSetAttribute, pool_,
                  CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept);
  }

  Context context_;
  const Driver& cuda_ = context_.cuda;
  const CUstream stream_ = context_.stream;
  CUmemoryPool pool_ = nullptr;  ///< null where the GPU has no pools
  Properties properties_;
};

// Never freed, since a global array may be after main.
constinit std::array<std::atomic<OpenGpu*>, most_gpus> open_gpus{};

}  // namespace

int gpu_count() noexcept {
  try {
    return std::min(driver().device_count, most_gpus);
  } catch (const std::exception&) {
    return 0;
  }
}

Gpu& gpu(int ordinal) {
  const int count = std::min(driver().device_count, most_gpus);
  if (ordinal < 0 || ordinal >= count) {
    throw DeviceError(
        fmt::format("there is no cuda:{}: the driver finds {} GPU{}, numbered from 0; see "
                    "nvidia-smi, and CUDA_VISIBLE_DEVICES",
                    ordinal, count, count == 1 ? "" : "s"));
  }
  std::atomic<OpenGpu*>& slot = open_gpus[ordinal];
  if (slot.load() == nullptr) {
    static constinit std::mutex opening;
    const std::scoped_lock lock(opening);
    if (slot.load() == nullptr) slot.store(new OpenGpu(ordinal));
  }
  return *slot.load();
}

void free(int ordinal, std::byte* memory) noexcept { open_gpus[ordinal].load()->free(memory); }

void release_pools() {
  if (inherited_driver()) return;
  for (const std::atomic<OpenGpu*>& slot : open_gpus) {
    if (OpenGpu* const open = slot.load()) open->release_pool();
  }
}

}  // namespace weft::runtime::cuda
