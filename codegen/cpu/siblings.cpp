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

int width_for(const ir::Kernel& kernel, const Siblings& group, CpuTarget target) {
  const bool is_free = std::ranges::all_of(group.members, [&](ValueId id) {
    const ir::Value& value = kernel[id];
    return ir::is_exact(value.combine, value.dtype) && !ir::finds_position(value.combine);
  });
  if (!is_free) return ir::Order::reduction_lanes;
  const int width = width_along(kernel, kernel[group.members[0]].slot, target);
  return std::clamp(2 * width, ir::Order::scan_lanes, 64);
}

}  // namespace

// Siblings must also be needed inside the same loops, since a loop prepares only the scans and the
// outer values that its own results need.
std::vector<Siblings> group_reductions(const ir::Kernel& kernel, Vectors vectors, CpuTarget target,
                                       const std::vector<bool>& deferred) {
  std::vector<bool> reduces;
  for (const ir::Value& value : kernel.values) reduces.push_back(value.code == ir::Code::reduce);
  std::vector<int> family(kernel.size());
  for (int number = 0; const std::vector<ValueId>& siblings : group_siblings(kernel, reduces)) {
    for (const ValueId id : siblings) family[id] = number;
    ++number;
  }
  std::vector<std::set<Loop>> inside(kernel.size());
  const auto need = [&](ValueId id, Loop loop) {
    if (ir::has(kernel[id].axes, loop.axis)) inside[id].insert(loop);
  };
  for (const ValueId root : kernel.roots()) {
    for (int axis = 0; axis < kernel.grid; ++axis) need(root, {axis, ir::none});
  }

  using Key = std::tuple<int, bool, bool, bool, std::set<Loop>>;
  std::map<Key, Siblings> groups;
  for (ValueId id = kernel.size() - 1; id >= 0; --id) {
    const ir::Value& value = kernel[id];
    if (value.code == ir::Code::reduce) {
      const bool along = ir::has(vectors.along, value.slot) && may_run_along(kernel, id);
      Siblings& group = groups[{family[id], value.split, along, deferred[id], inside[id]}];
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
