// The programs of triangular.py, with staged loops.
#include "../programs.hpp"

namespace loops::staged {
namespace {

Array substitution(int n, int steps) {
  const Array a = dominant(n), first = data({n}, 2);
  start();
  const auto solve = [&](const Array& b) {
    const auto row = [&](const Array& i, const Array& x) {
      return x.at(i).set((b[i] - dot(a(i, slice(0, i)), x(slice(0, i)))) / a(i, i));
    };
    return n * fori_loop(0, n, row, zeros_like(b));
  };
  return repeat(steps, solve, first);
}

Array cholesky(int n, int /*steps*/) {
  Array first = dominant(n);
  start();
  const auto row = [](const Array& i, const Array& given) {
    const auto element = [&](const Array& j, const Array& a) {
      return a.at(i, j).set((a(i, j) - dot(a(i, slice(0, j)), a(j, slice(0, j)))) / a(j, j));
    };
    const Array a = fori_loop(0, i, element, given);
    return a.at(i, i).set(sqrt(a(i, i) - dot(a(i, slice(0, i)), a(i, slice(0, i)))));
  };
  return fori_loop(0, n, row, std::move(first));
}

Array elimination(int n, int /*steps*/) {
  Array first = dominant(n);
  start();
  const auto step = [](const Array& k, Array a) {
    const auto rest = slice(k + 1, {});
    a = a.at(rest, k).set(a(rest, k) / a(k, k));
    return a.at(rest, rest).add(-a(rest, k, newaxis) * a(k, rest));
  };
  return fori_loop(0, n - 1, step, std::move(first));
}

Array gram_schmidt(int n, int /*steps*/) {
  Array first = dominant(n);
  start();
  const auto column = [](const Array& k, Three s) {
    auto& [a, q, r] = s;
    const auto rest = slice(k + 1, {});
    r = r.at(k, k).set(norm(a(all, k)));
    q = q.at(all, k).set(a(all, k) / r(k, k));
    r = r.at(k, rest).set(matmul(q(all, k), a(all, rest)));
    a = a.at(all, rest).add(-r(k, rest) * q(all, k, newaxis));
    return s;
  };
  const Three last = fori_loop(
      0, n, column, Three{std::move(first), zeros({n, n}, float64), zeros({n, n}, float64)});
  return last.b + last.c;
}

Array durbin(int n, int /*steps*/) {
  const Array r = (0.04 * data({n}) / arange(2, n + 2)).eval();
  start();
  const auto step = [&](const Array& k, Two s) {
    auto& [y, error] = s;
    const auto known = slice(0, k);
    const Array reflection = -(r[k] + dot(flip(r(known)), y(known))) / error;
    y = y.at(known).add(reflection * flip(y(known)));
    y = y.at(k).set(reflection);
    error *= 1 - reflection * reflection;
    return s;
  };
  return fori_loop(0, n, step, Two{zeros_like(r), array(1.0)}).a;
}

Array shortest_paths(int n, int /*steps*/) {
  Array first = data({n, n});
  start();
  return fori_loop(
      0, n,
      [](const Array& k, const Array& d) {
        return minimum(d, d(all, k, newaxis) * 0.9 + d[k] * 0.9);
      },
      std::move(first));
}

}  // namespace

Programs triangular() {
  return {
      {"substitution", substitution}, {"cholesky", cholesky}, {"elimination", elimination},
      {"gram_schmidt", gram_schmidt}, {"durbin", durbin},     {"shortest_paths", shortest_paths}};
}

}  // namespace loops::staged
