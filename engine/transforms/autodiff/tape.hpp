// The history of what a function made from its variables. It is kept apart from the pending graph,
// which evaluation cuts short.
#pragma once

#include <memory>
#include <span>

#include <weft/array.hpp>

namespace weft::transforms {

/// Records from its construction until `pull_back` or its destruction.
class Tape {
 public:
  Tape();
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// A new array with the values of `x`, so that other uses of `x` count as constants.
  Array variable(const Array& x);

  /// The cotangent of each variable, given those of the outputs. It uses the history up.
  Arrays pull_back(std::span<const Array> outputs, std::span<const Array> cotangents,
                   std::span<const Array> variables);

 private:
  class History;
  std::shared_ptr<History> history_;
};

}  // namespace weft::transforms
