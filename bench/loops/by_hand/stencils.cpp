// Stencils by hand, which swap two buffers where NumPy makes a temporary.
#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "programs.hpp"

namespace by_hand {
namespace {

Grid heat_1d(int n, int steps) {
  Grid u = data(1, n);
  start();
  Grid v = u;
  for (int t = 0; t < steps; ++t) {
    const double* in = u[0];
    double* out = v[0];
    each(1, n - 1, n > 50'000, [=](int i) { out[i] = (in[i - 1] + in[i] + in[i + 1]) / 3; });
    std::swap(u, v);
  }
  return u;
}

double neighbours(const Grid& u, int i, int j) {
  return u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1];
}

Grid heat_gradient(int n, int steps) {
  const Grid first = data(1, n);
  Grid rate = data(1, n - 2, 2);
  for (double& value : rate.values) value *= 0.5;
  start();
  const auto states = std::make_unique_for_overwrite<double[]>(
      (steps + 1L) * n);  // NOLINT(modernize-avoid-c-arrays)
  std::copy_n(first[0], n, states.get());
  const double* k = rate[0];
  const bool threaded = n > 50'000;
  for (long t = 0; t < steps; ++t) {
    double *u = &states[t * n], *out = u + n;
    out[0] = u[0], out[n - 1] = u[n - 1];
    each(1, n - 1, threaded,
         [=](int i) { out[i] = u[i] + k[i - 1] * (u[i - 1] - 2 * u[i] + u[i + 1]); });
  }
  Grid result(1, n - 2), flows(1, n);
  double *g = &states[long{steps} * n], *slope = result[0], *flow = flows[0];
  for (long t = steps - 1; t >= 0; --t) {
    const double* u = &states[t * n];
    each(1, n - 1, threaded, [=](int i) {
      slope[i - 1] += g[i] * (u[i - 1] - 2 * u[i] + u[i + 1]);
      flow[i] = k[i - 1] * g[i];
    });
    each(1, n - 1, threaded, [=](int i) { g[i] += flow[i - 1] - 2 * flow[i] + flow[i + 1]; });
  }
  return result;
}

Grid heat_2d(int n, int steps) {
  Grid u = data(n, n);
  start();
  Grid v = u;
  for (int t = 0; t < steps; ++t) {
#pragma omp parallel for if (n > 100)
    for (int i = 1; i < n - 1; ++i)
      for (int j = 1; j < n - 1; ++j) v[i][j] = 0.2 * (u[i][j] + neighbours(u, i, j));
    std::swap(u, v);
  }
  return u;
}

Grid heat_3d(int n, int steps) {
  Grid a = data(n * n, n);
  start();
  Grid b = a;
  for (int t = 0; t < 2 * steps; ++t) {
#pragma omp parallel for if (n > 24)
    for (int i = 1; i < n - 1; ++i)
      for (int j = i * n + 1; j < (i + 1) * n - 1; ++j)
#pragma omp simd
        for (int k = 1; k < n - 1; ++k)
          b[j][k] = 0.4 * a[j][k] + 0.1 * (a[j - n][k] + a[j + n][k] + neighbours(a, j, k));
    std::swap(a, b);
  }
  return a;
}

// GCC 12 does not vectorize this once it is inlined.
[[gnu::noinline]] void relax_row(double* __restrict out, const double* p, const double* b,
                                 double scale, int n) {
  for (int j = 1; j < n - 1; ++j)
    out[j] = 0.25 * (p[j - n] + p[j + n] + p[j - 1] + p[j + 1]) - scale * b[j];
}

/// One step of Jacobi's method on `p`, with its boundary conditions.
void relax(Grid& p, Grid& spare, const Grid& b, double scale, int n) {
  each(1, n - 1, n > 100, [&](int i) { relax_row(spare[i], p[i], b[i], scale, n); });
  for (int i = 1; i < n - 1; ++i) {
    spare[i][0] = spare[i][1];
    spare[i][n - 1] = spare[i][n - 2];
  }
  std::copy_n(spare[1], n, spare[0]);
  std::swap(p, spare);
}

Grid poisson(int n, int steps) {
  const Grid b = data(n, n);
  start();
  Grid p(n, n), spare(n, n);
  for (int t = 0; t < steps; ++t) relax(p, spare, b, 1e-3, n);
  return p;
}

Grid fdtd_2d(int n, int steps) {
  Grid hz = data(n, n);
  start();
  Grid ex(n, n), ey(n, n);
  for (int t = 0; t < steps; ++t) {
    std::fill_n(ey[0], n, std::sin(0.1 * t));
#pragma omp parallel for if (n > 100)
    for (int i = 0; i < n; ++i) {
      for (int j = 1; j < n; ++j) ex[i][j] += 0.5 * (hz[i][j] - hz[i][j - 1]);
      if (i == 0) continue;
      for (int j = 0; j < n; ++j) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
    }
#pragma omp parallel for if (n > 100)
    for (int i = 0; i < n - 1; ++i)
      for (int j = 0; j < n - 1; ++j)
        hz[i][j] += 0.5 * (ex[i][j + 1] - ex[i][j] - ey[i + 1][j] + ey[i][j]);
  }
  return hz;
}

double d_dx(const Grid& f, int i, int j) { return 0.5 * (f[i][j + 1] - f[i][j - 1]); }
double d_dy(const Grid& f, int i, int j) { return 0.5 * (f[i + 1][j] - f[i - 1][j]); }

Grid cavity_flow(int n, int steps) {
  Grid u = data(n, n), v = data(n, n, 2);
  start();
  constexpr double dt = 0.1, viscosity = 0.5;
  for (int k = 0; k < n; ++k) {
    u[0][k] = u[k][0] = u[k][n - 1] = 0;
    v[0][k] = v[k][0] = v[k][n - 1] = v[n - 1][k] = 0;
  }
  std::fill_n(u[n - 1], n, 1);
  Grid next_u = u, next_v = v, b(n, n), p(n, n), spare(n, n);
  const auto inside = [n](auto update) {
    each(1, n - 1, n > 100, [=](int i) {
#pragma omp simd
      for (int j = 1; j < n - 1; ++j) update(i, j);
    });
  };
  const auto advected = [&](const Grid& f, int i, int j) {
    return f[i][j] + dt * (viscosity * (neighbours(f, i, j) - 4 * f[i][j]) -
                           u[i][j] * d_dx(f, i, j) - v[i][j] * d_dy(f, i, j));
  };
  for (int t = 0; t < steps; ++t) {
    inside([&](int i, int j) {
      next_u[i][j] = advected(u, i, j);
      next_v[i][j] = advected(v, i, j);
    });
    std::swap(u, next_u);
    std::swap(v, next_v);
    inside([&](int i, int j) { b[i][j] = (d_dx(u, i, j) + d_dy(v, i, j)) / dt; });
    for (int k = 0; k < 10; ++k) relax(p, spare, b, 0.25, n);
    inside([&](int i, int j) {
      u[i][j] -= dt * d_dx(p, i, j);
      v[i][j] -= dt * d_dy(p, i, j);
    });
  }
  add_multiple(u[0], 1, v[0], n * n);
  return u;
}

double limited(double flux, double gradient) { return flux * gradient > 0 ? 0 : flux; }

Grid horizontal_diffusion(int n, int steps) {
  constexpr int levels = 16;
  Grid u = data(n, n * levels);
  const Grid rate = data(n - 4, (n - 4) * levels, 2);
  start();
  Grid v = u, curve(n, n * levels);
  for (int t = 0; t < steps; ++t) {
#pragma omp parallel for
    for (int i = 1; i < n - 1; ++i)
      for (int j = levels; j < (n - 1) * levels; ++j)
        curve[i][j] = u[i - 1][j] + u[i + 1][j] + u[i][j - levels] + u[i][j + levels] - 4 * u[i][j];
#pragma omp parallel for
    for (int i = 2; i < n - 2; ++i) {
#pragma omp simd
      for (int j = 2 * levels; j < (n - 2) * levels; ++j) {
        const double c = curve[i][j], x = u[i][j];
        const double outflow = limited(curve[i + 1][j] - c, u[i + 1][j] - x) -
                               limited(c - curve[i - 1][j], x - u[i - 1][j]) +
                               limited(curve[i][j + levels] - c, u[i][j + levels] - x) -
                               limited(c - curve[i][j - levels], x - u[i][j - levels]);
        v[i][j] = x - 0.02 * rate[i - 2][j - 2 * levels] * outflow;
      }
    }
    std::swap(u, v);
  }
  return u;
}

}  // namespace

Programs stencils() {
  return {{"heat_1d", heat_1d},         {"heat_gradient", heat_gradient},
          {"heat_2d", heat_2d},         {"heat_3d", heat_3d},
          {"poisson", poisson},         {"fdtd_2d", fdtd_2d},
          {"cavity_flow", cavity_flow}, {"horizontal_diffusion", horizontal_diffusion}};
}

}  // namespace by_hand
