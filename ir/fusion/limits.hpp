// Bounds the size of every kernel before any is lowered.
#pragma once

#include "ir/fusion/cut.hpp"
#include "ir/graph/graph.hpp"

namespace weft::ir {

inline constexpr int most_buffers = 32;
inline constexpr int most_values = 800;
/// The same for one that is unrolled over small matrices.
inline constexpr int most_matrix_values = 5000;

/// Cuts the graph so that no kernel has too many arguments, too deep a chain of nodes, or too many
/// (node, index function) pairs: k rounds of two rolls make 2^k of those.
void cut_to_size(const Graph& graph, Cuts& cuts);

}  // namespace weft::ir
