#include "codegen/cpu/partition.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/cpu/vectorise.hpp"
#include "ir/kernel/strides.hpp"

namespace weft::codegen {
namespace {

using ir::Action;
using ir::divide_up;
using ir::has;

/// In the units of `ir::cost_of`. Less than this does not repay handing it to another thread.
constexpr double least_task_work = 1 << 16;
/// Of a load that takes an instruction, and often a cache line, for each lane.
constexpr int lane_load_cost = 8;
constexpr int tasks_per_thread = 16;
/// Each owner of a scatter's target reads all of the indices, so more gain little.
constexpr int most_owners = 8;
constexpr std::int64_t least_prefetched_bytes = std::int64_t{4} << 20;
constexpr std::int64_t least_streamed_bytes = std::int64_t{12} << 20;
/// Streaming a row of this length saves about what one seam in it costs.
constexpr std::int64_t least_seamed_row_bytes = std::int64_t{12} << 10;
/// A multiple of every vector's width, and of a cache line.
constexpr std::int64_t granule = 64;
constexpr std::int64_t tile_points = 16384;

std::int64_t round_up(std::int64_t x, std::int64_t unit) { return divide_up(x, unit) * unit; }

double likely_steps(const ir::Kernel& kernel, int axis, std::span<const std::int64_t> sizes) {
  const std::int64_t most = kernel.axes[axis].extent.in(sizes);
  if (axis == kernel.loop_axis) return static_cast<double>(most < ir::any_steps ? most : 32);
  return static_cast<double>(most) * (kernel.axes[axis].limit != ir::none ? 0.4 : 1);
}

double work_of(const ir::Kernel& kernel, const Costs& costs, std::span<const std::int64_t> sizes) {
  double total = 0;
  for (int k = 0; k < std::ssize(costs.per_step); ++k) {
    double work = costs.per_step[k];
    for (int axis = k - 1; axis != ir::none; axis = kernel.axes[axis].parent)
      work *= likely_steps(kernel, axis, sizes);
    total += work;
  }
  return total;
}

class Partitioner {
 public:
  Partitioner(const ir::Kernel& kernel, const Schedule& schedule, const Costs& costs,
              std::span<const std::int64_t> sizes, std::span<const std::int64_t> bytes, int threads)
      : kernel_(kernel),
        schedule_(schedule),
        costs_(costs),
        sizes_(sizes),
        bytes_(bytes),
        threads_(threads) {
    for (int axis = 0; axis < kernel.grid; ++axis) result_.extents.push_back(extent(axis));
    const double most = threads == 1 ? 1 : threads * tasks_per_thread;
    pieces_ = static_cast<std::int64_t>(
        std::clamp(work_of(kernel, costs, sizes) / least_task_work, 1.0, most));
  }

  Partition run() {
    if (schedule_.tiled) {
      add_tiles();
    } else if (schedule_.split) {
      add_split_reductions();
    } else if (kernel_.action() == Action::scatter) {
      add_scatter();
    } else if (kernel_.action() == Action::pack) {
      add(Phase::partial, boxes(pieces_), 1);
      add(Phase::main, result_.extents, 1);
    } else {
      add(Phase::main, boxes(pieces_), 1);
    }
    size_scratch_rows();
    result_.streams = streams();
    result_.prefetches = std::reduce(bytes_.begin(), bytes_.end()) >= least_prefetched_bytes;
    return std::move(result_);
  }

 private:
  std::int64_t extent(int axis) const { return kernel_.axes[axis].extent.in(sizes_); }

  /// The points of the first `count` grid axes, with rows padded to whole vectors.
  std::int64_t padded_points(int count) const {
    std::int64_t points = 1;
    for (int axis = 0; axis < count; ++axis) {
      points *= round_up(extent(axis), axis == schedule_.vector_axis ? schedule_.width : 1);
    }
    return points;
  }

  /// A transposed read holds a cache line for each column of its tile. Lines that lie a round
  /// number of bytes apart compete for a few places in the cache.
  std::int64_t tile_width() const {
    return std::max(schedule_.width, extent(schedule_.transposed) % 256 == 0 ? 32 : 256);
  }

  /// Threads that write to one page of each row take it from each other, by prefetching.
  std::int64_t most_shares(int columns) const {
    if (columns == kernel_.grid - 1) return extent(columns);
    const DType dtype = kernel_.buffers[kernel_.effects[0].buffer];
    return std::max<std::int64_t>(extent(columns) * itemsize(dtype) / 4096, 1);
  }

  /// Steps that cut the grid into about this many boxes, along its outer axes where it can.
  std::vector<std::int64_t> boxes(std::int64_t pieces) const {
    std::vector<std::int64_t> steps = result_.extents;
    const bool selects = kernel_.action() == Action::pack || kernel_.action() == Action::compact;
    for (int axis = 0; axis < kernel_.grid; ++axis) {
      if (!has(schedule_.divided, axis)) continue;
      const bool vectors = axis == schedule_.vector_axis;
      // Columns are read in runs as long as a box is wide, so they are divided no more than needed.
      if (vectors && schedule_.columns) {
        pieces = std::min({pieces, divide_up(threads_ * pieces, pieces_), most_shares(axis)});
      }
      std::int64_t step = divide_up(extent(axis), pieces);
      if (vectors) step = round_up(step, selects ? ir::PackedMask::block : granule);
      if (vectors && schedule_.columns) {
        step = std::min(
            step, round_up(divide_up(extent(axis), divide_up(extent(axis), schedule_.most_columns)),
                           granule));
      }
      if (schedule_.transposed != ir::none) {
        if (vectors) step = tile_width();
        if (axis == schedule_.transposed) {
          step = std::min(std::max<std::int64_t>(step, 64),
                          tile_points / std::min(tile_width(), extent(schedule_.vector_axis)));
        }
      }
      steps[axis] = step;
      pieces = divide_up(pieces, divide_up(extent(axis), step));
    }
    return steps;
  }

  Stage& add(Phase phase, std::vector<std::int64_t> steps, std::int64_t parts) {
    Stage stage{phase, std::move(steps), parts, parts};
    for (int axis = 0; axis < kernel_.grid; ++axis) {
      stage.tasks *= divide_up(extent(axis), stage.steps[axis]);
    }
    stage.workers = static_cast<int>(std::min({stage.tasks, pieces_, std::int64_t{threads_}}));
    result_.workers = std::max(result_.workers, stage.workers);
    return result_.stages.emplace_back(std::move(stage));
  }

  void add_tiles() {
    std::vector<std::int64_t> steps = result_.extents;
    for (const ir::Value& value : kernel_.values) {
      if (value.code != ir::Code::scan) continue;
      steps.back() = value.sizes[0].in(sizes_);
      result_.shared_bytes += 8 * padded_points(kernel_.grid - 1);
    }
    add(Phase::main, std::move(steps), 1).chained = true;
  }

  void add_split_reductions() {
    std::int64_t chunks = 1;
    for (const ir::Value& value : kernel_.values) {
      if (!value.split) continue;
      chunks = divide_up(extent(value.slot), value.sizes[0].in(sizes_));
      const int parts = ir::finds_position(value.combine) ? 2 : 1;
      result_.shared_bytes += parts * chunks * padded_points(kernel_.grid) * 8;
    }
    // A few chunks, of which the last may be short, cannot be shared evenly.
    const bool are_few = schedule_.columns && chunks < 3 * std::int64_t{threads_};
    add(Phase::partial, boxes(are_few ? pieces_ : divide_up(pieces_, chunks)), chunks);
    add(Phase::main, boxes(1), 1);
  }

  void add_scatter() {
    if (schedule_.sharing == Sharing::apart) {
      add(Phase::main, boxes(pieces_), 1);
    } else if (schedule_.sharing == Sharing::none) {
      add(Phase::main, result_.extents, 1);
    } else if (schedule_.sharing == Sharing::chunks) {
      std::vector<std::int64_t> steps = result_.extents;
      steps[0] = kernel_.chunk.in(sizes_);
      const std::int64_t chunks = add(Phase::partial, std::move(steps), 1).tasks;
      const DType dtype = kernel_.buffers[kernel_.effects[0].buffer];
      result_.shared_bytes =
          chunks * round_up(kernel_.target_size.in(sizes_), granule) * itemsize(dtype);
      add(Phase::main, result_.extents, 1);
    } else {
      add(Phase::main, result_.extents, std::min<std::int64_t>({pieces_, threads_, most_owners}));
    }
  }

  void size_scratch_rows() {
    std::int64_t elements = 0;
    for (const Stage& stage : result_.stages) {
      if (schedule_.columns) elements = std::max(elements, stage.steps[schedule_.vector_axis]);
    }
    for (const ir::ValueId id : schedule_.cached) {
      elements = std::max(elements, extent(ir::deepest(kernel_[id].axes)));
    }
    if (schedule_.tiled) elements = std::max(elements, padded_points(kernel_.grid - 1));
    if (std::ranges::any_of(kernel_.values, keeps_tile)) elements *= result_.stages[0].steps.back();
    if (schedule_.queues) elements = queue_room;
    if (kernel_.action() == Action::compact && streams()) elements = ir::PackedMask::block;
    if (schedule_.sharing == Sharing::owned_rows) elements = rows_picked + 1;
    // The odd cache line keeps the lines out of each other's sets.
    result_.scratch_row_bytes = 8 * round_up(elements, granule) + 64;
    result_.worker_bytes = schedule_.scratch_rows * result_.scratch_row_bytes;
  }

  // A seam, where a cache line is part streamed and part stored, is slow. The end of a piece makes
  // one, and so does a row's tail.
  bool streams() const {
    if (kernel_.action() == Action::compact) {
      return bytes_[kernel_.effects[0].buffer] >= least_streamed_bytes;
    }
    if (!schedule_.may_stream || schedule_.transposed != ir::none) return false;
    std::int64_t point_bytes = 0;
    for (const ir::Effect& effect : kernel_.effects) {
      point_bytes += itemsize(kernel_.buffers[effect.buffer]);
    }
    if (ir::product(result_.extents) * point_bytes < least_streamed_bytes) return false;
    const int axis = schedule_.vector_axis;
    const std::int64_t row_bytes =
        extent(axis) * itemsize(kernel_.buffers[kernel_.effects[0].buffer]);
    const bool has_tail = extent(axis) % schedule_.width != 0;
    // A tail misses the cache, and holds up the stores of accumulators.
    if (has_tail && schedule_.columns && axis < kernel_.grid - 1) return false;
    if (row_bytes >= least_seamed_row_bytes) return true;
    const bool fills_lines = row_bytes % 64 == 0 || (!has_tail && extent(axis) >= 512);
    return fills_lines && !costs_.has_pieces;
  }

  const ir::Kernel& kernel_;
  const Schedule& schedule_;
  const Costs& costs_;
  std::span<const std::int64_t> sizes_, bytes_;
  int threads_;
  std::int64_t pieces_;
  Partition result_;
};

}  // namespace

void Partition::describe(const Stage& stage, std::int64_t number, Task& task) const {
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    const std::int64_t step = stage.steps[axis];
    std::int64_t begin = 0;
    if (step < extents[axis]) {
      const std::int64_t count = divide_up(extents[axis], step);
      begin = number % count * step;
      number /= count;
    }
    task.box[axis] = {begin, std::min(begin + step, extents[axis])};
  }
  task.part = number;
  task.parts = stage.parts;
}

Costs costs_of(const ir::Kernel& kernel, const Schedule& schedule) {
  const int axis = schedule.vector_axis;
  const ir::Strides strides = axis == ir::none ? ir::Strides{} : interior_strides(kernel, axis);
  const auto goes_by_lanes = [&](const ir::Value& value) {
    if (axis == ir::none || value.code != ir::Code::load) return false;
    const ir::Stride stride = strides[value.operands[0]];
    return !stride.uniform() && (!stride.step || std::abs(*stride.step) > 4);
  };
  Costs costs{std::vector<int>(1 + kernel.axes.size()), !strides.pieces.empty()};
  costs.per_step[kernel.grid] = kernel.action() == Action::scatter ? 4 : 1;
  for (const ir::Value& value : kernel.values) {
    costs.per_step[1 + (value.folds() ? value.slot : ir::deepest(value.axes))] +=
        goes_by_lanes(value) ? lane_load_cost : ir::cost_of(value);
  }
  return costs;
}

bool is_small(const ir::Kernel& kernel, const Costs& costs, std::span<const std::int64_t> sizes) {
  return work_of(kernel, costs, sizes) < 2 * least_task_work;
}

Partition partition(const ir::Kernel& kernel, const Schedule& schedule, const Costs& costs,
                    std::span<const std::int64_t> sizes, std::span<const std::int64_t> bytes,
                    int threads) {
  return Partitioner(kernel, schedule, costs, sizes, bytes, threads).run();
}

}  // namespace weft::codegen
