// What a binding to another language, or a library above Array, may ask of the engine.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

#include <weft/gradients.hpp>

namespace weft::detail {

/// A word that a signal handler or another thread sets to 1, to end a thread's staged loops.
using StopFlag = std::atomic<std::uint64_t>;

/// Thrown by an evaluation that a StopFlag has ended.
struct WEFT_API Interrupted : Error {
  using Error::Error;
};

/// Each function is called on the thread that evaluates.
class Interpreter {
 public:
  /// Before an evaluation plans, runs kernels that are not brief, or waits for another thread's.
  /// What it gives, unless null, is passed to `resume` afterwards.
  virtual void* suspend() = 0;
  virtual void resume(void* state) = 0;

  /// Before a program with loops runs. Unless it gives null, `unwatch` is called afterwards.
  virtual const StopFlag* watch() noexcept = 0;
  virtual void unwatch() noexcept = 0;

 protected:
  ~Interpreter() = default;
};

/// What `x += y` does with `x + y`.
WEFT_API void assign_in_place(const char* operation, Array& x, Array result);

/// Whether `x` is evaluated, and no other array or pending value reads its memory.
WEFT_API bool holds_memory_alone(const Array& x);

/// The results of `f`, and a function from their cotangents to the inputs', for any number of
/// calls.
WEFT_API std::pair<Arrays, Function> linearise(const Function& f, const Arrays& inputs);

/// For a conversion that the language may make unasked. Throws a TraceError under a derivative.
WEFT_API void require_no_derivative(const Array& x);

/// For the rest of the process.
WEFT_API void set_interpreter(Interpreter& interpreter);

/// The elements of an array on the CPU, of any dtype, for as long as it lives.
WEFT_API std::span<const std::byte> bytes_of(const Array& x);

/// The elements of an array on any device, in that device's memory, and an array that keeps them.
WEFT_API std::pair<Array, std::span<const std::byte>> stored(const Array& x);

/// A new array and its elements, which the caller fills before anything reads them.
WEFT_API std::pair<Array, std::span<std::byte>> allocate(const Shape& shape, DType dtype,
                                                         Device device);

/// Calls `work` with a GPU's context current and with Weft's CUstream, and waits for what it
/// queues.
WEFT_API void run_on_stream(Device gpu, const std::function<void(void* stream)>& work);

/// A linear function that several processes compute together, at once and from values.
struct LinearCall {
  std::function<Array(const Array&)> apply, transpose;
  /// Whether the flag is set in any of the processes. So all of them take a derivative or none
  /// does, though one may have nothing but zeros to add.
  std::function<bool(bool)> anywhere;
};

/// `call.apply(x)`, which differentiates to any order.
WEFT_API Array call_linear(const Array& x, LinearCall call);

/// How many derivatives this thread is inside.
WEFT_API int derivative_depth();

/// Whether `x` has no value yet, or this thread is in the body of a staged loop or branch.
WEFT_API bool is_being_traced(const Array& x);

}  // namespace weft::detail
