#include "runtime/cuda/gpu.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "runtime/cuda/context.hpp"
#include "runtime/cuda/graphs.hpp"
#include "runtime/cuda/mailbox.hpp"
#include "runtime/cuda/memory.hpp"
#include "runtime/cuda/staging.hpp"

namespace weft::runtime::cuda {
namespace {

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

Properties checked_properties(int ordinal) {
  Properties gpu = properties_of(ordinal);
  if (gpu.architecture >= oldest_architecture) return gpu;
  throw DeviceError(fmt::format("cuda:{}, {}, is an sm_{}, and Weft needs sm_{} or later", ordinal,
                                gpu.name, gpu.architecture, oldest_architecture));
}

class LoadedModule final : public Module {
 public:
  LoadedModule(Context& context, std::span<const std::byte> image) : context_(context) {
    context.call("cuModuleLoadData", cuda_.cuModuleLoadData, &handle_, image.data());
  }
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;

  ~LoadedModule() override {
    // Its kernels may still be queued.
    if (context_.wait_quietly()) context_.attempt(cuda_.cuModuleUnload, handle_);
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
  explicit OpenGpu(int ordinal)
      : properties_(checked_properties(ordinal)),
        context_(ordinal),
        memory_(context_, attribute(ordinal, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) {}

  const Properties& properties() const override { return properties_; }

  std::byte* allocate(std::size_t bytes) override { return memory_.allocate(bytes); }

  void upload(std::byte* destination, const void* source, std::size_t bytes) override {
    context_.catch_up();
    if (bytes > 0) staging_.upload(destination, static_cast<const std::byte*>(source), bytes);
  }

  void download(void* destination, const std::byte* source, std::size_t bytes) override {
    if (bytes > 0) staging_.download(static_cast<std::byte*>(destination), source, bytes);
  }

  void copy(std::byte* destination, const std::byte* source, std::size_t bytes) override {
    if (bytes == 0) return;
    context_.catch_up();
    context_.call("cuMemcpyDtoDAsync", cuda_.cuMemcpyDtoDAsync, address(destination),
                  address(source), bytes, context_.stream().handle);
  }

  std::unique_ptr<Mailbox> mailbox(std::size_t words) override { return mailboxes_.take(words); }

  std::shared_ptr<const Module> load(std::span<const std::byte> image) override {
    return std::make_shared<LoadedModule>(context_, image);
  }

  void queue(Commands commands) override {
    context_.catch_up();
    for (const Command& command : commands)
      std::visit([this](const auto& work) { this->start(work); }, command);
  }

  std::unique_ptr<GraphQueue> graph_queue() override { return make_graph_queue(*this, context_); }

  void wait() override { context_.wait(); }

  void set_stream(void* stream) override { context_.set_stream(static_cast<CUstream>(stream)); }

  void follow_host() override {
    context_.owe_wait();
    context_.catch_up();
  }

  bool reaches(std::span<const std::byte> memory) const override {
    return reaches(address(&memory.front())) && reaches(address(&memory.back()));
  }

  Context& context() { return context_; }
  Memory& memory() { return memory_; }

 private:
  void start(const Launch& launch) {
    void* parameter = const_cast<std::uint64_t*>(launch.arguments.data());
    context_.call("cuLaunchKernel", cuda_.cuLaunchKernel,
                  reinterpret_cast<CUfunction>(launch.function), launch.blocks, 1, 1,
                  launch.threads, 1, 1, 0, context_.stream().handle, &parameter, nullptr);
  }

  void start(const Clear& clear) {
    context_.call("cuMemsetD8Async", cuda_.cuMemsetD8Async, address(clear.memory), 0, clear.bytes,
                  context_.stream().handle);
  }

  void start(const Upload& copy) {
    upload(copy.memory, copy.words.data(), copy.words.size_bytes());
  }

  void start(const LibraryCall& call) {
    std::exception_ptr failure;
    context_.check("a library's call", context_.within([&] {
      try {
        call(context_.stream().handle);
      } catch (...) {
        failure = std::current_exception();
      }
      return CUDA_SUCCESS;
    }));
    if (failure) std::rethrow_exception(failure);
  }

  bool reaches(CUdeviceptr byte) const {
    CUdeviceptr for_kernels = 0;
    const CUresult result = context_.attempt(cuda_.cuPointerGetAttribute, &for_kernels,
                                             CU_POINTER_ATTRIBUTE_DEVICE_POINTER, byte);
    if (result != CUDA_ERROR_INVALID_VALUE) context_.check("cuPointerGetAttribute", result);
    return result == CUDA_SUCCESS && for_kernels == byte;
  }

  Properties properties_;
  Context context_;
  const Driver& cuda_ = context_.cuda;
  Memory memory_;
  Staging staging_{context_};
  Mailboxes mailboxes_{context_};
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

void free(int ordinal, std::byte* memory, std::size_t bytes) noexcept {
  open_gpus[ordinal].load()->memory().free(memory, bytes);
}

void wait_quietly(int ordinal) noexcept { open_gpus[ordinal].load()->context().wait_quietly(); }

void follow_host_later(int ordinal) noexcept { open_gpus[ordinal].load()->context().owe_wait(); }

void release_pools() {
  if (inherited_driver()) return;
  for (const std::atomic<OpenGpu*>& slot : open_gpus) {
    if (OpenGpu* const open = slot.load()) open->memory().release();
  }
}

}  // namespace weft::runtime::cuda
