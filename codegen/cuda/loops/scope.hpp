// The values that a thread has at one place in an entry.
#pragma once

#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "codegen/cuda/launch/pass.hpp"
#include "codegen/cuda/launch/team.hpp"
#include "codegen/cuda/source/source.hpp"

namespace weft::codegen::cuda {

/// The names of arrays that each hold a value at several points.
using Kept = std::map<ir::ValueId, std::string>;

/// A copy stands for an inner block of the source: what it computes is lost with it.
class Scope {
 public:
  /// Starts an entry, by naming the buffers.
  Scope(const Pass& pass, Source& source);

  const Pass& pass() const { return *pass_; }
  const ir::Kernel& kernel() const { return pass_->kernel; }
  Source& source() const { return *source_; }

  /// Expressions of type i64.
  static std::string size(ir::Size size);
  std::string extent(int axis) const { return size(kernel().axes[axis].extent); }
  std::string points(std::span<const int> axes) const;
  /// The row-major number of the current point among these axes.
  std::string point(std::span<const int> axes) const;

  /// This scope, with an axis at the given position.
  Scope at(int axis, const std::string& position) const;
  /// Moves to the point of these axes that has this row-major number.
  void enter(std::span<const int> axes, const std::string& number);
  /// Moves to the point with this number if there is one. Otherwise the thread takes the last point
  /// and is not live, so that it can still join in its warp's work.
  void enter_or_idle(std::span<const int> axes, const std::string& number);

  /// Computes the value if need be, and gives its name. A narrow value is an i32.
  std::string get(ir::ValueId id);
  /// Computes all that the targets need and that depends only on open axes, other than `except`.
  void hoist(std::span<const ir::ValueId> targets, ir::AxisSet except = 0);
  /// What `hoist` would compute, leaving out the insides of reductions.
  std::vector<ir::ValueId> due(std::span<const ir::ValueId> targets) const {
    return due(targets, open_);
  }
  /// Whether a loop along the axis that computes the targets is small enough to be unrolled freely.
  bool is_light(std::span<const ir::ValueId> targets, int axis) const;
  void bind(ir::ValueId id, std::string name) { names_[id] = std::move(name); }
  std::string_view type(ir::ValueId id) const;
  /// Declares the value, from an expression that converts to its type.
  void define(ir::ValueId id, const std::string& expression);

  /// The condition that the thread is live and that `also` holds. Empty stands for true.
  std::string live_and(const std::string& also) const;
  /// Does the kernel's stores for the current point.
  void store();

  Kept row;          ///< the loads that `load_row` has made
  std::string live;  ///< whether this thread's work counts; empty if it always does
  Team team;         ///< the threads that are at this same point

 private:
  bool has(ir::ValueId id) const { return !names_[id].empty(); }
  std::vector<ir::ValueId> due(std::span<const ir::ValueId> targets, ir::AxisSet open) const;
  std::string expression(ir::ValueId id) const;
  std::string affine(const ir::Value& sum) const;
  std::string quotient(const ir::Value& value) const;
  std::string typed(ir::ValueId id) const;

  const Pass* pass_;
  Source* source_;
  std::vector<std::string> names_, positions_;
  ir::AxisSet open_ = 0;
};

}  // namespace weft::codegen::cuda
