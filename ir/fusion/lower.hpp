// Turns graph nodes into a kernel, by composing index functions.
//
// A lazy value is a function from a point to a number. Views and gathers rewrite the point, and so
// cost nothing; a node that is stored is a load. Lowering decides nothing: it reports what it did
// with each node, and the cost model weighs that.
#pragma once

#include <span>
#include <vector>

#include "ir/graph/graph.hpp"
#include "ir/kernel/kernel.hpp"

namespace weft::ir {

/// How the axes of a kernel's domain become the axes of its grid. Those of extent 1 are left out.
struct Grid {
  std::vector<std::vector<int>> groups;  ///< the domain's axes that each grid axis runs over
  std::vector<int> unrolled;             ///< short ones, with a set of effects for each position
};

/// A node, computed at one point.
struct Use {
  NodeId node;
  ValueId value;
  double share;           ///< of its loop's steps that need it: less than 1 inside a concatenation
  bool gathered = false;  ///< of a reduction: its point comes from an array of indices
};

struct Lowered {
  Kernel kernel;
  std::vector<NodeId> buffers, numbers, checks;  ///< the node behind each argument
  std::vector<Use> uses;
  std::vector<Use> folds;         ///< the node behind each reduction and scan of the kernel
  std::vector<NodeId> refused;    ///< reductions and scans at points where they cannot be computed
  bool reads_own_output = false;  ///< at another point than the one being written
};

/// The points for which a kernel computes `root`: its own, or the updates or the mask behind it.
const Extents& domain_of(const Graph& graph, NodeId root);

/// The kernel that computes `roots`, which have one domain and are in the graph's order.
Lowered lower(const Graph& graph, const std::vector<bool>& stored, std::span<const NodeId> roots,
              const Grid& grid);

}  // namespace weft::ir
