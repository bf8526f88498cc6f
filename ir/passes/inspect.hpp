// Printing and checking a graph, between one pass and the next.
#pragma once

#include <string>

#include "ir/fusion/rules.hpp"

namespace weft::ir {

inline std::string label(const Graph& graph, NodeId id) {
  return graph.rules_of(graph[id]).label(graph[id]);
}

/// "float32[3, 4]"
std::string type_of(const Node& node);

std::string print(const Graph& graph);

/// Throws an InternalError that shows the graph.
void verify(const Graph& graph);

}  // namespace weft::ir
