// Loops that deal the steps of an axis round several threads.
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
struct Stretch {
  int axis;
  std::string begin, count;
  std::int64_t most;
};

/// One of the `members` that a stretch is dealt round, of which there are no more than `most`.
struct Hand {
  std::string member = "0", members = "1";
  int most = 1;
  bool has_row = false;  ///< it is dealt just what `load_row` has given this thread
};

/// This thread's hand in its team, or in its warp if the team is larger.
Hand hand_in_warp(const Team& team);

/// The hand gets `width` neighbouring steps at a time, and takes them one by one.
void deal_points(const Scope& scope, const Stretch& stretch, const Hand& hand, int width,
                 int unroll, const std::function<void(Scope&)>& body);

/// The hand gets runs of `team_run` steps, and takes a few runs at once.
void deal_runs(const Scope& scope, const Stretch& stretch, const Hand& hand,
               const std::function<void(Run&)>& body);

/// Loads what the pass's reductions read along this axis into the team's registers, if it fits, so
/// that all loops over the row share one read of memory.
void load_row(Scope& scope, int axis);

/// The team does the kernel's stores along a whole axis.
void store_row(const Scope& scope, int axis);

}  // namespace weft::codegen::cuda
