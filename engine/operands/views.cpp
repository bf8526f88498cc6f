#include "engine/operands/views.hpp"

#include <array>
#include <bit>

#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"

namespace weft::ops {

Shape View::shape() const {
  Shape shape;
  for (const primitive::ViewAxis& axis : axes_) shape.push_back(axis.extent);
  return shape;
}

Array View::assign(const Array& values) const {
  return primitive::update(x_, axes_, starts_, values);
}

Array View::build() const {
  const Shape& shape = shape_of(x_);
  bool identity = axes_.size() == shape.size();
  for (int axis = 0; identity && axis < std::ssize(shape); ++axis) {
    const primitive::ViewAxis& own = axes_[axis];
    identity = own.source == axis && own.extent == shape[axis] && own.step == 1;
  }
  return identity ? primitive::same(x_) : primitive::view(x_, axes_, starts_);
}

Array slice_axis(const Array& x, int axis, Range range) {
  View view(x);
  for (int source = 0; source < x.ndim(); ++source) {
    view.keep(source, source == axis ? range : Range{0, x.shape(source)});
  }
  return view.build();
}

Array cut_or_pad(const Array& x, int axis, std::int64_t length) {
  const std::int64_t missing = length - x.shape(axis);
  if (missing <= 0) return slice_axis(x, axis, {0, length});
  const Array zeros = primitive::number(0, x.dtype(), with_extent(x.shape(), axis, missing));
  return primitive::concatenate(std::array{x, zeros}, axis);
}

Array drop_axes(const Array& x, AxisSet axes) {
  if (axes == 0) return primitive::same(x);
  View view(x);
  for (int source = 0; source < x.ndim(); ++source) {
    if (!has(axes, source)) view.keep(source);
  }
  return view.build();
}

Array with_rank(const Array& x, int rank) {
  if (x.ndim() >= rank) return primitive::same(x);
  View view(x);
  for (int axis = x.ndim(); axis < rank; ++axis) view.repeat(1);
  for (int source = 0; source < x.ndim(); ++source) view.keep(source);
  return view.build();
}

Array with_trailing(const Array& x, int count) {
  if (count == 0 || x.ndim() == 0) return x;
  View view(x);
  for (int source = 0; source < x.ndim(); ++source) view.keep(source);
  for (int added = 0; added < count; ++added) view.repeat(1);
  return view.build();
}

Array checked_values(const char* operation, Array values, const Shape& shape) {
  if (!broadcasts_to(shape_of(values), shape)) {
    fail<ShapeError>(operation, "values of shape {} do not broadcast to {}", shape_of(values),
                     shape);
  }
  return values;
}

Array assignable_values(const char* operation, const Array& values, const Shape& shape) {
  const int surplus = values.ndim() - static_cast<int>(shape.size());
  if (surplus <= 0) return checked_values(operation, values, shape);
  AxisSet leading = 0;
  for (int axis = 0; axis < surplus && values.shape(axis) == 1; ++axis) leading |= only(axis);
  return checked_values(operation, drop_axes(values, leading), shape);
}

std::int64_t joined_count(const Array& x, AxisSet axes) {
  std::int64_t count = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (has(axes, axis)) count *= x.shape(axis);
  }
  return count;
}

Array joined(ir::Combine combine, const Array& x, AxisSet axes) {
  return axes == 0 ? x : primitive::reduce(combine, x, axes, true);
}

// The axes after the last joined one stay where they are, so that columns are read as they lie.
Lines::Lines(const Array& x, AxisSet axes) {
  const int end = std::bit_width(axes);
  std::int64_t inner = 1;
  for (const bool joins : {false, true}) {
    for (int axis = 0; axis < end; ++axis) {
      if (has(axes, axis) == joins) order_.push_back(axis);
    }
  }
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axis >= end) order_.push_back(axis), inner *= x.shape(axis);
    moved_shape_.push_back(x.shape(order_[axis]));
    result_shape_.push_back(has(axes, axis) ? 1 : x.shape(axis));
  }
  lines_ = reshape(transpose(x, order_), {-1, joined_count(x, axes), inner});
}

Array Lines::results(const Array& y) const { return reshape(y, result_shape_); }

Array Lines::elements(const Array& y) const {
  Shape back = order_;
  for (int axis = 0; axis < std::ssize(order_); ++axis) back.data()[order_[axis]] = axis;
  return transpose(reshape(y, moved_shape_), back);
}

Along along(const char* operation, const Array& x, Axis axis) {
  if (!axis) return {flatten(x), 0};
  return {x, checked_axis(operation, *axis, x.ndim())};
}

Along along_at_least_1d(const char* operation, const Array& x, Axis axis) {
  return along(operation, with_rank(x, 1), axis);
}

Arrays positions_along(const Shape& shape, int axis, const Array& line) {
  const int rank = static_cast<int>(shape.size());
  Arrays positions;
  for (int k = 0; k < rank; ++k)
    positions.push_back(k == axis ? line : primitive::iota(shape[k], 0, 1, rank - 1 - k));
  return positions;
}

Array row_of(const Array& x, const Array& row) {
  const Shape shape = std::span(shape_of(x)).subspan(1);
  if (x.size() == 0)
    return primitive::placed(primitive::number(0, x.dtype(), shape), detail::Handle::node(x).place);
  return primitive::gather(x, positions_along(shape_of(x), 0, row), shape);
}

Array with_row(const Array& x, const Array& row, const Array& values) {
  return primitive::scatter(ir::Combine::assign, x, positions_along(shape_of(x), 0, row), values,
                            std::span(shape_of(x)).subspan(1));
}

Shape stacked(std::int64_t count, const Shape& shape) {
  Shape result{count};
  for (const std::int64_t extent : shape) result.push_back(extent);
  return result;
}

Array gather_along(const Array& x, int axis, const Array& positions) {
  const Array line = with_trailing(positions, x.ndim() - 1 - axis);
  return primitive::gather(x, positions_along(shape_of(x), axis, line),
                           with_extent(x.shape(), axis, positions.size()));
}

}  // namespace weft::ops
