// Gradients, compiled functions, products and random arrays on a GPU.
#include <array>
#include <thread>

#include "tests/cuda/host_driver.hpp"
#include "tests/cuda/needs_gpu.hpp"
#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

Array small_integers(const Shape& shape, DType dtype = float32) {
  static int seed = 0;
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return array_of(whole_numbers(count, -3, 4, ++seed), shape, dtype).to(cpu);
}

TEST_CASE("cuda: a loop in a kernel, and one that the host runs, give the CPU's values") {
  if (!has_gpus()) return;
  const auto halve = [](const Array& a) {
    return while_loop([](const Array& r) { return r > 1; }, [](const Array& r) { return r / 2; },
                      a);
  };
  const auto add_before = [](const Array& i, const Array& y) {
    return y.at(i).add(y(slice(0, i)).sum());
  };
  const Array x = small_integers({6, 40}), there = x.to(gpu);
  CHECK(holds(vmap(vmap(halve))(there), vmap(vmap(halve))(x).to_vector<double>()));
  CHECK(holds(fori_loop(1, 3, add_before, there),
              fori_loop(1, 3, add_before, x).to_vector<double>()));
}

/// Each step reads the counter and both states, which change places, and clears some scratch.
Array mix_often(const Array& x, const Array& positions, int steps) {
  const auto mix = [&](const Array& i, const std::pair<Array, Array>& state) {
    const auto& [a, b] = state;
    return std::pair(b, (a[positions].cumsum(0, int32) + roll(b, 1) + i.astype(int32)) % 1009);
  };
  return fori_loop(0, steps, mix, std::pair(x, x * 2)).second;
}

TEST_CASE("cuda: a counted loop replays one graph, and the host does not wait between steps") {
  if (!has_gpus()) return;
  const Array x = small_integers({5000}, int32), i = random_positions({5000}, 5000).to(cpu);
  const Array x_there = x.to(gpu), i_there = i.to(gpu);
  const auto run = [&](int steps) {
    const Array result = mix_often(x_there, i_there, steps);
    const Calls waits("cuStreamSynchronize"), replays("cuGraphLaunch"), single("cuLaunchKernel");
    result.eval();
    const std::array counts{waits.count(), replays.count(), single.count()};
    CHECK(identical(result.to(cpu), mix_often(x, i, steps)));
    return counts;
  };
  const Calls built("cuGraphInstantiateWithFlags");
  const auto few = run(3), many = run(101), more = run(230);
  built.check(1);
  if (!is_simulated()) return;
  CHECK(more[0] == few[0]);
  CHECK(more[1] >= 2 * many[1]);
  CHECK(many[1] >= 2);
  CHECK(more[2] < 64);

  const Refusal refusal("cuGraphExecKernelNodeSetParams");
  run(101);
}

TEST_CASE("cuda: a loop whose state would spill is not one kernel") {
  if (!has_gpus()) return;
  const auto run = [](const Array& x) {
    const auto step = [](const Array& /*i*/, const Array& y) { return roll(y, 1, 1) - y; };
    return fori_loop(0, 5, step, x);
  };
  for (const int width : {8, 60}) {
    const Array x = small_integers({500, width}, float64).eval(), there = x.to(gpu);
    reset_stats();
    const Array result = run(there).eval();
    CHECK((stats().kernels_run >= 5) == (width == 60));
    CHECK(identical(result.to(cpu), run(x)));
  }
}

TEST_CASE("cuda: a kernel may have more arguments than a launch can pass") {
  if (!has_gpus()) return;
  const auto step = [](const Array& /*i*/, const Array& x) {
    Arrays terms;
    for (int k = 0; k < 600; ++k) terms.push_back(x ^ k);
    for (std::size_t k = 0; k + 1 < terms.size(); k += 2) terms.push_back(terms[k] + terms[k + 1]);
    return terms.back();
  };
  const Array x = small_integers({500}, int32), result = fori_loop(0, 3, step, x.to(gpu));
  const Calls uploads("cuMemcpyHtoDAsync_v2");
  result.eval();
  uploads.check(1);
  CHECK(identical(result.to(cpu), fori_loop(0, 3, step, x)));
}

TEST_CASE("cuda: gradients pass through `to`, at any order and under compile") {
  if (!has_gpus()) return;
  const auto cubes = [](const Array& x) { return ((x * x).to(gpu) * x.to(gpu)).to(cpu).sum(); };
  const Array x = counting(cpu);
  for (const Array& slope : {grad(cubes)(x), compile(grad(cubes))(x), grad(compile(cubes))(x)}) {
    CHECK(slope.device() == cpu);
    CHECK(holds(slope, {3, 12, 27}));
  }
  CHECK(holds(jvp(grad(cubes), x, ones_like(x)).second, {6, 12, 18}));

  const auto [moved, tangent] = jvp([](const Array& y) { return y.to(gpu); }, x, x);
  CHECK(tangent.device() == gpu);
  CHECK(holds(tangent, {1, 2, 3}));
  const Array back = grad([](const Array& y) { return y.to(cpu).sum(); })(moved);
  CHECK(back.device() == gpu);
  CHECK(holds(back, {1, 1, 1}));
}

TEST_CASE("cuda: random integers, bools and uniforms are the CPU's") {
  if (!has_gpus()) return;
  const auto draw = [](Device device) {
    const ScopedDevice scope(device);
    const Array key = random::split(random::fold_in(random::key(2024), 7))[1];
    const Shape shape{3, 111};
    Arrays arrays{key, random::bernoulli(key, 0.3, shape), random::permutation(key, 50),
                  random::integers(key, -5, 100, shape, int8),
                  random::integers(key, -(int64_t{1} << 62), 12345, shape, int64)};
    for (const DType dtype : {float16, bfloat16, float32, float64})
      arrays.push_back(random::uniform(key, shape, dtype));
    eval(arrays);
    return arrays;
  };
  const Arrays expected = draw(cpu), drawn = draw(gpu);
  for (std::size_t k = 0; k < drawn.size(); ++k) {
    CAPTURE(k);
    CHECK(drawn[k].device() == gpu);
    CHECK(identical(drawn[k].to(cpu), expected[k]));
  }
}

/// Multiplies views of `a` and `b` on both devices, and counts cuBLAS's calls.
template <class ViewA, class ViewB>
void check_product(const Array& a, ViewA view_a, const Array& b, ViewB view_b, long calls) {
  const Array x = a.to(gpu), y = b.to(gpu);
  const Array result = matmul(view_a(x), view_b(y));
  const Calls gemms("cublasGemmStridedBatchedEx");
  const Cost cost = cost_of([&] { result.eval(); });
  CHECK(identical(result.to(cpu), matmul(view_a(a), view_b(b))));
  gemms.check(calls);
  if (!is_simulated()) return;  // a real machine may have no cuBLAS
  CHECK(cost.kernels_run == 1);
  CHECK(cost.peak_bytes == result.size() * itemsize(a.dtype()));
}

TEST_CASE("cuda: large products go to cuBLAS, which reads views and batches where they lie") {
  if (!has_gpus()) return;
  const auto plain = [](const Array& x) { return x; };
  const auto turned = [](const Array& x) { return moveaxis(x, -1, -2); };
  const auto inside = [](const Array& x) { return x(ellipsis, slice(1, {}, 2), slice(3, -2)); };
  const auto flipped = [](const Array& x) { return x.flip(0); };
  check_product(small_integers({30, 41}), plain, small_integers({41, 23}), plain, 1);
  check_product(small_integers({41, 30}), turned, small_integers({41, 23}), plain, 1);
  check_product(small_integers({30, 41}, float64), plain, small_integers({23, 41}, float64), turned,
                1);
  check_product(small_integers({60, 46}), inside, small_integers({82, 28}), inside, 1);
  check_product(small_integers({2, 3, 41, 30}), turned, small_integers({2, 3, 23, 41}), turned, 1);
  check_product(small_integers({30, 41}, float64), plain,
                small_integers({2, 1, 3, 41, 23}, float64), plain, 1);
  check_product(small_integers({2, 1, 30, 41}), plain, small_integers({3, 41, 23}), plain, 2);
  check_product(small_integers({3, 30, 41}), flipped, small_integers({3, 41, 23}), plain, 3);
}

TEST_CASE("cuda: integer products are generated kernels") {
  if (!has_gpus()) return;
  const Array a = small_integers({30, 41}, int32), b = small_integers({41, 23}, int32);
  CHECK(identical(matmul(a.to(gpu), b.to(gpu)).to(cpu), matmul(a, b)));
}

/// Several launches and a clear, on an array, positions and a number.
Array stir(const Array& x, const Array& positions, Operand amount) {
  return (x[positions] + std::move(amount)).sort()[positions].cumsum();
}

void check_stirring(const std::function<Array(const Array&, const Array&, int)>& compiled) {
  Arrays results, expected;
  for (int round = 0; round < 4; ++round) {
    const Array x = small_integers({20}), positions = random_positions({20}, 20, round).to(cpu);
    expected.push_back(stir(x, positions, round));
    results.push_back(compiled(x.to(gpu), positions.to(gpu), round));
  }
  for (std::size_t k = 0; k < results.size(); ++k)
    CHECK(identical(results[k].to(cpu), expected[k]));
}

TEST_CASE("cuda: a compiled plan of many kernels is one graph, with each call's own arguments") {
  if (!has_gpus()) return;
  const Calls built("cuGraphInstantiateWithFlags"), launched("cuGraphLaunch");
  const Calls single("cuLaunchKernel");
  check_stirring(compile(stir));
  built.check(1), launched.check(4), single.check(0);
}

TEST_CASE("cuda: threads share a graph") {
  if (!has_gpus()) return;
  const auto compiled = compile(stir);
  const Array x = small_integers({20}), positions = random_positions({20}, 20).to(cpu);
  std::vector<std::jthread> threads;
  for (int k = 0; k < 3; ++k) {
    threads.emplace_back([&, k] {
      const Array expected = stir(x, positions, k);
      for (int round = 0; round < 5; ++round)
        CHECK(identical(compiled(x.to(gpu), positions.to(gpu), k).to(cpu), expected));
    });
  }
}

TEST_CASE("cuda: where the driver refuses a graph, the kernels are launched one by one") {
  if (!has_gpus()) return;
  for (const char* function :
       {"cuGraphAddMemsetNode", "cuGraphInstantiateWithFlags", "cuGraphExecKernelNodeSetParams"}) {
    const Refusal refusal(function);
    check_stirring(compile(stir));
  }
}

TEST_CASE("cuda: cuBLAS runs between the graphs of a compiled plan") {
  if (!has_gpus()) return;
  const auto shuffle = [](const Array& x) { return x.sort(0).sort(1).sort(0); };
  const auto f = [&](const Array& x) { return shuffle(matmul(shuffle(x), x)); };
  const auto compiled = compile(f);
  const Calls launched("cuGraphLaunch");
  for (int round = 0; round < 2; ++round) {
    const Array x = small_integers({26, 26});
    CHECK(identical(compiled(x.to(gpu)).to(cpu), f(x)));
  }
  launched.check(4);
}

TEST_CASE("cuda: a compiled call does not wait, and a bad index stays with what depends on it") {
  if (!has_gpus()) return;
  const auto pick = compile([](const Array& x, const Array& i) { return std::pair(x[i], x * 2); });
  const Array x = counting(gpu), bad = array({0, 7, 1}).to(gpu), good = array({2, 1, 0}).to(gpu);

  const Calls waits("cuStreamSynchronize");
  const auto [spoilt, sound] = pick(x, bad);
  const auto [also_spoilt, spoilt_again] = pick(spoilt, good);
  const auto [from_lazy, unharmed] = pick(x, good[bad]);
  const Array clean = pick(pick(sound, good).first, good).first;
  waits.check(0);

  CHECK(holds(sound, {2, 4, 6}));
  CHECK(holds(unharmed, {2, 4, 6}));
  CHECK(holds(clean, {2, 4, 6}));
  for (const Array& y : {spoilt_again, spoilt, also_spoilt, from_lazy, spoilt * 2, spoilt}) {
    CHECK(
        error_of([&] {
          return y.eval();
        }).starts_with("IndexError: index: index 7 is out of range for axis 0 of size 3 (called"));
    CHECK_THROWS_AS(static_cast<void>(y.to_vector<float>()), IndexError);
    CHECK_THROWS_AS(static_cast<void>(y.reshape({3, 1}).to(cpu)), IndexError);
  }
}

TEST_CASE("cuda: a loop of compiled calls seldom waits, and keeps an early bad index") {
  if (!has_gpus()) return;
  const auto turn = compile([](const Array& x, const Array& i) { return x[i]; });
  const Array bad = array({0, 7, 1}).to(gpu), good = array({1, 2, 0}).to(gpu);
  Array sound = counting(gpu), spoilt = turn(sound, bad);
  const Calls waits("cuStreamSynchronize");
  for (int step = 0; step < 1000; ++step) {
    if (step == 100) waits.check(0);
    sound = turn(std::move(sound), good);
    spoilt = turn(std::move(spoilt), good);
  }
  CHECK(holds(sound, {2, 3, 1}));
  CHECK_THROWS_WITH_AS(spoilt.eval(), doctest::Contains("index 7"), IndexError);
}

}  // namespace
}  // namespace weft::test
