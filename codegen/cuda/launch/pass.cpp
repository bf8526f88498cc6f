#include "codegen/cuda/launch/pass.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "codegen/cuda/launch/team.hpp"
#include "ir/kernel/strides.hpp"

namespace weft::codegen::cuda {
namespace {

using ir::Code;
using ir::Kernel;
using ir::ValueId;

constexpr int most_light_cost = 100;
/// The longest reductions that are left to one thread, and to one block, however few there are.
constexpr std::int64_t longest_for_thread = 512, longest_for_block = 32768;

bool is_unit(ir::Stride stride) { return stride.is(1) || stride.is(-1); }

/// A thread holds 16 elements of each scan in its pass. With more than so many 32-bit words for
/// each, its registers spill.
constexpr int most_scan_words = 5;
/// The same with those of the outputs, which it holds until all have been computed.
constexpr int most_held_words = 10;

int scan_words(const ir::Value& value) {
  return value.code == Code::scan ? std::max(itemsize(value.dtype) / 4, 1) : 0;
}

bool stores_scans(const Kernel& kernel) {
  int words = 0;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Value& value = kernel[id];
    words += scan_words(value);
    // A reduction assigns its elements to threads otherwise than a scan does.
    if (value.code == Code::reduce && value.slot == kernel.scan_axis() &&
        reads(kernel, id, Code::scan)) {
      return true;
    }
  }
  int held = words;
  for (const ir::Effect& effect : kernel.effects) {
    const ir::Value& output = kernel[effect.value];
    held += output.code == Code::scan ? 0 : std::max(itemsize(output.dtype) / 4, 1);
  }
  return words > most_scan_words || held > most_held_words;
}

/// Only a map has teams.
bool is_map(const Kernel& kernel) {
  return kernel.action() == ir::Action::store && !kernel.has(Code::scan);
}

bool is_short(const Kernel& kernel, ValueId reduction) {
  const bool has_team = is_map(kernel) && wants_team(kernel, reduction);
  return !kernel[reduction].order.is_long ||
         longest(kernel.axes[kernel[reduction].slot]) <=
             (has_team ? longest_for_block : longest_for_thread);
}

/// Whether the threads that compute this reduction can go on to write the row that it belongs to.
bool leads_row(const Kernel& kernel, ValueId id) {
  const int last = kernel.grid - 1;
  if (!is_map(kernel) || ir::deepest(kernel[id].axes) != last - 1) return false;
  const ir::Length length = kernel.axes[last].length;
  if (!wants_team(kernel, id)) return length == ir::Length::tiny;
  return kernel[id].slot == last || length != ir::Length::large;
}

std::vector<bool> folds_to_store(const Kernel& kernel) {
  std::vector<bool> result(kernel.size());
  const bool scans = stores_scans(kernel);
  for (ValueId id = 0; id < kernel.size(); ++id) {
    const ir::Value& value = kernel[id];
    if (value.code == Code::scan) result[id] = scans;
    const int depth = ir::deepest(value.axes);
    if (value.code != Code::reduce || depth >= kernel.grid) continue;
    if (!scans && reads(kernel, id, Code::scan)) continue;
    const bool is_shared = depth < kernel.grid - 1 && !leads_row(kernel, id);
    result[id] = is_shared || !is_short(kernel, id);
  }
  return result;
}

/// The folds that each pass but the last stores.
std::vector<std::vector<ValueId>> groups_to_store(const Kernel& kernel) {
  std::vector<std::vector<ValueId>> groups;
  for (const std::vector<ValueId>& siblings : group_siblings(kernel, folds_to_store(kernel))) {
    groups.emplace_back();
    for (int words = 0; const ValueId id : siblings) {
      words += scan_words(kernel[id]);
      if (words > most_scan_words) groups.emplace_back(), words = scan_words(kernel[id]);
      groups.back().push_back(id);
    }
  }
  return groups;
}

Pass completed(Pass pass, ir::AxisSet axes) {
  const Kernel& kernel = pass.kernel;
  pass.axes = in_memory_order(kernel, axes);
  pass.roots = pass.folds.empty() ? kernel.roots() : pass.folds;
  pass.computed.resize(kernel.size());
  for (const ValueId root : pass.roots) pass.computed[root] = true;
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    if (pass.stored[id]) pass.computed[id] = false;
    if (!pass.computed[id]) continue;
    for (const ValueId input : kernel[id].inputs()) pass.computed[input] = true;
  }
  return pass;
}

}  // namespace

std::vector<ValueId> Pass::all(Code code) const {
  std::vector<ValueId> result;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (computed[id] && kernel[id].code == code) result.push_back(id);
  }
  return result;
}

std::vector<int> Pass::axes_without(int axis) const {
  std::vector<int> result = axes;
  std::erase(result, axis);
  return result;
}

bool Pass::is_light() const {
  std::vector<ValueId> values;
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (!computed[id]) continue;
    const ir::Value& value = kernel[id];
    if (value.code == Code::reduce && !axes.empty() &&
        ir::deepest(value.axes) > std::ranges::max(axes)) {
      return false;
    }
    values.push_back(id);
  }
  return is_cheap(kernel, values);
}

bool is_cheap(const Kernel& kernel, const std::vector<ValueId>& values) {
  int cost = 0;
  for (const ValueId id : values) {
    cost += ir::cost_of(kernel[id]) * (kernel[id].dtype == float64 ? 2 : 1);
  }
  return cost <= most_light_cost;
}

std::vector<Pass> passes_of(const Kernel& kernel, Options options) {
  std::vector<bool> stored(kernel.size());
  std::vector<Pass> passes;
  for (const std::vector<ValueId>& folds : groups_to_store(kernel)) {
    const ValueId lead = folds[0];
    const std::string name =
        fmt::format("{}{}", kernel[lead].code == Code::scan ? "scan" : "reduce", lead);
    passes.push_back(completed({kernel, options, name, folds, stored}, kernel[lead].axes));
    for (const ValueId id : folds) stored[id] = true;
  }
  passes.push_back(completed({kernel, options, "apply", {}, stored}, kernel.path(kernel.grid - 1)));
  return passes;
}

// Stores count for most, since the cache does less to hide scattered ones.
std::vector<int> in_memory_order(const Kernel& kernel, ir::AxisSet axes) {
  std::vector<int> result, votes(kernel.axes.size());
  for (int axis = 0; axis <= ir::deepest(axes); ++axis) {
    if (!ir::has(axes, axis)) continue;
    result.push_back(axis);
    const ir::Strides strides = ir::strides_along(kernel, axis);
    for (const ir::Value& value : kernel.values) {
      if (value.code == Code::load && is_unit(strides[value.operands[0]])) ++votes[axis];
    }
    for (const ir::Effect& effect : kernel.effects) {
      if (effect.index == ir::none) continue;
      const ir::Stride stride = strides[effect.index];
      if (stride.linear() && stride.step) votes[axis] += kernel.size() * (stride.is(1) ? 2 : 1);
    }
  }
  std::ranges::sort(result, {}, [&](int axis) { return std::pair(votes[axis], axis); });
  return result;
}

// Single threads read better only where neighbouring results lie side by side, as under a
// transpose.
bool wants_team(const Kernel& kernel, ValueId reduction) {
  const ir::Value& fold = kernel[reduction];
  if (fold.order.lanes == 1) return false;
  const std::vector<int> outer = in_memory_order(kernel, fold.axes);
  if (outer.empty() || kernel.axes[outer.back()].length == ir::Length::tiny) return true;
  const ir::Strides along = ir::strides_along(kernel, fold.slot);
  const ir::Strides across = ir::strides_along(kernel, outer.back());
  const std::vector<bool> cone = needed_by(kernel, reduction);
  int votes = 0;
  for (ValueId id = 0; id < reduction; ++id) {
    const ir::Value& value = kernel[id];
    if (!cone[id] || value.code != Code::load || !ir::has(value.axes, fold.slot)) continue;
    if (is_unit(along[value.operands[0]])) {
      ++votes;
    } else if (is_unit(across[value.operands[0]])) {
      --votes;
    }
  }
  return votes >= 0;
}

int results_region(const Kernel& kernel, ValueId fold) {
  const auto earlier = std::span(kernel.values).first(fold);
  return action_regions + 2 * static_cast<int>(std::ranges::count_if(earlier, &ir::Value::folds));
}

}  // namespace weft::codegen::cuda
