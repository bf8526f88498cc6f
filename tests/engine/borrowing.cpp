// When borrowed memory is read, and what writing over it leaves of the arrays that the program
// holds.
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Floats = std::vector<float>;

TEST_CASE_FIXTURE(OnCpu, "borrowing: copy_to changes no array that has yet to read the memory") {
  for (const int count : {3, 300'000}) {
    Floats v(count, 1);
    const Array a = borrow(v);
    const Array total = a.sum(), last = borrow(v, {2}, {2})[1],
                apart = borrow(std::span(v).last(1)) * 5;
    const Array next = a + 1;
    next.copy_to(v);
    CHECK(holds(total, {1.0 * count}));
    CHECK(holds(last, {1}));
    CHECK(holds(apart, {5}));
    CHECK(holds(next.max(), {2}));
    CHECK(holds(a.max(), {2}));

    const Array doubled = a * 2;
    zeros({count}, float32).copy_to(v);
    CHECK(holds(doubled.min(), {4}));
    CHECK(holds(a.max(), {0}));
  }
}

TEST_CASE("borrowing: a copy from any device spares the readers, as does one inside a gradient") {
  Floats v{1, 2};
  const Array before = borrow(v) * 1;
  array({3.0f, 4.0f}).copy_to(v);
  CHECK(holds(before, {1, 2}));
  const auto loss = [&](const Array& x) {
    const Array y = (x * borrow(v)).sum();
    ones({2}, float32).copy_to(v);
    return y;
  };
  CHECK(holds(grad(loss)(ones({2}, float32).to(Device::cpu())), {3, 4}));
}

TEST_CASE_FIXTURE(OnCpu,
                  "borrowing: nothing is copied where nothing pending reads the destination") {
  Floats from(100'000, 1), to(100'000);
  const Array a = borrow(from), window = borrow(to), pending = a * 3;
  CHECK(cost_of([&] { (a + 1).copy_to(to); }).peak_bytes < kib);
  CHECK(cost_of([&] { (window + 1).copy_to(to); }).peak_bytes < 401 * kib);
  CHECK(holds(window.min(), {3}));
}

TEST_CASE_FIXTURE(OnCpu, "borrowing: what borrow gives shows the memory, however it is read") {
  for (const int stride : {1, 2}) {
    Floats v{1, 1, 1, 1}, out(2);
    const Array a = borrow(v, {2}, {stride});
    const auto same = compile([](const Array& x) { return x; });
    for (const float value : {2.0f, 3.0f}) {
      std::ranges::fill(v, value);
      a.eval().copy_to(out);
      CHECK(out == Floats(2, value));
      CHECK(a.to_vector<float>() == out);
      CHECK(a.span<float>()[1] == value);
      CHECK(fmt::to_string(a) == fmt::to_string(array(out)));
      CHECK(holds(a.copy(), {value, value}));
      CHECK(holds(same(a), {value, value}));
    }
  }
}

TEST_CASE_FIXTURE(
    OnCpu, "borrowing: any other array is fixed once evaluated, even if it changes nothing") {
  Floats v{1, 2};
  const Array a = borrow(v);
  const Arrays results{a(slice()),
                       a.reshape({2}),
                       a.flatten(),
                       a.astype(float32),
                       a.transpose(),
                       a.squeeze(),
                       a.broadcast_to({2}),
                       a.pow(1),
                       a.sum(std::vector<int>()),
                       a.to(Device::cpu()),
                       tile(a, {1}),
                       pad(a, {{0, 0}}),
                       diff(a, 0),
                       stop_gradient(a),
                       split(a, {})[0],
                       a.at(slice(0, 0)).set(0),
                       erase(a, slice(0, 0)),
                       full({2}, a, float32),
                       a()};
  eval(results);
  v[0] = 7;
  for (const Array& x : results) CHECK_MESSAGE(holds(x, {1, 2}), (&x - results.data()));
}

TEST_CASE_FIXTURE(OnCpu, "borrowing: a compiled function reads what it captures at each call") {
  Floats v{1, 2, 3, 4};
  const Array a = borrow(v), every_other = borrow(v, {2}, {2}), part = a(slice(2, {}));
  const auto f = [&](const Array& x) { return x * every_other + part + borrow(v).sum(); };
  const auto compiled = compile(f);
  const Array x = array({1.0f, 10.0f});
  const auto agree = [&] {
    const auto total = [](const auto& g) {
      return grad([&](const Array& y) { return g(y).sum(); });
    };
    return identical(compiled(x), f(x)) && identical(total(compiled)(x), total(f)(x));
  };
  CHECK(holds(compiled(x), {14, 44}));
  v[2] = 5;
  CHECK(holds(compiled(x), {18, 66}));
  CHECK(agree());
  (a * 2).copy_to(v);
  CHECK(agree());
  v[3] = 0;
  CHECK(agree());
}

TEST_CASE_FIXTURE(OnCpu, "borrowing: a compiled function makes no copy of what it captures") {
  const Floats v(1'000'000, 1);
  const Array table = borrow(v);
  const auto f = compile([&](const Array& at) { return table[at]; });
  const auto calls = [&] {
    for (int count = 1; count <= 8; ++count) CHECK(holds(f(arange(count)).sum(), {1.0 * count}));
  };
  CHECK(cost_of(calls).peak_bytes < 4 * kib);
}

}  // namespace
}  // namespace weft::test
