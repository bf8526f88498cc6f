// Decides which nodes are stored. All others are computed inside the kernels that read them.
#pragma once

#include <vector>

#include "ir/fusion/cut.hpp"
#include "ir/fusion/grid.hpp"

namespace weft::ir {

struct Fusion {
  Cuts cuts;
  /// In an order in which they can run. A node whose storage is external has a root and buffers,
  /// but no kernel.
  std::vector<Cluster> clusters;
};

/// Gives one cluster for each stored node but the inputs.
Fusion fuse(const Graph& graph);

/// Whether the cluster has a kernel.
bool is_generated(const Graph& graph, const Cluster& cluster);

}  // namespace weft::ir
