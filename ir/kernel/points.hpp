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

/// The point of its operand, which has `shape`, that a view, a cycle or a reshape has at `point`.
Point source_point(KernelBuilder& build, const Node& node, const Extents& shape,
                   const Point& point);

}  // namespace weft::ir
