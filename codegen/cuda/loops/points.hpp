// A few points that one thread takes, wherever they lie.
//
// They are unrolled, and all is loaded before anything is stored, so that the loads are under way
// together. Where they lie a block apart, each access of a warp is contiguous at any alignment.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>

#include "codegen/cuda/loops/scope.hpp"

namespace weft::codegen::cuda {

class Points {
 public:
  /// Moves a scope to point `k`. A point that does not exist takes a real one's place, and is not
  /// live.
  using Place = std::function<void(Scope&, const std::string& k)>;

  /// `is_partial` is the condition that the block has points which do not exist.
  Points(Scope scope, int count, std::string is_partial, Place place)
      : scope_(std::move(scope)),
        count_(count),
        is_partial_(std::move(is_partial)),
        place_(std::move(place)) {}
  /// The blocks take the points of these axes in row-major order.
  static Points in_order(const Scope& scope, std::span<const int> axes,
                         std::string_view block = "(a.first_block + blockIdx.x)");

  /// Emits a loop over the points. `k` counts them.
  void each(const std::function<void(Scope& point, const std::string& k)>& body) const;
  /// Computes values at every point, into arrays from which they are taken from now on.
  void compute(std::span<const ir::ValueId> values);
  /// From now on the value is taken from this array, which has an element for each point.
  void keep(ir::ValueId id, std::string array) { kept_.emplace(id, std::move(array)); }
  /// Does the kernel's stores.
  void store();

 private:
  Scope scope_;
  int count_;
  std::string is_partial_;
  Place place_;
  Kept kept_;
};

/// How many points `in_order` gives a thread: one, if the pass has work enough to hide its loads.
int points_per_thread(const Pass& pass);
/// The threads that it needs for so many points.
std::int64_t threads_in_order(const Pass& pass, std::int64_t points);

}  // namespace weft::codegen::cuda
