// Long, wide and repeated graphs: the costs that laziness must not run up.
#include <pthread.h>

#include <cmath>
#include <ctime>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

void on_small_stack(std::function<void()> work) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 * kib);
  const auto start = [](void* function) -> void* {
    CHECK_NOTHROW((*static_cast<std::function<void()>*>(function))());
    return nullptr;
  };
  pthread_t thread;
  REQUIRE(pthread_create(&thread, &attributes, start, &work) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::clock_t slowdown = 10;  // the library is then instrumented, and not optimised
#else
// The simulator takes most of a millisecond for a launch, however small.
const std::clock_t slowdown = std::getenv("WEFT_SIMULATOR_CACHE") != nullptr ? 3 : 1;
#endif

double processor_seconds(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// Eight times the steps may take 24 times as long: well above noise, and well below a square law.
void check_linear(int steps, const std::function<void(int)>& run) {
  run(steps);  // compiles the kernels
  const double brief = processor_seconds([&] { run(steps / 8); });
  const double full = processor_seconds([&] { run(steps); });
  CHECK(full < 24 * brief + 0.25);
}

Array count_up(int steps) {
  Array x = array({0, 1});
  for (int step = 0; step < steps; ++step) x = x + 1;
  return x;
}

TEST_CASE(
    "a chain of 500,000 operations is evaluated, dropped or differentiated on a small stack") {
  on_small_stack([] {
    CHECK(holds(count_up(500'000), {500'000, 500'001}));
    CHECK(count_up(500'000).size() == 2);
    const auto f = [](Array x) {
      for (int step = 0; step < 500'000; ++step) x = x + 1;
      return x * x;
    };
    CHECK(holds(grad(f)(array(1.)), {1'000'002}));
  });
}

TEST_CASE("a chain takes linear time") {
  check_linear(200'000, [](int steps) { CHECK(count_up(steps)[0].item<int>() == steps); });
}

TEST_CASE("a sum may have 2,000 separate buffers for terms") {
  Arrays terms;
  for (int k = 0; k < 2000; ++k) terms.push_back(array({k, 1, -k}));
  Array total = zeros({3}, int32);
  for (const Array& term : terms) total += term;
  CHECK(holds(total, {1'999'000, 2000, -1'999'000}));
  CHECK(holds(stack(terms).sum(0), {1'999'000, 2000, -1'999'000}));
}

TEST_CASE("a pending graph does not pin every buffer that it was given") {
  const std::vector<float> fresh(2 * mib, 1);
  Array total = zeros({2 * mib}, float32);
  const Cost cost = cost_of([&] {
    for (int step = 0; step < 200; ++step) total += array(fresh);
    total.eval();
  });
  CHECK(cost.peak_bytes < 400 * mib);  // of 1,600
  CHECK(holds(stack({total.min(), total.max()}), {200, 200}));
}

TEST_CASE("a reduction under a broadcast runs once") {
  const Values values = whole_numbers(200'000, 0, 1'000'000);
  const Array x = array_of(values, {20'000, 10}, float32);
  Values least(10, HUGE_VAL);
  Values expected = values;
  for (int i = 0; i < 200'000; ++i) least[i % 10] = std::min(least[i % 10], values[i]);
  for (int i = 0; i < 200'000; ++i) expected[i] -= least[i % 10];
  CHECK(holds(x - x.min(0), expected));
  CHECK(cost_of([&] { eval(x - x.min(0)); }).kernels_run <= 2);

  // Once for each row would be 20,000 times the work.
  const double seconds = processor_seconds([&] { eval(x - x.min(0)); });
  CHECK(seconds < 0.1);
}

TEST_CASE("rounds of two rolls cost in proportion to their number") {
  constexpr int n = 1000;
  Values expected = whole_numbers(n, 0, 100);
  Array x = array(expected);
  const Cost cost = cost_of([&] {
    for (int round = 0; round < 40; ++round) x = (roll(x, 1) + roll(x, -1)) / 2;
    x.eval();
  });
  for (int round = 0; round < 40; ++round) {
    const Values old = expected;
    for (int i = 0; i < n; ++i) expected[i] = (old[(i + n - 1) % n] + old[(i + 1) % n]) / 2;
  }
  CHECK(holds(x, expected));
  CHECK(cost.kernels_run <= 40);
}

TEST_CASE("new numbers, indices and lengths compile nothing new") {
  const Array x = arange(1000, float32).eval();
  const Cost cost = cost_of([&] {
    for (int t = 0; t < 300; ++t) {
      CHECK((x * (0.1 * t)).to_vector<float>()[2] == 2 * static_cast<float>(0.1 * t));
      CHECK(x[t].item<float>() == t);
      CHECK(cumsum(x[x > t]).to_vector<float>().back() == (999 * 1000 - t * (t + 1)) >> 1);
    }
  });
  CHECK(cost.kernels_made <= 12);
}

TEST_CASE("a loop need never evaluate its state") {
  const auto run = [](int steps) {
    Array state = zeros({100}, int32).eval();
    int64_t total = 0;
    for (int step = 0; step < steps; ++step) {
      state = (state + 3) ^ 0;
      total = state.sum().item<int64_t>();
    }
    CHECK(total == int64_t{300} * steps);
  };
  CHECK(cost_of([&] { run(1000); }).kernels_made <= 12);
  CHECK(cost_of([&] { run(3000); }).kernels_made == 0);
  check_linear(16'000, run);
}

TEST_CASE("graphs that differ only in what they share are told apart") {
  const Array a = array({2, 3});
  const Array b = array({5, 7});
  CHECK(holds((a - b) * a, {-6, -12}));
  CHECK(holds((a - b) * b, {-15, -28}));
  CHECK(holds((a - a) * b, {0, 0}));
  for (const bool first : {true, false}) {
    const Array sum = a + b;
    const Array product = a * b;
    CHECK(holds((sum - product) * (first ? sum : product),
                first ? Values{-21, -110} : Values{-30, -231}));
  }
}

TEST_CASE("a plan does not remember that two numbers were equal") {
  const Array x = array({1.0f, 2.0f});
  const auto combined = [&](double a, double b) { return x * a + x * b; };
  CHECK(holds(combined(3, 3), {6, 12}));
  CHECK(holds(combined(3, 4), {7, 14}));
  CHECK(holds(combined(1, 0), {1, 2}));
  CHECK(holds(combined(5, 2), {7, 14}));
  for (const int exponent : {2, 3, 1, 0, 2}) {
    CHECK(holds(x.pow(exponent), {1, std::pow(2, exponent)}, 5e-7));
  }
}

TEST_CASE("a plan does not remember where two slices began") {
  const Array x = (arange(10) * arange(10)).eval();
  const auto gap = [&](int a, int b) { return x[slice(a, a + 2)] - x[slice(b, b + 2)]; };
  CHECK(holds(gap(1, 1), {0, 0}));
  CHECK(holds(gap(3, 1), {8, 12}));
  CHECK(holds(gap(0, 8), {-64, -80}));
}

TEST_CASE("all pairs are not stored, even when held and reduced again and again") {
  const Array x = arange(4096, float32).eval();
  const Array differences = x(slice(), newaxis) - x;
  const Cost cost = cost_of([&] {
    CHECK(differences.max().item<float>() == 4095);
    CHECK(differences.min().item<float>() == -4095);
    CHECK(differences.abs().min(1).eval().max().item<float>() == 0);
  });
  CHECK(cost.peak_bytes < mib);  // of 64
}

TEST_CASE("a small update of a large array costs only its own size") {
  constexpr int64_t n = 16 * mib;
  const Array i = array({int64_t{5}, n - 1, int64_t{5}});
  const Array j = array({7, 8, 9});
  for (const DType dtype : {float32, float16}) {
    CAPTURE(dtype);
    Array x = zeros({n}, dtype).at(j).set(array({1, 0, -1})).at(-1).set(3).eval();
    // A copy for each of the 10,000 would take minutes; the loop gives up long before that.
    const std::clock_t deadline = std::clock() + slowdown * 10 * CLOCKS_PER_SEC;
    int steps = 0;
    const Cost cost = cost_of([&] {
      for (; steps < 10'000 && std::clock() < deadline; ++steps) x = x.at(i).add(x[j]);
      x.eval();
    });
    CHECK(steps == 10'000);
    CHECK(cost.peak_bytes < mib);
    CHECK(holds(x[array({5, 7, -1})], {0, 1, 3}));

    for (int step = 0; step < 100; ++step) x = x.at(i).add(x[j].abs());
    CHECK(holds(x[array({5, 7, -1})], {200, 1, 3}));
  }
}

}  // namespace
}  // namespace weft::test
