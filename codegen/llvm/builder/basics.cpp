#include "codegen/llvm/builder/basics.hpp"

#include <cstdint>
#include <vector>

namespace weft::codegen {
namespace {

std::uint64_t sign_bit(DType dtype) { return std::uint64_t{1} << (8 * itemsize(dtype) - 1); }

/// Repeats a short vector to fill `lanes`, so that the extra lanes cannot take a slower path.
Value repeated(Value value, int lanes) {
  if (value.type.lanes == 1) return splat(value, lanes);
  std::vector<int> picks(lanes);
  for (int i = 0; i < lanes; ++i) picks[i] = i % value.type.lanes;
  return shuffle(value, value, picks);
}

Value horner(Value x, std::span<const double> coefficients, std::size_t first, std::size_t step) {
  if (first + step >= coefficients.size()) return x.builder->constant(x.type, coefficients[first]);
  return multiply_add(horner(x, coefficients, first + step, step), x, coefficients[first]);
}

}  // namespace

Value is_nan(Value x) { return x != x; }  // NOLINT(misc-redundant-expression)

Value absolute(Value x) {
  const DType dtype = x.type.dtype;
  if (std::int64_t bits = 0; is_constant(bitcast(x, unsigned_like(dtype)), &bits)) {
    return x.builder->from_raw_bits(dtype, bits & ~sign_bit(dtype));
  }
  return unary_intrinsic("llvm.fabs", x);
}

Value copy_sign(Term size, Value sign) {
  Builder& builder = *sign.builder;
  return builder.intrinsic("llvm.copysign", {sign.type}, sign.type,
                           {builder.constant(sign.type, size), sign});
}

Value unary_intrinsic(std::string_view name, Value x) {
  return x.builder->intrinsic(name, {x.type}, x.type, {x});
}

Value integer_to_odd_float64(Value x) {
  if (itemsize(x.type.dtype) < 8) return convert(x, float64);
  constexpr std::int64_t exact_limit = std::int64_t{1} << 53;
  constexpr std::int64_t excess = (1 << (64 - 53)) - 1;
  const Value fits =
      x.type.dtype == uint64 ? x < exact_limit : (x < exact_limit) & (x > -exact_limit);
  return convert(select(fits, x, (x | ((x & excess) + excess)) & ~excess), float64);
}

Value multiply_add(Value a, Term b, Term c) {
  Builder& builder = *a.builder;
  if (!builder.target().has_fused_multiply_add) return a * b + c;
  return builder.intrinsic("llvm.fma", {a.type}, a.type,
                           {a, builder.constant(a.type, b), builder.constant(a.type, c)});
}

Value polynomial(Value x, std::span<const double> coefficients) {
  if (coefficients.size() < 7) return horner(x, coefficients, 0, 1);
  // One long chain would leave the processor waiting, so odd and even powers run side by side. The
  // last step is Horner's own, since its rounding is the one that counts.
  const Value square = x * x;
  const Value rest =
      multiply_add(horner(square, coefficients, 2, 2), x, horner(square, coefficients, 1, 2));
  return multiply_add(rest, x, coefficients[0]);
}

Value in_pieces_of(int lanes, std::span<const Value> operands, const Rule& rule) {
  const int total = operands.front().type.lanes;
  std::vector<Value> results;
  for (int first = 0; first < total; first += lanes) {
    std::vector<Value> pieces;
    for (const Value& operand : operands) {
      pieces.push_back(total < lanes ? repeated(operand, lanes) : slice(operand, first, lanes));
    }
    results.push_back(rule(pieces));
  }
  return slice(concatenate(results), 0, total);
}

Value lane_by_lane(std::span<const Value> operands, const Rule& rule) {
  const Type type = operands.front().type;
  if (type.lanes == 1) return rule(operands);
  Builder& builder = *operands.front().builder;
  std::vector<Pointer> slots;
  for (const Value& operand : operands) {
    slots.push_back(builder.stack(type.dtype, type.lanes));
    slots.back().store(operand);
  }
  builder.loop(0, type.lanes, [&](Value lane) {
    std::vector<Value> scalars;
    for (const Pointer& slot : slots) scalars.push_back((slot + lane).load());
    (slots.front() + lane).store(rule(scalars));
  });
  return slots.front().load(type.lanes);
}

Value patch(Value usual, Value mask, const std::function<Value()>& rare) {
  const Variable result(usual);
  usual.builder->when(any(mask), [&] { result.set(select(mask, rare(), usual)); }, Likely::no);
  return result.get();
}

}  // namespace weft::codegen
