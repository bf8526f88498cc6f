#include "ir/passes/any_size.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "ir/kernel/specialise.hpp"

namespace weft::ir::any_size {
namespace {

/// Too long to be unrolled. The third is the sum of the first two, for `join`.
constexpr std::array<std::int64_t, 6> primes{2, 17, 19, 23, 29, 31};

DType by_width(DType dtype) {
  const int bytes = itemsize(dtype);
  return bytes == 1 ? uint8 : bytes == 2 ? uint16 : bytes == 4 ? uint32 : uint64;
}

/// A graph of inputs and then other nodes, of which the last is stored.
class Model {
 public:
  explicit Model(const Graph& real, std::size_t first_prime = 1)
      : graph{real.rules_of}, reals_(first_prime, 0) {}

  /// A prime that stands for this size.
  std::int64_t size(std::int64_t real) {
    reals_.push_back(real);
    return primes.at(reals_.size() - 1);
  }

  NodeId input(DType dtype, Extents shape) {
    return graph.add({Primitive::input, dtype, std::move(shape)});
  }

  Lowered lower(Node root, const Grid& grid) {
    const NodeId id = graph.add(std::move(root));
    std::vector<bool> stored(graph.size());
    for (NodeId k = 0; k < id; ++k) stored[k] = graph[k].kind == Primitive::input;
    Lowered lowered = Lowering(graph, stored, std::array{id}).run(grid);
    lowered.buffers[0] = none;
    lowered.uses.clear();
    const Extents sizes = specialise(lowered.kernel, Specialisation::any_size);
    for_each_argument(lowered.kernel, [&](Size& size) { size.value = real(sizes[size.argument]); });
    return lowered;
  }

  Graph graph;

 private:
  std::int64_t real(std::int64_t size) const {
    std::int64_t factor = 1;
    for (std::size_t k = 0; k < reals_.size() && size != 0; ++k) {
      for (; size % primes[k] == 0; size /= primes[k]) factor *= reals_[k];
    }
    return size * factor;
  }

  std::vector<std::int64_t> reals_;
};

}  // namespace

Lowered flat(const Graph& graph, const Node& node, std::int64_t count, unsigned uniform) {
  using enum Primitive;
  const bool moves = node.kind == number || node.kind == copy || node.kind == gather ||
                     node.kind == compact ||
                     (node.kind == scatter && node.combine == Combine::assign);
  Model model(graph);
  const Extents points{model.size(count)};
  Node root{node.kind,   moves ? by_width(node.dtype) : node.dtype, points, {}, {}, node.op,
            node.combine};
  for (const NodeId id : node.operands) {
    const Node& x = graph[id];
    const std::size_t k = root.operands.size();
    const bool is_table =
        k == 0 && (node.kind == search || node.kind == gather || node.kind == scatter);
    const bool is_moved = moves && k <= (node.kind == scatter ? 1 : 0);
    const Extents shape = is_table                  ? Extents{model.size(x.size())}
                          : (uniform >> k & 1) != 0 ? Extents{}
                                                    : points;
    root.operands.push_back(model.input(is_moved ? root.dtype : x.dtype, shape));
  }
  if (node.kind == scatter) {
    root.shape = model.graph[0].shape;
    root.attributes = points;
  } else {
    for (const std::int64_t value : node.attributes)
      root.attributes.push_back(node.kind == search ? value : model.size(value));
  }
  return model.lower(std::move(root), {{{0}}, {}});
}

Lowered advance(const Graph& graph, std::int64_t count, std::int64_t stride) {
  Model model(graph);
  const Extents points{model.size(count)};
  const NodeId offsets = model.input(int64, points), positions = model.input(int64, points);
  const NodeId factor = model.graph.add({Primitive::iota, int64, {1}, {}, {model.size(stride), 0}});
  const NodeId steps = model.graph.add(
      {Primitive::elementwise, int64, points, {positions, factor}, {}, Op::multiply});
  return model.lower({Primitive::elementwise, int64, points, {offsets, steps}, {}, Op::add},
                     {{{0}}, {}});
}

Lowered fold(const Graph& graph, const Node& node, const Fold& fold) {
  Model model(graph);
  const bool reduces = node.kind == Primitive::reduce, columns = fold.in_columns();
  Extents shape{model.size(columns ? fold.outer : fold.outer * fold.inner),
                model.size(fold.length)};
  Grid grid{{{0}}, {}};
  if (columns) shape.push_back(model.size(fold.inner)), grid.groups.push_back({2});
  const NodeId x = model.input(graph[node.operands[0]].dtype, shape);
  if (reduces) {
    shape[1] = 1;
  } else {
    grid.groups.push_back({1});
  }
  Lowered lowered = model.lower(
      {node.kind, node.dtype, shape, {x}, {reduces ? 1 << 1 : 1}, {}, node.combine}, grid);
  // Splitting changes no bit, and suits few results as well as many.
  reorder(lowered.kernel, columns ? 2 : 1, fold, fold.order.is_long);
  return lowered;
}

Lowered sum_of_products(const Graph& graph, DType dtype, const Fold& fold, std::int64_t batch,
                        std::int64_t rows, std::int64_t columns) {
  Model model(graph);
  const int terms = fold.in_columns() ? 2 : 3, across = 5 - terms;
  Extents all{model.size(batch), model.size(rows), 0, 0};
  all[terms] = model.size(fold.length), all[across] = model.size(columns);
  const auto without = [&](int axis) {
    Extents shape = all;
    shape[axis] = 1;
    return shape;
  };
  const NodeId a = model.input(dtype, without(across)), b = model.input(dtype, without(1));
  const NodeId products =
      model.graph.add({Primitive::elementwise, dtype, all, {a, b}, {}, Op::multiply});
  Lowered lowered =
      model.lower({Primitive::reduce, dtype, without(terms), {products}, {1 << terms}},
                  {{{0}, {1}, {across}}, {}});
  reorder(lowered.kernel, 3, fold, fold.order.is_long);
  return lowered;
}

Lowered join(const Graph& graph, DType dtype, std::int64_t rows, std::int64_t first,
             std::int64_t second) {
  Model model(graph, 0);
  const std::array widths{model.size(first), model.size(second), model.size(first + second)};
  const std::int64_t height = model.size(rows);
  const DType moved = by_width(dtype);
  const NodeId a = model.input(moved, {height, widths[0]}),
               b = model.input(moved, {height, widths[1]});
  return model.lower({Primitive::concatenate, moved, {height, widths[2]}, {a, b}, {1}},
                     {{{0}, {1}}, {}});
}

// A product of so many primes would overflow, so this one is written out.
Lowered move(DType dtype, const Extents& shape, const Strided& from) {
  Extents extents, strides;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (shape[k] == 1) continue;
    if (!strides.empty() && strides.back() == from.strides[k] * shape[k]) {
      extents.back() *= shape[k], strides.back() = from.strides[k];
    } else {
      extents.push_back(shape[k]), strides.push_back(from.strides[k]);
    }
  }
  const std::size_t rank = std::max(least_move_rank, std::bit_ceil(extents.size()));
  extents.insert(extents.begin(), rank - extents.size(), 1);
  strides.insert(strides.begin(), rank - strides.size(), 1);

  KernelBuilder build;
  Kernel& kernel = build.kernel;
  std::vector<ValueId> point;
  for (const std::int64_t extent : extents) {
    kernel.axes.push_back({argument(extent), kernel.grid - 1});
    point.push_back(build.add({Code::axis, int64, {}, kernel.grid++}));
  }
  // Each size has a number of its own, so that no two indices are taken for one.
  const auto index = [&](const Strided& layout) {
    std::vector<Size> sizes;
    for (const std::int64_t stride : layout.strides) sizes.push_back({stride, kernel.sizes++});
    if (layout.strides.back() == 1) sizes.back() = {1};
    sizes.push_back(argument(layout.offset));
    return build.add({Code::affine, int64, point, none, std::move(sizes)});
  };
  const ValueId value =
      build.add({Code::load, by_width(dtype), {index({from.offset, strides})}, 1});
  kernel.effects = {{.buffer = 0, .value = value, .index = index(row_major(extents))}};
  kernel.buffers.assign(2, by_width(dtype));
  return {std::move(kernel), {none, 0}, {}, {}, {}, {}, {}};
}

Lowered alone(const Graph& graph, const Node& node) {
  Model model(graph, 0);
  Node root = node;
  for (NodeId& id : root.operands) id = model.input(graph[id].dtype, graph[id].shape);
  Grid grid;
  for (int axis = 0; axis < node.rank(); ++axis) grid.groups.push_back({axis});
  return model.lower(std::move(root), grid);
}

void reorder(Kernel& kernel, int axis, const Fold& fold, bool split) {
  for (Value& value : kernel.values) {
    if (!value.folds() || value.slot != axis) continue;
    value.order = fold.order;
    value.split = split;
    value.sizes.assign(value.has_parts() ? 1 : 0, argument(fold.chunk));
  }
}

void rechunk(Kernel& kernel, std::int64_t chunk) {
  kernel.chunked = chunk > 0;
  kernel.chunk = kernel.chunked ? argument(chunk) : Size{};
}

}  // namespace weft::ir::any_size
