// Simplifies a loop's operands.
#pragma once

#include <vector>

#include "ir/graph/graph.hpp"

namespace weft::ir {

/// Adds to the states that are `live` those that they are computed from.
void find_needed_state(const LoopBody& body, std::vector<bool>& live);

/// The loop with only these states and the operands that they read, and with its numbers in its
/// body. Its operands are in `graph`, and it has no slots yet.
Node narrow_loop(const Graph& graph, const Node& loop, const std::vector<bool>& live);

}  // namespace weft::ir
