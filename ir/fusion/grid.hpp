// Chooses a kernel's grid: which axes merge, which one comes last, and which unroll.
#pragma once

#include <span>
#include <vector>

#include "ir/fusion/cost_model.hpp"
#include "ir/fusion/lower.hpp"

namespace weft::ir {

/// A kernel for some stored nodes, and its estimated cost.
struct Cluster {
  std::vector<NodeId> roots;
  Lowered lowered;
  Estimate estimate;
  bool is_unfused = false;  ///< its kernel is one of ir/passes/any_size.hpp
};

/// Lowers `roots` over the best grid that it finds.
Cluster lower_cluster(const Graph& graph, std::span<const std::int64_t> footprints,
                      const std::vector<bool>& stored, std::vector<NodeId> roots);

}  // namespace weft::ir
