// The greatest elements, medians and quantiles.
#include <bit>
#include <cmath>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>
#include <weft/statistics.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"

namespace weft {

using namespace ops;

namespace {

/// `x` at positions along its last axis, which are in range. Other axes broadcast.
Array taken(const Array& x, const Array& positions) {
  const Shape shape =
      ops::broadcast_shapes("take", with_extent(shape_of(x), x.ndim() - 1, 1), shape_of(positions));
  return primitive::gather(x, positions_along(shape_of(x), x.ndim() - 1, positions), shape);
}

Array first(const Array& x, std::int64_t count) { return slice_axis(x, x.ndim() - 1, {0, count}); }

// The `k` greatest elements lie in the `k` blocks with the greatest maxima, ties included.
Array top_positions(const Array& x, std::int64_t k) {
  const std::int64_t n = x.shape(-1);
  if (k == 1) return argmax(x, -1, keepdims);
  if (k == 0 || x.size() == 0 || n < 16 * k || n < 64)
    return first(argsort(x, -1, SortOrder::descending), k);
  const std::int64_t block = std::int64_t{1} << std::bit_width(std::uint64_t(n / k)) / 2,
                     whole = n / block;
  const auto blocks = [&](const Array& y, std::int64_t count, std::int64_t length) {
    Shape shape = with_extent(shape_of(y), y.ndim() - 1, count);
    shape.push_back(length);
    return reshape(y, shape);
  };
  const Array peaks = max(blocks(first(x, whole * block), whole, block), {-1});
  const Array places =
      expand_dims(sort(top_positions(peaks, k)), -1) * block + primitive::iota(block);
  const Shape shape = with_extent(shape_of(x), x.ndim() - 1, k * block);
  const Array rest = broadcast_to(primitive::iota(n - whole * block, whole * block),
                                  with_extent(shape, x.ndim() - 1, n - whole * block));
  const Array candidates = concatenate({reshape(places, shape), rest}, -1);
  return taken(candidates, top_positions(taken(x, candidates), k));
}

void check_kth(const char* name, const Array& x, std::int64_t kth, std::int64_t axis) {
  const std::int64_t n = x.shape(checked_axis(name, axis, x.ndim()));
  if (x.size() > 0 && (kth < -n || kth >= n))
    fail<ValueError>(name, "position {} is outside an axis of extent {}", kth, n);
}

/// The elements that each result is taken from, sorted along the last axis.
class Sample {
 public:
  Sample(const char* name, const Array& x, const Axes& axes, KeepDims keep, bool skips_nan,
         Array (*order_lines)(const Array&) = primitive::sort) {
    require_real(name, x.dtype());
    const AxisSet set = checked_axes(name, axes, x.ndim());
    Shape order, kept;
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (!has(set, axis)) order.push_back(axis), kept.push_back(x.shape(axis));
      if (!has(set, axis) || keep == keepdims) shape.push_back(has(set, axis) ? 1 : x.shape(axis));
    }
    for (int axis = 0; axis < x.ndim(); ++axis) {
      if (has(set, axis)) order.push_back(axis);
    }
    const std::int64_t n = joined_count(x, set), lines = ir::product(kept);
    if (n == 0) {
      sorted_ =
          constant_beside(x, not_a_number, is_float(x.dtype()) ? x.dtype() : float64, {lines, 1});
    } else {
      sorted_ = order_lines(reshape(transpose(x, order), {lines, n}));
    }
    const std::int64_t end = sorted_.shape(-1) - 1;
    const bool counts = skips_nan && is_float(dtype());
    last = counts ? maximum(sum(!isnan(sorted_), -1, keepdims) - 1, 0)
                  : constant(end, int64, {lines, 1});
    is_undefined_ = isnan(slice_axis(sorted_, 1, {counts ? 0 : end, 1}));
  }

  DType dtype() const { return sorted_.dtype(); }
  /// At positions in (lines, any).
  Array at(const Array& positions) const { return taken(sorted_, positions); }
  Array defined(const Array& y) const {
    return is_float(dtype()) ? where(is_undefined_, not_a_number, y) : y;
  }

  Shape shape;  ///< of the results
  Array last;   ///< for each line, the position of the greatest element that counts

 private:
  Array sorted_, is_undefined_;
};

Array median_of(const Sample& sample) {
  const DType dtype = is_float(sample.dtype()) ? sample.dtype() : float64;
  const auto at = [&](const Array& positions) {
    return astype(sample.at(positions), working_dtype(dtype));
  };
  const Array low = at(sample.last >> 1), high = at((sample.last + 1) >> 1);
  return reshape(
      sample.defined(astype(where((sample.last & 1) == 0, low, (low + high) / 2), dtype)),
      sample.shape);
}

Array interpolated(const Sample& sample, const Array& position, DType dtype, Quantile method) {
  const auto at = [&](const Array& place) {
    return sample.at(clip(astype(place, int64), 0, sample.last));
  };
  if (method == Quantile::lower) return at(floor(position));
  if (method == Quantile::higher) return at(ceil(position));
  if (method == Quantile::nearest) return at(round(position));
  const DType working = working_dtype(dtype);
  const Array below = floor(primitive::stop_gradient(position)), fraction = position - below;
  const Array t =
      astype(method == Quantile::midpoint ? where(fraction == 0, 0.0, 0.5) : fraction, working);
  const Array low = astype(at(below), working), high = astype(at(below + 1), working),
              gap = high - low;
  return astype(where(t < 0.5, low + gap * t, high - gap * (1 - t)), dtype);
}

Array quantile_of(const char* name, const Array& x, Operand q, int whole, const Axes& axes,
                  KeepDims keep, Quantile method, bool skips_nan) {
  const Sample sample(name, x, axes, keep, skips_nan);
  require_real(name, dtype_of(q));
  const char* const message =
      whole == 1 ? "quantile: q has to lie in [0, 1]" : "percentile: q has to lie in [0, 100]";
  const auto is_outside = [whole](Number number) {
    return !(to_double(number) >= 0 && to_double(number) <= whole);
  };
  if (holds(q, is_outside)) throw ValueError(message);
  const DType dtype =
      is_float(sample.dtype()) ? ops::result_type(constant(0, sample.dtype()), q) : float64;
  const bool is_checked = is_weak(q);
  const Array given = to_array(name, std::move(q), float64), row = flatten(given);
  const Array fractions =
      (is_checked || row.size() == 0
           ? row
           : row - checked_zero((row >= 0) & (row <= whole), primitive::CheckSite::Kind::bad_value,
                                message)) /
      whole;
  Shape shape = given.shape();
  for (const std::int64_t extent : sample.shape) shape.push_back(extent);
  return reshape(
      transpose(sample.defined(interpolated(sample, fractions * sample.last, dtype, method))),
      shape);
}

}  // namespace

TopK top_k(const Array& x, detail::Int k, detail::Int axis) {
  const int dim = checked_axis("top_k", axis, x.ndim());
  require_real("top_k", x.dtype());
  if (k < 0 || k > x.shape(dim))
    fail<ValueError>("top_k", "cannot take {} of {} elements", k.value, x.shape(dim));
  const Array lines = moveaxis(x, dim, -1),
              positions = top_positions(primitive::stop_gradient(lines), k);
  return {moveaxis(taken(lines, positions), -1, dim), moveaxis(positions, -1, dim)};
}

Array partition(const Array& x, detail::Int kth, detail::Int axis) {
  check_kth("partition", x, kth, axis);
  return sort(x, axis);
}

Array argpartition(const Array& x, detail::Int kth, detail::Int axis) {
  check_kth("argpartition", x, kth, axis);
  return argsort(x, axis);
}

Array median(const Array& x, const Axes& axes, KeepDims keep) {
  return median_of({"median", x, axes, keep, false, primitive::sort_middle});
}

Array nanmedian(const Array& x, const Axes& axes, KeepDims keep) {
  return median_of({"nanmedian", x, axes, keep, true});
}

Array quantile(const Array& x, Operand q, const Axes& axes, KeepDims keep, Quantile method) {
  return quantile_of("quantile", x, std::move(q), 1, axes, keep, method, false);
}

Array percentile(const Array& x, Operand q, const Axes& axes, KeepDims keep, Quantile method) {
  return quantile_of("percentile", x, std::move(q), 100, axes, keep, method, false);
}

Array nanquantile(const Array& x, Operand q, const Axes& axes, KeepDims keep, Quantile method) {
  return quantile_of("nanquantile", x, std::move(q), 1, axes, keep, method, true);
}

Array nanpercentile(const Array& x, Operand q, const Axes& axes, KeepDims keep, Quantile method) {
  return quantile_of("nanpercentile", x, std::move(q), 100, axes, keep, method, true);
}

}  // namespace weft
