#include "ir/fusion/fuse.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <weft/error.hpp>

#include "ir/fusion/in_place.hpp"
#include "ir/fusion/limits.hpp"
#include "ir/fusion/strided.hpp"

namespace weft::ir {
namespace {

bool has_kernel(const Node& node) { return storage_of(node.kind) != Storage::external; }

void cut_where_memory_is_needed(const Graph& graph, Cuts& cuts) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.liveness.output) cuts.store(id, Cut::output);
    if (needs_memory(node)) cuts.store(id, Cut::needs_memory);
    if (node.kind == Primitive::search) {
      cuts.store(node.operands[0], Cut::operand_in_memory);
    } else if (node.kind == Primitive::call || node.kind == Primitive::loop) {
      for (const NodeId operand : node.operands) cuts.store(operand, Cut::operand_in_memory);
    }
  }
}

/// A kernel computes its limits before any loop.
void cut_folds_under_limits(const Graph& graph, Cuts& cuts) {
  std::vector<bool> is_under(graph.size());
  for (const std::vector<NodeId>& limits : graph.limits) {
    for (const NodeId id : limits) {
      if (id != none) is_under[id] = true;
    }
  }
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!is_under[id]) continue;
    const Node& node = graph[id];
    if (node.kind == Primitive::reduce || node.kind == Primitive::scan)
      cuts.store(id, Cut::limits_loop);
    if (cuts.stored[id]) continue;
    for (const NodeId operand : node.operands) is_under[operand] = true;
  }
}

/// Works from the results down, so that when it comes to a node it knows all of its readers.
class Fuser {
 public:
  Fuser(const Graph& graph, Cuts& cuts)
      : graph_(graph), cuts_(cuts), footprints_(footprints(graph)), readers_(graph.size()) {}

  std::vector<Cluster> run() {
    for (next_ = graph_.size() - 1; next_ >= 0;) {
      const NodeId id = next_--;
      if (!cuts_.stored[id] && is_worth_sharing(id)) cuts_.store(id, Cut::shared);
      if (!cuts_.stored[id] || graph_[id].kind == Primitive::input || clusters_.contains(id))
        continue;
      for (const auto& [reader, value] : std::map(readers_[id])) form_cluster(reader);
      form_cluster(id);
    }
    return needed_clusters();
  }

 private:
  bool is_worth_sharing(NodeId id) const {
    const auto others = std::ssize(readers_[id]) - 1;
    if (others < 1 || is_view(graph_[id])) return false;
    const auto [reader, value] = *readers_[id].begin();
    const Effort effort = effort_of(clusters_.at(reader).lowered.kernel, value);
    if (effort.folds) return true;
    // An array that stays in the cache is cheap to store, unless its kernel's launch is what costs.
    const std::int64_t size = graph_[id].size().guess();
    const int storing = size >= 1 << 15 && size <= most_cached_elements ? 20 : 48;
    // All of a small matrix comes at the cost of one element.
    const std::int64_t elements = graph_[id].kind == Primitive::small_matrix
                                      ? product(std::span(graph_[id].shape).last(2)).guess()
                                      : 1;
    const int gathering = size >= 1 << 15 && gathers_in_rows(graph_, graph_[id]) ? 48 : 0;
    return (effort.cost + gathering) * others > storing * std::max<std::int64_t>(elements / 2, 1) &&
           may_store(size, footprints_[id]);
  }

  /// Lowers the node's kernel, storing one more of its nodes for as long as a cut is needed.
  void form_cluster(NodeId root) {
    Cluster& cluster = clusters_[root];
    if (!has_kernel(graph_[root])) {
      cluster.roots = {root};
      cluster.lowered.buffers = graph_[root].operands;
      cluster.lowered.buffers.push_back(root);
      return;
    }
    for (const Use& use : cluster.lowered.uses) readers_[use.node].erase(root);
    for (;;) {
      cluster = lower_cluster(graph_, footprints_, cuts_.stored, {root});
      if (cut_to_spare_target(cluster)) continue;
      if (cluster.estimate.needed_cuts.empty()) break;
      // The topmost cut may make those under it needless. The root cannot be cut from itself.
      const NeededCut top = std::ranges::max(cluster.estimate.needed_cuts, {}, [&](NeededCut cut) {
        return cut.node == root ? none : cut.node;
      });
      if (cuts_.stored[top.node]) throw InternalError("fusion cuts a stored node");
      cuts_.store(top.node, top.reason);
      // A reader that is lowered again may choose other loops, and cut a node already passed.
      next_ = std::max(next_, top.node);
    }
    for (const Use& use : cluster.lowered.uses) {
      if (use.node != root) readers_[use.node][root] = use.value;
    }
  }

  /// Says whether it stored anything.
  bool cut_to_spare_target(const Cluster& cluster) {
    const Node& root = graph_[cluster.roots[0]];
    if (old_target_of(graph_, root) == none || cluster.lowered.spares_target) return false;
    const std::vector<NodeId> readers = readers_to_store(graph_, cuts_, root);
    for (const NodeId id : readers) cuts_.store(id, Cut::reads_target), next_ = std::max(next_, id);
    return !readers.empty();
  }

  /// Leaves out what was stored for a reader that turned out not to read it.
  std::vector<Cluster> needed_clusters() {
    std::vector<bool> read(graph_.size());
    std::vector<Cluster> result;
    for (auto entry = clusters_.rbegin(); entry != clusters_.rend(); ++entry) {
      auto& [root, cluster] = *entry;
      cuts_.stored[root] = read[root] || graph_[root].liveness.output;
      if (!cuts_.stored[root]) continue;
      for (const NodeId buffer : cluster.lowered.buffers) read[buffer] = true;
      if (graph_[root].kind == Primitive::scatter) read[graph_[root].operands[0]] = true;
      result.push_back(std::move(cluster));
    }
    std::ranges::reverse(result);
    return result;
  }

  const Graph& graph_;
  Cuts& cuts_;
  std::vector<std::int64_t> footprints_;
  NodeId next_ = none;
  std::map<NodeId, Cluster> clusters_;
  std::vector<std::map<NodeId, ValueId>> readers_;  ///< the kernels that fuse a node, by root
};

}  // namespace

bool is_generated(const Graph& graph, const Cluster& cluster) {
  return has_kernel(graph[cluster.roots[0]]);
}

Fusion fuse(const Graph& graph) {
  Cuts cuts(graph.size());
  cut_where_memory_is_needed(graph, cuts);
  cut_folds_under_limits(graph, cuts);
  cut_later_readers(graph, cuts);
  cut_small_readers_of_reused(graph, cuts);
  cut_to_size(graph, cuts);
  std::vector<Cluster> clusters = Fuser(graph, cuts).run();
  return {std::move(cuts), std::move(clusters)};
}

}  // namespace weft::ir
