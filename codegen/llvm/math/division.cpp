#include "codegen/llvm/math/division.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "codegen/llvm/builder/basics.hpp"
#include "codegen/llvm/math/calls.hpp"

namespace weft::codegen {
namespace {

Value round_down(Value x) { return unary_intrinsic("llvm.floor", x); }

/// C's fmod, which is exact.
Value truncated_remainder(Value a, Value b, Pointer library) {
  const auto from_library = [&] {
    return call_scalar_math(MathFunction::fmod, std::array{a, b}, library);
  };
  if (!a.builder->target().has_fused_multiply_add) return from_library();
  // While the quotient has a bit for ones, rounding leaves it right or one too large. Either way
  // what is left over fits the dtype, so the fused operation is exact.
  const Value divisor = absolute(b);
  const Value quotient = round_down(absolute(a / b));
  const Value left = multiply_add(-quotient, divisor, absolute(a));
  const Value usual = copy_sign(select(left < 0, left + divisor, left), a);
  const Value is_huge = quotient >= std::ldexp(1.0, fraction_bits(a.type.dtype) + 1);
  return patch(usual, is_huge | (divisor == std::numeric_limits<double>::infinity()), from_library);
}

/// Rounds at the same steps as NumPy, so as to give its bits.
Division divide_floats(Value a, Value b, Pointer library) {
  const Value left = truncated_remainder(a, b, library);
  const Value is_past = (left != 0) & ((b < 0) != (left < 0));
  const Value remainder = select(left == 0, copy_sign(0, b), select(is_past, left + b, left));

  const Value truncated = (a - left) / b;
  const Value nearly_whole = select(is_past, truncated - 1, truncated);
  const Value below = round_down(nearly_whole);
  const Value whole = select(nearly_whole - below > 0.5, below + 1, below);
  const Value quotient = select(nearly_whole == 0, copy_sign(0, a / b), whole);
  return {select(b == 0, a / b, quotient), remainder};
}

/// The floor of a quotient of whole floats, wrapped into the integer `dtype`. It is exact, since
/// rounding cannot carry a quotient of numbers that fit the significand up to the next integer.
Value quotient_of_floats(Value a, Value b, DType dtype) {
  const DType real = a.type.dtype;
  const Value shift = a.builder->constant({real}, rounding_shift(real));
  const DType bits = signed_like(real);
  return convert(bitcast(round_down(a / b) + shift, bits) - bitcast(shift, bits), dtype);
}

/// The machine's division of scalars, kept from the two cases in which it traps.
Value quotient_of_scalars(std::span<const Value> operands) {
  const Value a = operands[0];
  const Value b = operands[1];
  if (a.type.dtype == uint64) return a / select(b == 0, 1, b);
  const Value divisor = select((b == 0) | (b == -1), 1, b);
  const Value left = a % divisor;
  const Value quotient = a / divisor - convert((left != 0) & ((left ^ b) < 0), int64);
  return select(b == -1, -a, quotient);
}

/// No vector unit divides 64-bit integers, but most such integers fit a float64.
Value quotient_of_64_bits(Value a, Value b) {
  const std::array operands{a, b};
  if (a.type.lanes == 1) return quotient_of_scalars(operands);
  const DType dtype = a.type.dtype;
  constexpr double shift = rounding_shift(float64);
  const auto to_float = [&](Value x) {
    return bitcast(x + std::bit_cast<std::int64_t>(shift), float64) - shift;
  };
  const std::int64_t offset = dtype == int64 ? std::int64_t{1} << 50 : 0;
  const Value is_large = (bitcast((a + offset) | (b + offset), uint64) >> 51) != 0;
  return patch(quotient_of_floats(to_float(a), to_float(b), dtype), is_large,
               [&] { return lane_by_lane(operands, quotient_of_scalars); });
}

Division divide_integers(Value a, Value b) {
  const DType dtype = a.type.dtype;
  const DType real = itemsize(dtype) <= 2 ? float32 : float64;
  const Value quotient = itemsize(dtype) == 8
                             ? quotient_of_64_bits(a, b)
                             : quotient_of_floats(convert(a, real), convert(b, real), dtype);
  return {select(b == 0, 0, quotient), select(b == 0, 0, a - quotient * b)};
}

}  // namespace

Division emit_floor_division(Value a, Value b, Pointer library) {
  return detail::is_float(a.type.dtype) ? divide_floats(a, b, library) : divide_integers(a, b);
}

}  // namespace weft::codegen
