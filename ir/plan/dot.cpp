// A plan as a picture, in Graphviz's language.
#include <map>
#include <set>

#include <fmt/format.h>

#include "ir/passes/inspect.hpp"
#include "ir/plan/plan.hpp"

namespace weft::ir {
namespace {

std::string box(const std::string& name, const Graph& graph, NodeId id, std::string_view style) {
  return fmt::format("{} [label=\"{}\\n{}\", style={}];\n", name, label(graph, id),
                     type_of(graph[id]), style);
}

}  // namespace

std::string to_dot(const Plan& plan) {
  const Graph& graph = plan.simplified;
  std::string boxes, arrows;
  std::map<NodeId, std::string> in_memory;
  for (std::size_t number = 0; number < plan.steps.size(); ++number) {
    const Step& step = plan.steps[number];
    // A node that two kernels compute is drawn in both.
    const auto name = [&](NodeId id) { return fmt::format("k{}n{}", number, id); };
    const std::set<NodeId> stores(step.stores.begin(), step.stores.end());
    std::set<NodeId> members(step.fuses.begin(), step.fuses.end());
    members.insert(stores.begin(), stores.end());

    std::string cluster;
    for (const NodeId id : members) {
      cluster += "    " + box(name(id), graph, id, stores.contains(id) ? "bold" : "rounded");
      for (NodeId operand : graph[id].operands) {
        // A copy or a reshape that turned out to need no work belongs to no kernel.
        while (!members.contains(operand) && !in_memory.contains(operand) &&
               graph[operand].operands.size() == 1) {
          operand = graph[operand].operands[0];
        }
        if (!members.contains(operand) && !in_memory.contains(operand)) {
          in_memory[operand] = fmt::format("n{}", operand);
          boxes += "  " + box(in_memory[operand], graph, operand, "filled");
        }
        arrows +=
            fmt::format("  {} -> {};\n",
                        members.contains(operand) ? name(operand) : in_memory[operand], name(id));
      }
    }
    for (const NodeId id : stores) in_memory[id] = name(id);
    boxes += fmt::format("  subgraph cluster_{0} {{\n    label=\"kernel {0}: {1}\";\n{2}  }}\n",
                         number, kind_of(step), cluster);
  }
  return fmt::format("digraph weft {{\n  node [shape=box];\n{}{}}}\n", boxes, arrows);
}

}  // namespace weft::ir
