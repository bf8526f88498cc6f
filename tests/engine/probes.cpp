#include "tests/engine/probes.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <thread>

#include "tests/engine/dtypes.hpp"

namespace weft::test {
namespace {

int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

// Widening keeps floats apart, -0 and 0 too.
std::vector<std::uint64_t> widened_bits(const Array& x) {
  if (!is_floating(x.dtype())) return x.eval().to_vector<std::uint64_t>();
  const Values values = x.eval().to_vector<double>();
  std::vector<std::uint64_t> bits(values.size());
  if (!bits.empty()) std::memcpy(bits.data(), values.data(), values.size() * sizeof(double));
  return bits;
}

}  // namespace

Values whole_numbers(int64_t count, int64_t low, int64_t high, int seed) {
  // Knuth's linear congruential generator, of which the high bits are good. The standard engines
  // take several times as long in an unoptimised build.
  std::uint64_t state = 0x9e3779b97f4a7c15 * (seed + 1);
  Values values(count);
  for (double *value = values.data(), *end = value + count; value != end; ++value) {
    state = state * 6364136223846793005 + 1442695040888963407;
    *value = static_cast<double>(low + static_cast<int64_t>(state >> 32) % (high - low));
  }
  return values;
}

Array array_of(const Values& values, const Shape& shape, DType dtype) {
  return array(values, shape, dtype).eval();
}

Array random_positions(const Shape& shape, int64_t extent, int seed) {
  return array_of(whole_numbers(element_count(shape), 0, extent, seed), shape, int32);
}

Array uniform(const Shape& shape, int seed, DType dtype) {
  constexpr int prime = 16'777'213;  // below 2^24, so that no quotient rounds up to 1 in float32
  const Array numerators = array(whole_numbers(element_count(shape), 0, prime, seed), shape);
  return (numerators / prime).astype(dtype).eval();
}

doctest::String toString(const Verdict& verdict) {  // NOLINT(readability-identifier-naming)
  return verdict.fault.c_str();
}

Verdict holds(const Array& x, const Values& expected, double relative) {
  const Values values = x.eval().to_vector<double>();
  if (values.size() != expected.size()) {
    return {fmt::format("{} elements, not {}", values.size(), expected.size())};
  }
  const double* got = values.data();
  const double* want = expected.data();
  for (std::size_t i = 0, n = values.size(); i < n; ++i) {
    if (got[i] == want[i] || std::abs(got[i] - want[i]) <= relative * std::abs(want[i])) continue;
    return {fmt::format("element {} of {} is {}, not {}", i, x.shape(), got[i], want[i])};
  }
  return {};
}

Verdict identical(const Array& a, const Array& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) {
    return {fmt::format("{} {} and {} {}", a.dtype(), a.shape(), b.dtype(), b.shape())};
  }
  const std::vector<std::uint64_t> first = widened_bits(a);
  const std::vector<std::uint64_t> second = widened_bits(b);
  if (first == second) return {};
  const auto i = std::ranges::mismatch(first, second).in1 - first.begin();
  return {fmt::format("element {} of {} is {} in one and {} in the other", i, a.shape(),
                      a.to_vector<double>()[i], b.to_vector<double>()[i])};
}

Cost cost_of(const std::function<void()>& work) {
  reset_stats();
  const int64_t live = stats().bytes_live;
  work();
  const Stats after = stats();
  return {after.kernels_run, after.kernels_compiled + after.kernels_loaded,
          after.bytes_peak - live};
}

ScopedThreads::~ScopedThreads() {
  const char* setting = std::getenv("WEFT_THREADS");
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  set_threads(std::max(1, setting ? std::atoi(setting) : std::min(cores, 8)));
}

}  // namespace weft::test
