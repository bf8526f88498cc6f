// The programs of sweeps.py.
#include "programs.hpp"

namespace loops {
namespace {

Array thomas(int n, int steps) {
  Array x = data({n, n});
  start();
  Array c = zeros_like(x);
  for (int t = 0; t < steps; ++t) {
    for (int i = 1; i < n; ++i) {
      const Array pivot = 4 - c[i - 1];
      c = c.at(i).set(1 / pivot);
      x = x.at(i).set((2 * x[i] - x[i - 1]) / pivot);
      step_done(c, x);
    }
    for (int i = n - 2; i > 0; --i) {
      x = x.at(i).add(-c[i] * x[i + 1]);
      step_done(x);
    }
  }
  return x;
}

Array adi(int n, int steps) {
  Array u = data({n, n});
  const Array rate = data({n, n}, 2);
  start();
  Array v = u, c = zeros_like(u);
  for (int t = 0; t < steps; ++t) {
    for (int i = 1; i < n - 1; ++i) {
      const Array r = rate(i, inner);
      const Array pivot = 1 + r * (2 - c(i - 1, inner));
      c = c.at(i, inner).set(r / pivot);
      const Array curve = u(i, before) - 2 * u(i, inner) + u(i, after);
      v = v.at(i, inner).set((u(i, inner) + r * (curve + v(i - 1, inner))) / pivot);
      step_done(c, v);
    }
    for (int i = n - 2; i > 0; --i) {
      v = v.at(i, inner).add(c(i, inner) * v(i + 1, inner));
      step_done(v);
    }
    for (int j = 1; j < n - 1; ++j) {
      const Array r = rate(inner, j);
      const Array pivot = 1 + r * (2 - c(inner, j - 1));
      c = c.at(inner, j).set(r / pivot);
      const Array curve = v(before, j) - 2 * v(inner, j) + v(after, j);
      u = u.at(inner, j).set((v(inner, j) + r * (curve + u(inner, j - 1))) / pivot);
      step_done(c, u);
    }
    for (int j = n - 2; j > 0; --j) {
      u = u.at(inner, j).add(c(inner, j) * u(inner, j + 1));
      step_done(u);
    }
  }
  return u;
}

Array gauss_seidel(int n, int steps) {
  Array u = data({n, n});
  start();
  for (int t = 0; t < steps; ++t) {
    for (int i = 1; i < n - 1; ++i) {
      u = u.at(i, inner).set(0.25 * (u(i - 1, inner) + u(i + 1, inner) + u(i, after)));
      for (int j = 1; j < n - 1; ++j) {
        u = u.at(i, j).add(0.25 * u(i, j - 1));
        step_done(u);
      }
    }
  }
  return u;
}

Array knapsack(int n, int steps) {
  const Array values = data({n});
  start();
  Array best = zeros_like(values);
  for (int i = 0; i < steps; ++i) {
    const auto weight = 1 + 7919L * i % (n / 4);
    const Slice fits = slice(weight, {});
    best = best.at(fits).set(maximum(best(fits), best(slice({}, -weight)) + values[i % n]));
    step_done(best);
  }
  return best;
}

Array recursive_filter(int n, int /*steps*/) {
  const Array z = data({n, 4});
  start();
  Array x = zeros({4}, float64);
  Arrays history;
  for (int t = 0; t < n; ++t) {
    x = 0.9 * x + 0.1 * z[t];
    history.push_back(x);
    step_done(x);
  }
  return stack(history);
}

Array ring(int n, int steps) {
  Array x = data({n});
  start();
  for (int t = 0; t < steps; ++t) {
    x += 1e-6 * (roll(x, 1) * (1 - x) - 0.5 * x);
    step_done(x);
  }
  return x;
}

Array kalman_filter(int n, int /*steps*/) {
  const Array z = data({n, 2});
  start();
  const Array f = array<double>({{1, 0, 0.1, 0}, {0, 1, 0, 0.1}, {0, 0, 1, 0}, {0, 0, 0, 1}});
  const Array h = array<double>({{1, 0.2, 0, 0}, {0.1, 1, 0, 0}});
  const Array q = 0.01 * eye(4, float64), r = 0.25 * eye(2, float64);
  Array x = zeros({4}, float64), p = eye(4, float64);
  Arrays history;
  for (int t = 0; t < n; ++t) {
    x = f.matmul(x);
    p = f.matmul(p).matmul(f.transpose()) + q;
    const Array s = h.matmul(p).matmul(h.transpose()) + r;
    const Array determinant = s(0, 0) * s(1, 1) - s(0, 1) * s(1, 0);
    const Array inverse =
        stack({s(1, 1), -s(0, 1), -s(1, 0), s(0, 0)}).reshape({2, 2}) / determinant;
    const Array gain = p.matmul(h.transpose()).matmul(inverse);
    x = x + gain.matmul(z[t] - h.matmul(x));
    p = p - gain.matmul(h.matmul(p));
    history.push_back(x);
    step_done(x, p);
  }
  return stack(history);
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

}  // namespace loops
