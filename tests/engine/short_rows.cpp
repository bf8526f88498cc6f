// The loops that the CPU keeps for short rows and for runs of indices, against plain ones.
#include <algorithm>
#include <cstring>

#include "tests/engine/probes.hpp"
#include "tests/fuzz/guarded_memory.hpp"

namespace weft::test {
namespace {

template <class At>
Values tabulate(int64_t rows, int64_t columns, At at) {
  Values values;
  for (int64_t k = 0; k < rows * columns; ++k) values.push_back(at(k / columns, k % columns));
  return values;
}

void check_layouts(const Values& values, int64_t rows, int64_t width, DType dtype) {
  const Array x = array_of(values, {rows, width}, dtype);
  const auto at = [&](int64_t r, int64_t c) { return values[r * width + c]; };
  CHECK(holds(pad(x, {{0, 0}, {2, 1}}), tabulate(rows, width + 3, [&](int64_t r, int64_t c) {
                return c < 2 || c >= width + 2 ? 0 : at(r, c - 2);
              })));
  CHECK(holds(roll(x, 3, 1) + x, tabulate(rows, width, [&](int64_t r, int64_t c) {
                return at(r, (c + width - 3) % width) + at(r, c);
              })));
  CHECK(holds(x.flip(1) + x[0], tabulate(rows, width, [&](int64_t r, int64_t c) {
                return at(r, width - 1 - c) + at(0, c);
              })));
  Array reused = x.copy();
  reused = std::move(reused) + x[1];
  CHECK(holds(reused,
              tabulate(rows, width, [&](int64_t r, int64_t c) { return at(r, c) + at(1, c); })));
}

void check_indexed(const Values& values, int64_t rows, int64_t width, DType dtype) {
  constexpr int64_t bags = 9, bag = 6;
  const Array x = array_of(values, {rows, width}, dtype);
  const Values picks = whole_numbers(bags * bag, 0, rows, 1);
  const Array index = array_of(picks, {bags, bag}, int32);
  Values sums(bags * width), added(values);
  for (int64_t k = 0; k < bags * bag * width; ++k) {
    const int64_t place = static_cast<int64_t>(picks[k / width]) * width + k % width;
    sums[k / width / bag * width + k % width] += values[place];
    added[place] += values[place];
  }
  CHECK(holds(x[index].sum(1), sums));
  CHECK(holds(x.at(index).add(x[index]), added));
}

TEST_CASE_FIXTURE(OnCpu, "short rows: a costly value that a sum and the row's results share") {
  for (const int64_t width : {8, 10, 15}) {
    for (const DType dtype : {float32, float64}) {
      const Array x = uniform({100, width}, 0, dtype);
      const Array powers = x.exp().eval(), totals = powers.sum(1, keepdims).eval();
      CHECK(identical(x.exp() / x.exp().sum(1, keepdims), powers / totals));
    }
  }
}

TEST_CASE_FIXTURE(OnCpu, "short rows: strips, tails and rows that are taken whole") {
  for (const int64_t width : {4, 7, 10, 16, 17, 23, 64, 127}) {
    for (const int64_t rows : {31, 32, 65}) {
      const Values values = whole_numbers(rows * width, 0, 10);
      for (const DType dtype : {uint8, float32, float64}) {
        CAPTURE(width);
        CAPTURE(dtype);
        check_layouts(values, rows, width, dtype);
        check_indexed(values, rows, width, dtype);
      }
    }
  }
}

TEST_CASE_FIXTURE(OnCpu, "runs of indices round as the serial loop does") {
  constexpr int64_t size = 20'000, updates = 100'003;
  const std::vector<float> start = uniform({size}).to_vector<float>();
  const std::vector<float> values = (uniform({updates}, 1) + 0.5).to_vector<float>();
  for (const int64_t places : {2, 5000, 20'000}) {
    for (const bool sorted : {false, true}) {
      Values picks = whole_numbers(updates, 0, places, 2);
      if (sorted) std::ranges::sort(picks);
      std::vector<float> sums = start, products = start;
      for (int64_t k = 0; k < updates; ++k) {
        sums[static_cast<int64_t>(picks[k])] += values[k];
        products[static_cast<int64_t>(picks[k])] *= values[k];
      }
      const At at = array(start).at(array_of(picks, {updates}, int32));
      CHECK(identical(at.add(array(values)), array(sums)));
      CHECK(identical(at.multiply(array(values)), array(products)));
    }
  }
}

TEST_CASE_FIXTURE(OnCpu, "the shortest rows are scattered in the serial loop's order") {
  constexpr int64_t rows = 3000, updates = 2003;
  for (const int64_t width : {2, 3}) {
    for (const int64_t places : {2, 50, 3000}) {
      const Values picks = whole_numbers(updates, 0, places, 2);
      const Values values = whole_numbers(updates * width, 0, 2);
      Values sums(rows * width), last(rows * width);
      for (int64_t k = 0; k < updates * width; ++k) {
        const int64_t place = static_cast<int64_t>(picks[k / width]) * width + k % width;
        sums[place] += values[k];
        last[place] = values[k];
      }
      for (const DType dtype : {int16, int32, int64, float32, float64}) {
        CAPTURE(width);
        CAPTURE(dtype);
        const At at = zeros({rows, width}, dtype).at(array_of(picks, {updates}, int32));
        const Array given = array_of(values, {updates, width}, dtype);
        CHECK(holds(at.add(given), sums));
        CHECK(holds(at.set(given), last));
      }
    }
  }
}

TEST_CASE_FIXTURE(OnCpu, "a gather that looks ahead stops at the end of its indices") {
  constexpr int64_t size = 2 * mib, width = 64;
  const Array table = arange(size, float32).eval();
  for (const int64_t count : {8, 47, 48, 1001}) {
    const Values picks = whole_numbers(count, 0, size / width, 3);
    const std::vector<std::int32_t> given(picks.begin(), picks.end());
    const fuzz::GuardedMemory memory(4 * count, fuzz::End::back);
    std::memcpy(memory.data(), given.data(), 4 * count);
    const Array index = borrow(reinterpret_cast<const std::int32_t*>(memory.data()), {count});
    CHECK(holds(table[index], picks));
    CHECK(
        holds(table.reshape({-1, width})[index].max(1),
              tabulate(count, 1, [&](int64_t r, int64_t) { return (picks[r] + 1) * width - 1; })));
  }
}

}  // namespace
}  // namespace weft::test
