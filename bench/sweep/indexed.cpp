// Gathers, scatters, masks, sorting and searching, under every pattern of indices.
#include <algorithm>
#include <map>

#include "bench/sweep/sweep.hpp"

namespace sweep {
namespace {

std::map<std::string, Data<std::int32_t>> patterns(int64_t count, int64_t extent) {
  Data<std::int32_t> random = draw<std::int32_t>(count, 0, extent - 1), sorted = random,
                     skewed = random;
  for (int64_t i = 0; i < count; ++i) {
    sorted[i] = static_cast<std::int32_t>(i * extent / count);
    skewed[i] >>= random[(i + 1) % count] % 16;
  }
  return {{"random", random},
          {"sorted", sorted},
          {"skewed", skewed},
          {"equal", Data<std::int32_t>(count, 3)}};
}

template <class T>
void gather_and_scatter(Sweep& sweep, const Data<T>& xs, int64_t extent, int64_t columns,
                        const std::string& label) {
  // 16-bit floats add up in float32 on both sides.
  using Sum = std::conditional_t<std::is_same_v<T, _Float16>, float, T>;
  const int64_t count = sweep.size / columns;
  Data<T> outs(sweep.size);
  std::vector<Sum> wide(extent * columns);
  const T* x = xs.data();
  T* out = outs.data();
  Sum* sums = std::is_same_v<Sum, T> ? reinterpret_cast<Sum*>(out) : wide.data();
  for (const auto& [pattern, indices] : patterns(count, extent)) {
    const std::int32_t* at = indices.data();
    const wf::Array index = indices.array(), table = xs.array({extent, columns});
    const wf::Array values = xs.array({count, columns});
    const auto each = [=](auto visit) {
      if (columns == 1) {
        for (int64_t i = 0; i < count; ++i) visit(i, at[i]);
        return;
      }
      for (int64_t i = 0; i < count; ++i) {
        for (int64_t c = 0; c < columns; ++c) visit(i * columns + c, at[i] * columns + c);
      }
    };
    sweep.compare(
        fmt::format("gather/{}/{}", label, pattern), [&] { return table[index]; },
        [=] { each([=](int64_t i, int64_t k) { out[i] = x[k]; }); }, outs.array());
    sweep.compare(
        fmt::format("scatter/{}/{}", label, pattern),
        [&] { return wf::zeros(table.shape(), sweep.dtype).at(index).add(values); },
        [=] {
          std::fill_n(sums, extent * columns, 0);
          each([=](int64_t i, int64_t k) { sums[k] += x[i]; });
          if (!std::is_same_v<Sum, T>) std::copy_n(sums, extent * columns, out);
        },
        outs.array());
  }
}

template <class T>
void masks(Sweep& sweep, const Data<T>& xs) {
  const int64_t n = sweep.size;
  const Data<std::int32_t> keys = draw<std::int32_t>(n, 0, 999);
  Data<T> outs(n);
  Data<Total<T>> totals(1);
  const T* x = xs.data();
  const std::int32_t* key = keys.data();
  T* out = outs.data();
  for (const int share : {1, 100, 500, 999}) {
    const auto selected = [&] { return xs.array()[keys.array() < share]; };
    sweep.compare(
        fmt::format("select/{}%", share / 10.0), selected,
        [=] {
          for (int64_t i = 0, k = 0; i < n; ++i) {
            if (key[i] < share) out[k++] = x[i];
          }
        },
        outs.array());
    sweep.compare(
        fmt::format("select_sum/{}%", share / 10.0), [&] { return selected().sum(); },
        [=, &totals] {
          Accumulator<T> sum = 0;
          for (int64_t i = 0; i < n; ++i) {
            if (key[i] < share) sum += x[i];
          }
          totals[0] = static_cast<Total<T>>(sum);
        },
        totals.array());
  }
}

template <class T>
void ordering(Sweep& sweep) {
  const int64_t n = std::min<int64_t>(sweep.size, 1'000'000), high = sizeof(T) > 2 ? 1 << 24 : 255;
  const Data<T> xs = draw<T>(n, 0, high);
  Data<T> outs(n), table = draw<T>(1000, 0, high);
  Data<int64_t> places(n);
  std::sort(table.begin(), table.end());
  sweep.compare(
      "sort", [&] { return xs.array().sort(); },
      [&] {
        std::copy(xs.begin(), xs.end(), outs.begin());
        std::sort(outs.begin(), outs.end());
      },
      outs.array());
  sweep.compare(
      "searchsorted", [&] { return wf::searchsorted(table.array(), xs.array()); },
      [&] {
        for (int64_t i = 0; i < n; ++i)
          places[i] = std::lower_bound(table.begin(), table.end(), xs[i]) - table.begin();
      },
      places.array());
}

}  // namespace

void indexed(Sweep& sweep) {
  with_type(sweep.dtype, [&]<class T>(T) {
    const Data<T> xs = draw<T>(sweep.size);
    gather_and_scatter(sweep, xs, 256, 1, "small");
    gather_and_scatter(sweep, xs, sweep.size / 2, 1, "large");
    for (const int64_t columns : {3, 17}) {
      gather_and_scatter(sweep, xs, sweep.size / columns / 2, columns,
                         fmt::format("rows{}", columns));
    }
    masks(sweep, xs);
    ordering<T>(sweep);
  });
}

}  // namespace sweep
