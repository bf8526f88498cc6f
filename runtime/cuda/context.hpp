// Calls to the driver on behalf of one GPU.
#pragma once

#include <atomic>
#include <cstdint>
#include <shared_mutex>

#include "runtime/cuda/driver.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::runtime::cuda {

inline CUdeviceptr address(const void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

/// The primary context, which libraries that use the runtime API share, and the stream in it that
/// Weft's work goes to.
class Context {
 public:
  explicit Context(int ordinal);

  /// Calls a function with this context current.
  template <class Body>
  CUresult within(Body body) const noexcept {
    if (inherited_driver()) return CUDA_ERROR_NOT_INITIALIZED;
    const FloatMode mode;
    if (const CUresult pushed = cuda.cuCtxPushCurrent(handle_); pushed != CUDA_SUCCESS)
      return pushed;
    const CUresult result = body();
    CUcontext ours = nullptr;
    const CUresult popped = cuda.cuCtxPopCurrent(&ours);
    return result != CUDA_SUCCESS ? result : popped;
  }

  template <class... Parameters, class... Arguments>
  CUresult attempt(CUresult (*function)(Parameters...), Arguments... arguments) const noexcept {
    return within([&] { return function(arguments...); });
  }

  template <class Pointer, class... Arguments>
  void call(const char* name, Pointer function, Arguments... arguments) const {
    check(name, attempt(function, arguments...));
  }

  void check(const char* name, CUresult result) const;

  /// The stream is not replaced while one of these lives, as a temporary does until its call ends.
  struct HeldStream {
    std::shared_lock<std::shared_mutex> lock;
    CUstream handle;
  };
  HeldStream stream() const;

  /// Goes over to a stream of the host's, which is made to wait for the work so far.
  void set_stream(CUstream stream);

  /// Notes that later work has to come after all that the host has queued so far.
  void owe_wait() noexcept { waits_owed_ += has_hosts_stream_ ? 0 : 1; }
  /// Waits for that, if it is owed. If that fails, as while the host captures a graph, it stays
  /// owed.
  CUresult repay() noexcept;
  void catch_up() { check("waiting for the host's work", repay()); }

  void wait();
  /// False if that fails. Where work has failed, the driver says so again at every later call.
  bool wait_quietly() noexcept;

  CUcontext handle() const { return handle_; }
  int ordinal() const { return ordinal_; }

  const Driver& cuda = driver();

 private:
  int ordinal_;
  CUcontext handle_ = nullptr;

  mutable std::shared_mutex stream_mutex_;
  CUstream stream_ = nullptr;
  CUevent handover_ = nullptr;
  std::atomic<bool> has_hosts_stream_ = false;
  std::atomic<std::uint64_t> waits_owed_ = 0, waits_done_ = 0;
};

}  // namespace weft::runtime::cuda
