// Roots of unity, and the order of a transform's stages.
#pragma once

#include "runtime/fourier/lanes.hpp"

namespace weft::runtime::fourier {

/// `exp(-2 pi i k / n)`, from two short tables in extended precision. It is exact on the axes.
class Roots {
 public:
  explicit Roots(std::int64_t n);

  /// For `k` in [0, n).
  std::complex<double> operator[](std::int64_t k) const;

 private:
  std::int64_t n_;
  int shift_;
  std::vector<std::complex<long double>> coarse_, fine_;
};

/// For a smooth length.
template <class T>
Butterflies<T> butterflies_for(std::int64_t length);

/// The length of the rows of the matrix as which a smooth line is best seen, or 1 for a short one.
std::int64_t best_width(std::int64_t length);

/// The first length from `least` on that is a multiple of 64 with no prime factor over 5.
std::int64_t next_fast_length(std::int64_t least);

}  // namespace weft::runtime::fourier
