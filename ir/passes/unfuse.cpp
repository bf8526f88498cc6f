// This works as NumPy does. Every value is a strided view of a buffer, so views cost nothing, and
// an operand is made dense when a kernel is about to read it.
#include "ir/passes/unfuse.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <weft/error.hpp>

#include "ir/passes/single_kernels.hpp"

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
std::vector<int> fold_order(const Node& node, const Extents& shape, const Fold& fold) {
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
  /// Adds `result`, and a cluster that computes it from the buffers of `inputs`.
  NodeId emit(Node result, Kernel kernel, const std::vector<NodeId>& inputs) {
    Cluster cluster;
    std::vector<NodeId>& buffers = cluster.lowered.buffers;
    // Memory planning takes each buffer of a kernel to be a different one.
    for (const NodeId id : inputs) {
      buffers.push_back(std::ranges::count(buffers, id) > 0 ? copy(id) : id);
    }
    cluster.roots = {graph_.add(std::move(result))};
    buffers.insert(is_generated(graph_, cluster) ? buffers.begin() : buffers.end(),
                   cluster.roots[0]);
    cluster.lowered.kernel = std::move(kernel);
    return clusters_.emplace_back(std::move(cluster)).roots[0];
  }

  NodeId copy(NodeId holder) {
    const Node x = graph_[holder];
    return emit({Primitive::copy, x.dtype, x.shape}, single::copy(x.dtype, x.size()), {holder});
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
    return emit({Primitive::view, dtype, x.shape}, single::move(dtype, x.shape, wanted, x.place),
                {x.holder});
  }

  NodeId dense(NodeId id) {
    layouts_[id] = whole(dense(layouts_[id]), layouts_[id].shape);
    return layouts_[id].holder;
  }

  NodeId dense(NodeId id, const Extents& shape) { return dense(broadcast(layouts_[id], shape)); }

  Layout compute(NodeId id, const Node& node) {
    if (node.kind == Primitive::view) {
      const Layout& x = layouts_[node.operands[0]];
      return {x.holder, node.shape, seen_through(node, x.place)};
    }
    if (node.kind == Primitive::scan) return scan(node);
    if (node.kind != Primitive::number) return whole(compute_dense(id, node), node.shape);
    const NodeId holder = emit({Primitive::number, node.dtype}, single::fill(node.dtype), {});
    clusters_.back().lowered.numbers = {id};
    return broadcast({holder}, node.shape);
  }

  NodeId compute_dense(NodeId id, const Node& node) {
    const auto operand = [&](int k) { return dense(node.operands[k]); };
    const auto size_of = [&](int k) { return graph_[node.operands[k]].size(); };
    switch (node.kind) {
      case Primitive::input: return id;
      case Primitive::empty: return emit(node, {}, {});
      case Primitive::iota:
        return emit(node, single::iota(node.size(), node.attributes[0], node.attributes[1]), {});
      case Primitive::elementwise: return elementwise(node);
      case Primitive::cycle: return cycle(node);
      case Primitive::reshape: return operand(0);
      case Primitive::copy: return copy(operand(0));
      case Primitive::concatenate: return concatenate(node);
      case Primitive::check: return check(node);
      case Primitive::gather: return gather(node);
      case Primitive::scatter: return scatter(node);
      case Primitive::reduce: return reduce(node);
      case Primitive::sort: return emit(node, {}, {operand(0)});
      case Primitive::search: return search(node);
      case Primitive::pack: return emit(node, single::pack(size_of(0)), {operand(0)});
      case Primitive::compact:
        return emit(node, single::compact(node.dtype, size_of(0)), {operand(0), operand(1)});
      case Primitive::hash:
        return emit(node, single::hash(node.size()),
                    {dense(node.operands[0], node.shape), operand(1)});
      case Primitive::matmul: return emit(node, {}, {operand(0), operand(1)});
      default: throw InternalError("a primitive has no unfused form");
    }
  }

  NodeId elementwise(const Node& node) {
    std::vector<DType> dtypes;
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
      dtypes.push_back(graph_[id].dtype);
    }
    return emit(node, single::elementwise(node.op, node.dtype, dtypes, uniform, node.size()),
                inputs);
  }

  /// Writes `piece` into a part of `target`, and gives the node that stands for it afterwards.
  NodeId write(NodeId target, const Strided& place, const Layout& piece) {
    Node result{Primitive::scatter, graph_[target].dtype, graph_[target].shape, {target}};
    result.combine = Combine::assign;
    return emit(result, single::move(result.dtype, piece.shape, place, piece.place),
                {piece.holder});
  }

  NodeId concatenate(const Node& node) {
    NodeId result = emit({Primitive::empty, node.dtype, node.shape}, {}, {});
    Strided place = row_major(node.shape);
    for (const NodeId piece : node.operands) {
      result = write(result, place, layouts_[piece]);
      place.offset += layouts_[piece].shape[node.axis()] * place.strides[node.axis()];
    }
    return result;
  }

  // The rest of the first round, then whole rounds, then the start of the last.
  NodeId cycle(const Node& node) {
    const NodeId x = dense(node.operands[0]);
    const std::int64_t inner = row_major(node.shape).strides[node.axis()];
    const std::int64_t row = node.shape[node.axis()] * inner, rows = node.size() / row;
    const std::int64_t round = graph_[x].size() / rows;
    NodeId result = emit({Primitive::empty, node.dtype, node.shape}, {}, {});
    for (std::int64_t done = 0, start = node.attributes[1] * inner; done < row; start = 0) {
      const std::int64_t length = std::min(round - start, row - done);
      const std::int64_t rounds = length == round ? (row - done) / round : 1;
      result = write(result, {done, {row, round, 1}},
                     {x, {rows, rounds, length}, {start, {round, 0, 1}}});
      done += rounds * length;
    }
    return result;
  }

  NodeId check(const Node& node) {
    const NodeId x = dense(node.operands[0]);
    const NodeId result = emit(
        node, single::check(graph_[x].dtype, node.size(), node.attributes[0], node.attributes[1]),
        {x});
    clusters_.back().lowered.checks = {result};
    return result;
  }

  /// For each point of `domain`, where in its buffer `x` has the element at these positions.
  NodeId offsets(const Layout& x, std::span<const NodeId> positions, const Extents& domain) {
    const Node node{Primitive::iota, int64, domain};
    NodeId result = emit(node, single::iota(node.size(), x.place.offset, 0), {});
    for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
      if (x.shape[axis] == 1 || x.place.strides[axis] == 0) continue;
      result = emit(node, single::advance(node.size(), x.place.strides[axis]),
                    {result, dense(positions[axis], domain)});
    }
    return result;
  }

  NodeId gather(const Node& node) {
    const Layout x = layouts_[node.operands[0]];
    return emit(node, single::take(node.dtype, node.size()),
                {x.holder, offsets(x, std::span(node.operands).subspan(1), node.shape)});
  }

  NodeId scatter(Node node) {
    const Extents& domain = node.attributes;
    single::Updates updates{product(domain), node.size(), 0, node.scatter_mask() != none};
    if (const std::int64_t chunks = scatter_chunks(graph_, node); chunks > 1) {
      const std::int64_t rows = *std::ranges::find_if(domain, [](auto n) { return n > 1; });
      updates.chunk = divide_up(rows, chunks) * (updates.count / rows);
    }
    const Layout target = layouts_[node.operands[0]];
    std::vector inputs{offsets(target, node.scatter_positions(), domain),
                       dense(node.operands[1], domain)};
    if (updates.masked) inputs.push_back(dense(node.scatter_mask(), domain));
    node.operands[0] = target.holder;
    return emit(node, single::scatter(node.combine, node.dtype, updates), inputs);
  }

  NodeId reduce(const Node& node) {
    const Fold fold = fold_of(graph_, node);
    const Layout& x = layouts_[node.operands[0]];
    const NodeId input = dense(permute(x, fold_order(node, x.shape, fold)));
    return emit(node, single::reduce(node.combine, graph_[input].dtype, fold), {input});
  }

  Layout scan(const Node& node) {
    const Fold fold = fold_of(graph_, node);
    const std::vector<int> order = fold_order(node, node.shape, fold);
    const Layout x = permute(layouts_[node.operands[0]], order);
    const NodeId result = emit(node, single::scan(node.combine, node.dtype, fold), {dense(x)});
    std::vector<int> back(order.size());
    for (int axis = 0; axis < node.rank(); ++axis) back[order[axis]] = axis;
    return permute(whole(result, x.shape), back);
  }

  NodeId search(const Node& node) {
    const NodeId table = dense(node.operands[0]), needles = dense(node.operands[1]);
    const bool right = node.attributes[0] != 0;
    return emit(node, single::search(graph_[table].dtype, right, graph_[table].size(), node.size()),
                {table, needles});
  }

  Graph& graph_;
  std::vector<Layout> layouts_;  ///< of the nodes that the graph came with
  std::vector<Cluster> clusters_;
};

}  // namespace

Fusion unfuse(Simplified& simplified) { return Unfuser(simplified.graph).run(simplified.image); }

}  // namespace weft::ir
