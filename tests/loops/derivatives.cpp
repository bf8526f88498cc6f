// Derivatives through loops and branches.
#include <cmath>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Pair = std::pair<Array, Array>;

Array power(const Array& x, int exponent) {
  const auto step = [&](const Pair& s) { return Pair(s.first + 1, s.second * x); };
  return while_loop([&](const Pair& s) { return s.first < exponent; }, step,
                    Pair(array(0), ones_like(x)))
      .second;
}

TEST_CASE("a while loop has derivatives of any order, in either mode") {
  const auto f = [](const Array& x) { return power(x, 5); };
  const Array two = array(2.0), one = array(1.0);
  CHECK(holds(grad(f)(two), {80}));
  CHECK(holds(grad(grad(f))(two), {160}));
  CHECK(holds(jvp(grad(f), two, one).second, {160}));
  CHECK(holds(grad([&](const Array& x) { return jvp(f, x, one).second; })(two), {160}));
  const auto counted = [](const Array& x) {
    return fori_loop(1, 5, [&](const Array& /*i*/, const Array& y) { return y * x; }, x);
  };
  CHECK(holds(grad(grad(grad(counted)))(two), {240}));
  CHECK(holds(grad([](const Array& x) { return power(x, 0); })(two), {0}));
}

TEST_CASE_FIXTURE(OnCpu, "a loop of unknown length is undone from checkpoints, however long") {
  for (const int steps : {127, 128, 129, 257, 16'384, 16'500, 2'000'003}) {
    CAPTURE(steps);
    const double x = 1 + 1.0 / steps;
    CHECK(holds(grad([&](const Array& y) { return power(y, steps); })(array(x)),
                {steps * std::pow(x, steps - 1)}, 1e-8));
  }
}

TEST_CASE("what is not selected adds nothing, from one step to the next or across a branch") {
  const auto root_if_positive = [](const Array& x) {
    return cond(x.min() > 0, [&] { return sqrt(x); }, [&] { return 3 * x; }).sum();
  };
  for (const int64_t n : {1, 100}) {
    CHECK(holds(grad(root_if_positive)(full({n}, -1, float64)).max(), {3}));
    CHECK(holds(grad(root_if_positive)(full({n}, 4, float64)).max(), {0.25}));
  }
  const auto roots = [](const Array& x) {
    return fori_loop(0, 2, [](const Array& /*i*/, const Array& y) { return sqrt(y); }, x);
  };
  const Array x = array({0.0, 16.0});
  CHECK(holds(grad([&](const Array& y) { return roots(y)[1]; })(x), {0, 1.0 / 32}));
  const auto doubled = [](const Array& /*i*/, const Array& y) { return y + y; };
  CHECK(
      holds(grad([&](const Array& y) { return fori_loop(0, 3, doubled, sqrt(y))[1]; })(x), {0, 1}));
}

TEST_CASE("a random draw is the same when its step is taken again") {
  const auto walk = [](const Array& x) {
    const auto step = [](const Array& i, const Array& y) {
      return y * (random::uniform(random::fold_in(random::key(1), i), {5}, float64) + 0.5);
    };
    return fori_loop(0, 20, step, x).sum();
  };
  const auto [value, slope] = value_and_grad(walk)(ones({5}, float64));
  CHECK(allclose(slope.sum(), value, 1e-12));
}

TEST_CASE("custom derivatives hold inside a loop, and under vmap") {
  const auto scaled =
      custom_vjp([](const Array& x, const Array& w) { return x * w; },
                 [](const Array& x, const Array& w) { return std::pair(x * w, x); },
                 [](const Array& x, const Array& g) { return Pair(10 * g, g * x); });
  const Array x = array({1.0, 2.0, 3.0}), w = array(2.0);
  CHECK(holds(grad([&](const Array& y) {
                return fori_loop(
                    0, 2, [&](const Array& /*i*/, const Array& z) { return scaled(z, w); }, y);
              })(w),
              {100}));
  const Arrays slopes =
      grad([&](const Array& y, const Array& v) { return vmap(scaled, {0, {}})(y, v).sum(); },
           {0, 1})(x, w);
  CHECK(holds(slopes[0], {10, 10, 10}));
  CHECK(holds(slopes[1], {6}));
}

}  // namespace
}  // namespace weft::test
