#include "tests/codegen/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

namespace weft::test {
namespace {

using ir::Op;

constexpr Real infinity = std::numeric_limits<Real>::infinity();

int width(DType dtype) { return 8 * itemsize(dtype); }
Bits wrap(Bits bits, DType dtype) { return bits & (~Bits{0} >> (64 - width(dtype))); }
Bits sign_bit(DType dtype) { return Bits{1} << (width(dtype) - 1); }

__int128 to_integer(Bits bits, DType dtype) {
  const bool negative = ir::is_signed(dtype) && (bits & sign_bit(dtype)) != 0;
  return negative ? bits - (__int128{1} << width(dtype)) : bits;
}

struct Format {
  int fraction;
  int bias;

  Bits infinity_bits() const { return static_cast<Bits>(2 * bias + 1) << fraction; }
  /// The exponent that sets the spacing of floats near `value`.
  int exponent_of(Real value) const { return std::clamp(std::ilogb(value), 1 - bias, bias); }
};

Format format_of(DType dtype) {
  switch (dtype) {
    case float16: return {10, 15};
    case bfloat16: return {7, 127};
    case float32: return {23, 127};
    default: return {52, 1023};
  }
}

Real decode_magnitude(Bits bits, Format format) {
  if (bits >= format.infinity_bits()) return bits == format.infinity_bits() ? infinity : NAN;
  const int steps = std::max(static_cast<int>(bits >> format.fraction) - 1, 0);
  const Bits significand = bits - (static_cast<Bits>(steps) << format.fraction);
  return std::ldexp(static_cast<Real>(significand), steps + 1 - format.bias - format.fraction);
}

Bits encode_magnitude(Real value, Format format) {
  if (std::isnan(value)) return format.infinity_bits() | (Bits{1} << (format.fraction - 1));
  if (value >= std::ldexp(1.0L, format.bias + 1)) return format.infinity_bits();
  const int exponent = format.exponent_of(value);
  const Real significand = std::rint(std::ldexp(value, format.fraction - exponent));
  return (static_cast<Bits>(exponent + format.bias - 1) << format.fraction) +
         static_cast<Bits>(significand);
}

/// The quotient and the remainder, by the steps that NumPy documents.
template <class T>
std::pair<T, T> floor_division(T a, T b) {
  T left = std::fmod(a, b);
  if (b == 0) return {a / b, left};
  T quotient = (a - left) / b;
  if (left == 0) {
    left = std::copysign(T{0}, b);
  } else if ((b < 0) != (left < 0)) {
    left += b;
    quotient -= 1;
  }
  if (quotient == 0) return {std::copysign(T{0}, a / b), left};
  const T below = std::floor(quotient);
  return {quotient - below > T{0.5} ? below + 1 : below, left};
}

template <class T>
T float_op(Op op, T a, T b) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::sign: return std::isnan(a) ? a : static_cast<T>(int{a > 0} - int{a < 0});
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::round: return std::rint(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::floor_divide: return floor_division(a, b).first;
    case Op::remainder: return floor_division(a, b).second;
    case Op::minimum: return a < b || std::isnan(a) ? a : b;
    case Op::maximum: return a > b || std::isnan(a) ? a : b;
    case Op::copysign: return std::copysign(a, b);
    default: throw std::logic_error("no float reference");
  }
}

__int128 floor_quotient(__int128 a, __int128 b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

__int128 power(__int128 base, __int128 exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? power(base, -exponent) : 0;
  if (exponent == 0) return 1;
  const auto half = static_cast<Bits>(power(base, exponent / 2));
  const Bits result = half * half * (exponent % 2 == 1 ? static_cast<Bits>(base) : 1);
  return result;
}

__int128 integer_op(Op op, __int128 a, __int128 b, DType dtype) {
  const bool shifts_out = b < 0 || b >= width(dtype);
  switch (op) {
    case Op::negate: return -a;
    case Op::invert: return dtype == bool_ ? 1 - a : ~a;
    case Op::abs: return a < 0 ? -a : a;
    case Op::sign: return int{a > 0} - int{a < 0};
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return Bits{static_cast<Bits>(a) * static_cast<Bits>(b)};
    case Op::floor_divide: return floor_quotient(a, b);
    case Op::remainder: return b == 0 ? 0 : a - floor_quotient(a, b) * b;
    case Op::pow: return power(a, b);
    case Op::minimum: return std::min(a, b);
    case Op::maximum: return std::max(a, b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left: return shifts_out ? 0 : a << b;
    case Op::shift_right: return a >> (shifts_out ? 100 : b);
    default: throw std::logic_error("no integer reference");
  }
}

Bits next_after(Bits from, Bits toward, DType dtype) {
  const Real a = decode(from, dtype);
  const Real b = decode(toward, dtype);
  if (std::isunordered(a, b)) return encode(NAN, dtype);
  if (a == b) return dtype == float16 ? from : toward;
  // The neighbour is whichever adjacent pattern lies on the right side.
  const Bits start = a == 0 ? encode(std::copysign(0.0L, b), dtype) : from;
  const Real outward = decode(start + 1, dtype);
  return (a < b ? outward > a : outward < a) ? start + 1 : start - 1;
}

}  // namespace

Real decode(Bits bits, DType dtype) {
  if (!ir::is_float(dtype)) return static_cast<Real>(to_integer(bits, dtype));
  const Real size = decode_magnitude(bits & ~sign_bit(dtype), format_of(dtype));
  return (bits & sign_bit(dtype)) != 0 ? -size : size;
}

Bits encode(Real value, DType dtype) {
  if (dtype == bool_) return Bits{value != 0};
  if (ir::is_float(dtype)) {
    return encode_magnitude(std::abs(value), format_of(dtype)) |
           (std::signbit(value) ? sign_bit(dtype) : 0);
  }
  if (std::isnan(value)) return 0;
  const Bits least = ir::is_signed(dtype) ? sign_bit(dtype) : 0;
  value = std::clamp(value, decode(least, dtype), decode(wrap(least - 1, dtype), dtype));
  return wrap(static_cast<Bits>(static_cast<__int128>(value)), dtype);
}

std::optional<Real> true_value(Op op, Real a, Real b) {
  switch (op) {
    case Op::exp: return std::exp(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::sigmoid: return 1 / (1 + std::exp(-a));
    case Op::pow: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::hypot: return std::hypot(a, b);
    case Op::logaddexp: return std::max(a, b) + std::log1p(std::exp(a == b ? 0 : -std::abs(a - b)));
    default: return std::nullopt;
  }
}

double error_in_ulp(Bits result, Real truth, DType dtype) {
  const Real value = decode(result, dtype);
  if (std::isunordered(value, truth)) return std::isnan(value) && std::isnan(truth) ? 0 : HUGE_VAL;
  if (value == 0 && std::signbit(value) != std::signbit(truth)) return HUGE_VAL;
  // Infinity counts as the float after the largest.
  const Format format = format_of(dtype);
  const Real top = std::ldexp(1.0L, format.bias + 1);
  const Real difference = std::clamp(value, -top, top) - std::clamp(truth, -top, top);
  return static_cast<double>(
      std::ldexp(std::abs(difference), format.fraction - format.exponent_of(truth)));
}

Bits exact_bits(Op op, DType from, DType to, std::span<const Bits> operands) {
  const Bits first = operands.front();
  const Bits last = operands.back();
  const Real a = decode(first, from);
  const Real b = decode(last, from);
  switch (op) {
    case Op::cast:
      if (ir::is_float(from) || !ir::is_integer(to)) return encode(a, to);
      return wrap(static_cast<Bits>(to_integer(first, from)), to);
    case Op::bitcast: return first;
    case Op::select: return operands[first != 0 ? 1 : 2];
    case Op::nextafter: return next_after(first, last, from);
    case Op::signbit: return Bits{std::signbit(a)};
    case Op::equal: return Bits{a == b};
    case Op::not_equal: return Bits{a != b};
    case Op::less: return Bits{a < b};
    case Op::less_equal: return Bits{a <= b};
    default: break;
  }
  if (from == float32)
    return encode(float_op(op, static_cast<float>(a), static_cast<float>(b)), to);
  if (from == float64) {
    return encode(float_op(op, static_cast<double>(a), static_cast<double>(b)), to);
  }
  const __int128 result = integer_op(op, to_integer(first, from), to_integer(last, from), from);
  return wrap(static_cast<Bits>(result), to);
}

}  // namespace weft::test
