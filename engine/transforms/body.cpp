#include "engine/transforms/body.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "engine/operands/numbers.hpp"

namespace weft::transforms {

using ir::Primitive;

Closure Tracing::close(const Arrays& outputs, engine::Walk::Boundary is_captured) const {
  if (!is_captured) {
    is_captured = [&](const Node& node) {
      return !is_watched_by(node, *tracer) && node.kind != Primitive::empty;
    };
  }
  std::vector<Node*> roots;
  for (const Array& x : outputs) roots.push_back(&Handle::node(x));
  Closure closure;
  auto& [body, captures] = closure;
  const engine::GraphLock lock(engine::locks_of(roots));
  const engine::Walk walk(roots, is_captured);
  for (const engine::Walk::Visit& visit : walk.visits) {
    Node* const node = visit.node;
    Body::Source& source = body.sources.emplace_back(Body::Source{.place = node->place});
    body.numbers.push_back(node->bits);
    if (node->buffer || is_captured(*node)) {
      source.capture = static_cast<int>(body.captures++);
      captures.push_back(Handle::to(*node));
      body.graph.add({Primitive::input, node->dtype, {node->shape.begin(), node->shape.end()}});
      continue;
    }
    ir::Node& copy = body.graph[body.graph.add(form_of(*node))];
    for (const int operand : walk.operands_of(visit)) copy.operands.push_back(operand);
    if (copy.operands.empty()) source.argument = tracer->place_of(*node);
    if (node->site) source.site = *node->site;
    source.body = node->body;
  }
  for (std::size_t k = 0; k < roots.size(); ++k) {
    body.outputs.push_back(walk.place_of_root(k));
    body.graph[body.outputs.back()].liveness = {.output = true, .live_out = true};
  }
  return closure;
}

Arrays instantiate(const Body& body, std::span<const Array> captures,
                   std::span<const Operand> arguments) {
  Arrays made;
  std::map<ir::NodeId, Arrays> results;  // of the nodes that have several
  for (ir::NodeId id = 0; id < body.graph.size(); ++id) {
    const ir::Node& node = body.graph[id];
    const Body::Source& source = body.sources[id];
    Arrays operands;
    for (const ir::NodeId operand : node.operands) operands.push_back(made[operand]);
    const auto make = [&] {
      if (source.capture != ir::none) return captures[source.capture];
      if (source.argument != ir::none) {
        const Operand& argument = arguments[source.argument];
        return node.kind == Primitive::number ? ops::converted(argument, node.dtype)
                                              : detail::Access::array(argument);
      }
      if (node.slots() > 0)
        return (results[id] = primitive::results_like(node, operands, source.body))[0];
      switch (node.kind) {
        case Primitive::number:
          return primitive::number(body.numbers[id], node.dtype, ir::pinned(node.shape));
        case Primitive::check:
          return primitive::check(operands[0], node.attributes[0], node.attributes[1], source.site);
        case Primitive::result: {
          const auto found = results.find(node.operands[0]);
          return found != results.end() ? found->second[node.attributes[0]] : operands[1];
        }
        default: return primitive::like(node, operands);
      }
    };
    made.push_back(primitive::placed(make(), source.place));
  }
  Arrays outputs;
  for (const ir::NodeId id : body.outputs) outputs.push_back(made[id]);
  return outputs;
}

Arrays instantiate(const Body& body, std::span<const Array> operands) {
  const std::vector<Operand> arguments(
      operands.begin() + static_cast<std::ptrdiff_t>(body.captures), operands.end());
  return instantiate(body, operands, arguments);
}

}  // namespace weft::transforms
