// Every differentiable operation against central differences in float64.
#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

/// Values in [low, high), made on the host so that they cost no kernel.
Array sample(const Shape& shape, double low = -1, double high = 1) {
  static int seed = 0;
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  Values values = whole_numbers(count, 0, 1 << 20, ++seed);
  for (double& value : values) value = low + (high - low) * value / (1 << 20);
  return array(values, shape);
}

Arrays samples_like(const Arrays& arrays) {
  Arrays result;
  for (const Array& x : arrays) result.push_back(sample(x.shape()));
  return result;
}

Values joined(const Arrays& arrays) {
  eval(arrays);
  Values all;
  for (const Array& x : arrays) std::ranges::copy(x.to_vector<double>(), std::back_inserter(all));
  return all;
}

Arrays moved(const Arrays& x, const Arrays& direction, double distance) {
  Arrays result;
  for (std::size_t k = 0; k < x.size(); ++k) {
    Values values = x[k].to_vector<double>();
    const Values along = direction[k].to_vector<double>();
    for (std::size_t i = 0; i < values.size(); ++i) values[i] += distance * along[i];
    result.push_back(array(values, x[k].shape()));
  }
  return result;
}

double inner(const Values& a, const Values& b) {
  REQUIRE(a.size() == b.size());
  double total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += a[i] * b[i];
  return total;
}

void check_orders(const Function& f, const Arrays& x, int orders) {
  CAPTURE(orders);
  constexpr double step = 1e-6;
  const Arrays v = samples_like(x);
  const auto [outputs, rates] = jvp(f, x, v);
  const Values forward = joined(rates);
  const Values above = joined(f(moved(x, v, step))), below = joined(f(moved(x, v, -step)));
  REQUIRE(forward.size() == above.size());
  for (std::size_t i = 0; i < forward.size(); ++i) {
    CHECK(forward[i] == doctest::Approx((above[i] - below[i]) / (2 * step)).epsilon(1e-6));
  }
  const Arrays u = samples_like(outputs);
  const Function backward = [&](const Arrays& at) { return vjp(f, at, u).second; };
  CHECK(inner(joined(backward(x)), joined(v)) ==
        doctest::Approx(inner(joined(u), forward)).epsilon(1e-11));
  if (orders > 1) check_orders(backward, x, orders - 1);
}

using Formula = std::function<Array(const Arrays&)>;

/// The sine gives a linear operation higher derivatives, which go through its rule's own rules.
void check(const std::string& name, int orders, const Arrays& x, const Formula& formula) {
  CAPTURE(name);
  check_orders([&](const Arrays& at) { return Arrays{sin(formula(at))}; }, x, orders);
}

// clang-format off
#define CHECK_ORDERS(orders, inputs, ...) \
  check(#__VA_ARGS__, orders, inputs, [&](const Arrays& x) { return __VA_ARGS__; })
// clang-format on

TEST_CASE("functions of one float have two right derivatives") {
  const std::map<std::string, Array (*)(const Array&)> functions{
      {"negative",       operator- },          {"abs", abs},
       {"sign", sign},   {"square", square},   {"sqrt", sqrt},
       {"rsqrt", rsqrt}, {"exp", exp},         {"reciprocal", reciprocal},
       {"expm1", expm1}, {"log", log},         {"log1p", log1p},
       {"log2", log2},   {"log10", log10},     {"sin", sin},
       {"cos", cos},     {"tan", tan},         {"asin", asin},
       {"acos", acos},   {"atan", atan},       {"sinh", sinh},
       {"cosh", cosh},   {"tanh", tanh},       {"asinh", asinh},
       {"atanh", atanh}, {"erf", erf},         {"floor", floor},
       {"ceil", ceil},   {"sigmoid", sigmoid}, {"trunc", trunc},
       {"round", round}};
  const Arrays inside{sample(6, 0.2, 0.8)}, negative{sample(6, -3, -1.2)};
  for (const auto& entry : functions) {
    check(entry.first, 2, inside, [&](const Arrays& x) { return entry.second(x[0]); });
  }
  CHECK_ORDERS(2, negative, acosh(-x[0]) + abs(x[0]) + asinh(x[0]));
}

TEST_CASE("functions of two floats have two right derivatives in both, under broadcasting") {
  const std::map<std::string, Array (*)(Operand, Operand)> functions{
      {"add", operator+ },
       {"subtract", operator- },
        {"multiply", operator* },
         {"divide", operator/ },
          {"remainder", operator% },
           {"floor_divide", floor_divide},
           {"pow", pow},
           {"minimum", minimum},
           {"maximum", maximum},
           {"atan2", atan2},
           {"hypot", hypot},
           {"nextafter", nextafter},
           {"logaddexp", logaddexp},
           {"copysign", copysign}};
  const Arrays pair{sample({2, 1}, 0.5, 2), array({0.7, -1.3, 1.1})};
  for (const auto& entry : functions) {
    check(entry.first, 2, pair, [&](const Arrays& x) { return entry.second(x[0], x[1]); });
  }
  CHECK_ORDERS(2, pair, where(x[1] > 0, x[0], x[1]) + clip(x[1], -x[0], x[0]) + outer(x[0], x[1]));
  const Arrays zeros{array({0.0, 0.0, 2.0}), array({0.0, 1.0, 0.0})};
  CHECK_ORDERS(3, zeros, pow(x[0], 3) + pow(x[0], 0) + pow(x[0] + 1, x[1]));
  CHECK_ORDERS(2, zeros, logaddexp(x[0], x[1]));
}

TEST_CASE("reductions, sorts and products have two right derivatives") {
  const Arrays cube{sample({2, 5, 3})};
  CHECK_ORDERS(2, cube, x[0].sum({0, 2}) + x[0].mean());
  CHECK_ORDERS(2, cube, x[0].max(1, keepdims) + x[0].min({0, 1}));
  CHECK_ORDERS(2, cube, x[0].var(1) + x[0].std(1) + norm(x[0], 1));
  CHECK_ORDERS(2, cube, softmax(x[0], 1) + logsumexp(x[0], 1, keepdims));
  CHECK_ORDERS(2, cube, x[0].prod({0, 2}));
  CHECK_ORDERS(2, cube, x[0].sort(1));
  CHECK_ORDERS(2, cube, unique(x[0]));
  const Arrays small{sample({2, 1, 2, 3}), sample({2, 3, 2})};
  CHECK_ORDERS(2, small, matmul(x[0], x[1]));
  CHECK_ORDERS(2, small, tensordot(x[0], x[1], {3, 0}, {1, 2}));
  const Arrays large{sample({2, 20, 30}, -0.3, 0.3), sample({30, 30}, -0.3, 0.3)};
  CHECK_ORDERS(2, large, matmul(x[0], x[1]));
  CHECK_ORDERS(2, large, matmul(x[1], x[0].transpose({0, 2, 1})));
}

TEST_CASE("rearrangements have two right derivatives") {
  const Arrays pair{sample({3, 4}), sample({1, 4})};
  CHECK_ORDERS(2, pair, x[0].transpose().flip(0).reshape({2, 6}));
  CHECK_ORDERS(2, pair, x[1].broadcast_to({2, 3, 4}) * x[0].copy());
  CHECK_ORDERS(2, pair, concatenate({x[0], x[1], x[1], x[0], x[1]}));
  CHECK_ORDERS(2, pair, stack({x[0][1], x[1][0]}, 1));
  CHECK_ORDERS(2, pair, roll(x[0], 1, 1) * tile(x[1], {3, 1}) + tril(x[0]));
  CHECK_ORDERS(2, pair, pad(x[0], {{2, 5}}, Pad::wrap) + pad(x[0], {{2, 5}}, Pad::reflect));
  CHECK_ORDERS(2, pair, pad(x[0], {{1, 2}}, Pad::constant, x[1](0, 0)));
  CHECK_ORDERS(2, pair, repeat(x[0], array({2, 0, 3}), 0) + repeat(x[1], 5, 0));
  CHECK_ORDERS(2, pair, bincount(array({2, 0, 2, 1}), x[1][0]));
  CHECK_ORDERS(2, pair, diff(x[0], 2) * split(x[0], {2}, 1)[1]);
}

TEST_CASE("indexing has three right derivatives") {
  const Array rows = array({2, 0, 2, -1, 1}), columns = array({1, 1, 1, 0, 2});
  const Array wild = array({2, 7, -2, 2, 0}), mask = array({true, false, true, true});
  const Arrays table{sample({4, 3})};
  CHECK_ORDERS(3, table, x[0](slice({}, {}, -2), newaxis, slice(1, {})) * x[0](3, 0));
  CHECK_ORDERS(3, table, x[0][rows] * x[0](rows, columns)(slice(), newaxis));
  CHECK_ORDERS(3, table, x[0].at(wild).bounds(Bounds::drop).get());
  CHECK_ORDERS(3, table, take_along_axis(x[0], columns(slice(0, 4), newaxis), 1));
  CHECK_ORDERS(3, table, x[0][x[0] > 0]);
  CHECK_ORDERS(3, table, erase(x[0][mask], 1, 1));
}

TEST_CASE("updates have three right derivatives in the target and the values") {
  const Array rows = array({2, 0, 2, -2, 1}), wild = array({2, 7, -2, 2, 0});
  const Arrays all{sample({4, 2}), sample({5, 2}), sample(2), sample({})};
  const std::map<std::string, Array (At::*)(Operand) const> updates{{"set", &At::set},
                                                                    {"add", &At::add},
                                                                    {"multiply", &At::multiply},
                                                                    {"min", &At::min},
                                                                    {"max", &At::max}};
  for (const auto& entry : updates) {
    const auto update = [&](const At& at, const Array& v) { return (at.*entry.second)(v); };
    check(entry.first, 3, all, [&](const Arrays& x) { return update(x[0].at(rows), x[1]); });
    check(entry.first + " dropping", 2, all,
          [&](const Arrays& x) { return update(x[0].at(wild).bounds(Bounds::drop), x[1]); });
    check(entry.first + " broadcast into a slice", 2, all,
          [&](const Arrays& x) { return update(x[0].at(slice(1, 3)), x[2]); });
  }
  CHECK_ORDERS(3, all, x[0].index_add(0, rows, x[2], x[3]));
  CHECK_ORDERS(3, all, x[0].at(x[0] > 0).set(x[3]));
  CHECK_ORDERS(2, all, scatter_nd(x[1], rows[newaxis], {4, 2}) + index_update(x[0], rows, x[1]));
  const Arrays zeros{array({0.0, 2.0, 3.0, 0.5}), array({0.0, 0.0, 1.5, 0.0, 2.0})};
  CHECK_ORDERS(3, zeros, x[0].at(rows).multiply(x[1]));
}

TEST_CASE("insert has three right derivatives") {
  const Arrays all{sample({4, 2}), sample({3, 2}), sample(2)};
  CHECK_ORDERS(3, all, insert(x[0], 1, x[1], 0));
  CHECK_ORDERS(3, all, insert(x[0], array({3}), x[1], 0));
  CHECK_ORDERS(3, all, insert(x[0], array({4, 1, 1}), x[1], 0));
  CHECK_ORDERS(3, all, insert(x[0], array({true, false, true, true}), x[2], 0));
}

TEST_CASE("scans have three right derivatives, and products have them at zeros") {
  const Arrays table{sample({3, 7})};
  CHECK_ORDERS(3, table, x[0].cumsum(1) + x[0].cumsum(0));
  CHECK_ORDERS(3, table, cummax(x[0], 1) + cummin(x[0], 0));
  CHECK_ORDERS(3, table, x[0].cumprod(0));
  const Arrays zeros{array({{2.0, 0.0, 3.0, 0.5, 1.0}, {1.5, 0.0, -2.0, 0.0, 0.7}})};
  CHECK_ORDERS(3, zeros, x[0].cumprod(1));
  CHECK_ORDERS(3, zeros, x[0].prod(1) + x[0].prod());
  const Arrays longer{sample(70, 0.8, 1.2)};
  CHECK_ORDERS(1, longer, x[0].cumprod() + x[0].cumsum());
}

}  // namespace
}  // namespace weft::test
