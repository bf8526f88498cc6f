#include "ir/fusion/siblings.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/fusion/limits.hpp"

namespace weft::ir {
namespace {

/// How many earlier kernels a kernel looks at for a sibling.
constexpr int reach = 16;

bool is_sound(const Draft& draft) {
  const Kernel& kernel = draft.lowered.kernel;
  return draft.audit.objections.empty() && !draft.lowered.reads_own_output &&
         kernel.size() <= most_values && std::ssize(kernel.buffers) <= most_buffers;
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

  void add(Draft draft) {
    // It can move up as far as the last kernel whose output it reads.
    const int count = static_cast<int>(drafts.size());
    int earliest = std::max(count - reach, 0);
    for (const NodeId buffer : draft.lowered.buffers) earliest = std::max(earliest, place_[buffer]);
    const NodeId root = draft.roots[0];
    for (int place = count - 1; place >= earliest && may_join(draft); --place) {
      if (std::optional<Draft> joined = join(drafts[place], draft)) {
        drafts[place] = std::move(*joined);
        place_[root] = place;
        return;
      }
    }
    place_[root] = count;
    drafts.push_back(std::move(draft));
  }

  void drop_private_outputs() {
    std::vector<int> users(graph_.size());
    for (const Draft& draft : drafts) {
      for (const NodeId buffer : draft.lowered.buffers) ++users[buffer];
    }
    for (Draft& draft : drafts) {
      for (const NodeId root : std::vector(draft.roots)) {
        if (cuts_.reasons[root] != Cut::shared || users[root] > 1) continue;
        std::vector<NodeId> rest = draft.roots;
        std::erase(rest, root);
        cuts_.stored[root] = false;
        if (Draft leaner = redraft(std::move(rest)); is_sound(leaner)) {
          draft = std::move(leaner);
        } else {
          cuts_.stored[root] = true;
        }
      }
    }
  }

  std::vector<Draft> drafts;

 private:
  bool may_join(const Draft& draft) const {
    const NodeId root = draft.roots[0];
    return !needs_memory(graph_[root]) && cuts_.reasons[root] != Cut::too_large;
  }

  std::optional<Draft> join(const Draft& first, const Draft& second) const {
    const std::vector<NodeId>&a = first.lowered.buffers, &b = second.lowered.buffers;
    if (!may_join(first) || graph_[first.roots[0]].shape != graph_[second.roots[0]].shape ||
        std::ranges::find_first_of(a, b) == a.end() ||
        fold_differently(first.lowered.kernel, second.lowered.kernel)) {
      return {};
    }
    std::vector<NodeId> roots = first.roots;
    roots.push_back(second.roots[0]);
    Draft joined = redraft(std::move(roots));
    return is_sound(joined) ? std::optional(std::move(joined)) : std::nullopt;
  }

  Draft redraft(std::vector<NodeId> roots) const {
    return draft_kernel(graph_, footprints_, cuts_.stored, std::move(roots));
  }

  const Graph& graph_;
  Cuts& cuts_;
  std::vector<std::int64_t> footprints_;
  std::vector<int> place_;  ///< of the kernel that computes a stored node
};

}  // namespace

void join_siblings(const Graph& graph, Fusion& fusion) {
  Joiner joiner(graph, fusion.cuts);
  for (Draft& draft : fusion.drafts) joiner.add(std::move(draft));
  joiner.drop_private_outputs();
  fusion.drafts = std::move(joiner.drafts);
}

}  // namespace weft::ir
