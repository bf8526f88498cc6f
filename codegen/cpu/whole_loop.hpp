// A loop whose kernels are too small to share among threads is compiled as one function.
//
// Its argument is a Task, of which it reads the arguments, the library and the shared scratch. The
// arguments are its step's buffers, numbers and checks. All sizes are compiled in.
#pragma once

#include <optional>
#include <vector>

#include "codegen/cpu/partition.hpp"
#include "ir/plan/plan.hpp"

namespace weft::codegen {

/// A buffer of up to this many bytes is a variable of the function, and may end up in registers.
inline constexpr std::int64_t most_local_bytes = 256;

/// Where a loop's buffers are in its scratch.
struct LoopScratch {
  std::vector<std::optional<std::int64_t>> offsets;  ///< by buffer; nothing if it is elsewhere
  std::int64_t own_bytes = 0;                        ///< after which its steps have theirs
};

/// Whether the buffer works in its operand's own memory for the whole loop.
bool stays_in_operand(const ir::Loop& loop, int buffer);

LoopScratch scratch_of(const ir::Loop& loop);

/// How one of a loop's kernels runs on one thread.
Partition partition_in_loop(const ir::Plan& body, const ir::Step& step, CpuTarget target,
                            int threads = 1);

/// All the scratch that the loop's function needs, or nothing if it is not to have one.
std::optional<std::int64_t> whole_loop_bytes(const ir::Loop& loop, CpuTarget target);

}  // namespace weft::codegen
