#include "engine/transforms/autodiff/reverse_loop.hpp"

#include <algorithm>
#include <cmath>

#include <weft/elementwise.hpp>

#include "engine/graph/choices.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"
#include "engine/transforms/batching.hpp"
#include "ir/passes/loops.hpp"

namespace weft::transforms {
namespace {

using namespace ops;
using ir::NodeId;

/// What the records of a segment may take, and the checkpoints as much again; or else so many
/// states.
constexpr std::int64_t most_bytes = std::int64_t{100} << 20, least_room = 16;
/// A loop that may well be short gets a quarter of that, and at most so many steps in a segment,
/// and so many checkpoints.
constexpr std::int64_t unknown_room = 64;

/// The nodes of the backward step to record, so that it needs nothing else of the state.
class Residuals {
 public:
  Residuals(const Body& backward, std::size_t states)
      : body_(backward), is_backward_(backward.graph.size()) {
    for (NodeId id = 0; id < graph().size(); ++id)
      is_backward_[id] = std::cmp_greater(backward.sources[id].argument, states);
    mark_users(graph(), is_backward_);
    for (std::size_t k = 0; k < states; ++k) {
      if (const NodeId id = node_of_argument(backward, 1 + k);
          id != ir::none && !take_readers_of(id))
        nodes_.push_back(id);
    }

    std::ranges::sort(nodes_);
    nodes_.erase(std::unique(nodes_.begin(), nodes_.end()), nodes_.end());
  }

  const std::vector<NodeId>& nodes() const { return nodes_; }

 private:
  const ir::Graph& graph() const { return body_.graph; }

  /// Takes the small nodes through which alone the step reads a state, if there are such.
  bool take_readers_of(NodeId state) {
    std::vector<bool> is_large(graph().size());
    is_large[state] = true;
    std::vector<NodeId> readers;
    std::int64_t bytes = 0;
    for (NodeId id = state + 1; id < graph().size(); ++id) {
      const ir::Node& node = graph()[id];
      if (std::ranges::none_of(node.operands, [&](NodeId x) -> bool { return is_large[x]; }))
        continue;
      if (is_backward_[id] || node.slots() > 0 || node.kind == ir::Primitive::result) return false;
      is_large[id] = 4 * node.size() > graph()[state].size();
      if (!is_large[id]) readers.push_back(id), bytes += node.bytes();
    }
    if (2 * bytes > graph()[state].bytes() ||
        std::ranges::any_of(body_.outputs, [&](NodeId id) -> bool { return is_large[id]; }))
      return false;
    nodes_.insert(nodes_.end(), readers.begin(), readers.end());
    return true;
  }

  const Body& body_;
  std::vector<bool> is_backward_;
  std::vector<NodeId> nodes_;
};

std::int64_t bytes_of(const Arrays& arrays) {
  std::int64_t bytes = 0;
  for (const Array& x : arrays) bytes += x.size() * itemsize(x.dtype());
  return bytes;
}

class Reversal {
 public:
  Reversal(const LoopParts& loop, const Closure& backward)
      : loop_(loop),
        backward_(backward),
        residuals_(Residuals(backward.body, loop.state.size()).nodes()) {
    const ir::LoopBody& forward = *loop.body.loop;
    const std::vector<bool> is_read = needed_by(backward.body.graph, residuals_);
    std::vector<bool> live;
    for (std::size_t k = 0; k < loop.state.size(); ++k) {
      const NodeId id = node_of_argument(backward.body, 1 + k);
      live.push_back(id != ir::none && is_read[id]);
    }
    find_needed_state(forward, live);
    for (std::size_t k = 0; k < live.size(); ++k) {
      if (live[k])
        needed_.push_back(k), first_.push_back(loop.state[k]),
            outputs_.push_back(loop.body.outputs[k]);
    }
  }

  Arrays run(const Array& steps, Arrays carried) const {
    const std::int64_t most = loop_.steps.most, state_bytes = bytes_of(first_);
    std::int64_t record_bytes = 0;
    for (const NodeId id : residuals_) record_bytes += backward_.body.graph[id].bytes();
    if (most == 1)
      return stage({steps, 1}, carried, [&](const Array& counter, const Arrays& x) {
        return take_step(backward_, counter, followed_by(loop_.state, x));
      });
    if (residuals_.empty()) return segment(zero(), {steps, most}, first_, std::move(carried));

    if (engine::choices.sizes_are_free) {
      return most <= 2 * unknown_room
                 ? segment(zero(), {steps, most}, first_, std::move(carried))
                 : from_checkpoints(steps, unknown_room, unknown_room, std::move(carried));
    }
    const bool is_unknown = most >= ir::any_steps;
    const std::int64_t share = most_bytes / mapped_copies / (is_unknown ? 4 : 1),
                       room = std::max(share, least_room * state_bytes);
    if (!is_unknown && most <= std::max(share, 2 * state_bytes) / record_bytes)
      return segment(zero(), {steps, most}, first_, std::move(carried));
    // Two levels take the least memory where each takes half of it.
    const double balanced =
        std::ceil(std::sqrt(static_cast<double>(most) * static_cast<double>(state_bytes) /
                            static_cast<double>(record_bytes)));
    const std::int64_t length = std::clamp<std::int64_t>(
        std::min(room / record_bytes,
                 is_unknown ? unknown_room : static_cast<std::int64_t>(balanced)),
        1, most);
    const std::int64_t checkpoints =
        std::min(room / state_bytes, is_unknown ? unknown_room : ir::divide_up(most, length));
    return from_checkpoints(steps, length, std::max<std::int64_t>(checkpoints, 2),
                            std::move(carried));
  }

 private:
  static Array zero() { return constant(0, int64); }

  /// Under `vmap` an element that has finished goes on counting, and its positions are trusted.
  static Array within(const Array& position, std::int64_t count) {
    return clip(position, 0, count - 1);
  }

  void bind_state(Instance& instance, const Array& counter, std::span<const Array> state) const {
    instance.bind_arguments({&counter, 1});
    for (std::size_t k = 0; k < needed_.size(); ++k)
      instance.bind_arguments(state.subspan(k, 1), 1 + needed_[k]);
  }

  /// The state after more steps, followed by the `records`, with a row filled for each step.
  Arrays advance(const Array& start, const Steps& steps, const Arrays& state,
                 const Arrays& records = {}) const {
    return stage(steps, followed_by(state, records), [&](const Array& done, const Arrays& x) {
      const Array counter = within(start + done, loop_.steps.most);
      Instance forward(loop_.body, loop_.captures), backward(backward_);
      bind_state(forward, counter, x), bind_state(backward, counter, x);
      Arrays next = forward.build(outputs_);
      if (records.empty()) return next;
      for (const Array& residual : backward.build(residuals_))
        next.push_back(with_row(x[next.size()], done, residual));
      return next;
    });
  }

  /// Takes `carried` back over the steps that follow `start`, given the state there.
  Arrays segment(const Array& start, const Steps& steps, const Arrays& state,
                 Arrays carried) const {
    Arrays records;
    for (const NodeId id : residuals_) {
      const ir::Node& node = backward_.body.graph[id];
      records.push_back(primitive::unset(stacked(steps.most, ir::pinned(node.shape)), node.dtype));
    }
    records = followed_by(
        std::span<const Array>(advance(start, steps, state, records)).subspan(state.size()), {});
    return stage(steps, carried, [&](const Array& done, const Arrays& x) {
      const Array row = within(steps.count - 1 - done, steps.most),
                  counter = within(start + row, loop_.steps.most);
      Instance backward(backward_);
      backward.bind_arguments({&counter, 1});
      backward.bind_arguments(x, 1 + loop_.state.size());
      for (std::size_t k = 0; k < records.size(); ++k)
        backward.bind(residuals_[k], row_of(records[k], row));
      return backward.build(backward_.body.outputs);
    });
  }

  /// How far to go before the next checkpoint, by Griewank's binomial rule: `free` checkpoints
  /// serve C(free + r, r) segments if each step may be taken r times.
  static Array distance(const Array& left, const Array& free, std::int64_t length) {
    const Array segments = astype(left, float64) / length, room = astype(free, float64);
    Array served = room + 1, repeats = constant(1, float64);
    for (int r = 2; r <= 8; ++r) {
      repeats = repeats + (segments > served);
      served = served * (room + r) / r;
    }
    const Array whole = maximum(astype(segments * repeats / (room + repeats), int64), 1) * length;
    return where(free > 1, minimum(whole, left - 1), left - length);
  }

  /// Each turn starts from the newest checkpoint. It undoes the steps from there to `end` if they
  /// are one segment, and otherwise goes on to make another checkpoint.
  Arrays from_checkpoints(const Array& steps, std::int64_t length, std::int64_t room,
                          Arrays carried) const {
    Arrays stack;
    for (const Array& x : followed_by(Arrays{zero()}, first_))
      stack.push_back(
          with_row(primitive::unset(stacked(room + 1, shape_of(x)), x.dtype()), zero(), x));
    enum : std::uint8_t { goes_on, turns, top, end, count };
    const Arrays first =
        followed_by(followed_by(Arrays{steps > 0, zero(), zero(), steps}, stack), carried);
    const std::int64_t most_turns = room * length >= loop_.steps.most ? 2 * room : ir::any_steps;

    const Arrays last =
        stage({exactly(most_turns).count, most_turns, LoopTest::whole}, first,
              [&](const Array& /*counter*/, const Arrays& x) {
                const std::span saved = std::span(x).subspan(count, stack.size());
                const Array place = within(x[top], room), start = row_of(saved[0], place),
                            left = x[end] - start, is_last = left <= length;
                Arrays state;
                for (const Array& rows : saved.subspan(1)) state.push_back(row_of(rows, place));
                const Arrays undone = segment(start, {where(is_last, left, 0), length}, state,
                                              followed_by(std::span(x).last(carried.size()), {}));

                const Array ahead = where(is_last, 0, distance(left, room - 1 - place, length));
                const Arrays reached = followed_by(
                    Arrays{start + ahead}, advance(start, {ahead, loop_.steps.most}, state));
                const Array next_top = where(is_last, place - 1, place + 1);
                Arrays next{next_top >= 0, x[turns] + 1, next_top, where(is_last, start, x[end])};
                for (std::size_t k = 0; k < saved.size(); ++k)
                  next.push_back(with_row(saved[k], place + 1, reached[k]));
                return followed_by(next, undone);
              });
    return followed_by(std::span(last).last(carried.size()), {});
  }

  const LoopParts& loop_;
  const Closure& backward_;
  const std::vector<NodeId> residuals_;
  std::vector<std::size_t> needed_;  ///< the states that those are computed from
  Arrays first_;                     ///< their first values
  std::vector<NodeId> outputs_;      ///< and their next
};

}  // namespace

Arrays run_backwards(const LoopParts& loop, const Array& steps, const Closure& backward,
                     Arrays carried) {
  return Reversal(loop, backward).run(steps, std::move(carried));
}

}  // namespace weft::transforms
