// Reductions and scans.
#include <limits>

#include <weft/elementwise.hpp>
#include <weft/layout.hpp>
#include <weft/loops.hpp>
#include <weft/reductions.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/combine.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"
#include "engine/ops/composites.hpp"
#include "runtime/system/cpu.hpp"

namespace weft {

using namespace ops;

namespace {

using Limits = std::numeric_limits<double>;

Shape reduced_shape(const Array& x, AxisSet axes, KeepDims keep) {
  Shape shape;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!has(axes, axis)) {
      shape.push_back(x.shape(axis));
    } else if (keep == keepdims) {
      shape.push_back(1);
    }
  }
  return shape;
}

Array kept_if(KeepDims keep, const Array& reduced, AxisSet axes) {
  return keep == keepdims ? reduced : drop_axes(reduced, axes);
}

Array widened(const Array& x) { return astype(x, working_dtype(x.dtype())); }

/// By halves, since a reduction joins one part at a time.
Array complex_product(const Array& z, AxisSet axes) {
  if (is_ragged(z))
    return ragged_like(joined(Combine::add, z, axes), complex_product(filled(z, 1), axes));
  const Lines lines(z, axes);
  Array factors = lines.array();
  for (std::int64_t n = factors.shape(1); n > 1; n = factors.shape(1)) {
    const Array pairs = slice_axis(factors, 1, {0, n / 2}) * slice_axis(factors, 1, {n / 2, n / 2});
    const Array next =
        n % 2 == 0 ? pairs : concatenate({pairs, slice_axis(factors, 1, {n - 1, 1})}, 1);
    detail::Handle::exchange(factors, Array(next));
  }
  return lines.results(factors);
}

/// Reduces in the dtype of `x`. Only sums and products may be of nothing.
Array join(Combine combine, const Array& x, AxisSet axes, KeepDims keep) {
  if (axes == 0) return primitive::same(x);
  const DType dtype = x.dtype();
  if (joined_count(padded(x), axes) == 0) {
    return constant_beside(x, combine == Combine::multiply, dtype, reduced_shape(x, axes, keep));
  }
  if (combine == Combine::multiply && is_complex(dtype) && !is_empty(x))
    return kept_if(keep, complex_product(x, axes), axes);
  if (combine == Combine::multiply && is_float(dtype) && !is_empty(x))
    return astype(kept_if(keep, product(widened(x), axes), axes), dtype);
  return astype(primitive::reduce(combine_for(combine, dtype), widened(x), axes, keep == keepdims),
                dtype);
}

Array join_as(const char* name, Combine combine, const Array& x, DType dtype, const Axes& axes,
              KeepDims keep) {
  return join(combine, astype(x, dtype), checked_ufunc_axes(name, axes, x.ndim()), keep);
}

/// The axes of a reduction that has no answer for nothing.
AxisSet nonempty_axes(const char* name, const Array& x, const Axes& axes) {
  require_real(name, x.dtype());
  const AxisSet set = checked_ufunc_axes(name, axes, x.ndim());
  if (joined_count(padded(x), set) == 0) {
    fail<ValueError>(name, "cannot reduce over an axis of extent 0, in shape {}", shape_of(x));
  }
  return set;
}

Array find(const char* name, Combine combine, const Array& x, Axis axis, KeepDims keep) {
  const AxisSet set = nonempty_axes(name, x, axis ? Axes(*axis) : Axes());
  if (set == 0) return constant_beside(x, 0, int64);
  return primitive::reduce(combine, widened(x), set, keep == keepdims);
}

/// The default dtype of a sum or a product.
DType total_dtype(DType dtype) {
  if (is_inexact(dtype)) return dtype;
  return is_unsigned(dtype) ? uint64 : int64;
}

/// `formula` on `x` as floats, rounded once at the end. Integers give float64.
template <class Formula>
Array in_floats(const Array& x, Formula formula) {
  const DType dtype = is_inexact(x.dtype()) ? x.dtype() : float64;
  return astype(formula(astype(x, working_dtype(dtype))), dtype);
}

/// A reduction in floats. `formula` keeps the axes, and is not given an empty array.
template <class Formula>
Array statistic(const char* name, const Array& x, const Axes& axes, KeepDims keep,
                double of_nothing, Formula formula) {
  const runtime::FloatMode mode;
  const AxisSet set = checked_axes(name, axes, x.ndim());
  return in_floats(x, [&](const Array& real) {
    if (is_empty(x))
      return constant_beside(x, of_nothing, real.dtype(), reduced_shape(x, set, keep));
    return kept_if(keep, formula(real, set), set);
  });
}

Array scan(const char* name, Combine combine, const Array& x, DType dtype, Axis axis) {
  const Along source = along_at_least_1d(name, astype(x, dtype), axis);
  if (is_complex(dtype) && combine != Combine::add) {
    if (combine != Combine::multiply) require_real(name, dtype);
    const auto times = [](const Array& a, const Array& b) { return a * b; };
    return associative_scan(times, source.x, Direction::forward, source.axis);
  }
  if (combine == Combine::multiply && is_float(dtype) && !is_empty(x))
    return astype(running_product(widened(source.x), source.axis), dtype);
  return astype(primitive::scan(combine_for(combine, dtype), widened(source.x), source.axis),
                dtype);
}

Array after_initial(const char* name, const Array& running, Axis axis, int initial) {
  const Along line = along(name, running, axis);
  return concatenate(
      {constant(initial, running.dtype(), with_extent(line.x.shape(), line.axis, 1)), line.x},
      line.axis);
}

}  // namespace

Array sum(const Array& x, const Axes& axes, KeepDims keep, std::optional<DType> dtype) {
  return join_as("sum", Combine::add, x, dtype.value_or(total_dtype(x.dtype())), axes, keep);
}

Array prod(const Array& x, const Axes& axes, KeepDims keep, std::optional<DType> dtype) {
  return join_as("prod", Combine::multiply, x, dtype.value_or(total_dtype(x.dtype())), axes, keep);
}

Array any(const Array& x, const Axes& axes, KeepDims keep) {
  return join_as("any", Combine::add, x, bool_, axes, keep);
}

Array all(const Array& x, const Axes& axes, KeepDims keep) {
  return join_as("all", Combine::multiply, x, bool_, axes, keep);
}

Array count_nonzero(const Array& x, const Axes& axes) {
  return join_as("count_nonzero", Combine::add, astype(x, bool_), int64, axes, KeepDims::no);
}

Array min(const Array& x, const Axes& axes, KeepDims keep) {
  return join(Combine::min, x, nonempty_axes("min", x, axes), keep);
}

Array max(const Array& x, const Axes& axes, KeepDims keep) {
  return join(Combine::max, x, nonempty_axes("max", x, axes), keep);
}

Array argmin(const Array& x, Axis axis, KeepDims keep) {
  return find("argmin", Combine::argmin, x, axis, keep);
}

Array argmax(const Array& x, Axis axis, KeepDims keep) {
  return find("argmax", Combine::argmax, x, axis, keep);
}

Array mean(const Array& x, const Axes& axes, KeepDims keep) {
  return statistic("mean", x, axes, keep, Limits::quiet_NaN(),
                   [](const Array& real, AxisSet set) { return joined(Combine::mean, real, set); });
}

Array var(const Array& x, const Axes& axes, KeepDims keep, detail::Int ddof) {
  if (is_complex(x.dtype())) return var(real(x), axes, keep, ddof) + var(imag(x), axes, keep, ddof);
  return statistic(
      "var", x, axes, keep, ddof < 0 ? 0 : Limits::quiet_NaN(),
      [&](const Array& real, AxisSet set) { return spread(Composite::variance, real, set, ddof); });
}

Array std(const Array& x, const Axes& axes, KeepDims keep, detail::Int ddof) {
  if (is_complex(x.dtype()))
    return hypot(weft::std(real(x), axes, keep, ddof), weft::std(imag(x), axes, keep, ddof));
  return statistic("std", x, axes, keep, ddof < 0 ? 0 : Limits::quiet_NaN(),
                   [&](const Array& real, AxisSet set) {
                     return spread(Composite::standard_deviation, real, set, ddof);
                   });
}

Array norm(const Array& x, const Axes& axes, KeepDims keep) {
  if (is_complex(x.dtype())) return hypot(norm(real(x), axes, keep), norm(imag(x), axes, keep));
  return statistic("norm", x, axes, keep, 0, euclidean_norm);
}

Array logsumexp(const Array& x, const Axes& axes, KeepDims keep) {
  require_real("logsumexp", x.dtype());
  return statistic("logsumexp", x, axes, keep, -Limits::infinity(), log_sum_exp);
}

Array softmax(const Array& x, detail::Int axis) {
  require_real("softmax", x.dtype());
  const AxisSet set = only(checked_axis("softmax", axis, x.ndim()));
  return in_floats(
      x, [&](const Array& real) { return is_empty(x) ? real : normalised_exp(real, set); });
}

Array cumsum(const Array& x, Axis axis, std::optional<DType> dtype) {
  return scan("cumsum", Combine::add, x, dtype.value_or(total_dtype(x.dtype())), axis);
}

Array cumprod(const Array& x, Axis axis, std::optional<DType> dtype) {
  return scan("cumprod", Combine::multiply, x, dtype.value_or(total_dtype(x.dtype())), axis);
}

Array cumulative_sum(const Array& x, Axis axis, std::optional<DType> dtype, bool include_initial) {
  const Array sums = cumsum(x, axis, dtype);
  return include_initial ? after_initial("cumulative_sum", sums, axis, 0) : sums;
}

Array cumulative_prod(const Array& x, Axis axis, std::optional<DType> dtype, bool include_initial) {
  const Array products = cumprod(x, axis, dtype);
  return include_initial ? after_initial("cumulative_prod", products, axis, 1) : products;
}

Array cummin(const Array& x, Axis axis) { return scan("cummin", Combine::min, x, x.dtype(), axis); }
Array cummax(const Array& x, Axis axis) { return scan("cummax", Combine::max, x, x.dtype(), axis); }

Array diff(const Array& x, detail::Int n, detail::Int axis) {
  if (checked_count("diff", "the order", n) == 0) return primitive::same(x);
  const int dim = checked_axis("diff", axis, x.ndim());
  if (lengths_of(x)[dim]) {
    std::vector<Index> later(dim, slice()), earlier(dim, slice());
    later.emplace_back(slice(1, {})), earlier.emplace_back(slice({}, -1));
    const Array after = x.index(later), before = ragged_like(after, padded(x.index(earlier)));
    return diff(x.dtype() == bool_ ? after != before : after - before, n - 1, dim);
  }
  if (n >= x.shape(dim)) return slice_axis(x, dim, {0, 0});
  Array result = x;
  for (std::int64_t count = x.shape(dim) - 1; count >= x.shape(dim) - n; --count) {
    const Array later = slice_axis(result, dim, {1, count});
    const Array earlier = slice_axis(result, dim, {0, count});
    result = x.dtype() == bool_ ? later != earlier : later - earlier;
  }
  return result;
}

}  // namespace weft
