#include "engine/transforms/stage.hpp"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/eval/loops.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/place.hpp"

namespace weft::transforms {
namespace {

using ir::NodeId;
using ir::Primitive;

/// A tracing that also takes what is made from captured arrays.
class Staging : public Tracing {
 public:
  Staging() : own_(tracer), outer_(std::exchange(staging, &own_)) {}
  ~Staging() { staging = outer_; }

  /// Work that the function began stays in the body, since a check in it may not be meant to run.
  /// So do views, which would cost more to store. All else is captured.
  Closure close_step(const Arrays& outputs, const Arrays& stored) const {
    const auto is_outside = [&](const Node& node) {
      if (node.kind == Primitive::number) return true;
      if (is_watched_by(node, *tracer) || node.kind == Primitive::empty) return false;
      if (node.claim != 0 || !node.duals.empty() || node.kind == Primitive::result) return true;
      // A transform's variable is an alias of what that does not watch.
      return is_watched(node) && (!only_moves(node) || node.watchers != node.operands[0]->watchers);
    };
    std::vector<Node*> roots;
    for (const Array& x : outputs) roots.push_back(&Handle::node(x));
    std::unordered_set<const Node*> held;
    for (const Array& x : stored) held.insert(&Handle::node(x));
    engine::GraphLock lock(engine::locks_of(roots));
    for (const engine::Walk walk(roots, is_outside);
         const engine::Walk::Visit& visit : walk.visits) {
      const Node& node = *visit.node;
      const bool is_work =
          !is_watched_by(node, *tracer) && !node.operands.empty() && !only_moves(node);
      if (is_work && visit.is_live_out() && ir::may_store(node.size, node.footprint))
        held.insert(&node);
    }
    lock.unlock();
    return close(outputs,
                 [&](const Node& node) { return is_outside(node) || held.contains(&node); });
  }

 private:
  static bool only_moves(const Node& node) {
    return node.kind == Primitive::view || node.kind == Primitive::reshape;
  }

  const std::shared_ptr<Watcher> own_;
  const std::shared_ptr<Watcher>* const outer_;
  const engine::NotALoop pause_;
};

/// For each node, whether an element costs more to compute than to load, from arrays of its size.
std::vector<bool> costly_nodes(const ir::Graph& graph) {
  constexpr int cost_of_load = 6;
  std::vector<int> costs;
  std::vector<bool> is_costly;
  for (const ir::Node& node : graph.nodes) {
    int cost = node.kind == Primitive::elementwise ? ir::info(node.op).cost : 0;
    if (node.kind == Primitive::reduce || node.kind == Primitive::scan) cost = cost_of_load;
    for (const NodeId x : node.operands) cost += graph[x].size() >= node.size() ? costs[x] : 0;
    costs.push_back(std::min(cost, cost_of_load));
    is_costly.push_back(cost >= cost_of_load);
  }
  return is_costly;
}

/// The topmost nodes that are the same in each step, and repay being stored. None may fail.
std::vector<NodeId> invariants_of(const Closure& step, std::vector<bool> varies) {
  const Body& body = step.body;
  const ir::Graph& graph = body.graph;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Primitive kind = graph[id].kind;
    varies[id] = varies[id] || kind == Primitive::check || kind == Primitive::loop;
  }
  mark_users(graph, varies);
  const std::vector<std::int64_t> footprints = ir::footprints(graph);
  std::vector<bool> is_needed(graph.size());
  const std::vector<bool> is_costly = costly_nodes(graph);
  std::vector<bool> reads_memory;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const int capture = body.sources[id].capture;
    const bool is_number =
        capture != ir::none && Handle::node(step.captures[capture]).kind == Primitive::number;
    reads_memory.push_back(graph[id].kind == Primitive::input && !is_number);
  }
  mark_users(graph, reads_memory);
  std::int64_t largest_state = 0;
  for (const NodeId id : body.outputs) {
    is_needed[id] = true;
    largest_state = std::max<std::int64_t>(largest_state, graph[id].size());
  }
  std::vector<NodeId> invariants;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const ir::Node& node = graph[id];
    if (!is_needed[id] || node.operands.empty()) continue;
    // The passes look for patterns in arithmetic on positions.
    const bool is_whole =
        !ir::is_inexact(node.dtype) && !ir::is_inexact(graph[node.operands[0]].dtype);
    const bool is_free = is_view(node) || node.slots() > 0 ||
                         (!reads_memory[id] && !is_costly[id]) ||
                         (node.kind == Primitive::elementwise && (node.size() == 1 || is_whole));
    // A field that is made from its coordinates has nothing of its size under it.
    const std::int64_t room = std::max(footprints[id], is_costly[id] ? largest_state : 0);
    if (!varies[id] && !is_free && ir::may_store(node.size(), room)) {
      invariants.push_back(id);
    } else {
      for (const NodeId operand : node.operands) is_needed[operand] = true;
    }
  }
  return invariants;
}

Arrays add_loop(const Steps& steps, const Arrays& state, Closure step) {
  int place = engine::anywhere;
  for (NodeId id = 0; id < step.body.graph.size(); ++id) {
    if (step.body.graph[id].kind == Primitive::transfer)
      throw DeviceError("the body of a loop or a branch cannot move an array to another device");
    place = engine::shared(place, step.body.sources[id].place);
  }
  // Inside another body, the loop is part of that even if all its operands come from outside.
  Array count = primitive::placed(steps.count, place);
  if (staging != nullptr && !is_watched_by(Handle::node(count), **staging)) {
    count = primitive::alias(count);
    if (!is_watched_by(Handle::node(count), **staging)) watch(Handle::node(count), *staging);
  }
  finish_step(step.body, state);
  const ir::Node form{Primitive::loop,
                      int64,
                      {},
                      {},
                      {std::ssize(state), steps.most, static_cast<int>(steps.test)}};
  const Arrays operands =
      followed_by(followed_by({&count, 1}, step.captures), followed_by(state, state));
  return primitive::results_like(form, operands,
                                 std::make_shared<const Body>(std::move(step.body)));
}

/// The input that a node is, or is an alias of.
NodeId unaliased(const ir::Graph& graph, NodeId id) {
  while (graph[id].kind == Primitive::reshape && graph[id].attributes.empty() &&
         graph[graph[id].operands[0]].shape == graph[id].shape)
    id = graph[id].operands[0];
  return id;
}

}  // namespace

void finish_step(Body& body, const Arrays& state) {
  auto loop = std::make_shared<ir::LoopBody>(ir::LoopBody{body.graph});
  for (ir::Node& node : loop->graph.nodes) node.liveness = {};
  const auto input = [&](NodeId known, DType dtype, const Shape& shape) {
    return known != ir::none
               ? known
               : loop->graph.add({Primitive::input, dtype, {shape.begin(), shape.end()}});
  };
  loop->counter = input(node_of_argument(body, 0), int64, {});
  loop->parameters.push_back(loop->steps = input(ir::none, int64, {}));
  for (NodeId id = 0; id < body.graph.size(); ++id) {
    if (body.sources[id].capture != ir::none) loop->parameters.push_back(id);
    std::ranges::copy(sites_of(body, id), std::back_inserter(body.sites));
    if (body.graph[id].kind == Primitive::loop)
      body.depth = std::max(body.depth, body.sources[id].body->depth);
  }
  for (std::size_t k = 0; k < state.size(); ++k)
    loop->parameters.push_back(
        input(node_of_argument(body, 1 + k), state[k].dtype(), engine::shape_of(state[k])));
  loop->outputs = body.outputs;
  body.key = engine::encode(*loop);
  body.loop = std::move(loop);
  if (++body.depth > ir::most_nested_loops)
    throw ValueError(fmt::format("loops and branches nest at most {} deep", ir::most_nested_loops));
}

Steps exactly(std::int64_t count) {
  return {primitive::number(count, int64), std::min(count, ir::any_steps)};
}

Closure trace_step(std::int64_t most_steps, const Arrays& arguments, const Step& step,
                   const Arrays& stored) {
  const Staging tracing;
  std::vector<Operand> like{primitive::number(0, int64)};
  for (const Array& x : arguments) like.emplace_back(primitive::same(x));
  Arrays stand_ins;
  for (const Operand& x : tracing.tracer->stand_ins(like)) stand_ins.push_back(detail::as_array(x));
  tracing.tracer->bound(stand_ins[0], 0, std::max<std::int64_t>(most_steps - 1, 0));
  Arrays outputs = step(stand_ins[0], {stand_ins.begin() + 1, stand_ins.end()});
  for (Array& y : outputs) y = primitive::same(y);
  return tracing.close_step(outputs, stored);
}

Arrays take_step(const Closure& step, const Array& counter, const Arrays& state) {
  Instance instance(step);
  instance.bind_arguments(followed_by({&counter, 1}, state));
  return instance.build(step.body.outputs);
}

// What no step changes, and what each would compute alike, is left out of the loop.
Arrays run_loop(const Steps& steps, Arrays state, Closure step) {
  const engine::NotALoop pause;
  for (Array& x : state) x = primitive::same(x);
  if (steps.most <= 0) return state;
  const Body& body = step.body;
  std::vector<std::size_t> changing;
  std::vector<bool> varies(body.graph.size());
  for (std::size_t k = 0; k <= state.size(); ++k) {
    const NodeId own = node_of_argument(body, k);
    const bool is_kept = k == 0 || (steps.test != LoopTest::none && k <= 2);
    if (!is_kept && (state[k - 1].size() == 0 || unaliased(body.graph, body.outputs[k - 1]) == own))
      continue;
    if (k > 0) changing.push_back(k - 1);
    if (own != ir::none) varies[own] = true;
  }
  if (changing.empty()) return state;
  const std::vector<NodeId> invariants =
      steps.most > 1 ? invariants_of(step, varies) : std::vector<NodeId>();
  if (changing.size() == state.size() && invariants.empty())
    return add_loop(steps, state, std::move(step));

  Instance before(step);
  before.bind_arguments(state, 1);
  const Arrays hoisted = before.build(invariants);
  Arrays first;
  std::vector<NodeId> outputs;
  for (const std::size_t k : changing)
    first.push_back(state[k]), outputs.push_back(body.outputs[k]);
  const auto rest = [&](const Array& counter, const Arrays& given) {
    Instance inside(step);
    inside.bind_arguments(followed_by({&counter, 1}, state));
    for (std::size_t k = 0; k < changing.size(); ++k)
      inside.bind_arguments({&given[k], 1}, 1 + changing[k]);
    for (std::size_t k = 0; k < hoisted.size(); ++k) inside.bind(invariants[k], hoisted[k]);
    return inside.build(outputs);
  };
  const Arrays last = add_loop(steps, first, trace_step(steps.most, first, rest, hoisted));
  for (std::size_t k = 0; k < changing.size(); ++k) state[changing[k]] = last[k];
  return state;
}

LoopParts::LoopParts(const ir::Node& form, const Body& step, std::span<const Array> operands)
    : body(step),
      steps{operands[0], form.most_steps(), form.test()},
      captures(followed_by(operands.subspan(1, step.captures), {})),
      state(followed_by(operands.subspan(1 + step.captures, form.slots()), {})) {}

Arrays LoopParts::step(std::span<const Array> with_captures, const Array& counter,
                       const Arrays& from) const {
  Instance instance(body, with_captures);
  instance.bind_arguments(followed_by({&counter, 1}, from));
  return instance.build(body.outputs);
}

void LoopParts::spread(const std::vector<bool>& marked_captures, std::vector<bool>& states,
                       const std::function<bool(const ir::Node&)>& passes) const {
  const ir::LoopBody& loop = *body.loop;
  std::vector<bool> marked(loop.graph.size());
  for (std::size_t k = 0; k < marked_captures.size(); ++k)
    marked[loop.parameters[1 + k]] = marked_captures[k];
  for (std::vector<bool> before; before != states;) {
    before = states;
    for (std::size_t k = 0; k < states.size(); ++k) marked[loop.state(k)] = states[k];
    mark_users(loop.graph, marked, passes);
    for (std::size_t k = 0; k < states.size(); ++k)
      states[k] = states[k] || marked[loop.outputs[k]];
  }
}

void mark_users(const ir::Graph& graph, std::vector<bool>& marked,
                const std::function<bool(const ir::Node&)>& passes) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (passes && !passes(graph[id])) continue;
    for (const NodeId operand : graph[id].operands) marked[id] = marked[id] || marked[operand];
  }
}

Arrays followed_by(std::span<const Array> first, std::span<const Array> second) {
  Arrays all(first.begin(), first.end());
  all.insert(all.end(), second.begin(), second.end());
  return all;
}

}  // namespace weft::transforms
