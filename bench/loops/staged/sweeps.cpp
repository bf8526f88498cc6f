// The programs of sweeps.py, with staged loops.
#include "../programs.hpp"

namespace loops::staged {
namespace {

Array thomas(int n, int steps) {
  Array first = data({n, n});
  start();
  const auto eliminate = [](const Array& i, const Two& s) {
    const auto& [c, x] = s;
    const Array pivot = 4 - c[i - 1];
    return Two{c.at(i).set(1 / pivot), x.at(i).set((2 * x[i] - x[i - 1]) / pivot)};
  };
  const auto solve = [&](Two s) {
    s = fori_loop(1, n, eliminate, s);
    s.b = fori_loop(
        2, n,
        [&](const Array& back, const Array& x) {
          return x.at(n - back).add(-s.a[n - back] * x[n - back + 1]);
        },
        s.b);
    return s;
  };
  return repeat(steps, solve, Two{zeros_like(first), std::move(first)}).b;
}

/// Gives `c` and the solution, along the first axis or the second.
Two sweep(const Array& rate, const Array& from, Two s, bool down) {
  const auto n = rate.shape(0);
  const auto line = [&](const Array& x, const Array& i, Slice part = inner) {
    return down ? x.at(i, part) : x.at(part, i);
  };
  const auto eliminate = [&](const Array& i, const Two& given) {
    const auto& [c, x] = given;
    const Array r = line(rate, i).get(), own = line(from, i).get();
    const Array pivot = 1 + r * (2 - line(c, i - 1).get());
    const Array curve = line(from, i, before).get() - 2 * own + line(from, i, after).get();
    return Two{line(c, i).set(r / pivot),
               line(x, i).set((own + r * (curve + line(x, i - 1).get())) / pivot)};
  };
  s = fori_loop(1, n - 1, eliminate, s);
  s.b = fori_loop(
      2, n,
      [&](const Array& back, const Array& x) {
        return line(x, n - back).add(line(s.a, n - back).get() * line(x, n - back + 1).get());
      },
      s.b);
  return s;
}

Array adi(int n, int steps) {
  Array first = data({n, n});
  const Array rate = data({n, n}, 2);
  start();
  const auto step = [&](const Three& s) {
    const Two down = sweep(rate, s.c, {s.a, s.b}, true),
              across = sweep(rate, down.b, {down.a, s.c}, false);
    return Three{across.a, down.b, across.b};
  };
  return repeat(steps, step, Three{zeros_like(first), first, std::move(first)}).c;
}

Array gauss_seidel(int n, int steps) {
  Array first = data({n, n});
  start();
  const auto row = [](const Array& i, const Array& u) {
    const auto add_left = [](const Array& left, const Array& x) {
      const Array next = x + 0.25 * left;
      return std::pair(next, next);
    };
    return u.at(i, inner).set(
        scan(add_left, u(i, 0), 0.25 * (u(i - 1, inner) + u(i + 1, inner) + u(i, after))).second);
  };
  return repeat(
      steps, [&](const Array& u) { return fori_loop(1, n - 1, row, u); }, std::move(first));
}

Array knapsack(int n, int steps) {
  const Array values = data({n});
  start();
  const auto step = [&](const Array& i, const Array& best) {
    const Array weight = 1 + 7919 * i % (n / 4);
    const auto fits = slice(weight, {});
    return best.at(fits).set(maximum(best(fits), best(slice({}, -weight)) + values[i % n]));
  };
  return fori_loop(0, steps, step, zeros_like(values));
}

Array recursive_filter(int n, int /*steps*/) {
  const Array z = data({n, 4});
  start();
  const auto step = [](const Array& x, const Array& given) {
    const Array next = 0.9 * x + 0.1 * given;
    return std::pair(next, next);
  };
  return scan(step, zeros({4}, float64), z).second;
}

Array ring(int n, int steps) {
  const Array first = data({n});
  start();
  return repeat(
      steps, [](const Array& x) { return x + 1e-6 * (roll(x, 1) * (1 - x) - 0.5 * x); }, first);
}

Array kalman_filter(int n, int /*steps*/) {
  const Array z = data({n, 2});
  start();
  const Array f = array<double>({{1, 0, 0.1, 0}, {0, 1, 0, 0.1}, {0, 0, 1, 0}, {0, 0, 0, 1}});
  const Array h = array<double>({{1, 0.2, 0, 0}, {0.1, 1, 0, 0}});
  const Array q = 0.01 * eye(4, float64), r = 0.25 * eye(2, float64);
  const auto step = [&](Two state, const Array& seen) {
    auto& [x, p] = state;
    x = f.matmul(x);
    p = f.matmul(p).matmul(f.transpose()) + q;
    const Array s = h.matmul(p).matmul(h.transpose()) + r;
    const Array determinant = s(0, 0) * s(1, 1) - s(0, 1) * s(1, 0);
    const Array inverse =
        stack({s(1, 1), -s(0, 1), -s(1, 0), s(0, 0)}).reshape({2, 2}) / determinant;
    const Array gain = p.matmul(h.transpose()).matmul(inverse);
    x = x + gain.matmul(seen - h.matmul(x));
    p = p - gain.matmul(h.matmul(p));
    return std::pair(state, x);
  };
  return scan(step, Two{zeros({4}, float64), eye(4, float64)}, z).second;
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

}  // namespace loops::staged
