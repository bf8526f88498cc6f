// The gradient transforms: known values, nesting, history, memory and bad input.
#include <cmath>
#include <thread>
#include <tuple>

#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

const auto cubes = [](const Array& x) { return (x * x * x).sum(); };

template <class F>
Array hessian(F f, const Array& x) {
  Arrays rows;
  for (int64_t k = 0; k < x.size(); ++k)
    rows.push_back(jvp(grad(f), x, eye(x.size(), float64)[k]).second);
  return stack(rows);
}

TEST_CASE("of the values set at one position, only the last has a gradient") {
  const auto f = [](const Array& a, const Array& v) { return a.at(array({0, 0})).set(v).sum(); };
  const Arrays g = grad(f, {1, 0})(array({5., 6.}), array({9., 0.}));
  CHECK(holds(g[0], {0, 1}));
  CHECK(holds(g[1], {0, 1}));
}

TEST_CASE("a gradient's bits do not depend on the order in which its terms were made") {
  const auto slope = [](std::array<int, 3> order) {
    const auto f = [&](const Array& x) {
      constexpr std::array factors{1e16, 1.0, -1e16};
      Arrays terms(3, x);
      for (const int k : order) terms[k] = x * factors[k];
      return terms[0] + terms[1] + terms[2];
    };
    return grad(f)(full({}, 1.0, float64)).item<double>();
  };
  for (std::array order{0, 1, 2}; std::ranges::next_permutation(order).found;)
    CHECK(slope(order) == slope({0, 1, 2}));
}

TEST_CASE("second derivatives have their known values") {
  const auto squares = [](const Array& v) {
    return zeros(2, float64).at(array({0, 0, 1})).add(v).square().sum();
  };
  CHECK(holds(hessian(squares, array({1., 2., 3.})), {2, 2, 0, 2, 2, 0, 0, 0, 2}));

  const auto f = [](const Array& x, const Array& y) { return pow(x, 2) * pow(y, 3); };
  const auto in_x = [&](const Array& y, const Array& x) { return grad(f)(x, y); };
  CHECK(holds(grad(in_x)(array(2.), array(3.)), {72}, 1e-14));
}

TEST_CASE_FIXTURE(OnCpu, "jvp keeps a few arrays alive, however many steps it takes") {
  const Array x = uniform({1 << 16}), v = uniform({1 << 16}, 1);
  for (const bool evaluates : {true, false}) {
    const auto f = [&](Array y) {
      for (int step = 0; step < 400; ++step) {
        y = where(y > 0.5, y, y + 0.01 * sin(y));
        if (evaluates) y.eval();
      }
      return y;
    };
    Array tangent;
    CHECK(cost_of([&] { tangent = jvp(f, x, v).second.eval(); }).peak_bytes <= 12 * 4 * x.size());
    CHECK(holds(tangent, vjp(f, x, v).second.to_vector<double>(), 1e-4));
  }
}

TEST_CASE_FIXTURE(OnCpu,
                  "jvp keeps a few arrays of a chain whose slopes are as deep as its tangents") {
  const Array x = uniform({1 << 16});
  const auto f = [](Array y) {
    for (int step = 0; step < 400; ++step) y = sin(y);
    return y;
  };
  CHECK(cost_of([&] { jvp(f, x, x).second.eval(); }).peak_bytes <= 20 * 4 * x.size());
}

TEST_CASE_FIXTURE(OnCpu, "an array that outlives a jvp keeps no tangent") {
  const Array x = uniform({1 << 16});
  Array state = x;
  const auto f = [&](const Array& y) { return state = 0.9 * state + 0.1 * y * state, y * y; };
  const auto steps = [&] {
    for (int step = 0; step < 100; ++step) eval({jvp(f, x, x).second, state});
  };
  CHECK(cost_of(steps).peak_bytes <= 6 * 4 * x.size());
}

TEST_CASE("nested jvps keep their tangents apart") {
  const Array one = array(1.);
  const auto f = [&](const Array& x) {
    return x * jvp([&](const Array& y) { return x * y * y; }, x, one).second;  // 2 x^3
  };
  const auto slope = [&](const Array& x) { return jvp(f, x, one).second; };
  CHECK(holds(slope(array(2.)), {24}));
  CHECK(holds(jvp(slope, array(2.), one).second, {24}));
  CHECK(holds(grad(slope)(array(2.)), {24}));
  const auto inner = [&](const Array& x) {
    return grad([&](const Array& y) { return x * y * y; })(array(3.));
  };
  CHECK(holds(jvp(inner, array(2.), one).second, {6}));
}

TEST_CASE("cumprod and prod are differentiable at zeros") {
  const auto f = [](const Array& x) { return x.cumprod().sum(); };
  CHECK(holds(grad(f)(array({2., 0., 3.})), {1, 8, 0}));
  CHECK(holds(hessian(f, array({0., 2., 0.})), {0, 1, 2, 1, 0, 0, 2, 0, 0}));
  CHECK(holds(grad([](const Array& x) { return x.prod(); })(array({2., 0., 3.})), {0, 6, 0}));
}

/// 1 and -1, with a 0 now and then, so that every product and sum is exact.
Values signs(int64_t count) {
  Values values = whole_numbers(count, 0, 300);
  for (double& value : values) value = value == 0 ? 0 : value < 150 ? 1 : -1;
  return values;
}

TEST_CASE("a long cumprod has the derivatives of a plain loop, in both modes") {
  constexpr int64_t length = 70'001, width = 3;
  const Values x = signs(length * width), g = whole_numbers(length * width, -3, 4, 1);
  Values backward(x.size()), forward(x.size());
  for (int64_t column = 0; column < width; ++column) {
    double sum = 0, product = 1, rate = 0;
    for (int64_t k = (length - 1) * width + column; k >= 0; k -= width) {
      backward[k] = g[k] + sum;
      sum = x[k] * backward[k];
    }
    for (int64_t k = column; k < length * width; k += width) {
      backward[k] *= product;
      forward[k] = rate = rate * x[k] + product * g[k];
      product *= x[k];
    }
  }
  const auto f = [](const Array& y) { return y.cumprod(0); };
  const Array at = array(x, {length, width}), direction = array(g, {length, width});
  CHECK(holds(vjp(f, at, direction).second, backward));
  CHECK(holds(jvp(f, at, direction).second, forward));
}

TEST_CASE("each of many factors under at.multiply gets the product of the others") {
  constexpr int64_t count = 140'001, bins = 500;
  const Values factors = signs(count), places = whole_numbers(count, 0, bins, 1);
  Values zero_count(bins), product(bins, 1), expected;
  for (int64_t k = 0; k < count; ++k) {
    const auto bin = static_cast<int64_t>(places[k]);
    zero_count[bin] += factors[k] == 0 ? 1 : 0;
    product[bin] *= factors[k] == 0 ? 1 : factors[k];
  }
  for (int64_t k = 0; k < count; ++k) {
    const auto bin = static_cast<int64_t>(places[k]);
    const bool is_zero = factors[k] == 0, others_have_one = zero_count[bin] > (is_zero ? 1 : 0);
    expected.push_back(others_have_one ? 0 : product[bin] * (is_zero ? 1 : factors[k]));
  }
  const auto f = [&](const Array& v) {
    return ones(bins, float64).at(array(places, int32)).multiply(v).sum();
  };
  CHECK(holds(grad(f)(array(factors)), expected));
}

TEST_CASE("a mask protects what follows it, and what comes before") {
  const Array at = array({0., 2.});
  CHECK(holds(grad([](const Array& x) { return log(x[x > 0]).sum(); })(at), {0, 0.5}));
  CHECK(holds(grad([](const Array& x) { return log(x)[x > 0].sum(); })(at), {0, 0.5}));
}

TEST_CASE("ties share the gradient") {
  const Array at = array({3., 1., 3., 1., 3., 3.});
  CHECK(holds(grad([](const Array& x) { return x.max(); })(at), {.25, 0, .25, 0, .25, .25}));
  CHECK(holds(grad([](const Array& x) { return x.min(); })(at), {0, .5, 0, .5, 0, 0}));
  CHECK(holds(grad([](const Array& x) { return (maximum(x, 3) + 4 * minimum(1, x)).sum(); })(at),
              {.5, 2, .5, 2, .5, .5}));
  const auto f = [](const Array& a, const Array& v) { return a.at(array({0, 1})).max(v).sum(); };
  const Arrays g = grad(f, {0, 1})(array({1., 1.}), array({1., 2.}));
  CHECK(holds(concatenate(g), {.5, 0, .5, 1}));
}

TEST_CASE("a gradient has its argument's form, shape and dtype") {
  const Arrays w{array({1.f, 2.f}).astype(float16), array({3.}), zeros({0, 2}, float32),
                 array(1.f)};
  const auto f = [](const Arrays& x, int power, const std::string& label) {
    const Array picked = x[0][array({0, 0, 1})];
    return std::pair(picked.sum() * x[1].pow(power) + x[2].sum(), label);
  };
  const auto [value, g] = value_and_grad(f)(w, 2, std::string("kept"));
  CHECK(holds(value.first, {36}));
  CHECK(value.second == "kept");
  CHECK(identical(g[0], array({18, 9}).astype(float16)));
  CHECK(identical(g[1], array({24.})));
  CHECK(identical(g[2], w[2]));
  CHECK(identical(g[3], array(0.f)));
  CHECK(holds(grad(weft::tanh)(array(0.)), {1}));
}

TEST_CASE("vjp and jvp take many arrays, among them integer outputs") {
  const Function f = [](const Arrays& x) { return Arrays{x[0] * x[1], x[0].argmax(), x[0]}; };
  const Arrays at{array({1., 2.}), array(3.)};
  const auto [outputs, back] = vjp(f, at, {array({1., 10.}), array(0), array({.5, .5})});
  CHECK(holds(outputs[0], {3, 6}));
  CHECK(holds(back[0], {3.5, 30.5}));
  CHECK(holds(back[1], {21}));
  const Arrays forth = jvp(f, at, {array({1., 0.}), array(2.)}).second;
  CHECK(holds(forth[0], {5, 4}));
  CHECK(holds(forth[1], {0}));
  CHECK(holds(forth[2], {1, 0}));
}

TEST_CASE("captures and stopped arrays are constant, and nested transforms keep apart") {
  const Array a = array(3.);
  CHECK(holds(grad([&](const Array& x) { return x * a; })(a), {3}));
  const auto stopped = [](const Array& x) { return x * x * stop_gradient(x); };
  CHECK(holds(grad(stopped)(a), {18}));
  CHECK(holds(grad(grad(stopped))(a), {6}));
  const auto confusing = [](const Array& x) {
    return x * grad([&](const Array& y) { return x + y; })(x);
  };
  CHECK(holds(grad(confusing)(a), {1}));
  CHECK(holds(grad(grad(grad(cubes)))(a), {6}));
  const auto rate = [](const Array& x) { return jvp(cubes, x, x).second; };
  CHECK(holds(grad(rate)(a), {81}));
  CHECK(holds(jvp(rate, a, array(1.)).second, {81}));
}

TEST_CASE("history survives evaluating, printing, copying and other threads") {
  const auto f = [](const Array& x) {
    const Array y = (x * x).eval().reshape({2, 1}).copy();
    CHECK(fmt::format("{}", y.flatten()) == "[1. 4.]");
    Array z;
    std::thread([&] { z = y.sum().item<double>() > 0 ? y * y : y; }).join();
    return z.sum();
  };
  CHECK(holds(grad(f)(array({1., 2.})), {4, 32}));
}

TEST_CASE("a long loop is differentiated") {
  const auto f = [](Array x) {
    for (int step = 0; step < 500'000; ++step) x = x + 1;
    return x * x;
  };
  CHECK(holds(grad(f)(array(1.)), {1'000'002}));
}

TEST_CASE("no history outlives a transform, even one that throws") {
  const Array at = uniform(1 << 16);
  const int64_t before = stats().bytes_live;
  Array kept;
  const auto f = [&](const Array& x) -> Array {
    kept = (x * 2).eval().exp().eval().sum().eval();
    throw ValueError("from the function");
  };
  CHECK(error_of([&] { return grad(f)(at); }) == "ValueError: from the function");
  CHECK(stats().bytes_live - before < kib);
  CHECK(holds(grad([&](const Array& x) { return x * kept / kept; })(array(1.f)), {1}));
}

TEST_CASE("many gathers and slices of one array share one gradient buffer") {
  const Array table = uniform(mib), rows = array({5, 7});
  const auto f = [&](const Array& x) {
    Array total = array(0.f);
    for (int k = 0; k < 20; ++k) total += x[rows + k].sum() + x[slice(k, k + 2)].sum();
    return total;
  };
  Array g;
  CHECK(cost_of([&] { g = grad(f)(table).eval(); }).peak_bytes < 5 * mib);
  CHECK(holds(g[slice(0, 9)], {1, 2, 2, 2, 2, 3, 3, 4, 4}));
}

TEST_CASE("a loop of small updates is differentiated in place") {
  const Array table = uniform(mib), to = array({1, 2}), from = array({3, 5});
  const auto f = [&](Array x) {
    for (int k = 0; k < 256; ++k) x = x.at(to).add(x[from] * 0.5);
    return x.sum();
  };
  Array g;
  CHECK(cost_of([&] { g = grad(f)(table).eval(); }).peak_bytes < 13 * mib);
  CHECK(holds(g[slice(0, 6)], {1, 1, 1, 129, 1, 129}));
}

TEST_CASE("the gradient of message passing stores nothing for each edge and feature") {
  constexpr int64_t nodes = 1000, edges = 40'000, features = 64;
  const Array source = random_positions(edges, nodes, 1),
              target = random_positions(edges, nodes, 2);
  const Array x = uniform({nodes, features}), w = uniform(edges, 1);
  const auto pass = [&](const Array& h, const Array& weight) {
    return zeros_like(h).index_add(0, target, h[source] * weight(slice(), newaxis));
  };
  const auto loss = [&](const Array& h, const Array& weight) {
    return pass(h, weight).square().sum();
  };
  Arrays g;
  const Cost cost = cost_of([&] { eval(g = grad(loss, {0, 1})(x, w)); });
  CHECK(cost.peak_bytes < 4 * (4 * nodes * features + edges));
  CHECK(allclose(g[1], 2 * (pass(x, w)[target] * x[source]).sum(1)));
}

TEST_CASE("bad arguments to a gradient transform are named") {
  const Array x = array({1., 2.});
  const auto twice = [](const Array& a) { return a * 2; };
  const auto both = [](const Arrays& a, int) { return a[0].sum(); };
  CHECK(error_of([&] { return grad(twice)(x); }) ==
        "ShapeError: grad: the function's result must have one element, but has shape (2,); sum "
        "it, or use vjp");
  CHECK(error_of([&] { return grad([](const Array& a) { return a.argmax(); })(x); }) ==
        "DTypeError: grad: the function's result must be a float, not int64");
  CHECK(error_of([&] { return value_and_grad(both)(Arrays{x, array(1)}, 0); }) ==
        "DTypeError: value_and_grad: array 1 of argument 0 is int32, but only floats can be "
        "differentiated; use astype");
  CHECK(error_of([&] { return grad(both, {1})(Arrays{x}, 0); }) ==
        "DTypeError: grad: argument 1 must be an Array, or hold arrays, to be differentiated");
  CHECK(error_of([&] { return grad(both, {2})(Arrays{x}, 0); }) ==
        "ValueError: grad: argnums names argument 2, but the call has arguments 0 to 1");
  CHECK(error_of([&] { return grad(both, std::vector{0, 0})(Arrays{x}, 0); }) ==
        "ValueError: grad: argnums names argument 0 twice");
  CHECK(error_of([&] { return vjp(twice, x, array(1.)); }) ==
        "ShapeError: vjp: cotangent 0 has shape (), but output 0 has shape (2,)");
  CHECK(error_of([&] { return jvp(twice, x, array({1, 2})); }) ==
        "DTypeError: jvp: tangent 0 is int32, but input 0 is float64; use astype");
  CHECK(error_of([&] { return jvp([](const Arrays& a) { return a; }, {x}, {x, x}); }) ==
        "ValueError: jvp: the number of tangents is 2, but that of inputs is 1");
  CHECK_THROWS_AS(grad([](const Array& a) { return a[array({2})].sum(); })(x).eval(), IndexError);
}

}  // namespace
}  // namespace weft::test
