// Reductions and scans that pass over NaN.

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>
#include <weft/statistics.hpp>

#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"

namespace weft {

using namespace ops;

namespace {

Array replaced(const Array& x, double value) {
  return is_inexact(x.dtype()) ? where(isnan(x), value, x) : x;
}

Array widened(const Array& x) { return astype(x, working_dtype(x.dtype())); }

Array count_of(const Array& x, const Axes& axes, KeepDims keep) {
  return sum(!isnan(x), axes, keep);
}

Array variance(const Array& x, const Axes& axes, KeepDims keep, std::int64_t ddof) {
  const Array deviations = where(isnan(x), 0, x - nanmean(x, axes, keepdims));
  const Array freedom =
      astype(astype(count_of(x, axes, keep), float64) - ddof, real_dtype(x.dtype()));
  return where(freedom > 0, sum(real(conj(deviations) * deviations), axes, keep) / freedom,
               not_a_number);
}

Array or_nan(const Array& extreme, const Array& x, const Axes& axes, KeepDims keep) {
  return is_float(x.dtype()) ? where(all(isnan(x), axes, keep), not_a_number, extreme) : extreme;
}

/// The first position of the extreme, which is never that of a NaN, though it be infinite.
Array position_of(const Array& x, bool is_greatest, Axis axis, KeepDims keep, const char* message) {
  const auto find = is_greatest ? argmax : argmin;
  const Array filled = replaced(x, is_greatest ? -infinity : infinity),
              found = find(filled, axis, keep);
  if (!is_float(x.dtype()) || found.size() == 0) return found;
  const Axes axes = axis ? Axes(*axis) : Axes();
  const Array is_vague = all(filled == (is_greatest ? -infinity : infinity), axes, keep);
  return where(is_vague, argmin(isnan(x), axis, keep), found) +
         checked_zero(!all(isnan(x), axes), primitive::CheckSite::Kind::bad_value, message);
}

}  // namespace

Array nansum(const Array& x, const Axes& axes, KeepDims keep) {
  return sum(replaced(x, 0), axes, keep);
}

Array nanprod(const Array& x, const Axes& axes, KeepDims keep) {
  return prod(replaced(x, 1), axes, keep);
}

Array nanmean(const Array& x, const Axes& axes, KeepDims keep) {
  if (!is_inexact(x.dtype())) return mean(x, axes, keep);
  const Array total = nansum(widened(x), axes, keep);
  return astype(total / astype(count_of(x, axes, keep), real_dtype(total.dtype())), x.dtype());
}

Array nanvar(const Array& x, const Axes& axes, KeepDims keep, detail::Int ddof) {
  if (!is_inexact(x.dtype())) return var(x, axes, keep, ddof);
  return astype(variance(widened(x), axes, keep, ddof), real_dtype(x.dtype()));
}

Array nanstd(const Array& x, const Axes& axes, KeepDims keep, detail::Int ddof) {
  if (!is_inexact(x.dtype())) return weft::std(x, axes, keep, ddof);
  const Array square = variance(widened(x), axes, keep, ddof);
  return astype(where(square == 0, 0, sqrt(square)), real_dtype(x.dtype()));
}

Array nanmin(const Array& x, const Axes& axes, KeepDims keep) {
  return or_nan(min(replaced(x, infinity), axes, keep), x, axes, keep);
}

Array nanmax(const Array& x, const Axes& axes, KeepDims keep) {
  return or_nan(max(replaced(x, -infinity), axes, keep), x, axes, keep);
}

Array nanargmin(const Array& x, Axis axis, KeepDims keep) {
  return position_of(x, false, axis, keep, "nanargmin: a slice is all NaN");
}

Array nanargmax(const Array& x, Axis axis, KeepDims keep) {
  return position_of(x, true, axis, keep, "nanargmax: a slice is all NaN");
}

Array nancumsum(const Array& x, Axis axis) { return cumsum(replaced(x, 0), axis); }

Array nancumprod(const Array& x, Axis axis) { return cumprod(replaced(x, 1), axis); }

}  // namespace weft
