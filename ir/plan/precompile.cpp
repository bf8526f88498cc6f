#include "ir/plan/precompile.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "ir/passes/any_size.hpp"
#include "ir/passes/complex.hpp"
#include "ir/plan/plan.hpp"

namespace weft::ir {
namespace {

using Kernels = std::vector<Kernel>;

constexpr std::array widths{uint8, uint16, uint32, uint64};

/// One fold for each order and layout that there is, found by trying shapes on the real rules.
std::vector<Fold> sample_folds(Primitive kind) {
  std::map<std::pair<Order, bool>, Fold> folds;
  for (const std::int64_t outer : {1, 1 << 12}) {
    for (const std::int64_t inner : {1, 1 << 5, 1 << 12}) {
      for (std::int64_t length = 2; length <= 1 << 24; length *= 2) {
        const Graph graph{nullptr, {{Primitive::input, float32, {outer, length, inner}}}};
        const std::int64_t axis = kind == Primitive::reduce ? 1 << 1 : 1;
        const Fold fold = fold_of(graph, {kind, float32, {}, {0}, {axis}});
        folds.try_emplace({fold.order, fold.in_columns()}, fold);
      }
    }
  }
  std::vector<Fold> result;
  for (const auto& [key, fold] : folds) result.push_back(fold);
  return result;
}

const std::vector<Fold>& every_fold(bool reduces) {
  // Never destroyed: a host may save a bundle while it exits.
  static const auto& reductions = *new std::vector(sample_folds(Primitive::reduce));
  static const auto& scans = *new std::vector(sample_folds(Primitive::scan));
  return reduces ? reductions : scans;
}

/// Whether the folds could be split or tiled, within the promises of ir/fusion/cost_model.hpp.
bool may_divide(const Kernel& kernel, int axis) {
  std::vector<ValueId> operands;
  for (const Value& value : kernel.values) {
    if (!value.folds()) continue;
    if (value.slot != axis || deepest(value.axes) != kernel.grid - 1) return false;
    operands.push_back(value.operands[0]);
  }
  const std::vector<bool> read = needed_by(kernel, operands);
  for (ValueId id = 0; id < kernel.size(); ++id) {
    if (read[id] && kernel[id].folds()) return false;
  }
  return kernel.action() == Action::store;
}

void add_other_orders(Kernels& kernels, const Kernel& kernel) {
  if (kernel.action() == Action::scatter && kernel.effects[0].combine != Combine::assign &&
      kernel.grid > 0 && !kernel.axes[0].apart) {
    any_size::rechunk(kernels.emplace_back(kernel), kernel.chunked ? 0 : 1);
  }
  // Scans and reductions constrain each other's orders, and so does a selection.
  const bool reduces = kernel.has(Code::reduce);
  if (reduces && kernel.has(Code::scan)) return;
  if (kernel.action() == Action::pack || kernel.action() == Action::compact) return;
  std::set<int> axes;
  for (const Value& value : kernel.values) {
    if (value.folds() && !kernel.axes[value.slot].extent.bound()) axes.insert(value.slot);
  }
  for (const int axis : axes) {
    const bool divides = may_divide(kernel, axis);
    for (const Fold& fold : every_fold(reduces)) {
      if (divides || !fold.order.tiled)
        any_size::reorder(kernels.emplace_back(kernel), axis, fold, false);
      if (divides && reduces && fold.order.is_long) {
        any_size::reorder(kernels.emplace_back(kernel), axis, fold, true);
      }
    }
  }
}

/// Adds each form of the node's own kernel that other sizes and layouts would call for.
void add_forms(Kernels& kernels, const Graph& graph, const Node& node) {
  if (node.kind == Primitive::reduce || node.kind == Primitive::scan) {
    for (const Fold& fold : every_fold(node.kind == Primitive::reduce)) {
      kernels.push_back(any_size::fold(graph, node, fold).kernel);
      if (node.kind == Primitive::reduce && node.combine == Combine::add && !is_complex(node.dtype))
        kernels.push_back(any_size::sum_of_products(graph, node.dtype, fold, 1, 1, 1).kernel);
    }
  } else if (node.kind == Primitive::elementwise || node.kind == Primitive::hash) {
    for (unsigned uniform = 0; uniform + 1 < 1U << node.operands.size(); ++uniform)
      kernels.push_back(any_size::flat(graph, node, 1, uniform).kernel);
  }
}

/// These come with every graph, since the sizes decide which views, copies and arithmetic on
/// positions an operation makes, and whether a mask selects anything.
void add_moves(Kernels& kernels, const Graph& given) {
  using enum Primitive;
  std::size_t highest_rank = 0;
  for (const Node& node : given.nodes)
    highest_rank = std::max(
        {highest_rank, node.shape.size(), node.kind == scatter ? node.attributes.size() : 0});
  Graph graph{given.rules_of};
  const NodeId offsets = graph.add({input, int64}), mask = graph.add({input, uint8});
  const auto add = [&](const Node& node) {
    kernels.push_back(any_size::flat(graph, node, 1).kernel);
  };
  for (const Op op : {Op::add, Op::subtract, Op::multiply})
    add_forms(kernels, graph, {elementwise, int64, {}, {offsets, offsets}, {}, op});
  add({iota, int64, {}, {}, {0, 0}});
  kernels.push_back(any_size::advance(graph, 1, 1).kernel);
  for (const DType dtype : widths) {
    const NodeId x = graph.add({input, dtype});
    add({number, dtype});
    add({copy, dtype, {}, {x}});
    add({gather, dtype, {}, {x, offsets}});
    add({scatter, dtype, {}, {x, x, offsets}, {}, {}, Combine::assign});
    if (std::ranges::count(given.nodes, pack, &Node::kind) > 0)
      add({compact, dtype, {}, {x, mask}});
    kernels.push_back(any_size::join(graph, dtype, 1, 1, 1).kernel);
    for (std::size_t rank = any_size::least_move_rank;; rank *= 2) {
      for (const std::int64_t stride : {1, 2})
        kernels.push_back(
            any_size::move(dtype, Extents(rank, 2), {0, Extents(rank, stride)}).kernel);
      if (rank >= highest_rank) break;
    }
  }
}

Kernels kernels_of(const Graph& graph, Specialisation how) {
  Kernels kernels;
  for_each_step(make_plan(graph, how), [&](const Step& step) {
    if (const auto* kernel = std::get_if<Kernel>(&step.work)) kernels.push_back(*kernel);
  });
  return kernels;
}

void add_primitives(Kernels& kernels, const Graph& graph) {
  for (const Node& node : graph.nodes) {
    add_forms(kernels, graph, node);
    for (const Node& substitute : graph.rules_of(node).substitutes(node))
      add_forms(kernels, {graph.rules_of, {{Primitive::input, substitute.dtype}}}, substitute);
    if (node.body) add_primitives(kernels, node.body->graph);
  }
  add_moves(kernels, graph);
}

}  // namespace

std::vector<Kernel> general_kernels(Graph graph) {
  graph.variables.clear();
  Kernels kernels;
  for (const Specialisation how : {Specialisation::short_only, Specialisation::any_size}) {
    for (Kernel& kernel : kernels_of(graph, how)) {
      add_other_orders(kernels, Kernel(kernels.emplace_back(kernel)));
      if (kernel.action() != Action::scatter || how == Specialisation::any_size) continue;
      kernel.small_target = !kernel.small_target;
      add_other_orders(kernels, Kernel(kernels.emplace_back(kernel)));
    }
  }
  for (Kernel& kernel : kernels) number_sizes(kernel);
  return kernels;
}

std::vector<Kernel> kernels_to_precompile(Graph graph) {
  Kernels kernels = kernels_of(graph, Specialisation::by_shape);
  graph.variables.clear();
  std::ranges::move(general_kernels(graph), std::back_inserter(kernels));
  for (const Kernel& kernel : kernels_of(graph, Specialisation::unfused)) {
    kernels.push_back(kernel);
    if (kernel.action() == Action::scatter) add_other_orders(kernels, kernel);
  }
  add_primitives(kernels, split_complex(graph).graph);
  for (Kernel& kernel : kernels) number_sizes(kernel);
  return kernels;
}

}  // namespace weft::ir
