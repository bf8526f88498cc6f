// Operands broadcast and promote.
#pragma once

#include "tests/oracle/promotion.hpp"

namespace weft::oracle {

// clang-format off
enum class Unary : std::uint8_t {
  negative, sign, abs, floor, ceil, trunc, round, square, reciprocal, invert, sqrt,
  // These give bool.
  logical_not, isnan, isinf, isfinite, signbit,
  // These have leeway.
  rsqrt, exp, expm1, log, log1p, log2, log10, sin, cos, tan, asin, acos, atan, sinh, cosh, tanh,
  asinh, acosh, atanh, erf, sigmoid,
};

enum class Binary : std::uint8_t {
  add, subtract, multiply, divide, minimum, maximum, floor_divide, remainder,
  bitwise_and, bitwise_or, bitwise_xor, left_shift, right_shift, copysign, nextafter,
  // These have leeway on floats.
  pow, atan2, hypot, logaddexp,
  // These give bool.
  less, less_equal, greater, greater_equal, equal, not_equal, logical_and, logical_or, logical_xor,
};
// clang-format on

/// The dtype that the operands are cast to. None if the operation does not take them.
std::optional<DType> loop_of(Unary op, DType x);
std::optional<DType> loop_of(Binary op, DType a, DType b);

/// On elements of that dtype. A result that has leeway is not yet rounded.
Real apply(Unary op, DType dtype, Real x);
Real apply(Binary op, DType dtype, Real a, Real b);

Tensor apply(Unary op, const Tensor& x);
Tensor apply(Binary op, const Tensor& a, const Tensor& b);
Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b);
Tensor astype(const Tensor& x, DType dtype);

}  // namespace weft::oracle
