#include "engine/transforms/compile/trace.hpp"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "engine/eval/evaluate.hpp"
#include "engine/graph/loans.hpp"
#include "engine/graph/walk.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"

namespace weft::transforms {
namespace {

using engine::Walk;
using ir::Primitive;

/// The pending arrays that the function captured.
struct Captures {
  Arrays constant;  ///< which should be computed once, and not on each call
  Arrays borrowing;
};

Captures pending_captures(const Arrays& outputs, const Walk::Boundary& is_followed) {
  std::vector<Node*> roots;
  for (const Array& x : outputs) roots.push_back(&Handle::node(x));
  Captures captures;
  const engine::GraphLock lock(engine::locks_of(roots));
  const Walk walk(roots, is_followed);
  std::vector<bool> borrows;
  for (const Walk::Visit& visit : walk.visits) {
    Node& node = *visit.node;
    const auto reads_borrowed = [&](int operand) -> bool { return borrows[operand]; };
    borrows.push_back(!is_followed(node) &&
                      (node.buffer ? node.buffer->borrowed()
                                   : std::ranges::any_of(walk.operands_of(visit), reads_borrowed)));
    if (visit.operands == 0 || visit.is_root || is_traced(node)) continue;
    // One that another thread has claimed may be overwriting its inputs, so it is waited for.
    if (node.claim == 0 && borrows.back()) {
      if (visit.is_live_out()) captures.borrowing.push_back(Handle::to(node));
    } else if (node.claim != 0 ||
               (visit.is_live_out() && ir::may_store(node.size, node.footprint))) {
      captures.constant.push_back(Handle::to(node));
    }
  }
  return captures;
}

std::vector<std::pair<std::size_t, int>> take_lengths_apart(detail::Flat& results) {
  std::vector<std::pair<std::size_t, int>> places;
  for (std::size_t k = 0, count = results.leaves.size(); k < count; ++k) {
    const Array x = detail::as_array(results.leaves[k]);
    if (!ops::is_ragged(x)) continue;
    results.leaves[k] = ops::padded(x);
    for (int axis = 0; const std::optional<Array>& length : ops::lengths_of(x)) {
      if (length) results.leaves.emplace_back(*length), places.emplace_back(k, axis);
      ++axis;
    }
  }
  return places;
}

std::optional<int> device_of(const Body& body) {
  int place = engine::anywhere;
  for (const Body::Source& source : body.sources) {
    if (place == engine::anywhere) place = source.place;
    if (source.place != engine::anywhere && source.place != place) return {};
  }
  return engine::resolved(place);
}

void freeze(Array& capture, Trace& trace) {
  capture.eval();  // raises an IndexError that belongs to it
  if (!Handle::node(capture).buffer->borrowed()) return;
  if (!trace.pending.empty()) trace.readings.push_back(capture);
  capture = engine::window_on(Handle::node(capture));
}

}  // namespace

bool Trace::serves(std::vector<Number>& call_numbers) const {
  return std::ranges::none_of(pending,
                              [](const Array& x) { return Handle::node(x).evaluated.load(); }) &&
         std::ranges::all_of(readings,
                             [](const Array& x) { return Handle::node(x).buffer->borrowed(); }) &&
         steps.run(call_numbers);
}

Trace trace(const detail::Flat& arguments, const detail::FlatFunction& function) {
  const Tracing tracing;
  Tracer& tracer = *tracing.tracer;
  detail::Flat stand_ins;
  stand_ins.leaves = tracer.stand_ins(arguments.leaves);
  stand_ins.layout = arguments.layout;
  stand_ins.tells_types = arguments.tells_types;
  detail::Flat results = function(stand_ins);
  std::vector<std::pair<std::size_t, int>> lengths = take_lengths_apart(results);

  const auto is_followed = [&](const Node& node) { return is_watched(node, &tracer); };
  std::vector<Trace::Output> outputs;
  std::vector<bool> returns(arguments.leaves.size());
  Arrays roots;
  for (Operand& result : results.leaves) {
    const Array x = detail::as_array(std::exchange(result, 0));
    Trace::Output& output = outputs.emplace_back();
    const int place = tracer.place_of(Handle::node(x));
    if (place != ir::none && !ops::is_weak(x) && Handle::node(x).kind == Primitive::input) {
      returns[output.argument = place] = true;
    } else if (x.size() > 0 && !ops::is_weak(x)) {
      // Each gets a node of its own, even if it is returned twice.
      output.index = static_cast<int>(roots.size());
      roots.push_back(primitive::alias(x));
    } else if ((output.number = place) == ir::none) {
      output.fixed = x;
    }
  }
  Captures captures = pending_captures(roots, is_followed);
  engine::evaluate(captures.constant);

  Trace trace{tracing.close(roots, is_followed), std::move(outputs), std::move(returns),
              std::move(results.layout),         std::move(lengths), tracer.steps(),
              std::move(captures.borrowing)};
  const auto is_outer = [&](const Array& x) { return is_followed(Handle::node(x)); };
  trace.is_followed = tracer.is_spoilt() || std::ranges::any_of(trace.captures, is_outer) ||
                      std::ranges::any_of(trace.outputs, is_outer, &Trace::Output::fixed);
  if (trace.is_followed) return trace;
  for (Array& capture : trace.captures) freeze(capture, trace);
  trace.device = device_of(trace.body);
  for (const ir::Node& node : trace.body.graph.nodes) {
    if (node.kind == Primitive::check && trace.device == runtime::on_host)
      trace.checked_indices += node.size();
    // A loop's cannot be checked beforehand.
    if (node.body && count_checks(node) > 0 && trace.device == runtime::on_host)
      trace.checked_indices = detail::max_elements;
  }
  return trace;
}

void cut_to_lengths(Arrays& outputs, std::span<const std::pair<std::size_t, int>> lengths) {
  for (const auto& [output, axis] : std::views::reverse(lengths)) {
    std::vector<Index> subscript(axis, slice());
    subscript.emplace_back(slice(0, outputs.back()));
    Handle::exchange(outputs[output], outputs[output].index(subscript));
    outputs.pop_back();
  }
}

std::optional<Trace> cheap_checks_of(const Trace& trace) {
  Trace checks = trace;
  checks.outputs.clear();
  checks.body.outputs.clear();
  std::vector<bool> costly(trace.body.graph.size());
  for (ir::NodeId id = 0; id < trace.body.graph.size(); ++id) {
    const ir::Node& node = trace.body.graph[id];
    checks.body.graph[id].liveness = {};
    costly[id] = node.kind == Primitive::reduce || node.kind == Primitive::scan ||
                 node.kind == Primitive::small_matrix ||
                 (ir::needs_memory(node) && node.kind != Primitive::input) ||
                 std::ranges::any_of(node.operands, [&](ir::NodeId x) { return costly[x]; });
    if (node.kind != Primitive::check || costly[id]) continue;
    const std::int64_t every_axis = (std::int64_t{1} << node.rank()) - 1;
    checks.body.graph.add({Primitive::reduce,
                           int64,
                           {},
                           {id},
                           {every_axis},
                           {},
                           ir::Combine::max,
                           {.output = true, .live_out = true}});
    checks.body.sources.emplace_back();
    checks.body.numbers.push_back(0);
  }
  return checks.body.graph.size() > trace.body.graph.size() ? std::optional(std::move(checks))
                                                            : std::nullopt;
}

Arrays rebuild(const Trace& trace, std::span<const Operand> arguments,
               std::span<const Number> numbers) {
  std::vector<Operand> operands = ops::follow(trace.steps, arguments, numbers);
  operands.resize(std::max(operands.size(), arguments.size()), 0);
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    if (!ops::is_weak(arguments[k])) operands[k] = arguments[k];
  }
  const Arrays made = instantiate(trace.body, trace.captures, operands);
  Arrays results;
  for (const auto& [index, number, argument, fixed] : trace.outputs) {
    results.push_back(index != ir::none    ? made[index]
                      : number != ir::none ? detail::as_array(operands[number])
                      : argument != ir::none
                          ? primitive::alias(detail::as_array(operands[argument]))
                          : fixed);
  }
  return results;
}

}  // namespace weft::transforms
