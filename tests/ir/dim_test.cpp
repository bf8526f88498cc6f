#include <doctest/doctest.h>

#include <array>
#include <random>
#include <vector>

#include "ir/graph/formulas.hpp"

namespace weft::ir {
namespace {

/// Random arithmetic and branches on two numbers.
template <class Number>
std::vector<Number> compute(int seed, Number x, Number y) {
  std::mt19937 dice(seed);
  std::vector<Number> values{x, y, Number(3), Number(-2)};
  for (int step = 0; step < 6; ++step) {
    const Number a = values[dice() % values.size()], b = values[dice() % values.size()];
    switch (dice() % 8) {
      case 0: values.push_back(a + b); break;
      case 1: values.push_back(a - b); break;
      case 2: values.push_back(a * b % 1000); break;
      case 3: values.push_back(b == 0 ? a : a / b); break;
      case 4: values.push_back(std::min(a, b)); break;
      case 5: values.push_back(a >= b ? a + 1 : b * 2); break;
      case 6: values.push_back(a != b ? b : Number(7)); break;
      default: values.push_back(Number(std::int64_t{a} ^ 5));
    }
  }
  return values;
}

TEST_CASE("wherever the guards hold, the formulas give what the arithmetic would") {
  int served = 0, refused = 0;
  for (int seed = 0; seed < 300; ++seed) {
    Recorder recorder(2);
    const std::vector<Dim> sample =
        compute(seed, recorder.variable(5, 0), recorder.variable(seed % 9, 1));
    const Formulas formulas = recorder.finish(sample);
    for (std::int64_t change = 0; change < 225; ++change) {
      std::vector<std::int64_t> cells{change % 15 - 7, change / 15 - 7}, sizes;
      const auto wanted = compute<std::int64_t>(seed, 5 + cells[0], seed % 9 + cells[1]);
      const bool is_sample = cells[0] == 0 && cells[1] == 0;
      cells.resize(formulas.cells());
      for (const Dim x : sample) sizes.push_back(x.guess());
      const bool serves = formulas.evaluate(cells, sizes);
      REQUIRE((serves ? sizes == wanted : !is_sample));
      ++(serves ? served : refused);
    }
  }
  CHECK(served > 10'000);
  CHECK(refused > 10'000);
}

TEST_CASE("a number that might overflow is served only as it is") {
  Recorder recorder(1);
  const std::array sizes{recorder.variable(3, 0) * (std::int64_t{1} << 62)};
  const Formulas formulas = recorder.finish(sizes);
  std::vector<std::int64_t> cells(formulas.cells()), values{sizes[0].guess()};
  CHECK(formulas.evaluate(cells, values));
  cells[0] = 1;
  CHECK_FALSE(formulas.evaluate(cells, values));
}

}  // namespace
}  // namespace weft::ir
