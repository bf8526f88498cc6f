#include "codegen/cpu/schedule.hpp"

#include <algorithm>
#include <bit>

#include "ir/fusion/cost_model.hpp"

namespace weft::codegen {
namespace {

using ir::Action;
using ir::Code;
using ir::has;
using ir::none;
using ir::ValueId;

/// A row of accumulators should stay in the first-level cache.
constexpr std::int64_t accumulator_bytes = 16384;
constexpr int most_scalar_cost = 16;
/// Of a scatter that does little but load its indices and values.
constexpr int most_plain_cost = 9;

/// Whether some access is contiguous along the vector axis, inside the loop of a deeper axis.
bool sweeps_columns(const ir::Kernel& kernel, int axis, int width) {
  if (kernel.action() != Action::store || axis == none || axis < kernel.grid - 2 ||
      kernel.axes[axis].typical() <= width) {
    return false;
  }
  const ir::Strides strides = interior_strides(kernel, axis);
  if (axis == kernel.grid - 2) {
    const bool folds = kernel.has(Code::scan) || kernel.has(Code::reduce);
    return folds && strides[kernel.effects[0].index].is(1);
  }
  const bool gathers = kernel.has(Code::check) || kernel.has(Code::position);
  return std::ranges::any_of(kernel.values, [&](const ir::Value& value) {
    const int inner = ir::deepest(value.axes);
    if (value.code != Code::load || inner <= axis || kernel.axes[inner].parent != axis)
      return false;
    return strides[value.operands[0]].is(1) &&
           (gathers || kernel.axes[inner].length != ir::Length::tiny);
  });
}

std::vector<ValueId> values_to_cache(const ir::Kernel& kernel, const Schedule& schedule) {
  std::vector<int> loops(kernel.size());  // that compute each value
  std::vector<bool> ends(kernel.size());  // some loop uses it directly
  const auto count = [&](int axis, std::vector<ValueId> open) {
    std::vector<bool> seen(kernel.size());
    for (const ValueId id : open) ends[id] = true;
    while (!open.empty()) {
      const ValueId id = open.back();
      open.pop_back();
      if (seen[id] || ir::deepest(kernel[id].axes) != axis) continue;
      seen[id] = true;
      ++loops[id];
      for (const ValueId input : kernel[id].inputs()) open.push_back(input);
    }
  };
  for (const Siblings& group : schedule.reductions) {
    if (schedule.deferred[group.members[0]]) continue;
    std::vector<ValueId> operands;
    for (const ValueId id : group.members) operands.push_back(kernel[id].operands[0]);
    // One that goes a step at a time can still have its operands computed in vectors beforehand.
    const int axis = kernel[group.members[0]].slot;
    const bool is_of_row =
        axis == schedule.vector_axis && axis != kernel.scan_axis() && !schedule.columns;
    if (group.width > 0 || is_of_row) count(axis, std::move(operands));
  }
  if (kernel.grid > 0) count(kernel.grid - 1, kernel.roots());
  for (ValueId id = 0; id < kernel.size(); ++id) {
    for (const ValueId input : kernel[id].inputs()) {
      if (loops[id] > 0 && loops[id] < loops[input]) ends[input] = true;
    }
  }
  std::vector<ValueId> cached;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (loops[id] > 1 && ends[id] && ir::effort_of(kernel, id).cost >= 10 &&
        kernel.axes[ir::deepest(kernel[id].axes)].length != ir::Length::large) {
      cached.push_back(id);
    }
  }
  return cached;
}

// A sum that overflows is rare, so its second form runs only then, unless that would take threads.
std::vector<bool> values_to_defer(const ir::Kernel& kernel, const Schedule& schedule) {
  std::vector<bool> deferred(kernel.size());
  if (schedule.split || kernel.has(Code::scan)) return deferred;
  // For one sum of a few terms a branch saves too little.
  const bool defers_all = std::ranges::count(kernel.values, true, &ir::Value::rescues) > 32;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Value& value = kernel[id];
    const auto has_result = [&](ValueId operand) {
      return deferred[operand] && kernel[operand].op != ir::Op::select;
    };
    deferred[id] = value.rescues && (defers_all || value.code == Code::reduce ||
                                     std::ranges::any_of(value.operands, has_result));
  }
  return deferred;
}

Sharing choose_sharing(const ir::Kernel& kernel, int vector_axis) {
  if (kernel.chunked) return Sharing::chunks;
  if (kernel.grid == 0 || kernel.axes[0].apart) return Sharing::apart;
  const int last = kernel.grid - 1;
  const bool rows = last > 0 && vector_axis == last && kernel.axes[last].apart &&
                    kernel.effects.size() == 1 &&
                    ir::strides_along(kernel, last)[kernel.effects[0].index].linear();
  // Sorting updates by owner costs about as much as applying them to a target that is in the cache.
  int cost = 0;
  for (const ir::Value& value : kernel.values)
    cost += ir::cost_of(value) * (value.folds() ? most_plain_cost : 1);
  const ir::Axis& row = kernel.axes[last];
  const bool long_rows =
      rows && (row.extent.bound() ? row.extent.value >= 32 : row.length > ir::Length::small);
  if (kernel.small_target && !long_rows && cost < most_plain_cost + std::ssize(kernel.effects))
    return Sharing::none;
  return rows ? Sharing::owned_rows : Sharing::owned;
}

ir::AxisSet divided_axes(const ir::Kernel& kernel, const Schedule& schedule) {
  if (schedule.tiled) return ir::only(kernel.scan_axis());
  if (schedule.sharing == Sharing::chunks) return ir::only(0);
  ir::AxisSet divided = 0;
  for (int axis = 0; axis < kernel.grid; ++axis) {
    const bool inside_fold = std::ranges::any_of(kernel.values, [&](const ir::Value& value) {
      return value.code == Code::reduce && ir::deepest(value.axes) < axis;
    });
    const ir::Size extent = kernel.axes[axis].extent;
    const bool meets = kernel.action() == Action::scatter && !kernel.axes[axis].apart;
    if (inside_fold || meets || axis == kernel.scan_axis()) break;
    // A short loop of known length is worth more than the freedom to divide it.
    if (!extent.bound() || extent.value > 128) divided |= ir::only(axis);
  }
  return divided;
}

int transposed_axis(const ir::Kernel& kernel, const Schedule& schedule) {
  if (schedule.vector_axis == none || schedule.columns) return none;
  const ir::Strides across = interior_strides(kernel, schedule.vector_axis);
  std::vector<ValueId> indices;
  for (const ir::Value& value : kernel.values) {
    if (value.code == Code::load && ir::deepest(value.axes) < kernel.grid) {
      indices.push_back(value.operands[0]);
    }
  }
  for (int axis = 0; axis < schedule.vector_axis; ++axis) {
    const ir::Strides along = interior_strides(kernel, axis);
    for (const ValueId index : indices) {
      const bool far = across[index].linear() && !across[index].step;
      const bool near = along[index].linear() && along[index].step;
      if (far && near && has(schedule.divided, schedule.vector_axis)) return axis;
    }
  }
  return none;
}

bool takes_scalar_tail(const ir::Kernel& kernel, const Schedule& schedule) {
  const int axis = schedule.vector_axis;
  if (axis == none || kernel.axes[axis].length > ir::Length::small ||
      kernel.axes[axis].extent.bound() || !schedule.cached.empty() ||
      (kernel.action() != Action::store && kernel.action() != Action::scatter)) {
    return false;
  }
  int cost = 0;
  for (const ir::Value& value : kernel.values) {
    if (!has(value.axes, axis)) continue;
    // Only a tile's accumulators, being in memory, can be taken a lane at a time.
    const bool swept = value.code == Code::scan ? value.slot == axis + 1 && value.order.lanes == 1
                                                : ir::deepest(value.axes) == axis;
    if (value.folds() && !(schedule.columns && swept)) return false;
    if (value.code != Code::affine) cost += ir::cost_of(value);
  }
  return cost <= most_scalar_cost && (schedule.columns || axis == kernel.grid - 1);
}

bool takes_strips(const ir::Kernel& kernel, int axis) {
  if (axis < 1 || axis != kernel.grid - 1 || kernel.axes[axis].length > ir::Length::small ||
      kernel.has(Code::reduce) || kernel.has(Code::scan) || kernel.has(Code::check) ||
      kernel.has(Code::position)) {
    return false;
  }
  const std::vector<ValueId> pieces = interior_strides(kernel, axis).pieces;
  return !pieces.empty() &&
         std::ranges::none_of(pieces, [&](ValueId id) { return has(kernel[id].axes, axis - 1); });
}

/// Only where all rows are read alike, and their steps are cheap.
int rows_in_sweep(const ir::Kernel& kernel, const Schedule& schedule) {
  int cost = 0;
  for (const ir::Value& value : kernel.values) {
    using enum Code;
    const Code code = value.code;
    const bool is_plain = code == constant || code == number || code == axis || code == affine ||
                          code == load || (code == elementwise && value.dtype != int64);
    const bool is_serial =
        code == reduce && value.order.lanes == 1 && ir::deepest(value.axes) == schedule.vector_axis;
    if (!is_plain && !is_serial) return 1;
    if (ir::deepest(value.axes) >= kernel.grid) cost += ir::cost_of(value);
  }
  return schedule.columns && cost <= most_scalar_cost ? 4 : 1;
}

/// A loop's steps wait for each other, so a point's state is in registers, beside that of as many
/// others as there is room for. But where steps go down the rows of an array, each sweeps a tile.
Schedule schedule_loop(const ir::Kernel& kernel, CpuTarget target) {
  Schedule result;
  for (const ir::Value& value : kernel.values)
    result.deferred.push_back(value.rescues && value.op == ir::Op::select);
  if (kernel.grid == 0) return result;
  const int axis = result.vector_axis = kernel.grid - 1;
  result.divided = divided_axes(kernel, result);

  const ir::Strides strides = ir::strides_along(kernel, axis);
  int widest = 4, states = 0, cost = 0, in_rows = 0, in_lanes = 0;
  const auto access = [&](ValueId index) { ++(strides[index].is(1) ? in_rows : in_lanes); };
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Value& value = kernel[id];
    if (!strides[id].varying() || !has(value.axes, kernel.loop_axis)) continue;
    if (value.code == Code::load) access(value.operands[0]);
    widest = std::max(widest, itemsize(value.dtype));
    states += value.code == Code::state && value.dtype != bool_ ? 1 : 0;
    cost += ir::cost_of(value);
  }
  for (const ir::Effect& effect : kernel.effects) {
    if (effect.action == Action::record) access(effect.index);
    result.scratch_rows += effect.action == Action::carry ? 1 : 0;
  }

  const ir::Size extent = kernel.axes[axis].extent;
  result.columns = in_rows > in_lanes && kernel.goes_on == none && has(result.divided, axis);
  result.most_columns =
      std::max<std::int64_t>(accumulator_bytes / (widest * std::max(states, 2)) / 128, 1) * 128;
  const int room = target.vector_registers / 2 / std::max(states + (cost > 60 ? 3 : 1), 1);
  const int most = result.columns || in_lanes > 0 || cost > 400 ? 1
                   : kernel.goes_on != none                     ? 2
                                                                : 4;
  result.width = target.vector_bytes / widest *
                 static_cast<int>(std::bit_floor(static_cast<unsigned>(std::clamp(room, 1, most))));
  if (extent.bound())
    result.width = std::min(result.width,
                            static_cast<int>(std::bit_ceil(static_cast<unsigned>(extent.value))));
  if (!result.columns) result.scratch_rows = 0;
  return result;
}

/// Counts the scratch rows that the emitters take, and sets how many columns fit.
void count_scratch_rows(const ir::Kernel& kernel, Schedule& schedule) {
  std::int64_t hot_bytes = 0;  // for each column, of accumulators in use at once
  for (const ir::Value& value : kernel.values) {
    if (value.code == Code::scan && schedule.tiled)
      schedule.scratch_rows += schedule.columns || keeps_tile(value) ? 2 : 1;
    if (!schedule.columns || !value.folds()) continue;
    const bool has_lanes = value.code == Code::reduce && !ir::is_exact(value.combine, value.dtype);
    const int slots = has_lanes ? value.order.lanes : 1;
    const int parts = ir::finds_position(value.combine) ? 2 : 1;
    // A fold is emitted once in each of up to two phases, and a scan once for each loop over it.
    const auto loops = value.code == Code::scan ? std::ssize(schedule.reductions) + 2 : 2;
    schedule.scratch_rows +=
        static_cast<int>(loops) * (value.code == Code::scan ? 1 : parts * (slots + 3));
    hot_bytes += std::int64_t{parts} * slots * std::max(itemsize(value.dtype), 4);
  }
  if (schedule.columns) {
    const std::int64_t bytes = accumulator_bytes * schedule.rows_in_sweep;
    schedule.most_columns = std::max<std::int64_t>(bytes / hot_bytes / 128, 1) * 128;
  }
  schedule.scratch_rows += static_cast<int>(schedule.cached.size());
  if (schedule.sharing == Sharing::owned_rows) ++schedule.scratch_rows;
  if (kernel.action() == Action::compact) ++schedule.scratch_rows;
  if (schedule.queues) schedule.scratch_rows += 2;
}

}  // namespace

Schedule schedule(const ir::Kernel& kernel, CpuTarget target) {
  if (kernel.is_loop()) return schedule_loop(kernel, target);
  const Vectors vectors = choose_vectors(kernel, target);
  Schedule result;
  result.vector_axis = vectors.axis;
  if (vectors.axis != none) result.width = width_along(kernel, vectors.axis, target);
  if (kernel.action() == Action::pack) result.width = std::max(result.width, 8);
  if (kernel.action() == Action::compact) {
    const int size = itemsize(kernel.buffers[kernel.effects[0].buffer]);
    result.width = std::clamp(result.width, 8, target.permutes_words && size < 4 ? 32 / size : 8);
  }
  result.columns = sweeps_columns(kernel, vectors.axis, result.width);
  for (const ir::Value& value : kernel.values) {
    result.split = result.split || value.split;
    result.tiled = result.tiled || value.order.tiled;
  }
  if (kernel.action() == Action::scatter) {
    result.sharing = choose_sharing(kernel, vectors.axis);
    result.queues = result.sharing == Sharing::owned || kernel.effects[0].guard != none;
  }
  result.divided = divided_axes(kernel, result);
  result.columns = result.columns && (has(result.divided, vectors.axis) || result.tiled ||
                                      kernel.axes[vectors.axis].typical() <= 128);
  result.deferred = values_to_defer(kernel, result);
  result.reductions = group_reductions(kernel, vectors, target, result.deferred);
  if (kernel.action() == Action::store) {
    if (!result.split && !result.tiled) result.cached = values_to_cache(kernel, result);
    result.transposed = transposed_axis(kernel, result);
    // Searches make short pieces, whose ends would leave many cache lines part streamed.
    result.may_stream =
        vectors.axis != none && !result.split && !kernel.has(Code::search) &&
        (kernel.axes[vectors.axis].typical() >= 64 || kernel.axes[vectors.axis].extent.bound());
  }
  result.scalar_tail = takes_scalar_tail(kernel, result);
  result.in_strips = kernel.action() == Action::store && takes_strips(kernel, vectors.axis);
  if (result.scalar_tail) result.width = std::min(result.width, 8);
  result.rows_in_sweep = rows_in_sweep(kernel, result);
  count_scratch_rows(kernel, result);
  return result;
}

}  // namespace weft::codegen
