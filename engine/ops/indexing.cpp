// Subscripts, `at`, and the named forms of gathering and scattering.
#include <vector>

#include <weft/elementwise.hpp>
#include <weft/indexing.hpp>
#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/subscript.hpp"
#include "engine/operands/views.hpp"
#include "engine/ops/update.hpp"
#include "runtime/system/cpu.hpp"

namespace weft {

using namespace ops;
using detail::CallSite;
using detail::Indices;

namespace {

/// The subscript `[:, ..., :, indices]` that puts `indices` on `axis`.
std::vector<Index> on_axis(int axis, const Array& indices) {
  std::vector<Index> subscript(axis, slice());
  subscript.emplace_back(indices);
  return subscript;
}

/// The subscript `[c[0], ..., c[K-1]]`.
std::vector<Index> rows_of(const char* name, const Array& coordinates, const Array& x) {
  require_integers(name, "coordinates", coordinates);
  if (coordinates.ndim() == 0 || coordinates.shape(0) == 0) {
    fail<ShapeError>(name, "coordinates of shape {} have no rows", shape_of(coordinates));
  }
  if (coordinates.shape(0) > x.ndim()) {
    fail<IndexError>(name, "too many indices: coordinates of shape {} for shape {}",
                     shape_of(coordinates), shape_of(x));
  }
  std::vector<Index> subscript;
  for (std::int64_t row = 0; row < coordinates.shape(0); ++row) {
    View view(coordinates);
    view.fix(0, row);
    for (int axis = 1; axis < coordinates.ndim(); ++axis) view.keep(axis);
    subscript.emplace_back(view.build());
  }
  return subscript;
}

Array update_rows(const Caller& caller, Combine combine, const Array& x, const Array& coordinates,
                  Operand&& values) {
  const char* name = caller.operation;
  const Elements elements = locate(caller, x, rows_of(name, coordinates, x));
  return update(name, combine, x, elements,
                update_values(name, combine, std::move(values), x.dtype()));
}

Array update_columns(const char* name, Combine combine, const Array& x, Indices coordinates,
                     Operand&& values) {
  if (coordinates.array.ndim() > 2) {
    fail<ShapeError>(name, "coordinates must have at most 2 axes, but have shape {}",
                     shape_of(coordinates.array));
  }
  return update_rows({name, coordinates.site}, combine, x, with_rank(coordinates.array, 2),
                     std::move(values));
}

}  // namespace

Array Array::subscript(std::span<const Index> indices, CallSite site) const {
  return ops::read({"index", site}, *this, indices);
}

Array Array::operator[](const Index& index) const { return subscript({&index, 1}, index.site_); }

Array Array::index(const std::vector<Index>& indices, CallSite site) const {
  return subscript(indices, site);
}

At Array::at() const { return {*this, {}, {}}; }

At Array::at(std::vector<Index> indices, CallSite site) const {
  return {*this, std::move(indices), site};
}

At At::bounds(Bounds mode) const {
  At changed = *this;
  changed.bounds_ = mode;
  return changed;
}

At At::unique() const {
  At changed = *this;
  changed.unique_ = true;
  return changed;
}

Array At::get() const { return read({"at.get", site_}, array_, indices_, bounds_); }

Array At::set(Operand values) const {
  return update("at.set", Combine::assign, *this, std::move(values));
}

Array At::add(Operand values) const {
  return update("at.add", Combine::add, *this, std::move(values));
}

Array At::multiply(Operand values) const {
  return update("at.multiply", Combine::multiply, *this, std::move(values));
}

Array At::min(Operand values) const {
  return update("at.min", Combine::min, *this, std::move(values));
}

Array At::max(Operand values) const {
  return update("at.max", Combine::max, *this, std::move(values));
}

Array take(const Array& x, Indices indices, Axis axis) {
  const Along source = along_at_least_1d("take", x, axis);
  // NumPy's `take` reads bools as 0 and 1, not as a mask.
  const Array& given = indices.array;
  return read({"take", indices.site}, source.x,
              on_axis(source.axis, given.dtype() == bool_ ? astype(given, uint8) : given));
}

Array take_along_axis(const Array& x, Indices indices, detail::Int axis) {
  constexpr const char* name = "take_along_axis";
  const int rank = x.ndim();
  const int dim = checked_axis(name, axis, rank);
  require_integers(name, "indices", indices.array);
  const Shape& given = shape_of(indices.array);
  if (indices.array.ndim() != rank) {
    fail<ShapeError>(name, "indices of shape {} do not have the rank of shape {}", given,
                     shape_of(x));
  }
  const Shape shape = broadcast_shapes(name, with_extent(x.shape(), dim, 1), given);
  if (checked_size(name, shape) == 0) return constant_beside(x, 0, x.dtype(), shape);

  const std::int64_t n = x.shape(dim);
  const Array checked =
      primitive::check(indices.array, n, n, Caller{name, indices.site}.on_axis(dim, n));
  return primitive::gather(x, positions_along(shape_of(x), dim, checked), shape);
}

Array index_add(const Array& x, detail::Int axis, Indices index, Operand values, Operand alpha) {
  constexpr const char* name = "index_add";
  const int dim = checked_axis(name, axis, x.ndim());
  require_integers(name, "indices", index.array);
  if (index.array.ndim() > 1) {
    fail<ShapeError>(name, "the index must have at most one axis, but has shape {}",
                     shape_of(index.array));
  }
  const Elements elements = locate({name, index.site}, x, on_axis(dim, with_rank(index.array, 1)));
  const auto term = [&](Operand&& factor) {
    return checked_values(name, update_values(name, Combine::add, std::move(factor), x.dtype()),
                          elements.shape);
  };
  const runtime::FloatMode mode;
  const Number* scale = detail::Access::number(alpha);
  const bool unscaled = scale != nullptr && to_double(*scale) == 1;
  Array added = term(std::move(values));
  if (!unscaled) added = term(std::move(alpha)) * added;
  return update(name, Combine::add, x, elements, added);
}

Array index_add(const Array& x, Indices coordinates, Operand values) {
  return update_columns("index_add", Combine::add, x, coordinates, std::move(values));
}

Array index_update(const Array& x, Indices coordinates, Operand values) {
  return update_columns("index_update", Combine::assign, x, coordinates, std::move(values));
}

Array gather_nd(const Array& x, Indices coordinates) {
  return read({"gather_nd", coordinates.site}, x, rows_of("gather_nd", coordinates.array, x));
}

Array scatter_nd(const Array& values, Indices coordinates, const Shape& shape) {
  checked_size("scatter_nd", shape);
  return update_rows({"scatter_nd", coordinates.site}, Combine::add,
                     constant(0, values.dtype(), shape), coordinates.array, values);
}

}  // namespace weft
