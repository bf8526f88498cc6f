// A loop whose steps each run a plan, and the way in which its state passes from one to the next.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ir/graph/graph.hpp"
#include "ir/passes/memory.hpp"

namespace weft::ir {

struct Plan;

/// Its buffers are the body's, and perhaps more. An operand is a place among its step's buffers.
struct Loop {
  /// A step finds the state in the buffer `from`, and leaves it in `to`.
  struct Carry {
    int operand, from, to;
    DType dtype;
  };

  /// The buffer whose first memory this one has after so many steps.
  int memory_at(int buffer, std::int64_t steps) const;
  /// After so many steps every buffer has its first memory again. Capped at 2^20.
  std::int64_t period() const;

  std::shared_ptr<const Plan> body;
  std::vector<std::int64_t> bytes{};  ///< by buffer
  std::vector<int> operands{};        ///< by buffer: the one whose memory it starts with, or `none`
  std::vector<int> donors{};          ///< by buffer: the one whose memory it has in the next step
  std::vector<Carry> carries{};

  int steps_operand = none;     ///< that holds the number of steps; or else
  NodeId steps_number = none;   ///< the origin of that number
  bool tests = false;           ///< it also ends once all of its first state is false
  int depth = 0;                ///< how many loops are around it
  bool is_specialised = false;  ///< it may be compiled as a whole, for these very sizes
};

/// Fills in the loop's buffers, given those of its body's plan, and where that leaves each state.
void bind_buffers(Loop& loop, const LoopBody& body, std::span<const Buffer> buffers,
                  std::span<const int> results);

}  // namespace weft::ir
