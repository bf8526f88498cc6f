// The shape of a kernel's loops on the CPU.
//
// It is a pure function of the kernel and the target. The compiler module emits loops from it, and
// the engine works it out again to launch them, so a cached kernel needs nothing but its code.
#pragma once

#include <cstdint>
#include <vector>

#include "codegen/cpu/siblings.hpp"
#include "codegen/cpu/vectorise.hpp"
#include "ir/kernel/kernel.hpp"
#include "target/cpu_target.hpp"

namespace weft::codegen {

/// How threads share a scatter's target. None uses atomics, and each keeps the kernel's order.
enum class Sharing : std::uint8_t {
  apart,       ///< the outer axes never meet in the target, and are divided as a map's are
  none,        ///< one thread applies every update
  chunks,      ///< each chunk of the updates has a private copy, and the copies are joined in turn
  owned,       ///< each thread owns a range of the target, and skips updates outside it
  owned_rows,  ///< the same for whole rows, which are picked out first and prefetched
};

struct Schedule {
  int vector_axis = ir::none;  ///< of the grid
  int width = 1;
  /// The vector loop is innermost, and sweeps a row of accumulators for each step of a reduction or
  /// scan. That reads memory in order, where one vector walking down a column would not.
  bool columns = false;
  std::int64_t most_columns = 0;
  /// The steps of a reduction that one such sweep takes, in their order. With several, the
  /// accumulators are loaded less often, and the hardware fetches several rows at once.
  int rows_in_sweep = 1;
  /// Rows are short and their steps cheap, so a mask would cost more than the steps that it saves.
  bool scalar_tail = false;
  /// Short rows all have the same pieces, so the vector loop goes round a loop over a few rows.
  bool in_strips = false;

  std::vector<Siblings> reductions;  ///< each after those that it reads
  /// The values of a rescue that runs only once its sum has overflowed, up to the `select` of it.
  std::vector<bool> deferred;
  std::vector<ir::ValueId> cached;  ///< costly values that several loops over a row share

  ir::AxisSet divided = 0;    ///< the grid axes that a task's box applies to
  int transposed = ir::none;  ///< an access is contiguous along this axis, and not the vector axis
  bool split = false, tiled = false;
  bool may_stream = false;
  Sharing sharing = Sharing::apart;
  bool queues = false;  ///< a scatter skips some lanes, and queues up the others

  int scratch_rows = 0;  ///< for each thread
};

/// How many rows an `owned_rows` scatter picks from at a time, and how far ahead it prefetches.
inline constexpr std::int64_t rows_picked = 1024, rows_ahead = 8;
/// The same for single updates. A scratch row has room for both, and for a point's vectors after
/// them.
inline constexpr std::int64_t updates_queued = 512, updates_ahead = 24, queue_room = 768;

Schedule schedule(const ir::Kernel& kernel, CpuTarget target);

/// Whether a tiled scan keeps a tile's results between its phases, which costs less than a second
/// scan in the wide dtype.
inline bool keeps_tile(const ir::Value& scan) {
  return scan.order.tiled && scan.order.lanes > 1 && ir::rounds(scan.combine, scan.dtype);
}

}  // namespace weft::codegen
