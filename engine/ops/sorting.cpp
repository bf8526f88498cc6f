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

Array sort(const Array& x, detail::Int axis) {
  return on_last_axis("sort", primitive::sort, x, axis);
}

Array argsort(const Array& x, detail::Int axis) {
  return on_last_axis("argsort", primitive::argsort, with_rank(x, 1), axis);
}

Array unique(const Array& x) {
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
  const DType dtype = working_dtype(search_dtype(sorted.dtype(), values));
  return primitive::search(astype(sorted, dtype),
                           to_array("searchsorted", std::move(values), dtype), side == Side::right);
}

}  // namespace weft
