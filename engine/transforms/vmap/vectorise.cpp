#include "engine/transforms/vmap/vectorise.hpp"

#include <algorithm>

#include <weft/elementwise.hpp>
#include <weft/reductions.hpp>

#include "engine/eval/loops.hpp"
#include "engine/graph/place.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"
#include "engine/transforms/autodiff/derivatives.hpp"
#include "engine/transforms/stage.hpp"

namespace weft::transforms {
namespace {

using namespace ops;
using ir::NodeId;
using ir::Primitive;

/// Marks the nodes that lead from a state to its next value, if each can leave an element of the
/// batch as it is at less cost than choosing between two whole states.
bool mark_updates(const Body& body, std::size_t state, std::vector<bool>& marked) {
  const ir::Graph& graph = body.graph;
  std::vector<NodeId> chain;
  NodeId id = body.outputs[state];
  for (; graph[id].kind == Primitive::scatter || graph[id].kind == Primitive::update;
       id = graph[id].operands[0])
    chain.push_back(id);
  if (id != body.loop->state(state)) return false;
  for (const NodeId link : chain) marked[link] = true;
  return true;
}

/// `x`, which has a bool for each element of the batch, as it broadcasts to `like`.
Array beside(const Array& x, const Array& like) { return with_trailing(x, like.ndim() - 1); }

/// Counts a batch in `mapped_copies`, for a scope.
class Copies {
 public:
  explicit Copies(std::int64_t size) : outer_(mapped_copies) {
    constexpr std::int64_t many = 1 << 24;
    mapped_copies = std::min(outer_ * std::clamp<std::int64_t>(size, 1, many), many);
  }
  ~Copies() { mapped_copies = outer_; }
  Copies(const Copies&) = delete;
  Copies& operator=(const Copies&) = delete;

 private:
  const std::int64_t outer_;
};

/// Whether each element has a length of its own along a long axis, all of which a batch would take.
bool has_own_long_lengths(const Closure& closure) {
  const Body& body = closure.body;
  constexpr std::int64_t long_axis = 1024;
  const ir::Graph& graph = body.graph;
  std::vector<bool> is_mapped;
  for (const Body::Source& source : body.sources) is_mapped.push_back(source.argument != ir::none);
  mark_users(graph, is_mapped);
  const auto is_positions = [&](NodeId id) {
    const int capture = body.sources[id].capture;
    return capture != ir::none && is_ramp(closure.captures[capture]);
  };
  return std::ranges::any_of(graph.nodes, [&](const ir::Node& x) {
    return x.kind == Primitive::elementwise && x.op == ir::Op::less && x.size() >= long_axis &&
           is_positions(x.operands[0]) && graph[x.operands[1]].size() == 1 &&
           is_mapped[x.operands[1]];
  });
}

std::vector<Mapped> map_in_turn(const Closure& closure, const Arrays& arguments,
                                std::int64_t size) {
  Arrays like;
  for (const NodeId id : closure.body.outputs) {
    const ir::Node& y = closure.body.graph[id];
    like.push_back(constant(0, y.dtype, ir::pinned(y.shape)));
  }
  return one_by_one(size, like, [&](const Array& position) {
    Arrays rows;
    for (const Array& x : arguments) rows.push_back(row_of(x, position));
    Instance instance(closure);
    instance.bind_arguments(rows);
    return instance.build(closure.body.outputs);
  });
}

/// A loop that each element of the batch leaves after its own number of steps.
class Staggered {
 public:
  Staggered(const Batch& batch, const LoopParts& loop)
      : batch_(batch),
        loop_(loop),
        steps_(batch.operands[0]),
        adds_test_(loop.steps.test == LoopTest::none) {}

  Batching::Results run() const {
    const std::int64_t size = batch_.size;
    Arrays first;
    if (adds_test_) first = {constant(true, bool_, {size}), constant(0, int64, {size})};
    for (std::size_t k = 0; k < loop_.state.size(); ++k)
      first.push_back(batch_.whole(1 + loop_.captures.size() + k));
    first[0] = with_steps_left(first[0], constant(0, int64));
    if (batch_.active) first[0] = first[0] & beside(*batch_.active, first[0]);
    const Steps steps{steps_.is_mapped ? max(steps_.array) : steps_.array, loop_.steps.most,
                      LoopTest::each};
    const Arrays last = stage(steps, first, [&](const Array& counter, const Arrays& state) {
      return step(counter, state);
    });
    Batching::Results results;
    for (const Array& x : std::span(last).last(loop_.state.size())) results.push_back({x});
    return results;
  }

 private:
  Array with_steps_left(const Array& goes_on, const Array& done) const {
    return steps_.is_mapped ? goes_on & beside(done < steps_.array, goes_on) : goes_on;
  }

  Arrays step(const Array& counter, const Arrays& state) const {
    const std::span own = std::span(state).last(loop_.state.size());
    std::vector<Mapped> inputs(batch_.operands.begin() + 1,
                               batch_.operands.begin() + 1 + std::ssize(loop_.captures));
    inputs.push_back({counter, false});
    for (const Array& x : own) inputs.push_back({x});

    // A body that already stops each of its own elements needs no more, unless it can fail or hang.
    const bool is_safe =
        loop_.steps.test == LoopTest::each && loop_.body.sites.empty() && loop_.body.depth == 1;
    std::optional<Array> active;
    if (!is_safe) active = joined_to_batch(state[0]);
    std::vector<bool> updates(loop_.body.graph.size()), stays;
    for (std::size_t k = 0; k < own.size(); ++k)
      stays.push_back(is_safe || mark_updates(loop_.body, k, updates));

    Arrays next;
    if (adds_test_) next = {state[0], state[1] + state[0]};
    for (std::size_t k = 0;
         const Mapped& output : vectorise(loop_.body, inputs, batch_.size, active, updates)) {
      const Array y = output.whole(batch_.size);
      next.push_back(stays[k] ? y : where(beside(*active, y), y, own[k]));
      ++k;
    }
    next[0] = with_steps_left(next[0], counter + 1);
    return next;
  }

  static Array joined_to_batch(const Array& goes_on) {
    return goes_on.ndim() == 1
               ? goes_on
               : primitive::reduce(ir::Combine::max, goes_on, only(goes_on.ndim()) - 2, false);
  }

  const Batch& batch_;
  const LoopParts& loop_;
  const Mapped& steps_;
  const bool adds_test_;
};

}  // namespace

std::vector<Mapped> vectorise(const Body& body, std::span<const Mapped> inputs, std::int64_t size,
                              const std::optional<Array>& active,
                              const std::vector<bool>& update_state) {
  const engine::NotALoop pause;

  std::vector<std::vector<Mapped>> made(body.graph.size());
  for (NodeId id = 0; id < body.graph.size(); ++id) {
    const ir::Node& node = body.graph[id];
    const Body::Source& source = body.sources[id];
    Batch batch{node, source, {}, size, active, !update_state.empty() && update_state[id]};
    for (const NodeId operand : node.operands) batch.operands.push_back(made[operand].front());
    if (source.capture != ir::none || source.argument != ir::none) {
      made[id] = {
          inputs[source.capture != ir::none ? source.capture : body.captures + source.argument]};
    } else if (node.kind == Primitive::result) {
      const bool is_built = body.graph[node.operands[0]].slots() > 0;
      made[id] = {is_built ? made[node.operands[0]][node.attributes[0]] : batch.operands[1]};
    } else if (std::ranges::any_of(batch.operands, &Mapped::is_mapped)) {
      made[id] = derivatives_of(node).batch(batch);
    } else {
      Arrays operands;
      for (const Mapped& x : batch.operands) operands.push_back(x.array);
      for (Array& y : build_node(body, id, operands)) made[id].push_back({std::move(y), false});
    }
  }
  std::vector<Mapped> outputs;
  for (const NodeId id : body.outputs) outputs.push_back(made[id].front());
  return outputs;
}

std::vector<Mapped> vectorise(const Function& f, const Arrays& arguments, std::int64_t size) {
  Closure closure;
  {
    const Tracing tracing;
    const Copies copies(size);
    std::vector<Operand> like;
    for (const Array& x : arguments)
      like.emplace_back(constant_beside(x, 0, x.dtype(), std::span(shape_of(x)).subspan(1)));
    Arrays stand_ins;
    for (const Operand& x : tracing.tracer->stand_ins(like))
      stand_ins.push_back(detail::as_array(x));
    Arrays outputs = f(stand_ins);
    for (Array& y : outputs) require_fixed("vmap", y), y = primitive::same(y);
    closure = tracing.close(outputs);
  }
  const auto is_on_host = [](const Array& x) {
    return engine::resolved(engine::place_of(x)) == runtime::on_host;
  };
  if (size > 1 && std::ranges::all_of(arguments, is_on_host) && has_own_long_lengths(closure))
    return map_in_turn(closure, arguments, size);
  std::vector<Mapped> inputs;
  for (const Array& x : closure.captures) inputs.push_back({x, false});
  for (const Array& x : arguments) inputs.push_back({primitive::same(x)});
  if (size > 0) return vectorise(closure.body, inputs, size);

  std::vector<Mapped> outputs;
  for (const NodeId id : closure.body.outputs) {
    const ir::Node& y = closure.body.graph[id];
    const Body::Source& source = closure.body.sources[id];
    outputs.push_back(
        source.capture != ir::none
            ? inputs[source.capture]
            : Mapped{primitive::placed(constant(0, y.dtype, stacked(0, ir::pinned(y.shape))),
                                       source.place)});
  }
  return outputs;
}

Batching::Results vectorise_loop(const Batch& batch) {
  Arrays operands;
  std::vector<bool> captures, states;
  for (const Mapped& x : batch.operands) operands.push_back(x.array);
  const LoopParts loop(batch.form, *batch.source.body, operands);
  for (std::size_t k = 0; k < loop.captures.size() + loop.state.size(); ++k)
    (k < loop.captures.size() ? captures : states).push_back(batch.operands[1 + k].is_mapped);
  loop.spread(captures, states, {});
  const bool may_fail_or_hang = !loop.body.sites.empty() || loop.body.depth > 1;
  if (batch.operands[0].is_mapped || (loop.steps.test != LoopTest::none && states[0]) ||
      (batch.active && may_fail_or_hang))
    return Staggered(batch, loop).run();

  Arrays first;
  for (std::size_t k = 0; k < states.size(); ++k)
    first.push_back(states[k] ? batch.whole(1 + captures.size() + k) : loop.state[k]);
  const Arrays last = stage(loop.steps, first, [&](const Array& counter, const Arrays& state) {
    std::vector<Mapped> inputs(batch.operands.begin() + 1,
                               batch.operands.begin() + 1 + std::ssize(captures));
    inputs.push_back({counter, false});
    for (std::size_t k = 0; k < state.size(); ++k) inputs.push_back({state[k], states[k]});
    Arrays next;
    for (const Mapped& y : vectorise(loop.body, inputs, batch.size))
      next.push_back(states[next.size()] ? y.whole(batch.size) : y.array);
    return next;
  });
  Batching::Results results;
  for (std::size_t k = 0; k < last.size(); ++k) results.push_back({last[k], states[k]});
  return results;
}

}  // namespace weft::transforms
