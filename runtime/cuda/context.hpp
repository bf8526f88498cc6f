// Calls to the driver on behalf of one GPU.
#pragma once

#include <atomic>
#include <cstddef>
#include <shared_mutex>

#include "runtime/cuda/driver.hpp"

namespace weft::runtime::cuda {

inline CUdeviceptr address(const void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }

/// The primary context, which libraries that use the runtime API share, and the stream in it that
/// Weft's work goes to.
class Context {
 public:
  explicit Context(int ordinal);

  /// Calls a function with this context current, unless the GPU has failed.
  template <class Body>
  CUresult within(Body body) const noexcept {
    if (const CUresult failure = failure_.load(); failure != CUDA_SUCCESS) return failure;
    if (inherited_driver()) return CUDA_ERROR_NOT_INITIALIZED;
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

  /// The same for work on the stream. If that fails, an update in place may be half done.
  template <class Pointer, class... Arguments>
  void work(const char* name, Pointer function, Arguments... arguments) {
    check(name, remember(attempt(function, arguments...)));
  }

  /// Makes a failure the result of every later call. So one that cannot be thrown is not lost.
  CUresult remember(CUresult result) noexcept;
  void check(const char* name, CUresult result) const;

  /// The stream is not replaced while one of these lives, as a temporary does until its call ends.
  struct HeldStream {
    std::shared_lock<std::shared_mutex> lock;
    CUstream handle;
  };
  HeldStream stream() const;

  /// Goes over to a stream of the host's, which is made to wait for the work so far.
  void set_stream(CUstream stream);
  bool has_hosts_stream() const { return has_hosts_stream_; }

  void wait();
  /// A failure is left for the next call to report.
  void wait_quietly() noexcept;

  CUcontext handle() const { return handle_; }
  int ordinal() const { return ordinal_; }

  const Driver& cuda = driver();

 private:
  int ordinal_;
  CUcontext handle_ = nullptr;
  std::atomic<CUresult> failure_ = CUDA_SUCCESS;

  mutable std::shared_mutex stream_mutex_;
  CUstream stream_ = nullptr;
  CUevent handover_ = nullptr;
  std::atomic<bool> has_hosts_stream_ = false;
};

}  // namespace weft::runtime::cuda
