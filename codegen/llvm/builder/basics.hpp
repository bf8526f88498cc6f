// The pieces of which the elementwise rules are made. Floats here are float32 or float64.
#pragma once

#include <functional>
#include <span>

#include "codegen/llvm/builder/builder.hpp"

namespace weft::codegen {

/// The bits of a float's significand that are stored, and the bias of its exponent.
constexpr int fraction_bits(DType dtype) { return dtype == float64 ? 52 : 23; }
constexpr int exponent_bias(DType dtype) { return dtype == float64 ? 1023 : 127; }

/// Added to a float much smaller than itself, this rounds it to a whole number, and leaves that in
/// the sum's low bits, in two's complement.
constexpr double rounding_shift(DType dtype) { return dtype == float64 ? 0x1.8p52 : 0x1.8p23; }

Value is_nan(Value x);
Value absolute(Value x);
Value copy_sign(Term size, Value sign);
/// Calls an LLVM intrinsic that takes and gives x's type, such as llvm.floor.
Value unary_intrinsic(std::string_view name, Value x);

/// Truncates, and sets the last bit if anything was lost, so that a later rounding is undisturbed.
Value integer_to_odd_float64(Value x);

/// `a * b + c`, which rounds once where the target can, and twice elsewhere.
Value multiply_add(Value a, Term b, Term c);
/// The polynomial in `x`, whose coefficients start from the lowest power.
Value polynomial(Value x, std::span<const double> coefficients);

using Rule = std::function<Value(std::span<const Value>)>;

/// Applies a rule that needs exactly `lanes` lanes to operands of one power-of-two length.
Value in_pieces_of(int lanes, std::span<const Value> operands, const Rule& rule);
/// Applies a rule for scalars to operands of one type, in a loop. The result has that type too.
Value lane_by_lane(std::span<const Value> operands, const Rule& rule);
/// `select(mask, rare(), usual)`, where `rare` runs only if some lane needs it.
Value patch(Value usual, Value mask, const std::function<Value()>& rare);

}  // namespace weft::codegen
