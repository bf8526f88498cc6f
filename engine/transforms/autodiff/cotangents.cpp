#include "engine/transforms/autodiff/cotangents.hpp"

#include <algorithm>
#include <utility>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"

namespace weft::transforms {

using namespace ops;
using ir::Combine;

namespace {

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

/// The parts of `whole` that lie outside `box`, or else the one inside it.
void split(Box whole, const Box& box, bool inside, std::vector<Box>& parts) {
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    const auto [begin, end] = whole[axis];
    const std::int64_t low = std::clamp(box[axis].first, begin, end),
                       high = std::clamp(box[axis].second, low, end);
    for (const auto& side : {std::pair(begin, low), std::pair(high, end)}) {
      if (!inside && side.first < side.second) parts.emplace_back(whole)[axis] = side;
    }
    if (low == high) return;
    whole[axis] = {low, high};
  }
  if (inside) parts.push_back(std::move(whole));
}

}  // namespace

bool is_ramp(const Array& positions) {
  const Node& node = Handle::node(positions);
  const engine::GraphLock lock(node.locks);
  return node.kind == ir::Primitive::iota && node.attributes[1] != 0;
}

void Cotangents::add(const Array& x, Differential g) {
  if (!tracks(x)) g.selected.reset();
  g.amounts = astype(g.amounts, working_dtype(x.dtype()));
  g = g.fitted(shape_of(x));
  accumulate(sums_[slot_of(x)], std::move(g));
}

void Cotangents::add_at(const Array& x, std::span<const Array> positions, const Differential& g) {
  const DType dtype = working_dtype(x.dtype());
  const Shape& updates = shape_of(g.amounts);
  MaybeDifferential& sum = sums_[slot_of(x)];
  const bool fresh = !sum;
  auto& [amounts, selected] = fresh ? sum.emplace(Differential{zeros_like(x, dtype)}) : *sum;
  std::optional<Array> mask;  // past a length that is known at run time, there is nothing to add
  for (const Array& position : positions) {
    if (const std::optional<Array> own = mask_of_positions(position))
      mask = mask ? *mask & *own : *own;
  }
  amounts =
      primitive::scatter(Combine::add, amounts, positions, astype(g.amounts, dtype), updates, mask);
  if (!tracks(x) || (!fresh && !selected)) return;
  selected =
      fresh && !g.selected
          ? named_by(x, positions)
          : primitive::scatter(Combine::max, fresh ? zeros_like(x, bool_) : *selected, positions,
                               g.selected.value_or(constant(true, bool_)), updates, mask);
}

void Cotangents::cover(const Array& x, const Box& box, bool inside) {
  constexpr std::size_t most_holes = 32;
  std::optional<Array>& selected = sums_.at(slot_of(x)).value().selected;
  if (!selected) return;
  Box whole;
  for (const std::int64_t extent : shape_of(x)) whole.emplace_back(0, extent);
  std::vector<Box>& holes = holes_.try_emplace(slot_of(x), 1, whole).first->second;
  std::vector<Box> left;
  for (const Box& hole : holes) split(hole, box, !inside, left);
  if (left.size() <= most_holes) holes = std::move(left);
  if (holes.empty()) selected.reset();
}

MaybeDifferential Cotangents::take(const Array& x) {
  auto entry = sums_.extract(slot_of(x));
  holes_.erase(slot_of(x));
  if (entry.empty() || !entry.mapped()) return {};
  return Differential{astype(entry.mapped()->amounts, x.dtype()),
                      std::move(entry.mapped()->selected)};
}

}  // namespace weft::transforms
