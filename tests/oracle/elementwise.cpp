#include "tests/oracle/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "tests/oracle/layout.hpp"

namespace weft::oracle {
namespace {

constexpr int most_ulps = 4;

/// Rounds the value, and gives it the leeway of a few ulp at `scale`.
void settle(Tensor& x, int64_t k, Real scale) {
  const Format format = format_of(x.dtype);
  const Real size = std::clamp(std::abs(scale), format.least_normal, format.greatest);
  const Real error = most_ulps * format.epsilon() * size, value = x.values[k];
  x.leeway.push_back({rounded(value - error, x.dtype), rounded(value + error, x.dtype)});
  x.values[k] = rounded(value, x.dtype);
}

Loops loops_of(Binary op) {
  using enum Binary;
  if (op == floor_divide || op == remainder || op == pow) return Loops::numbers;
  if (op >= bitwise_and && op <= bitwise_xor) return Loops::bits;
  if (op == left_shift || op == right_shift) return Loops::integers;
  return op >= copysign && op <= logaddexp ? Loops::floats : Loops::all;
}

Tensor spread(const Tensor& x, DType dtype, const Extents& shape) {
  return x.dtype == dtype ? broadcast_to(x, shape) : broadcast_to(astype(x, dtype), shape);
}

}  // namespace

std::optional<DType> loop_of(Unary op, DType x) {
  using enum Unary;
  if (x == bool_ && op <= sign) return {};
  if (op == square || op == reciprocal) return first_loop(Loops::numbers, x, x);
  if (op == invert) return first_loop(Loops::bits, x, x);
  const bool needs_floats = op == sqrt || op >= rsqrt || (op == round && x == bool_);
  return needs_floats ? first_loop(Loops::floats, x, x) : x;
}

std::optional<DType> loop_of(Binary op, DType a, DType b) {
  const std::optional<DType> dtype = first_loop(loops_of(op), a, b);
  if (op == Binary::subtract && dtype == bool_) return {};
  return op == Binary::divide && !is_float(*dtype) ? float64 : dtype;
}

Tensor apply(Unary op, const Tensor& x) {
  Tensor result = astype(x, *loop_of(op, x.dtype));
  for (int64_t k = 0; k < result.size(); ++k) {
    result.values[k] = apply(op, result.dtype, result.values[k]);
    if (op >= Unary::rsqrt) settle(result, k, result.values[k]);
  }
  if (op >= Unary::logical_not && op < Unary::rsqrt) result.dtype = bool_;
  return result;
}

Tensor apply(Binary op, const Tensor& a, const Tensor& b) {
  using enum Binary;
  const DType dtype = *loop_of(op, a.dtype, b.dtype);
  // Integers are compared exactly, even where no dtype holds both.
  const bool as_they_are = op >= less && !is_float(a.dtype) && !is_float(b.dtype);
  Tensor result = spread(a, as_they_are ? a.dtype : dtype, *broadcast(a.shape, b.shape));
  const Tensor other = spread(b, as_they_are ? b.dtype : dtype, result.shape);
  const bool chooses = op == minimum || op == maximum || op == nextafter;
  const bool is_math = op >= pow && op <= logaddexp && is_float(dtype);
  bool zeros_tie = false;
  for (int64_t k = 0; k < result.size(); ++k) {
    const Real x = result.values[k], y = other.values[k], z = apply(op, dtype, x, y);
    zeros_tie = zeros_tie || (chooses && x == y && std::signbit(x) != std::signbit(y));
    result.values[k] = z;
    if (!is_math) continue;
    const bool may_cancel = op == logaddexp && dtype == float64;
    settle(result, k, may_cancel ? std::max(std::abs(z), std::abs(std::max(x, y))) : z);
  }
  if (op >= less) result.dtype = bool_;
  if (zeros_tie) {
    for (const Real value : result.values) result.leeway.push_back({value, value});
  }
  return result;
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  const Extents shape = *broadcast(condition.shape, *broadcast(a.shape, b.shape));
  Tensor result = spread(a, promote(a.dtype, b.dtype), shape);
  const Tensor keep = broadcast_to(condition, shape), other = spread(b, result.dtype, shape);
  for (int64_t k = 0; k < result.size(); ++k) {
    if (keep.values[k] == 0) result.values[k] = other.values[k];
  }
  return result;
}

Tensor astype(const Tensor& x, DType dtype) {
  Tensor result{dtype, x.shape, x.values};
  if (dtype == x.dtype) return result;
  for (Real& value : result.values) value = converted(value, x.dtype, dtype);
  return result;
}

}  // namespace weft::oracle
