// Chooses values to store beyond those asked for, for the sake of later evaluations.
#pragma once

#include "ir/graph/graph.hpp"

namespace weft::ir {

/// Marks as outputs the live-out nodes that would otherwise be computed again and again, and the
/// small ones that would otherwise stop a scatter from updating its target in place, and those that
/// a barrier waits for.
void keep_values(Graph& graph);

}  // namespace weft::ir
