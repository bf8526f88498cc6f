// Elementwise work over every layout.
#include <algorithm>

#include "bench/sweep/sweep.hpp"

namespace sweep {
namespace {

template <class T>
void run(Sweep& sweep) {
  const int64_t n = sweep.size;
  const Data<T> xs = draw<T>(n), ys = draw<T>(n);
  Data<T> outs(2 * n + 4096);
  const T *x = xs.data(), *y = ys.data();
  T* out = outs.data();
  const wf::Array a = xs.array(), b = ys.array();
  const auto compare = [&](const std::string& name, auto weft, auto plain) {
    sweep.compare(name, weft, plain, outs.array());
  };

  compare(
      "map", [&] { return a * b + a; },
      [=] {
        for (int64_t i = 0; i < n; ++i) out[i] = x[i] * y[i] + x[i];
      });
  compare(
      "where", [&] { return wf::where(a > b, a, b + b); },
      [=] {
        for (int64_t i = 0; i < n; ++i) out[i] = x[i] > y[i] ? x[i] : T(y[i] + y[i]);
      });
  compare(
      "reversed", [&] { return a.flip() + b; },
      [=] {
        for (int64_t i = 0; i < n; ++i) out[i] = x[n - 1 - i] + y[i];
      });
  for (const int64_t step : {2, 7}) {
    compare(
        fmt::format("strided/{}", step), [&] { return a[wf::slice(0, {}, step)] * 2; },
        [=] {
          for (int64_t i = 0; i * step < n; ++i) out[i] = x[i * step] * T(2);
        });
  }
  compare(
      "roll", [&] { return wf::roll(a, 5) + b; },
      [=] {
        for (int64_t i = 0; i < 5; ++i) out[i] = x[n - 5 + i] + y[i];
        for (int64_t i = 5; i < n; ++i) out[i] = x[i - 5] + y[i];
      });
  compare(
      "concatenate", [&] { return wf::concatenate({a, b * 2}); },
      [=] {
        for (int64_t i = 0; i < n; ++i) out[i] = x[i];
        for (int64_t i = 0; i < n; ++i) out[n + i] = y[i] * T(2);
      });

  for (const int64_t columns : inner_extents) {
    const int64_t rows = n / columns;
    const wf::Array m = xs.array({rows, columns});
    const auto each = [=](auto value) {
      return [=] {
        for (int64_t r = 0; r < rows; ++r) {
          for (int64_t c = 0; c < columns; ++c) out[r * columns + c] = value(r, c);
        }
      };
    };
    const auto name = [&](const char* what) { return fmt::format("{}/{}", what, columns); };
    compare(
        name("add_row"), [&] { return m + ys.array({columns}); },
        each([=](int64_t r, int64_t c) { return x[r * columns + c] + y[c]; }));
    compare(
        name("add_column"), [&] { return m + ys.array({rows, 1}); },
        each([=](int64_t r, int64_t c) { return x[r * columns + c] + y[r]; }));
    compare(
        name("transposed"), [&] { return m + ys.array({columns, rows}).transpose(); },
        each([=](int64_t r, int64_t c) { return x[r * columns + c] + y[c * rows + r]; }));
    compare(
        name("roll_rows"), [&] { return wf::roll(m, 1, 1) + m; }, each([=](int64_t r, int64_t c) {
          return x[r * columns + (c == 0 ? columns : c) - 1] + x[r * columns + c];
        }));
    if (columns == 1) continue;
    compare(
        name("pad_rows"), [&] { return wf::pad(m, {{0, 0}, {1, 1}}); },
        [=] {
          for (int64_t r = 0; r < rows; ++r) {
            T* row = out + r * (columns + 2);
            row[0] = row[columns + 1] = 0;
            for (int64_t c = 0; c < columns; ++c) row[c + 1] = x[r * columns + c];
          }
        });
  }
}

}  // namespace

void maps(Sweep& sweep) {
  with_type(sweep.dtype, [&]<class T>(T) { run<T>(sweep); });
}

}  // namespace sweep
