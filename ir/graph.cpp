#include "ir/graph.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weft::ir {

std::string_view name_of(Primitive primitive) {
  constexpr std::array names{"input",   "number",      "iota",   "elementwise", "view",    "cycle",
                             "reshape", "concatenate", "check",  "gather",      "scatter", "reduce",
                             "scan",    "sort",        "search", "pack",        "compact", "copy",
                             "empty",   "hash",        "matmul"};
  return names[static_cast<std::size_t>(primitive)];
}

std::int64_t product(std::span<const std::int64_t> extents) {
  std::int64_t result = 1;
  for (const std::int64_t extent : extents) result *= extent;
  return result;
}

NodeId Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return size() - 1;
}

bool is_view(const Node& node) {
  using enum Primitive;
  return node.kind == view || node.kind == cycle || node.kind == reshape;
}

NodeId same_elements(const Graph& graph, NodeId id) {
  while (graph[id].kind == Primitive::reshape || graph[id].kind == Primitive::copy) {
    id = graph[id].operands[0];
  }
  return id;
}

std::vector<std::int64_t> footprints(const Graph& graph) {
  std::vector<std::int64_t> result(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (needs_memory(node)) {
      result[id] = node.size();
    } else if (node.operands.empty()) {
      result[id] = formula_footprint(node.size());
    }
    for (const NodeId operand : node.operands) result[id] = std::max(result[id], result[operand]);
  }
  return result;
}

}  // namespace weft::ir
