// Sorting, and what is built on sorted arrays.
#include <limits>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;

namespace {

/// Applies a primitive that works on the last axis to any axis.
Array on_last_axis(const char* name, Array (*order)(const Array&), const Array& x,
                   std::int64_t axis) {
  const int dim = checked_axis(name, axis, x.ndim());
  require_real(name, x.dtype());
  if (!is_ragged(x)) return moveaxis(order(moveaxis(x, dim, -1)), -1, dim);
  const Number last = is_float(x.dtype()) ? Number(std::numeric_limits<double>::quiet_NaN())
                                          : Number(ir::identity_bits(ir::Combine::min, x.dtype()));
  return ragged_like(x, on_last_axis(name, order, filled(x, last), axis));
}

/// NumPy's `searchsorted` does not treat a number as weak. One that the table's dtype holds exactly
/// finds the same place in that dtype, which saves converting the table.
DType search_dtype(DType table, const Operand& values) {
  const auto is_exact = [table](Number number) {
    return is_float(table) ? to_double(number, table) == to_double(number)
                           : is_integer(table) && !is_float(number.dtype) && fits(number, table);
  };
  return holds(values, is_exact) ? table : promote(table, dtype_of(values));
}

}  // namespace

Array sort(const Array& x, detail::Int axis, SortOrder order) {
  if (order == SortOrder::ascending) return on_last_axis("sort", primitive::sort, x, axis);
  const int dim = checked_axis("sort", axis, x.ndim());
  return flip(sort(flip(x, dim), dim), dim);
}

Array argsort(const Array& x, detail::Int axis, SortOrder order) {
  const Array lines = with_rank(x, 1);
  if (order == SortOrder::ascending)
    return on_last_axis("argsort", primitive::argsort, lines, axis);
  const int dim = checked_axis("argsort", axis, lines.ndim());
  return length_of(lines, dim).array() - 1 - flip(argsort(flip(lines, dim), dim), dim);
}

Array lexsort(const Arrays& keys, detail::Int axis) {
  if (keys.empty()) fail<ValueError>("lexsort", "needs at least one key");
  const Shape shape = keys[0].shape();
  const int dim = checked_axis("lexsort", axis, keys[0].ndim());
  std::optional<Array> order;
  for (const Array& key : keys) {
    if (key.shape() != shape)
      fail<ShapeError>("lexsort", "keys of shapes {} and {} differ", shape, key.shape());
    const auto at = [&](const Array& x, const Array& positions) {
      return primitive::gather(x, positions_along(shape, dim, positions), shape);
    };
    order.emplace(order ? at(*order, argsort(at(key, *order), dim)) : argsort(key, dim));
  }
  return *order;
}

Array unique(const Array& x) {
  require_real("unique", x.dtype());
  if (x.size() <= 1) return flatten(x);
  const Array sorted = primitive::sort(flatten(x)).eval();
  const Array earlier = slice_axis(sorted, 0, {0, x.size() - 1});
  Array differs = slice_axis(sorted, 0, {1, x.size() - 1}) != earlier;
  if (is_float(x.dtype())) differs &= !isnan(earlier);
  const Array is_first = concatenate({constant(true, bool_, {1}), differs});
  return primitive::compact(sorted, primitive::pack(is_first));
}

Array searchsorted(const Array& sorted, Operand values, Side side) {
  if (sorted.ndim() != 1) {
    fail<ShapeError>("searchsorted", "the sorted array must have one axis, but has shape {}",
                     shape_of(sorted));
  }
  require_real("searchsorted", promote(sorted.dtype(), dtype_of(values)));
  const DType dtype = working_dtype(search_dtype(sorted.dtype(), values));
  return primitive::search(astype(sorted, dtype),
                           to_array("searchsorted", std::move(values), dtype), side == Side::right);
}

}  // namespace weft
