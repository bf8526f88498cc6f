#include "engine/transforms/autodiff/cotangents.hpp"

#include <algorithm>
#include <utility>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/graph/walk.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"

namespace weft::transforms {

using namespace ops;
using ir::Combine;

namespace {

/// The adjoint of broadcasting from `shape`.
Cotangent sum_to(const Cotangent& g, const Shape& shape) {
  const Array& x = g.amounts;
  const int added = x.ndim() - static_cast<int>(shape.size());
  AxisSet leading = 0, joined = 0;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axis < added) leading |= only(axis);
    if (x.shape(axis) > 1 && (axis < added || shape[axis - added] == 1)) joined |= only(axis);
  }
  return g.summed(joined).moved([&](const Array& sum) { return drop_axes(sum, leading); });
}

/// The elements of `x` that the positions name. An axis that is taken whole is left to broadcast,
/// so that a row costs no more than an element.
Array named_by(const Array& x, std::span<const Array> positions) {
  Arrays fewer(positions.begin(), positions.end());
  Shape shape = shape_of(x), updates;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const Array& own = positions[axis];
    const auto runs_with_it = [&](const Array& other) {
      return other.ndim() >= own.ndim() && other.shape(-own.ndim()) > 1;
    };
    if (is_ramp(own) && own.size() == shape[axis] &&
        std::ranges::count_if(positions, runs_with_it) == 1) {
      shape.data()[axis] = 1;
      fewer[axis] = constant(0, int64);
    }
    updates = broadcast_shapes("grad", updates, shape_of(fewer[axis]));
  }
  return broadcast_to(primitive::scatter(Combine::max, constant(false, bool_, shape), fewer,
                                         constant(true, bool_), updates),
                      shape_of(x));
}

}  // namespace

bool is_ramp(const Array& positions) {
  const auto lock = engine::lock_graphs();
  const Node& node = Handle::node(positions);
  return node.kind == ir::Primitive::iota && node.attributes[1] != 0;
}

Cotangent Cotangent::with(const Array& others) const {
  return {selected ? where(*selected, others, 0) : others, selected};
}

Cotangent Cotangent::only(const Array& condition) const {
  return {where(condition, amounts, 0),
          selected ? *selected & condition : broadcast_to(condition, shape_of(amounts))};
}

Cotangent Cotangent::summed(AxisSet axes) const {
  return moved([&](const Array& x) {
    return joined(x.dtype() == bool_ ? Combine::max : Combine::add, x, axes);
  });
}

void Cotangents::add(const Array& x, Cotangent g) {
  if (!tracks(x)) g.selected.reset();
  g.amounts = astype(g.amounts, working_dtype(x.dtype()));
  Cotangent term = sum_to(g, shape_of(x));
  g = {};
  const auto [entry, fresh] = sums_.try_emplace(slot_of(x));
  Cotangent& sum = entry->second;
  if (fresh) {
    sum = std::move(term);
    return;
  }
  sum.amounts = std::move(sum.amounts) + std::move(term.amounts);
  if (sum.selected && term.selected) {
    sum.selected = std::move(*sum.selected) | std::move(*term.selected);
  } else {
    sum.selected.reset();
  }
}

void Cotangents::add_at(const Array& x, std::span<const Array> positions, const Cotangent& g) {
  const DType dtype = working_dtype(x.dtype());
  const Shape& updates = shape_of(g.amounts);
  const auto [entry, fresh] = sums_.try_emplace(slot_of(x));
  auto& [amounts, selected] = entry->second;
  if (fresh) amounts = zeros_like(x, dtype);
  amounts = primitive::scatter(Combine::add, amounts, positions, astype(g.amounts, dtype), updates);
  if (!tracks(x) || (!fresh && !selected)) return;
  selected =
      fresh && !g.selected
          ? named_by(x, positions)
          : primitive::scatter(Combine::max, fresh ? zeros_like(x, bool_) : *selected, positions,
                               g.selected.value_or(constant(true, bool_)), updates);
}

std::optional<Cotangent> Cotangents::take(const Array& x) {
  auto entry = sums_.extract(slot_of(x));
  if (entry.empty()) return {};
  return Cotangent{astype(entry.mapped().amounts, x.dtype()), std::move(entry.mapped().selected)};
}

}  // namespace weft::transforms
