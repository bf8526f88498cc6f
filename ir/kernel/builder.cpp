#include "ir/kernel/builder.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include <weft/error.hpp>

namespace weft::ir {
namespace {

constexpr Range narrow_range{std::numeric_limits<std::int32_t>::min(),
                             std::numeric_limits<std::int32_t>::max()};

Dim floor_divide(Dim a, Dim b) { return a >= 0 ? a / b : a / b - (a % b < 0 ? 1 : 0); }

/// The quotient, if it is the same over the whole range.
std::optional<Dim> sole_quotient(Range range, Dim divisor) {
  const Dim quotient = floor_divide(range.low, divisor);
  if (quotient != floor_divide(range.high, divisor)) return {};
  return quotient;
}

}  // namespace

int KernelBuilder::axis(Dim extent, int parent, ValueId limit) {
  const int count = static_cast<int>(kernel.axes.size());
  for (int axis = 0; axis < count; ++axis) {
    const Axis& other = kernel.axes[axis];
    if (other.parent == parent && other.limit == limit && other.extent.is(extent)) return axis;
  }
  if (count == std::numeric_limits<AxisSet>::digits) throw InternalError("too many axes");
  kernel.axes.push_back({.extent = {extent}, .parent = parent, .limit = limit});
  return count;
}

Index KernelBuilder::along(int axis) {
  return term(add({Code::axis, int64, {}, axis}, {0, kernel.axes[axis].extent.value - 1}));
}

ValueId KernelBuilder::add(Value v, Range range) {
  const auto [entry, fresh] = known_.try_emplace(
      Key{v.operands, v.code, v.slot, v.op, v.combine, v.dtype, v.guard, v.sizes, v.order, v.right},
      kernel.size());
  const ValueId id = entry->second;
  if (fresh) {
    for (const ValueId input : v.inputs()) v.axes |= kernel[input].axes;
    if (v.code == Code::axis) v.axes |= only(v.slot);
    if (v.code == Code::scan) v.axes |= kernel.path(v.slot);
    if (v.code == Code::reduce) v.axes &= ~only(v.slot);
    kernel.values.push_back(std::move(v));
    ranges_.emplace_back();
  }
  ranges_[id] = intersection(ranges_[id], range);
  kernel.values[id].narrow = ranges_[id].within(narrow_range);
  return id;
}

ValueId KernelBuilder::constant(DType dtype, std::uint64_t bits) {
  return add({Code::constant, dtype, {}, none, {{static_cast<std::int64_t>(bits)}}});
}

/// The result, if it follows from the limit of an axis; else `none`.
ValueId KernelBuilder::decided(Op op, std::span<const ValueId> operands) {
  const Value& first = kernel[operands[0]];
  if (op == Op::less && first.code == Code::axis && kernel.axes[first.slot].limit == operands[1])
    return constant(bool_, 1);
  if (first.dtype != bool_ || (op != Op::select && op != Op::bit_and)) return none;
  if (is_true(operands[0])) return operands[1];
  return op == Op::bit_and && is_true(operands[1]) ? operands[0] : none;
}

ValueId KernelBuilder::elementwise(Op op, DType dtype, std::vector<ValueId> operands) {
  if (const ValueId known = decided(op, operands); known != none) return known;
  DType working = dtype;
  if (!takes_halves(op) && is_half(kernel[operands[0]].dtype)) {
    for (ValueId& operand : operands) operand = cast(operand, float32);
    if (is_half(dtype)) working = float32;
  }
  Value value{Code::elementwise, working, std::move(operands)};
  value.op = op;
  return cast(add(std::move(value)), dtype);
}

ValueId KernelBuilder::cast(ValueId value, DType dtype) {
  return kernel[value].dtype == dtype ? value : elementwise(Op::cast, dtype, {value});
}

ValueId KernelBuilder::both(ValueId a, ValueId b) {
  if (a == none || b == none) return std::max(a, b);
  return elementwise(Op::bit_and, bool_, {a, b});
}

ValueId KernelBuilder::below(const Index& index, Dim limit) {
  return add({Code::below, bool_, {value_of(index)}, none, {{limit}}});
}

ValueId KernelBuilder::value_of(const Index& index) {
  if (index.plain() != none) return index.plain();
  Value sum{Code::affine};
  Range range{index.offset, index.offset};
  for (const auto [value, factor] : index.terms) {
    sum.operands.push_back(value);
    sum.sizes.push_back({factor});
    range = range + ranges_[value] * factor;
  }
  sum.sizes.push_back({index.offset});
  return add(std::move(sum), intersection(range, index.range));
}

Index KernelBuilder::index_of(ValueId value, Dim extent, ValueId guard) {
  if (const Value& sum = kernel[value]; sum.code == Code::affine && ranges_[value].known()) {
    Index index(sum.sizes.back().value);
    for (std::size_t k = 0; k < sum.operands.size(); ++k) {
      index = index + term(sum.operands[k]) * sum.sizes[k].value;
    }
    index.range = ranges_[value];
    return index;
  }
  if (ranges_[value].known()) return term(value);
  // The extent and the guard keep this claim about the range apart from any other.
  Value position{Code::position, int64, {value}, none, {{extent}}, guard};
  return term(add(std::move(position), {0, extent - 1}));
}

AxisSet KernelBuilder::axes_of(const Index& index) const {
  AxisSet axes = 0;
  for (const Index::Term term : index.terms) axes |= kernel[term.value].axes;
  return axes;
}

Index KernelBuilder::expanded(const Index& index) const {
  Index sum(index.offset);
  for (const auto [id, factor] : index.terms) {
    const Value& value = kernel[id];
    const auto operand = [&](std::size_t k) { return expanded(term(value.operands[k])); };
    const bool is_op = value.code == Code::elementwise && value.dtype == int64;
    Index part = term(id);
    if (value.code == Code::position) {
      part = operand(0);
    } else if (value.code == Code::affine) {
      part = value.sizes.back().value;
      for (std::size_t k = 0; k < value.operands.size(); ++k)
        part = part + operand(k) * value.sizes[k].value;
    } else if (is_op && (value.op == Op::add || value.op == Op::subtract)) {
      part = operand(0) + operand(1) * (value.op == Op::add ? 1 : -1);
    }
    sum = sum + part * factor;
  }
  return sum;
}

Index KernelBuilder::divide(const Index& index, Dim divisor) {
  if (divisor.is(1)) return index;
  if (const auto constant = sole_quotient(index.range, divisor)) return *constant;

  // Write the index as divisor * whole + rest. First take all that can be taken from each factor,
  // in case the rest is then too small to matter; failing that, only the exact multiples.
  for (const bool greedy : {true, false}) {
    Index whole, rest(index.offset);
    for (const auto [value, factor] : index.terms) {
      const Dim taken = greedy || factor % divisor == 0 ? floor_divide(factor, divisor) : Dim(0);
      whole = whole + term(value) * taken;
      rest = rest + term(value) * (factor - taken * divisor);
    }
    if (whole.is_constant() || !rest.range.known()) continue;
    const auto constant = sole_quotient(rest.range, divisor);
    if (!constant && greedy) continue;
    Index result = whole + (constant ? Index(*constant) : quotient(rest, divisor));
    result.range = {floor_divide(index.range.low, divisor),
                    floor_divide(index.range.high, divisor)};
    return result;
  }
  return quotient(index, divisor);
}

// Shifts the dividend by a multiple of the divisor so that it is never negative.
Index KernelBuilder::quotient(const Index& index, Dim divisor) {
  if (!index.range.known()) throw InternalError("an index with no known range is divided");
  const Dim least = floor_divide(index.range.low, divisor);
  const Index shifted = index - least * divisor;
  const ValueId value = add({Code::quotient, int64, {value_of(shifted)}, none, {{divisor}}},
                            {0, shifted.range.high / divisor});
  return term(value) + least;
}

Index KernelBuilder::remainder(const Index& index, Dim divisor) {
  Index rest = index - divide(index, divisor) * divisor;
  rest.range = intersection(rest.range, {0, divisor - 1});
  return rest;
}

Point KernelBuilder::unravel(const Index& flat, const Extents& shape) {
  Point point(shape.size());
  std::optional<Index> outer;  // the position among the axes so far
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    Index position = divide(flat, product(std::span(shape).subspan(axis + 1)));
    point[axis] = position;
    if (outer) {
      point[axis] = position - *outer * shape[axis];
      point[axis].range = intersection(point[axis].range, {0, shape[axis] - 1});
    }
    outer = std::move(position);
  }
  return point;
}

std::vector<ValueId> KernelBuilder::prune() {
  std::vector<ValueId> renamed(kernel.size(), none);
  const auto rename = [&](ValueId& id) { id = id == none ? none : renamed[id]; };
  const auto is_new = [&](ValueId id) { return id != none && renamed[id] == none; };
  std::vector<Value> kept;
  std::vector<ValueId> path = kernel.roots();
  std::ranges::reverse(path);
  while (!path.empty()) {
    const ValueId id = path.back();
    Value& value = kernel.values[id];
    if (!is_new(id)) {
      path.pop_back();
    } else if (is_new(value.guard)) {
      path.push_back(value.guard);
    } else if (const auto next = std::ranges::find_if(value.operands, is_new);
               next != value.operands.end()) {
      path.push_back(*next);
    } else {
      std::ranges::for_each(value.operands, rename);
      rename(value.guard);
      if (value.code == Code::position) value.sizes.clear();
      renamed[id] = static_cast<int>(kept.size());
      kept.push_back(std::move(value));
    }
  }
  kernel.values = std::move(kept);
  for (Effect& effect : kernel.effects) {
    for (ValueId* id : {&effect.value, &effect.index, &effect.guard}) rename(*id);
  }
  for (Axis& axis : kernel.axes) rename(axis.limit);
  rename(kernel.goes_on);
  return renamed;
}

}  // namespace weft::ir
