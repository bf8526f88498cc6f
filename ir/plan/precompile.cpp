#include "ir/plan/precompile.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "ir/passes/single_kernels.hpp"
#include "ir/plan/plan.hpp"

namespace weft::ir {
namespace {

using Kernels = std::vector<Kernel>;

constexpr std::array widths{uint8, uint16, uint32, uint64};

/// Stands for any size: `number_sizes` gives it a place.
constexpr Size some_argument{0, 0};

/// One fold for each order and layout that there is, found by trying shapes on the real rules.
std::vector<Fold> sample_folds(Primitive kind) {
  std::map<std::pair<Order, bool>, Fold> folds;
  for (const std::int64_t outer : {1, 1 << 12}) {
    for (const std::int64_t inner : {1, 1 << 5, 1 << 12}) {
      for (std::int64_t length = 2; length <= 1 << 24; length *= 2) {
        const Graph graph{{{Primitive::input, float32, {outer, length, inner}}}};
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

Kernel reordered(Kernel kernel, int axis, Order order, bool split) {
  for (Value& value : kernel.values) {
    if (!value.folds() || value.slot != axis) continue;
    value.order = order;
    value.split = split;
    value.sizes.assign(value.has_parts() ? 1 : 0, some_argument);
  }
  return kernel;
}

void add_other_orders(Kernels& kernels, const Kernel& kernel) {
  if (kernel.action() == Action::scatter && kernel.effects[0].combine != Combine::assign &&
      kernel.grid > 0 && !kernel.axes[0].apart) {
    Kernel& other = kernels.emplace_back(kernel);
    other.chunked = !kernel.chunked;
    other.chunk = other.chunked ? some_argument : Size{};
  }
  // Scans and reductions constrain each other's orders, and so does a selection.
  const bool reduces = kernel.has(Code::reduce);
  if (reduces && kernel.has(Code::scan)) return;
  if (kernel.action() == Action::pack || kernel.action() == Action::compact) return;
  std::set<int> axes;
  for (const Value& value : kernel.values) {
    if (value.folds()) axes.insert(value.slot);
  }
  for (const int axis : axes) {
    const bool divides = may_divide(kernel, axis);
    for (const Fold& fold : every_fold(reduces)) {
      if (divides || !fold.order.tiled)
        kernels.push_back(reordered(kernel, axis, fold.order, false));
      if (divides && reduces && fold.order.is_long) {
        kernels.push_back(reordered(kernel, axis, fold.order, true));
      }
    }
  }
}

void add_elementwise(Kernels& kernels, Op op, DType result, std::span<const DType> operands) {
  for (unsigned uniform = 0; uniform + 1 < 1U << operands.size(); ++uniform) {
    kernels.push_back(single::elementwise(op, result, operands, uniform, 1));
  }
}

void add_reduction(Kernels& kernels, Combine combine, DType dtype) {
  for (const Fold& fold : every_fold(true)) kernels.push_back(single::reduce(combine, dtype, fold));
}

/// These come with every graph, since the sizes decide which views, copies and arithmetic on
/// positions an operation makes.
void add_moves(Kernels& kernels, std::size_t highest_rank) {
  for (const Op op : {Op::add, Op::subtract, Op::multiply}) {
    add_elementwise(kernels, op, int64, std::array{int64, int64});
  }
  kernels.push_back(single::iota(1, 0, 0));
  kernels.push_back(single::advance(1, 1));
  for (const DType dtype : widths) {
    kernels.push_back(single::fill(dtype));
    kernels.push_back(single::copy(dtype, 1));
    kernels.push_back(single::take(dtype, 1));
    kernels.push_back(single::scatter(Combine::assign, dtype, {}));
    for (std::size_t rank = single::least_move_rank;; rank *= 2) {
      for (const std::int64_t stride : {1, 2}) {
        const Strided unmergeable{0, Extents(rank, stride)};
        kernels.push_back(single::move(dtype, Extents(rank, 2), unmergeable, unmergeable));
      }
      if (rank >= highest_rank) break;
    }
  }
}

void add_unfused(Kernels& kernels, const Graph& graph, const Node& node) {
  std::vector<DType> dtypes;
  for (const NodeId operand : node.operands) dtypes.push_back(graph[operand].dtype);
  switch (node.kind) {
    case Primitive::elementwise: return add_elementwise(kernels, node.op, node.dtype, dtypes);
    case Primitive::scatter:
      for (const int chunk : {0, node.combine == Combine::assign ? 0 : 1}) {
        kernels.push_back(single::scatter(node.combine, node.dtype,
                                          {.chunk = chunk, .masked = node.scatter_mask() != none}));
      }
      return;
    case Primitive::reduce: return add_reduction(kernels, node.combine, dtypes[0]);
    case Primitive::matmul:  // a small one is a sum of products
      add_elementwise(kernels, Op::multiply, node.dtype, std::array{node.dtype, node.dtype});
      return add_reduction(kernels, Combine::add, node.dtype);
    case Primitive::hash: return kernels.push_back(single::hash(1));
    case Primitive::scan:
      for (const Fold& fold : every_fold(false)) {
        kernels.push_back(single::scan(node.combine, node.dtype, fold));
      }
      return;
    case Primitive::check: return kernels.push_back(single::check(dtypes[0], 1, 0, 1));
    case Primitive::search:
      return kernels.push_back(single::search(dtypes[0], node.attributes[0] != 0, 1, 1));
    case Primitive::pack:
      // The mask may have selected nothing this time, and then nothing was compacted.
      for (const DType dtype : widths) kernels.push_back(single::compact(dtype, 1));
      return kernels.push_back(single::pack(1));
    default: return;
  }
}

Kernels kernels_of(const Graph& graph, Specialisation how) {
  Kernels kernels;
  for (Plan plan = make_plan(graph, how); Step & step : plan.steps) {
    if (auto* kernel = std::get_if<Kernel>(&step.work)) kernels.push_back(std::move(*kernel));
  }
  return kernels;
}

}  // namespace

std::vector<Kernel> kernels_to_precompile(const Graph& graph) {
  Kernels kernels = kernels_of(graph, Specialisation::by_shape);
  for (const Kernel& kernel : kernels_of(graph, Specialisation::any_size)) {
    kernels.push_back(kernel);
    add_other_orders(kernels, kernel);
  }
  std::size_t highest_rank = 0;
  for (const Node& node : graph.nodes) {
    add_unfused(kernels, graph, node);
    const bool scatters = node.kind == Primitive::scatter;
    highest_rank =
        std::max({highest_rank, node.shape.size(), scatters ? node.attributes.size() : 0});
  }
  add_moves(kernels, highest_rank);
  for (Kernel& kernel : kernels) number_sizes(kernel);
  return kernels;
}

}  // namespace weft::ir
