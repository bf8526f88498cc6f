// Comparing arrays on the host.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>

#include <weft/weft.hpp>

namespace weft::test {

using Z = std::complex<double>;

inline std::vector<Z> numbers_in(const Array& x) { return x.to_vector<Z>(); }

/// A real dtype takes the real parts.
inline Array array_of(std::span<const Z> numbers, const Shape& shape, DType dtype) {
  if (detail::is_complex(dtype)) return array(numbers, shape, dtype);
  std::vector<double> parts;
  for (const Z z : numbers) parts.push_back(z.real());
  return array(parts, shape, dtype);
}

/// The greatest error, over the greatest finite magnitude wanted or `floor`. It is infinite where
/// shapes, NaNs or infinities differ.
inline double error_of(const Array& found, const Array& wanted, double floor = 1) {
  if (found.shape() != wanted.shape()) return HUGE_VAL;
  const std::vector<Z> a = numbers_in(found), b = numbers_in(wanted);
  double worst = 0, size = floor;
  for (std::size_t k = 0; k < a.size(); ++k) {
    if (std::isfinite(std::abs(b[k]))) size = std::max(size, std::abs(b[k]));
    if (a[k] == b[k] || (std::isnan(std::abs(a[k])) && std::isnan(std::abs(b[k])))) continue;
    worst = std::isnan(std::abs(a[k] - b[k])) ? HUGE_VAL : std::max(worst, std::abs(a[k] - b[k]));
  }
  return worst == 0 ? 0 : worst / size;
}

inline Array adjoint(const Array& a) { return conj(matrix_transpose(a)); }

/// Normal numbers, evaluated.
inline Array noise(const Shape& shape, DType dtype, int seed = 0) {
  const auto part = [&](int k) {
    return random::normal(random::key(2 * seed + k), shape, float64);
  };
  return astype(detail::is_complex(dtype) ? make_complex(part(0), part(1)) : part(0), dtype).eval();
}

}  // namespace weft::test
