// The derivatives of the elementwise operations. The result is `y`, and its cotangent `g`.
#include <numbers>

#include <weft/elementwise.hpp>

#include "engine/transforms/derivatives.hpp"

namespace weft::transforms {
namespace {

using ir::Op;

std::optional<Array> unary(Op op, const Array& x, const Array& y, const Array& g) {
  switch (op) {
    case Op::cast: return g;
    case Op::negate: return -g;
    case Op::abs: return g * sign(x);
    case Op::sign:
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::round: return {};
    case Op::sqrt: return g / (y + y);
    case Op::exp: return g * y;
    case Op::expm1: return g * exp(x);
    case Op::log: return g / x;
    case Op::log1p: return g / (1 + x);
    case Op::log2: return g / x * std::numbers::log2e;
    case Op::log10: return g / x * std::numbers::log10e;
    case Op::sin: return g * cos(x);
    case Op::cos: return g * -sin(x);
    case Op::tan: return g * (1 + y * y);
    case Op::asin: return g / sqrt((1 - x) * (1 + x));
    case Op::acos: return g / -sqrt((1 - x) * (1 + x));
    case Op::atan: return g / (1 + x * x);
    case Op::sinh: return g * cosh(x);
    case Op::cosh: return g * sinh(x);
    case Op::tanh: return g * ((1 - y) * (1 + y));
    case Op::asinh: return g / hypot(x, 1);
    case Op::acosh: return g / (sqrt(x - 1) * sqrt(x + 1));
    case Op::atanh: return g / ((1 - x) * (1 + x));
    case Op::erf: return g * (2 * std::numbers::inv_sqrtpi * exp(-(x * x)));
    case Op::sigmoid: return g * (y * (1 - y));
    default: throw InternalError("an operation on one float has no derivative");
  }
}

// At 0, a power of 0 is constant in the base and any power is constant in the exponent. The guards
// change nothing elsewhere, so higher derivatives stay right.
Array power_slope(bool in_base, const Array& base, const Array& exponent, const Array& y) {
  if (!in_base) return y * log(where(base == 0, 1, base));
  return exponent * pow(where((base == 0) & (exponent == 0), 1, base), exponent - 1);
}

/// In `x`, which is the first operand or the second.
std::optional<Array> binary(Op op, bool first, const Array& x, const Array& other, const Array& y,
                            const Array& g) {
  switch (op) {
    case Op::add: return g;
    case Op::subtract: return first ? g : -g;
    case Op::multiply: return g * other;
    case Op::divide: return first ? g / other : g / x * -y;
    case Op::floor_divide: return {};
    case Op::remainder: return first ? g : g * -floor_divide(other, x);
    case Op::pow: return g * power_slope(first, first ? x : other, first ? other : x, y);
    case Op::minimum:
    case Op::maximum: return where(attains(x, y), where(attains(other, y), g * 0.5, g), 0);
    case Op::atan2: {
      const Array radius = hypot(x, other);
      return g * ((first ? other : -other) / radius / radius);
    }
    case Op::hypot: return g * (x / where(y == 0, 1, y));
    case Op::logaddexp: return g * sigmoid(where(isinf(x) & (x == other), 0, x - other));
    case Op::copysign:
      if (!first) return {};
      return where(signbit(x) == signbit(other), g, -g);
    case Op::nextafter:
      if (!first) return {};
      return g;
    default: throw InternalError("an operation on two floats has no derivative");
  }
}

}  // namespace

Array attains(const Array& x, const Array& extreme) { return (x == extreme) | isnan(x); }

std::optional<Array> times_slope(const Operation& operation, std::size_t operand, const Array& g) {
  const auto& [form, x, y] = operation;
  if (form.op == Op::select) return operand == 1 ? where(x[0], g, 0) : where(x[0], 0, g);
  if (x.size() == 1) return unary(form.op, x[0], y, g);
  return binary(form.op, operand == 0, x[operand], x[1 - operand], y, g);
}

}  // namespace weft::transforms
