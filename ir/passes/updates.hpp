// Turns the update of a slice into the primitives that kernels are made of.
#pragma once

#include <functional>

#include "ir/graph/graph.hpp"

namespace weft::ir {

/// Adds a node to the graph, and gives the id of its value.
using AddNode = std::function<NodeId(Node)>;

/// A scatter of `values` to the elements that `region` shows of its operand.
Node scatter_to(const Node& region, const Extents& target_shape, NodeId values, const AddNode& add);

/// An update becomes a scatter, which memory planning lets work in place. But one that covers
/// nearly all of a target that cannot be overwritten becomes a concatenation of the values and the
/// target's rim, and so takes one pass where a copy and a scatter would take two.
NodeId expand_update(const Graph& graph, const Node& update, bool target_dies, const AddNode& add);

}  // namespace weft::ir
