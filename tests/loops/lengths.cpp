// Slices and masks whose lengths are known only at run time.
#include <chrono>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

TEST_CASE("a slice with traced bounds picks what one with numbers does") {
  const Array x = arange(10, 15);
  for (const int step : {1, 2, -1, -3}) {
    int traces = 0;
    const auto both = compile([&](const Array& y, const Array& from, Operand to) {
      ++traces;
      return Arrays{y(slice(from, to, step)), y(slice(from, {}, step)), y(slice(1, to, step)),
                    y.at(slice(from, to, step)).add(100), y(slice(from, from + 2, step))};
    });
    for (const int from : {-9, -5, -2, 0, 1, 4, 5, 9}) {
      for (const int to : {-9, -6, -1, 0, 2, 5, 9}) {
        INFO(from, ":", to, ":", step);
        const Arrays got = both(x, array(from), to);
        CHECK(got[0].to_vector<int>() == x(slice(from, to, step)).to_vector<int>());
        CHECK(got[1].to_vector<int>() == x(slice(from, {}, step)).to_vector<int>());
        CHECK(got[2].to_vector<int>() == x(slice(1, to, step)).to_vector<int>());
        CHECK(got[3].to_vector<int>() == x.at(slice(from, to, step)).add(100).to_vector<int>());
        CHECK(got[4].to_vector<int>() == x(slice(from, from + 2, step)).to_vector<int>());
      }
    }
    CHECK(traces == 1);
  }
  CHECK(holds(x(slice(array(1), array(3))), {11, 12}));
}

TEST_CASE("an operation on a traced length gives NumPy's result, or else a TraceError") {
  using Op = Array (*)(const Array&);
  const std::vector<std::pair<const char*, Op>> taken{
#define CASE(call) {#call, [](const Array& x) -> Array { return call; }}
      CASE(x.sum()),
      CASE(x.mean(0)),
      CASE(x.mean()),
      CASE(x.prod(0)),
      CASE(x.min(0)),
      CASE(x.argmax()),
      CASE(x.var(0)),
      CASE(x.std({}, {}, -1)),
      CASE((x > 0.3).all(0)),
      CASE(count_nonzero(x > 0.5)),
      CASE(norm(x, 0)),
      CASE(logsumexp(x, 0)),
      CASE(softmax(x, 0)),
      CASE(cumsum(x, 0)),
      CASE(cumprod(x, 0)),
      CASE(cummax(x, 0)),
      CASE(diff(x, 1, 0)),
      CASE(sort(x, 0)),
      CASE(argsort(x, 0)),
      CASE(flip(x)),
      CASE(x.transpose()),
      CASE(x[-1]),
      CASE(x(slice(1, {}))),
      CASE(x(slice({}, {}, -2), 1)),
      CASE(x[x > 0.5]),
      CASE(x[x(slice(), 0) > 0.5]),
      CASE(x.at(0).set(7)),
      CASE(x.at(x > 0.5).set(x[x > 0.5] * 2)),
      CASE(x.at(x > 0.5).add(1)),
      CASE(nonzero(x > 0.5)[0]),
      CASE(ones_like(x) * axis_length(x)),
      CASE(matmul(x.transpose(), x)),
      CASE(concatenate({x, ones({2, 3}, float64), x})),
      CASE(clip(x, 0.2, x.mean())),
      CASE(expand_dims(x, 1)),
      CASE(take(arange(10), (x * 9).astype(int32))),
      CASE(index_add(zeros({10}, float64), 0, (x(slice(), 0) * 9).astype(int32), x(slice(), 1))),
      CASE(searchsorted(array({0.2, 0.6}), x)),
      CASE(x.astype(float32).sum(0, keepdims))};
  const std::vector<std::pair<const char*, Op>> others{
      CASE(x.flatten()),
      CASE(x.reshape({-1})),
      CASE(x.reshape({3, -1})),
      CASE(roll(x, 1, 0)),
      CASE(roll(x, 6, 0)),
      CASE(roll(x, 1, 1)),
      CASE(tile(x, {2, 1})),
      CASE(pad(x, {{1, 1}})),
      CASE(tril(x)),
      CASE(stack({x, x})),
      CASE(split(x, {1})[1]),
      CASE(repeat(x, 2, 0)),
      CASE(insert(x, 0, 1, 0)),
      CASE(erase(x, 0, 0)),
      CASE(unique(x)),
      CASE(squeeze(x)),
      CASE(broadcast_to(x, x.shape())),
      CASE(x + x.size()),
      CASE(outer(x(slice(), 0), x(slice(), 1))),
      CASE(tensordot(x, x, 0, 0)),
      CASE(take_along_axis(x, argsort(x, 0), 0)),
      CASE(x.transpose().argmin()),
      CASE(concatenate({x, x}, 1)),
      CASE(x.at(9).bounds(Bounds::clip).get()),
      CASE(searchsorted(x(slice(), 0), 0.5)),
      CASE(bincount((x(slice(), 0) * 3).astype(int32), {}, 3)),
      CASE(grad([](const Array& y) { return y.sum(); })(x)),
      CASE(vmap([](const Array& y) { return y.sum(); })(x)),
      CASE(checkpoint([](const Array& y) { return y * 2; })(x)),
      CASE(associative_scan([](const Array& a, const Array& b) { return a + b; }, x))};
#undef CASE
  const Array x = uniform({6, 3}, 0, float64);
  const auto check = [&](Op op) {
    const auto traced =
        compile([&](const Array& y, Operand from, Operand to) { return op(y(slice(from, to))); });
    for (const auto& [from, to] : {std::pair(0, 6), std::pair(2, 5), std::pair(3, 4)}) {
      const Array got = traced(x, from, to), expected = op(x(slice(from, to)));
      REQUIRE(got.shape() == expected.shape());
      CHECK(got.dtype() == expected.dtype());
      CHECK(holds(got, expected.to_vector<double>(), 1e-6));
    }
  };
  for (const auto& [text, op] : taken) {
    INFO(std::string(text));
    CHECK_NOTHROW(check(op));
  }
  for (const auto& [text, op] : others) {
    INFO(std::string(text));
    try {
      check(op);
    } catch (const TraceError& error) {
      CHECK(std::string(error.what()).find("run time") != std::string::npos);
    }
  }
}

TEST_CASE("a traced length that fits a fixed one is no ShapeError") {
  using Op = Array (*)(const Array&, const Array&);
  const std::vector<std::pair<const char*, Op>> ops{
#define CASE(call) {#call, [](const Array& x, const Array& y) -> Array { return call; }}
      CASE(repeat(x, y)),          CASE(bincount(x, y)),
      CASE(stack({x, y})),         CASE(concatenate({x[newaxis], y[newaxis]})),
      CASE(matmul(x, y)),          CASE(vecdot(x, y)),
      CASE(tensordot(x, y, 0, 0)), CASE(lexsort({x, y})),
      CASE(segment_sum(x, y, 9)),  CASE(interp(array({2.5}), x, y)),
      CASE(x.reshape({3, 1}) + y), CASE(broadcast_to(x, {2, 3}) + y)};
#undef CASE
  const Array whole = arange(6).eval(), fixed = array({1, 3, 4});
  for (const auto& [text, op] : ops) {
    INFO(std::string(text));
    for (const bool is_first : {false, true}) {
      const auto f = [&](const Array& all, Operand n) {
        const Array part = all(slice(0, n));
        return is_first ? op(part, fixed) : op(fixed, part);
      };
      try {
        const Array got = compile(f)(whole, 3);
        CHECK(holds(got, f(whole, 3).to_vector<double>()));
      } catch (const TraceError& error) {
        CHECK(std::string(error.what()).find("run time") != std::string::npos);
      } catch (const ShapeError& error) {
        FAIL_CHECK(std::string(error.what()));
      }
    }
  }
}

TEST_CASE("lengths that turn out not to fit raise NumPy's errors") {
  const Array x = arange(8).eval();
  const auto sum = compile([](const Array& y, Operand a, Operand b) {
    return (y(slice(0, a)) + y(slice(b, {}))).sum();
  });
  CHECK(holds(sum(x, 3, 5), {21}));
  CHECK_THROWS_AS(sum(x, 3, 4).eval(), ShapeError);
  const auto put = compile(
      [](const Array& y, Operand a) { return y.at(slice(a, {})).set(array({-1, -2, -3})); });
  CHECK(holds(put(x, 5), {0, 1, 2, 3, 4, -1, -2, -3}));
  CHECK_THROWS_AS(put(x, 6).eval(), ShapeError);
  const auto greatest = compile([](const Array& y, Operand a) { return y(slice(0, a)).max(); });
  CHECK_THROWS_AS(greatest(x, 0).eval(), ValueError);
  const auto third = compile([](const Array& y, Operand a) { return y(slice(0, a))[2]; });
  CHECK(holds(third(x, 3), {2}));
  CHECK_THROWS_AS(third(x, 2).eval(), IndexError);
}

TEST_CASE("lengths that the counter gives may be 0, or add up to a known one") {
  const Array x = arange(1, 7).astype(float64), zero = array(0.0);
  const auto total = [&](int steps, auto term) {
    return fori_loop(
        0, steps, [&](const Array& i, const Array& sum) { return sum + term(i); }, zero);
  };
  const auto others = [&](const Array& i) {
    return concatenate({x(slice(0, i)), x(slice(i + 1, {}))});
  };
  CHECK(holds(total(6, [&](const Array& i) { return others(i).sum(); }), {105}));
  CHECK(holds(total(6, [&](const Array& i) { return others(i).reshape({5})[0]; }), {7}));
  const auto attend = [&](const Array& i) { return dot(softmax(x(slice(0, i))), x(slice(0, i))); };
  CHECK(holds(total(3, attend), {2.7310585786}, 1e-9));
  CHECK(holds(total(2, [&](const Array& i) { return exp(logsumexp(log(x(slice(0, i))))); }), {1}));

  const auto latest = [&](const Array& i) {
    return cond(i > 0, [&] { return x(slice(0, i))[-1]; }, [&] { return x[5]; });
  };
  CHECK(holds(total(1, latest), {6}));
  CHECK(holds(total(3, latest), {9}));
}

TEST_CASE("an empty array meets a traced length") {
  const auto put = compile([](const Array& x) { return x.at(x > 0).set(zeros({0}, x.dtype())); });
  CHECK(holds(put(array({-1, -2, -3})), {-1, -2, -3}));
  CHECK_THROWS_AS(put(array({-1, 2, -3})).eval(), ShapeError);
  const auto columns =
      compile([](const Array& x, Operand n) { return x(slice(), slice(0, n)).sum(0); });
  CHECK_THROWS_AS(columns(zeros({0, 5}, float32), 2).eval(), TraceError);
  const auto no_rows =
      compile([](const Array& x, Operand n) { return x(slice(0, 0), slice(0, n)).sum(0); });
  CHECK_THROWS_AS(no_rows(zeros({3, 5}, float32), 2).eval(), TraceError);
}

TEST_CASE("indices of a traced length go with others of a fixed one") {
  const auto pick = compile([](const Array& mask) {
    return arange(12).reshape({4, 3})(nonzero(mask)[0], array({2, 0}));
  });
  CHECK(holds(pick(array({false, true, false, true})), {5, 9}));
  CHECK_THROWS_AS(pick(array({true, true, false, true})).eval(), ShapeError);
}

TEST_CASE("a window can be a loop's state") {
  const Array x = arange(6), pair = zeros({2}, x.dtype());
  const auto window = [&](const Array& i, const Array& /*old*/) { return x(slice(i, i + 2)); };
  CHECK(holds(fori_loop(0, 1, window, pair), {0, 1}));
  CHECK(holds(fori_loop(0, 5, window, pair), {4, 5}));
  const auto sums = compile([&](Operand steps) {
    return fori_loop(
        0, steps, [&](const Array& i, const Array& u) { return u + window(i, u); }, pair);
  });
  CHECK(holds(sums(5), {10, 15}));
  CHECK_THROWS_AS(sums(6).eval(), ShapeError);
}

TEST_CASE_FIXTURE(OnCpu, "mapped slices cost their own lengths") {
  constexpr int64_t rows = 20'000;
  const Array x = ones({1 << 22}, float64).eval(), starts = (4 * arange(rows + 1)).eval();
  const auto sum = [&](const Array& i) { return x(slice(starts[i], starts[i + 1])).sum(); };
  const auto start = std::chrono::steady_clock::now();
  CHECK((vmap(sum)(arange(rows)) == 4).all().item<bool>());
  CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(8));
}

TEST_CASE_FIXTURE(OnCpu, "a short slice of a long array costs its own length") {
  // At the cost of the whole array, this would take minutes.
  constexpr int64_t n = 1 << 22, steps = 20'000;
  const Array lengths = (arange(steps) % 5).eval();
  const auto step = [&](const Array& i, const Array& x) {
    const auto head = slice(0, lengths[i]);
    return x.at(head).add(1 + 0 * x(head).sum());
  };
  const auto start = std::chrono::steady_clock::now();
  const Array counts = fori_loop(0, steps, step, zeros({n}, float32)).eval();
  CHECK(std::chrono::steady_clock::now() - start < std::chrono::seconds(8));
  CHECK(holds(counts(slice(0, 5)), {16'000, 12'000, 8000, 4000, 0}));
}

}  // namespace
}  // namespace weft::test
