#include "engine/transforms/trace.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/evaluate.hpp"
#include "engine/ops/promote.hpp"
#include "engine/walk.hpp"

namespace weft::transforms {
namespace {

using engine::Walk;
using ir::Primitive;

/// The pending arrays that the function captured, which should be computed once and not on each
/// call. Nothing if another transform watches some part of the graph.
std::optional<Arrays> pending_captures(std::span<Node* const> roots, const Tracer& tracer) {
  Arrays captures;
  const auto lock = engine::lock_graphs();
  const Walk walk(roots, std::pmr::new_delete_resource());
  if (std::ranges::any_of(walk.nodes, [&](Node* node) { return is_watched(*node, &tracer); })) {
    return {};
  }
  for (std::size_t position = 0; position < walk.nodes.size(); ++position) {
    Node& node = *walk.nodes[position];
    if (is_traced(node) || node.operands.all().empty() || std::ranges::count(roots, &node) > 0) {
      continue;
    }
    // One that another thread has claimed may be overwriting its inputs, so it is waited for.
    if (node.claim != 0 || (walk.is_held(position) && ir::modest(node.size, node.footprint))) {
      captures.push_back(Handle::to(node));
    }
  }
  return captures;
}

Trace copy_graph(std::span<Node* const> roots, const Arrays& outputs, const Tracer& tracer) {
  std::pmr::memory_resource* const memory = std::pmr::new_delete_resource();
  Trace trace;
  const auto lock = engine::lock_graphs();
  const Walk walk(roots, memory);
  trace.graph = engine::decode(engine::encode(walk, roots, memory));
  for (Node* node : walk.nodes) {
    Trace::Source& source = trace.sources.emplace_back();
    if (node->buffer) {
      source.captured = Handle::to(*node);
    } else if (node->site) {
      source.site = *node->site;
    } else if (node->operands.all().empty()) {
      source.argument = tracer.argument_of(*node);
    }
    source.place = node->place;
    trace.numbers.push_back(node->bits);
    // Once the call has returned, nothing but its results can be reached.
    ir::Standing& standing = trace.graph[node->position].standing;
    standing = {.wanted = standing.wanted, .held = standing.wanted};
  }
  for (const Array& x : outputs) {
    trace.outputs.push_back(x.size() > 0 ? Trace::Output{Handle::node(x).position, {}}
                                         : Trace::Output{ir::none, x});
  }
  return trace;
}

std::optional<int> device_of(const Trace& trace) {
  int place = engine::anywhere;
  for (const Trace::Source& source : trace.sources) {
    if (place == engine::anywhere) place = source.place;
    if (source.place != engine::anywhere && source.place != place) return {};
  }
  return engine::resolved(place);
}

void freeze_captures(Trace& trace) {
  for (Trace::Source& source : trace.sources) {
    source.captured.eval();  // raises an IndexError that belongs to it
    if (Handle::node(source.captured).buffer->borrowed()) source.captured = source.captured.copy();
  }
}

}  // namespace

std::optional<Trace> trace(const detail::Flat& arguments, const detail::Traces::Body& body) {
  const auto tracer = std::make_shared<Tracer>();
  const std::unique_ptr<Tracer, void (*)(Tracer*)> closer(tracer.get(),
                                                          [](Tracer* open) { open->close(); });
  detail::Flat stand_ins;
  stand_ins.leaves = tracer->stand_ins(arguments.leaves);
  stand_ins.layout = arguments.layout;
  detail::Flat results = body(stand_ins);

  // Each output gets a node of its own, even if it is an argument or is returned twice.
  Arrays outputs;
  std::vector<Node*> roots;
  for (Operand& result : results.leaves) {
    const DType dtype = ops::dtype_of(result);
    outputs.push_back(primitive::alias(ops::to_array("compile", std::move(result), dtype)));
    if (outputs.back().size() > 0) roots.push_back(&Handle::node(outputs.back()));
  }
  const std::optional<Arrays> captures = pending_captures(roots, *tracer);
  if (!captures) return {};
  engine::evaluate(*captures);

  Trace trace = copy_graph(roots, outputs, *tracer);
  freeze_captures(trace);
  trace.layout = std::move(results.layout);
  trace.fits = tracer->fits();
  trace.device = device_of(trace);
  return trace;
}

Arrays rebuild(const Trace& trace, std::span<const Operand> arguments) {
  const auto argument = [&](int k, const char* operation, DType dtype) {
    return ops::to_array(operation, Operand(arguments[k]), dtype);
  };
  for (const Fit& fit : trace.fits) argument(fit.argument, fit.operation, fit.dtype);

  Arrays made;
  made.reserve(trace.graph.size());
  for (const ir::Node& node : trace.graph.nodes) {
    const Trace::Source& source = trace.sources[made.size()];
    Arrays operands;
    for (const ir::NodeId id : node.operands) operands.push_back(made[id]);
    if (source.argument != ir::none) {
      made.push_back(argument(source.argument, "compile", node.dtype));
    } else if (node.kind == Primitive::input) {
      made.push_back(source.captured);
    } else if (node.kind == Primitive::number) {
      made.push_back(primitive::number(trace.numbers[made.size()], node.dtype, node.shape));
    } else if (node.kind == Primitive::check) {
      made.push_back(
          primitive::check(operands[0], node.attributes[0], node.attributes[1], source.site));
    } else if (node.kind == Primitive::copy && !node.attributes.empty()) {
      made.push_back(primitive::transfer(operands[0], source.place));
    } else {
      made.push_back(primitive::like(node, operands));
    }
    made.back() = primitive::placed(std::move(made.back()), source.place);
  }
  Arrays results;
  for (const auto& [node, empty] : trace.outputs)
    results.push_back(node == ir::none ? empty : made[node]);
  return results;
}

}  // namespace weft::transforms
