// Traces the step of a loop, and adds the loop to the pending graph.
#pragma once

#include <functional>

#include "engine/transforms/body.hpp"

namespace weft::transforms {

using ir::LoopTest;

struct Steps {
  Array count;  ///< 0-d int64, which may be negative
  std::int64_t most;
  /// With a test, state 0 says whether to go on, and state 1 counts the steps taken.
  LoopTest test = LoopTest::none;
};

Steps exactly(std::int64_t count);

/// The counter is a 0-d int64 that starts from 0.
using Step = std::function<Arrays(const Array& counter, const Arrays& state)>;

/// A body whose arguments are the counter and then arrays like these. All numbers are captured.
/// Arrays in `stored` are captured, however large they are.
Closure trace_step(std::int64_t most_steps, const Arrays& arguments, const Step& step,
                   const Arrays& stored = {});

/// Gives a step's body what a loop's node needs of it.
void finish_step(Body& body, const Arrays& state);

/// The step's outputs, with these for its arguments.
Arrays take_step(const Closure& step, const Array& counter, const Arrays& state);

/// The last state. The step gives arrays of the state's shapes and dtypes.
Arrays run_loop(const Steps& steps, Arrays state, Closure step);

inline Arrays stage(const Steps& steps, const Arrays& state, const Step& step) {
  return run_loop(steps, state, trace_step(steps.most, state, step));
}

/// The parts of a loop that a rule is given.
struct LoopParts {
  LoopParts(const ir::Node& form, const Body& step, std::span<const Array> operands);

  /// The next state.
  Arrays step(std::span<const Array> with_captures, const Array& counter, const Arrays& from) const;

  /// Adds to the marked states those whose next values depend on a marked state or capture, through
  /// nodes that pass the test.
  void spread(const std::vector<bool>& captures, std::vector<bool>& states,
              const std::function<bool(const ir::Node&)>& passes) const;

  const Body& body;
  Steps steps;
  Arrays captures, state;
};

/// Marks all that is made from the marked nodes, through nodes that pass the test.
void mark_users(const ir::Graph& graph, std::vector<bool>& marked,
                const std::function<bool(const ir::Node&)>& passes = {});

Arrays followed_by(std::span<const Array> first, std::span<const Array> second);

}  // namespace weft::transforms
