#include "ir/passes/updates.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace weft::ir {
namespace {

/// A box of an array's elements.
struct Box {
  Extents starts, extents;
};

Node view_of(const Box& box, NodeId x, DType dtype) {
  Node view{Primitive::view, dtype, box.extents, {x}};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const bool moves = box.extents[axis] > 1;
    view.attributes.insert(view.attributes.end(), {moves ? axis : none, moves ? 1 : 0});
  }
  view.attributes.insert(view.attributes.end(), box.starts.begin(), box.starts.end());
  return view;
}

/// Whether the values come from many elements of the target other than the ones that they replace.
bool shifts_target(const Graph& graph, const Node& region, NodeId values) {
  const NodeId target = region.operands[0];
  for (std::set<NodeId> open{values}; !open.empty() && *open.rbegin() > target;) {
    const Node& node = graph[open.extract(std::prev(open.end())).value()];
    if (needs_memory(node) || 8 * node.size().guess() <= region.size().guess()) continue;
    if (node.kind != Primitive::view || node.operands[0] != target) {
      if (std::ranges::count(node.operands, target) > 0) return true;
      open.insert(node.operands.begin(), node.operands.end());
    } else if (std::is_neq(node.attributes <=> region.attributes)) {
      return true;
    }
  }
  return false;
}

bool covers_most(const Node& region, const Node& update) {
  for (int axis = 0; axis < region.rank(); ++axis) {
    if (region.view_source(axis) != none && region.view_step(axis) != 1) return false;
  }
  return 4 * region.size() >= 3 * update.size();
}

NodeId inside_rim(const Node& region, const Node& update, const Extents& values_shape,
                  const AddNode& add) {
  const int rank = update.rank();
  Box box{{region.attributes.end() - rank, region.attributes.end()}, Extents(rank, 1)};
  Node values{Primitive::view, update.dtype, {}, {update.operands[1]}};
  values.attributes.resize(2 * update.shape.size() + values_shape.size());
  for (int axis = 0; axis < rank; ++axis) values.attributes[2 * std::size_t(axis)] = none;
  for (int axis = 0; axis < region.rank(); ++axis) {
    if (region.view_source(axis) == none) continue;
    const std::size_t source = region.view_source(axis);
    box.extents[source] = region.shape[axis];
    const auto own = axis - (region.rank() - std::ssize(values_shape));
    if (own >= 0 && values_shape[own] > 1)
      values.attributes[2 * source] = own, values.attributes[2 * source + 1] = 1;
  }
  values.shape = box.extents;

  NodeId result = add(std::move(values));
  for (int axis = rank; axis-- > 0;) {
    const Dim start = box.starts[axis], end = start + box.extents[axis], whole = update.shape[axis];
    const auto rim = [&](Dim from, Dim to) {
      box.starts[axis] = from, box.extents[axis] = to - from;
      return add(view_of(box, update.operands[0], update.dtype));
    };
    std::vector<NodeId> pieces;
    if (start > 0) pieces.push_back(rim(0, start));
    pieces.push_back(result);
    if (end < whole) pieces.push_back(rim(end, whole));
    box.starts[axis] = 0, box.extents[axis] = whole;
    if (pieces.size() > 1)
      result = add({Primitive::concatenate, update.dtype, box.extents, std::move(pieces), {axis}});
  }
  return result;
}

}  // namespace

Node scatter_to(const Node& region, const Extents& target_shape, NodeId values,
                const AddNode& add) {
  Node scatter{Primitive::scatter,
               region.dtype,
               target_shape,
               {region.operands[0], values},
               region.shape.empty() ? Extents{1} : region.shape};
  scatter.combine = Combine::assign;
  for (int source = 0; source < scatter.rank(); ++source) {
    Node ramp{Primitive::iota, int64, {1}, {}, {region.view_start(source), 0}};
    for (int axis = 0; axis < region.rank(); ++axis) {
      if (region.view_source(axis) != source) continue;
      ramp.shape.resize(region.rank() - axis, 1);
      ramp.shape[0] = region.shape[axis];
      ramp.attributes[1] = region.view_step(axis);
    }
    scatter.operands.push_back(add(std::move(ramp)));
  }
  return scatter;
}

NodeId expand_update(const Graph& graph, const Node& update, bool target_dies, const AddNode& add) {
  Node region = region_of(update);
  fix_short_steps(region);
  const NodeId values = update.operands[1];
  const Primitive kind = graph[update.operands[0]].kind;
  // Any other target has to be computed in full, or some of its indices would go unchecked.
  const bool is_plain = kind == Primitive::number || needs_memory(kind);
  const auto stays_put = [&] {
    return target_dies && kind != Primitive::number && !shifts_target(graph, region, values);
  };
  if (!is_plain || stays_put() || !covers_most(region, update))
    return add(scatter_to(region, update.shape, values, add));
  const NodeId result = inside_rim(region, update, Extents(graph[values].shape), add);
  return kind == Primitive::number ? result
                                   : add({Primitive::copy, update.dtype, update.shape, {result}});
}

}  // namespace weft::ir
