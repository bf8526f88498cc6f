// Operations that cut arrays into pieces, or put them together from pieces.
#include <algorithm>
#include <vector>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;
using detail::PadSide;
using detail::PadWidth;

namespace {

const Array& first_of(const char* name, const Arrays& arrays) {
  if (arrays.empty()) fail<ValueError>(name, "needs at least one array");
  return arrays.front();
}

/// For pieces of one dtype, of which some have a length along `axis` that is known only at run
/// time.
Array concatenate_ragged(const Arrays& pieces, int axis, const Shape& shape) {
  Array result = constant(0, pieces[0].dtype(), shape);
  Affine start;
  for (const Array& piece : pieces) {
    const Affine end = start + length_of(piece, axis);
    std::vector<Index> subscript(axis, slice());
    subscript.emplace_back(slice(start.array(), end.array()));
    result = result.at(subscript).set(piece);
    start = end;
  }
  Lengths lengths(shape.size());
  lengths[axis] = start.array();
  return ragged(std::move(result), std::move(lengths));
}

/// What lies beside `x` on an axis, from position `start` on, which is negative before it.
Array border(const Array& x, int axis, std::int64_t start, const PadSide& side) {
  const std::int64_t n = x.shape(axis), count = side.width;
  const auto spread = [&](const Array& y) {
    return broadcast_to(y, with_extent(x.shape(), axis, count));
  };
  if (side.mode == Pad::constant)
    return spread(assignable_values("pad", to_array("pad", Operand(*side.value), x.dtype()), {}));
  if (n == 0) fail<ValueError>("pad", "axis {} is empty, so only a constant can pad it", axis);
  if (side.mode == Pad::edge || n == 1)
    return spread(slice_axis(x, axis, {start < 0 ? 0 : n - 1, 1}));
  const auto repeated = [&](const Array& period) {
    return primitive::cycle(period, axis, modulo(start, period.shape(axis)), count);
  };
  if (side.mode == Pad::wrap) return repeated(x);
  const std::int64_t skipped = side.mode == Pad::reflect ? 1 : 0;
  if (count + skipped <= n)
    return slice_axis(x, axis, {start < 0 ? count - 1 + skipped : n - 1 - skipped, count, -1});
  return repeated(
      concatenate({x, slice_axis(x, axis, {n - 1 - skipped, n - 2 * skipped, -1})}, axis));
}

Array pad_axis(const Array& x, int axis, const PadSide& before, const PadSide& after) {
  const std::int64_t n = x.shape(axis);
  if (before.mode == Pad::wrap && after.mode == Pad::wrap && n > 1)
    return primitive::cycle(x, axis, modulo(-before.width, n), before.width + n + after.width);
  Arrays pieces;
  if (before.width > 0) pieces.push_back(border(x, axis, -before.width, before));
  pieces.push_back(x);
  if (after.width > 0) pieces.push_back(border(x, axis, n, after));
  return primitive::concatenate(pieces, axis);
}

/// For the last two axes, the column less the row. A vector stands for a square of equal rows.
Array diagonal_numbers(const char* name, const Array& x) {
  if (x.ndim() == 0) fail<ShapeError>(name, "needs an array of rank 1 or more, not shape ()");
  const std::int64_t rows = x.shape(x.ndim() == 1 ? -1 : -2);
  return primitive::iota(x.shape(-1)) - primitive::iota(rows, 0, 1, 1);
}

}  // namespace

Array concatenate(const Arrays& arrays, detail::Int axis) {
  const Shape& first = shape_of(first_of("concatenate", arrays));
  const int dim = checked_axis("concatenate", axis, static_cast<int>(first.size()));
  std::vector<DType> dtypes;
  dtypes.reserve(arrays.size());
  Shape joined = with_extent(first, dim, 0);
  for (const Array& piece : arrays) {
    const Shape& shape = shape_of(piece);
    if (shape.size() != first.size() || with_extent(shape, dim, first[dim]) != first) {
      if (shape.size() == first.size())
        require_fixed("concatenate", arrays[0]), require_fixed("concatenate", piece);
      fail<ShapeError>("concatenate", "shapes {} and {} differ on other axes than {}", first, shape,
                       dim);
    }
    joined.data()[dim] += shape[dim];
    checked_size("concatenate", joined);
    dtypes.push_back(piece.dtype());
  }
  const DType dtype = promote(dtypes);
  Arrays pieces;
  pieces.reserve(arrays.size());
  for (const Array& piece : arrays) pieces.push_back(astype(piece, dtype));
  if (std::ranges::none_of(pieces, is_ragged)) return primitive::concatenate(pieces, dim);
  for (const Array& piece : pieces) {
    Lengths others = lengths_of(piece);
    others[dim].reset();
    require_fixed("concatenate", ragged(padded(piece), std::move(others)));
  }
  return concatenate_ragged(pieces, dim, joined);
}

Array stack(const Arrays& arrays, detail::Int axis) {
  const Array& first = first_of("stack", arrays);
  const int dim = checked_axis("stack", axis, first.ndim() + 1);
  const Shape shape = expand_dims(first, dim).shape();
  Arrays layers;
  layers.reserve(arrays.size());
  for (const Array& layer : arrays) {
    require_fixed("stack", layer);
    if (shape_of(layer) != shape_of(first)) {
      fail<ShapeError>("stack", "shapes {} and {} differ", shape_of(first), shape_of(layer));
    }
    layers.push_back(reshape(layer, shape));
  }
  return concatenate(layers, dim);
}

Arrays unstack(const Array& x, detail::Int axis) {
  const int dim = checked_axis("unstack", axis, x.ndim());
  Arrays slices;
  detail::allocating("unstack", [&] { slices.reserve(x.shape(dim)); });
  for (std::int64_t k = 0; k < x.shape(dim); ++k)
    slices.push_back(drop_axes(slice_axis(x, dim, {k, 1}), only(dim)));
  return slices;
}

Arrays split(const Array& x, const detail::List<detail::Int>& at, detail::Int axis) {
  const int dim = checked_axis("split", axis, x.ndim());
  Arrays pieces;
  pieces.reserve(at.items.size() + 1);
  std::int64_t start = 0;
  const auto cut = [&](std::int64_t stop) {
    pieces.push_back(slice_axis(x, dim, resolve("split", slice(start, stop), x.shape(dim))));
    start = stop;
  };
  for (const std::int64_t stop : at.items) cut(stop);
  cut(x.shape(dim));
  return pieces;
}

Array roll(const Array& x, detail::Whole shift, Axis axis) {
  const Along source = along("roll", x, axis);
  if (x.size() == 0) return x;
  const std::int64_t n = source.extent();
  const std::int64_t steps = shift.dtype == uint64 ? static_cast<std::int64_t>(shift.bits % n)
                                                   : shift.as<std::int64_t>() % n;
  return reshape(primitive::cycle(source.x, source.axis, modulo(-steps, n), n), shape_of(x));
}

Array tile(const Array& x, const Shape& repeats) {
  Array result = with_rank(x, static_cast<int>(repeats.size()));
  int axis = result.ndim() - static_cast<int>(repeats.size());
  for (const std::int64_t count : repeats) {
    const std::int64_t n = result.shape(axis);
    const std::int64_t extent = checked_size("tile", {checked_count("tile", "a count", count), n});
    if (extent != n) result = primitive::cycle(result, axis, 0, extent);
    ++axis;
  }
  return result;
}

Array pad(const Array& x, const detail::List<PadWidth>& widths, Pad mode, Operand value) {
  const std::vector<PadWidth>& pairs = widths.items;
  if (pairs.size() != 1 && std::cmp_not_equal(pairs.size(), x.ndim())) {
    fail<ShapeError>("pad", "{} pairs of widths do not match shape {}", pairs.size(), shape_of(x));
  }
  const Array filler = assignable_values("pad", to_array("pad", std::move(value), x.dtype()), {});
  const auto settled = [&](const PadSide& side) {
    checked_size("pad", checked_count("pad", "a width", side.width));
    return PadSide(side.width, side.mode.value_or(mode), side.value.value_or(filler));
  };
  Array result = primitive::same(x);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const PadWidth& width = pairs[pairs.size() == 1 ? 0 : axis];
    const PadSide before = settled(width.before), after = settled(width.after);
    if (before.width + after.width > 0) result = pad_axis(result, axis, before, after);
  }
  return result;
}

Array tril(const Array& x, detail::Int k) {
  return where(diagonal_numbers("tril", x) <= k.value, x, false);
}

Array triu(const Array& x, detail::Int k) {
  return where(diagonal_numbers("triu", x) >= k.value, x, false);
}

}  // namespace weft
