// An NVIDIA GPU, through a driver that is opened on first use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace weft::runtime::cuda {

struct Properties {
  std::string name;
  int architecture = 0;    ///< 90 for sm_90
  int driver_version = 0;  ///< 13000 for CUDA 13.0
};

/// A kernel's entry point. It is valid while its module lives.
enum class Function : std::uintptr_t {};

/// Compiled kernels, loaded on one GPU.
class Module {
 public:
  virtual ~Module() = default;

  /// Throws if the kernel could not be launched with this many threads in a block.
  virtual Function function(const std::string& name, int threads) const = 0;
};

/// Work is queued on one stream, and runs in the order of the calls. Any thread may call, and the
/// thread's own CUDA context stays current. A failure is a DeviceError. Once queued work has
/// failed, the GPU's memory may hold anything, so every later call fails too.
class Gpu {
 public:
  virtual const Properties& properties() const = 0;

  /// Uninitialised, and padded to whole 32-bit words. Null if there is no room, even after the pool
  /// has been released.
  virtual std::byte* allocate(std::size_t bytes) = 0;
  /// The memory returns to the pool when the work that is queued has finished with it.
  virtual void free(std::byte* memory) noexcept = 0;

  /// These two wait.
  virtual void upload(std::byte* destination, const void* source, std::size_t bytes) = 0;
  virtual void download(void* destination, const std::byte* source, std::size_t bytes) = 0;

  virtual void copy(std::byte* destination, const std::byte* source, std::size_t bytes) = 0;
  virtual void clear(std::byte* memory, std::size_t bytes) = 0;

  /// Takes a cubin, or PTX with its terminating 0.
  virtual std::shared_ptr<const Module> load(std::span<const std::byte> image) = 0;
  /// The kernel has one parameter, whose bytes are `arguments`.
  virtual void launch(Function function, std::int64_t blocks, int threads,
                      std::span<const std::uint64_t> arguments) = 0;

  /// Waits for all the work that is queued.
  virtual void wait() = 0;

 protected:
  ~Gpu() = default;
};

/// 0 where there is no driver.
int gpu_count() noexcept;

/// The GPU lives as long as the process. Throws a DeviceError that names the cause and the cure.
Gpu& gpu(int ordinal);

/// Frees without the checks of `gpu`, which the memory's allocation has passed.
void free(int ordinal, std::byte* memory) noexcept;

/// Gives the idle memory of each GPU in use back to the driver.
void release_pools();

}  // namespace weft::runtime::cuda
