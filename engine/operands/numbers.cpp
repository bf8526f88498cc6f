#include "engine/operands/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include <weft/compile.hpp>

#include "engine/graph/tracer.hpp"
#include "engine/graph/walk.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::ops {
namespace {

using detail::Access;
using detail::Handle;
using ir::Op;
using transforms::Tracer;

/// Null for a number that is not traced.
Tracer* tracer_of(const Operand& weak) {
  return Access::number(weak) != nullptr ? nullptr : Tracer::of(Handle::node(Access::array(weak)));
}

transforms::Formula formula_of(const Operand& weak, const Tracer* tracer) {
  if (tracer_of(weak) == tracer) return tracer->formula_of(Handle::node(Access::array(weak)));
  return [value = peek(weak)](std::span<const Number>) { return value; };
}

/// The innermost that traces any of these numbers. An outer one's become constants for it.
Tracer* tracer_among(std::span<const Operand* const> numbers) {
  Tracer* inner = nullptr;
  for (const Operand* x : numbers) {
    Tracer* const tracer = tracer_of(*x);
    if (tracer != nullptr && (inner == nullptr || tracer->level > inner->level)) inner = tracer;
  }
  for (const Operand* x : numbers) {
    if (tracer_of(*x) != nullptr && tracer_of(*x) != inner) pin(*x), inner->spoil();
  }
  return inner;
}

bool passes(const std::function<bool(Number)>& test, Number number) {
  const runtime::FloatMode mode;
  return test(number);
}

Array weak_array(Number value) {
  Array x = primitive::number(value.bits, value.dtype);
  Handle::node(x).weak = true;
  return x;
}

template <class T>
T floor_remainder(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

std::optional<double> on_reals(Op op, double a, double b) {
  switch (op) {
    case Op::negate: return -a;
    case Op::abs: return std::abs(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::trunc: return std::trunc(a);
    case Op::round: return std::rint(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::log2: return std::log2(a);
    case Op::log10: return std::log10(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::remainder: return std::copysign(floor_remainder(std::fmod(a, b), b), b);
    case Op::pow: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::hypot: return std::hypot(a, b);
    case Op::copysign: return std::copysign(a, b);
    case Op::minimum: return a < b || std::isnan(a) ? a : b;
    case Op::maximum: return a > b || std::isnan(a) ? a : b;
    default: return {};
  }
}

/// These wrap, and divide by 0, as arrays do.
std::optional<std::int64_t> on_integers(Op op, std::int64_t a, std::int64_t b) {
  const auto x = static_cast<std::uint64_t>(a), y = static_cast<std::uint64_t>(b);
  const bool divides = b != 0 && b != -1;
  switch (op) {
    case Op::negate: return -x;
    case Op::abs: return a < 0 ? -x : x;
    case Op::add: return x + y;
    case Op::subtract: return x - y;
    case Op::multiply: return x * y;
    case Op::floor_divide:
      return divides ? a / b - (floor_remainder(a % b, b) != a % b ? 1 : 0)
                     : static_cast<std::int64_t>(x * y);
    case Op::remainder: return divides ? floor_remainder(a % b, b) : 0;
    case Op::minimum: return std::min(a, b);
    case Op::maximum: return std::max(a, b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left: return y < 64 ? x << y : 0;
    case Op::shift_right: return a >> std::min<std::uint64_t>(y, 63);
    default: return {};
  }
}

std::optional<Number> compute(Op op, DType dtype, Number a, Number b) {
  const runtime::FloatMode mode;
  if (dtype == float64) return on_reals(op, to_double(a), to_double(b));
  if (dtype != int64 || a.dtype == uint64 || b.dtype == uint64) return {};
  return on_integers(op, a.as<std::int64_t>(), b.as<std::int64_t>());
}

}  // namespace

bool holds(const Operand& x, const std::function<bool(Number)>& test) {
  if (!is_weak(x)) return false;
  const bool answer = passes(test, peek(x));
  if (Tracer* const tracer = tracer_of(x)) {
    tracer->require([=, value = formula_of(x, tracer)](std::span<const Number> numbers) {
      return passes(test, value(numbers)) == answer;
    });
  }
  return answer;
}

Number pin(const Operand& weak) {
  const Number value = peek(weak);
  holds(weak, [value](Number other) { return other.bits == value.bits; });
  return value;
}

Array derive(const Operand& a, const Operand& b,
             const std::function<Number(Number, Number)>& formula) {
  const Number value = formula(peek(a), peek(b));
  Array result = weak_array(value);
  if (Tracer* const tracer = tracer_among(std::array{&a, &b})) {
    tracer->define(
        result, value,
        [formula, x = formula_of(a, tracer), y = formula_of(b, tracer)](
            std::span<const Number> numbers) { return formula(x(numbers), y(numbers)); });
  }
  return result;
}

std::vector<Operand> follow(const transforms::NumberSteps& steps,
                            std::span<const Operand> arguments, std::span<const Number> numbers) {
  std::vector<Operand> result;
  for (const Number number : numbers) result.emplace_back(weak_array(number));
  std::vector<const Operand*> weak;
  for (const Operand& x : arguments) {
    if (is_weak(x)) weak.push_back(&x);
  }
  if (Tracer* const tracer = tracer_among(weak)) {
    std::vector<transforms::Formula> given;
    for (const Operand& x : arguments) given.push_back(formula_of(is_weak(x) ? x : 0, tracer));
    tracer->include(steps, std::move(given), result);
  }
  return result;
}

Array converted(const Operand& weak, DType dtype) {
  Array x = primitive::number(to_bits(peek(weak), dtype), dtype);
  if (Tracer* const tracer = tracer_of(weak))
    tracer->define(x, peek(weak), formula_of(weak, tracer));
  return x;
}

bool is_number_that(detail::Node& node, const std::function<bool(Number)>& test) {
  if (const auto lock = engine::lock_graphs(); node.kind != ir::Primitive::number) return false;
  const bool answer = passes(test, load(&node.bits, node.dtype));
  if (Tracer* const tracer = Tracer::of(node)) {
    tracer->require(
        [=, dtype = node.dtype, value = tracer->formula_of(node)](std::span<const Number> numbers) {
          const std::uint64_t bits = to_bits(value(numbers), dtype);
          return passes(test, load(&bits, dtype)) == answer;
        });
  }
  return answer;
}

std::optional<Array> on_numbers(Op op, DType dtype, const Operand& a, const Operand& b) {
  if (!is_weak(a) || !is_weak(b) || !compute(op, dtype, peek(a), peek(b))) return {};
  return derive(a, b, [=](Number x, Number y) { return compute(op, dtype, x, y).value_or(0); });
}

}  // namespace weft::ops

namespace weft {

Array detail::as_array(const Operand& x) {
  const Number* number = Access::number(x);
  return number != nullptr ? ops::weak_array(*number) : Access::array(x);
}

Array detail::derive(const Operand& a, const Operand& b, Number (*formula)(Number, Number)) {
  return ops::derive(a, b, formula);
}

}  // namespace weft
