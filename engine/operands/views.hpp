// Views and gathers that the composite operations are built from. Arguments are already checked.
#pragma once

#include <cstdint>
#include <vector>

#include <weft/array.hpp>

#include "engine/graph/inline_list.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/shapes.hpp"

namespace weft::ops {

/// Describes a view one axis at a time. An axis of the operand that is never named is dropped.
class View {
 public:
  explicit View(const Array& x) : x_(x), starts_(shape_of(x)) {
    for (std::int64_t& start : starts_) start = 0;
  }

  /// Adds the whole of the operand's axis `source`.
  void keep(int source) { keep(source, {0, shape_of(x_)[source]}); }
  /// Adds a part of it.
  void keep(int source, Range range) {
    axes_.push_back({range.count, source, range.step});
    fix(source, range.start);
  }
  /// Adds an axis along which the elements repeat.
  void repeat(std::int64_t extent) { axes_.push_back({extent, -1, 0}); }
  /// Chooses the position on a dropped axis, which is otherwise 0.
  void fix(int source, std::int64_t position) { starts_.data()[source] = position; }

  Shape shape() const;
  Array build() const;
  /// The operand with `values` in the view's elements, which are distinct.
  Array assign(const Array& values) const;

 private:
  const Array& x_;
  detail::InlineList<primitive::ViewAxis, 5> axes_;
  Shape starts_;
};

Array slice_axis(const Array& x, int axis, Range range);

/// `x`, cut or padded with zeros to this length.
Array cut_or_pad(const Array& x, int axis, std::int64_t length);

/// `x` without these axes, which have an extent of 1.
Array drop_axes(const Array& x, AxisSet axes);

/// `x` with axes of extent 1 before its own, up to `rank`.
Array with_rank(const Array& x, int rank);

/// `x` with `count` axes of extent 1 after its own, so that it broadcasts along leading axes.
Array with_trailing(const Array& x, int count);

/// `values`, once it is known to broadcast to `shape`.
Array checked_values(const char* operation, Array values, const Shape& shape);

/// The same, less any leading axes of extent 1 that `shape` lacks, as NumPy's assignment allows.
Array assignable_values(const char* operation, const Array& values, const Shape& shape);

/// How many elements a reduction over these axes joins into each result.
std::int64_t joined_count(const Array& x, AxisSet axes);

/// A reduction of something over these axes, which stay.
Array joined(ir::Combine combine, const Array& x, AxisSet axes);

/// An array that is not empty, in three axes, of which the middle one holds all of `axes`.
class Lines {
 public:
  Lines(const Array& x, AxisSet axes);

  const Array& array() const { return lines_; }
  /// These give the axes of `x` back to one element for each line, and to one for each of `x`.
  Array results(const Array& y) const;
  Array elements(const Array& y) const;

 private:
  Shape order_, moved_shape_, result_shape_;
  Array lines_;
};

/// An array, and one of its axes.
struct Along {
  Array x;
  int axis;

  std::int64_t extent() const { return x.shape(axis); }
};

/// `x` and the checked axis; with no axis, `x` flattened.
Along along(const char* operation, const Array& x, Axis axis);

/// The same, but a 0-d array counts as a vector.
Along along_at_least_1d(const char* operation, const Array& x, Axis axis);

/// The positions of a shape's own elements, but for `line` on one axis.
Arrays positions_along(const Shape& shape, int axis, const Array& line);

/// `x[row]` and `x.at(row).set(values)`, for a 0-d int64 that must be in range.
Array row_of(const Array& x, const Array& row);
Array with_row(const Array& x, const Array& row, const Array& values);

/// A shape with one more axis before its own.
Shape stacked(std::int64_t count, const Shape& shape);

/// The slices of `x` along `axis` at one-dimensional int64 `positions`, which must be in range.
Array gather_along(const Array& x, int axis, const Array& positions);

}  // namespace weft::ops
