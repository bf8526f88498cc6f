#include "ir/passes/simplify.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "ir/fusion/rules.hpp"
#include "ir/passes/complex.hpp"
#include "ir/passes/loops.hpp"
#include "ir/passes/updates.hpp"

namespace weft::ir {
namespace {

/// A concatenation of more pieces than this is written piece by piece.
constexpr std::size_t most_fused_pieces = 4;

class Simplifier {
 public:
  explicit Simplifier(const Graph& given) : graph{given.rules_of} {}

  /// Adds the node, whose operands are already in the new graph, and gives the id of its value.
  NodeId add(Node node, bool only_folded = false) {
    switch (node.kind) {
      case Primitive::input:
      case Primitive::empty:
      case Primitive::number:
      case Primitive::copy: return graph.add(std::move(node));
      case Primitive::barrier:
      case Primitive::composite: return node.operands[0];
      case Primitive::result:
        if (const Primitive kind = graph[node.operands[0]].kind;
            kind != Primitive::call && kind != Primitive::loop)
          return node.operands[1];
        return graph.add(std::move(node));
      case Primitive::view: return add_view(std::move(node));
      case Primitive::reshape: return add_reshape(std::move(node));
      case Primitive::elementwise: return add_elementwise(std::move(node), only_folded);
      case Primitive::concatenate: return add_concatenation(std::move(node));
      case Primitive::scatter: return add_scatter(std::move(node));
      default: return share(graph.rules_of(node).simplify(graph, node));
    }
  }

  NodeId add_update(const Node& node, bool target_dies) {
    return expand_update(graph, node, target_dies, adder());
  }

  /// Gives each live state a copy of its first value to work in, which is then its slot's image.
  NodeId add_loop(const Node& given, const std::vector<bool>& live, std::span<NodeId> slots) {
    Node loop = narrow_loop(graph, given, live);
    auto state = loop.operands.end() - std::ssize(loop.body->outputs);
    for (std::size_t k = 0; k < live.size(); ++k) {
      if (live[k]) slots[k] = *state = copy_of(*state), ++state;
    }
    return graph.add(std::move(loop));
  }

  NodeId copy_of(NodeId id) {
    return graph.add({Primitive::copy, graph[id].dtype, graph[id].shape, {id}});
  }

  Graph graph;
  NodeId barrier = none;  ///< the latest under the next node, which is merged only with its like

 private:
  using Key =
      std::tuple<std::vector<NodeId>, Primitive, Op, Combine, DType, Extents, Extents, NodeId>;

  AddNode adder() {
    return [this](Node node) { return add(std::move(node)); };
  }

  Key key_of(const Node& n) const {
    return {n.operands, n.kind, n.op, n.combine, n.dtype, n.shape, n.attributes, barrier};
  }

  NodeId share(Node node) {
    const auto [entry, fresh] = known_.try_emplace(key_of(node), graph.size());
    if (fresh) graph.add(std::move(node));
    return entry->second;
  }

  NodeId add_view(Node node) {
    fix_short_steps(node);
    if (const Node& inner = graph[node.operands[0]]; inner.kind == Primitive::view) {
      node = compose(node, inner);
    }
    bool changes = std::is_neq(node.shape <=> graph[node.operands[0]].shape);
    for (int axis = 0; axis < node.rank() && !changes; ++axis) {
      changes =
          node.shape[axis] > 1 && (node.view_source(axis) != axis || node.view_step(axis) != 1);
    }
    return changes ? share(std::move(node)) : node.operands[0];
  }

  Node compose(const Node& outer, const Node& inner) const {
    Node result{Primitive::view, outer.dtype, outer.shape, inner.operands};
    for (int axis = 0; axis < outer.rank(); ++axis) {
      const int middle = outer.view_source(axis);
      const int source = middle == none ? none : inner.view_source(middle);
      result.attributes.push_back(source);
      result.attributes.push_back(source == none ? Dim(0)
                                                 : outer.view_step(axis) * inner.view_step(middle));
    }
    for (int source = 0; source < graph[inner.operands[0]].rank(); ++source) {
      Dim start = inner.view_start(source);
      for (int middle = 0; middle < inner.rank(); ++middle) {
        if (inner.view_source(middle) == source) {
          start += outer.view_start(middle) * inner.view_step(middle);
        }
      }
      result.attributes.push_back(start);
    }
    return result;
  }

  NodeId add_reshape(Node node) {
    if (const Node& inner = graph[node.operands[0]]; inner.kind == Primitive::reshape) {
      node.operands = inner.operands;
    }
    return node.shape == graph[node.operands[0]].shape ? node.operands[0] : share(std::move(node));
  }

  // f(a[mask], b[mask], number) is f(a, b, number)[mask], which fuses into one selection. A
  // wider result stays behind if a fold can take it in, so that less is stored.
  NodeId add_elementwise(Node node, bool only_folded) {
    const auto is_selection = [&](NodeId x) {
      return graph[x].kind == Primitive::compact && !graph[x].liveness.output;
    };
    const auto first = std::ranges::find_if(node.operands, is_selection);
    if (first == node.operands.end() || node.shape != graph[*first].shape ||
        (only_folded && itemsize(node.dtype) > itemsize(graph[*first].dtype))) {
      return share(std::move(node));
    }
    const NodeId packed = graph[*first].operands[1];
    Node early = node;
    early.shape = graph[graph[*first].operands[0]].shape;
    bool moves = info(node.op).cost <= info(Op::sqrt).cost || 4 * node.size() >= early.size();
    for (NodeId& operand : early.operands) {
      const Node& x = graph[operand];
      if (is_selection(operand) && x.operands[1] == packed) {
        operand = x.operands[0];
      } else if (x.size() != 1) {
        moves = false;
      }
    }
    if (!moves) return share(std::move(node));
    return share({Primitive::compact, node.dtype, node.shape, {add(std::move(early)), packed}});
  }

  NodeId add_concatenation(Node node) {
    if (node.operands.size() <= most_fused_pieces) return share(std::move(node));
    NodeId result = graph.add({Primitive::empty, node.dtype, node.shape});
    Dim start = 0;
    for (const NodeId piece : node.operands) {
      Node region{Primitive::view, node.dtype, graph[piece].shape, {result}};
      for (int axis = 0; axis < node.rank(); ++axis)
        region.attributes.insert(region.attributes.end(), {axis, 1});
      for (int axis = 0; axis < node.rank(); ++axis)
        region.attributes.push_back(axis == node.axis() ? start : Dim(0));
      result = graph.add(scatter_to(region, node.shape, piece, adder()));
      start += region.shape[node.axis()];
    }
    return result;
  }

  // The copy comes right before its scatter, so that everything else has read the old target by
  // then, and memory planning can often drop it.
  NodeId add_scatter(Node node) {
    const auto [entry, fresh] = known_.try_emplace(key_of(node), none);
    if (fresh) {
      node.operands[0] = copy_of(node.operands[0]);
      entry->second = graph.add(std::move(node));
    }
    return entry->second;
  }

  std::map<Key, NodeId> known_;
};

/// For each node, whether it is only read on the way into reductions and scans.
std::vector<bool> find_only_folded(const Graph& graph) {
  std::vector<bool> result(graph.size(), true);
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    if (node.liveness.output) result[id] = false;
    const bool folds = node.kind == Primitive::reduce || node.kind == Primitive::scan;
    if (folds || (node.kind == Primitive::elementwise && result[id])) continue;
    for (const NodeId operand : node.operands) result[operand] = false;
  }
  return result;
}

/// Which of a loop's states are asked for, now or later, or are needed for those.
std::vector<bool> live_state_of(const Graph& graph, NodeId id) {
  const std::span slots = std::span(graph[id].operands).last(graph[id].slots());
  std::vector<bool> live;
  for (const NodeId slot : slots) live.push_back(graph[slot].liveness.live_out);
  for (const Node& node : std::span(graph.nodes).subspan(id)) {
    if (node.kind == Primitive::result && node.operands[0] == id) live[node.attributes[0]] = true;
  }
  if (graph[id].test() != LoopTest::none) live[0] = true;
  find_needed_state(*graph[id].body, live);
  return live;
}

bool dies(const Node& node) {
  return node.kind == Primitive::input ? node.liveness.reusable : !node.liveness.live_out;
}

Simplified drop_unused(Graph graph, std::vector<NodeId> image) {
  std::vector<bool> used(graph.size());
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    used[id] = used[id] || graph[id].liveness.output;
    if (!used[id]) continue;
    for (const NodeId operand : graph[id].operands) used[operand] = true;
  }
  Graph kept{graph.rules_of};
  std::vector<NodeId> renamed(graph.size(), none);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!used[id]) continue;
    for (NodeId& operand : graph[id].operands) operand = renamed[operand];
    renamed[id] = kept.add(std::move(graph[id]));
  }
  for (NodeId& id : image) id = renamed[id];
  return {std::move(kept), std::move(image)};
}

Simplified simplify_complex(Graph graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (graph[id].origin == none) graph[id].origin = id;
  }
  auto [real, image] = split_complex(graph);
  Simplified simplified = simplify(real);
  for (NodeId& id : image) id = simplified.image[id];
  return {std::move(simplified.graph), std::move(image)};
}

}  // namespace

Simplified simplify(const Graph& graph) {
  if (has_complex(graph)) return simplify_complex(graph);
  Simplifier simplifier(graph);
  const std::vector<bool> only_folded = find_only_folded(graph);
  std::vector<NodeId> image(graph.size()), barriers(graph.size(), none);
  for (NodeId id = 0; id < graph.size(); ++id) {
    Node node = graph[id];
    node.liveness = {.reusable = node.liveness.reusable};
    if (node.origin == none) node.origin = id;
    if (node.kind == Primitive::barrier) barriers[id] = id;
    for (NodeId& operand : node.operands) {
      barriers[id] = std::max(barriers[id], barriers[operand]);
      operand = image[operand];
    }
    simplifier.barrier = barriers[id];
    if (node.kind == Primitive::update) {
      image[id] = simplifier.add_update(node, dies(graph[graph[id].operands[0]]));
    } else if (node.kind == Primitive::loop) {
      const std::span slots = std::span(node.operands).last(node.slots());
      image[id] = simplifier.add_loop(node, live_state_of(graph, id), slots);
      for (std::size_t k = graph[id].operands.size() - slots.size(); k < node.operands.size(); ++k)
        image[graph[id].operands[k]] = node.operands[k];
    } else {
      image[id] = simplifier.add(std::move(node), only_folded[id]);
    }
    if (!graph[id].liveness.output) continue;
    // A result is never an input's own memory, which may be borrowed.
    if (simplifier.graph[image[id]].kind == Primitive::input) {
      image[id] = simplifier.copy_of(image[id]);
    }
    simplifier.graph[image[id]].liveness.output = true;
  }
  return drop_unused(std::move(simplifier.graph), std::move(image));
}

}  // namespace weft::ir
