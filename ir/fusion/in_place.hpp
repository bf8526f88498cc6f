// Values see a scatter's target as it was. These spare it the copy that would take.
#pragma once

#include <vector>

#include "ir/fusion/cut.hpp"
#include "ir/fusion/grid.hpp"

namespace weft::ir {

/// Stores the small values through which a target is read by what has to come after its scatter.
void cut_later_readers(const Graph& graph, Cuts& cuts);

/// Stores the rows or columns that are picked from an array which a map could otherwise overwrite.
void cut_small_readers_of_reused(const Graph& graph, Cuts& cuts);

/// The values to store first, where the scatter itself reads what it may overwrite. Empty if that
/// would cost more than the copy.
std::vector<NodeId> readers_to_store(const Graph& graph, const Cuts& cuts, const Node& scatter);

/// Moves the kernels that read a target ahead of its scatter, where they do not depend on that.
void run_readers_first(const Graph& graph, std::vector<Cluster>& clusters);

}  // namespace weft::ir
