// Iterations on whole arrays, by hand.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "programs.hpp"

namespace by_hand {
namespace {

constexpr int block = 64;  // elements that go through their steps together

Grid escape_times(int n, int steps) {
  Grid cx = data(n, n), cy = data(n, n, 3);
  for (double& value : cx.values) value = 3 * value - 2;
  for (double& value : cy.values) value = 2 * value - 1;
  start();
  Grid count(n, n);
#pragma omp parallel for
  for (int first = 0; first < n * n; first += block) {
    const int size = std::min(block, n * n - first);
    double xs[block]{}, ys[block]{}, ax[block]{}, ay[block]{};
    long counts[block]{};
    std::copy_n(cx[0] + first, size, ax);
    std::copy_n(cy[0] + first, size, ay);
    for (int t = 0; t < steps; ++t) {
      for (int k = 0; k < block; ++k) {
        // A point that has escaped stays outside if it is clamped, which takes no branch.
        const double x = xs[k], y = ys[k];
        counts[k] += x * x + y * y < 4;
        xs[k] = std::fmin(std::fmax(x * x - y * y + ax[k], -1e9), 1e9);
        ys[k] = std::fmin(std::fmax(2 * x * y + ay[k], -1e9), 1e9);
      }
    }
    std::copy_n(counts, size, count[0] + first);
  }
  return count;
}

Grid n_body(int n, int steps) {
  Grid positions = data(n, 3);
  start();
  Grid x(3, n), v(3, n);
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < 3; ++k) x[k][i] = positions[i][k];
  for (int t = 0; t < steps; ++t) {
#pragma omp parallel for
    for (int i = 0; i < n; ++i) {
      double ax = 0, ay = 0, az = 0;
      for (int j = 0; j < n; ++j) {
        const double dx = x[0][j] - x[0][i], dy = x[1][j] - x[1][i], dz = x[2][j] - x[2][i];
        const double r2 = dx * dx + dy * dy + dz * dz + 0.01, pull = 1e-5 / (r2 * std::sqrt(r2));
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
      }
      v[0][i] += ax;
      v[1][i] += ay;
      v[2][i] += az;
    }
    add_multiple(x[0], 1e-2, v[0], 3 * n);
  }
  for (int i = 0; i < n; ++i)
    for (int k = 0; k < 3; ++k) positions[i][k] = x[k][i];
  return positions;
}

Grid pendulums(int n, int steps) {
  Grid angles = data(1, n);
  start();
#pragma omp parallel for
  for (int first = 0; first < n; first += block) {
    const int size = std::min(block, n - first);
    double *angle = angles[0] + first, speed[block]{};
    for (int t = 0; t < steps; ++t) {
      for (int k = 0; k < size; ++k) {
        speed[k] -= 0.01 * (std::sin(angle[k]) + 0.1 * speed[k]);
        angle[k] += 0.01 * speed[k];
      }
    }
  }
  return angles;
}

Grid conjugate_gradients(int n, int steps) {
  Grid residual = data(1, n);
  start();
  Grid result(1, n), direction(1, n + 2);  // with a copy of the other end at each end
  double *x = result[0], *r = residual[0], *p = direction[0] + 1, rr = dot(r, r, n);
  std::copy_n(r, n, p);
  for (int t = 0; t < steps; ++t) {
    p[-1] = p[n - 1];
    p[n] = p[0];
    double pap = 0, next = 0;
#pragma omp parallel for reduction(+ : pap)
    for (int i = 0; i < n; ++i) pap += p[i] * (2.001 * p[i] - p[i - 1] - p[i + 1]);
    const double alpha = rr / pap;
#pragma omp parallel for reduction(+ : next)
    for (int i = 0; i < n; ++i) {
      r[i] -= alpha * (2.001 * p[i] - p[i - 1] - p[i + 1]);
      next += r[i] * r[i];
    }
    const double beta = next / rr;
#pragma omp parallel for
    for (int i = 0; i < n; ++i) {
      x[i] += alpha * p[i];
      p[i] = r[i] + beta * p[i];
    }
    rr = next;
  }
  return result;
}

Grid jacobi(int n, int steps) {
  const Grid a = data(n, n), b = data(1, n, 2);
  start();
  std::vector<double> d(n);
  for (int i = 0; i < n; ++i) d[i] = (1 + 20.0 / steps) * std::accumulate(a[i], a[i] + n, 0.0);
  Grid x(1, n), previous(1, n);
  for (int t = 0; t < steps; ++t) {
    std::swap(x, previous);
    double change = 0;
#pragma omp parallel for reduction(+ : change)
    for (int i = 0; i < n; ++i) {
      x[0][i] = (b[0][i] - dot(a[i], previous[0], n)) / d[i];
      change += std::pow(x[0][i] - previous[0][i], 2);
    }
    if (std::sqrt(change) < 1e-8) break;
  }
  return x;
}

Grid k_means(int n, int steps) {
  const Grid points = data(n, 4);
  start();
  Grid centres(8, 4);
  std::copy_n(points[0], 32, centres[0]);
  for (int t = 0; t < steps; ++t) {
    double sums[8][4]{}, counts[8]{};
#pragma omp parallel for reduction(+ : sums, counts)
    for (int first = 0; first < n; first += block) {
      const int size = std::min(block, n - first);
      double x[4][block]{}, least[block];
      long nearest[block]{};
      std::fill_n(least, block, 1e300);
      for (int i = 0; i < size; ++i)
        for (int k = 0; k < 4; ++k) x[k][i] = points[first + i][k];
      for (int c = 0; c < 8; ++c) {
        for (int i = 0; i < block; ++i) {
          double distance = 0;
          for (int k = 0; k < 4; ++k) distance += std::pow(x[k][i] - centres[c][k], 2);
          nearest[i] = distance < least[i] ? c : nearest[i];
          least[i] = std::fmin(distance, least[i]);
        }
      }
      for (int i = 0; i < size; ++i) {
        add_multiple(sums[nearest[i]], 1, points[first + i], 4);
        counts[nearest[i]] += 1;
      }
    }
    for (int c = 0; c < 8; ++c)
      for (int k = 0; k < 4; ++k) centres[c][k] = sums[c][k] / std::max(counts[c], 1.0);
  }
  return centres;
}

Grid logistic_regression(int n, int steps) {
  constexpr int features = 32;
  Grid x = data(n, features);
  std::vector<double> y = data(1, n, 2).values;
  for (double& value : x.values) value -= 0.5;
  for (int i = 0; i < n; ++i) y[i] = x[i][0] + y[i] > 0.5 ? 1 : 0;
  start();
  Grid w(1, features);
  double bias = 0;
  for (int t = 0; t < steps; ++t) {
    double gradient[features]{}, total = 0;
#pragma omp parallel for reduction(+ : gradient, total)
    for (int first = 0; first < n; first += block) {
      const int size = std::min(block, n - first);
      double error[block];
      for (int i = 0; i < size; ++i) error[i] = dot(x[first + i], w[0], features) + bias;
      for (int i = 0; i < size; ++i) error[i] = 1 / (1 + std::exp(-error[i])) - y[first + i];
      for (int i = 0; i < size; ++i) {
        add_multiple(gradient, error[i], x[first + i], features);
        total += error[i];
      }
    }
    add_multiple(w[0], -0.5 / n, gradient, features);
    bias -= 0.5 * total / n;
  }
  for (double& value : w.values) value += bias;
  return w;
}

}  // namespace

Programs iterations() {
  return {{"escape_times", escape_times},
          {"n_body", n_body},
          {"pendulums", pendulums},
          {"conjugate_gradients", conjugate_gradients},
          {"jacobi", jacobi},
          {"k_means", k_means},
          {"logistic_regression", logistic_regression}};
}

}  // namespace by_hand
