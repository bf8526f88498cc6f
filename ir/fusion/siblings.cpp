#include "ir/fusion/siblings.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/fusion/limits.hpp"

namespace weft::ir {
namespace {

/// How many earlier kernels a kernel looks at for a sibling.
constexpr int reach = 16;

bool has_matrices(const Graph& graph, const Cluster& cluster) {
  return std::ranges::any_of(cluster.lowered.uses, [&](const Use& use) {
    return graph[use.node].kind == Primitive::small_matrix;
  });
}

bool is_sound(const Graph& graph, const Cluster& cluster) {
  const Kernel& kernel = cluster.lowered.kernel;
  return cluster.estimate.needed_cuts.empty() && !cluster.lowered.reads_own_output &&
         kernel.size() <= (has_matrices(graph, cluster) ? most_matrix_values : most_values) &&
         std::ssize(kernel.buffers) <= most_buffers;
}

/// Whether both fold, but would want different loops for it.
bool fold_differently(const Kernel& a, const Kernel& b) {
  const auto x = std::ranges::find_if(a.values, &Value::folds);
  const auto y = std::ranges::find_if(b.values, &Value::folds);
  return x != a.values.end() && y != b.values.end() &&
         ((x->order.lanes > 1) != (y->order.lanes > 1) ||
          a.axes[x->slot].extent != b.axes[y->slot].extent);
}

class Joiner {
 public:
  Joiner(const Graph& graph, Cuts& cuts)
      : graph_(graph), cuts_(cuts), footprints_(footprints(graph)), place_(graph.size(), none) {}

  void add(Cluster cluster) {
    // It can move up as far as the last kernel whose output it reads.
    const int count = static_cast<int>(clusters.size());
    int earliest = std::max(count - reach, 0);
    for (const NodeId buffer : cluster.lowered.buffers)
      earliest = std::max(earliest, place_[buffer]);
    const NodeId root = cluster.roots[0];
    for (int place = count - 1; place >= earliest && may_join(cluster); --place) {
      if (std::optional<Cluster> joined = join(clusters[place], cluster)) {
        clusters[place] = std::move(*joined);
        place_[root] = place;
        return;
      }
    }
    place_[root] = count;
    clusters.push_back(std::move(cluster));
  }

  void drop_private_outputs() {
    std::vector<int> users(graph_.size());
    for (const Cluster& cluster : clusters) {
      for (const NodeId buffer : cluster.lowered.buffers) ++users[buffer];
    }
    for (Cluster& cluster : clusters) {
      for (const NodeId root : std::vector(cluster.roots)) {
        if (cuts_.reasons[root] != Cut::shared || users[root] > 1) continue;
        std::vector<NodeId> rest = cluster.roots;
        std::erase(rest, root);
        cuts_.stored[root] = false;
        if (Cluster leaner = lower_again(std::move(rest)); is_sound(graph_, leaner)) {
          cluster = std::move(leaner);
        } else {
          cuts_.stored[root] = true;
        }
      }
    }
  }

  std::vector<Cluster> clusters;

 private:
  bool may_join(const Cluster& cluster) const {
    const NodeId root = cluster.roots[0];
    const Cut reason = cuts_.reasons[root];
    return !needs_memory(graph_[root]) && reason != Cut::too_large && reason != Cut::strided &&
           reason != Cut::slow_in_scan;
  }

  /// A number for each small matrix goes with a vector or a matrix for each.
  bool share_points(const Cluster& first, const Cluster& second) const {
    const Extents &a = domain_of(graph_, first.roots), &b = domain_of(graph_, second.roots);
    if (a.size() == b.size()) return a == b;
    const auto [in_a, in_b] = std::ranges::mismatch(a, b);
    return (in_a == a.end() || in_b == b.end()) && graph_.limits.empty() &&
           (has_matrices(graph_, first) || has_matrices(graph_, second));
  }

  std::optional<Cluster> join(const Cluster& first, const Cluster& second) const {
    const std::vector<NodeId>&a = first.lowered.buffers, &b = second.lowered.buffers;
    if (!may_join(first) || !share_points(first, second) ||
        std::ranges::find_first_of(a, b) == a.end() ||
        fold_differently(first.lowered.kernel, second.lowered.kernel)) {
      return {};
    }
    for (int axis = 0;
         axis < std::min(graph_[first.roots[0]].rank(), graph_[second.roots[0]].rank()); ++axis) {
      if (graph_.limit(first.roots[0], axis) != graph_.limit(second.roots[0], axis)) return {};
    }
    std::vector<NodeId> roots = first.roots;
    roots.push_back(second.roots[0]);
    Cluster joined = lower_again(std::move(roots));
    return is_sound(graph_, joined) ? std::optional(std::move(joined)) : std::nullopt;
  }

  Cluster lower_again(std::vector<NodeId> roots) const {
    return lower_cluster(graph_, footprints_, cuts_.stored, std::move(roots));
  }

  const Graph& graph_;
  Cuts& cuts_;
  std::vector<std::int64_t> footprints_;
  std::vector<int> place_;  ///< of the kernel that computes a stored node
};

}  // namespace

void join_siblings(const Graph& graph, Fusion& fusion) {
  Joiner joiner(graph, fusion.cuts);
  for (Cluster& cluster : fusion.clusters) joiner.add(std::move(cluster));
  joiner.drop_private_outputs();
  fusion.clusters = std::move(joiner.clusters);
}

}  // namespace weft::ir
