// Finds the steps of a loop that never calls `eval`, and evaluates its state at the end of one.
//
// C++ says where a step ends: a variable is assigned again and again. Cutting there makes each step
// the same graph, so it has one plan, and its updates work in place. The cut waits for the next
// operation, by when the statement's temporaries have gone.
#pragma once

#include "engine/graph/node.hpp"

namespace weft::engine {

/// Hears of each new node that has operands, and first makes any cut that is due on this thread.
void follow_loops(detail::Node& node);

/// While one lives, this thread's assignments are the library's own, and end no step.
class NotALoop {
 public:
  NotALoop();
  ~NotALoop();
  NotALoop(const NotALoop&) = delete;
  NotALoop& operator=(const NotALoop&) = delete;
};

}  // namespace weft::engine
