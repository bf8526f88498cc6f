// Loops that are written as in NumPy, with no `eval`.
#include <numeric>
#include <thread>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

int64_t plans_for(const std::function<void()>& work) {
  const int64_t before = stats().plans_made;
  work();
  return stats().plans_made - before;
}

TEST_CASE("a loop over moving slices makes a handful of plans") {
  const Values values = whole_numbers(1500, -9, 10);
  const Array x = array_of(values, {1500}, float64);
  const auto sums = [&](auto first, auto end) {
    for (int k = 1; k < 1400; k += 3) {
      const double wanted =
          std::accumulate(values.begin() + first(k), values.begin() + end(k), 0.0);
      REQUIRE(x(slice(first(k), end(k))).sum().template item<double>() == wanted);
    }
  };
  const int64_t windows =
      plans_for([&] { sums([](int k) { return k; }, [](int k) { return k + 8; }); });
  const int64_t prefixes = plans_for([&] { sums([](int) { return 0; }, [](int k) { return k; }); });
  CHECK(windows <= 4);
  CHECK(prefixes <= 8);
}

TEST_CASE_FIXTURE(OnCpu, "a triangular loop updates in place, with a handful of plans") {
  constexpr int n = 300;
  const Values lower = whole_numbers(int64_t{n} * n, -1, 2), b = whole_numbers(n, -5, 6, 1);
  Values wanted(n);
  for (int i = 0; i < n; ++i) {
    wanted[i] = b[i];
    for (int j = 0; j < i; ++j) wanted[i] -= lower[i * n + j] * wanted[j];
    wanted[i] = wanted[i] > 0 ? 1 : -2;
  }
  const Array a = array_of(lower, {n, n}, float64), right = array_of(b, {n}, float64);
  Array x = zeros({n}, float64);
  CHECK(plans_for([&] {
          for (int i = 0; i < n; ++i)
            x = x.at(i).set(where(right[i] > dot(a(i, slice(0, i)), x(slice(0, i))), 1., -2.));
        }) <= 12);
  CHECK(holds(x, wanted));
}

TEST_CASE_FIXTURE(OnCpu, "a loop with several variables settles on one plan, and changes no bit") {
  const auto run = [](int steps, bool evaluates) {
    Array x = uniform({40, 3}), v = zeros({40, 3}, float32);
    for (int t = 0; t < steps; ++t) {
      const Array d = x - x(slice(), newaxis);
      v += 1e-3 * (d / ((d * d).sum(2, keepdims) + 0.1)).sum(1);
      x = x + 0.1 * v;
      if (evaluates) eval({x, v});
    }
    return x.eval();
  };
  CHECK(identical(run(30, false), run(30, true)));
  CHECK(plans_for([&] { run(333, false); }) <= 1);
}

TEST_CASE_FIXTURE(OnCpu, "a loop whose steps are deeper than a graph may grow settles too") {
  // By recursion, so that there is no inner loop.
  const std::function<Array(const Array&, int)> turned = [&](const Array& x, int times) {
    return times == 0 ? x : turned(flip(x) + 1, times - 1);
  };
  Array x = zeros({3}, int32);
  CHECK(plans_for([&] {
          for (int t = 0; t < 60; ++t) x = turned(x, 131).sort();
        }) <= 8);
  CHECK(holds(x, Values(3, 60 * 131)));
}

TEST_CASE_FIXTURE(OnCpu, "a short sum of terms in one variable stays one kernel") {
  const Array x = uniform({100'000});
  const auto filter = [&] {
    Array y = x(slice(0, -20));
    for (int k = 1; k < 20; ++k) y += k * x(slice(k, k - 20));
    y.eval();
  };
  CHECK(cost_of(filter).kernels_run == 1);
}

TEST_CASE_FIXTURE(OnCpu, "a log of small values keeps no old state alive") {
  constexpr int64_t n = mib;
  Array x = zeros({n}, float64).eval();
  Arrays log;
  const auto elements = [&] {
    for (int i = 0; i < 1000; ++i) log.push_back(x[i % 7]), x = x.at(i % 7).add(1.0);
    eval(log);
  };
  CHECK(cost_of(elements).peak_bytes < 8 * n * 3 / 2);
  CHECK(log[999].item<double>() == 142);
  const auto sums = [&] {
    for (int i = 0; i < 20; ++i) log.push_back(x.sum()), x = (x * 0.5 + 1).eval();
  };
  CHECK(cost_of(sums).peak_bytes < 8 * n * 5 / 2);
  CHECK(log[1000].item<double>() == 1000);
}

TEST_CASE("a long history is stacked along any axis, and keeps its errors") {
  Arrays history;
  Array x = array({0., 1.});
  for (int t = 0; t < 300; ++t) history.push_back(x = x + 2);
  CHECK(identical(stack(history), arange(2, 602).astype(float64).reshape({300, 2})));
  CHECK(identical(stack(history, 1), stack(history).transpose()));
  history[5] = x[array({0, 2})];
  const Array spoilt = stack(history);
  CHECK_THROWS_AS(spoilt.eval(), IndexError);
}

TEST_CASE_FIXTURE(OnCpu, "a loop's arrays may go to another thread, and outlive their own") {
  for (int round = 0; round < 20; ++round) {
    Array x = zeros({1 << 14}, float64), total;
    std::jthread([&] {
      std::vector<std::jthread> readers;
      for (int t = 0; t < 20; ++t) {
        readers.emplace_back([t, sum = x.sum()] { CHECK(sum.item<double>() == t << 14); });
        x = roll(x, 1) + 1;
      }
      total = x.sum();
    }).join();
    CHECK(total.item<double>() == 20 << 14);
  }
}

TEST_CASE("rows, columns and blocks are updated in place") {
  constexpr int n = 512;
  Array a = ones({n, n}, float64).eval();
  const Cost cost = cost_of([&] {
    for (int k = 0; k < 40; ++k) {
      const Slice rest = slice(k + 1, {});
      a = a.at(slice(), -1).set(a(slice(), -2));
      a = a.at(rest, rest).add(a(rest, k, newaxis) - a(k, rest) + 1);
    }
    a.eval();
  });
  CHECK(cost.peak_bytes < 8 * n * n / 4);
  CHECK(holds(a(n - 1, slice(38, 43)), {39, 40, 41, 41, 41}));
}

TEST_CASE_FIXTURE(OnCpu, "threads that loop over their own arrays, and one shared, agree") {
  const Array shared = arange(64).astype(float64) * 2;  // which they find pending
  std::array<Array, 4> results;
  {
    std::vector<std::jthread> threads;
    for (Array& x : results) {
      threads.emplace_back([&x, &shared] {
        const OnCpu too;
        x = zeros({64}, float64);
        for (int k = 1; k < 64; ++k)
          x = x.at(slice(k, {})).set(x(slice(k, {})) + shared(slice(0, k)).max() - shared[k] + 3);
      });
    }
  }
  for (const Array& x : results) CHECK(identical(x, arange(64).astype(float64)));
}

TEST_CASE_FIXTURE(OnCpu, "a loop in a compiled function does not freeze borrowed memory") {
  for (const int laps : {3, 8, 40, 500}) {
    std::vector<double> mine{1, 2};
    const auto f = compile([&](Array x) {
      Array h = borrow(mine);
      for (int k = 0; k < laps; ++k) h = flip(h) + 1;
      for (int k = 0; k < 8; ++k) x = flip(x) + h;
      return x;
    });
    CHECK(f(zeros({2}, float64)).sum().item<double>() == 8 * (3 + 2 * laps));
    mine[1] = 20;
    CHECK(f(zeros({2}, float64)).sum().item<double>() == 8 * (21 + 2 * laps));
  }
}

TEST_CASE_FIXTURE(OnCpu, "a loop does not read the borrowed memory of an array that is given up") {
  std::vector<double> mine{1, 2};
  Array given_up;
  given_up = borrow(mine) * 2;
  given_up = given_up + 1;
  Array x = array({1., 2.});
  for (int k = 0; k < 10; ++k) x = flip(x) + 1;
  mine[0] = 5;  // where a program would free it
  CHECK(holds(given_up, {11, 5}));

  // A loop's own variable is still evaluated step by step.
  x = zeros({2}, float64);
  CHECK(plans_for([&] {
          for (int k = 0; k < 1000; ++k) x = flip(x) + borrow(mine);
        }) <= 4);
  CHECK(holds(x, {3500, 3500}));
}

}  // namespace
}  // namespace weft::test
