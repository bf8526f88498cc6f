// Finds the steps of a loop that never calls `eval`, and evaluates its state at the end of one.
//
// C++ says where a step ends: the same statement assigns the same variable again and again. Cutting
// there makes each step the same graph, so it has one plan, and its updates work in place. The cut
// waits for the next operation, by when the statement's temporaries have gone.
#pragma once

#include <algorithm>

#include "engine/graph/node.hpp"

namespace weft::engine {

/// What this thread is to evaluate before its next operation.
enum class Due : std::uint8_t { nothing, readers, fused_steps, each_step };
inline thread_local constinit Due due = Due::nothing;

/// How many nodes with operands this thread has made.
inline thread_local constinit std::uint64_t operations = 0;

void evaluate_due();

inline void end_step() {
  if (due != Due::nothing) evaluate_due();
}

/// A reader this many times smaller than an array of so many bytes is not to keep it alive.
inline constexpr std::int64_t least_shrinkage = 8, least_large_bytes = 1 << 16;
void note_small_reader(detail::Node& node);

/// Hears of each new node that has operands.
inline void follow_loops(detail::Node& node) {
  using detail::StateUse;
  end_step();
  ++operations;
  StateUse use = StateUse::none;
  bool shrinks = false;
  for (const detail::Node* x : node.operands) {
    const StateUse own = x->state_use.load(std::memory_order_relaxed);
    if (own == StateUse::none) continue;
    // Steps that are costly gain nothing from fusing, which makes each wait for the one before.
    const bool is_pointwise = own != StateUse::other && ir::is_pointwise(node.kind) &&
                              x->size == node.size && info(node.op).cost <= 8;
    use = std::max(use, is_pointwise ? StateUse::pointwise : StateUse::other);
    shrinks =
        shrinks || (least_shrinkage * node.size <= x->size && x->bytes() >= least_large_bytes);
  }
  node.state_use.store(use, std::memory_order_relaxed);
  if (shrinks) note_small_reader(node);
}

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
