#include "ir/kernel/points.hpp"

#include <utility>

namespace weft::ir {
namespace {

// Matches the shortest runs of axes with equal sizes, so that an axis that the reshape leaves
// alone keeps its index as it is.
Point reshaped(KernelBuilder& build, const Point& point, const Extents& from, const Extents& to) {
  Point result(to.size());
  std::size_t i = 0, j = 0;
  while (i < from.size()) {
    Index flat;
    std::vector<int> run;
    std::int64_t from_size = 1, to_size = 1;
    do {
      if (from_size <= to_size) {
        if (from[i] > 1) flat = flat * from[i] + point[i];
        from_size *= from[i++];
      } else {
        run.push_back(static_cast<int>(j));
        to_size *= to[j++];
      }
    } while (from_size != to_size);
    spread(build, flat, run, to, result);
  }
  return result;
}

}  // namespace

Extents pick(const Extents& shape, const std::vector<int>& axes) {
  Extents extents;
  for (const int axis : axes) extents.push_back(shape[axis]);
  return extents;
}

void spread(KernelBuilder& build, const Index& flat, const std::vector<int>& axes,
            const Extents& shape, Point& point) {
  Point coordinates = build.unravel(flat, pick(shape, axes));
  for (std::size_t k = 0; k < axes.size(); ++k) point[axes[k]] = std::move(coordinates[k]);
}

Point source_point(KernelBuilder& build, const Node& node, const Extents& shape,
                   const Point& point) {
  if (node.kind == Primitive::cycle) {
    Point source = point;
    Index& index = source[node.axis()];
    index = build.remainder(index + node.attributes[1], shape[node.axis()]);
    return source;
  }
  if (node.kind == Primitive::reshape) return reshaped(build, point, node.shape, shape);
  Point source;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) source.push_back(node.view_start(axis));
  for (int axis = 0; axis < node.rank(); ++axis) {
    const int from = node.view_source(axis);
    if (from != none) source[from] = source[from] + point[axis] * node.view_step(axis);
  }
  return source;
}

}  // namespace weft::ir
