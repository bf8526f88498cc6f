#include "engine/operands/run_time_slice.hpp"

#include <algorithm>
#include <bit>

#include <weft/elementwise.hpp>
#include <weft/loops.hpp>

#include "engine/eval/early.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/watcher.hpp"
#include "engine/operands/numbers.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/shapes.hpp"

namespace weft {
namespace ops {
namespace {

using detail::Handle;

Affine from_end_if_negative(const Affine& index, const Affine& length) {
  if (is_at_most(0, index)) return index;
  if (is_at_most(index, -1)) return index + length;
  const Array given = index.array();
  return Affine(where(given < Affine(0).array(), (index + length).array(), given));
}

}  // namespace

Affine bound_of(const char* operation, const Operand& bound) {
  const Array x = detail::as_array(bound);
  if (!is_integer(x.dtype()))
    fail<DTypeError>(operation, "a bound must be an integer, not {}", x.dtype());
  if (x.size() != 1)
    fail<ShapeError>(operation, "a bound must be one integer, not shape {}", shape_of(x));
  const Array wide = is_weak(x) && x.dtype() == int64
                         ? converted(x, int64)
                         : primitive::reshape(saturate_to_int64(x), {});
  if (transforms::is_traced(Handle::node(wide))) return Affine(wide);
  if (const Affine known(wide); known.constant()) return known;
  if (engine::must_stay_pending(Handle::node(wide)))
    fail<TraceError>(
        operation,
        "a bound that reads borrowed memory would be frozen in the trace; make it an argument");
  return wide.item<std::int64_t>();
}

RunTimeRange resolve(const char* operation, const ArraySlice& slice, const Array& x, int axis) {
  const std::int64_t whole = shape_of(x)[axis];
  if (slice.known.step == 0) fail<ValueError>(operation, "a slice's step must not be 0");
  const std::int64_t step = std::clamp(slice.known.step.value, -whole - 1, whole + 1),
                     stride = std::abs(step);
  const Affine length = length_of(x, axis), low = step > 0 ? 0 : -1, high = length + low;
  const auto given = [&](const std::optional<Array>& traced, std::optional<std::int64_t> known) {
    return traced  ? std::optional(Affine(*traced))
           : known ? std::optional<Affine>(std::clamp(*known, -whole - 1, whole))
                   : std::nullopt;
  };
  const auto place = [&](const Affine& bound) {
    const Affine moved = from_end_if_negative(bound, length);
    return is_at_most(bound, -1) ? greatest(moved, low) : least(greatest(moved, low), high);
  };
  const std::optional first = given(slice.start, slice.known.start),
                      last = given(slice.stop, slice.known.stop);
  const Affine start = first      ? place(*first)
                       : step > 0 ? low
                                  : high,
               stop = last       ? place(*last)
                      : step > 0 ? high
                                 : low;
  const Affine distance = greatest(step > 0 ? stop - start : start - stop, 0);

  Affine::Wide most = std::min<Affine::Wide>(distance.range().high, whole);
  if (const auto gap = first && last ? (*last - *first).constant() : std::nullopt;
      gap && step > 0 && *gap >= 0) {
    most = std::min<Affine::Wide>(most, *gap);
  } else if (!distance.constant()) {
    // Loops that differ only in their number of steps then mostly have the same plan.
    most = std::min<Affine::Wide>(
        std::bit_ceil(static_cast<std::uint64_t>(std::max<Affine::Wide>(most, 0))), whole);
  }
  const std::int64_t extent = ir::divide_up(static_cast<std::int64_t>(most), stride);
  if (distance.constant() || extent == 0 || whole == 0) return {start, extent, step, extent};
  const Affine count =
      stride == 1 ? distance : Affine(floor_divide((distance + (stride - 1)).array(), stride));
  return {start, count, step, std::max<std::int64_t>(extent, 2)};
}

std::optional<Array> proven_position(const Array& index, const Array& x, int axis) {
  if (index.ndim() != 0 || index.dtype() != int64 || !transforms::is_traced(Handle::node(index)))
    return {};
  const Affine given(index), length = length_of(x, axis);
  const Affine position = is_at_most(given, -1) ? given + length : given;
  if (!is_at_most(0, position) || !is_at_most(position, length - 1)) return {};
  return position.array();
}

Array checked_positions(const Array& indices, const Affine& length) {
  const Array wide = saturate_to_int64(indices), end = length.array(),
              moved = where(wide < 0, wide + end, wide);
  const Array is_inside = (moved >= 0) & (moved < end);
  return where(
      is_inside, moved,
      checked_zero(is_inside, primitive::CheckSite::Kind::run_time_index,
                   "an index is out of range for an axis whose length is known only at run time"));
}

}  // namespace ops

ArraySlice detail::array_slice(Slice known, const std::optional<Operand>& start,
                               const std::optional<Operand>& stop) {
  const auto settle = [](const std::optional<Operand>& bound,
                         OptionalInt<std::int64_t>& value) -> std::optional<Array> {
    if (!bound) return {};
    const ops::Affine sum = ops::bound_of("slice", *bound);
    if (!sum.constant()) return sum.array();
    value = *sum.constant();
    return {};
  };
  std::optional<Array> first = settle(start, known.start), last = settle(stop, known.stop);
  return {known, std::move(first), std::move(last)};
}

Array axis_length(const Array& x, detail::Int axis) {
  const ops::Affine length = ops::length_of(x, ops::checked_axis("axis_length", axis, x.ndim()));
  if (length.constant()) return detail::as_array(*length.constant());
  Array result = primitive::alias(length.array());
  detail::Handle::node(result).weakly_typed = true;
  return result;
}

}  // namespace weft
