#include "tests/oracle/statistics.hpp"

#include <algorithm>
#include <cmath>

#include "tests/oracle/elementwise.hpp"
#include "tests/oracle/layout.hpp"

namespace weft::oracle {
namespace {

using Reals = std::vector<Real>;

struct Estimate {
  Real value, error;
};

template <class Term>
Real sum_of(const Reals& line, Term term) {
  Real total = 0;
  for (const Real x : line) total += term(x);
  return total;
}

/// `share` is the relative error that a sum of this length may have.
Estimate variance(const Reals& line, Real share) {
  const Real n = line.size(), first = line[0];
  const Real mean = sum_of(line, [&](Real x) { return x - first; }) / n;
  const Real value =
      sum_of(line, [&](Real x) { return (x - first - mean) * (x - first - mean); }) / n;
  const Real drift = share * sum_of(line, [](Real x) { return std::abs(x); }) / n;
  return {value, 4 * share * (value + drift * drift)};
}

std::vector<Estimate> exponentials(Statistic which, const Reals& line, Real share, Real epsilon) {
  const bool has_nan = std::ranges::any_of(line, [](Real x) { return std::isnan(x); });
  const Real peak = has_nan ? NAN : std::ranges::max(line);
  if (!std::isfinite(peak))
    return which == Statistic::logsumexp ? std::vector<Estimate>{{peak, 0}}
                                         : std::vector<Estimate>(line.size(), {NAN, 0});
  // Rounding a difference is magnified by its size.
  const auto weigh = [&](Real x) -> Estimate {
    const Real weight = std::exp(x - peak);
    return {weight, weight == 0 ? 0 : weight * (share + epsilon * (peak - x))};
  };
  Reals others = line;
  others.erase(std::ranges::max_element(others));
  const Real rest = sum_of(others, [&](Real x) { return weigh(x).value; });
  const Real doubt = sum_of(others, [&](Real x) { return weigh(x).error; }) / (1 + rest);
  if (which == Statistic::logsumexp)
    return {{peak + std::log1p(rest), doubt + share * std::log1p(rest) + epsilon * std::abs(peak)}};
  std::vector<Estimate> result;
  for (const Real x : line) {
    const auto [weight, error] = weigh(x);
    result.push_back({weight / (1 + rest), (error + weight * (doubt + share)) / (1 + rest)});
  }
  return result;
}

std::vector<Estimate> of_line(Statistic which, const Reals& line, const Format& format) {
  const Real n = line.size(), share = std::min(format.epsilon() * (n + 8), 2e-5L);
  if (which == Statistic::mean) {
    return {{sum_of(line, [](Real x) { return x; }) / n,
             share * sum_of(line, [](Real x) { return std::abs(x); }) / n}};
  }
  if (which == Statistic::norm) {
    const Real length = std::sqrt(sum_of(line, [](Real x) { return x * x; }));
    return {{length, share * length}};
  }
  if (which == Statistic::var) return {variance(line, share)};
  if (which != Statistic::std) return exponentials(which, line, share, format.epsilon());
  const auto [value, error] = variance(line, share);
  return {{std::sqrt(value), std::sqrt(value) - std::sqrt(std::max<Real>(value - error, 0)) +
                                 std::sqrt(value + error) - std::sqrt(value)}};
}

}  // namespace

Tensor statistic(Statistic which, const Tensor& x, int axis) {
  const Tensor real = is_float(x.dtype) ? x : astype(x, float64);
  const Format format = format_of(real.dtype == float64 ? float64 : float32);
  const Lines lines(x.shape, axis);
  Tensor result{real.dtype, x.shape};
  if (which != Statistic::softmax) result.shape[axis] = 1;
  const Lines places(result.shape, axis);
  result.values.resize(product(result.shape));
  result.leeway.resize(result.size(), {1, 0});
  for (int64_t k = 0; k < lines.outer * lines.inner; ++k) {
    Reals line;
    for (int64_t step = 0; step < lines.length; ++step)
      line.push_back(real.values[lines.at(k / lines.inner, step, k % lines.inner)]);
    // Each term that underflows may be off by the least number.
    const Real floor = format.spacing(0) * (which == Statistic::logsumexp ? 2 + lines.length : 2);
    int64_t step = 0;
    for (const auto [value, error] : of_line(which, line, format)) {
      const int64_t place = places.at(k / lines.inner, step++, k % lines.inner);
      result.values[place] = rounded(value, real.dtype);
      if (!std::isfinite(value)) continue;
      result.leeway[place] = {rounded(value - error - floor, real.dtype),
                              rounded(value + error + floor, real.dtype)};
    }
  }
  if (which != Statistic::softmax) result.shape.erase(result.shape.begin() + axis);
  return result;
}

}  // namespace weft::oracle
