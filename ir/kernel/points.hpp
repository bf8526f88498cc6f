// Index functions: how a point of one shape leads to a point of another.
#pragma once

#include <vector>

#include "ir/kernel/builder.hpp"

namespace weft::ir {

/// The extents of these axes.
Extents pick(const Extents& shape, const std::vector<int>& axes);

/// Sets these axes of `point` to the coordinates of `flat` among them.
void spread(KernelBuilder& build, const Index& flat, const std::vector<int>& axes,
            const Extents& shape, Point& point);

/// The point of the shape `to` that has the same row-major position as `point` has in `from`.
Point reshaped(KernelBuilder& build, const Point& point, const Extents& from, const Extents& to);

}  // namespace weft::ir
