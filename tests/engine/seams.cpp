// Every kind of kernel against a plain loop, at sizes on both sides of each block size. The inputs
// are small whole numbers, so that any grouping of a sum gives the loop's result exactly.
#include <algorithm>
#include <numeric>

#include "tests/engine/probes.hpp"

namespace weft::test {
namespace {

using Sizes = std::vector<int64_t>;

constexpr int64_t sum_block = 2048;  // elements between flushes of a sum
constexpr int64_t row_block = 128;   // rows between flushes of a sum down columns
constexpr int64_t blocks_in_group = 256;
constexpr int64_t scan_tile = 16'384;
constexpr int64_t tiled_scan = 131'072;  // the least length that is scanned in tiles
constexpr int64_t mask_block = 4096;
constexpr int64_t parallel_work = 32'768;
constexpr int64_t column_tile = 1024;
constexpr int64_t small_target = 16'384;  // scatters choose their strategy by these two
constexpr int64_t many_updates = 65'536;

Sizes around(std::initializer_list<int64_t> edges) {
  Sizes sizes;
  for (const int64_t edge : edges) sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  return sizes;
}

// Around every vector width, and then around `edges`.
Sizes lengths(std::initializer_list<int64_t> edges) {
  Sizes sizes = around({2, 4, 8, 16, 32, 64, 256});
  for (const int64_t size : around(edges)) sizes.push_back(size);
  return sizes;
}

struct Matrix {
  Matrix(int64_t row_count, int64_t column_count, DType dtype = float32)
      : rows(row_count),
        columns(column_count),
        values(whole_numbers(rows * columns, -9, 10)),
        array(array_of(values, {rows, columns}, dtype)) {}

  int64_t rows;
  int64_t columns;
  Values values;
  Array array;
};

std::vector<Shape> matrix_shapes() {
  std::vector<Shape> shapes;
  for (const int64_t columns : {1, 2, 3, 5, 8, 17, 1000}) {
    for (const int64_t rows : around({8, row_block})) shapes.emplace_back(rows, columns);
  }
  for (const int64_t rows : around({row_block * blocks_in_group})) shapes.emplace_back(rows, 3);
  for (const int64_t columns : around({column_tile, sum_block})) shapes.emplace_back(35, columns);
  shapes.emplace_back(row_block * blocks_in_group + 1, 17);
  shapes.emplace_back(2, tiled_scan + 1);
  shapes.emplace_back(tiled_scan + 1, 2);
  return shapes;
}

// The plain loop for everything that runs along one axis of a matrix.
struct Along {
  Along(const Matrix& m, int axis)
      : sums(axis ? m.rows : m.columns),
        peaks(sums.size(), -100),
        peak_positions(sums.size()),
        running(m.values.size()),
        centred(m.values.size()) {
    for (int64_t i = 0; i < m.rows * m.columns; ++i) {
      const int64_t lane = axis ? i / m.columns : i % m.columns;
      running[i] = sums[lane] += m.values[i];
      if (m.values[i] <= peaks[lane]) continue;
      peaks[lane] = m.values[i];
      const int64_t position = axis ? i % m.columns : i / m.columns;
      peak_positions[lane] = static_cast<double>(position);
    }
    for (int64_t i = 0; i < m.rows * m.columns; ++i) {
      const int64_t lane = axis ? i / m.columns : i % m.columns;
      centred[i] = m.values[i] - peaks[lane] + sums[lane];
    }
  }

  Values sums, peaks, peak_positions, running, centred;
};

TEST_CASE("seams: maps") {
  for (const int64_t n : lengths({parallel_work})) {
    const Values values = whole_numbers(n, -9, 10);
    Values expected(n);
    for (int64_t i = 0; i < n; ++i) expected[i] = values[i] * 3 + values[n - 1 - i];
    for (const DType dtype : {int8, float16, float32, int64}) {
      CAPTURE(dtype);
      const Array x = array_of(values, {n}, dtype);
      CHECK(holds(x * 3 + x.flip(), expected));
    }
  }
}

TEST_CASE_FIXTURE(OnCpu, "seams: outputs large enough to bypass the cache") {
  constexpr int64_t rows = 1025;
  constexpr int64_t columns = 4099;  // so that rows are streamed, and begin at every alignment
  const Array x = arange(rows * columns, int32).reshape({rows, columns}).eval();
  const auto counts_up = [](const Array& result, int first, int row_step) {
    const int* value = result.span<int>().data();
    const int64_t width = result.shape(-1);
    for (int64_t row = 0, count = result.size() / width; row < count; ++row) {
      for (int64_t k = 0; k < width; ++k) {
        if (*value++ != first + row * row_step + k) return false;
      }
    }
    return true;
  };
  CHECK(counts_up(x + 1, 1, columns));
  CHECK(counts_up(x(slice(1, {}), slice(1, -1)) + 1, columns + 2, columns));
  CHECK(counts_up((x >= 0).cumsum({}, int32), 1, 0));
  CHECK(counts_up((x >= 0).cumsum(1, int32), 1, 0));
  CHECK(counts_up(x[x >= 7], 7, 0));
}

TEST_CASE_FIXTURE(OnCpu, "seams: selections large enough to bypass the cache") {
  for (const DType dtype : {uint8, float64}) {
    // Stretches that keep all, none and two of three, so that blocks begin at every alignment.
    const Array place = arange(3 * 9 * mib / itemsize(dtype) + 5, int32);
    const Array stretch = floor_divide(place, 10'007) % 3;
    const Array keep = ((stretch == 0) | ((stretch == 2) & (place % 3 > 0))).eval();
    const Array x = (place % 251).astype(dtype).eval();
    const Array kept = x[keep].eval();
    REQUIRE(kept.size() * itemsize(dtype) > 12 * mib);
    const Array slots = where(keep, keep.cumsum({}, int32) - 1, -1);
    CHECK(array_equal(kept, zeros_like(kept).at(slots).bounds(Bounds::drop).set(x)));
  }
}

TEST_CASE_FIXTURE(OnCpu, "seams: short rows of pieces, outside the cache") {
  for (const int64_t columns : {5, 33, 125}) {
    CAPTURE(columns);
    const int64_t rows = 600'001 / columns;
    const Array x = arange(rows * columns).reshape({rows, columns}).eval();
    const std::vector<int64_t> padded = pad(x, {{0, 0}, {1, 1}}).to_vector<int64_t>();
    std::vector<int64_t> expected(rows * (columns + 2));
    for (int64_t k = 0; k < rows * columns; ++k) expected[k + 2 * (k / columns) + 1] = k;
    CHECK(padded == expected);
  }
}

TEST_CASE("seams: transposes, rolls, pads and broadcasts") {
  for (const Shape& shape : matrix_shapes()) {
    const Matrix m(shape[0], shape[1]);
    const auto at = [&](int64_t r, int64_t c) { return m.values[r * m.columns + c]; };
    Values transposed(m.values.size());
    Values shifted(m.values.size());
    Values padded((m.rows + 1) * (m.columns + 3), 50);
    for (int64_t r = 0; r < m.rows; ++r) {
      for (int64_t c = 0; c < m.columns; ++c) {
        transposed[c * m.rows + r] = at(r, c) + at(r, 0) * at(0, c);
        shifted[r * m.columns + c] =
            at((r + 1) % m.rows, c) - at(r, (c + m.columns - 1) % m.columns);
        padded[(r + 1) * (m.columns + 3) + c + 1] = at(r, c);
      }
    }
    const Array& x = m.array;
    CHECK(holds(x.transpose() + x(slice(), 0) * x(0, slice(), newaxis), transposed));
    CHECK(holds(roll(x, -1, 0) - roll(x, 1, 1), shifted));
    CHECK(holds(pad(x, {{1, 0}, {1, 2}}, Pad::constant, 50), padded));
  }
}

TEST_CASE("seams: reductions of a whole array") {
  for (const int64_t n : lengths({sum_block, parallel_work, sum_block * blocks_in_group})) {
    CAPTURE(n);
    const Values values = whole_numbers(n, -9, 10);
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    for (const DType dtype : {int8, float32, float64}) {
      CAPTURE(dtype);
      const Array x = array_of(values, {n}, dtype);
      CHECK(holds(x.sum(), {total}));
      // The extreme is first met at `place`, and again at the end.
      for (const int64_t place : {int64_t{0}, n / 2, n - 1}) {
        const Array spiked = x.at(array({place, n - 1})).set(-50).eval();
        CHECK(spiked.argmin().item<int64_t>() == place);
        CHECK(spiked.min().item<int>() == -50);
      }
    }
  }
}

TEST_CASE("seams: reductions, scans and row kernels along each axis") {
  for (const Shape& shape : matrix_shapes()) {
    const Matrix m(shape[0], shape[1]);
    const Array& x = m.array;
    for (const int axis : {0, 1}) {
      CAPTURE(shape);
      CAPTURE(axis);
      const Along plain(m, axis);
      CHECK(holds(x.sum(axis), plain.sums));
      CHECK(holds(x.transpose().sum(1 - axis), plain.sums));
      CHECK(holds(x.argmax(axis), plain.peak_positions));
      CHECK(holds(x.cumsum(axis), plain.running));
      CHECK(holds(x - x.max(axis, keepdims) + x.sum(axis, keepdims), plain.centred));
    }
  }
}

TEST_CASE("seams: the middle axis of three, and the two around it") {
  for (const Shape& shape : {Shape{3, 129, 5}, Shape{70, 3, 257}, Shape{2, 130, 1025}}) {
    const int64_t middle = shape[1];
    const int64_t inner = shape[2];
    const Values values = whole_numbers(shape[0] * middle * inner, -9, 10);
    Values across(shape[0] * inner);
    Values outside(middle);
    Values running(values.size());
    for (int64_t i = 0; i < std::ssize(values); ++i) {
      running[i] = across[i / inner / middle * inner + i % inner] += values[i];
      outside[i / inner % middle] += values[i];
    }
    const Array x = array_of(values, shape, float32);
    CHECK(holds(x.sum(1), across));
    CHECK(holds(x.sum({0, 2}), outside));
    CHECK(holds(x.cumsum(1), running));
  }
}

TEST_CASE("seams: nested reductions") {
  for (const Shape& shape : matrix_shapes()) {
    if (shape[0] * shape[1] > 100'000) continue;
    const Matrix points(shape[0], shape[1]);
    const Values centres = whole_numbers(3 * points.columns, -9, 10, 1);
    Values nearest(points.rows);
    for (int64_t r = 0; r < points.rows; ++r) {
      Values distances(3);
      for (int64_t i = 0; i < 3 * points.columns; ++i) {
        const double gap = points.values[r * points.columns + i % points.columns] - centres[i];
        distances[i / points.columns] += gap * gap;
      }
      nearest[r] = static_cast<double>(std::ranges::min_element(distances) - distances.begin());
    }
    const Array means = array_of(centres, {3, points.columns}, float32);
    CHECK(holds((points.array(slice(), newaxis) - means).square().sum(-1).argmin(1), nearest));
  }
}

TEST_CASE("seams: scans of a whole array") {
  for (const int64_t n : lengths({sum_block, scan_tile, tiled_scan, tiled_scan + 3 * scan_tile})) {
    const Values values = whole_numbers(n, -9, 10);
    Values sums(n);
    Values peaks(n);
    std::partial_sum(values.begin(), values.end(), sums.begin());
    for (int64_t i = 0; i < n; ++i) peaks[i] = i ? std::max(peaks[i - 1], sums[i]) : sums[0];
    for (const DType dtype : {int16, float32, float64}) {
      CAPTURE(dtype);
      const Array x = array_of(values, {n}, dtype);
      CHECK(holds(x.cumsum(), sums));
      CHECK(holds(cummax(x.cumsum()), peaks));
    }
  }
}

TEST_CASE("seams: mask selection") {
  for (const int64_t n : lengths({mask_block, parallel_work, 17 * mask_block})) {
    const Values values = whole_numbers(n, 0, 100);
    for (const int limit : {0, 3, 50, 100}) {  // none, few, half, all
      Values kept;
      Values places;
      for (int64_t i = 0; i < n; ++i) {
        if (values[i] >= limit) continue;
        kept.push_back(values[i] + 1);
        places.push_back(static_cast<double>(i));
      }
      for (const DType dtype : {uint8, float16, float32, float64}) {
        CAPTURE(dtype);
        const Array x = array_of(values, {n}, dtype);
        CHECK(holds((x + 1)[x < limit], kept));
      }
      CHECK(holds(nonzero(array(values) < limit)[0], places));
    }
  }
}

void check_scatters(int64_t rows, int64_t width, int64_t updates, bool sorted) {
  CAPTURE(rows);
  CAPTURE(width);
  CAPTURE(updates);
  const Matrix target(rows, width);
  Values indices = whole_numbers(updates, -rows, rows, 1);
  if (sorted) std::ranges::sort(indices);
  const Values values = whole_numbers(updates * width, -9, 10, 2);
  Values added = target.values;
  Values assigned = target.values;
  Values greatest = target.values;
  Values gathered(values.size());
  for (int64_t k = 0; k < updates * width; ++k) {
    const int64_t place =
        (static_cast<int64_t>(indices[k / width]) + rows) % rows * width + k % width;
    added[place] += values[k];
    assigned[place] = values[k];
    greatest[place] = std::max(greatest[place], values[k]);
    gathered[k] = target.values[place];
  }
  const At at = target.array.at(array_of(indices, {updates}, int32));
  const Array v = array_of(values, {updates, width}, float32);
  CHECK(holds(at.add(v), added));
  CHECK(holds(at.set(v), assigned));
  CHECK(holds(at.max(v), greatest));
  CHECK(holds(at.get(), gathered));
}

TEST_CASE("seams: scatters and gathers") {
  for (const int64_t updates : lengths({mask_block})) check_scatters(7, 1, updates, false);
  for (const int64_t updates : around({many_updates})) {
    for (const int64_t rows : around({small_target})) check_scatters(rows, 1, updates, false);
  }
  for (const int64_t width : {2, 3, 5, 8, 17, 64, 1000}) {
    check_scatters(5, width, 33, false);
    check_scatters(5, width, many_updates / width + 3, false);
    check_scatters(small_target / width + 3, width, many_updates / width + 3, false);
  }
  for (const int threads : {2, 5}) {
    const ScopedThreads scope(threads);
    for (const int64_t rows : {1, 1000, 100'003}) {
      for (const bool sorted : {false, true}) check_scatters(rows, 1, 2 * many_updates + 5, sorted);
    }
    check_scatters(small_target + 1, 3, many_updates + 1, false);
  }
}

TEST_CASE("seams: insert, erase and repeat") {
  for (const int64_t n : lengths({mask_block, parallel_work, tiled_scan})) {
    for (const int64_t count : {int64_t{2}, n / 50 + 3, n + 1}) {
      const Values places = whole_numbers(count, 0, n);
      std::vector<int> hits(n);
      for (const double place : places) ++hits[static_cast<int64_t>(place)];
      Values inserted, erased, repeated;
      for (int i = 0; i < n; ++i) {
        for (int k = 0; k < hits[i]; ++k) {
          inserted.push_back(-1 - i);
          repeated.push_back(i);
        }
        inserted.push_back(i);
        if (hits[i] == 0) erased.push_back(i);
      }
      const Array x = arange(n, float32).eval();
      const Array i = array_of(places, {count}, int32);
      CHECK(holds(insert(x, i, -1 - i), inserted));
      CHECK(holds(erase(x, i), erased));
      CHECK(holds(repeat(x, array(hits)), repeated));
    }
  }
}

TEST_CASE("seams: sorting and searching") {
  for (const int64_t n : lengths({mask_block, parallel_work})) {
    const Values values = whole_numbers(n, -100, 100);
    Values sorted, order, below;
    std::vector<Values> places(200);
    for (int i = 0; i < n; ++i) places[static_cast<int>(values[i]) + 100].push_back(i);
    for (int value = -100; value < 100; ++value) {
      below.push_back(static_cast<double>(order.size()));
      order.insert(order.end(), places[value + 100].begin(), places[value + 100].end());
      sorted.resize(order.size(), value);
    }
    for (const DType dtype : {int8, float32, int64}) {
      CAPTURE(dtype);
      const Array x = array_of(values, {n}, dtype);
      CHECK(holds(x.sort(), sorted));
      CHECK(holds(x.argsort(), order));
      CHECK(holds(searchsorted(x.sort(), arange(-100, 100)), below));
    }
  }
}

}  // namespace
}  // namespace weft::test
