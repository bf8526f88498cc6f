#include "codegen/llvm/math/elementwise.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <weft/error.hpp>

#include "codegen/llvm/builder/basics.hpp"
#include "codegen/llvm/builder/half.hpp"
#include "codegen/llvm/math/calls.hpp"
#include "codegen/llvm/math/division.hpp"
#include "codegen/llvm/math/inline.hpp"

namespace weft::codegen {
namespace {

using ir::is_float;
using ir::is_half;
using ir::is_signed;
using ir::Op;

int bit_count(DType dtype) { return 8 * itemsize(dtype); }

Value widened(Value x) { return is_half(x.type.dtype) ? widen_half(x) : x; }

/// Saturates, and gives 0 for NaN.
Value float_to_integer(Value x, DType dtype) {
  const int value_bits = bit_count(dtype) - (is_signed(dtype) ? 1 : 0);
  const double past_top = std::ldexp(1.0, value_bits);
  // `max` gives its second operand for a NaN.
  const Value floored = is_signed(dtype) ? select(is_nan(x), 0, max(x, -past_top)) : max(x, 0);
  if (value_bits <= fraction_bits(x.type.dtype)) {
    const DType native = value_bits < 32 ? int32 : dtype;
    return convert(convert(min(floored, past_top - 1), native), dtype);
  }
  // The float cannot hold the largest integer, so that is chosen afterwards.
  return select(x >= past_top, ~std::uint64_t{0} >> (64 - value_bits), convert(floored, dtype));
}

/// For where only scalars convert. Each half of the integer goes into the significand of a
/// float whose exponent gives it its weight, and only the last addition rounds.
Value int64_lanes_to_float64(Value x) {
  const Value bits = bitcast(x, uint64);
  const Value low = (bits & 0xFFFF'FFFF) | std::bit_cast<std::uint64_t>(0x1p52);
  const Value high = (bits >> 32) ^ std::bit_cast<std::uint64_t>(0x1p84 + 0x1p63);
  return (bitcast(high, float64) - (0x1p84 + 0x1p63 + 0x1p52)) + bitcast(low, float64);
}

Value cast(Value x, DType dtype) {
  if (x.type.dtype == dtype) return x;
  if (is_half(dtype)) return round_to_half(x, dtype);
  x = widened(x);
  if (is_float(x.type.dtype) && ir::is_integer(dtype)) return float_to_integer(x, dtype);
  if (x.type.dtype == int64 && dtype == float64 && x.type.lanes > 1 &&
      !x.builder->target().converts_int64_lanes) {
    return int64_lanes_to_float64(x);
  }
  return convert(x, dtype);
}

Value magnitude(Value x) {
  if (is_float(x.type.dtype)) return absolute(x);
  return is_signed(x.type.dtype) ? select(x < 0, -x, x) : x;
}

Value sign(Value x) {
  if (is_float(x.type.dtype)) return select(x == 0, 0, select(is_nan(x), x, copy_sign(1, x)));
  return is_signed(x.type.dtype) ? max(min(x, 1), -1) : min(x, 1);
}

/// `chosen` is the machine's minimum or maximum, which has already passed on a NaN in the second
/// operand. The test runs beside it, so a reduction waits for only one more blend.
Value keeping_nan(Value first, Value chosen) {
  return is_float(first.type.dtype) ? select(is_nan(first), first, chosen) : chosen;
}

/// A count that is negative, or is the width or more, shifts everything out.
Value shift(Op op, Value a, Value count) {
  const DType dtype = a.type.dtype;
  const Value distance = bitcast(count, unsigned_like(dtype));
  const int last = bit_count(dtype) - 1;
  if (op == Op::shift_right && is_signed(dtype)) return a >> bitcast(min(distance, last), dtype);
  const Value in_range = count & last;
  return select(distance > last, 0, op == Op::shift_left ? a << in_range : a >> in_range);
}

/// By squaring. A negative exponent truncates the true result, to 0 unless the base is 1 or -1.
Value integer_power(Value base, Value exponent) {
  Builder& builder = *base.builder;
  const bool may_be_negative = is_signed(base.type.dtype);
  const Variable result(builder.constant(base.type, 1));
  const Variable square(base);
  const Variable rest(may_be_negative ? select(exponent < 0, exponent & 1, exponent) : exponent);
  builder.repeat_while([&] { return any(rest.get() != 0); },
                       [&] {
                         const Value factor = square.get();
                         result.set(result.get() * select((rest.get() & 1) != 0, factor, 1));
                         square.set(factor * factor);
                         rest.set(rest.get() >> 1);
                       });
  if (!may_be_negative) return result.get();
  return select((exponent < 0) & (magnitude(base) != 1), 0, result.get());
}

Value next_after(Value from, Value toward) {
  const DType dtype = from.type.dtype;
  const Value x = widened(from);
  const Value y = widened(toward);
  const Value bits = bitcast(from, unsigned_like(dtype));
  const Value toward_bits = bitcast(toward, unsigned_like(dtype));
  const Value least = (toward_bits & (std::uint64_t{1} << (bit_count(dtype) - 1))) | 1;
  const Value stepped = select((x < y) == (x > 0), bits + 1, bits - 1);
  const Value moved = bitcast(select(x == 0, least, stepped), dtype);
  // Between zeros of opposite signs, NumPy stays put in float16 alone.
  const Value number = select(x == y, dtype == float16 ? from : toward, moved);
  return select(is_nan(x), from, select(is_nan(y), toward, number));
}

/// For a function that is x itself near 0, where SLEEF loses the last bit and the sign of a
/// subnormal.
Value keeping_tiny(Value x, Value result) { return select(absolute(x) < 0x1p-60, x, result); }

Value apply(Op op, DType dtype, std::span<const Value> operands, Pointer library) {
  const Value a = operands.front();
  const Value b = operands.back();
  const auto call = [&](MathFunction function) { return call_math(function, operands, library); };
  switch (op) {
    case Op::cast: return cast(a, dtype);
    case Op::bitcast: return bitcast(a, dtype);
    case Op::select: return select(operands[0], operands[1], operands[2]);
    case Op::negate: return -a;
    case Op::invert: return ~a;
    case Op::abs: return magnitude(a);
    case Op::sign: return sign(a);
    case Op::signbit: return bitcast(a, signed_like(a.type.dtype)) < 0;
    case Op::floor: return unary_intrinsic("llvm.floor", a);
    case Op::ceil: return unary_intrinsic("llvm.ceil", a);
    case Op::trunc: return unary_intrinsic("llvm.trunc", a);
    case Op::round: return unary_intrinsic("llvm.roundeven", a);
    case Op::sqrt: return unary_intrinsic("llvm.sqrt", a);
    case Op::exp: return emit_exp(a);
    case Op::expm1: return call(MathFunction::expm1);
    case Op::log: return emit_log(a);
    case Op::log1p: return keeping_tiny(a, call(MathFunction::log1p));
    case Op::log2: return call(MathFunction::log2);
    case Op::log10: return call(MathFunction::log10);
    case Op::sin: return emit_sin(a, library);
    case Op::cos: return emit_cos(a, library);
    case Op::tan: return call(MathFunction::tan);
    case Op::asin: return call(MathFunction::asin);
    case Op::acos: return call(MathFunction::acos);
    case Op::atan: return call(MathFunction::atan);
    case Op::sinh: return call(MathFunction::sinh);
    case Op::cosh: return call(MathFunction::cosh);
    case Op::tanh: return emit_tanh(a);
    case Op::asinh: return keeping_tiny(a, call(MathFunction::asinh));
    case Op::acosh: return call(MathFunction::acosh);
    case Op::atanh: return call(MathFunction::atanh);
    case Op::erf: return emit_erf(a, library);
    case Op::sigmoid: return emit_sigmoid(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::floor_divide: return emit_floor_division(a, b, library).quotient;
    case Op::remainder: return emit_floor_division(a, b, library).remainder;
    case Op::pow: return is_float(dtype) ? call(MathFunction::pow) : integer_power(a, b);
    case Op::minimum: return dtype == bool_ ? a & b : keeping_nan(a, min(a, b));
    case Op::maximum: return dtype == bool_ ? a | b : keeping_nan(a, max(a, b));
    case Op::atan2: return call(MathFunction::atan2);
    case Op::hypot: return call(MathFunction::hypot);
    case Op::copysign: return copy_sign(a, b);
    case Op::logaddexp: return emit_logaddexp(a, b);
    case Op::nextafter: return next_after(a, b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left:
    case Op::shift_right: return shift(op, a, b);
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
  }
  return {};
}

[[noreturn]] void refuse(Op op, std::string_view fault) {
  throw InternalError("code generation: " + std::string(info(op).name) + " has " +
                      std::string(fault));
}

void check_operands(Op op, std::span<const Value> operands) {
  if (std::cmp_not_equal(operands.size(), info(op).operands)) refuse(op, "the wrong operand count");
  const DType dtype = operands.back().type.dtype;
  for (const Value& operand : operands.subspan(op == Op::select ? 1 : 0)) {
    if (!operand || operand.type.dtype != dtype) refuse(op, "operands that do not match");
  }
  if (!contains(info(op).domain, dtype) || (is_half(dtype) && !takes_halves(op))) {
    refuse(op, "operands of " + std::string(ir::name_of(dtype)));
  }
}

}  // namespace

Value emit_elementwise(Op op, DType dtype, std::span<const Value> operands, Pointer library) {
  check_operands(op, operands);
  int lanes = 1;
  for (const Value& operand : operands) lanes = std::max(lanes, operand.type.lanes);
  std::vector<Value> vectors;
  for (const Value& operand : operands) vectors.push_back(splat(operand, lanes));
  // One exponent for all lanes keeps the loop's control in scalars.
  if (op == Op::pow && !is_float(dtype)) vectors.back() = operands.back();

  const Value result = apply(op, dtype, vectors, library);
  if (result.type != Type{dtype, lanes}) refuse(op, "a result of another dtype than was asked for");
  return result;
}

}  // namespace weft::codegen
