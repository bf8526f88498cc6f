// The result is `y`, and the tangent or cotangent that a slope multiplies is `g`.
#include "engine/primitives/slopes.hpp"

#include <numbers>

#include <weft/elementwise.hpp>

#include "engine/operands/promote.hpp"
#include "engine/ops/composites.hpp"

namespace weft::transforms {
namespace {

using ir::Op;
using ops::Composite;

/// The slope of `sigmoid`, which `y * (1 - y)` loses once `y` has rounded towards 1.
Array bell(const Array& x) {
  const Array small = exp(-abs(x));
  return small / square(1 + small);
}

/// For the ops whose slopes cancel or overflow if they are differentiated step by step.
Array slope(Op op, const Array& x) {
  const auto formula = [op](const Array& at) {
    if (op == Op::sigmoid) return bell(at);
    if (op == Op::tanh) return 4 * bell(at + at);
    if (op == Op::atan) return 1 / (1 + square(at));
    if (op == Op::asinh) return 1 / hypot(at, 1);
    if (op == Op::acosh) return 1 / sqrt(at - 1) / sqrt(at + 1);
    if (op == Op::atanh) return 1 / ((1 - at) * (1 + at));
    return 1 / sqrt((1 - at) * (1 + at));
  };
  return ops::composite(Composite::slope, {static_cast<std::int64_t>(op)}, formula, x);
}

Array curvature(Op op, const Array& x, const Array& slope) {
  if (op == Op::sigmoid) return -slope * tanh(x * 0.5);
  if (op == Op::tanh) return -2 * slope * tanh(x);
  if (op == Op::atan) return -2 * (x * slope) * slope;
  if (op == Op::atanh) return 2 * (x * slope) * slope;
  return (op == Op::asin ? x : -x) * slope * slope * slope;
}

Array nonzero_or_one(const Array& x) { return where(x == 0, 1, x); }

/// `x / hypot(x, other)`, also where that overflows, and 0 at the origin.
Array cosine(const Array& x, const Array& other) {
  const auto formula = [](const Array& a, const Array& b) {
    const Array larger = nonzero_or_one(maximum(abs(a), abs(b)));
    const Array along = a / larger;
    return along / nonzero_or_one(sqrt(square(along) + square(b / larger)));
  };
  return ops::composite(Composite::cosine, {}, formula, x, other);
}

Array turn(const Array& x, const Array& other) {
  const auto formula = [](const Array& a, const Array& b) {
    return cosine(b, a) / nonzero_or_one(hypot(a, b));
  };
  return ops::composite(Composite::turn, {}, formula, x, other);
}

/// `factor * pow(base, exponent - lowered)`. A negative or a huge power is raised again and divided
/// down after the factor is in, since alone it might overflow, and the subtraction would round.
Array monomial(const Array& factor, const Array& base, const Array& exponent,
               std::int64_t lowered) {
  const auto formula = [lowered](const Array& k, const Array& x, const Array& e) {
    const Array wanted = where(e > 0x1p23, lowered, clip(round(lowered - e), 0, lowered));
    const Array divisions = where(isfinite(x) & (x != 0), wanted, 0);
    const Array power = pow(x, e - (lowered - divisions));
    Array result = k * power;
    for (std::int64_t done = 0; done < lowered; ++done)
      result = result / where(divisions > done, x, 1);
    return where((k == 0) | (power == 0), 0, result);
  };
  return ops::composite(Composite::monomial, {lowered}, formula, factor, base, exponent);
}

/// At 0, any power is constant in the exponent.
Array exponent_slope(const Array& base, const Array& power) {
  return power * log(nonzero_or_one(base));
}

/// An operation's arrays, in float32 if they are narrower. Each is made when it is asked for, since
/// those that a rule does not read are blanks.
struct Widened {
  Array operand(std::size_t k) const {
    const Array& x = operation.operands[k];
    return astype(x, ops::working_dtype(x.dtype()));
  }

  Array result() const {
    const Array& y = operation.result();
    if (!ir::is_half(y.dtype())) return y;
    Arrays operands;
    for (std::size_t k = 0; k < operation.operands.size(); ++k) operands.push_back(operand(k));
    ir::Node form = operation.form;
    form.dtype = float32;
    return primitive::like(form, operands);
  }

  const Operation& operation;
};

}  // namespace

MaybeDifferential times_slope(const Operation& operation, std::size_t operand,
                              const Differential& differential) {
  const Widened wide{operation};
  const Op op = operation.form.op;
  const bool first = operand == 0;
  const auto x = [&] { return wide.operand(operand); };
  const auto other = [&] { return wide.operand(1 - operand); };
  const auto y = [&] { return wide.result(); };
  const Array& g = differential.amounts;
  const auto give = [&](const Array& amounts) {
    return operation.scales ? differential.with(amounts)
                            : Differential{amounts, differential.selected};
  };
  switch (op) {
    case Op::cast:
    case Op::add: return differential;
    case Op::negate: return give(-g);
    case Op::subtract: return first ? differential : give(-g);
    case Op::select:
      return differential.only(operand == 1 ? operation.operands[0] : !operation.operands[0]);
    case Op::minimum:
    case Op::maximum: {
      const Differential shared{where(attains(other(), y()), g * 0.5, g), differential.selected};
      return shared.only(attains(x(), y()));
    }
    case Op::abs: return give(g * sign(x()));
    case Op::sqrt: return give(g / (2 * y()));
    case Op::exp: return give(g * y());
    case Op::expm1: return give(g * exp(x()));
    case Op::log: return give(g / x());
    case Op::log1p: return give(g / (1 + x()));
    case Op::log2: return give(g * (std::numbers::log2e / x()));
    case Op::log10: return give(g * (std::numbers::log10e / x()));
    case Op::sin: return give(g * cos(x()));
    case Op::cos: return give(g * -sin(x()));
    case Op::tan: return give(g * (1 + square(y())));
    case Op::sinh: return give(g * cosh(x()));
    case Op::cosh: return give(g * sinh(x()));
    case Op::erf: return give(g * (2 * std::numbers::inv_sqrtpi * exp(-square(x()))));
    case Op::acos: return give(g * -slope(Op::asin, x()));
    case Op::asin:
    case Op::atan:
    case Op::tanh:
    case Op::asinh:
    case Op::acosh:
    case Op::atanh:
    case Op::sigmoid: return give(g * slope(op, x()));
    case Op::multiply: return give(g * other());
    case Op::divide: return give(first ? g / other() : g * -(y() / x()));
    case Op::remainder: return first ? differential : give(g * -floor_divide(other(), x()));
    case Op::pow:
      return give(g * (first ? monomial(other(), x(), other(), 1) : exponent_slope(other(), y())));
    case Op::hypot: return give(g * cosine(x(), other()));
    case Op::atan2: return give(g * (first ? turn(x(), other()) : -turn(x(), other())));
    case Op::logaddexp:
      return give(g * sigmoid(where(isinf(x()) & (x() == other()), 0, x() - other())));
    case Op::copysign:
      if (!first) return {};
      return give(where(signbit(x()) == signbit(other()), g, -g));
    case Op::nextafter: return first ? std::optional(differential) : std::nullopt;
    case Op::sign:
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::round:
    case Op::floor_divide: return {};
    case Op::bitcast:
    case Op::invert:
    case Op::signbit:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_left:
    case Op::shift_right:
    case Op::equal:
    case Op::not_equal:
    case Op::less:
    case Op::less_equal: break;
  }
  throw InternalError("an op that does not take floats to floats is differentiated");
}

Array slope_of_slope(const Operation& operation, std::size_t input) {
  const auto which = static_cast<Composite>(operation.form.attributes[0].guess());
  const std::span<const Array> x = std::span(operation.operands).subspan(1);
  const Array& y = operation.result();
  if (which == Composite::slope)
    return curvature(static_cast<Op>(operation.form.attributes[1].guess()), x[0], y);
  if (which == Composite::cosine) {
    const Array sine = cosine(x[1], x[0]);
    return (input == 0 ? sine : -y) * (sine / nonzero_or_one(hypot(x[0], x[1])));
  }
  if (which == Composite::turn) {
    const Array across = turn(x[1], x[0]);
    return input == 0 ? -2 * (y * across) : (across - y) * (across + y);
  }
  const std::int64_t lowered = operation.form.attributes[1];
  if (input == 0) return pow(x[1], x[2] - lowered);
  return input == 1 ? monomial(x[0] * (x[2] - lowered), x[1], x[2], lowered + 1)
                    : exponent_slope(x[1], y);
}

}  // namespace weft::transforms
