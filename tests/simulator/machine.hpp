// The simulated machine, which the stand-ins for the driver and the libraries share. It has two
// GPUs, and puts their work off until it is waited for.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <vector>

#include "tests/simulator/fault.hpp"
#include "tests/simulator/memory.hpp"

namespace weft_simulator {

using Work = std::function<void()>;

/// The variable WEFT_SIMULATOR_`name`. These describe a different machine, for tests of errors.
int setting(const char* name, int otherwise);

inline void require(bool holds, CUresult code, const char* reason) {
  if (!holds) throw Fault{code, reason};
}

}  // namespace weft_simulator

// cuda.h leaves these for the driver to define.

/// Nothing orders it with another stream but an event.
struct CUstream_st {
  explicit CUstream_st(CUcontext owner) : context(owner) {}

  void add(weft_simulator::Work work);
  /// Runs the work until so much of it has run since the stream was made.
  void advance(std::size_t count);
  void finish() { advance(added()); }
  std::size_t added() const { return done + queue.size(); }

  CUcontext context;
  std::deque<weft_simulator::Work> queue;
  std::size_t done = 0;
  bool destroyed = false;
};

struct CUctx_st {
  explicit CUctx_st(int gpu) : architecture(gpu) { streams.emplace_back(this); }

  int architecture;
  weft_simulator::Memory memory{std::size_t(weft_simulator::setting("MEMORY_MB", 8192)) << 20};
  std::deque<CUstream_st> streams;  ///< the default one first
  CUresult failure = CUDA_SUCCESS;  ///< of some work, and so of every later call
};

namespace weft_simulator {

/// One for each GPU, from cuInit.
std::deque<CUctx_st>& contexts();

/// Trivially destructible, since arrays are freed after a thread's destructors too.
struct ContextStack {
  std::array<CUcontext, 16> contexts;
  std::size_t depth;
};
ContextStack& context_stack();

/// The body of a function of the API, which runs alone and may throw a Fault. The call is counted,
/// and is refused if WEFT_SIMULATOR_REFUSE is the function's name.
CUresult guarded(const Work& body, const char* function = __builtin_FUNCTION());

CUcontext context_of(CUdevice device);
CUctx_st& current_context();
/// The stream, which has to be the current context's.
CUstream_st& checked(CUstream stream);

struct Span {
  CUdeviceptr address;
  std::size_t bytes;
};

/// `work`, let into the allocations that these spans of the current context's memory lie in.
Work touching(std::vector<Span> spans, Work work);

Work filling(CUdeviceptr address, unsigned char byte, std::size_t bytes);

/// Checks a launch, and copies its arguments. Its module may not be unloaded while the work lives.
Work launching(const CUDA_KERNEL_NODE_PARAMS& launch);

}  // namespace weft_simulator

/// How many times a function of the API has been called, for tests to find with `dlsym`.
extern "C" long weft_simulator_calls(const char* function);
