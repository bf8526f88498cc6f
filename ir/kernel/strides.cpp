#include "ir/kernel/strides.hpp"

#include <algorithm>

namespace weft::ir {
namespace {

using Kind = Stride::Kind;

constexpr Stride uniform{}, varying{Kind::varying, {}};

/// `sum + term * factor`
Stride accumulate(Stride sum, Stride term, Size factor) {
  if (term.uniform()) return sum;
  if (sum.varying() || term.varying()) return varying;
  std::int64_t step = 0;
  const bool known = sum.step && term.step && factor.bound() &&
                     !__builtin_mul_overflow(*term.step, factor.value.guess(), &step) &&
                     !__builtin_add_overflow(step, *sum.step, &step);
  return {Kind::linear, known ? std::optional(step) : std::nullopt};
}

bool is_int64_op(const Value& value, Op op) {
  return value.code == Code::elementwise && value.op == op && value.dtype == int64;
}

Stride stride_of(const Value& value, int axis, const Strides& strides) {
  if (!has(value.axes, axis)) return uniform;
  if (value.code == Code::axis) return {Kind::linear, 1};
  if (value.code == Code::state) return varying;
  if (value.code == Code::position) return strides[value.operands[0]];
  if (value.code == Code::affine) {
    Stride sum;
    for (std::size_t k = 0; k < value.operands.size(); ++k) {
      sum = accumulate(sum, strides[value.operands[k]], value.sizes[k]);
    }
    return sum;
  }
  if (is_int64_op(value, Op::add) || is_int64_op(value, Op::subtract)) {
    return accumulate(strides[value.operands[0]], strides[value.operands[1]],
                      {value.op == Op::add ? 1 : -1});
  }
  const auto is_uniform = [&](ValueId id) { return strides[id].uniform(); };
  return !value.folds() && std::ranges::all_of(value.inputs(), is_uniform) ? uniform : varying;
}

/// The value's stride within a piece, if it is one that defines pieces.
std::optional<Stride> piecewise(const Kernel& kernel, const Value& value, const Strides& strides) {
  if (value.operands.empty()) return {};
  const Stride x = strides[value.operands[0]];
  if (!x.is(1) && !x.is(-1)) return {};
  if (value.code == Code::below) return uniform;
  if (value.code == Code::quotient) {
    const bool holds_vectors = !value.sizes[0].bound() || value.sizes[0].value.guess() >= 32;
    if (holds_vectors) return uniform;
  }
  if (has_rising_needles(kernel, value, strides)) return uniform;
  if (is_int64_op(value, Op::minimum) && x.is(1) && strides[value.operands[1]].uniform()) return x;
  return {};
}

}  // namespace

// The user's own arithmetic may wrap, and then the needles do not rise.
bool has_rising_needles(const Kernel& kernel, const Value& value, const Strides& strides) {
  return value.code == Code::search && strides[value.operands[0]].is(1) &&
         kernel[value.operands[0]].code != Code::elementwise;
}

Strides strides_along(const Kernel& kernel, int axis) {
  return strides_within_piece(kernel, axis, std::vector<bool>(kernel.size()));
}

Strides strides_within_piece(const Kernel& kernel, int axis, const std::vector<bool>& eligible) {
  Strides strides;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const std::optional<Stride> piece =
        eligible[id] ? piecewise(kernel, kernel[id], strides) : std::nullopt;
    strides.of.push_back(piece ? *piece : stride_of(kernel[id], axis, strides));
    if (piece) strides.pieces.push_back(id);
  }
  return strides;
}

}  // namespace weft::ir
