// Elementwise operations on two or three operands.
#include <vector>

#include <weft/creation.hpp>
#include <weft/elementwise.hpp>
#include <weft/interpreter.hpp>
#include <weft/layout.hpp>
#include <weft/reductions.hpp>

#include "engine/eval/loops.hpp"
#include "engine/graph/fail.hpp"
#include "engine/graph/primitives.hpp"
#include "engine/operands/promote.hpp"
#include "engine/operands/ragged.hpp"
#include "engine/operands/views.hpp"
#include "engine/ops/complex.hpp"

namespace weft {

using namespace ops;
using ir::Op;

namespace {

// The operands are passed on by reference and emptied at the end, so an array costs no second
// handle on the way, and a temporary does not look live for the rest of its statement.

/// For a loop's counter, which makes others like itself with numbers.
[[gnu::noinline]] Array apply_weakly(const char* name, Op op, DType dtype, DType result, Operand& a,
                                     Operand& b) {
  Array x = to_array(name, std::move(a), dtype), y = to_array(name, std::move(b), dtype);
  Array made = primitive::elementwise(op, result, {}, std::move(x), std::move(y));
  detail::Handle::node(made).weakly_typed = result == int64 || real_dtype(result) == float64;
  return made;
}

/// `op` on the operands converted to `dtype`.
[[gnu::flatten]] Array apply(const char* name, Op op, DType dtype, DType result, Operand& a,
                             Operand& b) {
  if (is_complex(dtype) && op != Op::add && op != Op::subtract)
    return apply_to_complex(name, op, dtype, a, b);
  if (is_weak(a) && is_weak(b)) {
    if (std::optional<Array> number = on_numbers(op, dtype, a, b)) return std::move(*number);
  } else if (is_weakly_typed(a) && is_weakly_typed(b)) {
    return apply_weakly(name, op, dtype, result, a, b);
  }
  Array x = to_array(name, std::move(a), dtype);
  Array y = to_array(name, std::move(b), dtype);
  const Shape& first = shape_of(x);
  const Shape& second = shape_of(y);
  const auto with_shape = [&](const Shape& shape) {
    return primitive::elementwise(op, result, shape, std::move(x), std::move(y));
  };
  if (second.empty() || first == second) return with_shape(first);
  if (first.empty()) return with_shape(second);
  if (is_ragged(x) || is_ragged(y)) match_extents(x, y);
  return with_shape(broadcast_shapes(name, shape_of(x), shape_of(y)));
}

Array apply(const char* name, Op op, DType dtype, Operand& a, Operand& b) {
  return apply(name, op, dtype, dtype, a, b);
}

/// NumPy has no bool loop for some arithmetic, and takes the next dtype up.
DType number_type(const Operand& a, const Operand& b) {
  const DType dtype = result_type(a, b);
  return dtype == bool_ ? int8 : dtype;
}

Array apply_as_floats(const char* name, Op op, Operand& a, Operand& b) {
  DType dtype = result_type(a, b);
  if (!is_inexact(dtype) && !is_weakly_typed(a) && !is_weakly_typed(b)) {
    // NumPy takes the first loop that each operand fits: int8 with uint8 is float16.
    dtype = promote(float_for(dtype_of(a)), float_for(dtype_of(b)));
  }
  return apply(name, op, float_for(dtype), a, b);
}

Array apply_to_bits(const char* name, Op op, DType dtype, Operand& a, Operand& b) {
  if (is_inexact(dtype)) {
    fail<DTypeError>(name, "takes integers or bools, but {} and {} promote to {}", dtype_of(a),
                     dtype_of(b), dtype);
  }
  return apply(name, op, dtype, a, b);
}

/// What a comparison gives for operands that are known to differ.
bool outcome(Op op, bool first_is_less) {
  return op == Op::not_equal || (op != Op::equal && first_is_less);
}

/// Compares a signed integer array with a uint64 one. Their common dtype, float64, would round.
Array compare_across_signs(const char* name, Op op, Operand& a, Operand& b) {
  const bool first_is_signed = is_signed(dtype_of(a));
  Array negative = Operand(first_is_signed ? a : b) < 0;
  Array as_unsigned = apply(name, op, uint64, bool_, a, b);
  return where(negative, outcome(op, first_is_signed), std::move(as_unsigned));
}

bool is_outside(const Operand& x, DType dtype) {
  return is_weak(x) && is_integer(dtype) && !is_fitting_number(x, dtype);
}

Array compare(const char* name, Op op, Operand& a, Operand& b) {
  if (is_weak(a) && is_weak(b)) a = to_array(name, Operand(a), dtype_of(a));
  for (Operand* x : {&a, &b}) {  // a counter may be beyond the other's dtype
    if (is_weakly_typed(*x) && !is_weak(*x) && is_integer(dtype_of(a)) && is_integer(dtype_of(b)))
      *x = primitive::same(detail::as_array(*x));
  }
  const DType dtype = result_type(a, b);
  if (dtype == float64 && is_integer(dtype_of(a)) && is_integer(dtype_of(b))) {
    return compare_across_signs(name, op, a, b);
  }
  // An integer outside the array's dtype is below all of its elements, or above them all.
  // NumPy makes no such allowance beside a bool array.
  if (dtype_of(a) == bool_ || dtype_of(b) == bool_) return apply(name, op, dtype, bool_, a, b);
  if (is_outside(a, dtype))
    return full_like(to_array(name, std::move(b), dtype), outcome(op, holds(a, is_negative)),
                     bool_);
  if (is_outside(b, dtype))
    return full_like(to_array(name, std::move(a), dtype), outcome(op, !holds(b, is_negative)),
                     bool_);
  return apply(name, op, dtype, bool_, a, b);
}

/// Stores `result` in `target` as NumPy's augmented assignments would. Inlined, it has the return
/// address of the operator.
[[gnu::always_inline]] inline Array& rebind(const char* name, Array& target, Array result) {
  const void* const site = __builtin_return_address(0);
  if (is_weakly_typed(target) && is_weakly_typed(result))
    return engine::assign(target, std::move(result), site);
  if (shape_of(result) != shape_of(target) &&
      !(is_ragged(target) && result.ndim() == target.ndim())) {
    fail<ShapeError>(name, "the result's shape {} is not the target's, {}", shape_of(result),
                     shape_of(target));
  }
  if (result.dtype() != target.dtype()) {
    if (!casts_in_kind(result.dtype(), target.dtype())) {
      fail<DTypeError>(name, "the result is {}, which the target's {} cannot take", result.dtype(),
                       target.dtype());
    }
    return engine::assign(target, astype(result, target.dtype()), site);
  }
  return engine::assign(target, std::move(result), site);
}

}  // namespace

Array operator+(Operand a, Operand b) {
  const DType dtype = result_type(a, b);
  return apply("add", dtype == bool_ ? Op::bit_or : Op::add, dtype, a, b);
}

Array operator-(Operand a, Operand b) {
  const DType dtype = result_type(a, b);
  if (dtype == bool_) fail<DTypeError>("subtract", "not defined for bool; use ^ or astype");
  return apply("subtract", Op::subtract, dtype, a, b);
}

Array operator*(Operand a, Operand b) {
  const DType dtype = result_type(a, b);
  return apply("multiply", dtype == bool_ ? Op::bit_and : Op::multiply, dtype, a, b);
}

Array operator/(Operand a, Operand b) {
  const DType dtype = result_type(a, b);
  return apply("divide", Op::divide, is_inexact(dtype) ? dtype : float64, a, b);
}

Array operator%(Operand a, Operand b) {
  return apply("remainder", Op::remainder, number_type(a, b), a, b);
}

Array floor_divide(Operand a, Operand b) {
  return apply("floor_divide", Op::floor_divide, number_type(a, b), a, b);
}

Array pow(Operand base, Operand exponent) {
  const DType dtype = number_type(base, exponent);
  if (is_signed(dtype) && holds(exponent, is_negative)) {
    fail<ValueError>("pow", "{} cannot be raised to the negative power {}; use astype", dtype,
                     to_string(peek(exponent)));
  }
  if (is_weak(exponent) && !is_complex(dtype) && !(is_weak(base) && is_float(dtype))) {
    const auto is = [&](double power) {
      return holds(exponent, [power](Number number) { return to_double(number) == power; });
    };
    const auto x = [&] { return to_array("pow", std::move(base), dtype); };
    if (is(1)) return primitive::same(x());
    if (is(2)) return square(x());
    if (is(0.5)) return sqrt(x());
    if (is(-1)) return reciprocal(x());
  }
  return apply("pow", Op::pow, dtype, base, exponent);
}

Array minimum(Operand a, Operand b) {
  return apply("minimum", Op::minimum, result_type(a, b), a, b);
}

Array maximum(Operand a, Operand b) {
  return apply("maximum", Op::maximum, result_type(a, b), a, b);
}

Array atan2(Operand y, Operand x) { return apply_as_floats("atan2", Op::atan2, y, x); }
Array hypot(Operand a, Operand b) { return apply_as_floats("hypot", Op::hypot, a, b); }
Array copysign(Operand a, Operand b) { return apply_as_floats("copysign", Op::copysign, a, b); }
Array logaddexp(Operand a, Operand b) { return apply_as_floats("logaddexp", Op::logaddexp, a, b); }
Array nextafter(Operand a, Operand b) { return apply_as_floats("nextafter", Op::nextafter, a, b); }

Array operator&(Operand a, Operand b) {
  return apply_to_bits("bitwise_and", Op::bit_and, result_type(a, b), a, b);
}

Array operator|(Operand a, Operand b) {
  return apply_to_bits("bitwise_or", Op::bit_or, result_type(a, b), a, b);
}

Array operator^(Operand a, Operand b) {
  return apply_to_bits("bitwise_xor", Op::bit_xor, result_type(a, b), a, b);
}

Array operator<<(Operand a, Operand b) {
  return apply_to_bits("left_shift", Op::shift_left, number_type(a, b), a, b);
}

Array operator>>(Operand a, Operand b) {
  return apply_to_bits("right_shift", Op::shift_right, number_type(a, b), a, b);
}

Array operator==(Operand a, Operand b) { return compare("equal", Op::equal, a, b); }
Array operator!=(Operand a, Operand b) { return compare("not_equal", Op::not_equal, a, b); }
Array operator<(Operand a, Operand b) { return compare("less", Op::less, a, b); }
Array operator<=(Operand a, Operand b) { return compare("less_equal", Op::less_equal, a, b); }
Array operator>(Operand a, Operand b) { return compare("greater", Op::less, b, a); }
Array operator>=(Operand a, Operand b) { return compare("greater_equal", Op::less_equal, b, a); }

Array logical_and(Operand a, Operand b) { return apply("logical_and", Op::bit_and, bool_, a, b); }
Array logical_or(Operand a, Operand b) { return apply("logical_or", Op::bit_or, bool_, a, b); }
Array logical_xor(Operand a, Operand b) { return apply("logical_xor", Op::bit_xor, bool_, a, b); }
Array operator&&(Operand a, Operand b) { return logical_and(std::move(a), std::move(b)); }
Array operator||(Operand a, Operand b) { return logical_or(std::move(a), std::move(b)); }

void detail::assign_in_place(const char* operation, Array& x, Array result) {
  rebind(operation, x, std::move(result));
}

Array& Array::operator+=(Operand other) & { return rebind("+=", *this, *this + std::move(other)); }
Array& Array::operator-=(Operand other) & { return rebind("-=", *this, *this - std::move(other)); }
Array& Array::operator*=(Operand other) & { return rebind("*=", *this, *this * std::move(other)); }
Array& Array::operator/=(Operand other) & { return rebind("/=", *this, *this / std::move(other)); }
Array& Array::operator%=(Operand other) & { return rebind("%=", *this, *this % std::move(other)); }
Array& Array::operator&=(Operand other) & { return rebind("&=", *this, *this & std::move(other)); }
Array& Array::operator|=(Operand other) & { return rebind("|=", *this, *this | std::move(other)); }
Array& Array::operator^=(Operand other) & { return rebind("^=", *this, *this ^ std::move(other)); }

Array where(const Array& condition, Operand a, Operand b) {
  const DType dtype = result_type(a, b);
  Array x = to_array("where", std::move(a), dtype), y = to_array("where", std::move(b), dtype);
  Array mask = astype(condition, bool_);
  if (is_ragged(mask) || is_ragged(x) || is_ragged(y))
    match_extents(mask, x), match_extents(mask, y), match_extents(x, y), match_extents(mask, x);
  const Shape shape = broadcast_shapes("where", shape_of(mask),
                                       broadcast_shapes("where", shape_of(x), shape_of(y)));
  return primitive::elementwise(Op::select, dtype, shape, mask, x, y);
}

Array clip(const Array& x, Operand low, Operand high) {
  std::vector<DType> arrays{is_weakly_typed(x) ? bool_ : x.dtype()};
  for (const Operand* bound : {&low, &high}) {
    if (!is_weakly_typed(*bound)) arrays.push_back(dtype_of(*bound));
  }
  DType dtype = promote_weak(promote(arrays), x.dtype());
  for (const Operand* bound : {&low, &high}) dtype = promote_weak(dtype, dtype_of(*bound));

  // An integer bound beyond the dtype, on its own side, clips nothing.
  const auto is_beyond = [&](const Operand& bound, bool below) {
    return is_outside(bound, dtype) && holds(bound, is_negative) == below;
  };
  Operand result = is_weakly_typed(x) ? x : astype(x, dtype);
  if (!is_beyond(low, true)) result = apply("clip", Op::maximum, dtype, result, low);
  if (!is_beyond(high, false)) result = apply("clip", Op::minimum, dtype, result, high);
  return detail::as_array(result);
}

Array outer(const Array& a, const Array& b) { return with_trailing(flatten(a), 1) * flatten(b); }

bool array_equal(const Array& a, const Array& b) {
  return a.shape() == b.shape() && all(a == b).item<bool>();
}

Array isclose(const Array& a, const Array& b, double rtol, double atol) {
  const Shape shape = broadcast_shapes("isclose", shape_of(a), shape_of(b));
  const Array goal = broadcast_to(astype(b, promote_weak(b.dtype(), float64)), shape);
  const Array near = abs(a - goal) <= atol + rtol * abs(goal);
  return (near & isfinite(goal)) | (a == goal);
}

bool allclose(const Array& a, const Array& b, double rtol, double atol) {
  broadcast_shapes("allclose", shape_of(a), shape_of(b));
  return all(isclose(a, b, rtol, atol)).item<bool>();
}

}  // namespace weft
