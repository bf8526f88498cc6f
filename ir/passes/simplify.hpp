// Rewrites a graph into the form that fusion expects. No rule changes a bit of any value.
#pragma once

#include <vector>

#include "ir/graph/graph.hpp"

namespace weft::ir {

struct Simplified {
  Graph graph;
  /// For each node given, the one with its value, or `none` if nothing computes that any more.
  std::vector<NodeId> image;
};

/// Splits complex numbers, merges common subexpressions and chains of views, moves arithmetic ahead
/// of mask selection, turns long concatenations into scatters, gives each scatter a target of its
/// own to write into, and drops what no output needs.
Simplified simplify(const Graph& graph);

}  // namespace weft::ir
