// Fourier transforms at each kind of length and layout, against direct sums.
#include <numbers>

#include <doctest/doctest.h>

#include "tests/toolbox/compare.hpp"

namespace weft::test {
namespace {

/// The error in some of the terms along the middle axis of three, over the size of a typical one.
double error_in_terms(const Array& x, const Array& y) {
  const std::vector<Z> given = numbers_in(x), found = numbers_in(y);
  const std::int64_t n = x.shape(1), inner = x.shape(2), size = y.size();
  std::vector<std::complex<long double>> roots;
  for (std::int64_t k = 0; k < n; ++k)
    roots.push_back(std::polar(1.0L, -2 * std::numbers::pi_v<long double> * k / n));
  double worst = 0;
  for (std::int64_t sample = 0; sample < std::min(size, 4 + 40'000 / n); ++sample) {
    const std::int64_t place = size - 1 - sample * 1'000'003 % size, k = place / inner % y.shape(1);
    const Z* const line = &given[place / inner / y.shape(1) * n * inner + place % inner];
    std::complex<long double> sum;
    for (std::int64_t j = 0; j < n; ++j)
      sum += roots[j * k % n] * std::complex<long double>(line[j * inner]);
    worst = std::max(std::abs(Z(sum) - found[place]), worst);
  }
  return worst / std::sqrt(n);
}

TEST_CASE("fft: every kind of length and layout") {
  std::vector<Shape> shapes{{3, 1024, 1},   {1, 65'536, 1},      {9, 20'000, 1}, {1, 10'007, 1},
                            {2, 16'418, 1}, {1, 3 * 61 * 59, 1}, {700, 64, 1},   {2, 1000, 13},
                            {1, 128, 300},  {2, 67, 9},          {1, 9000, 4},   {3, 30, 2}};
  for (const int n : {1, 2, 3, 4, 5, 7, 8, 11, 16, 18, 32, 49, 61, 67, 134, 256, 257, 260, 514})
    shapes.push_back({11, n, 1});
  for (const DType dtype : {complex64, complex128}) {
    // One draw serves every shape, so that few kernels are compiled.
    const std::vector<Z> numbers = numbers_in(noise({200'000}, dtype));
    const double bound = 25 * finfo(dtype).eps;
    for (const Shape& shape : shapes) {
      INFO(fmt::format("{} in {}", shape, dtype));
      const std::span own(numbers.data(), shape[0] * shape[1] * shape[2]);
      const Array z = array_of(own, shape, dtype),
                  x = array_of(own, shape, detail::real_dtype(dtype));
      const Array terms = fft::fft(z, {}, 1).eval(), half = fft::rfft(x, {}, 1).eval();
      CHECK(error_in_terms(z, terms) < bound);
      CHECK(error_in_terms(x, half) < bound);
      CHECK(error_of(fft::ifft(terms, {}, 1), z) < bound);
      CHECK(error_of(fft::irfft(half, shape[1], 1), x) < bound);
    }
  }
}

TEST_CASE("fft: bad arguments") {
  const Array x = ones({4}, float32);
  CHECK_THROWS_AS((void)fft::fft(x, 0), ValueError);
  CHECK_THROWS_AS((void)fft::fft(x, {}, 1), ShapeError);
  CHECK_THROWS_AS((void)fft::irfft(x[slice(0, 1)]), ValueError);
  CHECK_THROWS_AS((void)fft::rfft(astype(x, complex64)), DTypeError);
  CHECK_THROWS_AS((void)fft::fftn(x, {2, 2}, 0), ShapeError);
  CHECK(fft::rfft(zeros({0, 4}, float32)).shape() == Shape{0, 3});
}

}  // namespace
}  // namespace weft::test
