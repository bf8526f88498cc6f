#include "ir/fusion/in_place.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

namespace weft::ir {
namespace {

using Nodes = std::set<NodeId>;

/// A smaller array and its successor both stay in the cache.
constexpr std::int64_t least_reused = 1 << 15;

/// The operands that the node overwrites: a scatter's target, or a loop's state.
std::span<const NodeId> targets_of(const Node& node) {
  const std::span operands = node.operands;
  if (node.kind == Primitive::loop) return operands.last(node.slots());
  return operands.first(node.kind == Primitive::scatter ? 1 : 0);
}

/// For each node, the last scatter or loop that it is or depends on.
std::vector<NodeId> latest_scatters(const Graph& graph) {
  std::vector<NodeId> latest(graph.size(), none);
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph[id].operands)
      latest[id] = std::max(latest[id], latest[operand]);
    if (!targets_of(graph[id]).empty()) latest[id] = id;
  }
  return latest;
}

/// Of the nodes that a kernel would compute for `tops`, those that load the target.
Nodes loaders_under(const Graph& graph, const Cuts& cuts, const Nodes& tops, NodeId target) {
  Nodes cone, loaders{target};
  for (Nodes open = tops; !open.empty() && *open.rbegin() > target;) {
    const NodeId id = *cone.insert(open.extract(std::prev(open.end()))).position;
    if (!cuts.stored[id]) open.insert(graph[id].operands.begin(), graph[id].operands.end());
  }
  const auto loads = [&](NodeId id) { return loaders.contains(id); };
  for (const NodeId id : cone) {
    if (!cuts.stored[id] && std::ranges::any_of(graph[id].operands, loads)) loaders.insert(id);
  }
  return loaders;
}

/// The topmost nodes of at most `most` elements through which these read the target. Nothing if
/// they also read it by a way that has none.
std::optional<std::vector<NodeId>> small_readers(const Graph& graph, const Cuts& cuts, Nodes open,
                                                 NodeId target, std::int64_t most) {
  const Nodes loaders = loaders_under(graph, cuts, open, target);
  std::vector<NodeId> readers;
  while (!open.empty()) {
    const NodeId id = open.extract(std::prev(open.end())).value();
    if (id == target) return {};
    if (!loaders.contains(id)) continue;
    if (graph[id].size().guess() <= most) {
      readers.push_back(id);
    } else {
      open.insert(graph[id].operands.begin(), graph[id].operands.end());
    }
  }
  return readers;
}

}  // namespace

void cut_later_readers(const Graph& graph, Cuts& cuts) {
  std::vector<std::pair<NodeId, NodeId>> overwritten;
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId copy : targets_of(graph[id]))
      overwritten.emplace_back(id, original_of(graph, copy));
  }
  if (overwritten.empty()) return;
  const std::vector<NodeId> latest = latest_scatters(graph);
  std::vector<std::vector<NodeId>> users(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph[id].operands) users[operand].push_back(id);
  }
  for (const auto& [scatter, target] : overwritten) {
    if (target == none || !cuts.stored[target]) continue;
    // Up from the target, as far as the operands of what comes after the scatter.
    Nodes last;
    for (Nodes open{target}; !open.empty();) {
      const NodeId id = open.extract(open.begin()).value();
      for (const NodeId user : users[id]) {
        if (latest[user] >= scatter && user != scatter) {
          last.insert(id);
        } else if (!cuts.stored[user]) {
          open.insert(user);
        }
      }
    }
    const std::int64_t most = graph[target].size().guess() / 4;
    for (const NodeId id :
         small_readers(graph, cuts, last, target, most).value_or(std::vector<NodeId>()))
      cuts.store(id, Cut::reads_target);
  }
}

void cut_small_readers_of_reused(const Graph& graph, Cuts& cuts) {
  for (NodeId input = 0; input < graph.size(); ++input) {
    const Node& x = graph[input];
    if (x.kind != Primitive::input || !x.liveness.reusable || x.size().guess() < least_reused)
      continue;
    std::vector<NodeId> small;
    int pointwise = 0, others = 0;
    for (NodeId id = input + 1; id < graph.size(); ++id) {
      const Node& user = graph[id];
      if (std::ranges::count(user.operands, input) == 0) continue;
      if (user.kind == Primitive::elementwise && user.size().guess() == x.size().guess()) {
        ++pointwise;
      } else if (user.kind == Primitive::gather && 64 * user.size().guess() <= x.size().guess()) {
        small.push_back(id);
      } else {
        ++others;
      }
    }
    if (pointwise == 0 || others > 0) continue;
    for (const NodeId id : small) cuts.store(id, Cut::reads_target);
  }
}

// Best of all are values that are much fewer than the updates, such as an outer product's factors.
std::vector<NodeId> readers_to_store(const Graph& graph, const Cuts& cuts, const Node& scatter) {
  const NodeId target = old_target_of(graph, scatter);
  const Nodes operands(scatter.operands.begin() + 1, scatter.operands.end());
  const std::int64_t updates = product(scatter.attributes).guess();
  auto readers = small_readers(graph, cuts, operands, target, updates / 8);
  const bool may_be_short = scatter.scatter_mask() != none && !graph.limits.empty();
  if (!readers && (may_be_short || 4 * updates <= 3 * scatter.size().guess()))
    readers = small_readers(graph, cuts, operands, target, updates);
  return readers.value_or(std::vector<NodeId>());
}

void run_readers_first(const Graph& graph, std::vector<Cluster>& clusters) {
  const int count = static_cast<int>(clusters.size());
  const std::vector<NodeId> latest = latest_scatters(graph);
  std::vector<int> maker(graph.size(), none);
  std::vector<std::vector<int>> readers(graph.size());
  // A kernel needs those that fill its buffers, and a scatter the one that made its target.
  const auto needs = [&](int place) {
    std::vector<NodeId> nodes = clusters[place].lowered.buffers;
    if (const Node& root = graph[clusters[place].roots[0]]; root.kind == Primitive::scatter)
      nodes.push_back(root.operands[0]);
    return nodes;
  };
  std::vector<NodeId> awaited(count, none);  // the last scatter that each waits for
  for (int place = 0; place < count; ++place) {
    for (const NodeId id : clusters[place].roots)
      maker[id] = place, awaited[place] = std::max(awaited[place], latest[id]);
    for (const NodeId id : needs(place)) {
      readers[id].push_back(place);
      if (maker[id] != none) awaited[place] = std::max(awaited[place], awaited[maker[id]]);
    }
  }

  std::vector<NodeId> writer(graph.size(), none);  // that overwrites each copy
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId copy : targets_of(graph[id])) writer[copy] = id;
  }

  std::vector<int> order;
  std::vector<bool> is_placed(count);
  for (int place = 0; place < count; ++place) {
    std::set<int> ahead, open;
    const NodeId copy = clusters[place].roots[0], next = writer[copy];
    if (const NodeId target = next != none ? original_of(graph, copy) : none; target != none) {
      for (const int reader : readers[target]) {
        const NodeId root = clusters[reader].roots[0];
        // Any other copy has to stay just before its scatter.
        const bool is_for_loop =
            writer[root] != none && graph[writer[root]].kind == Primitive::loop;
        if (awaited[reader] < next && (graph[root].kind != Primitive::copy || is_for_loop))
          open.insert(reader);
      }
    }
    while (!open.empty()) {
      const int early = open.extract(std::prev(open.end())).value();
      if (early <= place || is_placed[early] || !ahead.insert(early).second) continue;
      for (const NodeId id : needs(early)) open.insert(maker[id]);
    }
    for (const int early : ahead) order.push_back(early), is_placed[early] = true;
    if (!is_placed[place]) order.push_back(place);
  }
  std::vector<Cluster> sorted;
  for (const int place : order) sorted.push_back(std::move(clusters[place]));
  clusters = std::move(sorted);
}

}  // namespace weft::ir
