// Exported functions, with fixed and with free axes.
#include <cmath>
#include <numbers>

#include "tests/engine/errors.hpp"
#include "tests/export/exporting.hpp"

namespace weft::test {
namespace {

/// Exports `f` with the first axis of a (6, 3) argument free, and compares it at other sizes.
void check_free_rows(const Function& f, std::initializer_list<int> sizes = {1, 2, 5, 211, 3001}) {
  const ImportedFunction g = imported(exported_bytes(f, {uniform({6, 3}, 0, float64)}, {{}}));
  for (const int n : sizes) {
    CAPTURE(n);
    const Arrays x{uniform({n, 3}, n, float64)};
    check_same(g(x), f(x));
  }
}

TEST_CASE("export: a function takes its arrays one by one or in a list, and gives any structure") {
  const ScratchFolder folder;
  const Array a = uniform({4}), b = uniform({4}, 1), scale = array({1.F, 2.F, 3.F, 4.F});
  const auto both = [&](const Array& x, const Array& y) {
    return std::tuple(x * scale + y, y, zeros({0, 2}, int8), array(7));
  };
  const auto loss = [](const Array& x, const Array& y) { return (x * x * y).sum(); };
  const ExportOptions options{.targets = {}};
  export_function(folder / "each", both, {a, b}, options);
  export_function(folder / "vector", both, Arrays{a, b}, options);
  export_function(folder / "slope", grad(loss), {a, b}, options);
  for (const char* name : {"each", "vector"}) {
    const ImportedFunction f = import_function(folder / name);
    CHECK(f.signature() ==
          "(float32[4], float32[4]) -> (float32[4], float32[4], int8[0, 2], int32[])");
    check_same(f({b, a}), {b * scale + a, a, zeros({0, 2}, int8), array(7)});
  }
  check_same(import_function(folder / "slope")({b, a}), {grad(loss)(b, a)});
  CHECK(error_of([&] { return export_function(folder / "x", both, Arrays{a}), 0; }) ==
        "ValueError: export_function: the function takes 2 arrays, but there are 1 examples");
  CHECK(!std::filesystem::exists(folder / "x"));
}

TEST_CASE("export: wrong arguments get an error that says what was expected") {
  const auto pick = [](const Array& x, const Array& i) { return x[i].max(0); };
  const Array x = uniform({5, 2}), i = array({0, 1, 2, 3, 4});
  const ImportedFunction f =
      imported(exported_bytes(pick, {x, i}, {{0, 0, "rows", 0, 900}, {1, 0, "rows"}}));
  const auto error = [&](const Arrays& arguments) {
    return error_of([&] { return eval(f(arguments)), 0; });
  };
  const std::string it_is = ". It is (float32[rows, 2], int32[rows]) -> (float32[2])";
  CHECK(error({x}) == "ValueError: imported function: it takes 2 arguments, not 1" + it_is);
  CHECK(error({x, x}) ==
        "DTypeError: imported function: argument 1 is float32[5, 2], but must be int32[rows]" +
            it_is);
  CHECK(error({x.transpose(), i}) ==
        "ShapeError: imported function: argument 0 is float32[2, 5], but must be float32[rows, 2]" +
            it_is);
  CHECK(error({x, i[slice(1, {})]}) ==
        "ShapeError: imported function: argument 1 is int32[4], but must be int32[rows] with rows "
        "= 5" +
            it_is);
  CHECK(
      error({zeros({901, 2}, float32), zeros({901}, int32)}) ==
      "ShapeError: imported function: it was exported for rows from 0 to 900, not for rows = 901" +
          it_is);
  CHECK(error({zeros({0, 2}, float32), zeros({0}, int32)})
            .starts_with("ShapeError: imported function: it does not take rows = 0; when it was "
                         "exported it said, at rows = 0: "));
  CHECK(error({x[slice(0, 3)], array({0, 3, 1})})
            .starts_with("IndexError: index: index 3 is out of range for axis 0 of size 3 (called "
                         "at functions.cpp:"));
}

TEST_CASE("export: shapes, slices and numbers follow a free size") {
  check_free_rows(
      [](const Arrays& a) {
        const Array& x = a[0];
        const std::int64_t n = x.shape(0);
        const double h = 1.0 / static_cast<double>(n + 1);
        return Arrays{x.flatten().cumsum(),
                      concatenate({x, x[slice(1, {})]}).flip(0),
                      x[slice(0, 40)] * h * h,
                      (x(slice(), newaxis) - x).sum(0),
                      x.mean() + x.var(0, {}, 1),
                      x[-1] / std::sqrt(n),
                      x.astype(float32) * (2 * std::numbers::pi / static_cast<double>(n)),
                      arange(n) * n};
      },
      {2, 5, 40, 41, 211, 777});
}

TEST_CASE("export: gradients, loops and branches run at any size") {
  check_free_rows(
      [](const Arrays& a) {
        const auto relax = [](const Array& x) {
          return fori_loop(
              0, 300,
              [](const Array& /*i*/, const Array& u) { return 0.9 * sin(u) + 0.1 * roll(u, 1, 1); },
              x);
        };
        const auto filter = [](const Array& mean, const Array& row) {
          return std::pair(0.9 * mean + row, mean);
        };
        const auto halve = [](const Array& x) {
          return while_loop([](const Array& r) { return r.max() > 0.01; },
                            [](const Array& r) { return r / 2; }, x);
        };
        return Arrays{
            grad([&](const Array& x) { return relax(x).mean(); })(a[0]),
            grad([&](const Array& x) { return square(scan(filter, x[0], x).second).sum(); })(a[0]),
            cond(a[0](0, 0) > 0.5, halve, relax, a[0])};
      },
      {1, 5, 1201});
}

TEST_CASE("export: a length may depend on data") {
  check_free_rows([](const Arrays& a) { return Arrays{a[0][a[0] > 0.5] * 2, a[0].sum(1)}; },
                  {0, 2, 211});
}

TEST_CASE("export: products, factorisations and transforms keep their bits at any batch size") {
  const Array w = uniform({3, 24}, 1, float64), v = uniform({24, 24}, 2, float64);
  check_free_rows(
      [&](const Arrays& a) {
        const Array h = tanh(a[0].matmul(w)).matmul(v);
        const Array m = h(slice(), slice(0, 9)).reshape({-1, 3, 3}) + 50 * eye(3, float64);
        return Arrays{softmax(h), linalg::inv(m), abs(fft::rfft(h)), h.sort(0)};
      },
      {1, 4, 28, 29, 777});
}

TEST_CASE("export: two sizes may be free") {
  const Array w = uniform({16, 16});
  const Function attend = [&](const Arrays& a) {
    const Array q = a[0].matmul(w);
    return Arrays{softmax(q.matmul(matrix_transpose(a[0]))).matmul(a[0]),
                  grad([](const Array& x) { return square(x.mean()); })(q)};
  };
  const ImportedFunction f =
      imported(exported_bytes(attend, {uniform({2, 7, 16})}, {{0, 0, "batch"}, {0, 1, "time"}}));
  CHECK(f.signature() ==
        "(float32[batch, time, 16]) -> (float32[batch, time, 16], float32[batch, time, 16])");
  for (const auto& [batch, time] : {std::pair(1, 1), {3, 3}, {5, 6}, {9, 70}, {200, 2}}) {
    const Arrays x{uniform({batch, time, 16})}, results = f(x), expected = attend(x);
    for (const int k : {0, 1}) CHECK(holds(results[k], expected[k].to_vector<double>(), 1e-5));
  }
}

TEST_CASE("export: free sizes that are equal may be a case of their own") {
  const Function f = [](const Arrays& a) {
    const auto [m, n, k] = std::tuple(a[0].shape(0), a[1].shape(0), a[2].shape(0));
    return Arrays{(m == n ? a[0] * a[1] : a[0] + a[1].sum()) * (n == k ? 2.0 * n : 1.0)};
  };
  const auto arguments = [](int m, int n, int k) {
    return Arrays{arange(m).astype(float32).eval(), arange(n).astype(float32).eval(),
                  zeros({k}, float32)};
  };
  const std::vector<FreeAxis> axes{{0, 0, "m", 20}, {1, 0, "n", 20}, {2, 0, "k", 20}};
  const ImportedFunction g = imported(exported_bytes(f, arguments(21, 22, 23), axes));
  for (const auto& [m, n, k] :
       {std::array{50, 60, 70}, {60, 60, 70}, {50, 60, 50}, {50, 60, 60}, {60, 60, 60}})
    check_same(g(arguments(m, n, k)), f(arguments(m, n, k)));

  const auto add = [](const Array& a, const Array& b) { return a + b; };
  const ImportedFunction sum = imported(
      exported_bytes(add, {ones({5}, float64), ones({5}, float64)}, {{0, 0, "m"}, {1, 0, "n"}}));
  CHECK(sum({ones({77}, float64), ones({77}, float64)})[0].sum().item<double>() == 154);
  CHECK_THROWS_AS((void)sum({ones({77}, float64), ones({78}, float64)}), ShapeError);
}

TEST_CASE("export: what cannot follow a free size is refused with the cause") {
  const auto error = [](const Function& f, std::vector<FreeAxis> axes = {{}}) {
    return error_of([&] { return exported_bytes(f, {uniform({6, 4})}, axes); });
  };
  const Function half = [](const Arrays& a) { return Arrays{a[0][slice(0, a[0].shape(0) / 2)]}; };
  CHECK(error(half).find("no simple formula") != std::string::npos);
  CHECK(error(half, {{.most = 40}}) == "no error");
  CHECK(error([](const Arrays& a) {
          return Arrays{a[0].sum(1) + array(std::vector<float>(a[0].shape(0), 1))};
        }).find("copied for each size") != std::string::npos);
  CHECK(error([](const Arrays& a) {
          return Arrays{stack(unstack(a[0]), 1)};
        }).find("keep changing") != std::string::npos);
  CHECK(error([](const Arrays& a) { return Arrays{diagonal(a[0])}; }, {{0, 0, "n"}, {0, 1, "m"}})
            .starts_with("ValueError: export_function: the axes cannot be free"));
  CHECK(error(half, {{1, 0}})
            .starts_with("ValueError: export_function: a free axis is of argument 1"));
  CHECK(error(half, {{0, 2}}).starts_with("ShapeError"));
  CHECK(error(half, {{0, 0}, {0, 1}})
            .starts_with("ShapeError: export_function: the examples have n as both 6 and 4"));
  CHECK(error(half, {{.least = 7}})
            .starts_with("ValueError: export_function: the example has n = 6"));
}

TEST_CASE("export: a branch on the size is found where it is") {
  const Function f = [](const Arrays& a) {
    return Arrays{a[0].shape(0) > 54321 ? a[0] * 2 : a[0] + 1};
  };
  check_free_rows(f, {54320, 54321, 54322});
}

TEST_CASE("export: an imported function works under every transform, and can be exported again") {
  const auto f = [](const Array& x) {
    const Array y = checkpoint([](const Array& z) { return softmax(z * z); })(x);
    return fori_loop(
               0, 3, [&](const Array& /*i*/, const Array& u) { return u * y + norm(u); }, x)
        .prod();
  };
  const Array x = uniform({5}, 0, float64), rows = uniform({3, 5}, 1, float64);
  const ImportedFunction stored = imported(exported_bytes(f, {x}));
  const auto g = [&](const Array& z) { return stored({z})[0]; };
  const auto is_near = [](const Array& a, const Array& b) {
    return holds(a, b.to_vector<double>(), 1e-12);
  };
  CHECK(is_near(grad(g)(x), grad(f)(x)));
  CHECK(is_near(hessian(g)(x), hessian(f)(x)));
  CHECK(is_near(vmap(g)(rows), vmap(f)(rows)));
  CHECK(is_near(compile(g)(x), f(x)));
  CHECK(is_near(imported(exported_bytes(g, {x}))({x})[0], f(x)));
}

}  // namespace
}  // namespace weft::test
