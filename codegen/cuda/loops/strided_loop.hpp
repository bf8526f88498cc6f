// Loops in which several threads stride along one axis.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "codegen/cuda/loops/run.hpp"

namespace weft::codegen::cuda {

/// The elements of a long row that one warp takes at a time.
inline constexpr int warp_piece = 512;

/// `count` steps of an axis from `begin` on, and never more than `most`.
struct Segment {
  int axis;
  std::string begin, count;
  std::int64_t most;
};

/// One of the `members` that a segment is divided among, of which there are no more than `most`.
struct Worker {
  std::string member = "0", members = "1";
  int most = 1;
  bool has_row = false;  ///< it takes just what `load_row` has given this thread
};

/// This thread as a worker in its team, or in its warp if the team is larger.
Worker worker_in_warp(const Team& team);

/// The worker gets `width` neighbouring steps at a time, and takes them one by one.
void stride_points(const Scope& scope, const Segment& segment, const Worker& worker, int width,
                   int unroll, const std::function<void(Scope&)>& body);

/// The worker gets runs of `team_run` steps, and takes a few runs at once.
void stride_runs(const Scope& scope, const Segment& segment, const Worker& worker,
                 const std::function<void(Run&)>& body);

/// Loads what the pass's reductions read along this axis into the team's registers, if it fits, so
/// that all loops over the row share one read of memory.
void load_row(Scope& scope, int axis);

/// The team does the kernel's stores along a whole axis.
void store_row(const Scope& scope, int axis);

}  // namespace weft::codegen::cuda
