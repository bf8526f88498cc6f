// Stands in for fusion where no kernel can be compiled: each primitive runs by itself.
#pragma once

#include <functional>
#include "ir/fusion/fuse.hpp"
#include "ir/passes/simplify.hpp"

namespace weft::ir {

/// Gives clusters that use only the kernels of ir/passes/any_size.hpp, and compute the bits
/// that fused ones would. It adds a node to the graph for each cluster to store, and points the
/// image at those that may outlive the evaluation.
Fusion unfuse(Simplified& simplified);

/// Puts such clusters in the place of the chosen ones, where it can. They store the same nodes.
void unfuse_some(Graph& graph, Fusion& fusion,
                 const std::function<bool(const Cluster&)>& is_chosen);

}  // namespace weft::ir
