// Moving lanes within and between vectors.
#include <algorithm>
#include <bit>
#include <numeric>

#include <weft/error.hpp>

#include "codegen/llvm/builder/state.hpp"

namespace weft::codegen {
namespace {

std::vector<int> run_of(int first, int count) {
  std::vector<int> picks(count);
  std::iota(picks.begin(), picks.end(), first);
  return picks;
}

Value lane_index(Value vector, const Term& lane) {
  const Value index = resolve(*vector.builder, lane, int64);
  std::int64_t known = 0;
  if (index.type.lanes != 1 || !detail::is_integer(index.type.dtype) ||
      (is_constant(index, &known) && (known < 0 || known >= vector.type.lanes))) {
    misuse("this lane number", {vector.type, index.type});
  }
  return index;
}

/// A vector with `scalar` in lane 0 and nothing defined in the others.
Value in_first_lane(Value scalar, int lanes) {
  const Type type{scalar.type.dtype, lanes};
  return insert({scalar.builder, LLVMGetPoison(state_of(scalar).type_of(type)), type}, 0, scalar);
}

/// A mask as one integer, with a power of two of bits, since x86 moves other counts through memory.
LLVMValueRef packed(Value mask) {
  const Builder::State& state = state_of(mask);
  if (mask.type.dtype != bool_) misuse("a mask", {mask.type});
  const auto width = static_cast<int>(std::bit_ceil(static_cast<unsigned>(mask.type.lanes)));
  const Value padded = shuffle(mask, mask.builder->constant(mask.type, 0), run_of(0, width));
  return LLVMBuildBitCast(state.code.get(), padded.raw, LLVMIntTypeInContext(state.context, width),
                          "");
}

}  // namespace

Value splat(Value value, int lanes) {
  if (value.type.lanes == lanes) return value;
  if (value.type.lanes != 1 || lanes < 1) misuse("splat", {value.type, {value.type.dtype, lanes}});
  const Builder::State& state = state_of(value);
  const Type type{value.type.dtype, lanes};
  if (LLVMIsConstant(value.raw) != 0) {
    std::vector<LLVMValueRef> copies(lanes, value.raw);
    return {value.builder, LLVMConstVector(copies.data(), lanes), type};
  }
  LLVMValueRef raw = LLVMBuildShuffleVector(state.code.get(), in_first_lane(value, lanes).raw,
                                            LLVMGetPoison(state.type_of(type)),
                                            LLVMConstNull(state.type_of({int32, lanes})), "");
  return {value.builder, raw, type};
}

Value extract(Value vector, Term lane) {
  const Builder::State& state = state_of(vector);
  const Value index = lane_index(vector, lane);
  if (vector.type.lanes == 1) return vector;
  return {vector.builder,
          LLVMBuildExtractElement(state.code.get(), vector.raw, index.raw, ""),
          {vector.type.dtype}};
}

Value insert(Value vector, Term lane, Value scalar) {
  const Builder::State& state = state_of(vector);
  if (!scalar || scalar.type != Type{vector.type.dtype})
    misuse("insert", {vector.type, scalar.type});
  const Value index = lane_index(vector, lane);
  if (vector.type.lanes == 1) return scalar;
  return {vector.builder,
          LLVMBuildInsertElement(state.code.get(), vector.raw, scalar.raw, index.raw, ""),
          vector.type};
}

Value shuffle(Value a, Value b, std::span<const int> picks) {
  const Builder::State& state = state_of(a);
  const int lanes = a.type.lanes;
  const auto outside = [&](int pick) { return pick < 0 || pick >= 2 * lanes; };
  if (!b || a.type != b.type || picks.empty() || std::ranges::any_of(picks, outside)) {
    misuse("this shuffle", {a.type, b.type});
  }
  if (picks.size() == 1) return extract(picks[0] < lanes ? a : b, picks[0] % lanes);
  if (lanes == 1) a = b = insert(in_first_lane(a, 2), 1, b);
  if (std::ranges::equal(picks, run_of(0, a.type.lanes))) return a;

  std::vector<LLVMValueRef> mask;
  for (const int pick : picks) mask.push_back(state.int32_constant(pick));
  LLVMValueRef raw = LLVMBuildShuffleVector(state.code.get(), a.raw, b.raw,
                                            LLVMConstVector(mask.data(), mask.size()), "");
  return {a.builder, raw, {a.type.dtype, static_cast<int>(picks.size())}};
}

Value slice(Value vector, int first, int count) {
  if (first < 0 || count < 1 || first + count > vector.type.lanes) {
    misuse("this slice", {vector.type});
  }
  return shuffle(vector, vector, run_of(first, count));
}

Value concatenate(std::span<const Value> parts) {
  if (!std::has_single_bit(parts.size())) {
    throw InternalError("code generation: concatenate takes a power of two of parts");
  }
  if (parts.size() == 1) return parts[0];
  const Value low = concatenate(parts.first(parts.size() / 2));
  const Value high = concatenate(parts.last(parts.size() / 2));
  return shuffle(low, high, run_of(0, 2 * low.type.lanes));
}

Value reverse(Value vector) {
  std::vector<int> picks = run_of(0, vector.type.lanes);
  std::ranges::reverse(picks);
  return shuffle(vector, vector, picks);
}

Value any(Value mask) {
  if (mask.type == Type{bool_}) return mask;
  return {mask.builder, LLVMBuildIsNotNull(state_of(mask).code.get(), packed(mask), ""), {bool_}};
}

Value to_bits(Value mask) {
  const Builder::State& state = state_of(mask);
  if (mask.type.lanes > 64) misuse("to_bits", {mask.type});
  return {mask.builder,
          LLVMBuildZExtOrBitCast(state.code.get(), packed(mask), state.type_of({uint64}), ""),
          {uint64}};
}

Value from_bits(Value bits, int lanes) {
  const Builder::State& state = state_of(bits);
  if (bits.type != Type{uint64} || lanes < 1 || lanes > 64) {
    misuse("from_bits", {bits.type, {bool_, lanes}});
  }
  const auto width = static_cast<int>(std::bit_ceil(static_cast<unsigned>(lanes)));
  const Type type{bool_, width};
  LLVMValueRef low = LLVMBuildTruncOrBitCast(state.code.get(), bits.raw,
                                             LLVMIntTypeInContext(state.context, width), "");
  LLVMValueRef mask = LLVMBuildBitCast(state.code.get(), low, state.type_of(type), "");
  return slice({bits.builder, mask, type}, 0, lanes);
}

}  // namespace weft::codegen
