// What staged loops cost, in kernels, plans and memory.
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Pair = std::pair<Array, Array>;

Array diffuse(const Array& /*i*/, const Array& u) {
  return 0.25 * (roll(u, 1) + roll(u, -1)) + 0.5 * u;
}

TEST_CASE("a loop that is independent along an axis is one kernel") {
  const Array c = uniform({300, 200}), x = uniform({300, 200}, 1);
  const auto sweep = [&](const Array& i, const Array& y) { return y.at(i).add(c[i] * y[i - 1]); };
  CHECK(explain({fori_loop(1, 300, sweep, x)}).find(": loop\n") != std::string::npos);

  const auto root = [](const Array& a) {
    return while_loop([&](const Array& r) { return abs(r * r - a) > 1e-6 * a; },
                      [&](const Array& r) { return 0.5 * (r + a / r); }, a + 1);
  };
  const Array squares = (x.flatten() + 0.5).eval(), roots = vmap(root)(squares);
  CHECK(cost_of([&] { roots.eval(); }).kernels_run <= 4);
  CHECK(allclose(roots, sqrt(squares)));

  const Array ten = uniform({10});
  CHECK(cost_of([&] { fori_loop(0, 20'000, diffuse, ten).eval(); }).kernels_run <= 2);
}

TEST_CASE_FIXTURE(OnCpu, "small steps run inside generated code") {
  const Array u = uniform({1000});
  CHECK(cost_of([&] { fori_loop(0, 5000, diffuse, u).eval(); }).kernels_run <= 2);
  const Array a = uniform({50, 50});
  const auto row = [&](const Array& i, const Array& x) {
    return x.at(i).set(1 - dot(a(i, slice(0, i)), x(slice(0, i))) / 50);
  };
  CHECK(cost_of([&] { fori_loop(0, 50, row, u(slice(0, 50))).eval(); }).kernels_run <= 2);
}

TEST_CASE_FIXTURE(OnCpu,
                  "a costly field that is made from coordinates is computed before the loop") {
  const Array axis = arange(300).astype(float32), u = uniform({300, 300});
  const auto stored_for = [&](const Array& field) {
    const auto step = [&](const Array& i, const Array& x) { return diffuse(i, x) * field; };
    return cost_of([&] { fori_loop(0, 3, step, u).eval(); }).peak_bytes;
  };
  const Array column = axis(slice(), newaxis);
  CHECK(stored_for(hypot(column, axis)) - stored_for(column + axis) > 300'000);
}

TEST_CASE_FIXTURE(OnCpu, "the number of steps makes no new kernel, and few plans") {
  const Array u = uniform({777});
  const auto slope = [&](int steps) { return fori_loop(0, steps, diffuse, u).eval(); };
  slope(3);
  const int64_t plans = stats().plans_made;
  CHECK(cost_of([&] {
          for (int steps = 4; steps < 40; ++steps) slope(steps);
        }).kernels_made == 0);
  CHECK(stats().plans_made - plans <= 2);
}

TEST_CASE_FIXTURE(OnCpu, "a step that updates a row costs a row, and so does its gradient") {
  constexpr int64_t n = 1024, bytes = n * n * 8;
  const auto fill = [](const Array& a) {
    return fori_loop(
        1, n, [](const Array& i, const Array& x) { return x.at(i).set(sin(roll(x[i - 1], 1))); },
        a);
  };
  Array a = uniform({n, n}, 0, float64);
  // A copy of the state for each step would take 8 GiB, or else time to match.
  const Cost backward =
      cost_of([&] { grad([&](const Array& x) { return fill(x)[-1].sum(); })(a).eval(); });
  CHECK(backward.peak_bytes < 5 * bytes);
  a = fill(a);
  CHECK(cost_of([&] { a.eval(); }).peak_bytes < bytes / 8);
}

TEST_CASE_FIXTURE(OnCpu, "an inner loop adds to the gradient of a capture in place") {
  const Array x = uniform({100'000, 4}, 0, float64);
  const auto loss = [](const Array& a) {
    const auto row = [&](const Array& i, const Array& first) {
      return fori_loop(
          0, 4, [&](const Array& j, const Array& sum) { return sum + square(a(i, j)); }, first);
    };
    return fori_loop(0, a.shape(0), row, array(0.0));
  };
  Array slope;
  CHECK(cost_of([&] { slope = grad(loss)(x).eval(); }).peak_bytes < 15 * x.size());
  CHECK(allclose(slope, 2 * x));
}

TEST_CASE_FIXTURE(OnCpu, "a batch of gradients shares the memory of one") {
  const auto loss = [](const Array& x) {
    return fori_loop(
               0, 600, [](const Array& i, const Array& u) { return sin(diffuse(i, u)); }, x)
        .sum();
  };
  const Array x = uniform({256, 1024});
  Array slopes;
  CHECK(cost_of([&] { slopes = vmap(grad(loss))(x).eval(); }).peak_bytes < 300'000'000);
  CHECK(allclose(slopes[7], grad(loss)(x[7]), 1e-4));
}

TEST_CASE_FIXTURE(OnCpu, "the gradient of 10,000 steps on a state of 1 MB stays under 300 MB") {
  const Array x = uniform({250'000}), rate = array(1e-4F);
  const auto loss = [&](const Array& r) {
    return fori_loop(
               0, 10'000, [&](const Array& /*i*/, const Array& y) { return y - r * y * y; }, x)
        .mean();
  };
  Array slope;
  CHECK(cost_of([&] { slope = grad(loss)(rate).eval(); }).peak_bytes < 300'000'000);
  // y = x / (1 + r t x)
  CHECK(allclose(slope, (-10'000 * square(x / (1 + x))).mean(), 1e-3));
}

}  // namespace
}  // namespace weft::test
