#include "engine/transforms/autodiff/differential.hpp"

#include <utility>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/operands/views.hpp"

namespace weft::transforms {

using namespace ops;
using ir::Combine;

Differential Differential::with(const Array& others) const {
  return {selected ? where(*selected, others, 0) : others, selected};
}

Differential Differential::only(const Array& condition) const {
  return {where(condition, amounts, 0),
          selected ? *selected & condition : broadcast_to(condition, shape_of(amounts))};
}

Differential Differential::summed(AxisSet axes) const {
  return moved([&](const Array& x) {
    return joined(x.dtype() == bool_ ? Combine::max : Combine::add, x, axes);
  });
}

Differential Differential::fitted(const Shape& shape) const {
  if (shape_of(amounts) == shape) return *this;
  const int added = amounts.ndim() - static_cast<int>(shape.size());
  AxisSet leading = 0, joined = 0;
  for (int axis = 0; axis < amounts.ndim(); ++axis) {
    if (axis < added) leading |= ops::only(axis);
    if (amounts.shape(axis) > 1 && (axis < added || shape[axis - added] == 1))
      joined |= ops::only(axis);
  }
  return summed(joined).moved(
      [&](const Array& sum) { return broadcast_to(drop_axes(sum, leading), shape); });
}

Array Differential::mask() const { return selected ? *selected : ones_like(amounts, bool_); }

Differential or_none(const MaybeDifferential& d, const Array& x) {
  return d ? *d : Differential{zeros_like(x), zeros_like(x, bool_)};
}

void accumulate(MaybeDifferential& sum, Differential term) {
  if (!sum) return void(sum = std::move(term));
  sum->amounts = std::move(sum->amounts) + std::move(term.amounts);
  if (sum->selected && term.selected) {
    sum->selected = std::move(*sum->selected) | std::move(*term.selected);
  } else {
    sum->selected.reset();
  }
}

}  // namespace weft::transforms
