// What `fori_loop`, `while_loop`, `scan`, `cond` and `associative_scan` give, and what they refuse.
#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Pair = std::pair<Array, Array>;

Array doubled(const Array& /*i*/, const Array& x) { return x * 2; }

TEST_CASE("a staged loop has the bits of the plain one, at any size") {
  for (const int64_t n : {3, 10, 200, 70'000}) {
    CAPTURE(n);
    const auto step = [](const auto& i, const Pair& x) {
      const Array mixed = 0.5 * (roll(x.first, 1) + x.second) + 0.001 * i;
      return Pair(mixed, x.first * (mixed.sum() / x.first.size()));
    };
    Pair plain(uniform({n}), uniform({n}, 1));
    const Pair staged = fori_loop(2, 9, step, plain);
    for (int i = 2; i < 9; ++i) plain = step(i, plain);
    CHECK(identical(staged.first, plain.first));
    CHECK(identical(staged.second, plain.second));
  }
}

TEST_CASE("a step reads the state as it was, whatever it overwrites") {
  const auto shift = [](const Array& /*i*/, const Array& a) {
    return a.at(slice(1, {})).set(a(slice({}, -1)));
  };
  CHECK(holds(fori_loop(0, 1, shift, array({1, 2, 3, 4})), {1, 1, 2, 3}));
  CHECK(holds(fori_loop(0, 2, shift, arange(1, 1001))(slice(0, 4)), {1, 1, 1, 2}));

  for (const int64_t n : {2, 500, 200'000}) {
    for (const int steps : {1, 2, 3, 4}) {
      const Arrays first{full({n}, 1, int32).eval(), full({n}, 2, int32).eval(),
                         full({n}, 3, int32).eval()};
      const auto turn = [](const Array& /*i*/, const Arrays& x) {
        return Arrays{x[1], x[2], roll(x[0], 1)};
      };
      const Arrays turned = fori_loop(0, steps, turn, first);
      for (int k = 0; k < 3; ++k) CHECK(identical(turned[k], first[(k + steps) % 3]));
      const auto twice = [](const Array& /*i*/, const Pair& x) {
        return Pair(roll(x.first, 1) + x.second, roll(x.first, 1) + x.second);
      };
      const Pair both = fori_loop(0, steps, twice, Pair(first[0], first[0]));
      CHECK(identical(both.first, first[0] * (1 << steps)));
      CHECK(identical(both.second, both.first));
      CHECK(holds(first[0].max(), {1}));
    }
  }
}

TEST_CASE("no steps leave the state, and an empty scan has empty outputs") {
  const Array x = array({1.0, 2.0});
  CHECK(identical(fori_loop(5, 5, doubled, x), x));
  CHECK(identical(fori_loop(5, -5, doubled, x), x));
  const auto up_to =
      compile([](const Array& y, const Array& n) { return fori_loop(1, n, doubled, y); });
  CHECK(holds(up_to(x, array(std::numeric_limits<int64_t>::min())), {1, 2}));
  CHECK(holds(up_to(x, array(int64_t{4})), {8, 16}));
  CHECK(identical(
      while_loop([](const Array& y) { return y[0] > 1; }, [](const Array& y) { return y + 1; }, x),
      x));

  const auto [last, ys] =
      scan([](const Array& c, const Array& row) { return Pair(c + row, c * row); }, x,
           zeros({0, 2}, float64));
  CHECK(identical(last, x));
  CHECK(ys.shape() == Shape{0, 2});
}

TEST_CASE("the counter, and a number in the state, take the dtype of what they meet") {
  const Array x = array({1.0F, 2.0F, 4.0F});
  const Array total =
      fori_loop(0, 3, [&](const Array& i, const Array& sum) { return sum + x[i] * (i + 0.5); }, 0);
  CHECK(identical(total, array(13.5F)));
  const auto [time, y] = fori_loop(
      0, 2,
      [](const Array& /*i*/, const Pair& s) { return Pair(s.first + 0.5, s.second * s.first); },
      std::pair(1.0, x));
  CHECK(holds(time, {2}));
  CHECK(identical(y, x * 1.5));

  const Array small = array({0, 100}, int8);
  CHECK(
      holds(fori_loop(
                250, 260, [&](const Array& i, const Array& n) { return n + (small < i).sum(); }, 0),
            {20}));
  CHECK_THROWS_AS(fori_loop(
                      0, 300, [](const Array& i, const Array& s) { return minimum(s, i); }, small)
                      .eval(),
                  DTypeError);
}

TEST_CASE("scan goes either way, and stacks what each step gives") {
  const auto step = [](const Array& sum, const Pair& x) {
    return std::pair(sum + x.first, Arrays{sum, x.second * 2});
  };
  const Pair xs(array({1, 2, 3}), arange(6).reshape({3, 2}));
  const auto [total, forward] = scan(step, 0, xs);
  CHECK(holds(total, {6}));
  CHECK(holds(forward[0], {0, 1, 3}));
  CHECK(identical(forward[1], xs.second * 2));
  CHECK(holds(scan(step, 0, xs, Direction::reverse).second[0], {5, 3, 0}));
}

TEST_CASE("an associative scan keeps the order of its operands") {
  const auto affine = [](const Pair& p, const Pair& q) {
    return Pair(p.first * q.first, q.first * p.second + q.second);
  };
  for (const int64_t n : {1, 2, 300, 20'001}) {
    const Values a = whole_numbers(2 * n, -1, 2), b = whole_numbers(2 * n, -9, 10, 1);
    Values up = b, down = b;
    for (int64_t i = 2; i < 2 * n; ++i) up[i] += a[i] * up[i - 2];
    for (int64_t i = 2 * n - 3; i >= 0; --i) down[i] += a[i] * down[i + 2];
    const Pair xs(array_of(a, {n, 2}, int64), array_of(b, {n, 2}, int64));
    CHECK(holds(associative_scan(affine, xs).second, up));
    CHECK(holds(associative_scan(affine, Pair(xs.first.transpose(), xs.second.transpose()),
                                 Direction::reverse, 1)
                    .second.transpose(),
                down));
  }
}

TEST_CASE("a body that changes the state's type is refused at the call") {
  const Pair x(zeros({3}, float32), zeros({2}, float32));
  CHECK(error_of([&] {
          return fori_loop(
              0, 2, [](const Array&, const Pair& s) { return Pair(s.first, s.first); }, x);
        }) ==
        "ShapeError: fori_loop: array 1 is float32 of shape (2,) before a step, but float32 of "
        "shape (3,) after it");
  CHECK(error_of([&] {
          return fori_loop(
              0, 2, [](const Array&, const Array& s) { return s.astype(int8); }, x.first);
        })
            .starts_with(
                "DTypeError: fori_loop: array 0 is float32 of shape (3,) before a step, but int8"));
  CHECK_THROWS_AS(static_cast<void>(fori_loop(
                      0, 2, [](const Array&, const Arrays&) { return Arrays(); }, Arrays{x.first})),
                  ValueError);
  CHECK_THROWS_AS(static_cast<void>(fori_loop(0, 2.5, doubled, x.first)), DTypeError);
  CHECK_THROWS_AS(static_cast<void>(while_loop([](const Array& s) { return s < 1; },
                                               [](const Array& s) { return s + 1; }, x.first)),
                  ShapeError);
  CHECK_THROWS_AS(
      static_cast<void>(scan([](const Array& c, const Pair&) { return Pair(c, c); }, 0, x)),
      ShapeError);
  CHECK_THROWS_AS(
      static_cast<void>(cond(true, [&] { return x.first; }, [&] { return x.second; })), ShapeError);
  CHECK_THROWS_AS(
      static_cast<void>(fori_loop(
          0, 2, [](const Array& i, const Array& s) { return s + i.item<int>(); }, x.first)),
      TraceError);
}

TEST_CASE("a bad index in any step raises, and one in a branch that is not taken does not") {
  for (const int64_t n : {4, 100, 100'000}) {
    CAPTURE(n);
    const Array x = ones({n}, float32).eval(),
                where_to = zeros({1000}, int32).at(700).set(1'000'000).eval();
    const auto step = [&](const Array& i, const Array& s) { return roll(s, 1) + x[where_to[i]]; };
    CHECK(holds(fori_loop(690, 700, step, x).max(), {11}));
    CHECK(error_of([&] {
            return fori_loop(690, 710, step, x).eval();
          }).starts_with("IndexError: index: index 1000000 is out of range"));

    const Array bad = array(n);
    const auto pick = [&](const Array& holds, const Array& y) {
      return cond(holds, [&] { return y + y[bad]; }, [&] { return y * 3; });
    };
    CHECK(holds(pick(array(false), x).max(), {3}));
    CHECK(holds(grad([&](const Array& y) { return pick(array(false), y).sum(); })(x).max(), {3}));
    CHECK(
        holds(jvp([&](const Array& y) { return pick(array(false), y); }, x, x).second.max(), {3}));
    CHECK_THROWS_AS(pick(array(true), x).eval(), IndexError);

    // It would never end, since a bad index reads element 0.
    const auto goes_on = [&](const Pair& s) { return x[s.first] > 0; };
    const auto next = [&](const Pair& s) { return Pair(s.first + n / 2, roll(s.second, 1)); };
    CHECK_THROWS_AS(while_loop(goes_on, next, Pair(array(int64_t{0}), x)).second.eval(),
                    IndexError);
  }
}

TEST_CASE("the results of one loop are computed once, whenever they are asked for") {
  const auto step = [](const Array& /*i*/, const Pair& s) {
    return Pair(s.first + 1, s.second + s.first);
  };
  const auto [a, b] =
      fori_loop(0, 4, step, Pair(zeros({9}, int32).eval(), zeros({9}, int32).eval()));
  CHECK(holds(a.max(), {4}));
  CHECK(cost_of([&] { b.eval(); }).kernels_run <= 1);
  CHECK(holds(b.max(), {6}));
}

}  // namespace
}  // namespace weft::test
