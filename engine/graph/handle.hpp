// What the engine may know of an array without evaluating it.
#pragma once

#include <weft/array.hpp>

namespace weft::engine {

/// Lives as long as `x` does.
const Shape& shape_of(const Array& x);

inline Shape with_extent(Shape shape, int axis, std::int64_t extent) {
  shape.data()[axis] = extent;
  return shape;
}

}  // namespace weft::engine
