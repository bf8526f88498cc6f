#include "engine/ops/complex.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/layout.hpp>

#include "engine/graph/fail.hpp"
#include "engine/operands/numbers.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/ops/composites.hpp"
#include "runtime/system/cpu.hpp"

namespace weft {
namespace ops {
namespace {

using ir::Op;

struct Parts {
  Parts(Array real, Array imaginary) : x(std::move(real)), y(std::move(imaginary)) {}
  explicit Parts(const Array& z) : Parts(real(z), imag(z)) {}

  Array whole() const { return make_complex(x, y); }
  Parts times_i() const { return {-y, x}; }
  Parts over_i() const { return {y, -x}; }
  Array larger() const { return maximum(abs(x), abs(y)); }
  FloatInfo limits() const { return finfo(x.dtype()); }
  /// 1, or a half where the magnitude may be out of range.
  Array safe_unit() const {
    return where(larger() > limits().max / 2, constant(0.5, x.dtype()), 1);
  }

  Array x, y;
};

/// `a * b`, in which an exact 0 wins over an infinity or NaN.
Array times(const Array& a, const Array& b) {
  const auto signed_by = [](const Array& zero, const Array& x) {
    return where(signbit(x) & !isnan(x), -zero, zero);
  };
  return where(a == 0, signed_by(a, b), where(b == 0, signed_by(b, a), a * b));
}

// Smith's way. Halving both keeps the sums in range.
Parts quotient(const Parts& a, const Parts& b) {
  const Array is_vast = maximum(a.larger(), b.larger()) > a.limits().max / 2;
  const Array is_flat = abs(b.x) >= abs(b.y);
  const auto turned = [&](const Parts& z) {
    const auto shrunk = [&](const Array& part) { return where(is_vast, part * 0.5, part); };
    return Parts(shrunk(where(is_flat, z.x, z.y)), shrunk(where(is_flat, z.y, -z.x)));
  };
  const auto [p, q] = turned(a);
  const auto [major, minor] = turned(b);
  const Array ratio = minor / where(major == 0, 1, major), scale = major + minor * ratio;
  return {(p + q * ratio) / scale, (q - p * ratio) / scale};
}

Parts root(const Parts& z) {
  const FloatInfo limits = z.limits();
  const Array larger = z.larger();
  const Array unit = where(larger > limits.max / 4, 0.25,
                           where(larger < limits.smallest_normal / limits.eps,
                                 constant(1 / (limits.eps * limits.eps), z.x.dtype()), 1));
  const Array x = abs(z.x) * unit, y = abs(z.y) * unit;
  const Array major = where(isinf(y), infinity, sqrt((x + hypot(x, y)) * 0.5) / sqrt(unit));
  const Array minor = where(isinf(y), infinity, abs(z.y) / where(major == 0, 1, 2 * major));
  return {where(z.x < 0, minor, major), copysign(where(z.x < 0, major, minor), z.y)};
}

/// `grows(x) * factor`, for `exp`, `sinh` or `cosh`, which alone would overflow a little too soon.
Array grown(Array (*grows)(const Array&), const Array& x, const Array& factor) {
  const Array is_large = (grows == &weft::exp ? x : abs(x)) > std::log(finfo(x.dtype()).max) - 1;
  const Array value = grows(where(is_large, x * 0.5, x)), product = times(value, factor);
  return where(is_large, times(product, abs(value) * (grows == &weft::exp ? 1 : 2)), product);
}

Parts logarithm(const Parts& z) {
  const Array larger = z.larger(), smaller = minimum(abs(z.x), abs(z.y));
  const Array is_vast = larger > z.limits().max / 2,
              unit = where(is_vast, constant(0.5, z.x.dtype()), 1);
  const Array length = hypot(z.x * unit, z.y * unit), far = log(length);
  const Array near_one = 0.5 * log1p((larger - 1) * (larger + 1) + square(smaller));
  return {where((length > 0.7) & (length < 1.4), near_one,
                where(is_vast, far + std::numbers::ln2, far)),
          atan2(z.y, z.x)};
}

Parts logarithm_of_1_plus(const Parts& z) {
  const Parts far = logarithm({1 + z.x, z.y});
  return {where(z.larger() < 0.3, 0.5 * log1p(z.x * (2 + z.x) + square(z.y)), far.x), far.y};
}

// This and the inverse functions follow Kahan, "Branch Cuts for Complex Elementary Functions".
Parts hyperbolic_tangent(const Parts& z) {
  const Array t = tan(z.y), secant_squared = 1 + square(t), s = sinh(z.x);
  const Array scale = 1 + secant_squared * square(s), is_far = abs(z.x) > 22;
  return {where(is_far, copysign(1, z.x), secant_squared * sqrt(1 + square(s)) * s / scale),
          where(is_far, times(4 * t / secant_squared, exp(-2 * abs(z.x))), t / scale)};
}

/// `asinh(a.x * b.x + a.y * b.y)`, though the sum overflow.
Array asinh_of_dot(const Parts& a, const Parts& b) {
  const Array is_vast = a.larger() * b.larger() > a.limits().max / 4;
  const Array unit = where(is_vast, constant(0.25, a.x.dtype()), 1),
              value = asinh(times(a.x * unit, b.x) + times(a.y * unit, b.y));
  return where(is_vast, value + copysign(2 * std::numbers::ln2, value), value);
}

Parts inverse_sine(const Parts& z) {
  const Array unit = z.safe_unit();
  const Parts a = root({1 - z.x, -z.y}), b = root({1 + z.x, z.y});
  return {atan2(z.x * unit, a.x * unit * b.x - a.y * unit * b.y), asinh_of_dot(a, b.over_i())};
}

Parts inverse_cosine(const Parts& z) {
  const Parts a = root({1 - z.x, -z.y}), b = root({1 + z.x, z.y});
  return {2 * atan2(a.x, b.x), asinh_of_dot(b, a.over_i())};
}

Parts inverse_hyperbolic_cosine(const Parts& z) {
  const Parts a = root({z.x - 1, z.y}), b = root({z.x + 1, z.y});
  return {asinh_of_dot(a, b), 2 * atan2(a.y, b.x)};
}

Parts inverse_hyperbolic_tangent(const Parts& z) {
  const Parts a = logarithm_of_1_plus(z), b = logarithm_of_1_plus({-z.x, -z.y});
  return {where(isinf(z.x) | isinf(z.y), copysign(0, z.x), (a.x - b.x) * 0.5), (a.y - b.y) * 0.5};
}

Parts by_formula(Op op, const Parts& z) {
  switch (op) {
    case Op::sqrt: return root(z);
    case Op::exp: return {grown(exp, z.x, cos(z.y)), grown(exp, z.x, sin(z.y))};
    case Op::expm1:
      return {where(z.x > 1, grown(exp, z.x, cos(z.y)) - 1,
                    expm1(z.x) * cos(z.y) - 2 * square(sin(z.y * 0.5))),
              grown(exp, z.x, sin(z.y))};
    case Op::log: return logarithm(z);
    case Op::log1p: return logarithm_of_1_plus(z);
    case Op::sinh: return {grown(sinh, z.x, cos(z.y)), grown(cosh, z.x, sin(z.y))};
    case Op::cosh: return {grown(cosh, z.x, cos(z.y)), grown(sinh, z.x, sin(z.y))};
    case Op::tanh: return hyperbolic_tangent(z);
    case Op::asin: return inverse_sine(z);
    case Op::acos: return inverse_cosine(z);
    case Op::acosh: return inverse_hyperbolic_cosine(z);
    default: return inverse_hyperbolic_tangent(z);
  }
}

/// With the values that C's Annex G gives where a part is infinite or NaN.
Parts holomorphic_value(Op op, const Parts& z) {
  const auto [x, y] = by_formula(op, z);
  const Array has_no_angle = isinf(z.x) & !isfinite(z.y), is_infinite = isinf(z.x) | isinf(z.y);
  const Array up = copysign(infinity, z.y), quarter = copysign(std::numbers::pi / 2, z.y);
  switch (op) {
    case Op::exp: return {where(has_no_angle, maximum(z.x, 0), x), y};
    case Op::expm1: return {where(has_no_angle, maximum(z.x, -1), x), y};
    case Op::sinh: return {where(has_no_angle, z.x, x), y};
    case Op::cosh: return {where(has_no_angle, infinity, x), y};
    case Op::tanh: return {where(z.x == 0, z.x, x), where(z.y == 0, z.y, y)};
    case Op::asin:
      return {where(is_infinite, atan2(z.x, abs(z.y)), where(z.x == 0, z.x, x)),
              where(is_infinite, up, y)};
    case Op::acos:
      return {where(is_infinite, atan2(abs(z.y), z.x), where(z.x == 0, abs(quarter), x)),
              where(is_infinite, -up, y)};
    case Op::acosh:
      return {where(is_infinite, infinity, x),
              where(is_infinite, atan2(z.y, z.x), where(z.x == 0, quarter, y))};
    case Op::atanh: return {where(z.x == 0, z.x, x), where(isinf(z.y), quarter, y)};
    default: return {x, y};
  }
}

/// The formulas branch, so that their own derivatives would be wrong on the seams.
Array holomorphic(Op op, const Array& z) {
  const auto formula = [op](const Array& at) { return holomorphic_value(op, Parts(at)).whole(); };
  if (is_ragged(z)) return ragged_like(z, holomorphic(op, padded(z)));
  return composite(Composite::holomorphic, {static_cast<std::int64_t>(op)}, formula, z);
}

Array whole_power(const Array& z, std::int64_t n) {
  if (n < 0) return 1 / whole_power(z, -n);
  if (n <= 1) return n == 1 ? primitive::same(z) : ones_like(z);
  const Array squared = square(whole_power(z, n / 2));
  return n % 2 == 0 ? squared : squared * z;
}

Array power(const Array& z, const Operand& exponent, DType dtype) {
  const auto is_small_whole = [](Number n) {
    return std::abs(to_double(n)) < 100 && std::trunc(to_double(n)) == to_double(n);
  };
  if (holds(exponent, is_small_whole)) return whole_power(z, pin(exponent).as<std::int64_t>());
  if (holds(exponent, [](Number n) { return to_double(n) == 0.5; })) return sqrt(z);
  const Array w = to_array("pow", Operand(exponent), dtype), is_zero = z == 0;
  const Array nan = constant(std::numeric_limits<double>::quiet_NaN(), real_dtype(dtype));
  // The first and second powers of 0 are written out for their derivatives.
  const Array of_zero = where(
      w == 0, 1, where(w == 1, z, where(real(w) > 0, z * z * (w == 2), make_complex(nan, nan))));
  return where(is_zero, of_zero, exp(w * log(where(is_zero, 1, z))));
}

Array arithmetic(const char* name, Op op, DType dtype, const Operand& a, const Operand& b) {
  const auto whole = [&](const Operand& x) { return to_array(name, Operand(x), dtype); };
  if (op == Op::pow) return power(whole(a), b, dtype);
  if (op == Op::multiply && !is_complex(dtype_of(a))) return arithmetic(name, op, dtype, b, a);
  const Parts p(whole(a));
  if (!is_complex(dtype_of(b)) && (op == Op::multiply || op == Op::divide)) {
    const Array factor = to_array(name, Operand(b), real_dtype(dtype));
    return op == Op::multiply ? make_complex(p.x * factor, p.y * factor)
                              : make_complex(p.x / factor, p.y / factor);
  }
  const Parts q(whole(b));
  if (op == Op::multiply) return make_complex(p.x * q.x - p.y * q.y, p.x * q.y + p.y * q.x);
  if (op == Op::divide) return quotient(p, q).whole();
  if (op == Op::equal) return (p.x == q.x) & (p.y == q.y);
  if (op != Op::not_equal) require_real(name, dtype);
  return (p.x != q.x) | (p.y != q.y);
}

Array function_of(Op op, const Array& z) {
  const auto turned = [&](Op other) {
    return Parts(holomorphic(other, Parts(z).times_i().whole())).over_i().whole();
  };
  switch (op) {
    case Op::negate: return primitive::elementwise(op, z.dtype(), shape_of(z), z);
    case Op::abs: return hypot(real(z), imag(z));
    case Op::sign: {
      const Array w = z * Parts(z).safe_unit();
      return w / where(w == 0, 1, abs(w));
    }
    case Op::round: return make_complex(round(real(z)), round(imag(z)));
    case Op::log2: return log(z) * std::numbers::log2e;
    case Op::log10: return log(z) * std::numbers::log10e;
    case Op::sigmoid: {
      const Array is_low = real(z) < 0, small = exp(where(is_low, z, -z));
      return where(is_low, small, 1) / (1 + small);
    }
    case Op::sin: return turned(Op::sinh);
    case Op::cos: return holomorphic(Op::cosh, Parts(z).times_i().whole());
    case Op::tan: return turned(Op::tanh);
    case Op::asinh: return turned(Op::asin);
    case Op::atan: return turned(Op::atanh);
    case Op::sqrt:
    case Op::exp:
    case Op::expm1:
    case Op::log:
    case Op::log1p:
    case Op::sinh:
    case Op::cosh:
    case Op::tanh:
    case Op::asin:
    case Op::acos:
    case Op::acosh:
    case Op::atanh: return holomorphic(op, z);
    default: fail<DTypeError>(info(op).name.data(), "not defined for {}", z.dtype());
  }
}

Array weak_if(bool is_weak, Array x) {
  return is_weak && x.dtype() != bool_ ? weakly_typed(x) : std::move(x);
}

}  // namespace

Array apply_to_complex(Op op, const Array& z) {
  const runtime::FloatMode mode;
  return weak_if(is_weakly_typed(z), function_of(op, primitive::same(z)));
}

Array apply_to_complex(const char* operation, Op op, DType dtype, const Operand& a,
                       const Operand& b) {
  const runtime::FloatMode mode;
  return weak_if(is_weakly_typed(a) && is_weakly_typed(b), arithmetic(operation, op, dtype, a, b));
}

Array complex_slope(Op op, const Array& z, const Array& w) {
  const auto one_less = [&] { return make_complex(1 - real(z), -imag(z)); };
  const auto plus = [&](int shift) { return make_complex(real(z) + shift, imag(z)); };
  switch (op) {
    case Op::sqrt: return 0.5 / w;
    case Op::exp: return w;
    case Op::expm1: return exp(z);
    case Op::log: return 1 / z;
    case Op::log1p: return 1 / plus(1);
    case Op::sinh: return cosh(z);
    case Op::cosh: return sinh(z);
    case Op::tanh: {
      const Array small = exp(-2 * where(real(z) < 0, -z, z));
      return 4 * small / square(1 + small);
    }
    case Op::asin: return 1 / (sqrt(one_less()) * sqrt(plus(1)));
    case Op::acos: return -1 / (sqrt(one_less()) * sqrt(plus(1)));
    case Op::acosh: return 1 / (sqrt(plus(-1)) * sqrt(plus(1)));
    default: return 1 / one_less() / plus(1);
  }
}

}  // namespace ops

using namespace ops;

Array detail::complex_number(double real, double imaginary) {
  return weak_if(true, primitive::pair(constant(real, float64), constant(imaginary, float64)));
}

Array make_complex(Operand real, Operand imaginary) {
  const DType given = result_type(real, imaginary), dtype = real_dtype(complex_for(given));
  require_real("make_complex", given);
  const Array x = to_array("make_complex", std::move(real), dtype),
              y = to_array("make_complex", std::move(imaginary), dtype);
  if (shape_of(x) == shape_of(y)) return primitive::pair(x, y);
  const Array always = ones_like(x + y, bool_);  // which broadcasts run-time lengths too
  return primitive::pair(where(always, x, 0), where(always, y, 0));
}

Array real(const Array& z) {
  return is_complex(z.dtype()) ? primitive::part(z, false) : primitive::same(z);
}
Array imag(const Array& z) {
  return is_complex(z.dtype()) ? primitive::part(z, true) : zeros_like(z);
}
Array conj(const Array& z) {
  return is_complex(z.dtype()) ? primitive::pair(real(z), -imag(z)) : primitive::same(z);
}
Array angle(const Array& z) { return atan2(imag(z), real(z)); }

}  // namespace weft
