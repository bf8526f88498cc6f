// Rewrites complex numbers as real ones, so that no later pass and no back end knows of them.
//
// A formula becomes one for each part. What lies in memory becomes a real array with a last axis of
// two, which is the same bytes. The graph has only linear arithmetic on complex numbers: the rest
// was written in their parts (engine/ops/complex.hpp).
#pragma once

#include <vector>

#include "ir/graph/graph.hpp"

namespace weft::ir {

bool has_complex(const Graph& graph);

struct RealGraph {
  Graph graph;
  std::vector<NodeId> image;  ///< for each node given, the one with its bytes and its liveness
};

RealGraph split_complex(const Graph& graph);

}  // namespace weft::ir
