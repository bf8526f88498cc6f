#include "tests/oracle/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "tests/oracle/layout.hpp"

namespace weft::oracle {
namespace {

constexpr int most_ulps = 4;

Real apply(Unary op, DType dtype, Real x) {
  switch (op) {
    case Unary::negative: return is_float(dtype) ? -x : wrapped(0 - bits_of(x), dtype);
    case Unary::abs: return std::signbit(x) ? apply(Unary::negative, dtype, x) : x;
    case Unary::square: return apply(Binary::multiply, dtype, x, x);
    case Unary::invert: return dtype == bool_ ? 1 - x : wrapped(~bits_of(x), dtype);
    case Unary::logical_not: return x == 0 ? 1 : 0;
    case Unary::isnan: return std::isnan(x) ? 1 : 0;
    case Unary::floor: return std::floor(x);
    case Unary::sqrt: return rounded(std::sqrt(static_cast<double>(x)), dtype);
    case Unary::exp: return std::exp(static_cast<double>(x));
    case Unary::log: return std::log(static_cast<double>(x));
    case Unary::sin: return std::sin(static_cast<double>(x));
    default: return std::tanh(static_cast<double>(x));
  }
}

// A double has over twice the digits of the narrower floats, so rounding twice does no harm.
double apply_to_floats(Binary op, double a, double b) {
  switch (op) {
    case Binary::add: return a + b;
    case Binary::subtract: return a - b;
    case Binary::multiply: return a * b;
    default: return a / b;
  }
}

uint64_t floor_quotient(Real a, Real b) {
  if (b == 0) return 0;
  const uint64_t top = bits_of(std::abs(a)), bottom = bits_of(std::abs(b));
  if ((a < 0) == (b < 0)) return top / bottom;
  return 0 - top / bottom - (top % bottom != 0 ? 1 : 0);
}

uint64_t apply_to_integers(Binary op, DType dtype, Real a, Real b) {
  const uint64_t x = bits_of(a), y = bits_of(b), fill = a < 0 ? ~uint64_t{0} : 0;
  const bool oversized = b < 0 || b >= 8 * itemsize(dtype);
  switch (op) {
    case Binary::add: return x + y;
    case Binary::subtract: return x - y;
    case Binary::multiply: return x * y;
    case Binary::floor_divide: return floor_quotient(a, b);
    case Binary::remainder: return b == 0 ? 0 : x - y * floor_quotient(a, b);
    case Binary::bitwise_and: return x & y;
    case Binary::bitwise_or: return x | y;
    case Binary::bitwise_xor: return x ^ y;
    case Binary::left_shift: return oversized ? 0 : x << y;
    default: return oversized ? fill : ((x ^ fill) >> y) ^ fill;
  }
}

}  // namespace

Real apply(Binary op, DType dtype, Real a, Real b) {
  switch (op) {
    case Binary::minimum: return std::isnan(a) || a < b ? a : b;
    case Binary::maximum: return std::isnan(a) || a > b ? a : b;
    case Binary::less: return a < b ? 1 : 0;
    case Binary::less_equal: return a <= b ? 1 : 0;
    case Binary::equal: return a == b ? 1 : 0;
    case Binary::not_equal: return a != b ? 1 : 0;
    default: break;
  }
  if (!is_float(dtype)) return wrapped(apply_to_integers(op, dtype, a, b), dtype);
  return rounded(apply_to_floats(op, static_cast<double>(a), static_cast<double>(b)), dtype);
}

Tensor apply(Unary op, const Tensor& x) {
  Tensor result{op == Unary::logical_not || op == Unary::isnan ? bool_ : x.dtype, x.shape,
                x.values};
  for (Real& value : result.values) value = apply(op, x.dtype, value);
  if (op < Unary::exp) return result;
  const Format format = format_of(x.dtype);
  for (Real& value : result.values) {
    const Real size = std::clamp(std::abs(value), format.least_normal, format.greatest);
    const Real error = most_ulps * format.epsilon() * size;
    result.leeway.push_back({rounded(value - error, x.dtype), rounded(value + error, x.dtype)});
    value = rounded(value, x.dtype);
  }
  return result;
}

Tensor apply(Binary op, const Tensor& a, const Tensor& b) {
  Tensor result = broadcast_to(a, *broadcast(a.shape, b.shape));
  const Tensor other = broadcast_to(b, result.shape);
  const bool chooses = op == Binary::minimum || op == Binary::maximum;
  bool zeros_tie = false;
  for (int64_t k = 0; k < result.size(); ++k) {
    const Real x = result.values[k], y = other.values[k];
    zeros_tie = zeros_tie || (chooses && x == y && std::signbit(x) != std::signbit(y));
    result.values[k] = apply(op, a.dtype, x, y);
  }
  if (op >= Binary::less) result.dtype = bool_;
  if (zeros_tie) {
    for (const Real value : result.values) result.leeway.push_back({value, value});
  }
  return result;
}

Tensor where(const Tensor& condition, const Tensor& a, const Tensor& b) {
  Tensor result = broadcast_to(a, *broadcast(condition.shape, *broadcast(a.shape, b.shape)));
  const Tensor keep = broadcast_to(condition, result.shape), other = broadcast_to(b, result.shape);
  for (int64_t k = 0; k < result.size(); ++k) {
    if (keep.values[k] == 0) result.values[k] = other.values[k];
  }
  return result;
}

Tensor astype(const Tensor& x, DType dtype) {
  Tensor result{dtype, x.shape, x.values};
  for (Real& value : result.values) value = converted(value, x.dtype, dtype);
  return result;
}

}  // namespace weft::oracle
