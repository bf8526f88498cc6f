#include "ir/fusion/lower.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <weft/error.hpp>

#include "ir/kernel/builder.hpp"
#include "ir/kernel/folds.hpp"
#include "ir/kernel/points.hpp"
#include "ir/kernel/threefry.hpp"

namespace weft::ir {
namespace {

/// Where a value is needed: everywhere, or in one piece of a concatenation.
struct Region {
  ValueId guard = none;
  double share = 1;
};

int slot_of(std::vector<NodeId>& nodes, NodeId id) {
  const auto slot = static_cast<int>(std::ranges::find(nodes, id) - nodes.begin());
  if (slot == static_cast<int>(nodes.size())) nodes.push_back(id);
  return slot;
}

class Lowering {
 public:
  Lowering(const Graph& graph, const std::vector<bool>& stored, std::span<const NodeId> roots)
      : graph_(graph), stored_(stored), roots_(roots) {}

  Lowered run(const Grid& grid) {
    const Extents& domain = domain_of(graph_, roots_[0]);
    Point point(domain.size());
    for (const std::vector<int>& group : grid.groups) {
      const int axis = build_.axis(product(pick(domain, group)), kernel_.grid++ - 1);
      spread(build_, build_.along(axis), group, domain, point);
    }
    for (const NodeId root : roots_) {
      for (std::int64_t k = 0; k < product(pick(domain, grid.unrolled)); ++k) {
        spread(build_, k, grid.unrolled, domain, point);
        kernel_.effects.push_back(effect(root, point));
      }
    }
    if (graph_[roots_[0]].kind == Primitive::scatter) describe_scatter(graph_[roots_[0]], grid);
    return finish();
  }

 private:
  Effect effect(NodeId root, const Point& point) {
    const Node& node = graph_[root];
    Effect effect{.buffer = buffer(root)};
    if (node.kind == Primitive::scatter) {
      effect.action = Action::scatter;
      effect.combine = node.combine;
      effect.index = build_.value_of(ravel(positions(node, 2, node.shape, point, {}), node.shape));
      effect.value = broadcast(node.operands[1], point, {});
      if (node.scatter_mask() != none) effect.guard = broadcast(node.scatter_mask(), point, {});
    } else if (node.kind == Primitive::pack || node.kind == Primitive::compact) {
      effect.action = node.kind == Primitive::pack ? Action::pack : Action::compact;
      effect.value = at(node.operands[0], point, {});
      if (node.kind == Primitive::compact) effect.selection = buffer(node.operands[1]);
    } else {
      effect.index = build_.value_of(ravel(point, node.shape));
      effect.value = compute(root, point, {});
      known_[{root, none, point}] = effect.value;
      result_.uses.push_back({root, effect.value, 1});
    }
    return effect;
  }

  void describe_scatter(const Node& node, const Grid& grid) {
    for (int axis = 0; axis < kernel_.grid; ++axis) {
      kernel_.axes[axis].apart = std::ranges::all_of(
          grid.groups[axis], [&](int member) { return keeps_apart(graph_, node, member); });
    }
    kernel_.target_size = {node.size()};
    const std::int64_t chunks = scatter_chunks(graph_, node);
    kernel_.chunked = chunks > 1;
    if (!kernel_.chunked) return;
    const std::int64_t rows = node.attributes[grid.groups[0][0]];
    kernel_.chunk = {divide_up(rows, chunks) * (kernel_.axes[0].extent.value / rows)};
  }

  Lowered finish() {
    const std::vector<ValueId> renamed = build_.prune();
    for (std::vector<Use>* uses : {&result_.uses, &result_.folds}) {
      for (Use& use : *uses) use.value = renamed[use.value];
      std::erase_if(*uses, [](const Use& use) { return use.value == none; });
    }
    for (const NodeId id : result_.buffers) kernel_.buffers.push_back(graph_[id].dtype);
    kernel_.numbers = static_cast<int>(result_.numbers.size());
    kernel_.checks = static_cast<int>(result_.checks.size());
    result_.kernel = std::move(kernel_);
    return std::move(result_);
  }

  int buffer(NodeId id) { return slot_of(result_.buffers, id); }

  ValueId at(NodeId id, const Point& point, Region region) {
    const auto [entry, fresh] = known_.try_emplace({id, region.guard, point}, none);
    if (!fresh) return entry->second;
    if (stored_[id]) {
      if (std::ranges::binary_search(roots_, id)) result_.reads_own_output = true;
      return entry->second = load(id, point, region);
    }
    entry->second = compute(id, point, region);
    result_.uses.push_back({id, entry->second, region.share});
    return entry->second;
  }

  /// The node at a point of a larger shape that it broadcasts to.
  ValueId broadcast(NodeId id, const Point& point, Region region) {
    const Extents& shape = graph_[id].shape;
    Point own(point.end() - std::ssize(shape), point.end());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) own[axis] = 0;
    }
    return at(id, own, region);
  }

  ValueId compute(NodeId id, const Point& point, Region region) {
    const Node& node = graph_[id];
    switch (node.kind) {
      case Primitive::number: return number(id);
      case Primitive::iota: return iota(node, point);
      case Primitive::elementwise: return elementwise(node, point, region);
      case Primitive::hash: return hash(node, point, region);
      case Primitive::copy: return at(node.operands[0], point, region);
      case Primitive::view:
      case Primitive::cycle:
      case Primitive::reshape: return view(node, point, region);
      case Primitive::concatenate: return concatenate(node, point, region);
      case Primitive::check: return check(id, point, region);
      case Primitive::gather: return gather(node, point, region);
      case Primitive::search: return search(node, point, region);
      case Primitive::reduce: return reduce(id, point, region);
      case Primitive::scan: return scan(id, point, region);
      default: throw InternalError("a node that needs memory was not stored");
    }
  }

  // Each rule is kept out of line, so that a level of the recursion takes little stack.

  [[gnu::noinline]] ValueId load(NodeId id, const Point& point, Region region) {
    const Index index = ravel(point, graph_[id].shape);
    const bool safe = index.is_constant() && index.range.within({0, graph_[id].size() - 1});
    return build_.add({Code::load,
                       graph_[id].dtype,
                       {build_.value_of(index)},
                       buffer(id),
                       {},
                       safe ? none : region.guard});
  }

  [[gnu::noinline]] ValueId number(NodeId id) {
    return build_.add({Code::number, graph_[id].dtype, {}, slot_of(result_.numbers, id)});
  }

  [[gnu::noinline]] ValueId iota(const Node& node, const Point& point) {
    return build_.value_of(point[0] * node.attributes[1] + node.attributes[0]);
  }

  [[gnu::noinline]] ValueId elementwise(const Node& node, const Point& point, Region region) {
    std::vector<ValueId> operands;
    for (const NodeId operand : node.operands)
      operands.push_back(broadcast(operand, point, region));
    return build_.elementwise(node.op, node.dtype, std::move(operands));
  }

  [[gnu::noinline]] ValueId hash(const Node& node, const Point& point, Region region) {
    const ValueId key = broadcast(node.operands[0], point, region);
    return threefry(build_, key, at(node.operands[1], point, region));
  }

  [[gnu::noinline]] ValueId view(const Node& node, const Point& point, Region region) {
    const NodeId x = node.operands[0];
    return at(x, source_point(build_, node, graph_[x].shape, point), region);
  }

  [[gnu::noinline]] ValueId concatenate(const Node& node, const Point& point, Region region) {
    const Index& index = point[node.axis()];
    Point inner = point;
    ValueId result = none;
    std::int64_t end = node.shape[node.axis()];
    const Range reach = intersection(index.range, {0, end - 1});
    for (auto piece = node.operands.rbegin(); piece != node.operands.rend(); ++piece) {
      const std::int64_t start = end - graph_[*piece].shape[node.axis()];
      const Range part = intersection(reach, {start, end - 1});
      if (part.low <= part.high) {
        const ValueId before_end = reach.high < end ? none : build_.below(index, end);
        ValueId guard = build_.both(region.guard, before_end);
        if (reach.low < start) {
          guard = build_.both(guard,
                              build_.elementwise(Op::invert, bool_, {build_.below(index, start)}));
        }
        const double share = region.share * static_cast<double>(part.high - part.low + 1) /
                             static_cast<double>(reach.high - reach.low + 1);
        inner[node.axis()] = index - start;
        const ValueId value = at(*piece, inner, {guard, share});
        result = result == none
                     ? value
                     : build_.add({Code::choose, node.dtype, {before_end, value, result}});
      }
      end = start;
    }
    // An index that reaches no piece is itself under a guard that never holds.
    return result == none ? build_.constant(node.dtype, 0) : result;
  }

  [[gnu::noinline]] ValueId check(NodeId id, const Point& point, Region region) {
    const Node& node = graph_[id];
    const ValueId index = at(node.operands[0], point, region);
    const std::int64_t wrap = node.attributes[0], limit = node.attributes[1];
    return build_.add(
        {Code::check, int64, {index}, slot_of(result_.checks, id), {{wrap}, {limit}}, region.guard},
        {0, limit - 1});
  }

  /// The point of `shape` that the node's operands from `first` on name.
  Point positions(const Node& node, std::size_t first, const Extents& shape, const Point& point,
                  Region region) {
    Point result;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const ValueId value = broadcast(node.operands[first + axis], point, region);
      result.push_back(build_.index_of(value, shape[axis], region.guard));
    }
    return result;
  }

  [[gnu::noinline]] ValueId gather(const Node& node, const Point& point, Region region) {
    const NodeId x = node.operands[0];
    ValueId result = at(x, positions(node, 1, graph_[x].shape, point, region), region);
    for (const NodeId position : std::span(node.operands).subspan(1)) {
      result = depending_on(broadcast(position, point, region), result);
    }
    return result;
  }

  // An operand such as `zeros` ignores its index, which still has to be checked.
  [[gnu::noinline]] ValueId depending_on(ValueId position, ValueId value) {
    const Code code = kernel_[position].code;
    if (code == Code::axis || code == Code::number || kernel_[position].operands.empty())
      return value;
    const std::vector<bool> used = needed_by(kernel_, value);
    const std::vector<bool> wanted = needed_by(kernel_, position);
    for (ValueId id = 0; id <= position; ++id) {
      const bool may_fail = kernel_[id].code == Code::check || kernel_[id].code == Code::load;
      if (!wanted[id] || used[id] || !may_fail) continue;
      const ValueId any = build_.elementwise(Op::equal, bool_, {position, position});
      return build_.elementwise(Op::select, kernel_[value].dtype, {any, value, value});
    }
    return value;
  }

  [[gnu::noinline]] ValueId search(const Node& node, const Point& point, Region region) {
    const NodeId table = node.operands[0];
    const std::int64_t length = graph_[table].size();
    if (std::ranges::binary_search(roots_, table)) result_.reads_own_output = true;
    const ValueId needle = at(node.operands[1], point, region);
    Value value{Code::search, int64, {needle}, buffer(table), {{length}}};
    value.right = node.attributes[0] != 0;
    return build_.add(std::move(value), {0, length});
  }

  AxisSet axes_of(const Point& point) const {
    AxisSet axes = 0;
    for (const Index& index : point) axes |= build_.axes_of(index);
    return axes;
  }

  bool is_gathered(const Point& point) const {
    const auto is_read = [&](Index::Term term) {
      const Code code = kernel_[term.value].code;
      return code == Code::check || code == Code::position || code == Code::search;
    };
    return std::ranges::any_of(
        point, [&](const Index& x) { return std::ranges::any_of(x.terms, is_read); });
  }

  /// A stand-in for a node that will have to be stored. It keeps the dependence on the point.
  ValueId refuse(NodeId id, const Point& point, Region region) {
    result_.refused.push_back(id);
    return load(id, point, region);
  }

  /// Joins the first `count` elements along `axes` one by one, as plain arithmetic.
  ValueId unroll(const Node& node, Point point, const std::vector<int>& axes, std::int64_t count,
                 Region region) {
    std::vector<ValueId> terms;
    for (std::int64_t k = 0; k < count; ++k) {
      spread(build_, k, axes, graph_[node.operands[0]].shape, point);
      terms.push_back(at(node.operands[0], point, region));
    }
    return add_unrolled(build_, code_of(node), node.combine, terms);
  }

  static Code code_of(const Node& fold) {
    return fold.kind == Primitive::scan ? Code::scan : Code::reduce;
  }

  [[gnu::noinline]] ValueId fold_along(int axis, NodeId id, const Fold& fold, ValueId x,
                                       bool gathered) {
    const Node& node = graph_[id];
    Value value{code_of(node), node.dtype, {x}, axis};
    value.combine = node.combine;
    value.order = fold.order;
    if (value.has_parts()) value.sizes = {{fold.chunk}};
    const Folded folded = add_fold(build_, value, {fold.length});
    for (const ValueId part : folded.folds)
      result_.folds.push_back({.node = id, .value = part, .share = 1, .gathered = gathered});
    return folded.result;
  }

  [[gnu::noinline]] ValueId reduce(NodeId id, const Point& point, Region region) {
    const Node& node = graph_[id];
    const Node& x = graph_[node.operands[0]];
    Point inner(x.rank());
    std::vector<int> joined;
    for (int axis = 0, next = 0; axis < x.rank(); ++axis) {
      if (node.joins(axis)) {
        joined.push_back(axis);
      } else {
        inner[axis] = point[node.rank() == x.rank() ? axis : next++];
      }
    }
    const Fold fold = fold_of(graph_, node);
    if (fold.length <= most_unrolled && !finds_position(node.combine))
      return unroll(node, std::move(inner), joined, fold.length, region);
    if (region.guard != none) return refuse(id, point, region);
    const int axis = build_.axis(fold.length, deepest(axes_of(point)));
    spread(build_, build_.along(axis), joined, x.shape, inner);
    return fold_along(axis, id, fold, at(node.operands[0], inner, region), is_gathered(point));
  }

  [[gnu::noinline]] ValueId scan(NodeId id, const Point& point, Region region) {
    const Node& node = graph_[id];
    const Fold fold = fold_of(graph_, node);
    const Index& index = point[node.axis()];
    if (fold.length <= most_unrolled && index.is_constant() && region.guard == none) {
      return unroll(node, point, {node.axis()}, index.offset + 1, region);
    }
    // Otherwise it must be read in order, from its start, by the deepest loop that it depends on.
    const ValueId plain = index.plain();
    const int axis =
        plain != none && kernel_[plain].code == Code::axis ? kernel_[plain].slot : none;
    Point others = point;
    others[node.axis()] = 0;
    if (axis == none || deepest(axes_of(others)) >= axis || region.guard != none ||
        !kernel_.axes[axis].extent.is(fold.length)) {
      return refuse(id, point, region);
    }
    return fold_along(axis, id, fold, at(node.operands[0], point, region), false);
  }

  const Graph& graph_;
  const std::vector<bool>& stored_;
  std::span<const NodeId> roots_;
  KernelBuilder build_;
  Kernel& kernel_ = build_.kernel;
  Lowered result_;
  std::map<std::tuple<NodeId, ValueId, Point>, ValueId> known_;
};

}  // namespace

const Extents& domain_of(const Graph& graph, NodeId root) {
  const Node& node = graph[root];
  if (node.kind == Primitive::scatter) return node.attributes;
  const bool selects = node.kind == Primitive::pack || node.kind == Primitive::compact;
  return selects ? graph[node.operands[0]].shape : node.shape;
}

Lowered lower(const Graph& graph, const std::vector<bool>& stored, std::span<const NodeId> roots,
              const Grid& grid) {
  return Lowering(graph, stored, roots).run(grid);
}

}  // namespace weft::ir
