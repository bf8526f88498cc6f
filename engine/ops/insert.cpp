// Putting slices into an array, and taking them out.
#include <weft/elementwise.hpp>
#include <weft/indexing.hpp>
#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/subscript.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;
using detail::Access;
using primitive::iota;

namespace {

/// `x` along the axis, with the slices in [start, stop) replaced by those of `middle`, if given.
Array splice(const Along& source, std::int64_t start, std::int64_t stop,
             const std::optional<Array>& middle = {}) {
  Arrays pieces{slice_axis(source.x, source.axis, {0, start})};
  if (middle) pieces.push_back(*middle);
  pieces.push_back(slice_axis(source.x, source.axis, {stop, source.extent() - stop}));
  return primitive::concatenate(pieces, source.axis);
}

/// The slices to insert.
struct Block {
  Array values;  ///< broadcasts to the shape of `x` with `count` on the axis
  std::int64_t count;
};

Block block_of(const Along& source, const Array& values, std::int64_t count) {
  const Shape shape = with_extent(source.x.shape(), source.axis, count);
  return {assignable_values("insert", values, shape), count};
}

/// What goes in at a single position: as many slices as the values have along the axis.
Block whole_block(const Along& source, const Array& values, bool scalar_position) {
  Array block = with_rank(values, source.x.ndim());
  if (scalar_position) block = moveaxis(block, 0, source.axis);
  return block_of(source, block, block.shape(source.axis));
}

/// The axis of the values along which their slices differ, or -1 if all are the same.
int varying_axis(const Along& source, const Block& block) {
  const int axis = block.values.ndim() - source.x.ndim() + source.axis;
  return axis >= 0 && block.values.size() > 0 && block.values.shape(axis) > 1 ? axis : -1;
}

/// For each slice of the result, where it comes from. All are one-dimensional.
struct Origins {
  Array is_new;
  Array old_position;
  Array new_position;
};

/// The result as a choice between two gathers, which stores neither operand.
Array interleave(const Along& source, const Block& block, const Origins& origins) {
  const auto& [x, axis] = source;
  const int trailing = x.ndim() - 1 - axis;
  const Shape shape = with_extent(x.shape(), axis, source.extent() + block.count);
  const Array unused = constant(0, x.dtype());

  Array fresh = block.values.size() == 0 ? unused : block.values;
  if (const int own_axis = varying_axis(source, block); own_axis >= 0) {
    fresh = gather_along(fresh, own_axis, origins.new_position);
  }
  const Array old = x.size() == 0 ? unused : gather_along(x, axis, origins.old_position);
  return primitive::elementwise(ir::Op::select, x.dtype(), shape,
                                with_trailing(origins.is_new, trailing), fresh, old);
}

Array insert_at_known(const Along& source, std::int64_t position, const Block& block) {
  const Shape shape = with_extent(source.x.shape(), source.axis, block.count);
  return splice(source, position, position, broadcast_to(block.values, shape));
}

Array insert_at_one(const Along& source, const Array& position, const Block& block) {
  const Array out = iota(source.extent() + block.count);
  const Array offset = out - reshape(position, {});
  const Array inserted_before = clip(offset, 0, block.count);
  return interleave(source, block,
                    {.is_new = (offset >= 0) & (offset < block.count),
                     .old_position = minimum(out - inserted_before, source.extent() - 1),
                     .new_position = minimum(inserted_before, block.count - 1)});
}

Array insert_at_several(const Along& source, const Array& positions, const Block& block) {
  if (block.count == 0) return primitive::same(source.x);
  const Array order = primitive::argsort(positions);
  const Array destinations = gather_along(positions, 0, order) + iota(block.count);
  // The kernel knows `out - search(table, out)` by its form, and reads `x` in contiguous runs.
  const Array out = iota(source.extent() + block.count);
  const Array inserted_before = primitive::search(destinations, out, false);
  const Array next = minimum(inserted_before, block.count - 1);
  Origins origins{.is_new = gather_along(destinations, 0, next) == out,
                  .old_position = minimum(out - inserted_before, source.extent() - 1),
                  .new_position = next};
  // Each run would wait for its one value to come from memory, unless they are put in order first.
  if (const int axis = varying_axis(source, block);
      axis >= 0 && block.values.size() == block.count) {
    const Array sorted = primitive::copy(gather_along(block.values, axis, order));
    return interleave(source, {sorted, block.count}, origins);
  }
  origins.new_position = gather_along(order, 0, next);
  return interleave(source, block, origins);
}

/// The array of positions or the one-dimensional mask that `where` must be, if no slice or integer.
const Array& array_in(const char* name, const Index& where) {
  if (Access::array_slice(where) != nullptr)
    fail<TraceError>(name, "cannot take a slice whose bounds are traced");
  const Array* array = Access::entry<Array>(where);
  if (array == nullptr) {
    fail<ValueError>(name, "positions must be an integer, a slice, an array or a mask");
  }
  if (array->dtype() != bool_) {
    require_integers(name, "positions", *array);
  } else if (array->ndim() != 1) {
    fail<ShapeError>(name, "a mask must have one axis, but has shape {}", shape_of(*array));
  }
  return *array;
}

const Number* integer_in(const Index& where) {
  const Number* number = Access::entry<Number>(where);
  return number != nullptr && number->dtype != bool_ ? number : nullptr;
}

Array erase_range(const Along& source, Range range) {
  if (range.count == 0) return primitive::same(source.x);
  if (range.step < 0)
    range = {range.start + range.step * (range.count - 1), range.count, -range.step};
  if (range.step == 1) return splice(source, range.start, range.start + range.count);
  // From the start on, one slice is erased before every `step - 1` that are kept.
  const Array out = iota(source.extent() - range.count);
  const Array erased_before = floor_divide(out - range.start, range.step - 1) + 1;
  return gather_along(source.x, source.axis, out + clip(erased_before, 0, range.count));
}

Array keep_slices(const Along& source, const Array& keep) {
  const primitive::Selection kept = primitive::pack(keep);
  if (source.x.ndim() == 1) return primitive::compact(source.x, kept);
  return gather_along(source.x, source.axis, primitive::compact(iota(source.extent()), kept));
}

}  // namespace

Array insert(const Array& x, const Index& where, Operand values, Axis axis) {
  const Along source = along("insert", x, axis);
  const std::int64_t n = source.extent();
  const auto site = Caller{"insert", Access::site(where)}.on_axis(source.axis, n);
  const Array fresh = to_array("insert", std::move(values), x.dtype());

  if (const Number* integer = integer_in(where)) {
    const std::int64_t position = check_now(*integer, n, n + 1, site);
    return insert_at_known(source, position, whole_block(source, fresh, true));
  }
  if (const Slice* slice = Access::entry<Slice>(where)) {
    const auto [start, count, step] = resolve("insert", *slice, n);
    if (count == 1) return insert_at_known(source, start, whole_block(source, fresh, false));
    return insert_at_several(source, iota(count, start, step), block_of(source, fresh, count));
  }

  const Array& given = array_in("insert", where);
  if (given.ndim() > 1) {
    fail<ShapeError>("insert", "positions must have at most one axis, but have shape {}",
                     shape_of(given));
  }
  const Array positions =
      primitive::check(given.dtype() == bool_ ? nonzero(given).front() : given, n, n + 1, site);
  if (positions.size() == 1) {
    return insert_at_one(source, positions, whole_block(source, fresh, given.ndim() == 0));
  }
  return insert_at_several(source, positions, block_of(source, fresh, positions.size()));
}

Array erase(const Array& x, const Index& where, Axis axis) {
  const Along source = along("erase", x, axis);
  const std::int64_t n = source.extent();
  const auto site = Caller{"erase", Access::site(where)}.on_axis(source.axis, n);

  if (const Number* integer = integer_in(where)) {
    return erase_range(source, {check_now(*integer, n, n, site), 1});
  }
  if (const Slice* slice = Access::entry<Slice>(where)) {
    return erase_range(source, resolve("erase", *slice, n));
  }

  const Array& given = array_in("erase", where);
  if (is_weak(given) && given.dtype() != bool_)
    return erase_range(source, {check_now(pin(given), n, n, site), 1});
  if (given.dtype() == bool_) {
    if (given.size() != n) {
      fail<IndexError>("erase", "a mask of length {} does not match axis {} of size {}",
                       given.size(), source.axis, n);
    }
    return keep_slices(source, !given);
  }
  if (given.size() == 0) return primitive::same(source.x);
  const Arrays erased{primitive::check(given, n, n, site)};
  return keep_slices(source, primitive::scatter(ir::Combine::assign, constant(true, bool_, n),
                                                erased, constant(false, bool_), shape_of(given)));
}

}  // namespace weft
