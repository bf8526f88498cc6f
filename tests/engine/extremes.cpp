// Results that are in range, though a step on the plain way to them is not.
#include <cfloat>
#include <cmath>
#include <limits>

#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

Array floats(const Values& values) { return array_of(values, {values.size()}, float32); }

TEST_CASE("extremes: a product with a 0 in it is 0, and one that is in range is found") {
  for (const DType dtype : {float32, float64}) {
    for (const int count : {64, 3000}) {
      CHECK(holds(arange(count).astype(dtype).prod(), {0}));
      CHECK(holds(arange(count).astype(dtype).cumprod().max(), {0}));
    }
  }
  CHECK(holds(floats({0x1p100, 0x1p100, 3, 0x1p-100, 0x1p-100}).prod(), {3}));
  CHECK(
      holds(tile(floats({0x1p100, 0x1p-100}), {600}).reshape({20, 3, 20}).prod({0, 2}), {1, 1, 1}));
  CHECK(holds(floats({0x1p-100, 0x1p100, 0x1p100, 0x1p-100}).cumprod(), {0x1p-100, 1, 0x1p100, 1}));
  const Array factors = concatenate({floats({0}), full({70'000}, 2, float32)});
  CHECK(holds(ones({2}, float32).at(zeros({70'001}, int32)).multiply(factors), {0, 1}));
}

TEST_CASE("extremes: sums and means whose partial sums overflow") {
  for (const auto& [dtype, most] : {std::pair(float32, 0x1p127), {float64, 0x1p1023}}) {
    const Array swing = array_of({-most, most, most, -most}, {4}, dtype);
    CHECK(holds(tile(swing, {64}).sum(), {0}));
    CHECK(holds(swing(slice(1, {})).sum(), {most}));
    CHECK(holds(tile(swing, {8}).cumsum()(slice(-4, {})), {-most, 0, most, 0}));
    CHECK(holds(full({100}, most, dtype).mean(), {most}));
    CHECK(holds(full({100}, most, dtype).var(), {0}));
    CHECK(holds(swing.std(), {most}));
  }
}

TEST_CASE_FIXTURE(OnCpu, "extremes: a scatter-add is finite where the serial loop is") {
  const Array values = tile(floats({0x1p127, 0x1p127, -0x1p127, -0x1p127}), {1 << 15});
  CHECK(holds(floats({-0x1p127, 5}).at(zeros({1 << 17}, int32)).add(values), {-0x1p127, 5}));
}

TEST_CASE("extremes: norms and deviations whose squares leave the range") {
  CHECK(holds(norm(floats({3e20, 4e20})), {5e20}, 1e-6));
  CHECK(holds(norm(floats({3e-30, 4e-30})), {5e-30}, 1e-6));
  CHECK(holds(norm(array({3e200, 4e200})), {5e200}, 1e-15));
  CHECK(holds(floats({1e-30, 3e-30}).std(), {1e-30}, 1e-6));
}

TEST_CASE("extremes: logsumexp keeps a small term") {
  CHECK(holds(logsumexp(floats({0, -18})), {1.52299796e-8}, 1e-6));
  CHECK(holds(logsumexp(floats({-INFINITY, -INFINITY})), {-INFINITY}));
}

TEST_CASE("extremes: the sum of half a million numbers and as many zeros never falls") {
  const Array x = where(uniform({1 << 20}) < 0.5, 0, uniform({1 << 20}, 1)).eval();
  const Array rise = diff(x.cumsum().eval());
  CHECK(holds(count_nonzero(where(x(slice(1, {})) == 0, rise != 0, rise < 0)), {0}));
}

TEST_CASE("extremes: linspace spans the whole range") {
  CHECK(holds(linspace(-DBL_MAX, DBL_MAX, 3, float64), {-DBL_MAX, 0, DBL_MAX}));
}

TEST_CASE("extremes: a bound or a shift keeps all of its 64 bits") {
  constexpr std::uint64_t top = std::uint64_t{1} << 63, most = ~std::uint64_t{0};
  const Array key = random::key(0);
  const auto share_above = [](const Array& x, auto limit) {
    return (x > limit).mean().template item<double>();
  };
  CHECK(share_above(random::integers(key, 0, most, {1000}, uint64), top) ==
        doctest::Approx(0.5).epsilon(0.1));
  CHECK(share_above(random::integers(key, most - 9, most, {1000}, uint64), most - 10) == 1);
  CHECK(share_above(random::integers(key, std::numeric_limits<int64_t>::min(), top, {1000}, int64),
                    0) == doctest::Approx(0.5).epsilon(0.1));
  CHECK(error_of([&] {
          return random::integers(key, 0, most, {1}, int64);
        }).starts_with("DTypeError"));
  CHECK(holds(roll(arange(3), most), {0, 1, 2}));
}

}  // namespace
}  // namespace weft::test
