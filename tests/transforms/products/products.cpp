// Matrix and tensor products against plain loops, on whole numbers, whose sums are exact.
#include <cstdlib>
#include <thread>

#include "tests/engine/dtypes.hpp"
#include "tests/engine/errors.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

Array whole(const Shape& shape, DType dtype = float32) {
  static int seed = 0;
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return array_of(whole_numbers(count, -3, 4, ++seed), shape, dtype);
}

/// For operands with equal leading axes.
Values by_loops(const Array& a, const Array& b) {
  const Values x = a.to_vector<double>(), y = b.to_vector<double>();
  const int64_t m = a.shape(-2), k = a.shape(-1), n = b.shape(-1);
  Values result(a.size() / k * n);
  for (int64_t row = 0; row < a.size() / k; ++row) {
    for (int64_t term = 0; term < k; ++term) {
      const double* from = &y[(row / m * k + term) * n];
      for (int64_t j = 0; j < n; ++j) result[row * n + j] += x[row * k + term] * from[j];
    }
  }
  return result;
}

Verdict multiplies(const Array& a, const Array& b, std::vector<int64_t> batch = {}) {
  const Array result = matmul(a, b).eval();
  const auto spread = [&](const Array& x) {
    std::vector shape = batch;
    shape.insert(shape.end(), {x.shape(-2), x.shape(-1)});
    return x.broadcast_to(shape);
  };
  return holds(result, by_loops(spread(a), spread(b)));
}

bool uses_blas() {
  const char* setting = std::getenv("WEFT_BLAS");
  return setting == nullptr || setting != std::string("0");
}

TEST_CASE("matmul takes every dtype") {
  const Array a = array({{1, 0, 2}, {0, 0, 0}}), b = array({{3, 0}, {5, 1}, {4, 0}});
  for (const DType dtype : all_dtypes) {
    CAPTURE(dtype);
    CHECK(
        identical(a.astype(dtype).matmul(b.astype(dtype)), array({{11, 0}, {0, 0}}).astype(dtype)));
  }
  CHECK(identical(matmul(full(2, 100, int8), full(2, 1, int8)), array(-56).astype(int8)));
  CHECK(matmul(a.astype(int16), b.astype(float16)).dtype() == float32);
  CHECK(holds(matmul(ones(3000, float16), ones(3000, float16)), {3000}));
  CHECK(multiplies(whole({30, 40}, float16), whole({40, 20}, float16)));
  CHECK(multiplies(whole({30, 40}, int32), whole({40, 20}, int32)));
}

TEST_CASE("matmul treats vectors, batches and empty axes as NumPy does") {
  const Array v = array({1, 2}), m = arange(12).reshape({3, 2, 2});
  CHECK(identical(matmul(v, v), array(5)));
  CHECK(identical(matmul(m, v), array({{2, 8}, {14, 20}, {26, 32}}, int64)));
  CHECK(identical(matmul(v, m), array({{4, 7}, {16, 19}, {28, 31}}, int64)));
  CHECK(identical(matmul(ones({2, 0}, float32), ones({0, 3}, float32)), zeros({2, 3}, float32)));
  CHECK(matmul(ones({0, 40, 40}, float32), ones({40, 40}, float32)).shape() == Shape{0, 40, 40});
  CHECK(multiplies(whole({2, 1, 3, 5}), whole({4, 5, 2}), {2, 4}));
  CHECK(multiplies(whole({2, 1, 30, 50}), whole({3, 50, 20}), {2, 3}));
  CHECK(multiplies(whole({3, 30, 50}, float64), whole({50, 20}, float64), {3}));
  CHECK(multiplies(whole({30, 50}), whole({3, 50, 20}), {3}));
}

TEST_CASE("large products are right through any view, however threads share them") {
  const Array a = whole({203, 150}), b = whole({150, 131}), wide = whole({150, 301});
  CHECK(multiplies(a, b));
  CHECK(multiplies(a, wide));
  CHECK(multiplies(wide.transpose(), a.transpose()));
  CHECK(multiplies(b.transpose(), whole({301, 150}).transpose()));
  CHECK(multiplies(a(slice(3, {}, 2), slice(10, 140)), b(slice(20, {}), slice(1, {}))));
  CHECK(multiplies(a.flip(0), wide(slice(), slice({}, {}, 2))));
  CHECK(multiplies(a[0].broadcast_to({40, 150}), (b + 1).reshape({131, 150}).transpose()));
  CHECK(multiplies(whole({60, 2, 70}).transpose({1, 2, 0}), whole({2, 60, 140}).flip(0), {2}));
  const Array square = whole({64, 64});
  CHECK(multiplies(square, square));
}

TEST_CASE("a transposed operand is not copied, and a small product fuses") {
  const Array a = whole({400, 50}), b = whole({60, 400});
  const Array result = matmul(a.transpose(), b.transpose());
  CHECK((explain({result}).find("kernel 0: matmul") != std::string::npos) == uses_blas());
  const Cost cost = cost_of([&] { result.eval(); });
  CHECK(cost.kernels_run == 1);
  if (uses_blas()) CHECK(cost.peak_bytes < 4 * a.size());
  const Array points = whole({1000, 3}), turn = whole({3, 3});
  CHECK(cost_of([&] { (matmul(points * 2, turn) + 1).eval(); }).kernels_run == 1);
}

TEST_CASE("threads multiply at once") {
  const Array a = whole({100, 120}), b = whole({120, 110});
  Arrays results(3);
  std::vector<std::jthread> threads;
  for (Array& result : results) threads.emplace_back([&] { result = matmul(a, b).eval(); });
  threads.clear();
  for (const Array& result : results) CHECK(holds(result, by_loops(a, b)));
}

TEST_CASE("dot and tensordot contract as NumPy's do") {
  const Array a = arange(6).reshape({2, 3}), b = arange(12).reshape({2, 3, 2});
  CHECK(identical(dot(a, b), array({10, 13, 28, 31, 28, 40, 100, 112}, int64).reshape({2, 2, 2})));
  CHECK(holds(dot(a, a[0]), {5, 14}));
  CHECK(identical(dot(a, array(2)), a * 2));
  CHECK(holds(tensordot(a, b, {1, 0}, {1, 2}), {50, 140}));
  CHECK(identical(tensordot(a, a, {}, {}), array(55, int64)));
  const std::vector<int> none;
  CHECK(identical(tensordot(a[0], a[1], none, none), outer(a[0], a[1])));
  const Array x = whole({40, 30}), y = whole({40, 50});
  CHECK(holds(tensordot(x, y, 0, 0), by_loops(x.transpose(), y)));
}

TEST_CASE("products refuse shapes that do not match") {
  const Array a = ones({2, 3}, float32);
  CHECK(error_of([&] { return matmul(a, a); }) ==
        "ShapeError: matmul: shapes (2, 3) and (2, 3) do not match: rows of 3 meet columns of 2");
  CHECK(error_of([&] { return dot(a, a); }) ==
        "ShapeError: dot: shapes (2, 3) and (2, 3) are summed over extents (3,) and (2,), which "
        "differ");
  CHECK_THROWS_AS(std::ignore = matmul(a, array(1)), ShapeError);
  CHECK_THROWS_AS(std::ignore = matmul(a, ones({1, 3}, float32)), ShapeError);
  CHECK_THROWS_AS(std::ignore = matmul(ones({2, 1, 1}, int8), ones({3, 1, 1}, int8)), ShapeError);
  CHECK_THROWS_AS(std::ignore = tensordot(a, a, {0, 0}, {0, 1}), ShapeError);
  CHECK_THROWS_AS(std::ignore = tensordot(a, a, 2, 0), ShapeError);
}

}  // namespace
}  // namespace weft::test
