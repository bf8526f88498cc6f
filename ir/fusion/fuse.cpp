#include "ir/fusion/fuse.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <weft/error.hpp>

#include "ir/fusion/limits.hpp"

namespace weft::ir {
namespace {

bool has_kernel(const Node& node) {
  using enum Primitive;
  return node.kind != input && node.kind != sort && node.kind != empty && node.kind != matmul;
}

void cut_where_memory_is_needed(const Graph& graph, Cuts& cuts) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.standing.wanted) cuts.store(id, Cut::wanted);
    if (needs_memory(node)) cuts.store(id, Cut::needs_memory);
    if (node.kind == Primitive::sort || node.kind == Primitive::search) {
      cuts.store(node.operands[0], Cut::operand_in_memory);
    } else if (node.kind == Primitive::matmul) {
      for (const NodeId operand : node.operands) cuts.store(operand, Cut::operand_in_memory);
    }
  }
}

/// Whether a kernel that computes `root` would load `target`.
bool loads(const Graph& graph, const Cuts& cuts, NodeId root, NodeId target) {
  std::set<NodeId> open{root};
  while (!open.empty() && *open.rbegin() > target) {
    const NodeId id = open.extract(std::prev(open.end())).value();
    if (!cuts.stored[id]) open.insert(graph[id].operands.begin(), graph[id].operands.end());
  }
  return open.contains(target);
}

// Values see the target as it was. Storing a few of them first is cheaper than copying it.
void cut_readers_of_targets(const Graph& graph, Cuts& cuts) {
  for (const Node& node : graph.nodes) {
    if (node.kind != Primitive::scatter) continue;
    const NodeId target = same_elements(graph, node.operands[0]);
    if (!cuts.stored[target] || 2 * product(node.attributes) > node.size()) continue;
    for (const NodeId operand : std::span(node.operands).subspan(1)) {
      if (loads(graph, cuts, operand, target)) cuts.store(operand, Cut::reads_target);
    }
  }
}

/// Works from the results down, so that when it comes to a node it knows all of its readers.
class Fuser {
 public:
  Fuser(const Graph& graph, Cuts& cuts)
      : graph_(graph), cuts_(cuts), footprints_(footprints(graph)), readers_(graph.size()) {}

  std::vector<Draft> run() {
    for (next_ = graph_.size() - 1; next_ >= 0;) {
      const NodeId id = next_--;
      if (!cuts_.stored[id] && is_worth_sharing(id)) cuts_.store(id, Cut::shared);
      if (!cuts_.stored[id] || graph_[id].kind == Primitive::input || drafts_.contains(id))
        continue;
      for (const auto& [reader, value] : std::map(readers_[id])) settle(reader);
      settle(id);
    }
    return needed_drafts();
  }

 private:
  bool is_worth_sharing(NodeId id) const {
    const auto others = std::ssize(readers_[id]) - 1;
    if (others < 1 || is_view(graph_[id])) return false;
    const auto [reader, value] = *readers_[id].begin();
    const Effort effort = effort_of(drafts_.at(reader).lowered.kernel, value);
    return effort.folds ||
           (effort.cost * others > 48 && modest(graph_[id].size(), footprints_[id]));
  }

  /// Drafts the node's kernel, storing one more of its nodes each time that there is an objection.
  void settle(NodeId root) {
    Draft& draft = drafts_[root];
    if (!has_kernel(graph_[root])) {
      draft.roots = {root};
      draft.lowered.buffers = graph_[root].operands;
      draft.lowered.buffers.push_back(root);
      return;
    }
    for (const Use& use : draft.lowered.uses) readers_[use.node].erase(root);
    for (;;) {
      draft = draft_kernel(graph_, footprints_, cuts_.stored, {root});
      if (draft.audit.objections.empty()) break;
      // The topmost takes the most with it, and may settle the objections under it. One to the root
      // can only be settled that way.
      const Objection top = std::ranges::max(draft.audit.objections, {}, [&](Objection objection) {
        return objection.node == root ? none : objection.node;
      });
      if (cuts_.stored[top.node]) throw InternalError("fusion objects to a stored node");
      cuts_.store(top.node, top.reason);
      // A reader that is drafted again may choose other loops, and object to a node already passed.
      next_ = std::max(next_, top.node);
    }
    for (const Use& use : draft.lowered.uses) {
      if (use.node != root) readers_[use.node][root] = use.value;
    }
  }

  /// Leaves out what was stored for a reader that turned out not to read it.
  std::vector<Draft> needed_drafts() {
    std::vector<bool> read(graph_.size());
    std::vector<Draft> result;
    for (auto entry = drafts_.rbegin(); entry != drafts_.rend(); ++entry) {
      auto& [root, draft] = *entry;
      cuts_.stored[root] = read[root] || graph_[root].standing.wanted;
      if (!cuts_.stored[root]) continue;
      for (const NodeId buffer : draft.lowered.buffers) read[buffer] = true;
      if (graph_[root].kind == Primitive::scatter) read[graph_[root].operands[0]] = true;
      result.push_back(std::move(draft));
    }
    std::ranges::reverse(result);
    return result;
  }

  const Graph& graph_;
  Cuts& cuts_;
  std::vector<std::int64_t> footprints_;
  NodeId next_ = none;
  std::map<NodeId, Draft> drafts_;
  std::vector<std::map<NodeId, ValueId>> readers_;  ///< the kernels that fuse a node, by root
};

}  // namespace

bool is_generated(const Graph& graph, const Draft& draft) {
  return has_kernel(graph[draft.roots[0]]);
}

Fusion fuse(const Graph& graph) {
  Cuts cuts(graph.size());
  cut_where_memory_is_needed(graph, cuts);
  cut_readers_of_targets(graph, cuts);
  cut_to_size(graph, cuts);
  std::vector<Draft> drafts = Fuser(graph, cuts).run();
  return {std::move(cuts), std::move(drafts)};
}

}  // namespace weft::ir
