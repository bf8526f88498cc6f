// `vmap`, and the Jacobians that are built on it.
#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Pair = std::pair<Array, Array>;

TEST_CASE("vmap takes and puts the batch on any axis") {
  const Array x = arange(6).reshape({2, 3}), w = array({10, 20});
  const auto f = [](const Array& v, int shift, const Array& u) {
    return Pair(v * u + shift, u * 2);
  };
  const auto [scaled, same] = vmap(f, {1, {}, {}}, {-1, {}})(x, 1, w);
  CHECK(holds(scaled, {1, 11, 21, 61, 81, 101}));
  CHECK(holds(same, {20, 40}));
  CHECK(holds(vmap(f, {1, {}, {}})(x, 1, w).second, {20, 40, 20, 40, 20, 40}));
  CHECK(identical(
      vmap(vmap([](const Array& a, const Array& b) { return a - b; }, {{}, 0}), {0, {}})(w, w),
      w(slice(), newaxis) - w));
  CHECK(vmap([](const Array& v) { return v.sum(); })(zeros({0, 3}, float32)).shape() == Shape{0});
}

TEST_CASE("vmap refuses axes that do not fit") {
  const Array x = zeros({2, 3}, float32);
  const auto add = [](const Array& a, const Array& b) { return a + b; };
  CHECK(error_of([&] { return vmap(add, {0, 1})(x, x); }) ==
        "ShapeError: vmap: the mapped axis of argument 1 has length 3, but an earlier one has 2");
  CHECK_THROWS_AS(vmap(add, {0})(x, x), ValueError);
  CHECK_THROWS_AS(vmap(add, {{}, {}})(x, x), ValueError);
  CHECK_THROWS_AS(vmap(add, 2)(x, x), ShapeError);
  CHECK_THROWS_AS(vmap(add, 0, 2)(x, x), ShapeError);
  CHECK_THROWS_AS(vmap(add, 0, {std::nullopt})(x, x), ValueError);
}

TEST_CASE("each element leaves a while loop by itself, and then raises nothing") {
  const Array table = array({5, 6, 7, 8});
  const auto total_from = [&](const Array& first) {
    const auto step = [&](const Pair& s) { return Pair(s.first + 1, s.second + table[s.first]); };
    return while_loop([](const Pair& s) { return s.first < 4; }, step, Pair(first, array(0)))
        .second;
  };
  CHECK(holds(vmap(total_from)(array({0, 3, 4, 99, 2})), {26, 8, 0, 0, 15}));
  CHECK(holds(vmap(vmap(total_from))(array({0, 3, 4, 99, 2, 1}).reshape({2, 3})),
              {26, 8, 0, 0, 15, 21}));
  CHECK_THROWS_AS(vmap(total_from)(array({0, 3, -9, 1})).eval(), IndexError);

  // The inner loop would never end for the elements that do not enter it.
  const auto halvings = [](const Array& x) {
    const auto count = [&] {
      return while_loop([](const Pair& s) { return s.first != 1; },
                        [](const Pair& s) { return Pair(s.first >> 1, s.second + 1); },
                        Pair(x, array(0)))
          .second;
    };
    return cond(x > 0, count, [] { return array(-1); });
  };
  CHECK(holds(vmap(halvings)(array({8, 0, 1, -5, 100})), {3, -1, 0, -1, 6}));
}

TEST_CASE("a table for each element is searched in a loop, and a mask may differ for each") {
  const Array tables = array({1, 3, 5, 2, 4, 6}).reshape({2, 3});
  CHECK(holds(vmap([](const Array& table) { return searchsorted(table, array({2, 6})); })(tables),
              {1, 3, 0, 2}));
  CHECK(holds(vmap([](const Array& x) { return x[x > 3].mean(); })(tables), {5, 5}));
}

TEST_CASE("jacobian and hessian put the result's axes first") {
  const auto f = [](const Array& x) { return stack({x[0] * x[1], sqrt(x[2])}); };
  const Array x = array({2.0, 3.0, 4.0});
  for (const Array& matrix : {jacrev(f)(x), jacfwd(f)(x), jacobian(f)(x)}) {
    CHECK(matrix.shape() == Shape{2, 3});
    CHECK(holds(matrix, {3, 2, 0, 0, 0, 0.25}));
  }
  // An infinite slope stays in its own place.
  const auto root = [](const Array& y) { return sqrt(y); };
  CHECK(holds(jacrev(root)(array({0.0, 4.0}))[1], {0, 0.25}));
  CHECK(holds(jacfwd(root)(array({0.0, 4.0}))(slice(), 1), {0, 0.25}));

  const auto cubed = [](const Array& y, double factor) {
    return factor *
           fori_loop(0, 2, [&](const Array& /*i*/, const Array& p) { return p * y[0]; }, y[1]);
  };
  CHECK(holds(hessian(cubed)(array({2.0, 3.0}), 10.0), {60, 40, 40, 0}));
  const Pair blocks =
      jacfwd([](const Pair& p) { return p.first * p.second; })(Pair(array({2.0, 3.0}), array(5.0)));
  CHECK(holds(blocks.first, {5, 0, 0, 5}));
  CHECK(holds(blocks.second, {2, 3}));
}

}  // namespace
}  // namespace weft::test
