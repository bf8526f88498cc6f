// Operands broadcast, and have one dtype already.
#pragma once

#include "tests/oracle/tensor.hpp"

namespace weft::oracle {

enum class Unary : std::uint8_t {
  negative,
  abs,
  square,
  invert,
  logical_not,
  isnan,
  floor,
  sqrt,
  exp,
  log,
  sin,
  tanh,
};

/// `divide` takes floats only, and those from `floor_divide` to `right_shift` take none.
enum class Binary : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  floor_divide,
  remainder,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  left_shift,
  right_shift,
  less,
  less_equal,
  equal,
  not_equal,
};

Real apply(Binary op, DType dtype, Real a, Real b);

Tensor apply(Unary op, const Tensor& x);
Tensor apply(Binary op, const Tensor& a, const Tensor& b);
Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);
Tensor astype(const Tensor& x, DType dtype);

}  // namespace weft::oracle
