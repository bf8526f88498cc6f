// Takes several steps of a stencil on each block of its arrays, while that is in the cache.
//
// Each kernel is cut into the same number of blocks, and a block may touch only what lies within
// half a block of its own part of each array that is written. So a kernel can run a block as soon
// as the kernel before has run the next one, and the results have the same bits. A thread takes a
// few steps' kernels down the arrays together, and the next thread follows it with the next steps.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "codegen/cpu/partition.hpp"
#include "engine/backend/interpreter.hpp"
#include "ir/plan/plan.hpp"

namespace weft::engine::cpu {

class Wavefront {
 public:
  /// Nothing if the loop's steps cannot share the cache, or have no need to.
  static std::optional<Wavefront> plan(const ir::Loop& loop,
                                       std::span<const codegen::Partition> partitions,
                                       CpuTarget target, int threads);

  /// Runs one of the body's kernels in one step, over a range of its first axis.
  using Launch =
      std::function<void(std::int64_t step, std::size_t kernel, codegen::Task::Range range)>;

  /// False, with nothing done, if the steps are too few for the threads.
  bool run(std::int64_t steps, const Launch& launch, const StopFlag& stop) const;

 private:
  /// For each kernel, the range of each block, which may be empty.
  std::vector<std::vector<codegen::Task::Range>> ranges_;
  std::int64_t blocks_ = 0, most_stages_ = 0;
  int threads_ = 1;
};

}  // namespace weft::engine::cpu
