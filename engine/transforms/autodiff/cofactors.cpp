#include "engine/transforms/autodiff/cofactors.hpp"

#include <array>
#include <cstdlib>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/loops.hpp>
#include <weft/reductions.hpp>

#include "engine/operands/views.hpp"
#include "engine/ops/exponents.hpp"
#include "engine/transforms/autodiff/tape.hpp"

namespace weft::transforms {

using namespace ops;

namespace {

/// Moves the elements `distance` later along the axis, or earlier, and fills the gap.
Array shifted(const Array& x, int axis, std::int64_t distance, int fill) {
  const std::int64_t gap = std::abs(distance), kept = x.shape(axis) - gap;
  if (kept <= 0) return full_like(x, fill);
  const Array filler = slice_axis(full_like(x, fill), axis, {0, gap});
  if (distance > 0) return concatenate({filler, slice_axis(x, axis, {0, kept})}, axis);
  return concatenate({slice_axis(x, axis, {gap, kept}), filler}, axis);
}

Scaled product_before(const Array& x, int axis) {
  return scaled_cumprod(shifted(x, axis, 1, 1), axis);
}

/// A product in which 0 beats an infinity, since that may be a partial product that has overflowed.
Array times(const Array& a, const Array& b) {
  if (a.dtype() == bool_) return a & b;
  return where((isinf(a) & (b == 0)) | (isinf(b) & (a == 0)), 0, a * b);
}

/// Solves `y[i] = extend(values[i], links[i], y[i + 1])` along an axis, where the last link is 0.
/// Two steps make one, whose link is the product of theirs.
template <class Extend>
Array solve_recurrence(Extend extend, const Array& values, const Array& links, int axis) {
  using Step = std::pair<Array, Array>;
  const auto join = [&](const Step& later, const Step& own) {
    return Step(extend(own.first, own.second, later.first), times(own.second, later.second));
  };
  return associative_scan(join, Step(values, links), Direction::reverse, axis).first;
}

/// The product of the later elements that have the same key, where equal keys are together.
Array product_after(const Array& x, const Array& keys) {
  const auto extend = [](const Array& value, const Array& link, const Array& rest) {
    return times(value, where(link, rest, 1));
  };
  const Array goes_on = shifted(keys, 0, -1, -1) == keys;
  return solve_recurrence(extend, where(goes_on, shifted(x, 0, -1, 1), 1), goes_on, 0);
}

}  // namespace

Array product_of_others(const Array& x, AxisSet axes) {
  const Lines lines(x, axes);
  const Array wide = astype(lines.array(), float64);
  const Scaled before = product_before(wide, 1), after = product_before(flip(wide, 1), 1);
  const Scaled others{before.significand * flip(after.significand, 1),
                      before.exponent + flip(after.exponent, 1)};
  return lines.elements(astype(others.value(), x.dtype()));
}

Array product_of_others_by_key(const Array& x, const Array& keys, const Array& first) {
  const Arrays order{argsort(keys)};
  const auto in_order = [&](const Array& y) {
    return astype(gather_along(y, 0, order[0]), float64);
  };
  const Array sorted = in_order(x), sorted_keys = gather_along(keys, 0, order[0]);
  const Array before = times(in_order(first), flip(product_after(flip(sorted), flip(sorted_keys))));
  const Array others = astype(times(before, product_after(sorted, sorted_keys)), x.dtype());
  return primitive::scatter(ir::Combine::add, zeros_like(x), order, others, shape_of(x));
}

// Each element's share is sum[i] = g[i] + x[i + 1] * sum[i + 1], times the product before it.
Differential pull_back_cumprod(const Array& x, int axis, const Differential& g) {
  const auto plus = [](const Array& value, const Array& link, const Array& rest) {
    return value + times(link, rest);
  };
  std::optional<Array> counts;
  if (g.selected) counts = flip(cummax(flip(*g.selected, axis), axis), axis);
  const Array wide = astype(counts ? where(*counts, x, 1) : x, float64);
  const Array sums =
      solve_recurrence(plus, astype(g.amounts, float64), shifted(wide, axis, -1, 0), axis);
  const Scaled before = product_before(wide, axis);
  const Differential shares{Scaled{times(before.significand, sums), before.exponent}.value()};
  return counts ? shares.only(*counts) : shares;
}

Differential push_forward_cumprod(const Array& x, int axis, const Differential& t) {
  const auto backward = [&](const Arrays& g) {
    return Arrays{pull_back_cumprod(x, axis, {g[0]}).amounts};
  };
  return or_none(transposed(backward, {x}, std::array{MaybeDifferential(t)})[0], x);
}

}  // namespace weft::transforms
