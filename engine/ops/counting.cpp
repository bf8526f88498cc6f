// Operations whose result has a length that depends on data, unless the caller gives one.
#include <weft/elementwise.hpp>
#include <weft/engine.hpp>
#include <weft/indexing.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/watcher.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/subscript.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;
using ir::Combine;
using primitive::iota;

namespace {

std::int64_t checked_length(const char* name, std::int64_t length) {
  return checked_size(name, checked_count(name, "the length", length));
}

/// NumPy counts with bools as 0 and 1.
Array as_counts(const char* name, const char* what, const Array& x) {
  if (x.dtype() != bool_) require_integers(name, what, x);
  return saturate_to_int64(x);
}

/// The first `length` positions at which a one-dimensional mask is true, padded with zeros.
Array first_true(const Array& mask, std::int64_t length) {
  Array padding = constant(0, int64, length);
  if (length == 0) return padding;
  const Array seen = cumsum(mask);
  const Arrays slot{clip(seen - 1, 0, length - 1)};
  return primitive::scatter(Combine::assign, padding, slot, iota(mask.size()), shape_of(mask),
                            mask & (seen <= length));
}

/// Row-major places in `shape`, as one position for each axis.
Arrays unravel(Array flat, const Shape& shape) {
  Arrays positions(shape.size());
  for (std::size_t axis = shape.size() - 1; axis > 0; --axis) {
    const Array outer = floor_divide(flat, shape[axis]);
    positions[axis] = flat - outer * shape[axis];
    flat = outer;
  }
  positions.front() = std::move(flat);
  return positions;
}

Array repeat_evenly(const Along& line, std::int64_t count) {
  const auto& [x, axis] = line;
  const std::int64_t total = checked_size("repeat", {line.extent(), count});
  const Shape shape = with_extent(x.shape(), axis, total);
  checked_size("repeat", shape);
  // At the greatest rank there is no room for an axis to broadcast along.
  if (shape.size() == detail::max_rank)
    return gather_along(x, axis, floor_divide(iota(total), count));
  View view(x);
  for (int source = 0; source < x.ndim(); ++source) {
    view.keep(source);
    if (source == axis) view.repeat(count);
  }
  return reshape(view.build(), shape);
}

/// Waits for the sum of the counts.
std::int64_t total_of(const Array& counts) {
  if (counts.size() == 0) return 0;
  // A float64 sum is exact up to the size limit, and beyond it cannot wrap back into range.
  const Array total = sum(counts, {}, KeepDims::no, float64);
  const Array least = min(counts);
  eval(total, least);
  checked_count("repeat", "a count", least.item<std::int64_t>());
  return checked_size("repeat", total.item<std::int64_t>());
}

/// Slice `k` fills the part of the result that ends at the running total of the counts up to `k`.
Array repeat_by_counts(const Along& line, const Array& counts, std::int64_t length, bool padded) {
  const auto& [x, axis] = line;
  const std::int64_t n = line.extent();
  if (n == 0) return constant_beside(x, 0, x.dtype(), with_extent(x.shape(), axis, length));
  const Array source = primitive::search(cumsum(counts), iota(length), true);
  const Array result = gather_along(x, axis, minimum(source, n - 1));
  return padded ? where(with_trailing(source < n, x.ndim() - 1 - axis), result, false) : result;
}

/// Waits for the greatest value.
std::int64_t bins_needed(const Array& values) {
  if (values.size() == 0) return 0;
  const Array least = min(values);
  const Array greatest = max(values);
  eval(least, greatest);
  checked_count("bincount", "a value", least.item<std::int64_t>());
  return checked_size("bincount", greatest.item<std::int64_t>()) + 1;
}

}  // namespace

Arrays nonzero(const Array& x, Length length) {
  if (x.ndim() == 0) fail<ShapeError>("nonzero", "needs an array of rank 1 or more, not shape ()");
  const Array mask = flatten(filled(astype(x, bool_), false));
  if (!length && transforms::is_traced(detail::Handle::node(mask))) {
    const Array count = sum(astype(mask, int64));
    Arrays positions =
        unravel(first_true(mask, std::max<std::int64_t>(mask.size(), 2)), shape_of(x));
    for (Array& own : positions) own = ragged(std::move(own), {count});
    return positions;
  }
  return unravel(length ? first_true(mask, checked_length("nonzero", *length))
                        : primitive::compact(iota(mask.size()), primitive::pack(mask)),
                 shape_of(x));
}

Array repeat(const Array& x, Operand counts, Axis axis, Length length, detail::CallSite site) {
  const Along source = along_at_least_1d("repeat", x, axis);
  if (length) checked_length("repeat", *length);
  // With a length, any count makes the same shape, and need not have a trace of its own.
  const bool decides =
      !length || detail::Access::number(counts) != nullptr || holds(counts, is_negative);
  if (is_weak(counts) && dtype_of(counts) == int64 && decides) {
    const Array result =
        repeat_evenly(source, checked_count("repeat", "the count", pin(counts).as<std::int64_t>()));
    return length ? cut_or_pad(result, source.axis, *length) : result;
  }

  const DType dtype = dtype_of(counts);
  const Array given = as_counts("repeat", "counts", to_array("repeat", std::move(counts), dtype));
  if (!broadcasts_to(shape_of(given), source.extent())) {
    require_fixed("repeat", x), require_fixed("repeat", given);
    fail<ShapeError>("repeat", "counts of shape {} do not match axis {} of size {}",
                     shape_of(given), source.axis, source.extent());
  }
  const Array each = broadcast_to(given, source.extent());
  if (!length) return repeat_by_counts(source, each, total_of(each), false);
  const auto negative = Caller{"repeat (a count is negative)", site}.on_axis(source.axis, *length);
  return repeat_by_counts(
      source, primitive::check(minimum(each, *length), 0, *length + 1, negative), *length, true);
}

Array bincount(detail::Indices x, const std::optional<Array>& weights, Length length) {
  const Array values = as_counts("bincount", "values", x.array);
  const Shape& shape = shape_of(values);
  if (shape.size() != 1) {
    fail<ShapeError>("bincount", "values must have one axis, but have shape {}", shape);
  }
  if (weights && shape_of(*weights) != shape) {
    require_fixed("bincount", values), require_fixed("bincount", *weights);
    fail<ShapeError>("bincount", "weights of shape {} do not match values of shape {}",
                     shape_of(*weights), shape);
  }
  const std::int64_t wanted = length ? checked_length("bincount", *length) : bins_needed(values);
  // One more bin takes the values that a given length cuts off.
  const std::int64_t bins = length ? wanted + 1 : wanted;
  const Arrays bin{primitive::check(length ? minimum(values, wanted) : values, 0, bins,
                                    Caller{"bincount", x.site}.on_axis(0, wanted))};
  const Array amounts = weights ? astype(*weights, float64) : constant(1, int64);
  const Array totals =
      primitive::scatter(Combine::add, constant(0, amounts.dtype(), bins), bin, amounts, shape);
  return slice_axis(totals, 0, {0, wanted});
}

}  // namespace weft
