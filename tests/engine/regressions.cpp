// Programs that once went wrong, most of them found by the fuzzer.
#include <algorithm>
#include <numeric>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

TEST_CASE("a sum may read a scan that runs in tiles") {
  constexpr int64_t n = 200'000;
  const Array x = ones({n}, float64).eval();
  CHECK(holds((x.cumsum() - x).sum(), {n * (n - 1) / 2.0}));
}

TEST_CASE("a scan may read sums that run down columns") {
  for (const int64_t columns : {18, 100, 1000, 20'000, 140'000}) {
    const int64_t rows = columns > 1000 ? 20 : 416;
    const Values values = whole_numbers(rows * columns, 0, 3);
    Values expected(columns);
    for (int64_t k = 0; k < rows * columns; ++k) expected[k % columns] += values[k];
    std::partial_sum(expected.begin(), expected.end(), expected.begin());
    for (const DType dtype : {int64, float32}) {
      CAPTURE(columns);
      CHECK(holds(array_of(values, {rows, columns}, dtype).sum(0).cumsum(), expected));
    }
  }
}

TEST_CASE("a scan may be stored transposed") {
  for (const int64_t rows : {169, 70'001}) {
    for (const int64_t columns : {2, 5, 7}) {
      Values expected;
      for (int64_t k = 0; k < rows * columns; ++k) {
        const int64_t count = k % rows * columns + k / rows + 1;
        expected.push_back(static_cast<double>(count));
      }
      // Too much work to unroll over the columns.
      Array sums = ones({rows * columns}, float64).eval().cumsum();
      for (int step = 0; step < 20; ++step) sums = sums.abs();
      CHECK(holds(sums.reshape({rows, columns}).transpose(), expected));
    }
  }
}

TEST_CASE("a reduction over rows leaves the lanes to a scan along them") {
  for (const int64_t rows : {3, 12, 100}) {
    for (const DType dtype : {float16, float32}) {
      const Array x = uniform({rows, 2, 17}, 0, dtype).eval();
      const auto totals = [&] { return (x.cumsum(2) - x).tanh().sum(2).tanh(); };
      const Array stored = totals().eval(), first = totals(), second = totals();
      CHECK(identical(first + first.argmin(0).astype(dtype),
                      stored + stored.argmin(0).astype(dtype)));
      CHECK(identical(second - second.sum(0), stored - stored.sum(0)));
    }
  }
}

TEST_CASE("a costly row is kept for one loop over the rows, and not for the next") {
  for (const int64_t rows : {3, 12, 40}) {
    for (const int64_t width : {17, 100, 1000}) {
      const Array x = uniform({rows, width}).eval();
      const auto totals = [&] {
        const Array costly = x.tanh();
        return (costly / costly.max(1, keepdims)).sum(1);
      };
      const Array stored = totals().eval();
      Array fused = totals();
      fused = fused - fused.max();
      CHECK(identical(fused, stored - stored.max()));
    }
  }
}

TEST_CASE("a costly row is not kept while the lanes hold several rows") {
  for (const int64_t width : {5, 7, 10}) {
    for (const DType dtype : {float32, float64}) {
      const Array x = uniform({76, width}, 0, dtype).eval();
      const auto formula = [&](Array (*step)(const Array&)) {
        const Array costly = step(x.tanh()), totals = step(costly.sum(1, keepdims));
        return costly * totals + step(totals.sin().sum());
      };
      CHECK(identical(formula([](const Array& a) { return a; }),
                      formula([](const Array& a) { return a.eval(); })));
    }
  }
}

TEST_CASE("inner reductions share a loop only if the same outer ones need them") {
  for (const int64_t rows : {9, 255}) {
    const Array x = (arange(rows * 64, int32) % 11).reshape({rows, 64}).eval();
    const Array column = (arange(rows, int32) % 5 + 2).reshape({rows, 1}).eval();
    const auto formula = [&](Array (*step)(const Array&)) {
      const Array scanned = step(step(column * step(column.min())).cumsum(0, int32));
      const Array both = step(stack({step(scanned - x), x}));
      return step(step(both.sum(2, keepdims, int32) - both).sum(2, {}, int32)).sum(1, {}, int32);
    };
    CHECK(identical(formula([](const Array& a) { return a; }),
                    formula([](const Array& a) { return a.eval(); })));
  }
}

// The verifier refuses a kernel whose every chunk would compute the mean again.
TEST_CASE("the variance of a few long rows takes their means once") {
  for (const Shape& shape : {Shape{1, 250'000}, Shape{10, 100'000}}) {
    const Array x = (arange(shape[0] * shape[1], int32) % 2).astype(float32).reshape(shape).eval();
    CHECK(holds(x.var(1), Values(shape[0], 0.25)));
  }
}

TEST_CASE("a selection from one element may be evaluated along with what reads it") {
  const Array picked = array({5})[array({true})];
  const Array negated = -picked;
  eval(picked, negated);
  CHECK(holds(negated, {-5}));
}

TEST_CASE("consecutive needles may wrap round") {
  const Array table = array<int64_t>({INT64_MIN + 20, 0, INT64_MAX - 1});
  Values expected(64, 1);
  std::fill_n(expected.begin(), 26, 0);
  std::fill_n(expected.begin(), 4, 2);
  expected[4] = 3;
  CHECK(holds(searchsorted(table, arange(64) + (INT64_MAX - 4)), expected));
}

TEST_CASE("the buffer of an array that is multiplied by itself is given out again only once") {
  const Array x = array_of(whole_numbers(32 * 32, -3, 4), {32, 32}, float64);
  const auto f = [&](const auto& step) {
    const Array square = step([&] {
      const Array y = step(x + 1);
      return matmul(y, y);
    }());
    return step(matmul(step(square + 1), step(square - 1)));
  };
  const Array fused = f([](const Array& y) { return y; }).eval();
  CHECK(identical(fused, f([](const Array& y) { return y.eval(); })));
}

}  // namespace
}  // namespace weft::test
