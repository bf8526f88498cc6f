// A compiled function means what the plain one does, whatever numbers it is called with.
#include <cmath>

#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

/// Both give the same bits, or the same error, for each number in turn.
template <class F, class T>
void check_same(F f, const Array& x, std::initializer_list<T> numbers) {
  const auto compiled = compile(f);
  for (const T number : numbers) {
    CAPTURE(number);
    const std::string error = error_of([&] { return f(x, number).eval(); });
    CHECK(error_of([&] { return compiled(x, number).eval(); }) == error);
    if (error == "no error") CHECK(identical(compiled(x, number), f(x, number)));
  }
}

TEST_CASE("compiled numbers: what a number's value decides is decided for each call") {
  const Array reals = array({-0.0f, -INFINITY, 3.0f, 0.1f}),
              bytes = array({-128, 5, 127}).astype(int8);
  check_same([](const Array& x, Operand p) { return x.pow(p); }, reals,
             {3.0, 0.5, 2.0, -1.0, 1.0, 0.25, 0.5});
  check_same([](const Array& x, Operand p) { return x.pow(p); }, bytes, {3, 2, -1, 300});
  check_same([](const Array& x, Operand k) { return x.clip(0, k); }, bytes, {9, 300, -300});
  check_same([](const Array& x, Operand k) { return x < k; }, bytes, {9, 300, -300});
  check_same([](const Array& x, Operand k) { return x + (k + 100); }, bytes, {9, 100});
  check_same([](const Array& x, Operand k) { return repeat(x, k); }, bytes, {2, 3, -1});
  check_same([](const Array& x, Operand k) { return searchsorted(x, k); }, bytes, {5, 300});
  check_same(
      [](const Array& x, Operand p) { return random::bernoulli(random::key(1), p, x.shape()); },
      reals, {0.5, 2.0});
}

TEST_CASE("compiled numbers: arithmetic between numbers stays weak") {
  const Array a = uniform({5});
  const auto step = [](const Array& x, Operand dt) { return x + 0.5 * dt * x; };
  CHECK(compile(step)(a, 0.1).dtype() == float32);
  CHECK(identical(step(a, 0.1), a + 0.05 * a));
  check_same(step, a, {0.1, 0.3});
  check_same([](const Array& x, Operand t) { return x * (1 - pow(0.9, t)) / sqrt(t + 1); }, a,
             {1, 7});
  check_same([](const Array& x, Operand t) { return x * (t * 2).astype(int64); }, a, {1, 7});
  CHECK(identical(a * compile([](Operand t) { return t / 2; })(3), a * 1.5));
}

TEST_CASE("compiled numbers: an `auto` parameter has C++'s arithmetic") {
  const Array a = uniform({5}, 0, float64);
  check_same([](const Array& x, auto dt) { return x + 0.5 * dt * x - -dt; }, uniform({5}),
             {0.1, 0.3});
  check_same([](const Array& x, auto t) { return x * (t / 2) + t % 3; }, a, {7, -7, 2});
  check_same([](const Array& x, auto dt) { return x * (dt * 0.3f); }, a, {0.1f, 0.7f});
  check_same([](const Array& x, auto n) { return x + (n - 3); }, a, {5u, 2u});
  const auto decay = [](const Array& x, auto dt) {
    using std::exp, std::sqrt;
    dt *= 3;
    return x * exp(-dt) * sqrt(dt);
  };
  check_same(decay, a, {0.1, 0.7});
  CHECK_THROWS_AS(static_cast<void>(compile([](auto t) { return 1 / t; })(0)), ValueError);
}

TEST_CASE("compiled numbers: a number indexes, with one trace") {
  const Array table = uniform({4, 3});
  int traces = 0;
  const auto f = [&](const Array& x, auto t) { return ++traces, x.at(t, t - 1).add(x[t].sum()); };
  const auto compiled = compile(f);
  for (const int t : {1, 3, -2}) static_cast<void>(compiled(table, t));
  CHECK(traces == 1);
  check_same(f, table, {1, -2, 4, -3});
  check_same([](const Array& x, Operand t) { return x[t]; }, table, {2, -4, 4});
  check_same([](const Array& x, Operand t) { return erase(x, t, 0); }, table, {2, 0, 9});
}

TEST_CASE("compiled numbers: they pass through an inner compiled function, and a gradient") {
  const Array x = array({-0.0f, 4.0f});
  const auto inner = compile([](const Array& y, Operand p) { return y.pow(p * 0.5); });
  check_same([&](const Array& y, Operand p) { return inner(y, p + 1); }, x, {3.0, 0.0, 5.0});
  CHECK(holds(grad([&](const Array& y) { return inner(y, 6.0).sum(); })(x), {0, 48}));
}

TEST_CASE_FIXTURE(OnCpu, "a compiled call that fails gives back what was moved in") {
  const auto step = compile([](const Array& a, const Array& i) { return a.at(i).add(1); });
  for (const int size : {4, 100'000}) {
    Array a = zeros({size}, float32).eval();
    const Array good = array({0, 1}), bad = array({0, size});
    const Cost cost = cost_of([&] { a = step(std::move(a), good); });
    CHECK(cost.peak_bytes < kib);
    CHECK_THROWS_AS(a = step(std::move(a), bad), IndexError);
    CHECK_THROWS_AS(a = step(std::move(a), good * 0.5), DTypeError);
    CHECK(a.size() == size);
    CHECK(holds(a(slice(0, 3)), {1, 1, 0}));
  }
  Arrays state{ones({3}, float32), ones({2}, float32)};
  CHECK_THROWS_AS(
      state = compile([](const Arrays& s) { return Arrays{s[0] + s[1]}; })(std::move(state)),
      ShapeError);
  CHECK(holds(state.at(1), {1, 1}));
}

TEST_CASE("an array that a failed call may have overwritten raises, and is never silently wrong") {
  const auto step =
      compile([](const Array& a) { return a.at(stack({a.argmax(), a.argmax() + 5000})).add(1); });
  Array a = zeros({1000}, float32).eval();
  CHECK_THROWS_AS((a = step(std::move(a))).eval(), IndexError);
  CHECK(a.size() == 1000);
  CHECK_THROWS_AS(a.sum().eval(), IndexError);
}

}  // namespace
}  // namespace weft::test
