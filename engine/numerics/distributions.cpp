// Covariances, histograms and interpolation.
#include <array>
#include <cmath>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/products.hpp>
#include <weft/reductions.hpp>
#include <weft/statistics.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;

namespace {

Array at(const Array& table, const Array& positions) {
  return primitive::gather(table, std::array{positions}, shape_of(positions));
}

Array zero_if(const Array& condition, const char* otherwise) {
  return checked_zero(condition, primitive::CheckSite::Kind::bad_value, otherwise);
}

Array covariances(const char* name, const Array& x, std::int64_t ddof) {
  if (x.ndim() > 2) fail<ShapeError>(name, "needs a vector or a matrix, not shape {}", x.shape());
  const Array rows = astype(with_rank(x, 2), promote(x.dtype(), float64)),
              centred = rows - mean(rows, 1, keepdims);
  return matmul(centred, transpose(conj(centred))) /
         std::max(static_cast<double>(rows.shape(1)) - static_cast<double>(ddof), 0.0);
}

/// Adds each element's weight to its bin, unless it is outside the edges.
Array tally(const Array& x, const Array& bin, const Array& edges,
            const std::optional<Array>& weights) {
  const std::int64_t bins = edges.size() - 1;
  const DType dtype = weights && weights->dtype() != bool_ ? weights->dtype() : int64,
              working = working_dtype(dtype);
  // One more bin takes what is outside.
  const Array place = where((x >= edges[0]) & (x <= edges[-1]), clip(bin, 0, bins - 1), bins);
  const Array totals = primitive::scatter(
      ir::Combine::add, constant_beside(edges, 0, working, bins + 1), std::array{place},
      weights ? astype(flatten(*weights), working) : constant(1, working), shape_of(x));
  return astype(slice_axis(totals, 0, {0, bins}), dtype);
}

Array samples_of(const Array& x, const std::optional<Array>& weights) {
  require_real("histogram", x.dtype());
  if (weights && weights->shape() != x.shape())
    fail<ShapeError>("histogram", "weights of shape {} do not match shape {}", weights->shape(),
                     x.shape());
  return flatten(x);
}

}  // namespace

Array cov(const Array& x, detail::Int ddof) { return squeeze(covariances("cov", x, ddof)); }

Array corrcoef(const Array& x) {
  const Array c = covariances("corrcoef", x, 1), spread = sqrt(real(diagonal(c))),
              r = c / with_trailing(spread, 1) / spread;
  // Only rounding takes a coefficient past 1, so its derivative stays.
  const auto bounded = [](const Array& y) {
    return y - primitive::stop_gradient(y - clip(y, -1, 1));
  };
  return squeeze(is_complex(r.dtype()) ? make_complex(bounded(real(r)), bounded(imag(r)))
                                       : bounded(r));
}

Histogram histogram(const Array& x, detail::Int bins,
                    std::optional<std::pair<double, double>> range,
                    const std::optional<Array>& weights) {
  const DType dtype = is_float(x.dtype()) ? x.dtype() : float64;
  const Array values = astype(samples_of(x, weights), dtype);
  if (bins < 1) fail<ValueError>("histogram", "needs at least one bin, not {}", bins.value);
  checked_size("histogram", bins.value);
  if (!range && x.size() == 0) range = {0, 1};
  if (range && !(std::isfinite(range->first) && std::isfinite(range->second) &&
                 range->first <= range->second))
    fail<ValueError>("histogram", "the range [{}, {}] is not finite and in order", range->first,
                     range->second);
  const Array least = range ? constant_beside(x, range->first, float64) : min(values),
              greatest = range ? constant(range->second, float64) : max(values);
  const Array margin = astype(least == greatest, least.dtype()) / 2, low = least - margin,
              high = greatest + margin, k = primitive::iota(bins + 1);
  const DType working = working_dtype(low.dtype());
  const Array even =
      astype(where(k == bins.value, high,
                   astype(k, working) * (astype(high - low, working) / bins.value) + low),
             dtype);
  const Array edges = primitive::copy(
      even - astype(zero_if(diff(even) > 0,
                            "histogram: the range is not finite, or too narrow for so many bins"),
                    dtype));
  // Rounding may put an element one bin off, which the edges themselves settle.
  const auto wide = [](const Array& y) { return astype(y, working_dtype(y.dtype())); };
  const Array scale = bins.value / (wide(edges[-1]) - wide(edges[0]));
  const Array guess =
      astype(clip(astype((wide(values) - wide(edges[0])) * scale, bins < 1 << 30 ? int32 : int64),
                  0, bins - 1),
             int64);
  return {tally(values, guess - (values < at(edges, guess)) + (values >= at(edges, guess + 1)),
                edges, weights),
          edges};
}

Histogram histogram(const Array& x, const Array& edges, const std::optional<Array>& weights) {
  const Array values = samples_of(x, weights);
  if (edges.ndim() != 1 || edges.size() < 2)
    fail<ShapeError>("histogram", "needs a vector of two edges or more, not shape {}",
                     edges.shape());
  const Array is_ordered = edges[slice(0, -1)] <= edges[slice(1, {})];
  return {tally(values, searchsorted(edges, values, Side::right) - 1, edges, weights) -
              astype(zero_if(is_ordered, "histogram: the edges decrease"),
                     weights && weights->dtype() != bool_ ? weights->dtype() : int64),
          edges};
}

Array interp(Operand given, const Array& xp, const Array& fp, const std::optional<Operand>& left,
             const std::optional<Operand>& right) {
  if (xp.ndim() != 1 || fp.shape() != xp.shape())
    fail<ShapeError>("interp", "needs two vectors of one length, not shapes {} and {}", xp.shape(),
                     fp.shape());
  if (xp.size() == 0) fail<ValueError>("interp", "needs at least one point");
  require_real("interp", promote(dtype_of(given), xp.dtype()));
  const DType dtype = promote(fp.dtype(), float64);
  const Array x = to_array("interp", std::move(given), float64), knots = astype(xp, float64),
              values = astype(fp, dtype);
  const std::int64_t last = xp.size() - 1;
  const Array j = clip(searchsorted(knots, x, Side::right) - 1, 0,
                       std::max<std::int64_t>(last - 1, 0)),
              next = minimum(j + 1, last);
  const Array x0 = at(knots, j), x1 = at(knots, next), f0 = at(values, j), f1 = at(values, next),
              slope = (f1 - f0) / (x1 - x0);
  const Array line = slope * (x - x0) + f0;
  // Infinite values and vertical steps give NaN on the way.
  const Array mended = where(x == x0, f0, where((f0 == f1) & !isnan(x), f0, slope * (x - x1) + f1));
  const Array inside = where(x == knots[-1], values[-1], where(isnan(line), mended, line));
  const auto end = [&](const std::optional<Operand>& value, int k) {
    return value ? to_array("interp", Operand(*value), dtype) : values[k];
  };
  return where(x < knots[0], end(left, 0), where(x > knots[-1], end(right, -1), inside));
}

}  // namespace weft
