#include "ir/fusion/cost_model.hpp"

#include <algorithm>
#include <map>

#include "ir/fusion/strided.hpp"

namespace weft::ir {
namespace {

// With fewer independent results than `tasks` and more steps than `steps`, a reduction starves
// the machine. It is split where that is possible, and cut out of its kernel when it is far worse.
struct Parallelism {
  double tasks, steps;
};
constexpr Parallelism worth_splitting{16, 1 << 16}, worth_cutting{8, 1 << 18};
/// Columns that one thread should have to itself, for its reads to be long enough.
constexpr std::int64_t columns_per_task = 1024;

/// A reduction with this many steps repays a kernel of its own, and a result that is this many
/// times smaller than the arrays under it costs little to store.
constexpr std::int64_t least_steps_apart = 1 << 15, least_shrinkage = 10;

/// What a scan's terms may cost: where it has one thread for them, and where it has all.
constexpr int most_serial_cost = 12, most_scanned_cost = 24;

class CostModel {
 public:
  CostModel(const Graph& graph, std::span<const std::int64_t> footprints, Lowered& lowered)
      : graph_(graph), footprints_(footprints), lowered_(lowered), kernel_(lowered.kernel) {
    for (const Value& value : kernel_.values) {
      steps_ = std::max(steps_, trips(value.axes));
      result_.work += trips(value.axes) * cost_of(value);
    }
  }

  Estimate run() {
    for (const NodeId id : lowered_.refused) need_cut(id, Cut::out_of_order);
    for (const NodeId id : lowered_.repeated_matrices) {
      if (std::ranges::count(lowered_.buffers, id) == 0) need_cut(id, Cut::costly);
    }
    cut_repeats();
    for (const NodeId id : read_with_strides(graph_, lowered_, evaluations_))
      cut_if_possible(id, Cut::strided);
    for (const Use& use : lowered_.folds) {
      const bool scans = kernel_[use.value].code == Code::scan;
      const Cut reason = scans ? cut_for_scan(use.value) : cut_for_reduction(use);
      if (reason != Cut::fused) need_cut(use.node, reason);
      if (scans) cut_costly_terms(use);
    }
    return std::move(result_);
  }

 private:
  void need_cut(NodeId node, Cut reason) { result_.needed_cuts.push_back({node, reason}); }

  void cut_if_possible(NodeId id, Cut reason) {
    if (std::ranges::count(lowered_.buffers, id) == 0 &&
        may_store(graph_[id].size().guess(), footprints_[id]))
      need_cut(id, reason);
  }

  void cut_costly_terms(const Use& use) {
    const Value& scan = kernel_[use.value];
    const double terms = trips(scan.axes);
    if (scan.order.lanes == 1 || scan.rescues || terms < least_steps_apart) return;
    const bool is_serial = !scan.order.tiled && kernel_.axes[scan.slot].parent == none;
    if (effort_of(kernel_, scan.operands[0]).cost >
        (is_serial ? most_serial_cost : most_scanned_cost))
      cut_if_possible(graph_[use.node].operands[0], Cut::slow_in_scan);
  }

  /// How often a value that depends on these axes is computed.
  double trips(AxisSet axes) const {
    double count = 1;
    for (int axis = deepest(axes); axis != none; axis = kernel_.axes[axis].parent) {
      count *= static_cast<double>(kernel_.axes[axis].extent.value.guess());
    }
    return count;
  }

  bool reads(ValueId reader, ValueId value) const {
    return reader > value && needed_by(kernel_, reader)[value];
  }

  bool is_output(NodeId id) const {
    return kernel_.effects.back().buffer == 0 && lowered_.buffers[0] == id;
  }

  template <class Test>
  bool any_fold(Code code, Test test) const {
    return std::ranges::any_of(lowered_.folds, [&](const Use& use) {
      return kernel_[use.value].code == code && test(use.value, kernel_[use.value]);
    });
  }

  void cut_repeats() {
    std::map<NodeId, std::map<ValueId, double>> shares;
    for (const Use& use : lowered_.uses) {
      double& share = shares[use.node][use.value];
      share = std::max(share, use.share);
    }
    for (const auto& [id, values] : shares) {
      double& evaluations = evaluations_[id];
      for (const auto& [value, share] : values) evaluations += share * trips(kernel_[value].axes);
      if (is_view(graph_[id]) || graph_[id].operands.empty()) continue;
      const double repeats = evaluations / static_cast<double>(graph_[id].size().guess()) - 1;
      if (repeats < 0.01) continue;
      const Effort effort = effort_of(kernel_, values.rbegin()->first);
      const int storing = graph_[id].size().guess() > most_cached_elements ? 48 : 16;
      if (effort.folds) {
        need_cut(id, Cut::repeated_fold);
      } else if (effort.cost > 4 && effort.cost * repeats > storing && evaluations >= 4096) {
        if (may_store(graph_[id].size().guess(), footprints_[id])) {
          need_cut(id, Cut::costly);
        } else {
          result_.repeats_work = true;
        }
      }
    }
  }

  Cut cut_for_scan(ValueId id) const {
    const Value& scan = kernel_[id];
    const int axis = scan.slot;
    if (kernel_.action() != Action::store) return Cut::inside_selection;
    const bool in_grid = axis < kernel_.grid;
    if (in_grid ? axis != kernel_.grid - 1
                : kernel_.axes[axis].parent >= kernel_.grid || scan.order.tiled) {
      return Cut::out_of_order;
    }
    const bool clashes = any_fold(Code::scan, [&](ValueId other_id, const Value& other) {
      if (other_id <= id) return false;
      return other.slot != axis || other.order != scan.order || other.sizes != scan.sizes ||
             (scan.order.tiled && reads(other_id, id));
    });
    const bool hinders = any_fold(Code::reduce, [&](ValueId other_id, const Value& other) {
      return other.slot == axis && (other.order.lanes > 1) != (scan.order.lanes > 1) &&
             reads(other_id, id);
    });
    return clashes || hinders ? Cut::second_scan : Cut::fused;
  }

  /// Only in a map does a reduction have its own choice of loops and threads. Elsewhere, that is
  /// worth more than the saving of a result that is much smaller than what it reads.
  bool is_better_apart(const Use& use) const {
    const Node& node = graph_[use.node];
    const AxisSet axes = kernel_[use.value].axes;
    if (graph_[node.operands[0]].size().guess() < least_steps_apart ||
        least_shrinkage * node.size().guess() > footprints_[use.node]) {
      return false;
    }
    // A column that is picked out takes a cache line for each element.
    const double waste = use.gathered && fold_of(graph_, node).in_columns() ? 16 : 2;
    if (waste * trips(axes) < static_cast<double>(node.size().guess())) return false;
    const auto runs_over_it = [&](ValueId other_id, const Value& other) {
      return has(axes, other.slot) && reads(other_id, use.value);
    };
    return use.gathered || kernel_.action() != Action::store ||
           any_fold(Code::reduce, runs_over_it) || any_fold(Code::scan, runs_over_it);
  }

  Cut cut_for_reduction(const Use& use) {
    if (is_better_apart(use)) return Cut::small_result;
    Value& reduction = kernel_.values[use.value];
    const Action action = kernel_.action();
    if ((action == Action::pack || action == Action::compact) && reduction.order.lanes > 1) {
      return Cut::inside_selection;
    }
    const auto tiles_inside = [&](ValueId, const Value& scan) {
      return scan.order.tiled && deepest(reduction.axes) < scan.slot;
    };
    if (any_fold(Code::scan, tiles_inside)) return Cut::second_scan;
    // A nested reduction has the parallelism of the one around it.
    if (deepest(reduction.axes) >= kernel_.grid) return Cut::fused;

    const Fold fold = fold_of(graph_, graph_[use.node]);
    const auto columns = fold.in_columns() ? std::min(fold.inner.guess(), columns_per_task) : 1;
    const double tasks = trips(reduction.axes) / static_cast<double>(columns);
    const auto starves = [&](Parallelism limit) {
      return tasks < limit.tasks && steps_ >= limit.steps;
    };
    if (!starves(worth_splitting)) return Cut::fused;

    const bool ends_grid = deepest(reduction.axes) == kernel_.grid - 1;
    const bool entangled = any_fold(Code::reduce, [&](ValueId other_id, const Value& other) {
      const bool differs = other.slot != reduction.slot || other.order != reduction.order;
      return (other.split && differs) || reads(other_id, use.value);
    });
    if (ends_grid && !entangled && action == Action::store && !kernel_.has(Code::scan)) {
      reduction.split = reduction.order.is_long && !reads_outer_reduction(kernel_, use.value);
      return Cut::fused;
    }
    // Columns that stay in their kernel are also read a vector at a time, not a row at a time.
    const bool cuts = starves(worth_cutting) || (fold.in_columns() && tasks < worth_cutting.tasks);
    return cuts && !is_output(use.node) ? Cut::few_results : Cut::fused;
  }

  const Graph& graph_;
  std::span<const std::int64_t> footprints_;
  const Lowered& lowered_;
  Kernel& kernel_;
  double steps_ = 0;
  std::map<NodeId, double> evaluations_;
  Estimate result_;
};

}  // namespace

Effort effort_of(const Kernel& kernel, ValueId value) {
  Effort effort;
  std::vector<bool> needed(value + 1);
  needed[value] = true;
  for (ValueId id = value; id >= 0; --id) {
    const Value& part = kernel[id];
    if (!needed[id] || deepest(part.axes) != deepest(kernel[value].axes)) continue;
    effort.folds = effort.folds || part.folds();
    // Reading a stored copy would take the same index, checked the same way.
    if (part.code != Code::check) effort.cost += cost_of(part);
    if (part.code == Code::load) continue;
    for (const ValueId operand : part.operands) needed[operand] = true;
  }
  return effort;
}

Estimate estimate(const Graph& graph, std::span<const std::int64_t> footprints, Lowered& lowered) {
  return CostModel(graph, footprints, lowered).run();
}

}  // namespace weft::ir
