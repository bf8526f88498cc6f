#include "runtime/fourier/tables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace weft::runtime::fourier {

Roots::Roots(std::int64_t n)
    : n_(n), shift_(static_cast<int>(std::bit_width(std::uint64_t(n))) / 2) {
  const auto root = [n](std::int64_t k) {
    return std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n);
  };
  for (std::int64_t k = 0; k < std::int64_t{1} << shift_; ++k) fine_.push_back(root(k));
  for (std::int64_t k = 0; k < n; k += std::ssize(fine_)) coarse_.push_back(root(k));
}

std::complex<double> Roots::operator[](std::int64_t k) const {
  if (k == 0 || 2 * k == n_) return k == 0 ? 1 : -1;
  if (4 * k == n_ || 4 * k == 3 * n_) return {0, 4 * k == n_ ? -1.0 : 1.0};
  const auto a = coarse_[k >> shift_], b = fine_[k & (fine_.size() - 1)];
  return {static_cast<double>(a.real() * b.real() - a.imag() * b.imag()),
          static_cast<double>(a.real() * b.imag() + a.imag() * b.real())};
}

template <class T>
Butterflies<T> butterflies_for(std::int64_t length) {
  const Roots roots(length);
  Butterflies<T> plan{length, {}, {0}};
  for (std::int64_t rest = length; rest > 1;) {
    const int twos = std::countr_zero(std::uint64_t(rest));
    int radix = twos == 0 ? 3 : twos == 1 ? 2 : twos == 2 || twos == 4 ? 4 : 8;
    while (rest % radix != 0) radix += 2;
    auto& stage =
        plan.stages.emplace_back(typename Butterflies<T>::Stage{radix, rest / radix, {}, {}});
    for (std::int64_t j = 0; j < stage.gap; ++j) {
      for (int k = 1; k < radix; ++k) {
        const std::complex<T> w(roots[j * k * (length / rest)]);
        stage.twiddles.push_back({{w.real(), w.real()}, {-w.imag(), w.imag()}});
      }
    }
    const std::size_t known = plan.places.size();
    plan.terms.resize(stage.gap == 1 ? known : 0);
    for (std::size_t j = 0; j < plan.terms.size(); ++j)
      plan.terms[plan.places[j] / radix] = static_cast<std::int32_t>(j);
    for (int k = 0; k < radix; ++k) {
      stage.roots.emplace_back(roots[k * (length / radix)]);
      for (std::size_t j = 0; k > 0 && j < known; ++j)
        plan.places.push_back(static_cast<std::int32_t>(plan.places[j] + k * stage.gap));
    }
    rest = stage.gap;
  }
  return plan;
}

template Butterflies<float> butterflies_for(std::int64_t);
template Butterflies<double> butterflies_for(std::int64_t);

// The choice must not depend on the processor, so it is made for the widest vectors, of 8 lanes.
std::int64_t best_width(std::int64_t length) {
  if (length <= 256) return 1;
  const auto waste = [](std::int64_t side) {
    return static_cast<double>((side + 7) & ~7) / static_cast<double>(side) +
           (side % 8 != 0 ? 0.1 : 0);
  };
  std::int64_t best = 1;
  double least = 1e9;
  for (std::int64_t width = 2; width * width <= length; ++width) {
    if (length % width != 0) continue;
    const double cost =
        waste(width) + waste(length / width) + 0.05 * std::log2(length / width / width + 1);
    if (cost < least) least = cost, best = width;
  }
  return best;
}

std::int64_t next_fast_length(std::int64_t least) {
  std::int64_t best = 64 * least;
  for (std::int64_t fives = 64; fives < best; fives *= 5) {
    for (std::int64_t odd = fives; odd < best; odd *= 3) {
      std::int64_t length = odd;
      while (length < least) length *= 2;
      best = std::min(best, length);
    }
  }
  return best;
}

}  // namespace weft::runtime::fourier
