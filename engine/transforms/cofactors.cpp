#include "engine/transforms/cofactors.hpp"

#include <cstdlib>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>

#include "engine/ops/views.hpp"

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

Array product_before(const Array& x, int axis) { return cumprod(shifted(x, axis, 1, 1), axis); }

/// Solves `y[i] = extend(values[i], links[i], y[i + 1])` along an axis, where the last link is 0.
/// Two steps make one, whose link is the product of theirs.
struct Recurrence {
  int axis;
  Array (*extend)(const Array& value, const Array& link, const Array& rest);

  Array solve(const Array& values, const Array& links) const {
    const bool is_large = values.size() > 1 << 16 && values.shape(axis) > 16;
    const bool has_room = shape_of(values).size() < detail::max_rank;
    return is_large && has_room ? by_pairs(values, links) : by_doubling(values, links);
  }

  /// O(n log n), in few and simple kernels: each round doubles the steps that a value covers.
  Array by_doubling(Array values, Array links) const {
    for (std::int64_t covered = 1; covered < values.shape(axis); covered *= 2) {
      values = extend(values, links, shifted(values, axis, -covered, 0));
      links = links * shifted(links, axis, -covered, 0);
    }
    return values;
  }

  /// O(n): the even places make a recurrence of half the length, and each odd one takes a step.
  Array by_pairs(const Array& values, const Array& links) const {
    const std::int64_t length = values.shape(axis), half = (length + 1) / 2;
    const auto even = [&](const Array& x) { return slice_axis(x, axis, {0, half, 2}); };
    const auto odd = [&](const Array& x) { return even(shifted(x, axis, -1, 0)); };
    const Array at_even =
        solve(extend(even(values), even(links), odd(values)), even(links) * odd(links));
    const Array at_odd = extend(odd(values), odd(links), shifted(at_even, axis, -1, 0));
    Shape both = shape_of(values);
    both.data()[axis] = 2 * half;
    return slice_axis(reshape(stack({at_even, at_odd}, axis + 1), both), axis, {0, length});
  }
};

/// The product of the later elements that have the same key, where equal keys are together.
Array product_after(const Array& x, const Array& keys) {
  const auto times = [](const Array& value, const Array& link, const Array& rest) {
    return value * where(link, rest, 1);
  };
  const Array goes_on = shifted(keys, 0, -1, -1) == keys;
  return Recurrence{0, times}.solve(where(goes_on, shifted(x, 0, -1, 1), 1), goes_on);
}

}  // namespace

Array product_of_others(const Array& x, AxisSet axes) {
  Array result = ones_like(x), rest = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!has(axes, axis)) continue;
    result =
        result * product_before(rest, axis) * flip(product_before(flip(rest, axis), axis), axis);
    rest = prod(rest, axis, keepdims);
  }
  return result;
}

Array product_of_others_by_key(const Array& x, const Array& keys) {
  const Arrays order{argsort(keys)};
  const Array sorted = gather_along(x, 0, order[0]), sorted_keys = gather_along(keys, 0, order[0]);
  const Array others =
      product_after(sorted, sorted_keys) * flip(product_after(flip(sorted), flip(sorted_keys)));
  return primitive::scatter(ir::Combine::add, zeros_like(x), order, others, shape_of(x));
}

// Each element's share is sum[i] = g[i] + x[i + 1] * sum[i + 1], times the product before it.
Array pull_back_cumprod(const Array& x, const Array& y, int axis, const Array& g) {
  const auto plus = [](const Array& value, const Array& link, const Array& rest) {
    return value + link * rest;
  };
  return shifted(y, axis, 1, 1) * Recurrence{axis, plus}.solve(g, shifted(x, axis, -1, 0));
}

}  // namespace weft::transforms
