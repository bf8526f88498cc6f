// Operations that give the same elements another arrangement of axes.
#include <algorithm>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/graph/access.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;

Array reshape(const Array& x, const Shape& shape) {
  Shape resolved = shape;
  if (const auto* unknown = std::ranges::find(shape, -1); unknown != shape.end()) {
    if (std::ranges::count_if(shape, [](std::int64_t extent) { return extent < 0; }) > 1) {
      fail<ShapeError>("reshape", "shape {} has more than one negative extent", shape);
    }
    const auto axis = static_cast<int>(unknown - shape.begin());
    const std::int64_t known = checked_size("reshape", with_extent(shape, axis, 1));
    if (known == 0) fail<ShapeError>("reshape", "the -1 in shape {} could be anything", shape);
    resolved.data()[axis] = x.size() / known;
  }
  if (checked_size("reshape", resolved) != x.size()) {
    fail<ShapeError>("reshape", "shape {} has {} elements, which do not make shape {}", shape_of(x),
                     x.size(), shape);
  }
  return primitive::reshape(x, resolved);
}

Array flatten(const Array& x) {
  return x.ndim() == 1 ? primitive::same(x) : primitive::reshape(x, x.size());
}

Array transpose(const Array& x, const Axes& axes) {
  const int rank = x.ndim();
  View view(x);
  if (const Shape* order = detail::Access::listed(axes)) {
    if (checked_axes("transpose", axes, rank) != checked_axes("transpose", {}, rank)) {
      fail<ShapeError>("transpose", "axes {} are not all those of shape {}", *order, shape_of(x));
    }
    for (const std::int64_t axis : *order) view.keep(checked_axis("transpose", axis, rank));
  } else {
    for (int axis = rank - 1; axis >= 0; --axis) view.keep(axis);
  }
  return view.build();
}

Array moveaxis(const Array& x, detail::Int from, detail::Int to) {
  const int moved = checked_axis("moveaxis", from, x.ndim());
  const int place = checked_axis("moveaxis", to, x.ndim());
  View view(x);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const int among_others = axis < place ? axis : axis - 1;
    view.keep(axis == place ? moved : among_others + (among_others >= moved ? 1 : 0));
  }
  return view.build();
}

Array swapaxes(const Array& x, detail::Int first, detail::Int second) {
  const int a = checked_axis("swapaxes", first, x.ndim()),
            b = checked_axis("swapaxes", second, x.ndim());
  View view(x);
  for (int axis = 0; axis < x.ndim(); ++axis) view.keep(axis == a ? b : axis == b ? a : axis);
  return view.build();
}

Array matrix_transpose(const Array& x) {
  if (x.ndim() < 2)
    fail<ShapeError>("matrix_transpose", "needs two axes or more, not shape {}", shape_of(x));
  return swapaxes(x, -1, -2);
}

Array squeeze(const Array& x, const Axes& axes) {
  AxisSet dropped = checked_ufunc_axes("squeeze", axes, x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!has(dropped, axis) || x.shape(axis) == 1) continue;
    if (detail::Access::listed(axes) != nullptr) {
      fail<ShapeError>("squeeze", "axis {} of shape {} does not have extent 1", axis, shape_of(x));
    }
    dropped &= ~only(axis);
  }
  return drop_axes(x, dropped);
}

Array expand_dims(const Array& x, detail::Int axis) {
  const int place = checked_axis("expand_dims", axis, x.ndim() + 1);
  View view(x);
  for (int source = 0; source < place; ++source) view.keep(source);
  view.repeat(1);
  for (int source = place; source < x.ndim(); ++source) view.keep(source);
  return view.build();
}

Array flip(const Array& x, const Axes& axes) {
  const AxisSet flipped = checked_axes("flip", axes, x.ndim());
  if (is_ragged(x)) {
    std::vector<Index> subscript;
    for (int axis = 0; axis < x.ndim(); ++axis)
      subscript.emplace_back(slice({}, {}, has(flipped, axis) ? -1 : 1));
    return x.index(subscript);
  }
  View view(x);
  for (int axis = 0; axis < x.ndim(); ++axis) {
    view.keep(axis, resolve("flip", slice({}, {}, has(flipped, axis) ? -1 : 1), x.shape(axis)));
  }
  return view.build();
}

Array broadcast_to(const Array& x, const Shape& shape) {
  checked_size("broadcast_to", shape);
  if (!broadcasts_to(shape_of(x), shape)) {
    require_fixed("broadcast_to", x);
    fail<ShapeError>("broadcast_to", "shape {} does not broadcast to {}", shape_of(x), shape);
  }
  View view(x);
  int source = x.ndim() - static_cast<int>(shape.size());
  for (const std::int64_t extent : shape) {
    if (source >= 0 && x.shape(source) == extent) {
      view.keep(source);
    } else {
      view.repeat(extent);
    }
    ++source;
  }
  return view.build();
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape all;
  for (const Shape& shape : shapes) {
    checked_size("broadcast_shapes", shape);
    all = broadcast_shapes("broadcast_shapes", all, shape);
  }
  return all;
}

Arrays broadcast_arrays(const Arrays& arrays) {
  Shape shape;
  for (const Array& x : arrays) shape = broadcast_shapes("broadcast_arrays", shape, x.shape());
  Arrays results;
  for (const Array& x : arrays) results.push_back(broadcast_to(x, shape));
  return results;
}

Arrays meshgrid(const Arrays& vectors, Indexing indexing) {
  const int rank = static_cast<int>(vectors.size());
  Arrays lines;
  for (int k = 0; k < rank; ++k) {
    const int axis = indexing == Indexing::xy && rank > 1 && k < 2 ? 1 - k : k;
    lines.push_back(with_trailing(flatten(vectors[k]), rank - 1 - axis));
  }
  return broadcast_arrays(lines);
}

Array diagonal(const Array& x, detail::Int k, detail::Int first, detail::Int second) {
  const AxisSet both = checked_axes("diagonal", {first.value, second.value}, x.ndim());
  const std::int64_t rows = x.shape(first), columns = x.shape(second),
                     shift = std::clamp(k.value, -rows, columns);
  const std::int64_t row = std::max<std::int64_t>(-shift, 0),
                     column = std::max<std::int64_t>(shift, 0);
  // The two axes become one of the flattened matrix, along which the diagonal is a slice.
  View view(x);
  Shape flat;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!has(both, axis)) view.keep(axis), flat.push_back(x.shape(axis));
  }
  view.keep(checked_axis("diagonal", first, x.ndim())),
      view.keep(checked_axis("diagonal", second, x.ndim()));
  flat.push_back(rows * columns);
  return slice_axis(reshape(view.build(), flat), x.ndim() - 2,
                    {row * columns + column, std::min(rows - row, columns - column), columns + 1});
}

Array diag(const Array& x, detail::Int k) {
  if (x.ndim() == 2) return diagonal(x, k);
  if (x.ndim() != 1)
    fail<ShapeError>("diag", "needs a vector or a matrix, not shape {}", shape_of(x));
  const std::int64_t shift = std::clamp(k.value, -detail::max_elements, detail::max_elements),
                     side = x.size() + std::abs(shift);
  checked_size("diag", {side, side});
  const Array row = pad(x, {{std::max<std::int64_t>(shift, 0), std::max<std::int64_t>(-shift, 0)}});
  return where(primitive::iota(side, shift, 1, 1) == primitive::iota(side), row, false);
}

Array sliding_window_view(const Array& x, const Shape& window, const Axes& axes) {
  constexpr const char* name = "sliding_window_view";
  const Shape* listed = detail::Access::listed(axes);
  if (window.size() != (listed != nullptr ? listed->size() : x.ndim()))
    fail<ShapeError>(name, "the window {} needs one extent for each axis that it slides along",
                     window);
  Shape places = x.shape(), along;
  for (const std::int64_t extent : window) {
    const int axis = listed != nullptr ? checked_axis(name, (*listed)[along.size()], x.ndim())
                                       : static_cast<int>(along.size());
    if (checked_count(name, "an extent", extent) > places[axis])
      fail<ShapeError>(name, "the window {} is larger than shape {}", window, shape_of(x));
    places.data()[axis] -= extent - 1;
    along.push_back(axis);
  }
  View view(x);
  for (int axis = 0; axis < x.ndim(); ++axis) view.keep(axis, {0, places[axis]});
  for (std::size_t k = 0; k < window.size(); ++k)
    view.keep(static_cast<int>(along[k]), {0, window[k]});
  return view.build();
}

}  // namespace weft
