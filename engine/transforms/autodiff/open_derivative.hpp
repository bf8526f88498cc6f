// The derivatives that a thread is inside, for an operation that all of them have to hear of,
// whatever its operands depend on.
#pragma once

#include <functional>
#include <utility>

#include <weft/array.hpp>

namespace weft::transforms {

/// Lives while the function that is being differentiated runs.
class OpenDerivative {
 public:
  /// `variable` gives an alias of an array, which this derivative follows.
  explicit OpenDerivative(std::function<Array(const Array&)> variable)
      : variable_(std::move(variable)), outer_(std::exchange(innermost_, this)) {}
  ~OpenDerivative() { innermost_ = outer_; }
  OpenDerivative(const OpenDerivative&) = delete;
  OpenDerivative& operator=(const OpenDerivative&) = delete;

  static int depth(const OpenDerivative* open = innermost_) {
    return open != nullptr ? 1 + depth(open->outer_) : 0;
  }

  /// An alias of `x` that all of them follow.
  static Array followed(const Array& x, const OpenDerivative* open = innermost_) {
    return open != nullptr ? open->variable_(followed(x, open->outer_)) : x;
  }

 private:
  static inline thread_local constinit const OpenDerivative* innermost_ = nullptr;

  std::function<Array(const Array&)> variable_;
  const OpenDerivative* outer_;
};

}  // namespace weft::transforms
