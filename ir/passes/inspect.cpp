#include "ir/passes/inspect.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <weft/error.hpp>

namespace weft::ir {
namespace {

Fault fault_in(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (std::ranges::any_of(node.shape, [](Dim n) { return n < 1; })) return "is empty";
  if (std::ranges::any_of(node.operands, [&](NodeId x) { return x < 0 || x >= id; }))
    return "comes before an operand";
  return graph.rules_of(node).verify(graph, node);
}

}  // namespace

std::string type_of(const Node& node) {
  return fmt::format("{}[{}]", name_of(node.dtype), fmt::join(guesses(node.shape), ", "));
}

std::string print(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    text += fmt::format("  n{}: {} = {}", id, type_of(node), label(graph, id));
    for (const NodeId operand : node.operands) text += fmt::format(" n{}", operand);
    if (!node.attributes.empty())
      text += fmt::format(" {{{}}}", fmt::join(guesses(node.attributes), ", "));
    text += node.liveness.output ? " output\n" : "\n";
  }
  return text;
}

void verify(const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (const Fault fault = fault_in(graph, id))
      throw InternalError(fmt::format("node n{} {}, in\n{}", id, fault, print(graph)));
  }
}

}  // namespace weft::ir
