// Loops over pivots, by hand.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "programs.hpp"

namespace by_hand {
namespace {

Grid substitution(int n, int steps) {
  const Grid a = dominant(n);
  Grid b = data(1, n, 2);
  start();
  double* x = b[0];
  for (int t = 0; t < steps; ++t) {
    for (int i = 0; i < n; ++i) x[i] = (x[i] - dot(a[i], x, i)) / a[i][i];
    for (int i = 0; i < n; ++i) x[i] *= n;
  }
  return b;
}

Grid cholesky(int n, int /*steps*/) {
  Grid a = dominant(n);
  start();
  for (int j = 0; j < n; ++j) {
    a[j][j] = std::sqrt(a[j][j] - dot(a[j], a[j], j));
    each(j + 1, n, j * (n - j) > 40'000,
         [&](int i) { a[i][j] = (a[i][j] - dot(a[i], a[j], j)) / a[j][j]; });
  }
  return a;
}

Grid elimination(int n, int /*steps*/) {
  Grid a = dominant(n);
  start();
  for (int k = 0; k < n - 1; ++k) {
#pragma omp parallel for if (n - k > 100)
    for (int i = k + 1; i < n; ++i) {
      a[i][k] /= a[k][k];
      add_multiple(a[i] + k + 1, -a[i][k], a[k] + k + 1, n - k - 1);
    }
  }
  return a;
}

Grid gram_schmidt(int n, int /*steps*/) {
  Grid a = dominant(n);
  start();
  for (int i = 0; i < n; ++i)  // makes each column a row
    for (int j = 0; j < i; ++j) std::swap(a[i][j], a[j][i]);
  Grid r(n, n);
  for (int k = 0; k < n; ++k) {
    const double length = r[k][k] = std::sqrt(dot(a[k], a[k], n));
    for (int i = 0; i < n; ++i) a[k][i] /= length;
#pragma omp parallel for if (n * (n - k) > 10'000)
    for (int j = k + 1; j < n; ++j) {
      r[k][j] = dot(a[k], a[j], n);
      add_multiple(a[j], -r[k][j], a[k], n);
    }
  }
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j) r[i][j] += a[j][i];
  return r;
}

Grid durbin(int n, int /*steps*/) {
  std::vector<double> r = data(1, n).values;
  for (int k = 0; k < n; ++k) r[k] *= 0.04 / (k + 2);
  start();
  const std::vector<double> reversed(r.rbegin(), r.rend());
  Grid result(1, n);
  double *y = result[0], error = 1;
  for (int k = 0; k < n; ++k) {
    const double reflection = -(r[k] + dot(reversed.data() + n - k, y, k)) / error;
#pragma omp simd
    for (int i = 0; i < k / 2; ++i) {
      const double low = y[i], high = y[k - 1 - i];
      y[i] = low + reflection * high;
      y[k - 1 - i] = high + reflection * low;
    }
    if (k % 2 == 1) y[k / 2] *= 1 + reflection;
    y[k] = reflection;
    error *= 1 - reflection * reflection;
  }
  return result;
}

Grid shortest_paths(int n, int /*steps*/) {
  Grid d = data(n, n);
  start();
  std::vector<double> onward(n);
  for (int k = 0; k < n; ++k) {
    for (int j = 0; j < n; ++j) onward[j] = d[k][j] * 0.9;
#pragma omp parallel for
    for (int i = 0; i < n; ++i) {
      const double first = d[i][k] * 0.9;
      for (int j = 0; j < n; ++j) d[i][j] = std::fmin(d[i][j], first + onward[j]);
    }
  }
  return d;
}

}  // namespace

Programs triangular() {
  return {
      {"substitution", substitution}, {"cholesky", cholesky}, {"elimination", elimination},
      {"gram_schmidt", gram_schmidt}, {"durbin", durbin},     {"shortest_paths", shortest_paths}};
}

}  // namespace by_hand
