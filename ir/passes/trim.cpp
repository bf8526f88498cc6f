#include "ir/passes/trim.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/graph/order.hpp"

namespace weft::ir {
namespace {

using Limits = std::vector<NodeId>;

bool is(const Node& node, Op op) { return node.kind == Primitive::elementwise && node.op == op; }

bool counts_up(const Node& x) {
  return x.kind == Primitive::iota && x.attributes[0].is(0) && x.attributes[1].is(1);
}

/// Adds the limits past which the mask is false, to those of a shape that it broadcasts to.
void add_limits_of_mask(const Graph& graph, NodeId id, Limits& limits) {
  const Node& mask = graph[id];
  if (is(mask, Op::bit_and)) {
    for (const NodeId part : mask.operands) add_limits_of_mask(graph, part, limits);
  }
  if (!is(mask, Op::less) || graph[mask.operands[1]].size() != 1) return;
  const Node& ramp = graph[mask.operands[0]];
  if (counts_up(ramp)) limits[limits.size() - ramp.shape.size()] = mask.operands[1];
}

/// Works from the results down, so that when it comes to a node it knows all that is read of it.
class Trimmer {
 public:
  explicit Trimmer(Graph& graph) : graph_(graph), read_(graph.size()) {}

  void read_all(NodeId id) { read_[id] = Limits(graph_[id].rank(), none); }

  void run() {
    graph_.limits.resize(graph_.size());
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      if (!read_[id] || node.liveness.output || needs_memory(node)) read_all(id);
      // What lies past a limit in memory is anything, and so must not be used as a position.
      if (!is_float(node.dtype)) read_all(id);
      graph_.limits[id] = visit(node, *read_[id]);
    }
  }

 private:
  /// Notes a reading of the node, as it broadcasts to a shape with these limits.
  void read(NodeId id, const Limits& limits) {
    Limits own(limits.end() - graph_[id].rank(), limits.end());
    for (int axis = 0; axis < graph_[id].rank(); ++axis) {
      const bool differs = read_[id] && (*read_[id])[axis] != own[axis];
      if (graph_[id].shape[axis] == 1 || differs || own[axis] > id) own[axis] = none;
    }
    read_[id] = std::move(own);
  }

  /// Gives the limits of what the node's kernel runs over, and then those of its reduction's axes.
  Limits visit(const Node& node, const Limits& limits) {
    if (node.kind == Primitive::scatter) return visit_scatter(node);
    if (node.kind == Primitive::reduce) return visit_reduction(node, limits);
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      Limits inner = limits;
      if (node.kind == Primitive::view) {
        inner = seen_through(node, limits);
      } else if (node.kind == Primitive::gather && k == 0) {
        inner = gathered(node, limits);
      } else if (is(node, Op::select)) {
        if (k == 1) add_limits_of_mask(graph_, node.operands[0], inner);
      } else if (node.kind != Primitive::elementwise && node.kind != Primitive::scan) {
        inner.assign(graph_[node.operands[k]].rank(), none);
      }
      read(node.operands[k], inner);
    }
    return limits;
  }

  Limits seen_through(const Node& view, const Limits& limits) const {
    Limits inner(graph_[view.operands[0]].rank(), none);
    std::vector<int> readers(inner.size());
    for (int axis = 0; axis < view.rank(); ++axis) {
      const int source = view.view_source(axis);
      if (source == none) continue;
      const bool is_plain = view.view_step(axis).is(1) && view.view_start(source).is(0);
      inner[source] = is_plain && ++readers[source] == 1 ? limits[axis] : none;
      readers[source] = 1;
    }
    return inner;
  }

  Limits gathered(const Node& gather, const Limits& limits) const {
    Limits inner;
    for (const NodeId id : std::span(gather.operands).subspan(1))
      inner.push_back(counts_up(graph_[id]) ? limits[limits.size() - graph_[id].shape.size()]
                                            : none);
    return inner;
  }

  Limits visit_scatter(const Node& node) {
    Limits limits(node.attributes.size(), none);
    if (node.scatter_mask() != none && scatter_chunk(graph_, node) == 0)
      add_limits_of_mask(graph_, node.scatter_mask(), limits);
    for (const NodeId id : std::span(node.operands).subspan(1)) read(id, limits);
    return limits;
  }

  Limits visit_reduction(const Node& node, Limits limits) {
    const Node& x = graph_[node.operands[0]];
    Limits inner(x.rank(), none);
    if (is(x, Op::select) && x.fills_with(node.combine))
      add_limits_of_mask(graph_, x.operands[0], inner);
    const Limits joined = inner;
    for (int axis = 0, next = 0; axis < x.rank(); ++axis) {
      inner[axis] = node.joins(axis) ? none : limits[node.rank() == x.rank() ? axis : next++];
    }
    read(node.operands[0], inner);
    limits.insert(limits.end(), joined.begin(), joined.end());
    return limits;
  }

  Graph& graph_;
  std::vector<std::optional<Limits>> read_;
};

}  // namespace

void trim(const Graph& given, Simplified& simplified) {
  Graph& graph = simplified.graph;
  const auto is_prefix = [&](const Node& x) {
    return is(x, Op::less) && graph[x.operands[0]].kind == Primitive::iota;
  };
  if (std::ranges::none_of(graph.nodes, is_prefix)) return;

  // The program may come back for all of what it still holds, and of what is under that.
  std::vector<NodeId> held;
  for (NodeId id = 0; id < given.size(); ++id) {
    if (given[id].liveness.live_out && !given[id].liveness.output) held.push_back(id);
  }
  const std::vector<bool> is_reachable = needed_by(given, held);
  Trimmer trimmer(graph);
  for (NodeId id = 0; id < given.size(); ++id) {
    if (is_reachable[id] && simplified.image[id] != none) trimmer.read_all(simplified.image[id]);
  }
  trimmer.run();
}

}  // namespace weft::ir
