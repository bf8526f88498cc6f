#include "ir/passes/keep.hpp"

#include <algorithm>

namespace weft::ir {
namespace {

// A loop that evaluates a function of its state, never the state, repeats all earlier steps each
// time. The repeated nodes themselves have lost their handles by then, so what is stored is the
// nearest live-out node above them.
void keep_repeated(Graph& graph) {
  const std::vector<std::int64_t> footprint = footprints(graph);
  std::vector<bool> free(graph.size()), stale(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    free[id] = node.operands.empty() || (is_view(node) && free[node.operands[0]]);
    if (free[id]) continue;
    const bool repeats = node.liveness.recomputed ||
                         std::ranges::any_of(node.operands, [&](NodeId x) { return stale[x]; });
    if (repeats && node.liveness.live_out && may_store(node.size().guess(), footprint[id])) {
      node.liveness.output = true;
    }
    stale[id] = repeats && !node.liveness.output;
  }
}

// In `v = x[j]; x = x.at(i).add(v)`, a pending `v` would keep the old `x` alive and force a copy.
void keep_readers_of_targets(Graph& graph) {
  std::vector<std::int64_t> target_size(graph.size());  // of a dying target that the node reads
  for (const Node& node : graph.nodes) {
    if (node.kind != Primitive::scatter && node.kind != Primitive::update) continue;
    const NodeId target = same_elements(graph, node.operands[0]);
    const Liveness liveness = graph[target].liveness;
    if (needs_memory(graph[target]) && !liveness.live_out && !liveness.output) {
      target_size[target] = node.size().guess();
    }
  }
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node& node = graph[id];
    if (needs_memory(node)) continue;
    std::int64_t read = 0;
    for (const NodeId operand : node.operands) read = std::max(read, target_size[operand]);
    if (node.liveness.live_out && 8 * node.size().guess() <= read) node.liveness.output = true;
    if (!node.liveness.output) target_size[id] = read;
  }
}

// What a barrier waits for would otherwise stay pending, and keep all of its operands alive.
void keep_before_barriers(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.kind != Primitive::barrier) continue;
    for (const NodeId id : std::span(node.operands).subspan(1)) {
      if (graph[id].liveness.live_out && !graph[id].operands.empty())
        graph[id].liveness.output = true;
    }
  }
}

}  // namespace

void keep_values(Graph& graph) {
  keep_repeated(graph);
  keep_readers_of_targets(graph);
  keep_before_barriers(graph);
}

}  // namespace weft::ir
