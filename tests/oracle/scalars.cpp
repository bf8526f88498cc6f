// Each operation on one element.
#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/oracle/elementwise.hpp"

namespace weft::oracle {
namespace {

/// `T` has more digits than the dtype.
template <class T>
T math(Unary op, T x) {
  switch (op) {
    case Unary::rsqrt: return 1 / std::sqrt(x);
    case Unary::exp: return std::exp(x);
    case Unary::expm1: return std::expm1(x);
    case Unary::log: return std::log(x);
    case Unary::log1p: return std::log1p(x);
    case Unary::log2: return std::log2(x);
    case Unary::log10: return std::log10(x);
    case Unary::sin: return std::sin(x);
    case Unary::cos: return std::cos(x);
    case Unary::tan: return std::tan(x);
    case Unary::asin: return std::asin(x);
    case Unary::acos: return std::acos(x);
    case Unary::atan: return std::atan(x);
    case Unary::sinh: return std::sinh(x);
    case Unary::cosh: return std::cosh(x);
    case Unary::tanh: return std::tanh(x);
    case Unary::asinh: return std::asinh(x);
    case Unary::acosh: return std::acosh(x);
    case Unary::atanh: return std::atanh(x);
    case Unary::erf: return std::erf(x);
    default: return 1 / (1 + std::exp(-x));
  }
}

template <class T>
T math(Binary op, T a, T b) {
  if (op == Binary::pow) return std::pow(a, b);
  if (op == Binary::atan2) return std::atan2(a, b);
  if (op == Binary::hypot) return std::hypot(a, b);
  return std::max(a, b) + std::log1p(std::exp(a == b ? 0 : -std::abs(a - b)));
}

/// The quotient and the remainder, by Python's rule, whose roundings NumPy keeps.
template <class T>
std::pair<T, T> floor_division(T a, T b) {
  const T left = std::fmod(a, b);
  if (b == 0) return {a / b, left};
  const bool overshot = left != 0 && (b < 0) != (left < 0);
  const T quotient = (a - left) / b - (overshot ? 1 : 0), whole = std::floor(quotient);
  return {quotient == 0 ? std::copysign(T{0}, a / b) : whole + (quotient - whole > T{0.5} ? 1 : 0),
          left == 0 ? std::copysign(T{0}, b) : left + (overshot ? b : 0)};
}

// A float has over twice the digits of a 16-bit one, so rounding twice does no harm.
template <class T>
T apply_to_floats(Binary op, T a, T b) {
  switch (op) {
    case Binary::add: return a + b;
    case Binary::subtract: return a - b;
    case Binary::multiply: return a * b;
    case Binary::divide: return a / b;
    case Binary::floor_divide: return floor_division(a, b).first;
    case Binary::remainder: return floor_division(a, b).second;
    default: return std::copysign(a, b);
  }
}

Real next_after(DType dtype, Real a, Real b) {
  if (std::isunordered(a, b)) return NAN;
  if (a == b) return b;
  const Format format = format_of(dtype);
  if (std::isinf(a)) return std::copysign(format.greatest, a);
  if (a == 0) return std::copysign(format.spacing(0), b);
  const Real size = std::abs(a), step = format.spacing(size);
  const Real next = (b > a) == (a > 0) ? size + step : size - format.spacing(size - step / 2);
  return rounded(std::copysign(next, a), dtype);
}

uint64_t floor_quotient(Real a, Real b) {
  if (b == 0) return 0;
  const uint64_t top = bits_of(std::abs(a)), bottom = bits_of(std::abs(b));
  if ((a < 0) == (b < 0)) return top / bottom;
  return 0 - top / bottom - (top % bottom != 0 ? 1 : 0);
}

uint64_t power(uint64_t base, uint64_t exponent) {
  if (exponent == 0) return 1;
  return power(base * base, exponent / 2) * (exponent % 2 == 1 ? base : 1);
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
    case Binary::pow: return b < 0 && std::abs(a) != 1 ? 0 : power(x, y);
    case Binary::bitwise_and: return x & y;
    case Binary::bitwise_or: return x | y;
    case Binary::bitwise_xor: return x ^ y;
    case Binary::left_shift: return oversized ? 0 : x << y;
    default: return oversized ? fill : ((x ^ fill) >> y) ^ fill;
  }
}

bool holds(Binary op, Real a, Real b) {
  switch (op) {
    case Binary::less: return a < b;
    case Binary::less_equal: return a <= b;
    case Binary::greater: return a > b;
    case Binary::greater_equal: return a >= b;
    case Binary::equal: return a == b;
    case Binary::not_equal: return a != b;
    case Binary::logical_and: return a != 0 && b != 0;
    case Binary::logical_or: return a != 0 || b != 0;
    default: return (a != 0) != (b != 0);
  }
}

}  // namespace

Real apply(Unary op, DType dtype, Real x) {
  switch (op) {
    case Unary::negative: return is_float(dtype) ? -x : wrapped(0 - bits_of(x), dtype);
    case Unary::sign: return std::isnan(x) ? x : int{x > 0} - int{x < 0};
    case Unary::abs: return std::signbit(x) ? apply(Unary::negative, dtype, x) : x;
    case Unary::floor: return std::floor(x);
    case Unary::ceil: return std::ceil(x);
    case Unary::trunc: return std::trunc(x);
    case Unary::round: return std::rint(x);
    case Unary::square: return apply(Binary::multiply, dtype, x, x);
    case Unary::reciprocal:
      return is_float(dtype) ? apply(Binary::divide, dtype, 1, x) : std::abs(x) == 1 ? x : 0;
    case Unary::invert: return dtype == bool_ ? 1 - x : wrapped(~bits_of(x), dtype);
    case Unary::sqrt: return rounded(std::sqrt(static_cast<double>(x)), dtype);
    case Unary::logical_not: return x == 0;
    case Unary::isnan: return std::isnan(x);
    case Unary::isinf: return std::isinf(x);
    case Unary::isfinite: return std::isfinite(x);
    case Unary::signbit: return std::signbit(x);
    default: return dtype == float64 ? math<Real>(op, x) : math<double>(op, x);
  }
}

Real apply(Binary op, DType dtype, Real a, Real b) {
  if (op >= Binary::less) return holds(op, a, b);
  if (op == Binary::minimum) return std::isnan(a) || a < b ? a : b;
  if (op == Binary::maximum) return std::isnan(a) || a > b ? a : b;
  if (!is_float(dtype)) return wrapped(apply_to_integers(op, dtype, a, b), dtype);
  if (op == Binary::nextafter) return next_after(dtype, a, b);
  if (op >= Binary::pow) return dtype == float64 ? math<Real>(op, a, b) : math<double>(op, a, b);
  if (dtype == float64) return apply_to_floats<double>(op, a, b);
  return rounded(apply_to_floats<float>(op, a, b), dtype);
}

}  // namespace weft::oracle
