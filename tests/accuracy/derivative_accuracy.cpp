// First and second derivatives of the math functions, against their formulas in long double.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <weft/weft.hpp>

#include "tests/accuracy/operands.hpp"

namespace weft::fuzz {
namespace {

using Formula = Real (*)(Real x, Real other);
using Function = Array (*)(const Array& x, const Array& other);

/// The derivatives are in `x`.
struct Case {
  const char* name;
  Function function;
  Formula slope, curvature;
};

Real squared(Real x) { return x * x; }
Real cubed(Real x) { return x * x * x; }
Real bell(Real x) { return 0.25L / squared(std::cosh(x / 2)); }
Real below_one(Real x) { return (1 - x) * (1 + x); }
Real gauss(Real x) { return 2 * std::numbers::inv_sqrtpi_v<Real> * std::exp(-x * x); }
constexpr Real ln2 = std::numbers::ln2_v<Real>, ln10 = std::numbers::ln10_v<Real>;

// clang-format off
#define WEFT_CASE(call, slope, curvature)                              \
  {#call, [](const Array& x, [[maybe_unused]] const Array& c) { return call; }, \
   []([[maybe_unused]] Real x, [[maybe_unused]] Real c) -> Real { return slope; }, \
   []([[maybe_unused]] Real x, [[maybe_unused]] Real c) -> Real { return curvature; }}

const std::vector<Case> cases{
    WEFT_CASE(square(x), 2 * x, 2),
    WEFT_CASE(sqrt(x), 0.5L / sqrtl(x), -0.25L / cubed(sqrtl(x))),
    WEFT_CASE(rsqrt(x), -0.5L / cubed(sqrtl(x)), 0.75L / (x * x * sqrtl(x))),
    WEFT_CASE(reciprocal(x), -1 / squared(x), 2 / cubed(x)),
    WEFT_CASE(exp(x), expl(x), expl(x)),
    WEFT_CASE(expm1(x), expl(x), expl(x)),
    WEFT_CASE(log(x), 1 / x, -1 / squared(x)),
    WEFT_CASE(log1p(x), 1 / (1 + x), -1 / squared(1 + x)),
    WEFT_CASE(log2(x), 1 / (x * ln2), -1 / (x * x * ln2)),
    WEFT_CASE(log10(x), 1 / (x * ln10), -1 / (x * x * ln10)),
    WEFT_CASE(sin(x), cosl(x), -sinl(x)),
    WEFT_CASE(cos(x), -sinl(x), -cosl(x)),
    WEFT_CASE(tan(x), 1 / squared(cosl(x)), 2 * tanl(x) / squared(cosl(x))),
    WEFT_CASE(asin(x), 1 / sqrtl(below_one(x)), x / cubed(sqrtl(below_one(x)))),
    WEFT_CASE(acos(x), -1 / sqrtl(below_one(x)), -x / cubed(sqrtl(below_one(x)))),
    WEFT_CASE(atan(x), 1 / (1 + x * x), -2 * x / squared(1 + x * x)),
    WEFT_CASE(sinh(x), coshl(x), sinhl(x)),
    WEFT_CASE(cosh(x), sinhl(x), coshl(x)),
    WEFT_CASE(tanh(x), 4 * bell(2 * x), -8 * bell(2 * x) * tanhl(x)),
    WEFT_CASE(asinh(x), 1 / hypotl(x, 1), -x / cubed(hypotl(x, 1))),
    WEFT_CASE(acosh(x), 1 / sqrtl(-below_one(x)), -x / cubed(sqrtl(-below_one(x)))),
    WEFT_CASE(atanh(x), 1 / below_one(x), 2 * x / squared(below_one(x))),
    WEFT_CASE(erf(x), gauss(x), -2 * x * gauss(x)),
    WEFT_CASE(sigmoid(x), bell(x), -bell(x) * tanhl(x / 2)),
    WEFT_CASE(c / x, -c / squared(x), 2 * c / cubed(x)),
    WEFT_CASE(pow(x, c), c * powl(x, c) / x, c * (c - 1) * powl(x, c) / x / x),
    WEFT_CASE(pow(c, x), powl(c, x) * logl(c), powl(c, x) * squared(logl(c))),
    WEFT_CASE(hypot(x, c), x / hypotl(x, c), c * c / cubed(hypotl(x, c))),
    WEFT_CASE(atan2(x, c), c / (x * x + c * c), -2 * x * c / squared(x * x + c * c)),
    WEFT_CASE(atan2(c, x), -c / (x * x + c * c), 2 * x * c / squared(x * x + c * c)),
    WEFT_CASE(logaddexp(x, c), 1 / (1 + expl(c - x)), bell(x - c)),
};
#undef WEFT_CASE
// clang-format on

/// How many are wrong where the function and its derivative are both finite. A result may be that
/// for operands a few units in the last place away, give or take 16 more or the least normal
/// number.
int count_wrong(const Tensor& actual, Formula exact, const Tensor& x, const Tensor& c,
                const Tensor& y) {
  const oracle::Format format = oracle::format_of(x.dtype);
  const oracle::Format working = oracle::format_of(x.dtype == float64 ? float64 : float32);
  const auto nudged = [&](Real value) { return value + 2 * working.spacing(std::abs(value)); };
  int wrong = 0, counted = 0;
  for (std::int64_t k = 0; k < x.size(); ++k) {
    const Real at = x.values[k], other = c.values[k], wanted = exact(at, other);
    if (!std::isfinite(at) || !std::isfinite(other) || !std::isfinite(y.values[k]) ||
        !(std::abs(wanted) < format.greatest / 2)) {
      continue;
    }
    ++counted;
    const Real ulps = detail::is_half(x.dtype) ? 2 : 16;
    Real slack = ulps * format.epsilon() * std::abs(wanted) + format.least_normal;
    for (const Real moved : {exact(nudged(at), other), exact(at, nudged(other))})
      slack +=
          std::isfinite(moved) ? std::min(std::abs(moved - wanted), std::abs(wanted) / 100) : 0;
    if (std::abs(actual.values[k] - wanted) <= slack) continue;
    if (wrong++ < 2)
      MESSAGE("at ", at, " and ", other, " it is ", actual.values[k], ", not ", wanted);
  }
  CHECK(counted > x.size() / 20);
  return wrong;
}

TEST_CASE("first and second derivatives are accurate over the whole range") {
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    const Tensor x = random_operands(1, dtype, 3000), c = random_operands(2, dtype, 3000);
    const Array at = owned(x), other = owned(c);
    for (const Case& each : cases) {
      INFO(std::string(each.name), " in ", fmt::to_string(dtype));
      const auto slope = grad([&](const Array& a) { return each.function(a, other).sum(); });
      const auto curvature = grad([&](const Array& a) { return slope(a).sum(); });
      const Tensor slopes = read(slope(at));
      Tensor values = read(each.function(at, other));
      CHECK(count_wrong(slopes, each.slope, x, c, values) == 0);
      for (std::int64_t k = 0; k < x.size(); ++k) values.values[k] += 0 * slopes.values[k];
      CHECK(count_wrong(read(curvature(at)), each.curvature, x, c, values) == 0);
    }
  }
}

}  // namespace
}  // namespace weft::fuzz
