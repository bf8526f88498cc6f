// The columns that a fold keeps accumulators for.
#pragma once

#include <functional>
#include <span>

#include "codegen/llvm/loops/vector_loop.hpp"

namespace weft::codegen {

/// Either this task's tile of the vector axis, when the schedule sweeps columns, or just the lanes
/// of the scope at hand. The code of a reduction or a scan is the same for both.
class Columns {
 public:
  /// The lanes of this scope, for a fold that depends on these axes.
  static Columns in_registers(const Scope& scope, ir::AxisSet axes);
  static Columns of_tile(Frame& frame);

  bool is_tile() const { return is_tile_; }
  int width() const { return width_; }
  Cells cells(DType dtype, int slots = 1) const;

  /// Visits each vector of cells, padding included, with its `column`.
  void each(const std::function<void(Column column)>& body) const;
  /// Visits the same columns with scopes from which to get the targets.
  void sweep(Scope& scope, std::span<const ir::ValueId> targets, const Body& body) const;

  /// Where a vector of cells lies among all the points of the first `axes` axes of the grid, in
  /// row-major order with rows padded to whole vectors.
  Value offset(const Scope& scope, int axes, Column column) const;

 private:
  Columns(Frame& frame, int width, bool is_tile)
      : frame_(&frame), width_(width), is_tile_(is_tile) {}

  Frame* frame_;
  int width_;
  bool is_tile_;
};

/// The number of those points.
Value padded_points(const Frame& frame, int axes);

}  // namespace weft::codegen
