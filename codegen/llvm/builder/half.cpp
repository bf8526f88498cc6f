#include "codegen/llvm/builder/half.hpp"

#include <bit>
#include <cstdint>

#include "codegen/llvm/builder/basics.hpp"
#include "codegen/llvm/builder/state.hpp"

namespace weft::codegen {
namespace {

constexpr std::uint32_t bits_of(float number) { return std::bit_cast<std::uint32_t>(number); }

constexpr std::uint32_t float32_infinity = 0x7F80'0000;
constexpr std::uint32_t float16_infinity = 0x7C00;
constexpr std::uint32_t float16_nan = 0x7E00;
constexpr std::uint32_t float16_sign = 0x8000;
constexpr int float16_dropped_bits = 13;
/// The difference between the exponent biases of float32 and float16, in float32's exponent field.
constexpr std::uint32_t rebias = (127 - 15) << 23;

bool has_instructions(Value value) { return value.builder->target().converts_float16; }

/// Drops the `count` lowest bits, rounding to nearest with ties to even.
Value shift_rounding(Value bits, int count) {
  return (bits + (((bits >> count) & 1) + ((1 << (count - 1)) - 1))) >> count;
}

Value widen_in_hardware(Value half) {
  const Builder::State& state = state_of(half);
  const Type result{float32, half.type.lanes};
  LLVMTypeRef type = LLVMHalfTypeInContext(state.context);
  if (result.lanes > 1) type = LLVMVectorType(type, result.lanes);
  LLVMValueRef typed = LLVMBuildBitCast(state.code.get(), half.raw, type, "");
  return {half.builder, LLVMBuildFPExt(state.code.get(), typed, state.type_of(result), ""), result};
}

Value widen_with_integers(Value half) {
  const Value bits = convert(bitcast(half, uint16), int32);
  const Value size = bits & (float16_sign - 1);
  const Value shifted = size << float16_dropped_bits;
  const Value subnormal = bitcast(convert(size, float32) * 0x1p-24, int32);
  const Value finite = select(size < 0x400, subnormal, shifted + rebias);
  const Value positive = select(size < float16_infinity, finite, shifted | float32_infinity);
  return bitcast(positive | ((bits & float16_sign) << 16), float32);
}

/// Not LLVM's fptrunc, which it may merge with an earlier one into a library call.
Value narrow_in_hardware(Value x) {
  Builder& builder = *x.builder;
  if (builder.target().architecture == Architecture::aarch64) {
    return in_pieces_of(4, {&x, 1}, [&](std::span<const Value> piece) {
      return builder.intrinsic("llvm.aarch64.neon.vcvtfp2hf", {}, {float16, 4}, {piece[0]});
    });
  }
  const Value to_nearest_even = builder.constant({int32}, 0);
  return in_pieces_of(8, {&x, 1}, [&](std::span<const Value> piece) {
    return builder.intrinsic("llvm.x86.vcvtps2ph.256", {}, {float16, 8},
                             {piece[0], to_nearest_even});
  });
}

Value narrow_with_integers(Value x) {
  const Value positive = absolute(x);
  const Value size = bitcast(positive, int32);
  // Beside one half, a float32's last bit is worth the least float16, so the addition rounds.
  const Value subnormal = bitcast(positive + 0.5, int32) - bits_of(0.5F);
  const Value normal = min(
      shift_rounding(min(size, float32_infinity) - rebias, float16_dropped_bits), float16_infinity);
  const Value number = select(size < bits_of(0x1p-14F), subnormal, normal);
  const Value sign = (bitcast(x, int32) >> 16) & float16_sign;
  return bitcast(convert(select(is_nan(x), float16_nan, number) | sign, uint16), float16);
}

Value narrow_to_bfloat16(Value x) {
  constexpr int quiet = 0x40;
  const Value bits = bitcast(x, uint32);
  const Value top = select(is_nan(x), (bits >> 16) | quiet, shift_rounding(bits, 16));
  return bitcast(convert(top, uint16), bfloat16);
}

// Rounding to odd truncates, and sets the last bit if anything was lost. Unlike rounding to
// nearest, it does not disturb a later rounding to at least two bits fewer.

Value float64_to_odd_float32(Value x) {
  const Value nearest = convert(x, float32);
  const Value back = convert(nearest, float64);
  const Value truncated = bitcast(nearest, uint32) - convert(absolute(back) > absolute(x), uint32);
  return bitcast(truncated | convert(back != x, uint32), float32);
}

/// A float32 that rounds to the same 16-bit float as `value` does.
Value stand_in(Value value, DType dtype) {
  const DType from = value.type.dtype;
  if (detail::is_half(from)) return widen_half(value);
  if (from == float64) return float64_to_odd_float32(value);
  // An integer that float32 cannot hold is far past float16's range.
  if (from == float32 || itemsize(from) <= 2 || dtype == float16) return convert(value, float32);
  return float64_to_odd_float32(integer_to_odd_float64(value));
}

}  // namespace

Value widen_half(Value half) {
  if (half.type.dtype == bfloat16) {
    return bitcast(convert(bitcast(half, uint16), uint32) << 16, float32);
  }
  if (half.type.dtype != float16) misuse("widen_half", {half.type});
  return has_instructions(half) ? widen_in_hardware(half) : widen_with_integers(half);
}

Value round_to_half(Value value, DType dtype) {
  if (!detail::is_half(dtype)) misuse("round_to_half", {{dtype}});
  const Value x = stand_in(value, dtype);
  if (dtype == bfloat16) return narrow_to_bfloat16(x);
  // The integer form folds to a constant, where the instruction would not.
  return has_instructions(x) && LLVMIsConstant(x.raw) == 0 ? narrow_in_hardware(x)
                                                           : narrow_with_integers(x);
}

}  // namespace weft::codegen
