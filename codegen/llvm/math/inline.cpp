// Throughout, `min(limit, x)` and `max(limit, x)` have the limit first, which lets a NaN through.
#include "codegen/llvm/math/inline.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "codegen/llvm/builder/basics.hpp"
#include "codegen/llvm/math/calls.hpp"
#include "codegen/llvm/math/coefficients.hpp"

namespace weft::codegen {
namespace {

using Coefficients = std::span<const double>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Value to_unsigned(Value x) { return bitcast(x, unsigned_like(x.type.dtype)); }

Value bits_of(Value like, double number) {
  return to_unsigned(like.builder->constant({like.type.dtype}, number));
}

Coefficients by_dtype(Value x, Coefficients for_float32, Coefficients for_float64) {
  return x.type.dtype == float32 ? for_float32 : for_float64;
}

/// `x - n * constant`, for a constant given in parts so that the cancellation loses nothing.
Value subtract_multiple(Value x, Value n, Coefficients parts) {
  for (const double part : parts) x = multiply_add(n, -part, x);
  return x;
}

/// x = n log(2) + r, where expm1(r) = r + r^2 tail.
struct Exponential {
  Value count;  ///< its low bits hold n plus an offset
  Value r;
  Value tail;
};

Exponential reduce_exponential(Value x, int offset) {
  namespace c = coefficients;
  const double shift = rounding_shift(x.type.dtype) + offset;
  const Value shifted = multiply_add(x, std::numbers::log2e, shift);
  const Value r =
      subtract_multiple(x, shifted - shift, by_dtype(x, c::ln2_float32, c::ln2_float64));
  return {to_unsigned(shifted), r, polynomial(r, by_dtype(x, c::expm1_float32, c::expm1_float64))};
}

/// Where exp's two scale factors reach the ends of the exponent's range.
double exp_limit(DType dtype) { return 2 * exponent_bias(dtype) * std::numbers::ln2; }

/// exp(x), for x within `exp_limit`.
Value bounded_exp(Value x) {
  const DType dtype = x.type.dtype;
  const auto [count, r, tail] = reduce_exponential(x, 2 * exponent_bias(dtype));
  // 2^n comes as two factors, so that overflow and subnormals need no branch. At the lower limit
  // they are 0, which spares exp(-inf) the slow path that some processors take on an underflow.
  const Value first = (count >> 1) << fraction_bits(dtype);
  const Value second = (count << fraction_bits(dtype)) - first;
  const Value near_one = multiply_add(multiply_add(tail, r, 1), r, 1);
  return near_one * bitcast(first, dtype) * bitcast(second, dtype);
}

Value exp_of_negative(Value x) { return bounded_exp(max(-exp_limit(x.type.dtype), x)); }

/// log(1 + f), for 1 + f between the square roots of one half and two.
Value log_near_one(Value f) {
  if (f.type.dtype == float32) {
    return multiply_add(f * f, polynomial(f, coefficients::log_float32), f);
  }
  // 1 + f = (1 + s) / (1 - s), and 2 s = f - s f, which keeps the rounding of s out of the top
  // term.
  const Value s = f / (f + 2);
  const Value square = s * s;
  return multiply_add(s, multiply_add(square, polynomial(square, coefficients::log_float64), -f),
                      f);
}

/// log(x / 2^scale), for a positive normal x.
Value log_of_normal(Value x, Term scale) {
  const DType dtype = x.type.dtype;
  const int fraction = fraction_bits(dtype);
  // x = 2^n m. The addition makes the exponent step up where m reaches the square root of two.
  const Value least = bits_of(x, std::numbers::sqrt2 / 2);
  const Value bits = to_unsigned(x) + (bits_of(x, 1) - least);
  const Value m = bitcast((bits & ((std::int64_t{1} << fraction) - 1)) + least, dtype);
  const double shift = rounding_shift(dtype);
  const Value offset = x.builder->constant(x.type, scale) + (shift + exponent_bias(dtype));
  const Value n = bitcast((bits >> fraction) | bits_of(x, shift), dtype) - offset;
  return multiply_add(n, std::numbers::ln2, log_near_one(m - 1));
}

/// x - n pi / 2, for n below 2^18.
Value subtract_right_angles(Value x, Value n) {
  if (x.builder->target().has_fused_multiply_add) {
    return subtract_multiple(x, n, coefficients::half_pi_float32);
  }
  const Value wide =
      subtract_multiple(convert(x, float64), convert(n, float64), coefficients::half_pi_float64);
  return convert(wide, float32);
}

Value sin_or_cos(MathFunction function, Value x, Pointer library) {
  const auto from_library = [&] { return call_math(function, {&x, 1}, library); };
  if (x.type.dtype != float32) return from_library();

  const Value size = absolute(x);
  const Value shifted = multiply_add(size, 2 / std::numbers::pi, rounding_shift(float32));
  const Value r = subtract_right_angles(size, shifted - rounding_shift(float32));
  const Value square = r * r;
  const Value sine = multiply_add(r * square, polynomial(square, coefficients::sin_float32), r);
  const Value cosine = multiply_add(square, polynomial(square, coefficients::cos_float32), 1);

  // The cosine is the sine a quadrant later, and is even where the sine is odd.
  const bool is_sine = function == MathFunction::sin;
  const Value quadrant = bitcast(shifted, int32) + (is_sine ? 0 : 1);
  const Value unsigned_result = select((quadrant << 31) < 0, cosine, sine);
  const Value flip = is_sine ? (quadrant << 30) ^ bitcast(x, int32) : quadrant << 30;
  const Value result = bitcast(unsigned_result, int32) ^ (flip & (1U << 31));
  return patch(bitcast(result, float32), size > 0x1p18, from_library);
}

}  // namespace

Value emit_exp(Value x) {
  const double limit = exp_limit(x.type.dtype);
  return bounded_exp(max(-limit, min(limit, x)));
}

Value emit_log(Value x) {
  const DType dtype = x.type.dtype;
  const int scale = fraction_bits(dtype);
  const Value is_tiny = x < std::ldexp(1.0, 1 - exponent_bias(dtype));
  const Value usual = log_of_normal(select(is_tiny, x * std::ldexp(1.0, scale), x),
                                    select(is_tiny, x.builder->constant({dtype}, scale), 0));
  return select(x < 0, not_a_number, select(x == 0, -infinity, select(x < infinity, usual, x)));
}

Value emit_tanh(Value x) {
  // tanh(x) = e / (e + 2) with e = expm1(2 x). By 20 it has rounded to 1 in either dtype.
  const DType dtype = x.type.dtype;
  const Value size = min(20, absolute(x));
  const auto [count, r, tail] = reduce_exponential(size + size, exponent_bias(dtype));
  const Value scale = bitcast(count << fraction_bits(dtype), dtype);
  const Value e = multiply_add(multiply_add(r * r, tail, r), scale, scale - 1);
  return copy_sign(e / (e + 2), x);
}

Value emit_sigmoid(Value x) {
  const Value e = exp_of_negative(-absolute(x));
  return select(x < 0, e, 1) / (e + 1);
}

Value emit_logaddexp(Value a, Value b) {
  // The last addition cancels where the result is near 0, so float32 borrows precision.
  if (a.type.dtype == float32) {
    return convert(emit_logaddexp(convert(a, float64), convert(b, float64)), float32);
  }
  // exp would magnify the rounding of the gap, so that is recovered, by Knuth's two-sum.
  const Value gap = a - b;
  const Value from_b = a - gap;
  const Value gap_error = (a - (gap + from_b)) + (from_b - b);
  const Value correction =
      select(absolute(gap_error) < 1, select(gap < 0, gap_error, -gap_error), 0);
  // Equal infinities have no gap.
  const Value rough = exp_of_negative(select(a == b, 0, -absolute(gap)));
  const Value e = multiply_add(rough, correction, rough);
  const Value sum = e + 1;
  const Value lost = e - (sum - 1);
  return max(a, b) + (log_of_normal(sum, 0) + lost / sum);
}

Value emit_sin(Value x, Pointer library) { return sin_or_cos(MathFunction::sin, x, library); }

Value emit_cos(Value x, Pointer library) { return sin_or_cos(MathFunction::cos, x, library); }

Value emit_erf(Value x, Pointer library) {
  if (x.type.dtype != float32) return call_math(MathFunction::erf, {&x, 1}, library);
  const Value size = min(4, absolute(x));
  const Value near =
      multiply_add(size, polynomial(size * size, coefficients::erf_near_float32), size);
  // The eighth root of 1 - erf falls gently enough for a short polynomial, and needs no exp.
  const Value root8 = polynomial(size - 1, coefficients::erf_far_float32);
  const Value root4 = root8 * root8;
  const Value root2 = root4 * root4;
  return copy_sign(select(size < 1, near, multiply_add(-root2, root2, 1)), x);
}

}  // namespace weft::codegen
