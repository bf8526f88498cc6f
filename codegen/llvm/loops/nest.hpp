// The loops over a task's box of the grid.
#pragma once

#include <functional>
#include <vector>

#include "codegen/llvm/loops/tile.hpp"

namespace weft::codegen {

struct Nest {
  std::vector<ir::ValueId> targets;  ///< what `body` will ask for
  Body body;                         ///< for a point, or a vector of points

  /// Replaces the loop over one axis, and calls its argument for each step that it keeps.
  struct Override {
    int axis = ir::none;
    std::function<void(Scope&, const std::function<void(Scope)>&)> loop{};
  } custom{};
  /// If set, takes a whole tile of columns at once in place of `body`.
  Body tile{};
  /// Called on both sides of the loop along the grid's scans, while they have carries.
  std::function<void(Scope&, const Columns&)> before_scan{}, after_scan{};
};

/// Each value is emitted in the outermost loop in which it can be.
void emit_nest(Frame& frame, const Nest& nest);

}  // namespace weft::codegen
