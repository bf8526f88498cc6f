// Nodes with several results.
#include <doctest/doctest.h>

#include <weft/weft.hpp>

#include "tests/primitives/sincos.hpp"

namespace weft::test {
namespace {

bool close(const Array& a, const Array& b) { return abs(a - b).max().item<double>() < 1e-13; }

Array angles() { return linspace(0, 3, 1000, float64).eval(); }

std::int64_t kernels_to_evaluate(const Arrays& arrays) {
  reset_stats();
  eval(arrays);
  return stats().kernels_run;
}

TEST_CASE("a routine runs once for all of its results, in whatever order they are asked for") {
  const Array x = angles();
  for (const int first : {0, 1}) {
    const Arrays both = sincos(x);
    CHECK(kernels_to_evaluate({both[first]}) == 1);
    CHECK(explain({both[1 - first]}).find("sincos") == std::string::npos);
    CHECK(close(both[0], sin(x)));
    CHECK(close(both[1], cos(x)));
  }
  CHECK(kernels_to_evaluate(sincos(x)) == 1);
}

TEST_CASE("a result outlives its sibling, and keeps none of its memory") {
  const Array x = angles();
  const std::int64_t before = stats().bytes_live;
  Arrays both = sincos(x);
  const Array sum = both[0].sum().eval(), cosine = both[1];
  both.clear();
  CHECK(stats().bytes_live - before < 12'000);
  CHECK(close(cosine, cos(x)));
}

TEST_CASE("a long chain of routines is cut like any other") {
  Array x = angles(), y = x;
  for (int step = 0; step < 250; ++step) {
    const Arrays both = sincos(x);
    x = 0.3 * both[0] + 0.2 * both[1];
    y = 0.3 * sin(y) + 0.2 * cos(y);
  }
  CHECK(close(x, y));
}

TEST_CASE("a bad index reaches every result") {
  const Arrays both = sincos(angles()[array({5, 1000})]);
  CHECK_THROWS_AS(both[0].eval(), IndexError);
  CHECK_THROWS_AS(both[1].eval(), IndexError);
}

TEST_CASE("several results work under every transform") {
  const Array x = angles(), ones = ones_like(x);
  const auto f = [](const Array& a) {
    const Arrays both = sincos(a);
    return (both[0] * both[1]).sum();
  };
  const auto only_cosine = [](const Array& a) { return sincos(a)[1].sum(); };
  CHECK(close(grad(f)(x), cos(2 * x)));
  CHECK(close(grad(only_cosine)(x), -sin(x)));
  CHECK(close(grad(compile(only_cosine))(x), -sin(x)));
  CHECK(close(compile(grad(f))(x), cos(2 * x)));
  CHECK(close(grad(checkpoint(f))(x), cos(2 * x)));
  CHECK(close(jvp(grad(f), x, ones).second, -2 * sin(2 * x)));
  CHECK(close(grad([&](const Array& a) { return jvp(f, a, ones).second; })(x), -2 * sin(2 * x)));

  const Arrays captured = sincos(x);
  CHECK(close(compile([&](const Array& a) { return a + captured[1]; })(x), x + cos(x)));
  CHECK(close(captured[0], sin(x)));
}

}  // namespace
}  // namespace weft::test
