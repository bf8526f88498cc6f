// Telling weak numbers from other arrays. engine/operands/numbers.hpp has their arithmetic.
#pragma once

#include "engine/graph/access.hpp"
#include "engine/graph/node.hpp"

namespace weft::ops {

using detail::Number;

/// Whether the operand leaves the choice of dtype to the other one.
inline bool is_weak(const Array& x) { return detail::Handle::node(x).weak; }
inline bool is_weak(const Operand& x) {
  return detail::Access::number(x) != nullptr || is_weak(detail::Access::array(x));
}

/// The same, or a loop's counter, or what is made of those and numbers alone.
inline bool is_weakly_typed(const Array& x) {
  return is_weak(x) || detail::Handle::node(x).weakly_typed;
}
inline bool is_weakly_typed(const Operand& x) {
  return detail::Access::number(x) != nullptr || is_weakly_typed(detail::Access::array(x));
}

/// A weak operand's value in the call at hand: for an error's message, or a new trace.
inline Number peek(const Operand& weak) {
  if (const Number* number = detail::Access::number(weak)) return *number;
  const detail::Node& node = detail::Handle::node(detail::Access::array(weak));
  Number value;
  value.bits = node.bits;
  value.dtype = node.dtype;
  return value;
}

}  // namespace weft::ops
