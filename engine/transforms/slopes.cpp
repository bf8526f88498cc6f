// The derivatives of the elementwise operations. The result is `y`, and its cotangent `g`.
#include <numbers>

#include <weft/elementwise.hpp>

#include "engine/ops/composites.hpp"
#include "engine/ops/promote.hpp"
#include "engine/transforms/derivatives.hpp"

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

// At 0, a power of 0 is constant in the base and any power is constant in the exponent. The guards
// change nothing elsewhere, so higher derivatives stay right.
Array power_slope(bool in_base, const Array& base, const Array& exponent, const Array& y) {
  if (!in_base) return y * log(nonzero_or_one(base));
  return exponent * pow(where(isinf(1 / base) & (exponent == 0), 1, base), exponent - 1);
}

/// An operation's arrays, in float32 if they are narrower. Each is made when it is asked for, since
/// those that a rule does not read are blanks.
struct Widened {
  Array operand(std::size_t k) const {
    const Array& x = operation.operands[k];
    return astype(x, ops::working_dtype(x.dtype()));
  }

  Array result() const {
    const Array& y = operation.result;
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

Array attains(const Array& x, const Array& extreme) { return (x == extreme) | isnan(x); }

std::optional<Cotangent> times_slope(const Operation& operation, std::size_t operand,
                                     const Cotangent& cotangent) {
  const Widened wide{operation};
  const Op op = operation.form.op;
  const bool first = operand == 0;
  const auto x = [&] { return wide.operand(operand); };
  const auto other = [&] { return wide.operand(1 - operand); };
  const auto y = [&] { return wide.result(); };
  const Array& g = cotangent.amounts;
  const auto give = [&](const Array& amounts) {
    return operation.scales ? cotangent.with(amounts) : Cotangent{amounts, cotangent.selected};
  };
  switch (op) {
    case Op::cast:
    case Op::add: return cotangent;
    case Op::negate: return give(-g);
    case Op::subtract: return first ? cotangent : give(-g);
    case Op::select:
      return cotangent.only(operand == 1 ? operation.operands[0] : !operation.operands[0]);
    case Op::minimum:
    case Op::maximum: {
      const Cotangent shared{where(attains(other(), y()), g * 0.5, g), cotangent.selected};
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
    case Op::remainder: return first ? cotangent : give(g * -floor_divide(other(), x()));
    case Op::pow: return give(g * power_slope(first, wide.operand(0), wide.operand(1), y()));
    case Op::hypot: return give(g * cosine(x(), other()));
    case Op::atan2: {
      const Array turn = cosine(other(), x()) / nonzero_or_one(hypot(x(), other()));
      return give(g * (first ? turn : -turn));
    }
    case Op::logaddexp:
      return give(g * sigmoid(where(isinf(x()) & (x() == other()), 0, x() - other())));
    case Op::copysign:
      if (!first) return {};
      return give(where(signbit(x()) == signbit(other()), g, -g));
    case Op::nextafter: return first ? std::optional(cotangent) : std::nullopt;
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

Array curvature(Op op, const Array& x, const Array& slope) {
  if (op == Op::sigmoid) return -slope * tanh(x * 0.5);
  if (op == Op::tanh) return -2 * slope * tanh(x);
  if (op == Op::atan) return -2 * (x * slope) * slope;
  if (op == Op::atanh) return 2 * (x * slope) * slope;
  return (op == Op::asin ? x : -x) * slope * slope * slope;
}

Array cosine_slope(bool first, const Array& x, const Array& other) {
  const Array sine = cosine(other, x);
  return (first ? sine : -cosine(x, other)) * (sine / nonzero_or_one(hypot(x, other)));
}

}  // namespace weft::transforms
