// Checking the user's axes, shapes and slices, and the arithmetic of broadcasting.
#pragma once

#include <cstdint>

#include <weft/array.hpp>

#include "engine/graph/node.hpp"

namespace weft::ops {

using engine::shape_of;
using engine::with_extent;

/// `axis` in [0, rank), where a negative one counts from the end.
int checked_axis(const char* operation, std::int64_t axis, int rank);

/// A set of axes, in which bit `a` stands for axis `a`.
using AxisSet = std::uint32_t;

constexpr AxisSet only(int axis) { return AxisSet{1} << axis; }
constexpr bool has(AxisSet axes, int axis) { return (axes & only(axis)) != 0; }

/// Refuses an axis that is out of range or named twice.
AxisSet checked_axes(const char* operation, const Axes& axes, int rank);

/// The same, but as in NumPy's ufuncs, a 0-d array answers to axis 0 and -1.
AxisSet checked_ufunc_axes(const char* operation, const Axes& axes, int rank);

/// The number of elements. Refuses a negative extent, and a shape past the size limit.
std::int64_t checked_size(const char* operation, const Shape& shape);

/// Refuses a shape that does not have `count` elements.
void require_size(const char* operation, std::size_t count, const Shape& shape);

/// Refuses a negative count.
std::int64_t checked_count(const char* operation, const char* what, std::int64_t count);

/// The shape that both broadcast to.
Shape broadcast_shapes(const char* operation, const Shape& a, const Shape& b);

bool broadcasts_to(const Shape& from, const Shape& to);

/// The positions `start + step * i` for `i` below `count`.
struct Range {
  std::int64_t start;
  std::int64_t count;
  std::int64_t step = 1;
};

/// The positions that Python's slice picks from `extent` elements.
Range resolve(const char* operation, const Slice& slice, std::int64_t extent);

/// The remainder that is never negative.
constexpr std::int64_t modulo(std::int64_t value, std::int64_t period) {
  const std::int64_t remainder = value % period;
  return remainder < 0 ? remainder + period : remainder;
}

}  // namespace weft::ops
