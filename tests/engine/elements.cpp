// Single elements, which the host reads, computes and stores with no kernel.
#include <limits>

#include "tests/engine/dtypes.hpp"
#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Limits = std::numeric_limits<double>;

Array edges_of(DType dtype) {
  if (is_floating(dtype)) {
    return array_of({0., -0., 1, -1.5, 2.5, 0.1, 3, 1e-45, 1e-310, 3e38, -1.7e308,
                     Limits::infinity(), -Limits::infinity()},
                    {13}, dtype);
  }
  constexpr int64_t most = std::numeric_limits<int64_t>::max();
  return array<int64_t>({0, 1, -1, 3, -7, 8, 31, 64, 127, -128, 1 << 15, 1U << 31, most, -most - 1})
      .astype(dtype)
      .eval();
}

TEST_CASE_FIXTURE(OnCpu, "arithmetic on single elements gives a kernel's bits") {
  using Formula = Array (*)(const Array&, const Array&);
#define FORMULA(...) [](const Array& a, const Array& b) -> Array { return __VA_ARGS__; }
  const std::vector<Formula> any{FORMULA(a + b),
                                 FORMULA(a * b),
                                 FORMULA(a / b),
                                 FORMULA(minimum(a, b)),
                                 FORMULA(maximum(a, b)),
                                 FORMULA(where(a < b, abs(a), b)),
                                 FORMULA((a <= b) ^ (a == b) ^ (b != 1))};
  const std::vector<Formula> floats{FORMULA(-a - b), FORMULA(copysign(sqrt(abs(a)), b)),
                                    FORMULA(floor(a) + ceil(b) * 0.5), FORMULA(round(a) - trunc(b)),
                                    FORMULA(a.astype(int32) + b.astype(uint8))};
  const std::vector<Formula> integers{FORMULA(-a - b),
                                      FORMULA(floor_divide(a, b)),
                                      FORMULA(a % b),
                                      FORMULA((a & b) + (a | b) * (a ^ b)),
                                      FORMULA(a << b),
                                      FORMULA(a >> b),
                                      FORMULA(a.astype(float32) + b.astype(bool_))};
#undef FORMULA
  for (const DType dtype : all_dtypes) {
    if (dtype == uint64 || dtype == float16 || dtype == bfloat16) continue;
    std::vector<Formula> formulas = any;
    const std::vector<Formula>& own = is_floating(dtype) ? floats : integers;
    if (dtype != bool_) formulas.insert(formulas.end(), own.begin(), own.end());
    const Array x = edges_of(dtype);
    for (int which = 0; const Formula formula : formulas) {
      INFO(fmt::to_string(dtype), ", formula ", which++);
      Arrays singles;
      for (int i = 0; i < x.size(); ++i) {
        for (int j = 0; j < x.size(); ++j) singles.push_back(formula(x[i], x[j]).eval());
      }
      // A NaN's sign depends on the instruction that made it.
      const auto plain = [](const Array& y) { return where(y != y, ones_like(y), y); };
      CHECK(identical(plain(stack(singles)), plain(formula(x(slice(), newaxis), x).flatten())));
    }
  }
}

TEST_CASE_FIXTURE(OnCpu, "a loop over single elements runs no kernel, and copies nothing") {
  constexpr int n = 5000;
  Array x = ones({n}, float64).eval();
  const Cost cost = cost_of([&] {
    for (int i = 1; i < n; ++i) x = x.at(i).add(x[i - 1]);
    CHECK(x[-1].item<double>() == n);
  });
  CHECK(cost.kernels_run == 0);
  CHECK(cost.peak_bytes < kib);
  CHECK(identical(x, arange(1, n + 1).astype(float64)));
}

TEST_CASE_FIXTURE(OnCpu, "storing an element changes nothing else that shows the same memory") {
  std::vector<double> mine{1, 2, 3, 4};
  const auto stored = [](Array x) {
    x = x.at(1).set(9);
    return x[1].item<double>();
  };
  CHECK(stored(borrow(mine)) == 9);
  CHECK(mine[1] == 2);

  Array x = array(mine).eval();
  const Array square = x.reshape({2, 2});
  CHECK(stored(std::move(x)) == 9);
  CHECK(holds(square, mine));

  x = array(mine).eval();
  const Array pending = x * 1;
  CHECK(stored(std::move(x)) == 9);
  CHECK(holds(pending, mine));
}

}  // namespace
}  // namespace weft::test
