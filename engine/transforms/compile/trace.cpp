#include "engine/transforms/compile/trace.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/walk.hpp"
#include "engine/operands/promote.hpp"

namespace weft::transforms {
namespace {

using engine::Walk;
using ir::Primitive;

/// The pending arrays that the function captured.
struct Captures {
  Arrays constant;  ///< which should be computed once, and not on each call
  Arrays borrowing;
};

/// Nothing if another transform watches some part of the graph.
std::optional<Captures> pending_captures(std::span<Node* const> roots, const Tracer& tracer) {
  Captures captures;
  const auto lock = engine::lock_graphs();
  const Walk walk(roots, std::pmr::new_delete_resource());
  if (std::ranges::any_of(walk.nodes, [&](Node* node) { return is_watched(*node, &tracer); })) {
    return {};
  }
  std::vector<bool> borrows(walk.nodes.size());
  for (std::size_t position = 0; position < walk.nodes.size(); ++position) {
    Node& node = *walk.nodes[position];
    borrows[position] = node.buffer ? node.buffer->borrowed()
                                    : std::ranges::any_of(node.operands.all(), [&](Node* x) {
                                        return borrows[x->position];
                                      });
    if (is_traced(node) || node.operands.all().empty() || std::ranges::count(roots, &node) > 0) {
      continue;
    }
    // One that another thread has claimed may be overwriting its inputs, so it is waited for.
    if (node.claim == 0 && borrows[position]) {
      if (walk.is_live_out(position)) captures.borrowing.push_back(Handle::to(node));
    } else if (node.claim != 0 ||
               (walk.is_live_out(position) && ir::may_store(node.size, node.footprint))) {
      captures.constant.push_back(Handle::to(node));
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
      source.argument = tracer.place_of(*node);
    }
    source.place = node->place;
    trace.numbers.push_back(node->bits);
    // Once the call has returned, nothing but its results can be reached.
    ir::Liveness& liveness = trace.graph[node->position].liveness;
    liveness = {.output = liveness.output, .live_out = liveness.output};
  }
  for (const Array& x : outputs) {
    Trace::Output& output = trace.outputs.emplace_back();
    if (x.size() > 0 && !ops::is_weak(x)) {
      output.node = Handle::node(x).position;
    } else if ((output.number = tracer.place_of(Handle::node(x))) == ir::none) {
      output.fixed = x;
    }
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

void settle_captures(Trace& trace) {
  for (Trace::Source& source : trace.sources) {
    source.captured.eval();  // raises an IndexError that belongs to it
    if (!Handle::node(source.captured).buffer->borrowed()) continue;
    if (!trace.pending.empty()) trace.readings.push_back(source.captured);
    source.captured = engine::window_on(Handle::node(source.captured));
  }
}

}  // namespace

bool Trace::serves(std::vector<Number>& call_numbers) const {
  return std::ranges::none_of(pending,
                              [](const Array& x) { return Handle::node(x).evaluated.load(); }) &&
         std::ranges::all_of(readings,
                             [](const Array& x) { return Handle::node(x).buffer->borrowed(); }) &&
         steps.run(call_numbers);
}

std::optional<Trace> trace(const detail::Flat& arguments, const detail::Traces::Body& body) {
  const auto tracer = std::make_shared<Tracer>();
  const std::unique_ptr<Tracer, void (*)(Tracer*)> closer(tracer.get(),
                                                          [](Tracer* open) { open->finish(); });
  detail::Flat stand_ins;
  stand_ins.leaves = tracer->stand_ins(arguments.leaves);
  stand_ins.layout = arguments.layout;
  detail::Flat results = body(stand_ins);

  // Each output gets a node of its own, even if it is an argument or is returned twice.
  Arrays outputs;
  std::vector<Node*> roots;
  for (Operand& result : results.leaves) {
    const Array x = detail::as_array(std::exchange(result, 0));
    outputs.push_back(ops::is_weak(x) ? x : primitive::alias(x));
    if (is_watched(Handle::node(x), tracer.get())) return {};
    if (x.size() > 0 && !ops::is_weak(x)) roots.push_back(&Handle::node(outputs.back()));
  }
  std::optional<Captures> captures = pending_captures(roots, *tracer);
  if (!captures) return {};
  engine::evaluate(captures->constant);

  Trace trace = copy_graph(roots, outputs, *tracer);
  trace.pending = std::move(captures->borrowing);
  settle_captures(trace);
  trace.layout = std::move(results.layout);
  trace.steps = tracer->steps();
  trace.device = device_of(trace);
  for (const ir::Node& node : trace.graph.nodes) {
    if (node.kind == Primitive::check && trace.device == runtime::on_host)
      trace.checked_indices += node.size();
  }
  return trace;
}

std::optional<Trace> cheap_checks_of(const Trace& trace) {
  Trace checks = trace;
  checks.outputs.clear();
  std::vector<bool> costly(trace.graph.size());
  for (ir::NodeId id = 0; id < trace.graph.size(); ++id) {
    const ir::Node& node = trace.graph[id];
    checks.graph[id].liveness = {};
    costly[id] = node.kind == Primitive::reduce || node.kind == Primitive::scan ||
                 (ir::needs_memory(node) && node.kind != Primitive::input) ||
                 std::ranges::any_of(node.operands, [&](ir::NodeId x) { return costly[x]; });
    if (node.kind != Primitive::check || costly[id]) continue;
    const std::int64_t every_axis = (std::int64_t{1} << node.rank()) - 1;
    checks.graph.add({Primitive::reduce,
                      int64,
                      {},
                      {id},
                      {every_axis},
                      {},
                      ir::Combine::max,
                      {.output = true, .live_out = true}});
    checks.sources.emplace_back();
    checks.numbers.push_back(0);
  }
  return checks.graph.size() > trace.graph.size() ? std::optional(std::move(checks)) : std::nullopt;
}

Arrays rebuild(const Trace& trace, std::span<const Operand> arguments,
               std::span<const Number> numbers) {
  const std::vector<Operand> weak = ops::follow(trace.steps, arguments, numbers);
  Arrays made;
  made.reserve(trace.graph.size());
  for (const ir::Node& node : trace.graph.nodes) {
    const Trace::Source& source = trace.sources[made.size()];
    Arrays operands;
    for (const ir::NodeId id : node.operands) operands.push_back(made[id]);
    if (source.argument != ir::none) {
      made.push_back(node.kind == Primitive::number
                         ? ops::converted(weak[source.argument], node.dtype)
                         : detail::Access::array(arguments[source.argument]));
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
  for (const auto& [node, number, fixed] : trace.outputs)
    results.push_back(node != ir::none     ? made[node]
                      : number != ir::none ? detail::as_array(weak[number])
                                           : fixed);
  return results;
}

}  // namespace weft::transforms
