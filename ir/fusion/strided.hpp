// Finds what a kernel would read an element at a time, where a kernel of its own would read rows.
//
// Fusing hands a node the order of its reader. A transposition, a gather or a sum down columns
// above it may turn each of its loads into one for every lane, which costs more than storing it.
#pragma once

#include <map>
#include <vector>

#include "ir/fusion/lower.hpp"

namespace weft::ir {

/// `evaluations` says how often the kernel computes each node that it fuses.
std::vector<NodeId> read_with_strides(const Graph& graph, const Lowered& lowered,
                                      const std::map<NodeId, double>& evaluations);

/// Whether the node picks the elements of a row one by one.
bool gathers_in_rows(const Graph& graph, const Node& node);

}  // namespace weft::ir
