// The methods that mirror free functions.
#include <utility>

#include <weft/elementwise.hpp>
#include <weft/indexing.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>

namespace weft {

Array Array::astype(DType dtype) const { return weft::astype(*this, dtype); }
Array Array::reshape(const Shape& shape) const { return weft::reshape(*this, shape); }
Array Array::flatten() const { return weft::flatten(*this); }
Array Array::transpose(const Axes& axes) const { return weft::transpose(*this, axes); }
Array Array::squeeze(const Axes& axes) const { return weft::squeeze(*this, axes); }
Array Array::flip(const Axes& axes) const { return weft::flip(*this, axes); }
Array Array::broadcast_to(const Shape& shape) const { return weft::broadcast_to(*this, shape); }

Array Array::clip(Operand low, Operand high) const {
  return weft::clip(*this, std::move(low), std::move(high));
}
Array Array::pow(Operand exponent) const { return weft::pow(*this, std::move(exponent)); }
Array Array::abs() const { return weft::abs(*this); }
Array Array::real() const { return weft::real(*this); }
Array Array::imag() const { return weft::imag(*this); }
Array Array::conj() const { return weft::conj(*this); }
Array Array::sign() const { return weft::sign(*this); }
Array Array::signbit() const { return weft::signbit(*this); }
Array Array::square() const { return weft::square(*this); }
Array Array::sqrt() const { return weft::sqrt(*this); }
Array Array::rsqrt() const { return weft::rsqrt(*this); }
Array Array::reciprocal() const { return weft::reciprocal(*this); }
Array Array::exp() const { return weft::exp(*this); }
Array Array::expm1() const { return weft::expm1(*this); }
Array Array::log() const { return weft::log(*this); }
Array Array::log1p() const { return weft::log1p(*this); }
Array Array::log2() const { return weft::log2(*this); }
Array Array::log10() const { return weft::log10(*this); }
Array Array::sin() const { return weft::sin(*this); }
Array Array::cos() const { return weft::cos(*this); }
Array Array::tan() const { return weft::tan(*this); }
Array Array::asin() const { return weft::asin(*this); }
Array Array::acos() const { return weft::acos(*this); }
Array Array::atan() const { return weft::atan(*this); }
Array Array::sinh() const { return weft::sinh(*this); }
Array Array::cosh() const { return weft::cosh(*this); }
Array Array::tanh() const { return weft::tanh(*this); }
Array Array::asinh() const { return weft::asinh(*this); }
Array Array::acosh() const { return weft::acosh(*this); }
Array Array::atanh() const { return weft::atanh(*this); }
Array Array::erf() const { return weft::erf(*this); }
Array Array::sigmoid() const { return weft::sigmoid(*this); }
Array Array::floor() const { return weft::floor(*this); }
Array Array::ceil() const { return weft::ceil(*this); }
Array Array::trunc() const { return weft::trunc(*this); }
Array Array::round() const { return weft::round(*this); }
Array Array::isnan() const { return weft::isnan(*this); }
Array Array::isinf() const { return weft::isinf(*this); }
Array Array::isfinite() const { return weft::isfinite(*this); }
Array Array::logical_not() const { return weft::logical_not(*this); }

Array Array::sum(const Axes& axes, KeepDims keep, std::optional<DType> dtype) const {
  return weft::sum(*this, axes, keep, dtype);
}
Array Array::prod(const Axes& axes, KeepDims keep, std::optional<DType> dtype) const {
  return weft::prod(*this, axes, keep, dtype);
}
Array Array::mean(const Axes& axes, KeepDims keep) const { return weft::mean(*this, axes, keep); }
Array Array::min(const Axes& axes, KeepDims keep) const { return weft::min(*this, axes, keep); }
Array Array::max(const Axes& axes, KeepDims keep) const { return weft::max(*this, axes, keep); }
Array Array::any(const Axes& axes, KeepDims keep) const { return weft::any(*this, axes, keep); }
Array Array::all(const Axes& axes, KeepDims keep) const { return weft::all(*this, axes, keep); }
Array Array::var(const Axes& axes, KeepDims keep, detail::Int ddof) const {
  return weft::var(*this, axes, keep, ddof);
}
Array Array::std(const Axes& axes, KeepDims keep, detail::Int ddof) const {
  return weft::std(*this, axes, keep, ddof);
}
Array Array::argmin(Axis axis, KeepDims keep) const { return weft::argmin(*this, axis, keep); }
Array Array::argmax(Axis axis, KeepDims keep) const { return weft::argmax(*this, axis, keep); }
Array Array::cumsum(Axis axis, std::optional<DType> dtype) const {
  return weft::cumsum(*this, axis, dtype);
}
Array Array::cumprod(Axis axis, std::optional<DType> dtype) const {
  return weft::cumprod(*this, axis, dtype);
}
Array Array::sort(detail::Int axis) const { return weft::sort(*this, axis); }
Array Array::argsort(detail::Int axis) const { return weft::argsort(*this, axis); }

Array Array::take(detail::Indices indices, Axis axis) const {
  return weft::take(*this, indices, axis);
}
Array Array::insert(const Index& where, Operand values, Axis axis) const {
  return weft::insert(*this, where, std::move(values), axis);
}
Array Array::index_add(detail::Int axis, detail::Indices index, Operand values) const {
  return weft::index_add(*this, axis, index, std::move(values));
}
Array Array::index_add(detail::Int axis, detail::Indices index, Operand values,
                       Operand alpha) const {
  return weft::index_add(*this, axis, index, std::move(values), std::move(alpha));
}

}  // namespace weft
