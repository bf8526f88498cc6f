// Reductions and running sums. Each rank makes one row, and those are joined in the ranks' order.
#include <weft/creation.hpp>
#include <weft/custom_derivatives.hpp>
#include <weft/interpreter.hpp>
#include <weft/loops.hpp>
#include <weft/reductions.hpp>

#include "sharded/collectives.hpp"

namespace weft::sharded {
namespace {

using weft::detail::is_half;
using Reduce = Array (*)(const Array&, const Axes&);

const Group& checked_group(const char* operation, const Sharded& x, Axis axis) {
  const Group& group = Group::of(x.partition);
  group.agree(operation, [&](Terms& terms) {
    describe(terms, group, x);
    terms.add_setting(axis ? 1 : 0);
    if (axis && *axis != 0 && *axis != -x.local.ndim())
      fail<ValueError>(operation, "axis {} is not the one that is split; use map", *axis);
  });
  return group;
}

/// 16-bit floats accumulate in float32, and are rounded once.
Array widened(const Array& x) { return is_half(x.dtype()) ? x.astype(float32) : x; }
Array narrowed(const Array& x, DType given) { return is_half(given) ? x.astype(given) : x; }

/// Its result is still widened.
Array reduced(const char* operation, const Sharded& x, Axis axis, Reduce reduce) {
  const Group& group = checked_group(operation, x, axis);
  const Axes axes = axis ? Axes(0) : Axes();
  if (x.partition.offsets.back() == 0)
    return group.make(operation, [&] { return reduce(widened(x.local), axes); });
  const Array part = group.make(operation, [&] {
    const bool has_rows = x.local.shape(0) > 0;
    const Array rows =
        has_rows ? x.local : zeros(with_rows(x.local, 1), x.dtype()).to(x.local.device());
    return expand_dims(reduce(widened(rows), axes), 0)[slice(0, has_rows ? 1 : 0)];
  });
  return all_reduce(operation, group, {part, one_row_each(x.partition)},
                    [&](const Array& parts) { return reduce(parts, 0); });
}

Array add_up(const Array& x, const Axes& axes) { return weft::sum(x, axes); }

/// The elements that attain the least or greatest value share its derivative evenly, however they
/// are spread over the ranks.
Array extreme(const char* operation, const Sharded& x, Axis axis, Reduce reduce) {
  const Array value =
      narrowed(reduced(operation, {stop_gradient(x.local), x.partition}, axis, reduce), x.dtype());
  if (weft::detail::derivative_depth() == 0 || !weft::detail::is_float(x.dtype())) return value;
  const Array attains = (x.local == value) | isnan(x.local);
  const Array total =
      reduced(operation, {weft::where(attains, x.local, 0), x.partition}, axis, add_up);
  const Array count = reduced(operation, {attains, x.partition}, axis, add_up);
  const auto with_slope_of =
      custom_vjp([](const Array& y, const Array& /*mean*/) { return y; },
                 [](const Array& y, const Array& /*mean*/) { return std::pair(y, 0); },
                 [](int /*nothing*/, const Array& g) { return std::pair(zeros_like(g), g); });
  return with_slope_of(value, total / count.astype(total.dtype()));
}

Sharded flattened(const Sharded& x) {
  Sharded flat{x.local.flatten(), x.partition};
  for (std::int64_t& offset : flat.partition.offsets) offset *= row_size(x.local);
  return flat;
}

}  // namespace

Array sum(const Sharded& x, Axis axis) {
  return narrowed(reduced("sum", x, axis, add_up), x.dtype());
}

Array prod(const Sharded& x, Axis axis) {
  const Reduce multiply = [](const Array& y, const Axes& axes) { return y.prod(axes); };
  return narrowed(reduced("prod", x, axis, multiply), x.dtype());
}

Array mean(const Sharded& x, Axis axis) {
  const Array terms = weft::detail::is_inexact(x.dtype()) ? x.local : x.local.astype(float64);
  const Array total = reduced("mean", {terms, x.partition}, axis, add_up);
  const std::int64_t count = x.partition.offsets.back() * (axis ? 1 : row_size(x.local));
  return narrowed(total / count, x.dtype());
}

Array min(const Sharded& x, Axis axis) {
  return extreme("min", x, axis, [](const Array& y, const Axes& axes) { return y.min(axes); });
}

Array max(const Sharded& x, Axis axis) {
  return extreme("max", x, axis, [](const Array& y, const Axes& axes) { return y.max(axes); });
}

Array any(const Sharded& x, Axis axis) {
  return reduced("any", x, axis, [](const Array& y, const Axes& axes) { return y.any(axes); });
}

Array all(const Sharded& x, Axis axis) {
  return reduced("all", x, axis, [](const Array& y, const Axes& axes) { return y.all(axes); });
}

// A rank starts from just the number that the one before it ends with, so the sums never fall
// where the terms are not negative.
Sharded cumsum(const Sharded& x, Axis axis) {
  const Group& group = checked_group("cumsum", x, axis);
  const Sharded terms = axis ? x : flattened(x);
  const Array own = group.make("cumsum", [&] { return widened(terms.local).cumsum(0).eval(); });
  const Partition each = one_row_each(terms.partition);
  const Array totals =
      as_own("cumsum", group, gather_rows("cumsum", group, {own[slice(-1, {})], each}));
  const auto shifted = [&] {
    const Array earlier = totals[slice(0, each.offsets[group.rank])];
    if (earlier.size() == 0 || own.size() == 0) return narrowed(own, x.dtype());
    const auto step = [&](const Array& i, const Array& total) { return total + earlier[i]; };
    return narrowed(fori_loop(1, earlier.shape(0), step, earlier[0]) + own, x.dtype());
  };
  return {group.make("cumsum", shifted), terms.partition};
}

}  // namespace weft::sharded
