#include "codegen/cpu/siblings.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace weft::codegen {
namespace {

using ir::ValueId;

struct Loop {
  int axis;
  ValueId owner;  ///< the last of a group of reductions, or `none` for a loop of the grid

  auto operator<=>(const Loop&) const = default;
};

/// The length of the longest chain of reductions that ends in each value.
std::vector<int> find_levels(const ir::Kernel& kernel) {
  std::vector<int> level(kernel.size());
  for (ValueId id = 0; id < kernel.size(); ++id) {
    for (const ValueId input : kernel[id].inputs()) level[id] = std::max(level[id], level[input]);
    if (kernel[id].code == ir::Code::reduce) ++level[id];
  }
  return level;
}

int width_for(const ir::Kernel& kernel, const Siblings& group, Target target) {
  const bool is_free = std::ranges::all_of(group.members, [&](ValueId id) {
    const ir::Value& value = kernel[id];
    return ir::is_exact(value.combine, value.dtype) && !ir::finds_position(value.combine);
  });
  if (!is_free) return ir::Order::reduction_lanes;
  const int width = width_along(kernel, kernel[group.members[0]].slot, target);
  return std::clamp(2 * width, ir::Order::scan_lanes, 64);
}

}  // namespace

// Reductions of one level cannot read each other. They must also be needed inside the same loops,
// since a loop prepares only the scans and the outer values that its own results need.
std::vector<Siblings> group_reductions(const ir::Kernel& kernel, Vectors vectors, Target target,
                                       const std::vector<bool>& deferred) {
  const std::vector<int> level = find_levels(kernel);
  std::vector<std::set<Loop>> inside(kernel.size());
  const auto need = [&](ValueId id, Loop loop) {
    if (ir::has(kernel[id].axes, loop.axis)) inside[id].insert(loop);
  };
  for (const ValueId root : kernel.roots()) {
    for (int axis = 0; axis < kernel.grid; ++axis) need(root, {axis, ir::none});
  }

  using Key = std::tuple<int, int, ir::AxisSet, ir::Order, bool, bool, bool, std::set<Loop>>;
  std::map<Key, Siblings> groups;
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const ir::Value& value = kernel[id];
    if (value.code == ir::Code::reduce) {
      const bool along = ir::has(vectors.along, value.slot) && may_run_along(kernel, id);
      Siblings& group = groups[{level[id], value.slot, value.axes, value.order, value.split, along,
                                deferred[id], inside[id]}];
      group.members.insert(group.members.begin(), id);
      if (along) group.width = width_for(kernel, group, target);
      need(value.operands[0], {value.slot, group.members.back()});
    }
    for (const ValueId input : value.inputs()) {
      for (const Loop loop : inside[id]) need(input, loop);
    }
  }
  std::vector<Siblings> result;
  for (auto& [key, group] : groups) result.push_back(std::move(group));
  return result;
}

}  // namespace weft::codegen
