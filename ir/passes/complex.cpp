#include "ir/passes/complex.hpp"

#include <algorithm>
#include <array>
#include <memory>

namespace weft::ir {
namespace {

Extents followed_by(Extents shape, Dim extent) {
  shape.push_back(extent);
  return shape;
}

class Splitter {
 public:
  explicit Splitter(const Graph& given) : given_(given), graph_{given.rules_of} {}

  RealGraph run() && {
    for (const Node& node : given_.nodes) {
      parts_.push_back({none, none});
      image_.push_back(is_complex(node.dtype) ? add_complex(node) : add_real(node));
      graph_[image_.back()].liveness = node.liveness;
    }
    return {std::move(graph_), std::move(image_)};
  }

 private:
  using Parts = std::array<NodeId, 2>;

  /// The node on its operands' images.
  Node mapped(Node node) const {
    for (NodeId& id : node.operands) id = image_[id];
    if (is_complex(node.dtype)) node.shape.push_back(2), node.dtype = real_dtype(node.dtype);
    return node;
  }

  NodeId add_real(const Node& given) {
    if (given.kind == Primitive::part)
      return reshaped(parts_[given.operands[0]][given.attributes[0]], given.shape);
    Node node = mapped(given);
    if (node.body && has_complex(node.body->graph)) node.body = split_body(*node.body);
    return graph_.add(std::move(node));
  }

  NodeId add_complex(const Node& node) {
    using enum Primitive;
    switch (node.kind) {
      case pair: return interleave({image_[node.operands[0]], image_[node.operands[1]]});
      case composite: return interleave(parts_[node.operands[0]]);
      case result:
        if (needs_memory(given_[node.operands[0]])) return add_whole(mapped(node));
        return interleave(parts_[node.operands[1]]);
      case update: return add_whole(update_of_pairs(node));
      case scatter: return add_whole(scatter_of_pairs(node));
      case reshape:
        if (std::is_eq(node.shape <=> given_[node.operands[0]].shape)) {
          parts_.back() = parts_[node.operands[0]];
        } else {
          parts_.back() = {each_part(node, 0), each_part(node, 1)};
        }
        return graph_.add(mapped(node));  // so that a routine reads it where it lies
      case input:
      case empty:
      case number:
      case copy:
      case transfer:
      case barrier:
      case call: return add_whole(mapped(node));
      default: return interleave({each_part(node, 0), each_part(node, 1)});
    }
  }

  NodeId each_part(Node node, int part) {
    for (NodeId& id : node.operands)
      id = is_complex(given_[id].dtype) ? parts_[id][part] : image_[id];
    node.dtype = real_dtype(node.dtype);
    node.liveness = {};
    return graph_.add(std::move(node));
  }

  NodeId reshaped(NodeId id, Extents shape) {
    return graph_.add({Primitive::reshape, graph_[id].dtype, std::move(shape), {id}});
  }

  /// With a last axis of extent 1. An iota stays one, which tells a scatter that it never repeats.
  NodeId column(NodeId id) {
    Node node = graph_[id];
    node.shape.push_back(1);
    node.liveness = {};
    return node.kind == Primitive::iota ? graph_.add(std::move(node)) : reshaped(id, node.shape);
  }

  NodeId interleave(Parts parts) {
    parts_.back() = parts;
    const Node x = graph_[parts[0]];
    return graph_.add({Primitive::concatenate,
                       x.dtype,
                       followed_by(x.shape, 2),
                       {column(parts[0]), column(parts[1])},
                       {x.rank()}});
  }

  NodeId add_whole(Node node) {
    Node view{Primitive::view, node.dtype, {node.shape.begin(), node.shape.end() - 1}};
    for (int axis = 0; axis < view.rank(); ++axis) {
      const bool moves = view.shape[axis] > 1;
      view.attributes.insert(view.attributes.end(), {moves ? axis : none, moves ? 1 : 0});
    }
    view.attributes.resize(view.attributes.size() + node.shape.size());
    view.operands = {graph_.add(std::move(node))};
    for (const int part : {0, 1}) {
      view.attributes.back() = part;
      parts_.back()[part] = graph_.add(view);
    }
    return view.operands[0];
  }

  Node update_of_pairs(const Node& given) const {
    Node region = region_of(given), node = mapped(given);
    region.attributes.insert(region.attributes.end() - given.rank(), {given.rank(), 1});
    node.attributes = followed_by(region.attributes, 0);
    for (const Dim extent : followed_by(region.shape, 2)) node.attributes.push_back(extent);
    return node;
  }

  Node scatter_of_pairs(const Node& given) {
    Node node = mapped(given);
    for (NodeId& id : std::span(node.operands).subspan(2)) id = column(id);
    node.operands.insert(node.operands.begin() + 2 + given.rank(),
                         graph_.add({Primitive::iota, int64, {2}, {}, {0, 1}}));
    node.attributes.push_back(2);
    return node;
  }

  static std::shared_ptr<const LoopBody> split_body(LoopBody body) {
    auto [graph, image] = split_complex(body.graph);
    body.graph = std::move(graph);
    body.counter = image[body.counter], body.steps = image[body.steps];
    for (std::vector<NodeId>* ids : {&body.parameters, &body.outputs}) {
      for (NodeId& id : *ids) id = image[id];
    }
    return std::make_shared<const LoopBody>(std::move(body));
  }

  const Graph& given_;
  Graph graph_;
  std::vector<NodeId> image_;
  std::vector<Parts> parts_;
};

}  // namespace

bool has_complex(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return is_complex(node.dtype) || (node.body && has_complex(node.body->graph));
  });
}

RealGraph split_complex(const Graph& graph) { return Splitter(graph).run(); }

}  // namespace weft::ir
