// Fourier transforms. What a device's routine cannot do is made of what it can.
#include <cmath>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/fft.hpp>
#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/views.hpp"
#include "runtime/fourier/fourier.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::fft {

using namespace ops;

namespace {

using Kind = runtime::FourierTask::Kind;
using Divisor = runtime::FourierTask::Divisor;

/// Columns are transformed where they lie if they fill vectors, and stay in the cache.
constexpr std::int64_t least_columns = 4, longest_column = 1 << 13;

bool is_on_cpu(const Array& x) { return engine::place_of(x) == runtime::on_host; }

/// A complex transform. A GPU's does not scale, and takes only the last axis.
Array of_complex(Kind kind, Divisor divisor, const Array& z, int axis) {
  const std::int64_t n = z.shape(axis),
                     inner = ir::product(std::span(shape_of(z)).subspan(axis + 1));
  if (n == 1) return primitive::same(z);
  if (inner > 1 &&
      (!is_on_cpu(z) || inner < least_columns || n > longest_column || !runtime::is_smooth(n)))
    return moveaxis(of_complex(kind, divisor, moveaxis(z, axis, -1), z.ndim() - 1), -1, axis);
  if (is_on_cpu(z) || divisor == Divisor::one) return primitive::fourier({kind, divisor}, z, axis);
  const runtime::FloatMode mode;
  const auto length = static_cast<double>(n);
  return primitive::fourier({kind, Divisor::one}, z, axis) *
         (1 / (divisor == Divisor::root ? std::sqrt(length) : length));
}

/// These two work along the last axis.
Array from_real(Divisor divisor, const Array& x) {
  const std::int64_t n = x.shape(-1);
  const int last = x.ndim() - 1;
  if (is_on_cpu(x) && n % 2 == 0) return primitive::fourier({Kind::from_real, divisor}, x, last);
  const Array terms =
      slice_axis(of_complex(Kind::forward, divisor, astype(x, complex_for(x.dtype())), last), last,
                 {0, n / 2 + 1});
  return where(primitive::iota(n / 2 + 1, 0, 2) % n == 0, real(terms), terms);
}

Array to_real(Divisor divisor, const Array& z, std::int64_t n) {
  const int last = z.ndim() - 1;
  if (is_on_cpu(z) && n % 2 == 0) return primitive::fourier({Kind::to_real, divisor}, z, last);
  const Array own = where(primitive::iota(n / 2 + 1, 0, 2) % n == 0, real(z), z);
  const Array mirror =
      conj(flip(slice_axis(z, last, {std::min<std::int64_t>(1, n / 2), (n - 1) / 2}), last));
  return real(of_complex(Kind::backward, divisor, concatenate({own, mirror}, last), last));
}

std::int64_t checked_length(const char* name, std::int64_t n) {
  if (n < 1) fail<ValueError>(name, "the length is {}, but has to be 1 or more", n);
  return checked_size(name, n);
}

Array transform(const char* name, Kind kind, const Array& x, Length given, std::int64_t which,
                Norm norm) {
  const int axis = checked_axis(name, which, x.ndim());
  const std::int64_t n = checked_length(
      name, given.value_or(kind == Kind::to_real ? 2 * (x.shape(axis) - 1) : x.shape(axis)));
  checked_size(name, with_extent(x.shape(), axis, n));
  if (kind == Kind::from_real) require_real(name, x.dtype());
  const DType wide = is_inexact(x.dtype()) ? complex_for(x.dtype()) : complex128;
  const std::int64_t terms = kind >= Kind::from_real ? n / 2 + 1 : n;
  const Array lines = cut_or_pad(astype(x, kind == Kind::from_real ? real_dtype(wide) : wide), axis,
                                 kind == Kind::to_real ? terms : n);
  if (lines.size() == 0)
    return constant_beside(x, 0, kind == Kind::to_real ? real_dtype(wide) : wide,
                           with_extent(x.shape(), axis, kind == Kind::to_real ? n : terms));
  const bool is_forward = kind == Kind::forward || kind == Kind::from_real;
  const Divisor divisor = norm == Norm::ortho                     ? Divisor::root
                          : is_forward == (norm == Norm::forward) ? Divisor::length
                                                                  : Divisor::one;
  if (kind < Kind::from_real) return of_complex(kind, divisor, lines, axis);
  const Array rows = moveaxis(lines, axis, -1);
  return moveaxis(is_forward ? from_real(divisor, rows) : to_real(divisor, rows, n), -1, axis);
}

Norm reversed(Norm norm) {
  return norm == Norm::ortho ? norm : norm == Norm::forward ? Norm::backward : Norm::forward;
}

/// Transforms along several axes. A real one is the first going forward, and the last going back.
Array transform_all(const char* name, Kind kind, const Array& x, const Lengths& n, const Axes& axes,
                    Norm norm) {
  const Shape* given = detail::Access::listed(axes);
  Shape listed = given != nullptr ? *given : Shape{};
  for (std::int64_t axis = n.empty() ? -x.ndim() : -std::ssize(n); given == nullptr && axis < 0;
       ++axis)
    listed.push_back(axis);
  if (!n.empty() && n.size() != listed.size())
    fail<ShapeError>(name, "has lengths {} for axes {}", n, listed);
  if (listed.empty() && kind >= Kind::from_real) fail<ShapeError>(name, "needs at least one axis");
  Arrays steps{x};
  const std::size_t count = listed.size();
  for (std::size_t step = 0; step < count; ++step) {
    const std::size_t k = kind == Kind::to_real ? step : count - 1 - step;
    const Kind own = k + 1 == count || kind < Kind::from_real ? kind
                     : kind == Kind::from_real                ? Kind::forward
                                                              : Kind::backward;
    steps.push_back(
        transform(name, own, steps.back(),
                  n.empty() || n[k] == -1
                      ? (own == Kind::to_real && !n.empty() ? Length(x.shape(listed[k])) : Length())
                      : Length(n[k]),
                  listed[k], norm));
  }
  return steps.back();
}

Array frequencies(const char* name, const Array& k, std::int64_t n, double spacing, DType dtype) {
  if (!is_float(dtype)) fail<DTypeError>(name, "needs a float dtype, not {}", dtype);
  const runtime::FloatMode mode;
  return on_default_device(
      astype(astype(k, float64) * (1 / (static_cast<double>(n) * spacing)), dtype));
}

Array shifted(const char* name, const Array& x, const Axes& axes, int sign) {
  const AxisSet set = checked_axes(name, axes, x.ndim());
  Arrays steps{primitive::same(x)};
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (has(set, axis)) steps.push_back(roll(steps.back(), sign * (x.shape(axis) / 2), axis));
  }
  return steps.back();
}

}  // namespace

Array fft(const Array& x, Length n, detail::Int axis, Norm norm) {
  return transform("fft", Kind::forward, x, n, axis, norm);
}

Array ifft(const Array& x, Length n, detail::Int axis, Norm norm) {
  return transform("ifft", Kind::backward, x, n, axis, norm);
}

Array rfft(const Array& x, Length n, detail::Int axis, Norm norm) {
  return transform("rfft", Kind::from_real, x, n, axis, norm);
}

Array irfft(const Array& x, Length n, detail::Int axis, Norm norm) {
  return transform("irfft", Kind::to_real, x, n, axis, norm);
}

Array hfft(const Array& x, Length n, detail::Int axis, Norm norm) {
  return transform("hfft", Kind::to_real, conj(x), n, axis, reversed(norm));
}

Array ihfft(const Array& x, Length n, detail::Int axis, Norm norm) {
  return conj(transform("ihfft", Kind::from_real, x, n, axis, reversed(norm)));
}

Array fftn(const Array& x, const Lengths& n, const Axes& axes, Norm norm) {
  return transform_all("fftn", Kind::forward, x, n, axes, norm);
}

Array ifftn(const Array& x, const Lengths& n, const Axes& axes, Norm norm) {
  return transform_all("ifftn", Kind::backward, x, n, axes, norm);
}

Array rfftn(const Array& x, const Lengths& n, const Axes& axes, Norm norm) {
  return transform_all("rfftn", Kind::from_real, x, n, axes, norm);
}

Array irfftn(const Array& x, const Lengths& n, const Axes& axes, Norm norm) {
  return transform_all("irfftn", Kind::to_real, x, n, axes, norm);
}

Array fftfreq(detail::Int n, double spacing, DType dtype) {
  const Array k = primitive::iota(checked_length("fftfreq", n));
  return frequencies("fftfreq", where(k < (n + 1) / 2, k, k - n.value), n, spacing, dtype);
}

Array rfftfreq(detail::Int n, double spacing, DType dtype) {
  return frequencies("rfftfreq", primitive::iota(checked_length("rfftfreq", n) / 2 + 1), n, spacing,
                     dtype);
}

Array fftshift(const Array& x, const Axes& axes) { return shifted("fftshift", x, axes, 1); }

Array ifftshift(const Array& x, const Axes& axes) { return shifted("ifftshift", x, axes, -1); }

}  // namespace weft::fft
