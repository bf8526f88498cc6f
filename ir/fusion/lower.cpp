#include "ir/fusion/lower.hpp"

#include <algorithm>
#include <utility>

#include <weft/error.hpp>

#include "ir/kernel/points.hpp"

namespace weft::ir {
namespace {

int slot_of(std::vector<NodeId>& nodes, NodeId id) {
  const auto slot = static_cast<int>(std::ranges::find(nodes, id) - nodes.begin());
  if (slot == static_cast<int>(nodes.size())) nodes.push_back(id);
  return slot;
}

}  // namespace

Effect Rules::write(Lowering& to, const Node& node, const Point& point) const {
  return to.store(node, point);
}

ValueId NoFormula::lower(Lowering& /*to*/, const Node& node, const Point& /*point*/) const {
  throw InternalError(label(node) + " has no formula, and was not stored");
}

const Extents& domain_of(const Graph& graph, NodeId root) {
  const Node& node = graph[root];
  if (node.kind == Primitive::scatter) return node.attributes;
  const bool selects = node.kind == Primitive::pack || node.kind == Primitive::compact;
  return selects ? graph[node.operands[0]].shape : node.shape;
}

Lowered Lowering::run(const Grid& grid) {
  const Extents& domain = domain_of(graph, roots_[0]);
  Point point(domain.size());
  for (const std::vector<int>& group : grid.groups) {
    const int axis = build.axis(product(pick(domain, group)), build.kernel.grid++ - 1);
    spread(build, build.along(axis), group, domain, point);
  }
  for (const NodeId id : roots_) {
    const Node& root = graph[id];
    const int written = buffer(root);
    for (std::int64_t k = 0; k < product(pick(domain, grid.unrolled)); ++k) {
      spread(build, k, grid.unrolled, domain, point);
      build.kernel.effects.emplace_back(graph.rules_of(root).write(*this, root, point)).buffer =
          written;
    }
  }
  if (graph[roots_[0]].kind == Primitive::scatter) describe_scatter(graph[roots_[0]], grid);
  return finish();
}

ValueId Lowering::at(NodeId id, const Point& point) {
  const auto [entry, fresh] = known_.try_emplace({id, region_.guard, point}, none);
  if (!fresh) return entry->second;
  if (stored_[id]) {
    if (std::ranges::binary_search(roots_, id)) result_.reads_own_output = true;
    return entry->second = load(id, point);
  }
  entry->second = graph.rules_of(graph[id]).lower(*this, graph[id], point);
  result_.uses.push_back({id, entry->second, region_.share});
  return entry->second;
}

ValueId Lowering::at(NodeId id, const Point& point, Region narrower) {
  const Region outer = std::exchange(region_, narrower);
  const ValueId value = at(id, point);
  region_ = outer;
  return value;
}

ValueId Lowering::broadcast(NodeId id, const Point& point) {
  const Extents& shape = graph[id].shape;
  Point own(point.end() - std::ssize(shape), point.end());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) own[axis] = 0;
  }
  return at(id, own);
}

Point Lowering::positions(std::span<const NodeId> arrays, const Extents& shape,
                          const Point& point) {
  Point result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    result.push_back(build.index_of(broadcast(arrays[axis], point), shape[axis], region_.guard));
  return result;
}

Effect Lowering::store(const Node& root, const Point& point) {
  const ValueId index = build.value_of(ravel(point, root.shape));
  const ValueId value = graph.rules_of(root).lower(*this, root, point);
  known_[{id_of(root), none, point}] = value;
  result_.uses.push_back({id_of(root), value, 1});
  return {.value = value, .index = index};
}

int Lowering::buffer(const Node& stored) { return slot_of(result_.buffers, id_of(stored)); }
int Lowering::number(const Node& number) { return slot_of(result_.numbers, id_of(number)); }
int Lowering::check(const Node& check) { return slot_of(result_.checks, id_of(check)); }

int Lowering::table(const Node& stored) {
  if (std::ranges::binary_search(roots_, id_of(stored))) result_.reads_own_output = true;
  return buffer(stored);
}

void Lowering::note_fold(const Node& node, ValueId fold, bool gathered) {
  result_.folds.push_back({id_of(node), fold, 1, gathered});
}

// The load keeps the dependence on the point.
ValueId Lowering::refuse(const Node& node, const Point& point) {
  result_.refused.push_back(id_of(node));
  return load(id_of(node), point);
}

// Out of line, so that a level of the recursion takes little stack.
[[gnu::noinline]] ValueId Lowering::load(NodeId id, const Point& point) {
  const Node& node = graph[id];
  const Index index = ravel(point, node.shape);
  const bool safe =
      region_.guard == none || (index.is_constant() && index.range.within({0, node.size() - 1}));
  return build.add({Code::load,
                    node.dtype,
                    {build.value_of(index)},
                    buffer(node),
                    {},
                    safe ? none : region_.guard});
}

void Lowering::describe_scatter(const Node& node, const Grid& grid) {
  Kernel& kernel = build.kernel;
  for (int axis = 0; axis < kernel.grid; ++axis) {
    kernel.axes[axis].apart = std::ranges::all_of(
        grid.groups[axis], [&](int member) { return keeps_apart(graph, node, member); });
  }
  kernel.target_size = {node.size()};
  kernel.chunk = {scatter_chunk(graph, node)};
  kernel.chunked = kernel.chunk.value > 0;
  if (kernel.chunked)
    kernel.chunk.value *= kernel.axes[0].extent.value / node.attributes[grid.groups[0][0]];
}

Lowered Lowering::finish() {
  const std::vector<ValueId> renamed = build.prune();
  for (std::vector<Use>* uses : {&result_.uses, &result_.folds}) {
    for (Use& use : *uses) use.value = renamed[use.value];
    std::erase_if(*uses, [](const Use& use) { return use.value == none; });
  }
  Kernel& kernel = result_.kernel = std::move(build.kernel);
  for (const NodeId id : result_.buffers) kernel.buffers.push_back(graph[id].dtype);
  kernel.numbers = static_cast<int>(result_.numbers.size());
  kernel.checks = static_cast<int>(result_.checks.size());
  return std::move(result_);
}

}  // namespace weft::ir
