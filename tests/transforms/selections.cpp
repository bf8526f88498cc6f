// Gradients where a slope is infinite, undefined or lost to rounding.
#include <cmath>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Function = std::function<Array(const Array&)>;

Array floats(const Values& values) { return array_of(values, {values.size()}, float32); }

Array gradient(const Function& f, const Array& x) {
  return grad([&](const Array& y) { return f(y).sum(); })(x);
}

TEST_CASE("selections: an element that was not selected adds exactly 0, in each mode and order") {
  const Array x = floats({0, 2}), one = array({1});
  const std::vector<Function> second_logarithm{
      [](const Array& y) { return where(y > 0, log(y), 0); },
      [](const Array& y) { return where(y <= 0, 0, 2 * log(sqrt(y))); },
      [](const Array& y) { return log(y)[1]; },
      [](const Array& y) { return log(y)(slice(1, {})); },
      [&](const Array& y) { return log(y).take(one); },
      [](const Array& y) { return log(y).at(0).set(0); },
      [](const Array& y) { return log(y).at(y == 0).set(0); },
      [&](const Array& y) { return zeros({2}, float32).at(tile(one, {2})).set(log(y)); },
      [&](const Array& y) {
        return zeros({2}, float32).at(array({5, 0})).bounds(Bounds::drop).add(log(y));
      },
      [](const Array& y) { return zeros({2}, float32).at(array({0, 1})).add(log(y))[1]; },
      [](const Array& y) { return maximum(log(y), 0); },
      [](const Array& y) { return log(y).clip(0, 9); },
      [](const Array& y) { return log(y).max(); },
      [](const Array& y) { return log(y).sort()[-1]; },
      [](const Array& y) { return log(y).flip().cumsum()[0]; },
      [](const Array& y) { return log(y).flip().cumprod()[0]; },
      [](const Array& y) { return stack({log(y), y}).transpose().flatten()[2]; },
      [](const Array& y) { return roll(log(y), 1)[0]; },
      [](const Array& y) { return log(y)(slice(), newaxis).broadcast_to({2, 4}).mean(1)[1]; },
      [](const Array& y) { return logsumexp(log(y)(slice(), newaxis), 1)[1]; },
  };
  for (const Function& f : second_logarithm) {
    CAPTURE(&f - second_logarithm.data());
    const Function total = [&](const Array& y) { return f(y).sum(); };
    CHECK(holds(grad(total)(x), {0, 0.5}, 1e-6));
    CHECK(holds(compile(grad(total))(x), {0, 0.5}, 1e-6));
    CHECK(holds(grad(compile(total))(x), {0, 0.5}, 1e-6));
    CHECK(holds(jvp(total, x, ones_like(x)).second, {0.5}, 1e-6));
    CHECK(holds(gradient(grad(total), x), {0, -0.25}, 1e-6));
  }
  CHECK(holds(gradient([](const Array& y) { return log(y)[y > 0]; }, x), {0, 0.5}));
}

TEST_CASE("selections: a selected element keeps its infinite slope, even under a cotangent of 0") {
  const Array x = floats({0, 4});
  CHECK(holds(isnan(gradient([](const Array& y) { return sqrt(y).square(); }, x)), {1, 0}));
  CHECK(holds(isnan(gradient([](const Array& y) { return where(y < 9, sqrt(y), 0) * y; }, x)),
              {1, 0}));
  CHECK(
      holds(gradient([](const Array& y) { return sqrt(y)[1] + sqrt(y)[0]; }, x), {INFINITY, 0.25}));
}

TEST_CASE("selections: what was not selected does not reach a shared weight") {
  const Array data = floats({NAN, 3});
  CHECK(holds(
      gradient([&](const Array& w) { return where(isnan(data), 0, w * data); }, floats({1})), {3}));
  for (const int side : {3, 40}) {
    const Array rows = ones({side, side}, float32).at(1).set(NAN), kept = !isnan(rows.sum(1));
    const Array slopes =
        gradient([&](const Array& w) { return matmul(rows, w)[kept]; }, uniform({side, side}));
    CHECK(holds(slopes, Values(side * side, side - 1)));
  }
  const Array table = floats({0, 0, 1, 4}).reshape({2, 2});
  CHECK(holds(gradient([](const Array& y) { return sqrt(y)[array({1, 1})]; }, table),
              {0, 0, 1, 0.5}));
}

TEST_CASE("selections: a branch of logsumexp that does not count adds nothing") {
  const Array x = array({{-HUGE_VAL, -HUGE_VAL}, {0.0, 0.0}});
  CHECK(holds(gradient([](const Array& y) { return logsumexp(logsumexp(y, 1)); }, x),
              {0, 0, 0.5, 0.5}));
  CHECK(
      holds(gradient([](const Array& y) { return logsumexp(y); }, floats({INFINITY, 1})), {1, 0}));
}

TEST_CASE("slopes: a kink has the subgradient 0") {
  const Array origin = zeros({3}, float32);
  CHECK(holds(gradient([](const Array& y) { return norm(y); }, origin), {0, 0, 0}));
  CHECK(holds(gradient([](const Array& y) { return y.std(); }, origin + 0.1), {0, 0, 0}));
  CHECK(
      holds(gradient([](const Array& y) { return hypot(y, y) + atan2(y, y); }, origin), {0, 0, 0}));
}

TEST_CASE("slopes: none is computed from a result that has rounded") {
  const double small = 1.52299796e-8;
  CHECK(holds(gradient([](const Array& y) { return sigmoid(y); }, floats({18})), {small}, 1e-6));
  CHECK(holds(gradient([](const Array& y) { return tanh(y); }, floats({9})), {4 * small}, 1e-6));
  const Function first_weight = [](const Array& y) { return softmax(y)[0]; };
  const Array x = floats({0, -18});
  CHECK(holds(gradient(first_weight, x), {small, -small}, 1e-6));
  CHECK(holds(jvp(first_weight, x, floats({1, 0})).second, {small}, 1e-6));
  CHECK(holds(
      gradient(
          [](const Array& y) { return grad([](const Array& z) { return logsumexp(z); })(y)[0]; },
          x),
      {small, -small}, 1e-6));
}

TEST_CASE("slopes: those of products, norms and deviations stay in range") {
  Values of_zero(64);
  of_zero[0] = INFINITY;
  const Array counting = arange(64).astype(float32);
  CHECK(holds(gradient([](const Array& y) { return y.prod(); }, counting), of_zero));
  CHECK(holds(gradient([](const Array& y) { return y.cumprod(); }, counting), of_zero));
  CHECK(holds(
      gradient([](const Array& y) { return ones({1}, float32).at(zeros({64}, int32)).multiply(y); },
               counting),
      of_zero));
  const Array swings = floats({0x1p-100, 0x1p-100, 0x1p100, 0x1p100});
  CHECK(holds(gradient([](const Array& y) { return y.prod(); }, swings),
              {0x1p100, 0x1p100, 0x1p-100, 0x1p-100}));
  for (const double size : {1e-30, 1e30}) {
    CHECK(holds(gradient([](const Array& y) { return norm(y); }, floats({3 * size, 4 * size})),
                {0.6, 0.8}, 1e-6));
    CHECK(holds(gradient([](const Array& y) { return y.std(); }, floats({size, 3 * size})),
                {-0.5, 0.5}, 1e-6));
    CHECK(holds(gradient([](const Array& y) { return y.var(); }, floats({size, 3 * size})),
                {-size, size}, 1e-6));
  }
}

}  // namespace
}  // namespace weft::test
