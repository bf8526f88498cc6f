// The values of a kernel that are at hand at one place in its loops.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "codegen/llvm/loops/cells.hpp"
#include "codegen/llvm/loops/frame.hpp"
#include "ir/kernel/strides.hpp"

namespace weft::codegen {

/// The vector loop around a place, if there is one.
struct Lanes {
  int axis = ir::none;
  int width = 1;
  const ir::Strides* strides = nullptr;
  Value count{};   ///< of active lanes, which are the first; null if all are
  Value active{};  ///< the same as a mask
};

/// Emits each value when it is first asked for. A loop or a branch works on a copy, so that what
/// it emits is forgotten outside.
class Scope {
 public:
  explicit Scope(Frame& frame);

  Frame& frame() const { return *frame_; }
  Builder& builder() const { return frame_->builder; }
  const ir::Kernel& kernel() const { return frame_->kernel; }
  const Lanes& lanes() const { return lanes_; }
  ir::Stride stride(ir::ValueId id) const;
  /// Of the first lane, along an axis that has a loop around this place.
  Value position(int axis) const { return positions_[axis]; }
  /// The axes that have loops around this place.
  ir::AxisSet open_axes() const { return open_; }

  /// The scope of one step along an axis.
  Scope at(int axis, Value position) const;
  /// The same columns at the step along `axis` that `row` is at, with what that has at hand.
  Scope in_row(int axis, const Scope& row) const;
  /// The scope of one vector. Values that are the same in all its lanes stay at hand.
  Scope across(const Lanes& lanes, Value position) const;

  /// A scalar if the value is uniform, and else a vector.
  Value get(ir::ValueId id);
  /// The same for an int64, but a vector has `dtype`, which the value must fit.
  Value get_index(ir::ValueId id, DType dtype);
  /// The first lane of a uniform or linear value, and the step from there to the next.
  Value first(ir::ValueId id) { return as_stored(id); }
  Value step(ir::ValueId id);
  /// int32 for a value that fits it, else int64.
  DType index_dtype(ir::ValueId id) const { return kernel()[id].narrow ? int32 : int64; }
  /// Which lanes are active and pass the guard: a mask, a scalar, or null for all.
  Value live(ir::ValueId guard);

  bool has(ir::ValueId id) const { return static_cast<bool>(values_[id]); }
  /// Takes a value that was emitted some other way.
  void bind(ir::ValueId id, Value value);
  /// What is still to be emitted for the targets.
  std::vector<bool> missing(std::span<const ir::ValueId> targets) const;
  /// Emits all that the targets need and that is the same throughout the loops further in.
  void hoist(std::span<const ir::ValueId> targets);

  /// Branches now on up to `depth` of the choices that the targets would make further in, and emits
  /// `body` for each outcome.
  void for_each_case(std::span<const ir::ValueId> targets, int depth,
                     const std::function<void(const Scope&)>& body) const;
  /// Emits `body` for the case that each such choice takes its costlier side, as all do in the
  /// interior of a stencil, and again for any other case.
  void for_main_case(std::span<const ir::ValueId> targets,
                     const std::function<void(const Scope&)>& body) const;

  /// The state of scans, and the results of reductions that were run for a whole tile of columns.
  std::map<ir::ValueId, Cells> cells;
  /// The total of the tiles before this one, for each tiled scan that rounds.
  std::map<ir::ValueId, Cells> earlier_tiles;
  /// Where this row of a tile keeps each scan's own results, by position.
  std::map<ir::ValueId, Pointer> tile_results;
  /// The cached values whose rows, at this place in the outer loops, a loop has written.
  std::set<ir::ValueId> filled;
  /// In a tile: where the lanes lie in it.
  Column column{};
  /// For a search: a result that no lane's is below.
  std::map<ir::ValueId, Value> floors;

 private:
  /// As it is kept: the first lane of a linear value, and a narrow varying one in 32 bits.
  Value as_stored(ir::ValueId id);
  void move_to(int axis, Value position);
  ir::ValueId open_choice(std::span<const ir::ValueId> targets) const;
  Scope assuming(ir::ValueId condition, bool holds) const;
  Value emit(ir::ValueId id);
  Value emit_affine(ir::ValueId id);
  Value emit_elementwise(ir::ValueId id);
  bool defers(ir::ValueId id) const;
  Value emit_rescue(const ir::Value& value);
  Value emit_choice(const ir::Value& value);

  Frame* frame_;
  std::vector<Value> values_, positions_;
  ir::AxisSet open_ = 0;
  Lanes lanes_;
};

}  // namespace weft::codegen
