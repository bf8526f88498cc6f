// Divides a kernel's work into tasks, now that its sizes are known. No result depends on how.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "codegen/cpu/schedule.hpp"
#include "codegen/cpu/task.hpp"

namespace weft::codegen {

/// Tasks that may all run at once: every box of the grid, for each part.
struct Stage {
  Phase phase = Phase::main;
  std::vector<std::int64_t> steps;  ///< the size of a box along each grid axis
  std::int64_t parts = 1;
  std::int64_t tasks = 1;
  int workers = 1;
  /// Each task runs `partial`, then `carry` once the task before it has, then `main`.
  bool chained = false;
};

struct Partition {
  std::vector<std::int64_t> extents;  ///< of the grid
  std::vector<Stage> stages;          ///< one after the other
  int workers = 1;                    ///< the most in any stage
  std::int64_t scratch_row_bytes = 0, worker_bytes = 0, shared_bytes = 0;
  bool streams = false;  ///< the outputs are too large to be worth caching
  bool prefetches = false;

  /// Whether it is one task with no scratch, and so would run the kernel at any sizes.
  bool is_whole() const {
    return stages.size() == 1 && stages[0].tasks == 1 && worker_bytes + shared_bytes == 0 &&
           !streams;
  }

  /// Sets the part and the box of a stage's task. Tasks come in row-major order, parts outermost.
  void describe(const Stage& stage, std::int64_t number, Task& task) const;
};

/// What dividing a kernel needs to know of it, at any size.
struct Costs {
  std::vector<int> per_step;  ///< outside all loops, and then in that of each axis
  bool has_pieces = false;    ///< whether its vector loop is cut into any
};
Costs costs_of(const ir::Kernel& kernel, const Schedule& schedule);

/// Whether it is too little work to share among threads.
bool is_small(const ir::Kernel& kernel, const Costs& costs, std::span<const std::int64_t> sizes);

/// `bytes` has the size of each of the kernel's buffers.
Partition partition(const ir::Kernel& kernel, const Schedule& schedule, const Costs& costs,
                    std::span<const std::int64_t> sizes, std::span<const std::int64_t> bytes,
                    int threads);

}  // namespace weft::codegen
