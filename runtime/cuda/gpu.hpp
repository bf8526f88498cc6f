// An NVIDIA GPU, through a driver that is opened on first use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "runtime/cuda/command.hpp"

namespace weft::runtime::cuda {

/// Kernels rely on the scheduling of threads that came with Volta.
inline constexpr int oldest_architecture = 70;

inline constexpr int most_gpus = 64;

/// A cubin runs on the later GPUs of its own generation, unless it is for an embedded chip.
constexpr bool cubin_runs_on(int target, int gpu) {
  const bool is_embedded = target == 72 || target == 87 || target == 101;
  return target == gpu || (target < gpu && target / 10 == gpu / 10 && !is_embedded);
}

struct Properties {
  std::string name;
  int architecture = 0;    ///< 90 for sm_90
  int driver_version = 0;  ///< 13000 for CUDA 13.0
};

/// Compiled kernels, loaded on one GPU.
class Module {
 public:
  virtual ~Module() = default;

  /// Throws if the kernel could not be launched with this many threads in a block.
  virtual Function function(const std::string& name, int threads) const = 0;
};

/// Words of the host's memory that a GPU fills while the host goes on.
class Mailbox {
 public:
  virtual ~Mailbox() = default;

  /// Queues a copy from the GPU's memory.
  virtual void fill(const std::byte* source) = 0;
  /// Waits for it.
  virtual std::span<const std::uint64_t> read() const = 0;
};

/// Queues a list of commands that comes again and again, with long runs of kernels as CUDA graphs.
class GraphQueue {
 public:
  virtual ~GraphQueue() = default;

  /// From call to call only the arguments and the addresses may differ. Any thread may call.
  virtual void queue(Commands commands) = 0;
};

/// Work is queued on one stream, and runs in the order of the calls. Any thread may call, and the
/// thread's own CUDA context stays current. A failure is a DeviceError. Once a kernel has
/// faulted, the driver fails every later call. After any other failure the GPU can still be used.
class Gpu {
 public:
  virtual const Properties& properties() const = 0;

  /// Uninitialised, and padded to whole 32-bit words. Null if there is no room, even after the pool
  /// has been released.
  virtual std::byte* allocate(std::size_t bytes) = 0;

  /// These two return when they are done with the host's memory.
  virtual void upload(std::byte* destination, const void* source, std::size_t bytes) = 0;
  virtual void download(void* destination, const std::byte* source, std::size_t bytes) = 0;

  virtual void copy(std::byte* destination, const std::byte* source, std::size_t bytes) = 0;
  virtual std::unique_ptr<Mailbox> mailbox(std::size_t words) = 0;

  /// Takes a cubin, or PTX with its terminating 0.
  virtual std::shared_ptr<const Module> load(std::span<const std::byte> image) = 0;
  virtual void queue(Commands commands) = 0;
  virtual std::unique_ptr<GraphQueue> graph_queue() = 0;

  /// Waits for all the work that is queued.
  virtual void wait() = 0;

  /// Goes on in a stream of the host's. Throws if that cannot serve.
  virtual void set_stream(void* stream) = 0;
  /// Puts later work after all that the host has queued. That takes no wait on a shared stream.
  virtual void follow_host() = 0;
  /// Whether kernels can use the first and the last of these bytes, of which there are some.
  virtual bool reaches(std::span<const std::byte> memory) const = 0;

 protected:
  ~Gpu() = default;
};

/// 0 where there is no driver.
int gpu_count() noexcept;

/// Makes no context on the GPU. Throws as `gpu` does.
Properties properties_of(int ordinal);

/// The GPU lives as long as the process. Throws a DeviceError that names the cause and the cure.
Gpu& gpu(int ordinal);

// For destructors, on a GPU that is open.

/// The memory is used again only by work that is queued later.
void free(int ordinal, std::byte* memory, std::size_t bytes) noexcept;
void wait_quietly(int ordinal) noexcept;
/// As `follow_host`, but the wait comes before the next work that writes to the GPU's memory.
void follow_host_later(int ordinal) noexcept;

/// Gives the idle memory of each GPU in use back to the driver.
void release_pools();

}  // namespace weft::runtime::cuda
