#include "engine/ops/update.hpp"

#include <algorithm>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"

namespace weft::ops {
namespace {

/// Sorting one update costs about as much as converting this many elements there and back.
constexpr std::int64_t elements_per_sorted_update = 32;

Array scatter(Combine combine, const Array& x, const Elements& elements, const Array& values) {
  return primitive::scatter(combine, x, elements.positions, values, elements.shape, elements.valid);
}

/// What an element becomes after a single update.
Array combined(Combine combine, const Array& old, const Array& values) {
  if (combine == Combine::assign) return values;
  if (is_complex(old.dtype()) && combine == Combine::multiply) return old * values;
  return primitive::elementwise(ir::op_of(combine_for(combine, old.dtype())), old.dtype(),
                                shape_of(old), old, values);
}

Array update_distinct(Combine combine, const Array& x, const Elements& elements,
                      const Array& values) {
  const Array old = primitive::gather(x, elements.positions, elements.shape);
  return scatter(Combine::assign, x, elements, combined(combine, old, values));
}

/// Each element's place in the flattened array.
Array flat_positions(const Array& x, const Elements& elements) {
  Array flat = elements.positions.front();
  for (int axis = 1; axis < x.ndim(); ++axis) {
    flat = flat * x.shape(axis) + elements.positions[axis];
  }
  return broadcast_to(flat, elements.shape);
}

/// Accumulates in a float32 table with a slot for each update, so that the cost does not grow with
/// `x`. Updates of one element share the slot at which its position first stands once sorted.
Array accumulate_few_halves(Combine combine, const Array& x, const Elements& elements,
                            const Array& values) {
  const Array flat = flat_positions(x, elements);
  const Array sorted = primitive::sort(flatten(flat));
  const Array slot = minimum(primitive::search(sorted, flat, false), sorted.size() - 1);
  const Elements slots{{slot}, elements.shape, elements.valid};
  const Array old = astype(gather_along(flatten(x), 0, sorted), float32);
  const Array totals = scatter(combine, old, slots, astype(values, float32));
  const Array fresh = primitive::gather(totals, slots.positions, slots.shape);
  return scatter(Combine::assign, x, elements, astype(fresh, x.dtype()));
}

/// Sums or multiplies into 16-bit floats, in float32, and rounds each element once.
Array accumulate_halves(Combine combine, const Array& x, const Elements& elements,
                        const Array& values, std::int64_t count) {
  if (elements.distinct) return update_distinct(combine, x, elements, values);
  if (count * elements_per_sorted_update < x.size()) {
    return accumulate_few_halves(combine, x, elements, values);
  }
  return astype(scatter(combine, astype(x, float32), elements, astype(values, float32)), x.dtype());
}

Array update_view(const char* operation, Combine combine, const Array& x, const View& view,
                  Array values) {
  const Shape shape = view.shape();
  if (!broadcasts_to(shape_of(values), shape)) {
    values = combine == Combine::assign ? assignable_values(operation, values, shape)
                                        : checked_values(operation, values, shape);
  }
  if (ir::product(shape) == 0) return primitive::same(x);
  if (combine == Combine::assign) return view.assign(values);
  return view.assign(combined(combine, view.build(), values));
}

}  // namespace

Array update_values(const char* operation, Combine combine, Operand&& values, DType target) {
  if (combine == Combine::min || combine == Combine::max) require_real(operation, target);
  if (combine != Combine::assign && is_float(dtype_of(values)) && !is_inexact(target)) {
    fail<DTypeError>(operation, "{} values do not go into an array of {}; convert one with astype",
                     dtype_of(values), target);
  }
  return to_array(operation, std::move(values), target);
}

Array update(const char* operation, Combine combine, const Array& x, const Elements& elements,
             const Array& given) {
  const bool has_lengths = is_ragged(given) || std::ranges::any_of(elements.positions, is_ragged);
  const Array values =
      has_lengths ? with_extents_of(given, elements.shape, elements.positions) : given;
  const Array fitted = combine == Combine::assign
                           ? assignable_values(operation, values, elements.shape)
                           : checked_values(operation, values, elements.shape);
  const std::int64_t count = checked_size(operation, elements.shape);
  if (count == 0 || is_empty(x)) return primitive::same(x);
  if (x.ndim() == 0) return combined(combine, x, reshape(fitted, {}));
  if (is_complex(x.dtype()) && combine == Combine::multiply) {
    if (!elements.distinct)
      fail<DTypeError>(
          operation, "takes complex numbers only where no position repeats; say so with unique()");
    return update_distinct(combine, x, elements, fitted);
  }
  if (is_half(x.dtype()) && ir::rounds(combine, x.dtype())) {
    return accumulate_halves(combine, x, elements, fitted, count);
  }
  return scatter(combine_for(combine, x.dtype()), x, elements, fitted);
}

Array update(const char* operation, Combine combine, const At& at, Operand&& operand) {
  const auto [x, indices, site, bounds, unique] = detail::Access::parts(at);
  Array values = update_values(operation, combine, std::move(operand), x.dtype());
  if (Position position; shape_of(values).empty() && names_element(x, indices, bounds, position)) {
    if (combine == Combine::assign) return primitive::update(x, {}, position, values);
    return primitive::update(x, {}, position,
                             combined(combine, primitive::element(x, position), values));
  }
  if (x.ndim() > 0 && !is_ragged(values) && is_basic(x, indices, bounds)) {
    return update_view(operation, combine, x, view_of({operation, site}, x, indices),
                       std::move(values));
  }
  // Values that are the same for all that a mask selects need neither its length nor a scatter.
  if (const auto lone = lone_mask(operation, x, indices);
      lone && !is_ragged(values) && broadcasts_to(shape_of(values), lone->behind)) {
    return where(lone->mask, combined(combine, x, values), x);
  }
  Elements elements = locate({operation, site}, x, indices, bounds);
  elements.distinct = elements.distinct || unique;
  return update(operation, combine, x, elements, values);
}

}  // namespace weft::ops
