#include "ir/passes/memory.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace weft::ir {
namespace {

/// Whether the kernel reads each element of `input` only where it writes that element of `output`.
bool may_overwrite(const Kernel& kernel, int input, int output) {
  if (kernel.action() != Action::store || kernel.has(Code::reduce) ||
      itemsize(kernel.buffers[input]) != itemsize(kernel.buffers[output])) {
    return false;
  }
  return std::ranges::none_of(kernel.values, [&](const Value& value) {
    if (value.code == Code::search) return value.slot == input;
    if (value.code != Code::load || value.slot != input) return false;
    return std::ranges::none_of(kernel.effects, [&](const Effect& effect) {
      return effect.buffer == output && effect.index == value.operands[0];
    });
  });
}

bool only_copies(const Kernel& kernel, int input) {
  return std::ranges::all_of(kernel.effects, [&](const Effect& effect) {
    const Value& value = kernel[effect.value];
    return value.code == Code::load && value.slot == input && value.operands[0] == effect.index &&
           effect.buffer == kernel.effects[0].buffer;
  });
}

/// The operand whose memory lives on as the node: a scatter's target, or a result's slot.
NodeId predecessor_of(const Node& node) {
  if (node.kind == Primitive::scatter) return node.operands[0];
  return node.kind == Primitive::result ? node.operands[1] : none;
}

class Planner {
 public:
  Planner(const Graph& given, const Simplified& simplified, const Fusion& fusion)
      : given_(given),
        image_(simplified.image),
        graph_(simplified.graph),
        fusion_(fusion),
        last_use_(graph_.size(), none),
        lasting_(graph_.size()) {
    memory_.buffer_of.assign(graph_.size(), none);
    memory_.idle.resize(fusion.clusters.size());
  }

  Memory run() {
    find_what_lasts();
    for (int step = 0; step < std::ssize(fusion_.clusters); ++step) {
      // A scatter follows its copy at once, and may read the old target in that copy's memory.
      const auto& [roots, lowered, estimate, is_unfused] = fusion_.clusters[step];
      const NodeId spared = lowered.spares_target ? old_target_of(graph_, graph_[roots[0]]) : none;
      for (const NodeId id : lowered.buffers) {
        if (id != spared || last_use_[id] != step - 1) last_use_[id] = step;
      }
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].kind == Primitive::input) memory_.buffer_of[id] = make(id, graph_[id].origin);
    }
    for (int step = 0; step < std::ssize(fusion_.clusters); ++step) place(step);
    for (Result& result : memory_.results) result.buffer = memory_.buffer_of[image_[result.node]];
    return std::move(memory_);
  }

 private:
  void find_what_lasts() {
    std::vector<bool> reachable(given_.size());
    for (NodeId id = given_.size() - 1; id >= 0; --id) {
      const Node& node = given_[id];
      const NodeId image = image_[id];
      const bool reached = reachable[id] || node.liveness.live_out || node.liveness.output;
      if (node.kind == Primitive::input) {
        if (image != none) lasting_[image] = reached || !node.liveness.reusable;
      } else if (reached && is_computed(image)) {
        lasting_[image] = true;
        memory_.results.push_back({id, none});
      } else if (reached) {
        for (const NodeId operand : node.operands) reachable[operand] = true;
      }
    }
    for (const Node& node : graph_.nodes) {
      if (predecessor_of(node) != none) lasting_[predecessor_of(node)] = true;
    }
  }

  bool is_computed(NodeId id) const {
    return id != none && fusion_.cuts.stored[id] && graph_[id].kind != Primitive::input;
  }

  bool dies_at(NodeId id, int step) const { return last_use_[id] == step && !lasting_[id]; }

  void place(int step) {
    const Cluster& cluster = fusion_.clusters[step];
    const std::vector<NodeId>& buffers = cluster.lowered.buffers;
    std::vector<NodeId> dying;
    for (const NodeId id : buffers) {
      // A routine may be given one array twice.
      if (dies_at(id, step) && memory_.buffer_of[id] != none && std::ranges::count(dying, id) == 0)
        dying.push_back(id);
    }
    for (const NodeId root : cluster.roots) {
      const Node& node = graph_[root];
      int& buffer = memory_.buffer_of[root];
      if (predecessor_of(node) != none) {
        buffer = memory_.buffer_of[predecessor_of(node)];
      } else if (const NodeId donor = find_donor(step, root, dying); donor != none) {
        buffer = memory_.buffer_of[donor];
        std::erase(dying, donor);
      } else {
        buffer = take(root);
      }
      if (node.kind == Primitive::empty || node.kind == Primitive::result)
        memory_.idle[step] = true;
    }
    for (const NodeId id : dying) {
      const int buffer = memory_.buffer_of[id];
      const Dim bytes = memory_.buffers[buffer].bytes;
      free_.emplace(std::pair(bytes.formula(), bytes.guess()), buffer);
    }
  }

  /// A dying operand whose buffer the kernel can write `root` into.
  NodeId find_donor(int step, NodeId root, const std::vector<NodeId>& dying) {
    const Cluster& cluster = fusion_.clusters[step];
    if (!is_generated(graph_, cluster)) return none;
    const auto slot = [&](NodeId id) {
      const std::vector<NodeId>& buffers = cluster.lowered.buffers;
      return static_cast<int>(std::ranges::find(buffers, id) - buffers.begin());
    };
    for (const NodeId id : dying) {
      if (std::is_eq(memory_.buffers[memory_.buffer_of[id]].bytes <=> graph_[root].bytes()) &&
          may_overwrite(cluster.lowered.kernel, slot(id), slot(root))) {
        memory_.idle[step] = only_copies(cluster.lowered.kernel, slot(id));
        return id;
      }
    }
    return none;
  }

  /// A free buffer or a new one. What may outlive the evaluation takes none that is too large.
  int take(NodeId id) {
    const Dim bytes = graph_[id].bytes();
    const auto fit = free_.lower_bound({bytes.formula(), bytes.guess()});
    const bool must_match = lasting_[id] || bytes.varies();
    if (fit == free_.end() || fit->first.first != bytes.formula() ||
        fit->first.second > bytes.guess() * (must_match ? 1 : 2))
      return make(id, none);
    return free_.extract(fit).mapped();
  }

  int make(NodeId id, NodeId input) {
    memory_.buffers.push_back({graph_[id].bytes(), input});
    return static_cast<int>(memory_.buffers.size()) - 1;
  }

  const Graph& given_;
  const std::vector<NodeId>& image_;
  const Graph& graph_;
  const Fusion& fusion_;
  std::vector<int> last_use_;
  std::vector<bool> lasting_;
  std::multimap<std::pair<int, std::int64_t>, int>
      free_;  ///< by the formula and the value of a size
  Memory memory_;
};

}  // namespace

Memory plan_memory(const Graph& given, const Simplified& simplified, const Fusion& fusion) {
  return Planner(given, simplified, fusion).run();
}

}  // namespace weft::ir
