// Estimates what a lowered kernel costs, and so which of the nodes that it fused should have been
// stored.
#pragma once

#include <span>
#include <vector>

#include "ir/fusion/cut.hpp"
#include "ir/fusion/lower.hpp"

namespace weft::ir {

/// A larger array leaves the cache, and so costs more to store.
inline constexpr std::int64_t most_cached_elements = 1 << 20;

struct NeededCut {
  NodeId node;
  Cut reason;
};

struct Estimate {
  std::vector<NeededCut> needed_cuts;
  bool repeats_work = false;  ///< something costly is recomputed, as it is too large to store
  double work = 0;            ///< of the whole kernel, in the units of `cost_of`
};

/// What computing a value takes in its own loop.
struct Effort {
  int cost = 0;
  bool folds = false;  ///< a reduction or a scan is part of it
};
Effort effort_of(const Kernel& kernel, ValueId value);

/// Also marks the reductions to split. A kernel that needs no cut keeps these promises to the back
/// ends:
/// - Its scans share one axis and one order, and it stores. That axis is the grid's last, or that
///   of a reduction that is nested in no other and has lanes just when the scans do.
/// - Tiled scans run along the grid's last axis, read no scan, and no reduction is outside them.
/// - Split reductions share one axis and one order, depend on the grid's last axis if there is
///   one, are read by no other reduction, and read no long one from outside their loop; the kernel
///   stores, and has no scan.
Estimate estimate(const Graph& graph, std::span<const std::int64_t> footprints, Lowered& lowered);

}  // namespace weft::ir
