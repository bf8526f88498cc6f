// Random arrays: the cipher, the streams that are promised not to change, and the distributions.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using std::uint64_t;

uint64_t threefry(uint64_t key, uint64_t counter) {
  return random::fold_in(random::key(key), counter).item<uint64_t>();
}

// The known answers that come with the Random123 library, with the first word in the low half.
TEST_CASE("the hash is Threefry-2x32 with 20 rounds") {
  CHECK(threefry(0, 0) == 0x99ba4efe'6b200159);
  CHECK(threefry(~uint64_t{0}, ~uint64_t{0}) == 0xbb002be7'1cb996fc);
  CHECK(threefry(0x03707344'13198a2e, 0x85a308d3'243f6a88) == 0x483df7a0'c4923a9c);
}

TEST_CASE("each element is the documented function of its key and position") {
  constexpr uint64_t seed = 42;
  constexpr int64_t count = 37, least = std::numeric_limits<int64_t>::min(), most = 1LL << 62;
  const Array key = random::key(seed);
  const auto singles = random::uniform(key, count, float32).to_vector<double>();
  const auto doubles = random::uniform(key, {count, 1}, float64).to_vector<double>();
  const auto normals = random::normal(key, count, float64).to_vector<double>();
  const auto coins = random::bernoulli(key, 0.25, count).to_vector<bool>();
  const auto dice = random::integers(key, -3, 1000, count, int16).to_vector<int64_t>();
  const auto wide = random::integers(key, least, most, count, int64).to_vector<int64_t>();
  const Arrays keys = random::split(key, count);
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t a = threefry(seed ^ 0x3c6ef372fe94f82a, i);
    const uint64_t b = threefry(seed ^ 0xdaa66d2c7ddf743f, i);
    CHECK(keys[i].item<uint64_t>() == threefry(seed ^ 0x9e3779b97f4a7c15, i));
    CHECK(singles[i] == std::ldexp(static_cast<std::uint32_t>(a) >> 8, -24));
    CHECK(doubles[i] == std::ldexp(a >> 11, -53));
    CHECK(normals[i] == doctest::Approx(std::sqrt(-2 * std::log(1 - doubles[i])) *
                                        std::cos(2 * M_PI * std::ldexp(b >> 11, -53))));
    CHECK(coins[i] == (doubles[i] < 0.25));
    CHECK(dice[i] == static_cast<int64_t>(__uint128_t{a} * 1003 >> 64) - 3);
    const __uint128_t range = uint64_t{3} << 62;
    CHECK(wide[i] == static_cast<int64_t>(((a * range + (b * range >> 64)) >> 64) + least));
  }
}

TEST_CASE("an element is the same in a long array, in a part of one, and under a reduction") {
  const Array key = random::key(3);
  const auto draw = [&](const Shape& shape) {
    return random::integers(key, 0, 1000, shape, int32);
  };
  const Values all = draw(5'000'011).to_vector<double>();
  for (const int64_t count : {1, 15, 16, 17, 33, 100}) {
    CHECK(holds(draw(count), {all.begin(), all.begin() + count}));
    CHECK(holds(draw(all.size())[slice(-count, {})], {all.end() - count, all.end()}));
  }
  const Array stored = array_of({all.begin(), all.begin() + 37 * 150}, {37, 150}, int32);
  CHECK(identical(draw({37, 150}).transpose(), stored.transpose()));
  CHECK(identical(draw({37, 150}).sum(0), stored.sum(0)));
  CHECK(identical(draw({37, 150}).max(1), stored.max(1)));
  CHECK(identical(draw({37, 150}).cumsum(0), stored.cumsum(0)));
  CHECK(identical(draw({37, 150}).cumsum(1), stored.cumsum(1)));
  CHECK(identical(bincount(draw(37 * 150)), bincount(stored.flatten())));
  CHECK(identical(stored[draw({37, 150}) < 500], stored[stored < 500]));
}

TEST_CASE("the distributions have their moments and their bounds") {
  constexpr int64_t count = 1 << 18;
  const Array key = random::key(7);
  const auto mean = [](const Array& x) { return x.astype(float64).mean().item<double>(); };
  for (const DType dtype : {float16, bfloat16, float32, float64}) {
    CAPTURE(dtype);
    const Array u = random::uniform(key, count, dtype).eval();
    CHECK(u.dtype() == dtype);
    CHECK(mean((u >= 0) & (u < 1)) == 1);
    CHECK(std::abs(mean(u) - 0.5) < 0.005);
    const Array z = random::normal(key, count, dtype).eval().astype(float64);
    CHECK(std::abs(mean(z)) < 0.01);
    CHECK(std::abs(mean(z * z) - 1) < 0.015);
    CHECK(std::abs(mean(z.square().square()) - 3) < 0.1);
  }
  const Array coins = random::bernoulli(key, array({0., 0.1, 1.}), {count, 3});
  CHECK(holds(coins.mean(0), {0, 0.1, 1}, 0.03));
  CHECK(holds(bincount(random::integers(key, 1, 5, count, uint8)) * 4 / count, {0, 1, 1, 1, 1},
              0.02));
  const Array order = random::permutation(key, 1000);
  CHECK(identical(order.sort(), arange(1000)));
  CHECK(mean(order == arange(1000)) < 0.01);
  CHECK(random::permutation(key, 0).size() == 0);
}

TEST_CASE("a random array fuses into its consumer, and a new key needs no new kernel") {
  const Array x = uniform({512, 300});
  const auto dropout = [&](int step) {
    const Array key = random::fold_in(random::key(1), step);
    return cost_of([&] { where(random::bernoulli(key, 0.5, x.shape()), x, 0).sum(1).eval(); });
  };
  const Cost first = dropout(0);
  CHECK(first.kernels_run == 1);
  CHECK(first.peak_bytes < 64 * kib);
  CHECK(dropout(1).kernels_made == 0);
}

TEST_CASE("bad arguments to random are refused") {
  const Array key = random::key(0);
  CHECK(error_of([&] { return random::uniform(array(1), 2, float32); }) ==
        "DTypeError: random::uniform: the key is int32, not uint64; make one with random::key");
  CHECK(error_of([&] { return random::split(stack({key, key})); }) ==
        "ShapeError: random::split: the key has shape (2,), not ()");
  CHECK(error_of([&] { return random::normal(key, 2, int32); }) ==
        "DTypeError: random::normal: makes floats, not int32");
  CHECK(error_of([&] { return random::fold_in(key, 0.5); }) ==
        "DTypeError: random::fold_in: takes an integer, not float64");
  CHECK(error_of([&] { return random::bernoulli(key, 1.5, 2); }) ==
        "ValueError: random::bernoulli: the probability 1.5 is not from 0 to 1");
  CHECK(error_of([&] { return random::integers(key, 3, 3, 2, int32); }) ==
        "ValueError: random::integers: [3, 3) is empty");
  CHECK(error_of([&] { return random::integers(key, 0, 257, 2, uint8); }) ==
        "DTypeError: random::integers: the number 256 does not fit uint8");
  CHECK_THROWS_AS(std::ignore = random::bernoulli(key, ones(3, float32), 2), ShapeError);
  CHECK_THROWS_AS(std::ignore = random::uniform(key, -1, float32), ShapeError);
}

}  // namespace
}  // namespace weft::test
