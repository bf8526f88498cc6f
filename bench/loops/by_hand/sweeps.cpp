// Recurrences over rows or elements, by hand.
#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>

#include "programs.hpp"

namespace by_hand {
namespace {

const int parts = static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));

Grid thomas(int n, int steps) {
  Grid x = data(n, n);
  start();
  Grid c(n, n);
#pragma omp parallel for
  for (int part = 0; part < parts; ++part) {
    const int first = part * n / parts, last = (part + 1) * n / parts;
    for (int t = 0; t < steps; ++t) {
      for (int i = 1; i < n; ++i) {
        for (int j = first; j < last; ++j) {
          const double inverse = 1 / (4 - c[i - 1][j]);
          c[i][j] = inverse;
          x[i][j] = (2 * x[i][j] - x[i - 1][j]) * inverse;
        }
      }
      for (int i = n - 2; i > 0; --i)
        for (int j = first; j < last; ++j) x[i][j] -= c[i][j] * x[i + 1][j];
    }
  }
  return x;
}

/// Solves along the lines from `first` to `last`, whose elements are `along` apart.
inline void sweep(const double* u, double* v, double* c, const double* rate, int n, int along,
                  int across, int first, int last) {
  for (int i = 1; i < n - 1; ++i) {
#pragma omp simd
    for (int j = first; j < last; ++j) {
      const int k = i * along + j * across;
      const double r = rate[k], inverse = 1 / (1 + r * (2 - c[k - along]));
      c[k] = r * inverse;
      v[k] = (u[k] + r * (u[k - across] - 2 * u[k] + u[k + across] + v[k - along])) * inverse;
    }
  }
  for (int i = n - 2; i > 0; --i) {
    for (int j = first; j < last; ++j) {
      const int k = i * along + j * across;
      v[k] += c[k] * v[k + along];
    }
  }
}

Grid adi(int n, int steps) {
  Grid u = data(n, n);
  const Grid rate = data(n, n, 2);
  start();
  Grid v = u, c(n, n);
#pragma omp parallel
  for (int t = 0; t < steps; ++t) {
#pragma omp for
    for (int part = 0; part < parts; ++part) {
      const int first = 1 + part * (n - 2) / parts, last = 1 + (part + 1) * (n - 2) / parts;
      sweep(u[0], v[0], c[0], rate[0], n, n, 1, first, last);
    }
    // Four rows at once hide the time of a division.
#pragma omp for
    for (int i = 1; i < n - 1; i += 4)
      sweep(v[0], u[0], c[0], rate[0], n, 1, n, i, std::min(i + 4, n - 1));
  }
  return u;
}

Grid gauss_seidel(int n, int steps) {
  Grid u = data(n, n);
  start();
  for (int t = 0; t < steps; ++t) {
    for (int i = 1; i < n - 1; ++i) {
      for (int j = 1; j < n - 1; ++j) u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j + 1]);
      double left = u[i][0];
      for (int j = 1; j < n - 1; ++j) u[i][j] = left = u[i][j] + 0.25 * left;
    }
  }
  return u;
}

Grid knapsack(int n, int steps) {
  const Grid values = data(1, n);
  start();
  Grid best(1, n);
  double* row = best[0];
  for (int i = 0; i < steps; ++i) {
    const long weight = 1 + 7919L * i % (n / 4);
    const double value = values[0][i % n];
    // Going down, each entry is read before it is replaced.
#pragma omp simd
    for (long j = n - 1; j >= weight; --j) row[j] = std::max(row[j], row[j - weight] + value);
  }
  return best;
}

Grid recursive_filter(int n, int /*steps*/) {
  const Grid z = data(n, 4);
  start();
  Grid history(n, 4);
  std::array<double, 4> x{};
  for (int t = 0; t < n; ++t)
    for (int k = 0; k < 4; ++k) history[t][k] = x[k] = 0.9 * x[k] + 0.1 * z[t][k];
  return history;
}

Grid ring(int n, int steps) {
  constexpr int size = 10;
  if (n != size) throw std::invalid_argument("the ring by hand has ten numbers");
  Grid result = data(1, size);
  start();
  std::array<double, size> x, next;
  std::copy_n(result[0], size, x.begin());
  for (int t = 0; t < steps; ++t, x = next) {
    for (int i = 0; i < size; ++i)
      next[i] = x[i] + 1e-6 * (x[(i + size - 1) % size] * (1 - x[i]) - 0.5 * x[i]);
  }
  std::ranges::copy(x, result[0]);
  return result;
}

template <std::size_t Rows, std::size_t Columns>
using Matrix = std::array<std::array<double, Columns>, Rows>;

template <std::size_t Rows, std::size_t Inner, std::size_t Columns>
Matrix<Rows, Columns> operator*(const Matrix<Rows, Inner>& a, const Matrix<Inner, Columns>& b) {
  Matrix<Rows, Columns> product{};
  for (std::size_t i = 0; i < Rows; ++i)
    for (std::size_t k = 0; k < Inner; ++k)
      for (std::size_t j = 0; j < Columns; ++j) product[i][j] += a[i][k] * b[k][j];
  return product;
}

Grid kalman_filter(int n, int /*steps*/) {
  const Grid z = data(n, 2);
  start();
  constexpr Matrix<4, 4> f{{{1, 0, 0.1, 0}, {0, 1, 0, 0.1}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  constexpr Matrix<4, 4> ft{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0.1, 0, 1, 0}, {0, 0.1, 0, 1}}};
  constexpr Matrix<2, 4> h{{{1, 0.2, 0, 0}, {0.1, 1, 0, 0}}};
  constexpr Matrix<4, 2> ht{{{1, 0.1}, {0.2, 1}, {0, 0}, {0, 0}}};
  Matrix<4, 1> x{};
  Matrix<4, 4> p{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
  Grid history(n, 4);
  for (int t = 0; t < n; ++t) {
    x = f * x;
    p = f * p * ft;
    for (int i = 0; i < 4; ++i) p[i][i] += 0.01;
    const auto hp = h * p;
    const auto hx = h * x;
    auto s = hp * ht;
    for (int i = 0; i < 2; ++i) s[i][i] += 0.25;
    const double scale = 1 / (s[0][0] * s[1][1] - s[0][1] * s[1][0]);
    const auto gain = p * ht * Matrix<2, 2>{{{s[1][1], -s[0][1]}, {-s[1][0], s[0][0]}}};
    for (int i = 0; i < 4; ++i) {
      const double g0 = scale * gain[i][0], g1 = scale * gain[i][1];
      history[t][i] = x[i][0] += g0 * (z[t][0] - hx[0][0]) + g1 * (z[t][1] - hx[1][0]);
      for (int j = 0; j < 4; ++j) p[i][j] -= g0 * hp[0][j] + g1 * hp[1][j];
    }
  }
  return history;
}

}  // namespace

Programs sweeps() {
  return {{"thomas", thomas},
          {"adi", adi},
          {"gauss_seidel", gauss_seidel},
          {"knapsack", knapsack},
          {"recursive_filter", recursive_filter},
          {"ring", ring},
          {"kalman_filter", kalman_filter}};
}

}  // namespace by_hand
