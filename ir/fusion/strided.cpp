#include "ir/fusion/strided.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <set>

#include "ir/kernel/strides.hpp"

namespace weft::ir {
namespace {

/// Fewer do not repay a kernel.
constexpr double least_evaluations = 1 << 15;
constexpr std::int64_t least_row = 8, least_transposed_row = 256;

bool scans_in_lanes(const Value& value) {
  return value.code == Code::scan && value.order.lanes > 1;
}

bool scans_serially(const Kernel& kernel) {
  return kernel.has(Code::scan) && std::ranges::none_of(kernel.values, scans_in_lanes);
}

bool is_far(Stride stride) { return !stride.step || std::abs(*stride.step) > 4; }

/// The loads in the loop over `axis` that go by lanes, if vectors run along the best axis for them.
std::vector<ValueId> strided_loads(const Kernel& kernel, int axis) {
  std::optional<std::vector<ValueId>> best;
  for (int lanes = axis; lanes != none; lanes = kernel.axes[lanes].parent) {
    const bool is_serial = lanes == kernel.scan_axis() && scans_serially(kernel);
    if (is_serial || kernel.axes[lanes].extent.value.guess() < least_row) continue;
    std::vector<bool> eligible;
    for (const Value& value : kernel.values) eligible.push_back(deepest(value.axes) == lanes);
    const Strides strides = strides_within_piece(kernel, lanes, eligible);
    std::vector<ValueId> loads;
    for (ValueId id = 0; id < kernel.size(); ++id) {
      const Value& value = kernel[id];
      if (value.code == Code::load && deepest(value.axes) == axis &&
          is_far(strides[value.operands[0]]))
        loads.push_back(id);
    }
    if (!best || loads.size() < best->size()) best = std::move(loads);
    if (std::ranges::any_of(kernel.values, scans_in_lanes) ||
        (lanes < kernel.grid && kernel.action() == Action::scatter))
      break;
  }
  return best.value_or(std::vector<ValueId>());
}

bool transposes(const Graph& graph, const Node& node) {
  if (node.kind != Primitive::view || node.rank() < 2 ||
      node.shape.back().guess() < least_transposed_row || node.view_source(node.rank() - 1) == none)
    return false;
  for (int axis = 0; axis < node.rank() - 1; ++axis) {
    if (node.view_source(axis) == graph[node.operands[0]].rank() - 1)
      return node.shape[axis].guess() >= least_row;
  }
  return false;
}

/// Whether each of its rows comes from whole runs of its operands' rows.
bool keeps_rows(const Graph& graph, const Node& node) {
  if (node.size().guess() < least_row || node.shape.back().guess() == 1) return true;
  if (node.shape.back().guess() < least_row || gathers_in_rows(graph, node)) return false;
  if (node.kind != Primitive::view) return node.kind != Primitive::reduce;
  const int last = node.rank() - 1, source = node.view_source(last);
  return source == none || (source == graph[node.operands[0]].rank() - 1 &&
                            std::abs(node.view_step(last).guess()) == 1);
}

}  // namespace

bool gathers_in_rows(const Graph& graph, const Node& node) {
  if (node.kind != Primitive::gather) return false;
  return std::ranges::any_of(std::span(node.operands).subspan(1), [&](NodeId id) {
    const Node& x = graph[id];
    return x.kind != Primitive::iota && x.rank() > 0 && x.shape.back().guess() > 1;
  });
}

std::vector<NodeId> read_with_strides(const Graph& graph, const Lowered& lowered,
                                      const std::map<NodeId, double>& evaluations) {
  const Kernel& kernel = lowered.kernel;
  std::map<int, std::vector<ValueId>> loads;  // by axis
  std::map<NodeId, std::int64_t> most_loads;
  for (const Use& use : lowered.uses) {
    if (evaluations.at(use.node) < least_evaluations) continue;
    const int axis = deepest(kernel[use.value].axes);
    if (!loads.contains(axis)) loads[axis] = strided_loads(kernel, axis);
    if (loads[axis].empty()) continue;
    const std::vector<bool> needed = needed_by(kernel, use.value);
    most_loads[use.node] = std::max<std::int64_t>(
        most_loads[use.node], std::ranges::count_if(loads[axis], [&](ValueId id) {
          return id <= use.value && needed[id];
        }));
  }

  std::set<NodeId> folded, disorderly, computed;
  for (const Use& use : lowered.folds) {
    folded.insert(graph[use.node].operands[0]);
    if (graph[use.node].kind == Primitive::scan) folded.insert(use.node);
  }
  // Only a map takes a transposed array tile by tile.
  const bool has_tiles = kernel.action() == Action::store && !kernel.has(Code::check) &&
                         !kernel.has(Code::position) && !kernel.has(Code::quotient) &&
                         !kernel.has(Code::scan);
  std::vector<NodeId> result;
  for (const auto& [id, count] : evaluations) {
    const Node& node = graph[id];
    const auto has_operand_in = [&](const std::set<NodeId>& nodes) {
      return std::ranges::any_of(node.operands, [&](NodeId x) { return nodes.contains(x); });
    };
    if (!keeps_rows(graph, node) || has_operand_in(disorderly)) disorderly.insert(id);
    if (!is_view(node) || has_operand_in(computed)) computed.insert(id);
    const double repeats = count / static_cast<double>(node.size().guess());
    if (most_loads[id] == 0 || repeats < 0.5) continue;
    const bool is_spoilt = !disorderly.contains(id) && computed.contains(id) &&
                           most_loads[id] >= (folded.contains(id) ? 1 : 2);
    if (is_spoilt || (transposes(graph, node) && !has_tiles) ||
        (gathers_in_rows(graph, node) && (repeats > 1.9 || scans_serially(kernel))))
      result.push_back(id);
  }
  return result;
}

}  // namespace weft::ir
