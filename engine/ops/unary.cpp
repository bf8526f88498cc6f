// Elementwise operations on one array.

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>

#include "engine/graph/fail.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/shapes.hpp"
#include "engine/ops/complex.hpp"

namespace weft {

using namespace ops;
using ir::Op;

namespace {

Array apply(Op op, const Array& x) {
  if (is_complex(x.dtype())) return apply_to_complex(op, x);
  if (is_weak(x)) {
    if (std::optional<Array> number = on_numbers(op, x.dtype(), x, x)) return std::move(*number);
  }
  Array result = primitive::elementwise(op, x.dtype(), shape_of(x), x);
  if (detail::Handle::node(x).weakly_typed) detail::Handle::node(result).weakly_typed = true;
  return result;
}

Array apply_as_float(Op op, const Array& x) {
  if (is_inexact(x.dtype())) return apply(op, x);
  return apply(op, is_weakly_typed(x) ? x * 1.0 : astype(x, float_for(x.dtype())));
}

Array unchanged(const Array& x) { return is_weakly_typed(x) ? x : primitive::same(x); }

Array apply_if_float(Op op, const Array& x) {
  return is_inexact(x.dtype()) ? apply(op, x) : unchanged(x);
}

/// NumPy has no bool loop for some arithmetic, and takes the next dtype up.
Array as_number(const Array& x) { return x.dtype() == bool_ ? astype(x, int8) : x; }

}  // namespace

Array astype(const Array& x, DType dtype) {
  if (x.dtype() == dtype) return primitive::same(x);
  if (is_complex(x.dtype()) && !is_complex(dtype)) {
    if (dtype == bool_) return x != 0;
    fail<DTypeError>("astype", "{} does not convert to {}; take real, imag or abs first", x.dtype(),
                     dtype);
  }
  if (is_complex(dtype) && !is_complex(x.dtype())) {
    const Array part = astype(x, real_dtype(dtype));
    return primitive::pair(part, zeros_like(part));
  }
  return primitive::elementwise(Op::cast, dtype, shape_of(x), x);
}

Array operator-(const Array& x) {
  if (x.dtype() == bool_) fail<DTypeError>("negative", "not defined for bool; use ! or ~");
  return apply(Op::negate, x);
}

Array operator~(const Array& x) {
  if (is_inexact(x.dtype())) {
    fail<DTypeError>("invert", "takes integers or bools, not {}", x.dtype());
  }
  return apply(Op::invert, x);
}

Array logical_not(const Array& x) { return apply(Op::invert, astype(x, bool_)); }
Array operator!(const Array& x) { return logical_not(x); }

Array abs(const Array& x) {
  return x.dtype() == bool_ || is_unsigned(x.dtype()) ? unchanged(x) : apply(Op::abs, x);
}

Array sign(const Array& x) {
  if (x.dtype() == bool_) fail<DTypeError>("sign", "not defined for bool");
  return apply(Op::sign, x);
}

Array square(const Array& x) {
  const Array number = as_number(x);
  return number * number;
}

Array reciprocal(const Array& x) {
  if (is_inexact(x.dtype())) return 1 / x;
  const Array number = as_number(x);
  return where(abs(number) == 1, number, 0);
}

Array rsqrt(const Array& x) {
  const DType dtype = float_for(x.dtype());
  return astype(1 / sqrt(astype(x, working_dtype(dtype))), dtype);
}

Array floor(const Array& x) { return apply_if_float(Op::floor, x); }
Array ceil(const Array& x) { return apply_if_float(Op::ceil, x); }
Array trunc(const Array& x) { return apply_if_float(Op::trunc, x); }

Array round(const Array& x) {
  return x.dtype() == bool_ ? astype(x, float16) : apply_if_float(Op::round, x);
}

Array sqrt(const Array& x) { return apply_as_float(Op::sqrt, x); }
Array exp(const Array& x) { return apply_as_float(Op::exp, x); }
Array expm1(const Array& x) { return apply_as_float(Op::expm1, x); }
Array log(const Array& x) { return apply_as_float(Op::log, x); }
Array log1p(const Array& x) { return apply_as_float(Op::log1p, x); }
Array log2(const Array& x) { return apply_as_float(Op::log2, x); }
Array log10(const Array& x) { return apply_as_float(Op::log10, x); }
Array sin(const Array& x) { return apply_as_float(Op::sin, x); }
Array cos(const Array& x) { return apply_as_float(Op::cos, x); }
Array tan(const Array& x) { return apply_as_float(Op::tan, x); }
Array asin(const Array& x) { return apply_as_float(Op::asin, x); }
Array acos(const Array& x) { return apply_as_float(Op::acos, x); }
Array atan(const Array& x) { return apply_as_float(Op::atan, x); }
Array sinh(const Array& x) { return apply_as_float(Op::sinh, x); }
Array cosh(const Array& x) { return apply_as_float(Op::cosh, x); }
Array tanh(const Array& x) { return apply_as_float(Op::tanh, x); }
Array asinh(const Array& x) { return apply_as_float(Op::asinh, x); }
Array acosh(const Array& x) { return apply_as_float(Op::acosh, x); }
Array atanh(const Array& x) { return apply_as_float(Op::atanh, x); }
Array erf(const Array& x) { return apply_as_float(Op::erf, x); }
Array sigmoid(const Array& x) { return apply_as_float(Op::sigmoid, x); }

Array isnan(const Array& x) {
  if (is_complex(x.dtype())) return isnan(real(x)) | isnan(imag(x));
  return primitive::elementwise(Op::not_equal, bool_, shape_of(x), x, x);
}

Array isinf(const Array& x) {
  if (is_complex(x.dtype())) return isinf(real(x)) | isinf(imag(x));
  return is_float(x.dtype()) ? abs(x) == infinity : isnan(x);
}
Array isfinite(const Array& x) {
  if (is_complex(x.dtype())) return isfinite(real(x)) & isfinite(imag(x));
  return is_float(x.dtype()) ? abs(x) < infinity : !isnan(x);
}

Array signbit(const Array& x) {
  require_real("signbit", x.dtype());
  if (!is_float(x.dtype())) return x < 0;
  return primitive::elementwise(Op::signbit, bool_, shape_of(x), x);
}

}  // namespace weft
