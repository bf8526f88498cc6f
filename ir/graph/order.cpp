#include "ir/graph/order.hpp"

#include <algorithm>

namespace weft::ir {
namespace {

constexpr std::int64_t most_reduction_chunks = 256;
constexpr std::int64_t least_tiled_scan = 8 * Order::scan_tile;
constexpr std::int64_t largest_private_target = 16384, least_private_updates = 65536;
constexpr std::int64_t most_scatter_chunks = 16;

/// Whether the positions are a ramp along this one of `rank` axes, wherever `mask` holds.
bool is_ramp(const Graph& graph, NodeId id, int rank, int axis, NodeId mask) {
  const Node& x = graph[id];
  if (x.kind == Primitive::iota)
    return rank - x.rank() == axis && x.size() > 1 && x.attributes[1] != 0;
  if (x.kind != Primitive::elementwise) return false;
  if (x.op == Op::add)
    return graph[x.operands[0]].size() == 1 && is_ramp(graph, x.operands[1], rank, axis, mask);
  for (NodeId rest = mask; x.op == Op::select && rest != none;) {
    const Node& all = graph[rest];
    const bool is_both = all.kind == Primitive::elementwise && all.op == Op::bit_and;
    if ((is_both ? all.operands[1] : rest) == x.operands[0])
      return is_ramp(graph, x.operands[1], rank, axis, mask);
    rest = is_both ? all.operands[0] : none;
  }
  return false;
}

void order_reduction(Fold& fold) {
  if (!fold.in_columns() && fold.length >= 16) fold.order.lanes = Order::reduction_lanes;
  fold.order.is_long = fold.length > fold.order.block();
  const Dim blocks = divided_up(fold.length, fold.order.block());
  fold.chunk = divided_up(blocks, most_reduction_chunks) * fold.order.block();
}

void order_scan(Fold& fold) {
  if (!fold.in_columns() && fold.length >= 16) fold.order.lanes = Order::scan_lanes;
  const Dim scans = fold.outer * fold.inner;
  const bool few = fold.outer < 8 && fold.inner < 512 && scans < 1024;
  fold.order.tiled = few && scans * fold.length >= least_tiled_scan;
  if (fold.order.tiled) fold.chunk = divided_up(Order::scan_tile / scans, 16) * 16;
}

/// Whether the array is a batch of small matrices or their products, or may come from one.
bool is_of_small_matrices(const Graph& graph, const Node& x) {
  const auto is_side = [](Dim extent) { return !extent.varies() && extent <= most_small_side; };
  return (x.rank() > 2 && std::ranges::all_of(std::span(x.shape).last(2), is_side)) ||
         std::ranges::count(graph.nodes, Primitive::small_matrix, &Node::kind) > 0;
}

}  // namespace

Fold fold_of(const Graph& graph, const Node& node) {
  const Node& x = graph[node.operands[0]];
  const bool reduces = node.kind == Primitive::reduce;
  Fold fold;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == 1) continue;
    if (reduces ? node.joins(axis) : axis == node.axis()) {
      fold.length *= x.shape[axis];
      fold.outer *= fold.inner;
      fold.inner = 1;
    } else {
      fold.inner *= x.shape[axis];
    }
  }
  fold.unrolls =
      !fold.length.varies() && (fold.length <= most_unrolled ||
                                (fold.length <= most_small_side && is_of_small_matrices(graph, x)));
  if (reduces) {
    order_reduction(fold);
  } else {
    order_scan(fold);
  }
  return fold;
}

bool keeps_apart(const Graph& graph, const Node& scatter, int axis) {
  const int rank = static_cast<int>(scatter.attributes.size());
  return std::ranges::any_of(scatter.scatter_positions(), [&](NodeId id) {
    return is_ramp(graph, id, rank, axis, scatter.scatter_mask());
  });
}

Dim scatter_chunk(const Graph& graph, const Node& scatter) {
  const Extents& shape = scatter.attributes;
  const Dim updates = product(shape);
  // A part of a float product may leave the range where the whole does not.
  const bool is_serial = scatter.combine == Combine::assign ||
                         (scatter.combine == Combine::multiply && is_float(scatter.dtype));
  if (is_serial || scatter.size() > largest_private_target || updates < least_private_updates) {
    return 0;
  }
  const auto first = std::ranges::find_if(shape, [](Dim extent) { return extent > 1; });
  const int last = static_cast<int>(shape.size()) - 1;
  const bool whole_rows = shape[last] >= 16 && keeps_apart(graph, scatter, last);
  if (whole_rows || keeps_apart(graph, scatter, static_cast<int>(first - shape.begin()))) return 0;
  // The copies take at most a sixteenth of the memory that the updates would.
  const Dim chunks = std::min<Dim>({updates / (16 * scatter.size()), most_scatter_chunks, *first});
  return chunks > 1 ? divided_up(*first, chunks) : Dim(0);
}

}  // namespace weft::ir
