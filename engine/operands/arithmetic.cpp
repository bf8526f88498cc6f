#include "engine/operands/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "engine/eval/elements.hpp"
#include "engine/eval/loops.hpp"
#include "engine/operands/convert.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::ops {
namespace {

using ir::is_float;
using ir::is_half;
using ir::Op;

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

template <class T>
bool compare(Op op, T a, T b) {
  if (op == Op::equal || op == Op::not_equal) return (a == b) == (op == Op::equal);
  return op == Op::less ? a < b : a <= b;
}

/// Whether IEEE 754 leaves it one result, even if that is rounded to float64 and then to float32.
constexpr bool is_correctly_rounded(Op op) {
  using enum Op;
  return op == add || op == subtract || op == multiply || op == divide || op == negate ||
         op == abs || op == sqrt || op == floor || op == ceil || op == trunc || op == round ||
         op == minimum || op == maximum || op == copysign;
}

constexpr bool compares(Op op) {
  return op == Op::equal || op == Op::not_equal || op == Op::less || op == Op::less_equal;
}

/// What a kernel gives, but for rounding or wrapping to the result's dtype. Nothing where that is
/// not sure, as it is not of the bits of a NaN.
std::optional<Number> as_in_kernels(Op op, DType dtype, std::uint64_t first, std::uint64_t second) {
  if (dtype == uint64 || is_half(dtype)) return {};
  const Number a = load(&first, dtype), b = load(&second, dtype);
  if (!is_float(dtype)) {
    const auto x = a.as<std::int64_t>(), y = b.as<std::int64_t>();
    if (compares(op)) return compare(op, x, y);
    return op == Op::cast ? x : on_integers(op, x, y);
  }
  const runtime::FloatMode mode;
  const auto x = a.as<double>(), y = b.as<double>();
  if (compares(op)) return compare(op, x, y);
  if (op != Op::cast && !is_correctly_rounded(op)) return {};
  const std::optional<double> result = op == Op::cast ? x : on_reals(op, x, y);
  return result && !std::isnan(*result) ? result : std::nullopt;
}

}  // namespace

std::optional<Number> compute(Op op, DType dtype, Number a, Number b) {
  const runtime::FloatMode mode;
  if (dtype == float64) return on_reals(op, to_double(a), to_double(b));
  if (dtype != int64 || a.dtype == uint64 || b.dtype == uint64) return {};
  return on_integers(op, a.as<std::int64_t>(), b.as<std::int64_t>());
}

[[gnu::flatten]] std::optional<Array> computed_at_once(
    Op op, DType dtype, std::initializer_list<const Array*> operands) {
  engine::end_step();
  std::array<std::uint64_t, 3> bits{};
  bool is_on_host = false;
  for (std::size_t k = 0; const Array* x : operands) {
    const detail::Node& node = detail::Handle::node(*x);
    const std::optional<std::uint64_t> known = engine::known_bits(node);
    if (!known || node.place > runtime::on_host) return {};
    bits[k++] = *known;
    is_on_host = is_on_host || node.place == runtime::on_host;
  }
  if (!is_on_host) return {};
  const DType given = detail::Handle::node(*std::rbegin(operands)[0]).dtype;
  if (op == Op::select) {
    bits[0] = bits[bits[0] != 0 ? 1 : 2];
  } else if (const std::optional<Number> result = as_in_kernels(op, given, bits[0], bits[1])) {
    bits[0] = to_bits(*result, dtype);
  } else {
    return {};
  }
  engine::record_as_run(op, given, dtype);
  return engine::single_number(bits[0], dtype, runtime::on_host);
}

}  // namespace weft::ops
