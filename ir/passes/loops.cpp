#include "ir/passes/loops.hpp"

#include <memory>
#include <utility>

namespace weft::ir {
namespace {

std::vector<NodeId> outputs_among(const LoopBody& body, const std::vector<bool>& live) {
  std::vector<NodeId> outputs;
  for (std::size_t k = 0; k < live.size(); ++k) {
    if (live[k]) outputs.push_back(body.outputs[k]);
  }
  return outputs;
}

}  // namespace

void find_needed_state(const LoopBody& body, std::vector<bool>& live) {
  for (std::vector<bool> before; before != live;) {
    before = live;
    const std::vector<bool> needed = needed_by(body.graph, outputs_among(body, live));
    for (std::size_t k = 0; k < live.size(); ++k) live[k] = live[k] || needed[body.state(k)];
  }
}

Node narrow_loop(const Graph& graph, const Node& loop, const std::vector<bool>& live) {
  auto body = std::make_shared<LoopBody>(*loop.body);
  body->outputs = outputs_among(*loop.body, live);
  body->parameters.clear();
  const std::vector<bool> needed = needed_by(body->graph, body->outputs);

  Node result = loop;
  result.operands.clear();
  const std::size_t first_state = loop.body->parameters.size() - live.size();
  for (std::size_t k = 0; k < loop.body->parameters.size(); ++k) {
    const NodeId parameter = loop.body->parameters[k];
    const Node& operand = graph[loop.operands[k]];
    if (k < first_state && operand.kind == Primitive::number) {
      body->graph[parameter].kind = Primitive::number;
      body->graph[parameter].origin = operand.origin;
    } else if (k < first_state ? k == 0 || needed[parameter] : live[k - first_state]) {
      result.operands.push_back(loop.operands[k]);
      body->parameters.push_back(parameter);
    }
  }
  result.attributes[0] = std::ssize(body->outputs);
  result.body = std::move(body);
  return result;
}

}  // namespace weft::ir
