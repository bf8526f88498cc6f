// Finds the steps of a loop that never calls `eval`, and evaluates its state at the end of one.
//
// C++ says where a step ends: the same statement assigns the same variable again and again. Cutting
// there makes each step the same graph, so it has one plan, and its updates work in place. The cut
// waits for the next operation, by when the statement's temporaries have gone.
#pragma once

#include "engine/graph/node.hpp"

namespace weft::engine {

/// Makes any cut that is due on this thread.
void end_step();

/// Hears of each new node that has operands, and first does the same.
void follow_loops(detail::Node& node);

/// Assigns, for the user's statement that returns to `site`.
Array& assign(Array& variable, Array&& value, const void* site) noexcept;

/// While one lives, this thread's assignments are the library's own, and end no step.
class NotALoop {
 public:
  NotALoop();
  ~NotALoop();
  NotALoop(const NotALoop&) = delete;
  NotALoop& operator=(const NotALoop&) = delete;
};

}  // namespace weft::engine
