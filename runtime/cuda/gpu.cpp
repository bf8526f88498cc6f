#include "runtime/cuda/gpu.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include "runtime/cuda/context.hpp"
#include "runtime/cuda/cublas.hpp"
#include "runtime/cuda/mailbox.hpp"
#include "runtime/cuda/routine.hpp"

namespace weft::runtime::cuda {
namespace {

constexpr int most_gpus = 64;

void require_gpu(int ordinal) {
  const int count = std::min(driver().device_count, most_gpus);
  if (ordinal < 0 || ordinal >= count) {
    throw DeviceError(
        fmt::format("there is no cuda:{}: the driver finds {} GPU{}, numbered from 0; see "
                    "nvidia-smi, and CUDA_VISIBLE_DEVICES",
                    ordinal, count, count == 1 ? "" : "s"));
  }
}

/// Calls a driver function whose last argument is a device, and which needs no context.
template <class Pointer, class... Arguments>
void ask(int ordinal, Pointer function, Arguments... arguments) {
  CUdevice device = 0;
  CUresult result = driver().cuDeviceGet(&device, ordinal);
  if (result == CUDA_SUCCESS) result = function(arguments..., device);
  if (result == CUDA_SUCCESS) return;
  throw DeviceError(
      fmt::format("cuda:{}: asking about it gives {}", ordinal, driver().describe(result)));
}

int attribute(int ordinal, CUdevice_attribute which) {
  int value = 0;
  ask(ordinal, driver().cuDeviceGetAttribute, &value, which);
  return value;
}

class LoadedModule final : public Module {
 public:
  LoadedModule(Context& context, std::span<const std::byte> image) : context_(context) {
    context.call("cuModuleLoadData", cuda_.cuModuleLoadData, &handle_, image.data());
  }
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;

  ~LoadedModule() override {
    context_.wait_quietly();  // its kernels may still be queued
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
  explicit OpenGpu(int ordinal) : context_(ordinal), properties_(properties_of(ordinal)) {
    if (attribute(ordinal, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) make_pool(ordinal);
  }

  const Properties& properties() const override { return properties_; }

  std::byte* allocate(std::size_t bytes) override {
    // An atomic update of a byte rewrites the word around it.
    const std::size_t padded = std::max<std::size_t>((bytes + 3) / 4 * 4, 4);
    CUdeviceptr memory = 0;
    const auto take = [&] {
      if (pool_ == nullptr) return context_.attempt(cuda_.cuMemAlloc, &memory, padded);
      return context_.attempt(cuda_.cuMemAllocFromPoolAsync, &memory, padded, pool_,
                              context_.stream().handle);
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
      context_.remember(
          context_.attempt(cuda_.cuMemFreeAsync, address(memory), context_.stream().handle));
    } else {
      wait_quietly();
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
                  context_.stream().handle);
    wait();  // if the host has pinned the source, it has not been read yet
  }

  void download(void* destination, const std::byte* source, std::size_t bytes) override {
    if (bytes == 0) return;
    context_.work("cuMemcpyDtoHAsync", cuda_.cuMemcpyDtoHAsync, destination, address(source), bytes,
                  context_.stream().handle);
    wait();
  }

  void copy(std::byte* destination, const std::byte* source, std::size_t bytes) override {
    if (bytes == 0) return;
    context_.work("cuMemcpyDtoDAsync", cuda_.cuMemcpyDtoDAsync, address(destination),
                  address(source), bytes, context_.stream().handle);
  }

  std::unique_ptr<Mailbox> mailbox(std::size_t words) override { return mailboxes_.take(words); }

  std::shared_ptr<const Module> load(std::span<const std::byte> image) override {
    return std::make_shared<LoadedModule>(context_, image);
  }

  bool has_blas() override { return blas_.works(); }

  void queue(Commands commands) override {
    for (const Command& command : commands)
      std::visit([this](const auto& work) { this->start(work); }, command);
  }

  std::unique_ptr<Routine> routine() override { return make_routine(*this, context_); }

  void wait() override { context_.wait(); }

  void set_stream(void* stream) override { context_.set_stream(static_cast<CUstream>(stream)); }

  void follow_host() override { context_.check("waiting for the host's work", catch_up()); }

  bool reaches(std::span<const std::byte> memory) const override {
    return reaches(address(&memory.front())) && reaches(address(&memory.back()));
  }

  void wait_quietly() noexcept { context_.wait_quietly(); }

  CUresult catch_up() noexcept {
    if (context_.has_hosts_stream()) return CUDA_SUCCESS;
    return context_.remember(context_.attempt(cuda_.cuCtxSynchronize));
  }

 private:
  void start(const Launch& launch) {
    void* parameter = const_cast<std::uint64_t*>(launch.arguments.data());
    context_.work("cuLaunchKernel", cuda_.cuLaunchKernel,
                  reinterpret_cast<CUfunction>(launch.function), launch.blocks, 1, 1,
                  launch.threads, 1, 1, 0, context_.stream().handle, &parameter, nullptr);
  }

  void start(const Clear& clear) {
    context_.work("cuMemsetD8Async", cuda_.cuMemsetD8Async, address(clear.memory), 0, clear.bytes,
                  context_.stream().handle);
  }

  void start(const Product& product) { blas_.queue(product); }

  bool reaches(CUdeviceptr byte) const {
    CUdeviceptr for_kernels = 0;
    const CUresult result = context_.attempt(cuda_.cuPointerGetAttribute, &for_kernels,
                                             CU_POINTER_ATTRIBUTE_DEVICE_POINTER, byte);
    if (result != CUDA_ERROR_INVALID_VALUE) context_.check("cuPointerGetAttribute", result);
    return result == CUDA_SUCCESS && for_kernels == byte;
  }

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
  CUmemoryPool pool_ = nullptr;  ///< null where the GPU has no pools
  Properties properties_;
  Mailboxes mailboxes_{context_};
  Blas blas_{context_};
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

Properties properties_of(int ordinal) {
  require_gpu(ordinal);
  std::array<char, 256> name{};
  ask(ordinal, driver().cuDeviceGetName, name.data(), static_cast<int>(name.size()) - 1);
  return {name.data(),
          10 * attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          driver().version};
}

Gpu& gpu(int ordinal) {
  require_gpu(ordinal);
  std::atomic<OpenGpu*>& slot = open_gpus[ordinal];
  if (slot.load() == nullptr) {
    static constinit std::mutex opening;
    const std::scoped_lock lock(opening);
    if (slot.load() == nullptr) slot.store(new OpenGpu(ordinal));
  }
  return *slot.load();
}

void free(int ordinal, std::byte* memory) noexcept { open_gpus[ordinal].load()->free(memory); }

void wait_quietly(int ordinal) noexcept { open_gpus[ordinal].load()->wait_quietly(); }

void follow_host_quietly(int ordinal) noexcept { open_gpus[ordinal].load()->catch_up(); }

void release_pools() {
  if (inherited_driver()) return;
  for (const std::atomic<OpenGpu*>& slot : open_gpus) {
    if (OpenGpu* const open = slot.load()) open->release_pool();
  }
}

}  // namespace weft::runtime::cuda
