// `checkpoint` and `custom_vjp`, and captures that a transform follows.
#include <tuple>

#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

const auto wave = [](const Array& x) { return (sin(x) * x).sum(); };

TEST_CASE("a checkpoint changes no value or derivative, under any transform") {
  const Array x = uniform({5}, 1, float64), v = uniform({5}, 2, float64);
  const auto f = checkpoint(wave);
  const auto along = [&](auto g) { return [=](const Array& a) { return jvp(g, a, v).second; }; };
  const auto same = [](const Array& a, const Array& b) {
    return holds(a, b.to_vector<double>(), 1e-14);
  };
  CHECK(identical(f(x), wave(x)));
  CHECK(identical(compile(f)(x), wave(x)));
  CHECK(same(grad(f)(x), grad(wave)(x)));
  CHECK(same(grad(checkpoint(f))(x), grad(wave)(x)));
  CHECK(same(grad(compile(f))(x), grad(wave)(x)));
  CHECK(same(compile(grad(f))(x), grad(wave)(x)));
  CHECK(same(along(f)(x), along(wave)(x)));
  CHECK(same(along(grad(f))(x), along(grad(wave))(x)));
  CHECK(same(grad(along(f))(x), along(grad(wave))(x)));
  CHECK(same(vjp(grad(f), x, v).second, along(grad(wave))(x)));
}

TEST_CASE("a checkpoint takes any arguments, gives several results, and follows its captures") {
  const auto loss = [](const Array& w, const Array& x) {
    const auto block = checkpoint([&](const Arrays& h, int power, const Array& order) {
      return std::tuple(pow(h[0], power) * w, Arrays{h[1], w + 1, h[0] > 1}, h[0][order]);
    });
    const auto [a, rest, b] = block(Arrays{x, zeros(0, float64)}, 2, array({1, 1}));
    return a.sum() + rest[1].sum() + (b * rest[2]).sum();
  };
  const Arrays g = grad(loss, {0, 1})(array({2., 3.}), array({1., 4.}));
  CHECK(holds(g[0], {2, 17}));
  CHECK(holds(g[1], {4, 25}));
  CHECK(holds(jvp([&](const Array& w) { return loss(w, array({1., 4.})); }, array({2., 3.}),
                  array({1., 1.}))
                  .second,
              {19}));
}

TEST_CASE("a checkpoint keeps what was not selected out of a gradient, and draws the same again") {
  const auto root = checkpoint([](const Array& x) { return sqrt(x); });
  CHECK(holds(grad([&](const Array& x) { return where(x > 0, root(x), 0).sum(); })(array({0., 4.})),
              {0, 0.25}));
  const auto drop = checkpoint(
      [](const Array& x, const Array& key) { return x * random::bernoulli(key, 0.5, x.shape()); });
  const auto [y, g] = vjp([&](const Array& x) { return drop(x, random::key(3)); },
                          ones(64, float32), ones(64, float32));
  CHECK(identical(y, g));
}

TEST_CASE_FIXTURE(OnCpu, "checkpoints keep their arguments and one block's arrays") {
  constexpr int64_t bytes = 2048 * 32 * 4;
  const Array x = uniform({2048, 32});
  const Arrays weights(8, (uniform({32, 32}, 1) / 16).eval());
  const auto block = [](Array h, const Array& w) {
    for (int k = 0; k < 8; ++k) h = tanh(matmul(h, w));
    return h;
  };
  const auto gradient = [&](auto each) {
    return grad([=](const Arrays& w, Array h) {
      for (const Array& one : w) h = each(h, one);
      return h.sum();
    });
  };
  Arrays plain, kept, compiled;
  CHECK(cost_of([&] { eval(plain = gradient(block)(weights, x)); }).peak_bytes > 60 * bytes);
  CHECK(cost_of([&] { eval(kept = gradient(checkpoint(block))(weights, x)); }).peak_bytes <
        36 * bytes);
  CHECK(cost_of([&] { compiled = compile(gradient(checkpoint(block)))(weights, x); }).peak_bytes <
        36 * bytes);
  CHECK(holds(kept[0], plain[0].to_vector<double>(), 1e-4));
  CHECK(holds(compiled[7], plain[7].to_vector<double>(), 1e-4));
}

// The rule is three times the true one, so that it shows wherever it is used.
const auto tripled = custom_vjp([](const Array& x) { return x * x; },
                                [](const Array& x) { return std::pair(x * x, 6 * x); },
                                [](const Array& slope, const Array& g) { return slope * g; });

TEST_CASE("a custom derivative is used under every transform") {
  const Array x = array(2.), one = array(1.);
  CHECK(holds(tripled(x), {4}));
  CHECK(holds(compile(tripled)(x), {4}));
  CHECK(holds(value_and_grad(tripled)(x).first, {4}));
  CHECK(holds(grad(tripled)(x), {12}));
  CHECK(holds(grad(compile(tripled))(x), {12}));
  CHECK(holds(compile(grad(tripled))(x), {12}));
  CHECK(holds(grad(checkpoint(tripled))(x), {12}));
  CHECK(holds(jvp(tripled, x, one).second, {12}));
  CHECK(holds(grad(grad(tripled))(x), {6}));
  CHECK(holds(jvp(grad(tripled), x, one).second, {6}));
  CHECK(holds(grad(compile(grad(tripled)))(x), {6}));
  CHECK(holds(grad([&](const Array& a) { return jvp(tripled, a, one).second; })(x), {6}));
}

TEST_CASE("a custom derivative spares the tape a solver that reads values") {
  int solves = 0;
  const auto solve = [&](const Array& a, double tolerance) {
    ++solves;
    Array x = a;
    while (abs(x * x - a).max().item<double>() > tolerance) x = ((x + a / x) / 2).eval();
    return x;
  };
  const auto root = custom_vjp(
      solve,
      [&](const Array& a, double tolerance) {
        const Array x = solve(a, tolerance);
        return std::pair(x, x);
      },
      [](const Array& x, const Array& g) { return g / (2 * x); });
  CHECK(holds(grad([&](const Array& a) { return root(a, 1e-13).sum(); })(array({4., 16.})),
              {0.25, 0.125}, 1e-12));
  CHECK(solves == 1);
}

TEST_CASE("a custom derivative has several arguments and results, and its captures have theirs") {
  const auto loss = [](const Array& w, const Array& a, const Array& b) {
    const double factor = 10;  // gone by the backward pass
    const auto f = [&](const Arrays& x) { return Arrays{x[0] * w, x[1]}; };
    const Arrays y = custom_vjp(
        f, [&](const Arrays& x) { return std::pair(f(x), Arrays{}); },
        [&](const Arrays&, const Arrays& g) {
          return Arrays{g[0] * factor, g[0] + g[1], Array()};
        })(Arrays{a, b, array(1)});
    return y[0];
  };
  const Arrays g = grad(loss, {0, 1, 2})(array(2.), array(3.), array(4.));
  CHECK(holds(stack(g), {3, 10, 1}));
}

TEST_CASE(
    "a derivative in a custom function's capture is not taken for constant in its arguments") {
  const auto f = [](const Array& w, const Array& z) {
    const auto value = [&](const Array& x) { return w * x * x; };
    return custom_vjp(
        value, [&](const Array& x) { return std::pair(value(x), x); },
        [&](const Array& x, const Array& g) { return 2 * w * x * g; })(z);
  };
  const Array w = array(5.), z = array(3.);
  const auto in_w = [&](const Array& x) { return grad(f)(w, x); };
  const auto along_w = [&](const Array& x) {
    return jvp([&](const Array& v) { return f(v, x); }, w, w).second;
  };
  CHECK(holds(compile(in_w)(z), {9}));
  CHECK(holds(grad([&](const Array& v) { return grad(f, {1})(v, z)[0]; })(w), {6}));
  CHECK_THROWS_AS(static_cast<void>(grad(in_w)(z)), ValueError);
  CHECK_THROWS_AS(static_cast<void>(grad(compile(in_w))(z)), ValueError);
  CHECK_THROWS_AS(static_cast<void>(jvp(in_w, z, z)), ValueError);
  CHECK_THROWS_AS(static_cast<void>(grad(along_w)(z)), ValueError);
}

TEST_CASE("a backward function that gives the wrong cotangents is refused") {
  const auto with = [](auto backward) {
    const auto f = custom_vjp([](const Array& x) { return x; },
                              [](const Array& x) { return std::pair(x, 0); }, backward);
    return error_of([&] { return vjp(f, ones(3, float64), ones(3, float64)); });
  };
  CHECK(with([](int, const Array& g) { return Arrays{g, g}; }) ==
        "ValueError: custom_vjp: the backward function gives 2 cotangents, but the call has 1 "
        "arrays");
  CHECK(with([](int, const Array& g) { return g.sum(); }) ==
        "ShapeError: custom_vjp: cotangent 0 has shape (), but array 0 has shape (3,)");
  CHECK(with([](int, const Array& g) { return g > 0; }).starts_with("DTypeError: custom_vjp"));
  CHECK_THROWS_AS(
      static_cast<void>(checkpoint([](const Array& x) { return x.eval(); })(ones(2, float64))),
      TraceError);
}

TEST_CASE("a compiled function follows a capture that changes within one transform") {
  Array w;
  int traces = 0;
  const auto scaled = compile([&](const Array& x) { return ++traces, x * w; });
  const auto f = [&](const Array& at) {
    w = at;
    const Array first = scaled(array(2.));
    w = w * w;
    return first + scaled(array(5.));
  };
  CHECK(holds(grad(f)(array(3.)), {32}));
  CHECK(traces == 2);
  CHECK(holds(jvp(f, array(3.), array(1.)).second, {32}));
  CHECK(holds(grad(compile(f))(array(4.)), {42}));
}

TEST_CASE("a compiled function may mix its numbers with those of the trace around it") {
  const auto outer = compile([](const Array& x, Operand a) {
    return compile([&](const Array& y, Operand b) { return y * (a * b) + a; })(x, a + 1);
  });
  CHECK(holds(outer(array(1.), 2), {8}));
  CHECK(holds(outer(array(1.), 3), {15}));
}

}  // namespace
}  // namespace weft::test
