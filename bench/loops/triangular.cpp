// The programs of triangular.py.
#include "programs.hpp"

namespace loops {
namespace {

Array substitution(int n, int steps) {
  const Array a = dominant(n);
  Array b = data({n}, 2);
  start();
  Array x = zeros_like(b);
  for (int t = 0; t < steps; ++t) {
    for (int i = 0; i < n; ++i) {
      x = x.at(i).set((b[i] - dot(a(i, slice(0, i)), x(slice(0, i)))) / a(i, i));
      step_done(x);
    }
    b = n * x;
    step_done(b);
  }
  return b;
}

Array cholesky(int n, int /*steps*/) {
  Array a = dominant(n);
  start();
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) {
      a = a.at(i, j).set((a(i, j) - dot(a(i, slice(0, j)), a(j, slice(0, j)))) / a(j, j));
      step_done(a);
    }
    a = a.at(i, i).set(sqrt(a(i, i) - dot(a(i, slice(0, i)), a(i, slice(0, i)))));
    step_done(a);
  }
  return a;
}

Array elimination(int n, int /*steps*/) {
  Array a = dominant(n);
  start();
  for (int k = 0; k < n - 1; ++k) {
    const Slice rest = slice(k + 1, {});
    a = a.at(rest, k).set(a(rest, k) / a(k, k));
    a = a.at(rest, rest).add(-a(rest, k, newaxis) * a(k, rest));
    step_done(a);
  }
  return a;
}

Array gram_schmidt(int n, int /*steps*/) {
  Array a = dominant(n);
  start();
  Array q = zeros_like(a), r = zeros_like(a);
  for (int k = 0; k < n; ++k) {
    r = r.at(k, k).set(norm(a(all, k)));
    q = q.at(all, k).set(a(all, k) / r(k, k));
    for (int j = k + 1; j < n; ++j) {
      r = r.at(k, j).set(dot(q(all, k), a(all, j)));
      a = a.at(all, j).add(-r(k, j) * q(all, k));
      step_done(a, q, r);
    }
    step_done(q, r);
  }
  return q + r;
}

Array durbin(int n, int /*steps*/) {
  const Array r = (0.04 * data({n}) / arange(2, n + 2)).eval();
  start();
  Array y = zeros_like(r), error = array(1.0);
  for (int k = 0; k < n; ++k) {
    const Slice known = slice(0, k);
    const Array reflection = -(r[k] + dot(flip(r(known)), y(known))) / error;
    y = y.at(known).add(reflection * flip(y(known)));
    y = y.at(k).set(reflection);
    error *= 1 - reflection * reflection;
    step_done(y, error);
  }
  return y;
}

Array shortest_paths(int n, int /*steps*/) {
  Array d = data({n, n});
  start();
  for (int k = 0; k < n; ++k) {
    d = minimum(d, d(all, k, newaxis) * 0.9 + d[k] * 0.9);
    step_done(d);
  }
  return d;
}

}  // namespace

Programs triangular() {
  return {
      {"substitution", substitution}, {"cholesky", cholesky}, {"elimination", elimination},
      {"gram_schmidt", gram_schmidt}, {"durbin", durbin},     {"shortest_paths", shortest_paths}};
}

}  // namespace loops
