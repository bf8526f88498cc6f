// Evaluates part of a pending graph before it is asked for, when it has grown too deep or keeps too
// much memory alive. The rule depends only on the graph, so a loop meets the same plans again.
#pragma once

#include "engine/graph/node.hpp"

namespace weft::engine {

/// Sets a new node's estimates from its operands, having evaluated those that are due. The node
/// itself never is: its operands still have their handles, so it could not reuse their memory.
void account_for_operands(detail::Node& node);

/// Sets them from one operand, and evaluates nothing.
void inherit_estimates(detail::Node& node, const detail::Node& operand);

}  // namespace weft::engine
