// This works as NumPy does. Every value is a strided view of a buffer, so views cost nothing, and
// an operand is made dense when a kernel is about to read it.
#include "ir/passes/unfuse.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/kernel/points.hpp"
#include "ir/passes/any_size.hpp"

namespace weft::ir {
namespace {

struct Layout {
  NodeId holder = none;  ///< the input, or the added node, whose buffer it is in
  Extents shape{};
  Strided place{};

  bool is_uniform() const {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] > 1 && place.strides[axis] != 0) return false;
    }
    return true;
  }
};

Layout whole(NodeId holder, const Extents& shape) { return {holder, shape, row_major(shape)}; }

Layout broadcast(const Layout& x, const Extents& shape) {
  Layout result{x.holder, shape, {x.place.offset, Extents(shape.size())}};
  for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
    if (x.shape[axis] == 1) continue;
    result.place.strides[shape.size() - x.shape.size() + axis] = x.place.strides[axis];
  }
  return result;
}

Layout permute(const Layout& x, const std::vector<int>& order) {
  Layout result{x.holder, {}, {x.place.offset}};
  for (const int axis : order) {
    result.shape.push_back(x.shape[axis]);
    result.place.strides.push_back(x.place.strides[axis]);
  }
  return result;
}

/// The operand's axes, in the order in which the kernel for the fold expects them.
std::vector<int> fold_order(const Graph& graph, const Node& node) {
  const Extents& shape = graph[node.operands[0]].shape;
  const Fold fold = fold_of(graph, node);
  const auto kept = [&](int axis) {
    return shape[axis] == 1 ||
           (node.kind == Primitive::reduce ? !node.joins(axis) : axis != node.axis());
  };
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end =
      fold.in_columns() ? std::find_if_not(order.rbegin(), order.rend(), kept).base() : order.end();
  std::stable_partition(order.begin(), end, kept);
  return order;
}

class Unfuser {
 public:
  explicit Unfuser(Graph& graph) : graph_(graph), layouts_(graph.size()) {}

  Fusion run(std::vector<NodeId>& image) {
    std::vector<NodeId> holders(layouts_.size());
    std::vector<NodeId> kept;
    for (NodeId id = 0; id < std::ssize(layouts_); ++id) {
      const Node node = graph_[id];  // a copy, since the graph grows
      layouts_[id] = compute(id, node);
      const bool keeps = node.liveness.output || needs_memory(node);
      holders[id] = keeps || node.kind == Primitive::check ? dense(id) : id;
      // A result is never an input's own memory, which may be borrowed.
      if (node.liveness.output && graph_[holders[id]].kind == Primitive::input) {
        holders[id] = copy(holders[id]);
      }
      if (keeps) kept.push_back(holders[id]);
    }
    for (NodeId& id : image) id = id == none ? none : holders[id];
    Fusion fusion{Cuts(graph_.size()), std::move(clusters_)};
    for (const NodeId id : kept) fusion.cuts.stored[id] = true;
    for (const Cluster& cluster : fusion.clusters)
      fusion.cuts.reasons[cluster.roots[0]] = Cut::unfused;
    return fusion;
  }

 private:
  /// Adds `result`, and a cluster that computes it from the buffers of `operands`.
  NodeId emit(Node result, Lowered lowered, const std::vector<NodeId>& operands) {
    std::vector<NodeId> buffers;
    for (const int k : std::span(lowered.buffers).subspan(1)) {
      // Memory planning takes each buffer of a kernel to be a different one.
      const NodeId id = operands[k];
      buffers.push_back(std::ranges::count(buffers, id) > 0 ? copy(id) : id);
    }
    const NodeId root = graph_.add(std::move(result));
    buffers.insert(buffers.begin(), root);
    lowered.buffers = std::move(buffers);
    std::ranges::fill(lowered.checks, root);
    clusters_.push_back({{root}, std::move(lowered), {}});
    return root;
  }

  NodeId flat(const Node& node, std::int64_t count, const std::vector<NodeId>& operands) {
    return emit(node, any_size::flat(graph_, node, count), operands);
  }

  NodeId copy(NodeId holder) {
    const Node x = graph_[holder];
    return flat({Primitive::copy, x.dtype, x.shape, {holder}}, x.size(), {holder});
  }

  /// A node whose buffer holds just these elements, in row-major order.
  NodeId dense(const Layout& x) {
    const Strided wanted = row_major(x.shape);
    bool is_dense = graph_[x.holder].size() == product(x.shape);
    for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
      is_dense = is_dense && (x.shape[axis] == 1 || x.place.strides[axis] == wanted.strides[axis]);
    }
    if (is_dense) return x.holder;
    const DType dtype = graph_[x.holder].dtype;
    return emit({Primitive::view, dtype, x.shape}, any_size::move(dtype, x.shape, x.place),
                {x.holder});
  }

  NodeId dense(NodeId id) {
    layouts_[id] = whole(dense(layouts_[id]), layouts_[id].shape);
    return layouts_[id].holder;
  }

  NodeId dense(NodeId id, const Extents& shape) { return dense(broadcast(layouts_[id], shape)); }

  std::vector<NodeId> dense_operands(const Node& node) {
    std::vector<NodeId> holders;
    for (const NodeId id : node.operands) holders.push_back(dense(id));
    return holders;
  }

  Layout compute(NodeId id, const Node& node) {
    if (node.kind == Primitive::view) {
      const Layout& x = layouts_[node.operands[0]];
      return {x.holder, node.shape, seen_through(node, x.place)};
    }
    if (node.kind == Primitive::scan) return scan(node);
    if (node.kind != Primitive::number) return whole(compute_dense(id, node), node.shape);
    const NodeId holder = flat({Primitive::number, node.dtype}, 1, {});
    clusters_.back().lowered.numbers = {id};
    return broadcast({holder}, node.shape);
  }

  NodeId compute_dense(NodeId id, const Node& node) {
    using enum Primitive;
    switch (node.kind) {
      case input: return id;
      case reshape:
      case result: return dense(node.operands.back());
      case empty:
      case call:
      case loop: return external(node);
      case elementwise:
      case hash: return pointwise(node);
      case iota:
      case Primitive::copy:
      case check:
      case search:
      case pack:
      case compact: return flat(node, product(domain_of(graph_, id)), dense_operands(node));
      case cycle: return rounds(node);
      case concatenate: return pieces(node);
      case gather: return take(node);
      case scatter: return put(node);
      case reduce: return fold(node, fold_order(graph_, node));
      default: return emit(node, any_size::alone(graph_, node), dense_operands(node));
    }
  }

  NodeId external(Node node) {
    Cluster cluster;
    cluster.lowered.buffers = dense_operands(node);
    cluster.roots = {graph_.add(std::move(node))};
    cluster.lowered.buffers.push_back(cluster.roots[0]);
    return clusters_.emplace_back(std::move(cluster)).roots[0];
  }

  NodeId pointwise(const Node& node) {
    std::vector<NodeId> inputs;
    unsigned uniform = 0;
    const auto is_uniform = [&](NodeId id) { return layouts_[id].is_uniform(); };
    const bool varies = !std::ranges::all_of(node.operands, is_uniform);
    for (const NodeId id : node.operands) {
      if (varies && is_uniform(id)) {
        uniform |= 1U << inputs.size();
        inputs.push_back(dense(Layout{layouts_[id].holder, {}, {layouts_[id].place.offset}}));
      } else {
        inputs.push_back(dense(id, node.shape));
      }
    }
    return emit(node, any_size::flat(graph_, node, node.size(), uniform), inputs);
  }

  /// Puts the rows of `next` after those of `first`, if there is one.
  NodeId join(NodeId first, NodeId next, std::int64_t rows) {
    if (first == none) return next;
    const std::int64_t a = graph_[first].size() / rows, b = graph_[next].size() / rows;
    const DType dtype = graph_[first].dtype;
    return emit({Primitive::concatenate, dtype, {rows, a + b}},
                any_size::join(graph_, dtype, rows, a, b), {first, next});
  }

  NodeId pieces(const Node& node) {
    const std::int64_t rows = product(std::span(node.shape).first(node.axis()));
    NodeId result = none;
    for (const NodeId piece : node.operands) result = join(result, dense(piece), rows);
    return result;
  }

  // The rest of a cycle's first round, then whole rounds, then the start of the last.
  NodeId rounds(const Node& node) {
    const NodeId x = dense(node.operands[0]);
    const std::int64_t inner = row_major(node.shape).strides[node.axis()];
    const std::int64_t row = node.shape[node.axis()] * inner, rows = node.size() / row;
    const std::int64_t round = graph_[x].size() / rows;
    NodeId result = none;
    for (std::int64_t done = 0, start = node.attributes[1] * inner; done < row; start = 0) {
      const std::int64_t length = std::min(round - start, row - done);
      const std::int64_t count = length == round ? (row - done) / round : 1;
      result = join(result, dense({x, {rows, count, length}, {start, {round, 0, 1}}}), rows);
      done += count * length;
    }
    return result;
  }

  /// For each point of `domain`, where in its buffer `x` has the element at these positions.
  NodeId offsets(const Layout& x, std::span<const NodeId> positions, const Extents& domain) {
    const Node node{Primitive::iota, int64, domain, {}, {x.place.offset, 0}};
    NodeId result = flat(node, node.size(), {});
    for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
      if (x.shape[axis] == 1 || x.place.strides[axis] == 0) continue;
      const NodeId steps = dense(positions[axis], domain);
      result = emit(node, any_size::advance(graph_, node.size(), x.place.strides[axis]),
                    {result, steps});
    }
    return result;
  }

  NodeId take(Node node) {
    const Layout x = layouts_[node.operands[0]];
    node.operands = {x.holder, offsets(x, std::span(node.operands).subspan(1), node.shape)};
    return flat(node, node.size(), node.operands);
  }

  NodeId put(const Node& node) {
    const Extents& domain = node.attributes;
    const Layout target = layouts_[node.operands[0]];
    Node at_offsets = node;
    at_offsets.operands = {target.holder, dense(node.operands[1], domain),
                           offsets(target, node.scatter_positions(), domain)};
    if (node.scatter_mask() != none)
      at_offsets.operands.push_back(dense(node.scatter_mask(), domain));
    Lowered lowered = any_size::flat(graph_, at_offsets, product(domain));
    if (const std::int64_t chunk = scatter_chunk(graph_, node); chunk > 0) {
      const std::int64_t rows = *std::ranges::find_if(domain, [](auto n) { return n > 1; });
      any_size::rechunk(lowered.kernel, chunk * (product(domain) / rows));
    }
    return emit(at_offsets, std::move(lowered), at_offsets.operands);
  }

  NodeId fold(const Node& node, const std::vector<int>& order) {
    const NodeId x = dense(permute(layouts_[node.operands[0]], order));
    return emit(node, any_size::fold(graph_, node, fold_of(graph_, node)), {x});
  }

  Layout scan(const Node& node) {
    const std::vector<int> order = fold_order(graph_, node);
    std::vector<int> back(order.size());
    for (int axis = 0; axis < node.rank(); ++axis) back[order[axis]] = axis;
    return permute(whole(fold(node, order), pick(node.shape, order)), back);
  }

  Graph& graph_;
  std::vector<Layout> layouts_;  ///< of the nodes that the graph came with
  std::vector<Cluster> clusters_;
};

}  // namespace

Fusion unfuse(Simplified& simplified) { return Unfuser(simplified.graph).run(simplified.image); }

}  // namespace weft::ir
