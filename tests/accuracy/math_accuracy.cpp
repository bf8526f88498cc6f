// The worst errors of the math functions, in units of the last place of the true result.
#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numeric>

#include <weft/weft.hpp>

#include "tests/accuracy/operands.hpp"
#include "tests/fuzz/spellings.hpp"
#include "tests/oracle/elementwise.hpp"

namespace weft::fuzz {
namespace {

using oracle::Binary;
using oracle::Unary;

constexpr double most_ulps = 4;

/// An infinity counts as the number after the greatest. A NaN or a zero's sign must just be right.
double ulps_between(Real actual, Real exact, Real scale, DType dtype) {
  if (std::isunordered(actual, exact))
    return std::isnan(actual) == std::isnan(exact) ? 0 : HUGE_VAL;
  if (exact == 0 && actual == 0) return std::signbit(exact) == std::signbit(actual) ? 0 : HUGE_VAL;
  const oracle::Format format = oracle::format_of(dtype);
  const Real limit = format.greatest + format.spacing(format.greatest);
  const Real error = std::clamp(actual, -limit, limit) - std::clamp(exact, -limit, limit);
  return static_cast<double>(std::abs(error) /
                             format.spacing(std::min(std::abs(scale), format.greatest)));
}

double worst_error(Unary op, const Tensor& x, const Array& given) {
  const Tensor y = read(unary_ops[static_cast<int>(op)].call(given));
  double worst = 0;
  for (std::int64_t k = 0; k < x.size(); ++k) {
    const Real exact = oracle::apply(op, x.dtype, x.values[k]);
    worst = std::max(worst, ulps_between(y.values[k], exact, exact, x.dtype));
  }
  return worst;
}

double worst_error(Binary op, const Tensor& a, const Tensor& b) {
  const Tensor y = read(binary_ops[static_cast<int>(op)].call(owned(a), owned(b)));
  double worst = 0;
  for (std::int64_t k = 0; k < a.size(); ++k) {
    const Real exact = oracle::apply(op, a.dtype, a.values[k], b.values[k]);
    const bool may_cancel = op == Binary::logaddexp && a.dtype == float64;
    const Real larger = may_cancel ? std::abs(std::max(a.values[k], b.values[k])) : 0;
    const Real scale = std::max(std::abs(exact), larger);
    worst = std::max(worst, ulps_between(y.values[k], exact, scale, a.dtype));
  }
  return worst;
}

void report(const char* function, DType dtype, double ulps) {
  fmt::print("{:10} {:9} {:.2f} ulp\n", function, fmt::to_string(dtype), ulps);
  CHECK_MESSAGE(ulps <= most_ulps, std::string(function));
}

TEST_CASE("math functions are accurate on a sample") {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const Tensor a = random_operands(1, dtype, 20'000), b = random_operands(2, dtype, 20'000);
    const Array given = owned(a);
    for (int op = static_cast<int>(Unary::rsqrt); op < std::ssize(unary_ops); ++op) {
      report(unary_ops[op].code, dtype, worst_error(static_cast<Unary>(op), a, given));
    }
    for (const Binary op : {Binary::pow, Binary::atan2, Binary::hypot, Binary::logaddexp}) {
      report(binary_ops[static_cast<int>(op)].code, dtype, worst_error(op, a, b));
    }
  }
}

/// The reference is Weft's float64 function, which the sample holds to the C library's long double.
/// That is vectorised, and has 29 bits to spare.
double worst_over_all_floats(Array (*function)(const Array&)) {
  constexpr std::uint32_t block = 1 << 14;
  constexpr std::uint64_t exponent_bits = std::uint64_t{0x7ff} << 52;
  std::vector<std::uint32_t> bits(block);
  std::vector<float> actual(block);
  std::vector<double> exact(block);
  const Array x = borrow(static_cast<const void*>(bits.data()), {block}, float32);
  double worst = 0;
  for (std::uint64_t first = 0; first < std::uint64_t{1} << 32; first += block) {
    std::iota(bits.begin(), bits.end(), static_cast<std::uint32_t>(first));
    function(x).copy_to(actual);
    function(x.astype(float64)).copy_to(exact);
    for (std::uint32_t k = 0; k < block; ++k) {
      // Nearly all are dismissed by this quick bound.
      const auto power =
          std::bit_cast<double>(std::bit_cast<std::uint64_t>(exact[k]) & exponent_bits);
      const double spacing = std::max<double>(power, FLT_MIN) * FLT_EPSILON;
      if (std::abs(actual[k] - exact[k]) < worst * spacing && exact[k] != 0) continue;
      const auto nearest = static_cast<float>(exact[k]);
      if (std::bit_cast<std::uint32_t>(nearest) == std::bit_cast<std::uint32_t>(actual[k]) ||
          (std::isnan(nearest) && std::isnan(actual[k]))) {
        worst = std::max(worst, 0.5);
      } else {
        worst = std::max(worst, ulps_between(actual[k], exact[k], exact[k], float32));
      }
    }
  }
  return worst;
}

TEST_CASE("inline math functions are accurate on every float32" * doctest::test_suite("long") *
          doctest::skip()) {
  using enum Unary;
  for (const Unary op : {exp, log, tanh, sigmoid, erf, sin, cos}) {
    const auto& spelling = unary_ops[static_cast<int>(op)];
    report(spelling.code, float32, worst_over_all_floats(spelling.call));
  }
}

}  // namespace
}  // namespace weft::fuzz
