#include "engine/export/formulas.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numbers>

#include "engine/operands/convert.hpp"
#include "runtime/system/cpu.hpp"

namespace weft::exported {
namespace {

using Step = Formula::Step;

std::uint64_t binomial(std::int64_t n, std::int64_t k) {
  __int128_t result = 1;
  for (std::int64_t done = 0; done < k; ++done) result = result * (n - done) / (done + 1);
  return static_cast<std::uint64_t>(result);
}

double after_steps(const Formula& formula, const Sizes& distances) {
  auto x = static_cast<double>(formula.whole.at(distances));
  for (const Step step : formula.steps) {
    switch (step) {
      case Step::sqrt: x = std::sqrt(x); break;
      case Step::log: x = std::log(x); break;
      case Step::reciprocal: x = 1 / x; break;
      case Step::square: x *= x; break;
      case Step::times: x *= formula.constant; break;
      case Step::over: x /= formula.constant; break;
      case Step::under: x = formula.constant / x; break;
    }
  }
  return x;
}

double value_of(std::int64_t bits, DType dtype) { return ops::load(&bits, dtype).as<double>(); }

/// What a constant that seems to be `x` may have been written as, the simplest first.
std::vector<double> constants_near(double x) {
  std::vector<double> constants;
  for (const int digits : {0, 2, 5, 12}) {
    for (const double unit : {1.0, std::numbers::pi, std::numbers::inv_pi}) {
      std::array<char, 32> text{};
      const char* end =
          std::to_chars(text.begin(), text.end(), x / unit, std::chars_format::scientific, digits)
              .ptr;
      std::from_chars(text.data(), end, constants.emplace_back());
      constants.back() *= unit;
    }
  }
  constants.insert(constants.end(), {x, std::nextafter(x, 0), std::nextafter(x, 2 * x)});
  return constants;
}

/// The middle of what each value allows the constant to be, given that it has been rounded.
double estimate_constant(Formula formula, const Points& points,
                         std::span<const std::int64_t> values, DType dtype) {
  const Step last = formula.steps.back();
  formula.steps.pop_back();
  double low = 0, high = ops::infinity, sign = 1;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const double x = after_steps(formula, points.all[k]), y = value_of(values[k], dtype);
    const auto constant_for = [&](double z) {
      return last == Step::times ? z / x : last == Step::over ? x / z : z * x;
    };
    if (!std::isnormal(constant_for(y))) continue;
    if (dtype == float64) return constant_for(y);
    const double a = std::abs(constant_for((y + value_of(values[k] - 1, dtype)) / 2)),
                 b = std::abs(constant_for((y + value_of(values[k] + 1, dtype)) / 2));
    low = std::max(low, std::min(a, b)), high = std::min(high, std::max(a, b));
    sign = std::copysign(1, constant_for(y));
    if (low > high) break;
  }
  return sign * (low + high) / 2;
}

}  // namespace

std::int64_t Polynomial::at(const Sizes& distances) const {
  std::uint64_t sum = 0;
  for (const auto& [coefficient, degrees] : terms) {
    auto term = static_cast<std::uint64_t>(coefficient);
    for (int k = 0; k < most_names; ++k) term *= binomial(distances[k], degrees[k]);
    sum += term;
  }
  return static_cast<std::int64_t>(sum);
}

std::int64_t Formula::at(const Sizes& distances, DType dtype) const {
  if (!detail::is_float(dtype)) return whole.at(distances);
  const runtime::FloatMode mode;
  return static_cast<std::int64_t>(ops::to_bits(after_steps(*this, distances), dtype));
}

// Newton's way: each point of the grid adds the one term that is 0 at all those before it.
std::optional<Polynomial> fit_integer(const Points& points, std::span<const std::int64_t> values) {
  const auto in_grid = static_cast<std::size_t>(points.grid[0] * points.grid[1] * points.grid[2]);
  Polynomial result;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::uint64_t missing = static_cast<std::uint64_t>(values[k]) - result.at(points.all[k]);
    if (missing == 0) continue;
    if (k >= in_grid) return {};
    result.terms.push_back({static_cast<std::int64_t>(missing), points.all[k]});
  }
  return result;
}

std::optional<Formula> fit_float(const Points& points, std::span<const std::int64_t> values,
                                 DType dtype, std::span<const Polynomial> candidates) {
  using enum Formula::Step;
  const runtime::FloatMode mode;
  const auto fits = [&](const Formula& formula) {
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (formula.at(points.all[k], dtype) != values[k]) return false;
    }
    return true;
  };
  const std::vector<std::vector<Step>> starts{
      {}, {sqrt}, {reciprocal}, {square}, {sqrt, reciprocal}, {reciprocal, square}, {log}};
  for (const std::vector<Step>& start : starts) {
    for (const Step last : {times, under, over}) {
      for (const Polynomial& whole : candidates) {
        Formula formula{whole, start};
        formula.steps.push_back(last);
        const double estimate = estimate_constant(formula, points, values, dtype);
        if (!std::isfinite(estimate)) continue;
        for (const double constant : constants_near(estimate)) {
          formula.constant = constant;
          if (fits(formula)) return formula;
        }
      }
    }
  }
  return {};
}

}  // namespace weft::exported
