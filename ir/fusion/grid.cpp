#include "ir/fusion/grid.hpp"

#include <algorithm>
#include <utility>

#include "ir/fusion/limits.hpp"
#include "ir/kernel/points.hpp"

namespace weft::ir {
namespace {

/// The copies of a kernel's effects, for the axes within small matrices.
constexpr std::int64_t most_matrix_copies = 144;

/// Whether the kernel only ever uses this grid axis and the next as one row-major position.
bool contiguous(const Kernel& kernel, int outer) {
  const int inner = outer + 1;
  if (kernel.axes[outer].limit != none || kernel.axes[inner].limit != none) return false;
  const auto axis_of = [&](ValueId id) {
    return kernel[id].code == Code::axis ? kernel[id].slot : none;
  };
  const auto either = [&](int axis) { return axis == outer || axis == inner; };
  for (const ValueId root : kernel.roots()) {
    if (either(axis_of(root))) return false;
  }
  for (const Value& value : kernel.values) {
    if (value.code == Code::scan && either(value.slot)) return false;
    if (value.code == Code::reduce && either(value.slot)) return false;
    Dim mismatch = 0;
    for (std::size_t k = 0; k < value.operands.size(); ++k) {
      const int axis = axis_of(value.operands[k]);
      if (!either(axis)) continue;
      if (value.code != Code::affine) return false;
      const Dim factor = value.sizes[k].value;
      mismatch += axis == outer ? factor : -factor * kernel.axes[inner].extent.value;
    }
    if (!mismatch.is(0)) return false;
  }
  return kernel.axes[outer].apart == kernel.axes[inner].apart;
}

/// Whether the kernel finds whole rows along this axis through index arrays.
bool picks_rows(const Kernel& kernel, int axis) {
  const auto within_row = [&](const Value& x) {
    return x.code == Code::check && has(x.axes, axis);
  };
  return kernel.has(Code::check) && std::ranges::none_of(kernel.values, within_row);
}

void merge_with_next(Grid& grid, std::size_t axis) {
  const std::vector<int>& next = grid.groups[axis + 1];
  grid.groups[axis].insert(grid.groups[axis].end(), next.begin(), next.end());
  grid.groups.erase(grid.groups.begin() + static_cast<std::ptrdiff_t>(axis) + 1);
}

class GridSearch {
 public:
  GridSearch(const Graph& graph, std::span<const std::int64_t> footprints,
             const std::vector<bool>& stored, std::vector<NodeId> roots)
      : graph_(graph),
        footprints_(footprints),
        stored_(stored),
        roots_(std::move(roots)),
        domain_(domain_of(graph, roots_)) {
    for (int axis = 0; axis < std::ssize(domain_); ++axis) {
      if (domain_[axis] > 1) natural_.groups.push_back({axis});
    }
  }

  Cluster run() const {
    Cluster best = refine(natural_);
    if (!best.lowered.repeated_matrices.empty()) return with_matrices_unrolled(std::move(best));
    if (best.lowered.kernel.action() != Action::store) return best;
    const auto about_folds = [](NeededCut cut) {
      return cut.reason == Cut::repeated_fold || cut.reason == Cut::out_of_order;
    };
    const bool stuck = std::ranges::any_of(best.estimate.needed_cuts, about_folds);
    if (stuck) try_each_axis_last(best);
    if (best.estimate.repeats_work) try_each_axis_unrolled(best);
    return best;
  }

 private:
  Cluster lower_over(const Grid& grid) const {
    Cluster result{roots_, Lowering(graph_, stored_, roots_).run(grid), {}};
    result.estimate = estimate(graph_, footprints_, result.lowered);
    return result;
  }

  /// A cut at a root counts for more than all others, since storing more cannot cure it.
  std::pair<bool, std::size_t> penalty(const Cluster& cluster) const {
    const auto to_root = [&](NeededCut x) { return std::ranges::binary_search(roots_, x.node); };
    return {std::ranges::any_of(cluster.estimate.needed_cuts, to_root),
            cluster.estimate.needed_cuts.size()};
  }

  bool fits_unrolled(const Cluster& cluster, std::int64_t copies) const {
    const bool is_product =
        copies <= most_small_side && std::ranges::any_of(cluster.lowered.uses, [&](const Use& use) {
          return graph_[use.node].kind == Primitive::reduce &&
                 fold_of(graph_, graph_[use.node]).unrolls;
        });
    const std::int64_t values = copies * cluster.lowered.kernel.size();
    return copies <= most_unrolled ? values <= most_values
                                   : copies < 8 && values <= (is_product ? most_values : 120);
  }

  /// One that varies counts as long.
  std::int64_t extent(const std::vector<int>& group) const {
    const Dim result = product(pick(domain_, group));
    return result.varies() ? most_values : result.guess();
  }

  /// Merges the axes that are contiguous in every access, and then does away with a short last one.
  Cluster refine(Grid grid) const {
    Cluster best = lower_over(grid);
    const std::size_t before = grid.groups.size();
    for (int axis = best.lowered.kernel.grid - 2; axis >= 0; --axis) {
      if (contiguous(best.lowered.kernel, axis)) merge_with_next(grid, axis);
    }
    if (grid.groups.size() < before) best = lower_over(grid);
    while (lengthen(grid, best)) {
      Cluster longer = lower_over(grid);
      if (penalty(longer) > penalty(best)) break;
      best = std::move(longer);
    }
    return best;
  }

  /// A batch of small matrices is vectorised across the batch, so both of their axes unroll.
  bool unroll_rows(Grid& grid, const Cluster& current) const {
    const Kernel& kernel = current.lowered.kernel;
    if (grid.groups.size() < 2 || kernel.action() != Action::store || kernel.has_limits() ||
        kernel.has(Code::reduce) || kernel.has(Code::scan))
      return false;
    const std::int64_t rows = extent(grid.groups.back());
    if (rows > most_small_side ||
        rows * extent(grid.unrolled) > most_small_side * most_small_side ||
        rows * kernel.size() > most_matrix_values / 2)
      return false;
    grid.unrolled.insert(grid.unrolled.end(), grid.groups.back().begin(), grid.groups.back().end());
    std::ranges::sort(grid.unrolled);
    grid.groups.pop_back();
    return true;
  }

  // Rows of 3 fill no vector. The shortest unroll; somewhat longer ones join the axis above, at
  // the price of a division in the accesses that are not contiguous. A row that is found through
  // an index is cheaper to move whole.
  bool lengthen(Grid& grid, const Cluster& current) const {
    const Kernel& kernel = current.lowered.kernel;
    if (grid.groups.empty()) return false;
    const auto last = std::ranges::max_element(grid.groups);
    if (!grid.unrolled.empty()) return unroll_rows(grid, current);
    const int axis = static_cast<int>(last - grid.groups.begin());
    if (kernel.axes[axis].limit != none) return false;
    const bool folds = kernel.has(Code::reduce) || kernel.has(Code::scan);
    if (!folds && extent(*last) >= 4 && picks_rows(kernel, axis)) return false;
    const bool may_unroll = kernel.action() == Action::store
                                ? grid.groups.size() > 1 || folds
                                : grid.groups.size() > 1 && kernel.axes[axis].apart;
    if (may_unroll && fits_unrolled(current, extent(*last))) {
      grid.unrolled = *last;
      grid.groups.erase(last);
      return true;
    }
    const std::size_t before = grid.groups.size();
    while (!folds && !kernel.has_limits() && grid.groups.size() > 1 &&
           extent(grid.groups.back()) < 8) {
      merge_with_next(grid, grid.groups.size() - 2);
    }
    return grid.groups.size() < before;
  }

  // All elements of a small matrix come from one factorisation only if they are in one iteration.
  Cluster with_matrices_unrolled(Cluster otherwise) const {
    Grid grid = natural_;
    for (Cluster current = lower_over(grid); current.lowered.within_matrices != 0;
         current = lower_over(grid)) {
      const Kernel& kernel = current.lowered.kernel;
      const AxisSet within = current.lowered.within_matrices;
      if (deepest(within) >= kernel.grid) return otherwise;
      for (int axis = kernel.grid - 1; axis >= 0; --axis) {
        if (!has(within, axis)) continue;
        // Updates that may meet have to stay in their order.
        if (kernel.axes[axis].limit != none ||
            (kernel.action() != Action::store && !kernel.axes[axis].apart))
          return otherwise;
        grid.unrolled.push_back(grid.groups[axis][0]);
        grid.groups.erase(grid.groups.begin() + axis);
      }
      std::ranges::sort(grid.unrolled);
      if (extent(grid.unrolled) > most_matrix_copies) return otherwise;
    }
    Cluster unrolled = refine(std::move(grid));
    const bool is_root = graph_[roots_[0]].kind == Primitive::small_matrix;
    return is_root || unrolled.lowered.kernel.size() <= most_matrix_values ? std::move(unrolled)
                                                                           : std::move(otherwise);
  }

  // A scan runs along the grid's last axis, and so does the map of a row kernel, wherever that
  // axis lies in memory.
  void try_each_axis_last(Cluster& best) const {
    for (std::size_t axis = 0; axis + 1 < natural_.groups.size(); ++axis) {
      if (best.estimate.needed_cuts.empty()) return;
      Grid grid = natural_;
      const auto moved = grid.groups.begin() + static_cast<std::ptrdiff_t>(axis);
      std::rotate(moved, moved + 1, grid.groups.end());
      Cluster other = refine(std::move(grid));
      const Kernel& kernel = other.lowered.kernel;
      const bool runs_down_columns = std::ranges::any_of(kernel.values, [&](const Value& value) {
        return value.code == Code::reduce && value.slot == kernel.grid - 1 &&
               value.order.lanes == 1;
      });
      if ((kernel.has(Code::scan) || runs_down_columns) && penalty(other) < penalty(best)) {
        best = std::move(other);
      }
    }
  }

  // The three components of a force share their distances only if they are in one loop.
  void try_each_axis_unrolled(Cluster& best) const {
    for (std::size_t axis = 0; axis < natural_.groups.size(); ++axis) {
      if (!fits_unrolled(best, extent(natural_.groups[axis]))) continue;
      Grid grid = natural_;
      grid.unrolled = grid.groups[axis];
      grid.groups.erase(grid.groups.begin() + static_cast<std::ptrdiff_t>(axis));
      Cluster other = refine(std::move(grid));
      if (penalty(other) <= penalty(best) && other.estimate.work < 0.8 * best.estimate.work) {
        best = std::move(other);
      }
    }
  }

  const Graph& graph_;
  std::span<const std::int64_t> footprints_;
  const std::vector<bool>& stored_;
  std::vector<NodeId> roots_;
  const Extents& domain_;
  Grid natural_;
};

}  // namespace

Cluster lower_cluster(const Graph& graph, std::span<const std::int64_t> footprints,
                      const std::vector<bool>& stored, std::vector<NodeId> roots) {
  return GridSearch(graph, footprints, stored, std::move(roots)).run();
}

}  // namespace weft::ir
