#include "engine/operands/shapes.hpp"

#include <algorithm>

#include "engine/graph/access.hpp"
#include "engine/graph/choices.hpp"
#include "engine/graph/fail.hpp"

namespace weft::ops {

int checked_axis(const char* operation, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<ShapeError>(operation, "axis {} is out of range for an array of rank {}", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

AxisSet checked_axes(const char* operation, const Axes& axes, int rank) {
  const Shape* listed = detail::Access::listed(axes);
  if (listed == nullptr) return static_cast<AxisSet>((std::uint64_t{1} << rank) - 1);
  AxisSet set = 0;
  for (const std::int64_t given : *listed) {
    const int axis = checked_axis(operation, given, rank);
    if (has(set, axis)) fail<ShapeError>(operation, "axis {} is repeated in {}", axis, *listed);
    set |= only(axis);
  }
  return set;
}

AxisSet checked_ufunc_axes(const char* operation, const Axes& axes, int rank) {
  const Shape* listed = detail::Access::listed(axes);
  if (rank == 0 && listed != nullptr && (*listed == Shape{0} || *listed == Shape{-1})) return 0;
  return checked_axes(operation, axes, rank);
}

std::int64_t checked_size(const char* operation, const Shape& shape) {
  // An empty shape is held to the limit too, so that no product of some of its extents overflows.
  std::int64_t size = 1;
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail<ShapeError>(operation, "shape {} has a negative extent", shape);
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(size, extent, &size) || size > detail::max_elements) {
      fail<engine::TooLarge>(operation, "shape {} is past the limit of 2^48 elements", shape);
    }
  }
  return empty ? 0 : size;
}

void require_size(const char* operation, std::size_t count, const Shape& shape) {
  if (const std::int64_t size = checked_size(operation, shape); std::cmp_not_equal(count, size)) {
    fail<ShapeError>(operation, "{} values do not fill shape {}, which has {}", count, shape, size);
  }
}

std::int64_t checked_count(const char* operation, const char* what, std::int64_t count) {
  if (count < 0) fail<ValueError>(operation, "{} must not be negative, but is {}", what, count);
  return count;
}

Shape broadcast_shapes(const char* operation, const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  std::int64_t* extent = result.data() + (result.size() - shorter.size());
  for (const std::int64_t other : shorter) {
    if (*extent == 1) *extent = other;
    if (other != 1 && other != *extent) {
      fail<ShapeError>(operation, "shapes {} and {} do not broadcast", a, b);
    }
    ++extent;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](std::int64_t own, std::int64_t goal) { return own == 1 || own == goal; });
}

Range resolve(const char* operation, const Slice& slice, std::int64_t extent) {
  if (slice.step.value == 0) fail<ValueError>(operation, "a slice's step must not be 0");
  const std::int64_t step = std::clamp(slice.step.value, -extent - 1, extent + 1);
  const bool forward = step > 0;
  const std::int64_t low = forward ? 0 : -1;
  const std::int64_t high = forward ? extent : extent - 1;
  const auto place = [&](std::int64_t bound) {
    return std::clamp(bound < 0 ? bound + extent : bound, low, high);
  };
  const std::int64_t start = slice.start ? place(*slice.start) : (forward ? low : high);
  const std::int64_t stop = slice.stop ? place(*slice.stop) : (forward ? high : low);
  const std::int64_t distance = forward ? stop - start : start - stop;
  if (distance <= 0) return {0, 0};
  if (step == 1) return {start, distance};
  const std::int64_t count = (distance - 1) / (forward ? step : -step) + 1;
  return {start, count, count == 1 ? 1 : step};
}

}  // namespace weft::ops
