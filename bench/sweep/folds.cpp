// Reductions, scans and row kernels, tall and wide.
#include <algorithm>

#include "bench/sweep/sweep.hpp"

namespace sweep {
namespace {

template <class T>
void run(Sweep& sweep, int64_t rows, int64_t columns, const std::string& shape, const Data<T>& xs) {
  using Sum = Accumulator<T>;
  Data<Total<T>> totals(rows * columns);
  Data<T> outs(rows * columns);
  Data<int64_t> places(rows);
  std::vector<Sum> row(columns);
  const T* x = xs.data();
  Total<T>* total = totals.data();
  T* out = outs.data();
  int64_t* place = places.data();
  Sum* sums = row.data();
  const wf::Array m = xs.array({rows, columns});

  sweep.compare(
      "sum_rows" + shape, [&] { return m.sum(1); },
      [=] {
        for (int64_t r = 0; r < rows; ++r) {
          Sum sum = 0;
          for (int64_t c = 0; c < columns; ++c) sum += x[r * columns + c];
          total[r] = static_cast<Total<T>>(sum);
        }
      },
      totals.array());
  sweep.compare(
      "sum_columns" + shape, [&] { return m.sum(0); },
      [=] {
        std::fill_n(sums, columns, 0);
        for (int64_t r = 0; r < rows; ++r) {
          for (int64_t c = 0; c < columns; ++c) sums[c] += x[r * columns + c];
        }
        std::copy_n(sums, columns, total);
      },
      totals.array());
  sweep.compare(
      "cumsum_rows" + shape, [&] { return m.cumsum(1); },
      [=] {
        for (int64_t r = 0; r < rows; ++r) {
          Sum sum = 0;
          for (int64_t i = r * columns; i < (r + 1) * columns; ++i)
            total[i] = static_cast<Total<T>>(sum += x[i]);
        }
      },
      totals.array());
  sweep.compare(
      "cumsum_columns" + shape, [&] { return m.cumsum(0); },
      [=] {
        std::fill_n(sums, columns, 0);
        for (int64_t r = 0; r < rows; ++r) {
          for (int64_t c = 0; c < columns; ++c) {
            total[r * columns + c] = static_cast<Total<T>>(sums[c] += x[r * columns + c]);
          }
        }
      },
      totals.array());
  sweep.compare(
      "argmax_rows" + shape, [&] { return m.argmax(1); },
      [=] {
        for (int64_t r = 0; r < rows; ++r) {
          place[r] = std::max_element(x + r * columns, x + (r + 1) * columns) - (x + r * columns);
        }
      },
      places.array());
  sweep.compare(
      "less_row_min" + shape, [&] { return m - m.min(1, wf::keepdims); },
      [=] {
        for (int64_t r = 0; r < rows; ++r) {
          T least = x[r * columns];
          for (int64_t c = 1; c < columns; ++c) least = std::min(least, x[r * columns + c]);
          for (int64_t c = 0; c < columns; ++c) out[r * columns + c] = x[r * columns + c] - least;
        }
      },
      outs.array());
}

/// Reductions that read reductions.
template <class T>
void run_nested(Sweep& sweep, int64_t rows, const Data<T>& xs) {
  const int64_t columns = sweep.size / rows;
  const std::string shape = rows < 1000 ? fmt::format("/{}xN", rows) : fmt::format("/{}", columns);
  Data<T> outs(rows + columns);
  const T* x = xs.data();
  T* out = outs.data();
  const wf::Array m = xs.array({rows, columns});

  sweep.compare(
      "spread_rows" + shape, [&] { return (m - m.min(1, wf::keepdims)).max(1); },
      [=] {
        for (int64_t r = 0; r < rows; ++r) {
          const T* row = x + r * columns;
          T least = row[0], spread = 0;
          for (int64_t c = 1; c < columns; ++c) least = std::min(least, row[c]);
          for (int64_t c = 0; c < columns; ++c) spread = std::max(spread, T(row[c] - least));
          out[r] = spread;
        }
      },
      outs.array());
  sweep.compare(
      "least_column_max" + shape, [&] { return m.max(0).min(); },
      [=] {
        std::copy_n(x, columns, out);
        for (int64_t r = 1; r < rows; ++r) {
          for (int64_t c = 0; c < columns; ++c) out[c] = std::max(out[c], x[r * columns + c]);
        }
        out[0] = *std::min_element(out, out + columns);
      },
      outs.array());
}

}  // namespace

void folds(Sweep& sweep) {
  with_type(sweep.dtype, [&]<class T>(T) {
    const Data<T> xs = draw<T>(sweep.size);
    for (const int64_t columns : inner_extents) {
      run(sweep, sweep.size / columns, columns, fmt::format("/{}", columns), xs);
    }
    for (const int64_t rows : {1, 3, 17})
      run(sweep, rows, sweep.size / rows, fmt::format("/{}xN", rows), xs);
    for (const int64_t rows : {int64_t{10}, sweep.size / 12}) run_nested(sweep, rows, xs);
  });
}

}  // namespace sweep
