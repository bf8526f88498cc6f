#include "ir/fusion/lower.hpp"

#include <algorithm>
#include <ranges>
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

const Extents& domain_of(const Graph& graph, std::span<const NodeId> roots) {
  return domain_of(graph, std::ranges::max(roots, {}, [&](NodeId id) { return graph[id].rank(); }));
}

NodeId original_of(const Graph& graph, NodeId target) {
  if (graph[target].kind != Primitive::copy) return none;
  const NodeId id = graph[target].operands[0];
  return graph[id].kind == Primitive::reshape ? graph[id].operands[0] : id;
}

NodeId old_target_of(const Graph& graph, const Node& scatter) {
  return scatter.kind == Primitive::scatter ? original_of(graph, scatter.operands[0]) : none;
}

Lowered Lowering::run(const Grid& grid) {
  old_target_ = old_target_of(graph, graph[roots_[0]]);
  const Extents& domain = domain_of(graph, roots_);
  Point point(domain.size());
  for (const std::vector<int>& group : grid.groups) {
    const ValueId end = group.size() == 1 ? limit(graph[roots_[0]], group[0]) : none;
    const int axis = build.axis(product(pick(domain, group)), build.kernel.grid++ - 1, end);
    spread(build, build.along(axis), group, domain, point);
  }
  for (const NodeId id : roots_) {
    const Node& root = graph[id];
    const int written = buffer(root);
    const auto rank = std::ssize(domain_of(graph, id));
    const auto lacks = [&](int axis) { return axis >= rank; };
    if (std::ranges::any_of(grid.groups | std::views::join, lacks)) result_.refused.push_back(id);
    std::vector<int> unrolled = grid.unrolled;
    std::erase_if(unrolled, lacks);
    for (std::int64_t k = 0; k < product(pick(domain, unrolled)); ++k) {
      spread(build, k, unrolled, domain, point);
      const Point own(point.begin(), point.begin() + rank);
      build.kernel.effects.emplace_back(graph.rules_of(root).write(*this, root, own)).buffer =
          written;
    }
  }
  if (graph[roots_[0]].kind == Primitive::scatter) describe_scatter(graph[roots_[0]], grid);
  return finish();
}

ValueId Lowering::at(NodeId id, const Point& point) {
  ValueId& value = known_.try_emplace({id, region_.guard, point}, none).first->second;
  if (value == none) value = compute(id, point);
  return value;
}

ValueId Lowering::compute(NodeId id, const Point& point) {
  if (stored_[id]) {
    if (std::ranges::binary_search(roots_, id)) result_.reads_own_output = true;
    return load(id, point);
  }
  const ValueId value = graph.rules_of(graph[id]).lower(*this, graph[id], point);
  result_.uses.push_back({id, value, region_.share});
  return value;
}

ValueId Lowering::limit(const Node& node, int axis) {
  const NodeId id = graph.limit(id_of(node), axis);
  return id == none ? none : at(id, Point(graph[id].rank()), Region());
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

ValueId Lowering::target_index(const Node& scatter, const Point& point) {
  target_writes_.push_back(point);
  return build.value_of(ravel(point, scatter.shape));
}

int Lowering::buffer(const Node& stored) { return slot_of(result_.buffers, id_of(stored)); }
int Lowering::number(const Node& number) { return slot_of(result_.numbers, id_of(number)); }
int Lowering::check(const Node& check) { return slot_of(result_.checks, id_of(check)); }

int Lowering::table(const Node& stored) {
  if (std::ranges::binary_search(roots_, id_of(stored))) result_.reads_own_output = true;
  searches_target_ = searches_target_ || id_of(stored) == old_target_;
  return buffer(stored);
}

void Lowering::note_fold(const Node& node, ValueId fold, bool gathered) {
  result_.folds.push_back({id_of(node), fold, 1, gathered});
}

void Lowering::note_repeated_matrix(const Node& node, AxisSet axes) {
  slot_of(result_.repeated_matrices, id_of(node));
  result_.within_matrices |= axes;
}

// The load keeps the dependence on the point.
ValueId Lowering::refuse(const Node& node, const Point& point) {
  result_.refused.push_back(id_of(node));
  return load(id_of(node), point);
}

// Out of line, so that a level of the recursion takes little stack.
[[gnu::noinline]] ValueId Lowering::load(NodeId id, const Point& point) {
  const Node& node = graph[id];
  if (id == old_target_) target_reads_.push_back(point);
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
  result_.spares_target = spares_target(node);
  kernel.target_size = {node.size()};
  kernel.chunk = {scatter_chunk(graph, node)};
  kernel.chunked = kernel.chunk.value > 0;
  if (kernel.chunked)
    kernel.chunk.value *= kernel.axes[0].extent.value / node.attributes[grid.groups[0][0]];
}

// At any two points of the kernel. Terms that are the same throughout cancel, as in `i` and `i -
// 1`.
bool Lowering::may_meet(const Index& a, const Index& b) const {
  if (a.range.low > b.range.high || b.range.low > a.range.high) return false;
  Index uniform;
  Range gap{0, 0};
  for (const Index& side : {build.expanded(a), build.expanded(b) * -1}) {
    gap = gap + Range{side.offset, side.offset};
    for (const auto [value, factor] : side.terms) {
      if (build.kernel[value].axes == 0) {
        uniform = uniform + Index(value, {}) * factor;
      } else {
        gap = gap + build.range_of(value) * factor;
      }
    }
  }
  return !uniform.is_constant() || !gap.known() || (gap.low <= 0 && gap.high >= 0);
}

// Each read lies outside all that is written, or is of the one element that its own point writes.
bool Lowering::spares_target(const Node& scatter) const {
  if (target_reads_.empty() || searches_target_) return !searches_target_;
  if (std::is_neq(graph[old_target_].shape <=> scatter.shape)) return false;
  const Kernel& kernel = build.kernel;
  const bool writes_once =
      target_writes_.size() == 1 && !kernel.has(Code::reduce) && !kernel.has(Code::scan) &&
      std::ranges::all_of(std::span(kernel.axes).first(kernel.grid), &Axis::apart);
  const auto is_safe = [&](const Point& read, const Point& written) {
    const auto is_same = [&](const Index& a, const Index& b) {
      const Index gap = build.expanded(a - b);
      return gap.is_constant() && gap.offset.is(0);
    };
    const auto meet = [&](const Index& a, const Index& b) { return may_meet(a, b); };
    return (writes_once && std::ranges::equal(read, written, is_same)) ||
           !std::ranges::equal(read, written, meet);
  };
  return std::ranges::all_of(target_reads_, [&](const Point& read) {
    return std::ranges::all_of(target_writes_, [&](const Point& x) { return is_safe(read, x); });
  });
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
