#include "ir/kernel/points.hpp"

#include <utility>

namespace weft::ir {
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

// Matches the shortest runs of axes with equal sizes, so that an axis that the reshape leaves
// alone keeps its index as it is.
Point reshaped(KernelBuilder& build, const Point& point, const Extents& from, const Extents& to) {
  Point result(to.size());
  std::size_t i = 0, j = 0;
  while (i < from.size()) {
    Index flat;
    std::vector<int> run;
    Dim from_size = 1, to_size = 1;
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

}  // namespace weft::ir
