// Compiled functions: tracing, replaying, nesting, and what cannot be traced.
#include <atomic>
#include <thread>
#include <tuple>

#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

template <class Action>
bool raises_trace_error(Action action, std::string_view advice) {
  try {
    static_cast<void>(action());
  } catch (const TraceError& error) {
    return std::string_view(error.what()).find(advice) != std::string_view::npos;
  }
  return false;
}

TEST_CASE("a function is traced once for each signature, and numbers may change") {
  int traces = 0;
  const auto f = compile([&](const Array& x, Operand scale) { return ++traces, x * scale + 1; });
  CHECK(identical(f(array({1.f, 2.f}), 2.0), array({3.f, 5.f})));
  const Array x = array({3.f, 4.f});
  const Cost cost = cost_of([&] { CHECK(f(x, 0.5f).to_vector<float>()[1] == 3); });
  CHECK(cost.kernels_run == 1);
  CHECK(cost.kernels_made == 0);
  CHECK(traces == 1);
  CHECK(identical(f(array({1, 2}), 3), array({4, 7})));
  CHECK(identical(f(array({1, 2}), 0.5), array({1.5, 2.0})));
  CHECK(holds(f(arange(3, float32), 1.0), {1, 2, 3}));
  CHECK(traces == 4);
}

TEST_CASE("only the signatures that were used most recently are kept") {
  int traces = 0;
  const auto f = compile([&](const Array& x) { return ++traces, x + 1; });
  for (int size = 2; size < 42; ++size) eval(f(ones(1, float32)), f(ones(size, float32)));
  CHECK(traces == 41);
  eval(f(ones(2, float32)));
  CHECK(traces == 42);
}

TEST_CASE("a traced integer must fit at each call, but compares with any dtype") {
  const Array x = array({1, 2}).astype(int8);
  const auto add = compile([](const Array& a, Operand n) { return a + n; });
  CHECK(identical(add(x, 100), x + 100));
  CHECK(error_of([&] { return add(x, 300); }) ==
        "DTypeError: add: the number 300 does not fit int8");
  const auto outer = compile([&](const Array& a, Operand n) { return add(a, n) * 2; });
  CHECK(holds(outer(x, 1), {4, 6}));
  CHECK_THROWS_AS(std::ignore = outer(x, 300), DTypeError);
  const auto less = compile([](const Array& a, Operand n) { return a < n; });
  CHECK(holds(less(x, 257), {1, 1}));
  CHECK(holds(less(x.astype(uint64), -1), {0, 0}));
}

TEST_CASE("results keep their form, and may be arguments, constants, repeats or empty") {
  const auto f = compile([](const Arrays& x, const Array& y) {
    const Array sum = x[0] + y;
    return std::tuple(x, sum, std::pair(sum, ones(2, int32)), Arrays());
  });
  for (const double v : {1.0, 2.0}) {
    const auto [same, sum, pair, none] = f(Arrays{array({v, v}), zeros({0, 3}, int8)}, array(5.));
    CHECK(holds(same[0], {v, v}));
    CHECK(identical(same[1], zeros({0, 3}, int8)));
    CHECK(holds(sum, {v + 5, v + 5}));
    CHECK(identical(pair.first, sum));
    CHECK(identical(pair.second, array({1, 1})));
    CHECK(none.empty());
  }
  CHECK(holds(compile([] { return arange(3); })(), {0, 1, 2}));
  CHECK(compile([](const Array& x) { return x; })(Array()).size() == 0);
}

TEST_CASE_FIXTURE(
    OnCpu, "captures are frozen and computed once, and borrowed memory is read at each call") {
  std::vector<double> memory{1, 2, 3, 4};
  const Array borrowed = borrow(memory, {4});
  Array offset = array({3., 1.}).sort();
  const auto f = compile([&](const Array& x) { return x + borrowed[slice(0, 2)] * offset; });
  const Array strided = borrow(memory.data(), {2}, {2});
  CHECK(holds(f(strided), {2, 9}));
  memory = {0, 0, 10, 0};
  offset = array({0., 0.});
  CHECK(holds(f(strided), {0, 10}));
  const Array x = array({0., 0.});
  CHECK(cost_of([&] { eval(f(x)); }).kernels_run == 1);
}

TEST_CASE("an argument is updated in place only if it is moved in and nothing else holds it") {
  const auto bump = compile([](const Array& x, const Array& i) { return x.at(i).add(1); });
  const Array i = array({0, 0});
  Array x = zeros(mib, float32).eval();
  CHECK(cost_of([&] {
          for (int k = 0; k < 3; ++k) x = bump(std::move(x), i);
        }).peak_bytes < 64 * kib);
  const Array kept = x, alias = x.reshape({2, -1});
  CHECK(holds(bump(x, i)[0], {8}));
  CHECK(holds(bump(std::move(x), i)[0], {8}));
  CHECK(holds(kept[0], {6}));
  CHECK(holds(alias(0, 0), {6}));
}

TEST_CASE("a deep function is traced whole") {
  const auto f = compile([](Array x) {
    for (int k = 0; k < 1000; ++k) x = x + 1;
    return x;
  });
  CHECK(holds(f(array({1., 2.})), {1001, 1002}));
}

TEST_CASE("compile nests with itself and with the gradient transforms") {
  int traces = 0;
  const Array rows = array({1, 1});
  const auto f = compile([&](const Array& x, Operand scale) {
    return ++traces, (x[rows].square() * stop_gradient(x) * scale).sum();
  });
  const Array x = array({2., 3.});
  CHECK(holds(f(x, 1.0), {45}));
  CHECK(holds(grad(f)(x, 2.0), {0, 60}));
  const auto slope = compile(grad(f));
  CHECK(holds(slope(x, 1.0), {0, 30}));
  CHECK(holds(slope(x * 2, 0.5), {0, 60}));
  CHECK(holds(jvp([&](const Array& at) { return slope(at, 1.0); }, x, x).second, {0, 30}));
  CHECK(traces == 1);
}

TEST_CASE("a capture that another transform watches is not frozen") {
  Array w;
  const auto scaled = compile([&](const Array& x) { return x * w * w; });
  const auto f = [&](const Array& at) { return w = at, scaled(array(2.)); };
  CHECK(holds(grad(f)(array(3.)), {12}));
  CHECK(holds(grad(f)(array(4.)), {16}));
  const auto outer = compile(f);
  CHECK(holds(outer(array(3.)), {18}));
  CHECK(holds(outer(array(4.)), {32}));
}

TEST_CASE("many threads call one compiled function") {
  std::atomic<int> traces = 0, wrong = 0;
  const auto f = compile([&](const Array& x, Operand n) { return ++traces, (x * n).sort().sum(); });
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      const Array x = ones(100 + t % 2, int64);
      for (int n = 0; n < 200; ++n) wrong += f(x, n).item<int64_t>() != n * x.size();
    });
  }
  threads.clear();
  CHECK(wrong == 0);
  CHECK(traces == 2);
}

TEST_CASE_FIXTURE(OnCpu, "a bad index raises at the call, which leaves the function usable") {
  const auto f = compile([](const Array& x, const Array& i) { return x[i]; });
  const Array x = array({5, 6});
  CHECK(error_of([&] {
          return f(x, array({7}));
        }).starts_with("IndexError: index: index 7 is out of range for axis 0 of size 2 (called"));
  CHECK_THROWS_AS(std::ignore = f(x[array({0, 9})], array({0})), IndexError);
  CHECK(holds(f(x, array({-1})), {6}));
}

TEST_CASE("values and lengths that depend on data cannot be traced") {
  const Array x = array({1., -2.});
  const auto refuses = [&](auto f) {
    return raises_trace_error([&] { return compile(f)(x); }, "where(condition, a, b)");
  };
  CHECK(refuses([](const Array& a) { return a.sum().item<double>() > 0 ? a : -a; }));
  CHECK(refuses([](const Array& a) { return a.eval(); }));
  CHECK(refuses([](const Array& a) { return a.copy(); }));
  CHECK(refuses([](const Array& a) { return a + a[a > 0].size(); }));
  CHECK(refuses([](const Array& a) { return a + nonzero(a)[0].shape(0); }));
  CHECK(refuses([](const Array& a) { return array(explain({a + 1}).size()); }));
  const auto with_lengths = [](const Array& a) {
    const Array counts = abs(a).astype(int32);
    return Arrays{nonzero(a > 0, 2)[0], bincount(counts, {}, 3), repeat(a, counts, 0, 4),
                  a.at(a < 0).set(0), array({arange(4).sum().item<int>()})};
  };
  CHECK(holds(concatenate(compile(with_lengths)(x)), {0, 0, 0, 1, 1, 1, -2, -2, 0, 1, 0, 6}));
}

TEST_CASE("a traced array is of no use once its trace has ended, even by an exception") {
  Array leaked;
  bool throws = true;
  const auto f = compile([&](const Array& x) {
    leaked = x + 1;
    if (throws) throw ValueError("from the function");
    return x * 2;
  });
  for (const bool fails : {true, false}) {
    throws = fails;
    CHECK(error_of([&] { return f(array(1.)); }) ==
          (fails ? "ValueError: from the function" : "no error"));
    CHECK(raises_trace_error([&] { return leaked.eval(); }, "the trace has ended"));
    CHECK(raises_trace_error([&] { return leaked * 2; }, "the trace has ended"));
    CHECK(raises_trace_error([&] { return compile(weft::exp)(leaked); }, "the trace has ended"));
  }
  CHECK(holds(f(array(4.)), {8}));
}

TEST_CASE("an argument that is returned as it came is not copied, nor overwritten") {
  const auto f = compile([](const Array& x) { return std::pair(x, x + 1); });
  Array x = ones({mib}, float32).eval();
  CHECK(cost_of([&] { static_cast<void>(f(x)); }).peak_bytes < 5 * mib);
  const auto [same, more] = f(std::move(x));
  CHECK(identical(same, ones({mib}, float32)));
  CHECK(identical(more, same * 2));
  CHECK(identical(grad([&](const Array& y) { return (f(y).first * y).sum(); })(more), more * 2));
}

TEST_CASE_FIXTURE(OnCpu, "a borrowed argument that is returned does not follow its memory") {
  std::vector<float> mine{1, 2};
  const Array result = compile([](const Array& x) { return x; })(borrow(mine));
  mine[0] = 5;
  CHECK(holds(result, {1, 2}));
}

}  // namespace
}  // namespace weft::test
