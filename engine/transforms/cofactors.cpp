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

/// The product of the elements on one side that have the same key, where equal keys are together.
/// Each round doubles the number of elements that a product covers.
Array product_beside(const Array& x, const Array& keys, int side) {
  const auto neighbour = [&](const Array& values, std::int64_t distance) {
    const Array same_key = shifted(keys, 0, side * distance, -1) == keys;
    return where(same_key, shifted(values, 0, side * distance, 1), 1);
  };
  Array product = neighbour(x, 1);
  for (std::int64_t covered = 1; covered < x.size() - 1; covered *= 2) {
    product = product * neighbour(product, covered);
  }
  return product;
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
      product_beside(sorted, sorted_keys, 1) * product_beside(sorted, sorted_keys, -1);
  return primitive::scatter(ir::Combine::add, zeros_like(x), order, others, shape_of(x));
}

// Solves sum[i] = g[i] + x[i + 1] * sum[i + 1], doubling the number of terms in each round.
Array pull_back_cumprod(const Array& x, const Array& y, int axis, const Array& g) {
  Array sum = g, factor = shifted(x, axis, -1, 0);
  for (std::int64_t terms = 1; terms < x.shape(axis); terms *= 2) {
    sum = sum + factor * shifted(sum, axis, -terms, 0);
    factor = factor * shifted(factor, axis, -terms, 0);
  }
  return shifted(y, axis, 1, 1) * sum;
}

}  // namespace weft::transforms
