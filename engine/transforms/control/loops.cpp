// `fori_loop`, `while_loop` and `scan`, which are all one primitive.
#include <algorithm>

#include <weft/elementwise.hpp>
#include <weft/loops.hpp>
#include <weft/print.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/numbers.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/run_time_slice.hpp"
#include "engine/operands/views.hpp"
#include "engine/transforms/control/state_checks.hpp"
#include "engine/transforms/stage.hpp"

namespace weft::detail {
namespace {

using namespace ops;
using namespace transforms;

/// A loop's first state and its traced body, whose outputs are the next state and then any others.
struct TracedLoop {
  Arrays state;
  Closure step;
};

/// Gives the next state, and other outputs.
using LoopFunction = std::function<std::pair<Flat, Arrays>(const Array& counter, Flat state)>;

// A number in the state takes the dtype that the body gives it, as it would in a plain loop.
TracedLoop trace_body(const char* name, std::int64_t most_steps, const Flat& first,
                      const LoopFunction& body) {
  Arrays state = first.arrays();
  std::vector<bool> is_number;
  for (const Array& x : state) require_fixed(name, x), is_number.push_back(is_weakly_typed(x));
  for (;;) {
    bool is_settled = true;
    Closure step = trace_step(most_steps, Arrays(state), [&](const Array& counter, Arrays given) {
      for (std::size_t k = 0; k < given.size(); ++k)
        given[k] = is_number[k] ? weakly_typed(given[k]) : given[k];
      auto [next, others] = body(counter, first.with(given));
      Arrays outputs = next.arrays();
      for (std::size_t k = 0; k < std::min(given.size(), outputs.size()); ++k) {
        const DType dtype = outputs[k].dtype();
        if (is_number[k] && (dtype != given[k].dtype() || !is_weakly_typed(outputs[k])) &&
            promote_weak(dtype, given[k].dtype()) == dtype) {
          is_number[k] = is_weakly_typed(outputs[k]), is_settled = false;
          state[k] = to_array(name, state[k], dtype);
        } else if (is_weakly_typed(outputs[k]) &&
                   promote_weak(given[k].dtype(), dtype) == given[k].dtype()) {
          outputs[k] = to_array(name, outputs[k], given[k].dtype());
        }
      }
      if (is_settled)
        require_alike(name, first.with(given), "before a step", next.with(outputs), "after it");
      return followed_by(outputs, others);
    });
    if (is_settled) return {std::move(state), std::move(step)};
  }
}

/// The counter of a loop from `lower` to `upper`, whose range is then known.
Array offset_counter(const Array& counter, const Affine& lower, const Affine& upper) {
  const auto low = static_cast<std::int64_t>(lower.range().low),
             high = static_cast<std::int64_t>(upper.range().high - 1);
  Array i = counter;
  if (lower.constant() != 0)
    i = i + (lower.constant() ? primitive::number(low, int64) : lower.array());
  // Under `vmap`, an element that has finished goes on counting.
  if (!lower.constant()) i = minimum(i, high);
  i = weakly_typed(i);
  static_cast<Tracer&>(**staging).bound(i, low, std::max(low, high));
  return i;
}

}  // namespace

Flat stage_fori(const Operand& from, const Operand& to,
                const std::function<Flat(const Array&, Flat)>& body, Flat first) {
  const Affine lower = bound_of("fori_loop", from), upper = bound_of("fori_loop", to),
               count = upper - lower;
  const Affine::Wide widest = upper.range().high - lower.range().low;
  const auto most = static_cast<std::int64_t>(std::clamp<Affine::Wide>(widest, 0, ir::any_steps));
  if (lower.constant() && upper.constant() && widest > ir::any_steps)
    fail<ValueError>("fori_loop", "a loop takes at most 2^48 steps");
  if (most == 0) {
    Arrays state = first.arrays();
    for (Array& x : state) x = is_weakly_typed(x) ? x : primitive::same(x);
    return first.with(std::move(state));
  }
  // Bounds that are far apart the wrong way round must not wrap.
  const Array steps = count.constant() ? primitive::number(*count.constant(), int64)
                                       : minimum((greatest(upper, lower) - lower).array(), most);
  const std::int64_t bound = std::min(most, count.constant().value_or(most));
  auto [state, step] = trace_body("fori_loop", bound, first, [&](const Array& counter, Flat x) {
    return std::pair(body(offset_counter(counter, lower, upper), std::move(x)), Arrays());
  });
  first.leaves.clear();
  return first.with(run_loop({steps, bound}, std::move(state), std::move(step)));
}

Flat stage_while(const std::function<Array(Flat)>& condition, const FlatFunction& body,
                 Flat first) {
  const auto [state, step] = trace_body(
      "while_loop", ir::any_steps, first,
      [&](const Array& /*counter*/, Flat x) { return std::pair(body(std::move(x)), Arrays()); });
  const Closure test = trace_step(1, state, [&](const Array& /*counter*/, const Arrays& x) {
    return Arrays{as_condition("while_loop", condition(first.with(x)))};
  });
  const Array zero = constant(0, int64);
  const Arrays start = followed_by(Arrays{take_step(test, zero, state)[0], zero}, state);
  const Arrays last =
      stage({exactly(ir::any_steps).count, ir::any_steps, LoopTest::whole}, start,
            [&](const Array& counter, const Arrays& x) {
              const Arrays next = take_step(step, counter, {x.begin() + 2, x.end()});
              return followed_by(Arrays{take_step(test, counter, next)[0], x[1] + 1}, next);
            });
  return first.with({last.begin() + 2, last.end()});
}

FlatPair stage_scan(const std::function<FlatPair(Flat, Flat)>& body, Flat first, const Flat& xs,
                    Direction direction) {
  const Arrays inputs = xs.arrays();
  if (inputs.empty())
    fail<ValueError>("scan", "needs an array to go along; pass arange(steps), or use fori_loop");
  for (const Array& x : inputs) {
    require_fixed("scan", x);
    if (x.ndim() == 0)
      fail<ShapeError>("scan", "needs arrays of rank 1 or more to go along, not shape ()");
    if (x.shape(0) != inputs[0].shape(0))
      fail<ShapeError>("scan", "shapes {} and {} differ along their first axis", inputs[0].shape(),
                       x.shape());
  }
  const std::int64_t length = inputs[0].shape(0);
  const auto row_at = [&](const Array& counter) {
    return direction == Direction::forward ? counter : length - 1 - counter;
  };

  Flat ys;
  const auto [state, step] =
      trace_body("scan", length, first, [&](const Array& counter, Flat carry) {
        Arrays rows;
        for (const Array& x : inputs) rows.push_back(row_of(x, row_at(counter)));
        auto [next, y] = body(std::move(carry), xs.with(std::move(rows)));
        Arrays outputs = y.arrays();
        for (const Array& output : outputs) require_fixed("scan", output);
        ys.layout = std::move(y.layout);
        return std::pair(std::move(next), std::move(outputs));
      });
  Arrays all = state;
  for (const ir::NodeId id : std::span(step.body.outputs).subspan(state.size())) {
    const ir::Node& y = step.body.graph[id];
    const Shape shape = stacked(length, ir::pinned(y.shape));
    checked_size("scan", shape);
    all.push_back(primitive::unset(shape, y.dtype));
  }
  const Arrays last = stage(exactly(length), all, [&](const Array& counter, const Arrays& x) {
    Arrays next = take_step(step, counter, x);
    for (std::size_t k = state.size(); k < x.size(); ++k)
      next[k] = with_row(x[k], row_at(counter), next[k]);
    return next;
  });
  const auto split = last.begin() + std::ssize(state);
  return {first.with({last.begin(), split}), ys.with({split, last.end()})};
}

}  // namespace weft::detail
