#include "engine/transforms/body.hpp"

#include <algorithm>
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
    if (node->kind == Primitive::loop) copy.body = node->body->loop;
  }
  for (std::size_t k = 0; k < roots.size(); ++k) {
    body.outputs.push_back(walk.place_of_root(k));
    body.graph[body.outputs.back()].liveness = {.output = true, .live_out = true};
  }
  return closure;
}

std::span<const primitive::CheckSite> sites_of(const Body& body, ir::NodeId id) {
  const Body::Source& source = body.sources[id];
  if (body.graph[id].kind == Primitive::loop) return source.body->sites;
  return {&source.site, body.graph[id].kind == Primitive::check ? 1U : 0U};
}

ir::NodeId node_of_argument(const Body& body, std::size_t argument) {
  const auto found =
      std::ranges::find(body.sources, static_cast<int>(argument), &Body::Source::argument);
  return found == body.sources.end() ? ir::none
                                     : static_cast<ir::NodeId>(found - body.sources.begin());
}

Arrays build_node(const Body& body, ir::NodeId id, std::span<const Array> operands) {
  const ir::Node& node = body.graph[id];
  const Body::Source& source = body.sources[id];
  if (node.slots() > 0) return primitive::results_like(node, operands, source.body);
  const auto make = [&] {
    switch (node.kind) {
      case Primitive::input: throw InternalError("an argument of a body has no value");
      case Primitive::number:
        return primitive::number(body.numbers[id], node.dtype, ir::pinned(node.shape));
      case Primitive::check:
        return primitive::check(operands[0], node.attributes[0], node.attributes[1], source.site);
      default: return primitive::like(node, operands);
    }
  };
  Arrays made;
  made.push_back(primitive::placed(make(), source.place));
  return made;
}

Instance::Instance(const Body& body, std::span<const Array> captures)
    : body_(body), made_(body.graph.size()) {
  for (ir::NodeId id = 0; id < body.graph.size(); ++id) {
    if (body.sources[id].capture != ir::none) bind(id, captures[body.sources[id].capture]);
  }
}

void Instance::bind(ir::NodeId id, const Array& x) {
  if (id != ir::none) made_[id] = {primitive::placed(x, body_.sources[id].place)};
}

void Instance::bind_arguments(std::span<const Array> arguments, std::size_t first) {
  for (ir::NodeId id = 0; id < body_.graph.size(); ++id) {
    const std::size_t k = body_.sources[id].argument - first;
    if (body_.sources[id].argument != ir::none && k < arguments.size()) bind(id, arguments[k]);
  }
}

Arrays Instance::build(std::span<const ir::NodeId> wanted) {
  std::vector<bool> missing(made_.size());
  for (const ir::NodeId id : wanted) missing[id] = true;
  for (ir::NodeId id = body_.graph.size() - 1; id >= 0; --id) {
    missing[id] = missing[id] && made_[id].empty();
    for (const ir::NodeId operand : body_.graph[id].operands)
      missing[operand] = missing[operand] || missing[id];
  }
  for (ir::NodeId id = 0; id < body_.graph.size(); ++id) {
    if (!missing[id]) continue;
    const ir::Node& node = body_.graph[id];
    Arrays operands;
    for (const ir::NodeId operand : node.operands) operands.push_back(made_[operand].front());
    if (node.kind != Primitive::result) {
      made_[id] = build_node(body_, id, operands);
    } else {
      const bool is_built = body_.graph[node.operands[0]].slots() > 0;
      bind(id, is_built ? made_[node.operands[0]][node.attributes[0]] : operands[1]);
    }
  }
  Arrays arrays;
  for (const ir::NodeId id : wanted) arrays.push_back(made_[id].front());
  return arrays;
}

Arrays instantiate(const Body& body, std::span<const Array> captures,
                   std::span<const Operand> arguments) {
  Instance instance(body, captures);
  for (ir::NodeId id = 0; id < body.graph.size(); ++id) {
    if (body.sources[id].argument == ir::none) continue;
    const Operand& argument = arguments[body.sources[id].argument];
    const ir::Node& node = body.graph[id];
    instance.bind(id, node.kind == Primitive::number ? ops::converted(argument, node.dtype)
                                                     : detail::Access::array(argument));
  }
  return instance.build(body.outputs);
}

Arrays instantiate(const Body& body, std::span<const Array> operands) {
  const std::vector<Operand> arguments(
      operands.begin() + static_cast<std::ptrdiff_t>(body.captures), operands.end());
  return instantiate(body, operands, arguments);
}

}  // namespace weft::transforms
