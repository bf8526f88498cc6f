#include "engine/operands/numbers.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include <weft/compile.hpp>

#include "engine/graph/tracer.hpp"
#include "engine/operands/arithmetic.hpp"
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
  if (const engine::GraphLock lock(node.locks); node.kind != ir::Primitive::number) return false;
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

Array weakly_typed(const Array& x) {
  Array own = primitive::alias(x);
  detail::Handle::node(own).weakly_typed = true;
  return own;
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
