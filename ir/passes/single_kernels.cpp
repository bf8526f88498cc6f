#include "ir/passes/single_kernels.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/kernel/builder.hpp"
#include "ir/kernel/folds.hpp"
#include "ir/kernel/threefry.hpp"

namespace weft::ir::single {
namespace {

DType by_width(DType dtype) {
  const int bytes = itemsize(dtype);
  return bytes == 1 ? uint8 : bytes == 2 ? uint16 : bytes == 4 ? uint32 : uint64;
}

/// Writes a kernel whose sizes stay arguments. `number_sizes` gives them their places later.
class Writer {
 public:
  explicit Writer(std::vector<DType> buffers) { kernel.buffers = std::move(buffers); }

  Size argument(std::int64_t value) { return {value, kernel.sizes++}; }

  /// An axis under all earlier ones.
  ValueId axis(std::int64_t extent) {
    const int axis = static_cast<int>(kernel.axes.size());
    kernel.axes.push_back({argument(extent), axis - 1});
    return build.add({Code::axis, int64, {}, axis});
  }

  ValueId grid(std::int64_t extent) {
    ++kernel.grid;
    return axis(extent);
  }

  /// `sizes` has a factor for each term, and then the offset.
  ValueId affine(std::vector<ValueId> terms, std::vector<Size> sizes) {
    return build.add({Code::affine, int64, std::move(terms), none, std::move(sizes)});
  }

  ValueId load(int buffer, ValueId index) {
    return build.add({Code::load, kernel.buffers[buffer], {index}, buffer});
  }

  ValueId position(int buffer, ValueId index) {
    return build.add({Code::position, int64, {load(buffer, index)}});
  }

  Kernel finish(Effect effect) {
    effect.buffer = 0;
    kernel.effects.push_back(effect);
    build.prune();
    return std::move(kernel);
  }

  Kernel store(ValueId index, ValueId value) { return finish({.value = value, .index = index}); }

  KernelBuilder build;
  Kernel& kernel = build.kernel;
};

constexpr Size zero{0}, one{1};

struct MoveAxis {
  std::int64_t extent, to, from;
};

/// As few axes as describe the move, after enough of extent 1 to make one of the padded ranks.
std::vector<MoveAxis> axes_of_move(const Extents& shape, const Strided& to, const Strided& from) {
  std::vector<MoveAxis> axes;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    const MoveAxis next{shape[k], to.strides[k], from.strides[k]};
    if (next.extent == 1) continue;
    if (!axes.empty() && axes.back().to == next.to * next.extent &&
        axes.back().from == next.from * next.extent) {
      axes.back() = {axes.back().extent * next.extent, next.to, next.from};
    } else {
      axes.push_back(next);
    }
  }
  const std::size_t rank = std::max(least_move_rank, std::bit_ceil(axes.size()));
  axes.insert(axes.begin(), rank - axes.size(), {1, 1, 1});
  return axes;
}

struct FoldIndices {
  ValueId result, element;
};

/// Adds the grid of a fold's results, and under it the axis that is folded.
FoldIndices add_fold_axes(Writer& w, const Fold& fold) {
  if (!fold.in_columns()) {
    const ValueId row = w.grid(fold.outer * fold.inner), step = w.axis(fold.length);
    return {row, w.affine({row, step}, {w.argument(fold.length), one, zero})};
  }
  const ValueId outer = w.grid(fold.outer), column = w.grid(fold.inner);
  const ValueId step = w.axis(fold.length);
  return {w.affine({outer, column}, {w.argument(fold.inner), one, zero}),
          w.affine({outer, column, step},
                   {w.argument(fold.length * fold.inner), one, w.argument(fold.inner), zero})};
}

ValueId fold_value(Writer& w, Code code, Combine combine, const Fold& fold, ValueId element) {
  Value value{code, w.kernel.buffers[0], {w.load(1, element)}, w.kernel.grid};
  value.combine = combine;
  value.order = fold.order;
  if (value.has_parts()) value.sizes = {w.argument(fold.chunk)};
  // That changes no bit, and suits few results as well as many.
  value.split = code == Code::reduce && fold.order.is_long;
  return add_fold(w.build, value, w.argument(fold.length)).result;
}

}  // namespace

Kernel fill(DType dtype) {
  Writer w({by_width(dtype)});
  w.kernel.numbers = 1;
  const ValueId index = w.affine({}, {zero});
  return w.store(index, w.build.add({Code::number, by_width(dtype), {}, 0}));
}

Kernel iota(std::int64_t count, std::int64_t start, std::int64_t step) {
  Writer w({int64});
  const ValueId i = w.grid(count);
  return w.store(i, w.affine({i}, {w.argument(step), w.argument(start)}));
}

Kernel copy(DType dtype, std::int64_t count) {
  Writer w({by_width(dtype), by_width(dtype)});
  const ValueId i = w.grid(count);
  return w.store(i, w.load(1, i));
}

Kernel move(DType dtype, const Extents& shape, const Strided& to, const Strided& from) {
  Writer w({by_width(dtype), by_width(dtype)});
  const std::vector<MoveAxis> axes = axes_of_move(shape, to, from);
  std::vector<ValueId> point;
  for (const MoveAxis& axis : axes) point.push_back(w.grid(axis.extent));
  const auto index = [&](std::int64_t MoveAxis::* stride, std::int64_t offset) {
    std::vector<Size> sizes;
    for (const MoveAxis& axis : axes) sizes.push_back(w.argument(axis.*stride));
    if (axes.back().to == 1 && axes.back().from == 1) sizes.back() = one;
    sizes.push_back(w.argument(offset));
    return w.affine(point, std::move(sizes));
  };
  const ValueId value = w.load(1, index(&MoveAxis::from, from.offset));
  return w.store(index(&MoveAxis::to, to.offset), value);
}

Kernel elementwise(Op op, DType result, std::span<const DType> operands, unsigned uniform,
                   std::int64_t count) {
  Writer w({result});
  const ValueId i = w.grid(count), first = w.affine({}, {zero});
  std::vector<ValueId> values;
  for (int k = 0; k < std::ssize(operands); ++k) {
    w.kernel.buffers.push_back(operands[k]);
    values.push_back(w.load(1 + k, (uniform >> k & 1) != 0 ? first : i));
  }
  return w.store(i, w.build.elementwise(op, result, std::move(values)));
}

Kernel check(DType dtype, std::int64_t count, std::int64_t wrap, std::int64_t limit) {
  Writer w({int64, dtype});
  w.kernel.checks = 1;
  const ValueId i = w.grid(count), index = w.load(1, i);
  return w.store(
      i, w.build.add({Code::check, int64, {index}, 0, {w.argument(wrap), w.argument(limit)}}));
}

Kernel advance(std::int64_t count, std::int64_t stride) {
  Writer w({int64, int64, int64});
  const ValueId i = w.grid(count);
  return w.store(i,
                 w.affine({w.position(1, i), w.position(2, i)}, {one, w.argument(stride), zero}));
}

Kernel take(DType dtype, std::int64_t count) {
  Writer w({by_width(dtype), by_width(dtype), int64});
  const ValueId i = w.grid(count);
  return w.store(i, w.load(1, w.position(2, i)));
}

Kernel scatter(Combine combine, DType dtype, const Updates& updates) {
  if (combine == Combine::assign) dtype = by_width(dtype);
  Writer w({dtype, int64, dtype});
  if (updates.masked) w.kernel.buffers.push_back(bool_);
  w.kernel.target_size = w.argument(updates.target_size);
  w.kernel.chunked = updates.chunk > 0;
  if (w.kernel.chunked) w.kernel.chunk = w.argument(updates.chunk);
  const ValueId i = w.grid(updates.count);
  return w.finish({.action = Action::scatter,
                   .value = w.load(2, i),
                   .index = w.position(1, i),
                   .guard = updates.masked ? w.load(3, i) : none,
                   .combine = combine});
}

Kernel reduce(Combine combine, DType dtype, const Fold& fold) {
  Writer w({finds_position(combine) ? int64 : dtype, dtype});
  const auto [result, element] = add_fold_axes(w, fold);
  return w.store(result, fold_value(w, Code::reduce, combine, fold, element));
}

Kernel scan(Combine combine, DType dtype, const Fold& fold) {
  Writer w({dtype, dtype});
  const ValueId element = add_fold_axes(w, fold).element;
  const ValueId value = fold_value(w, Code::scan, combine, fold, element);
  ++w.kernel.grid;
  return w.store(element, value);
}

Kernel search(DType dtype, bool right, std::int64_t length, std::int64_t count) {
  Writer w({int64, dtype, dtype});
  const ValueId i = w.grid(count);
  Value value{Code::search, int64, {w.load(2, i)}, 1, {w.argument(length)}};
  value.right = right;
  return w.store(i, w.build.add(std::move(value)));
}

Kernel hash(std::int64_t count) {
  Writer w({uint64, uint64, uint64});
  const ValueId i = w.grid(count), key = w.load(1, i);
  return w.store(i, threefry(w.build, key, w.load(2, i)));
}

Kernel pack(std::int64_t count) {
  Writer w({uint8, bool_});
  return w.finish({.action = Action::pack, .value = w.load(1, w.grid(count))});
}

Kernel compact(DType dtype, std::int64_t count) {
  Writer w({by_width(dtype), by_width(dtype), uint8});
  return w.finish({.action = Action::compact, .value = w.load(1, w.grid(count)), .selection = 2});
}

}  // namespace weft::ir::single
