// This works as NumPy does. Every value is a strided view of a buffer, so views cost nothing, and
// an operand is made dense when a kernel is about to read it.
#include "ir/passes/unfuse.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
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

/// A sum of products of two arrays that broadcast against each other, as in a matrix product. It is
/// the one pair of primitives that stays fused, since the products far outnumber the operands.
struct SumOfProducts {
  std::array<NodeId, 2> factors;
  /// The axes of the products: those kept along which both factors vary, those of the first alone,
  /// those of the second alone, and those summed.
  std::vector<int> batch{}, rows{}, columns{}, terms{};
};

std::optional<SumOfProducts> sum_of_products(const Graph& graph, const Node& node) {
  if (node.kind != Primitive::reduce || node.combine != Combine::add) return {};
  const Node& products = graph[node.operands[0]];
  if (products.kind != Primitive::elementwise || products.op != Op::multiply) return {};
  SumOfProducts sum{{products.operands[0], products.operands[1]}};
  const auto varies = [&](NodeId id, int axis) {
    const int own = axis - products.rank() + graph[id].rank();
    return own >= 0 && graph[id].shape[own] > 1;
  };
  const std::vector<int>* last = nullptr;
  for (int axis = 0; axis < products.rank(); ++axis) {
    if (products.shape[axis] == 1) continue;
    std::vector<int>& kind = node.joins(axis)                ? sum.terms
                             : !varies(sum.factors[1], axis) ? sum.rows
                             : !varies(sum.factors[0], axis) ? sum.columns
                                                             : sum.batch;
    kind.push_back(axis), last = &kind;
  }
  // Vectors run along the last axis.
  if (last == &sum.batch || sum.terms.empty() || sum.rows.size() + sum.columns.size() == 0)
    return {};
  if (last == &sum.rows)
    std::swap(sum.rows, sum.columns), std::swap(sum.factors[0], sum.factors[1]);
  return sum;
}

class Unfuser {
 public:
  explicit Unfuser(Graph& graph) : graph_(graph), layouts_(graph.size()) {}

  Fusion run(std::vector<NodeId>& image) {
    std::vector<NodeId> holders(layouts_.size(), none), kept;
    std::vector<bool> is_needed(layouts_.size());
    for (NodeId id = graph_.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      if (node.liveness.output || node.kind != Primitive::elementwise) is_needed[id] = true;
      if (is_needed[id]) need_operands(id, is_needed);
    }
    for (NodeId id = 0; id < std::ssize(layouts_); ++id) {
      if (!is_needed[id]) continue;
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

  /// Nothing if the cluster reads less than its nodes name, and so a stored one may not be there
  /// yet.
  std::optional<std::vector<Cluster>> run(const Cluster& fused) {
    const auto is_root = [&](NodeId id) { return std::ranges::count(fused.roots, id) > 0; };
    std::vector<bool> is_needed(layouts_.size());
    for (const NodeId id : fused.lowered.buffers) {
      if (!is_root(id)) layouts_[id] = whole(id, graph_[id].shape);
    }
    for (const NodeId id : fused.roots) {
      is_needed[id] = true;
      if (graph_[id].kind != Primitive::scatter) continue;
      layouts_[graph_[id].operands[0]] = whole(graph_[id].operands[0], graph_[id].shape);
    }
    for (NodeId id = std::ranges::max(fused.roots); id >= 0; --id) {
      is_needed[id] = is_needed[id] && layouts_[id].holder == none;
      if (!is_needed[id]) continue;
      if (needs_memory(graph_[id]) && graph_[id].kind != Primitive::input && !is_root(id))
        return {};
      need_operands(id, is_needed);
    }
    for (NodeId id = 0; id < std::ssize(is_needed); ++id) {
      if (!is_needed[id]) continue;
      layouts_[id] = compute(id, Node(graph_[id]));
      if (graph_[id].kind == Primitive::check) clusters_.back().lowered.checks = {id};
      if (is_root(id)) store_in(id);
    }
    return std::move(clusters_);
  }

 private:
  std::optional<SumOfProducts> fused_sum(const Node& node) const {
    const bool is_stored =
        node.kind == Primitive::reduce && layouts_[node.operands[0]].holder != none;
    return is_stored ? std::nullopt : sum_of_products(graph_, node);
  }

  void need_operands(NodeId id, std::vector<bool>& is_needed) const {
    const std::optional sum = fused_sum(graph_[id]);
    for (const NodeId x : graph_[sum ? graph_[id].operands[0] : id].operands) is_needed[x] = true;
  }

  /// Has the node's value end up in the node's own buffer.
  void store_in(NodeId id) {
    NodeId holder = dense(id);
    if (holder < std::ssize(layouts_) || clusters_.back().roots[0] != holder) holder = copy(holder);
    clusters_.back().roots[0] = clusters_.back().lowered.buffers[0] = id;
    for (Layout& x : layouts_) x.holder = x.holder == holder ? id : x.holder;
    layouts_[id].holder = id;
  }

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
    clusters_.push_back({{root}, std::move(lowered), {}, true});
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
    if (const std::optional sum = fused_sum(node)) return contract(node, *sum);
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

  Layout contract(const Node& node, const SumOfProducts& sum) {
    const Extents shape = graph_[node.operands[0]].shape;
    const Fold fold = fold_of(graph_, node);
    const auto chain = [](std::vector<int> a, const std::vector<int>& b,
                          const std::vector<int>& c) {
      a.insert(a.end(), b.begin(), b.end()), a.insert(a.end(), c.begin(), c.end());
      return a;
    };
    const auto factor = [&](int k, const std::vector<int>& order) {
      return dense(permute(broadcast(layouts_[sum.factors[k]], shape), order));
    };
    const auto count = [&](const std::vector<int>& axes) { return product(pick(shape, axes)); };
    const NodeId a = factor(0, chain(sum.batch, sum.rows, sum.terms));
    const NodeId b = factor(1, fold.in_columns() ? chain(sum.batch, sum.terms, sum.columns)
                                                 : chain(sum.batch, sum.columns, sum.terms));
    const NodeId holder = emit(node,
                               any_size::sum_of_products(graph_, node.dtype, fold, count(sum.batch),
                                                         count(sum.rows), count(sum.columns)),
                               {a, b});
    const std::vector<int> kept = chain(sum.batch, sum.rows, sum.columns);
    const Extents strides = row_major(pick(shape, kept)).strides;
    Layout result{holder, node.shape};
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      if (node.joins(axis) && node.shape.size() < shape.size()) continue;
      const auto place = std::ranges::find(kept, axis);
      result.place.strides.push_back(place == kept.end() ? Dim(0) : strides[place - kept.begin()]);
    }
    return result;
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

void unfuse_some(Graph& graph, Fusion& fusion,
                 const std::function<bool(const Cluster&)>& is_chosen) {
  // What lies past a limit is unset, and might be taken for a position.
  if (std::ranges::any_of(graph.limits, [](const auto& axes) { return !axes.empty(); })) return;
  std::vector<Cluster> clusters;
  for (Cluster& cluster : fusion.clusters) {
    std::optional<std::vector<Cluster>> parts;
    if (is_generated(graph, cluster) && is_chosen(cluster)) parts = Unfuser(graph).run(cluster);
    if (parts) {
      std::ranges::move(*parts, std::back_inserter(clusters));
    } else {
      clusters.push_back(std::move(cluster));
    }
  }
  fusion.clusters = std::move(clusters);
  fusion.cuts.stored.resize(graph.size());
  fusion.cuts.reasons.resize(graph.size(), Cut::unfused);
}

}  // namespace weft::ir
