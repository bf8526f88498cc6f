// Whole programs, written line by line as they are in race.py.
//
// Usage: weft_bench_loops PROGRAM plain|stepwise
// Prints the seconds of one run and a checksum. `stepwise` evaluates the state after each step.
#include <chrono>
#include <map>
#include <string>

#include <weft/weft.hpp>

namespace {

using namespace weft;

bool stepwise = false;

template <class... State>
void step_done(const State&... state) {
  if (stepwise) eval({state...});
}

/// Values in (0, 1) that NumPy can make too.
Array data(const Shape& shape, double seed = 1) {
  const Array count = arange(zeros(shape, float64).size()).astype(float64);
  return (0.5 + 0.4 * sin(count * (0.37 * seed) + seed)).reshape(shape).eval();
}

Array dominant(int n) {
  const Array a = data({n, n});
  return (a + a.transpose() + n * eye(n, float64)).eval();
}

const Slice all = slice(), inner = slice(1, -1), before = slice({}, -2), after = slice(2, {});

Array heat_1d() {
  Array u = data({4000});
  for (int t = 0; t < 4000; ++t) {
    u = u.at(inner).set((u(before) + u(inner) + u(after)) / 3);
    step_done(u);
  }
  return u;
}

Array heat_2d() {
  Array u = data({400, 400});
  for (int t = 0; t < 200; ++t) {
    u = u.at(inner, inner)
            .set(0.2 * (u(inner, inner) + u(before, inner) + u(after, inner) + u(inner, before) +
                        u(inner, after)));
    step_done(u);
  }
  return u;
}

Array poisson() {
  const Array b = data({64, 64});
  Array p = zeros({64, 64}, float64);
  for (int t = 0; t < 2000; ++t) {
    p = p.at(inner, inner)
            .set(0.25 * (p(before, inner) + p(after, inner) + p(inner, before) + p(inner, after)) -
                 1e-3 * b(inner, inner));
    p = p.at(all, -1).set(p(all, -2));
    p = p.at(0).set(p[1]);
    p = p.at(all, 0).set(p(all, 1));
    p = p.at(-1).set(0);
    step_done(p);
  }
  return p;
}

Array thomas() {
  constexpr int n = 1000;
  const Array d = data({n, 500});
  Array c = zeros({n, 500}, float64), x = c;
  for (int i = 1; i < n; ++i) {
    const Array pivot = 4 - c[i - 1];
    c = c.at(i).set(1 / pivot);
    x = x.at(i).set((d[i] - x[i - 1]) / pivot);
    step_done(c, x);
  }
  for (int i = n - 2; i >= 0; --i) {
    x = x.at(i).set(x[i] - c[i] * x[i + 1]);
    step_done(x);
  }
  return x;
}

Array recursive_filter() {
  const Array z = data({10'000, 4});
  Array x = zeros({4}, float64);
  Arrays history;
  for (int t = 0; t < 10'000; ++t) {
    x = 0.9 * x + 0.1 * z[t];
    step_done(x);
    history.push_back(x);
  }
  return stack(history);
}

Array substitution() {
  constexpr int n = 2000;
  const Array a = dominant(n), b = data({n}, 2);
  Array x = zeros({n}, float64);
  for (int i = 0; i < n; ++i) {
    x = x.at(i).set((b[i] - dot(a(i, slice(0, i)), x(slice(0, i)))) / a(i, i));
    step_done(x);
  }
  return x;
}

Array cholesky() {
  constexpr int n = 200;
  Array a = dominant(n);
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

Array elimination() {
  constexpr int n = 500;
  Array a = dominant(n);
  for (int k = 0; k < n - 1; ++k) {
    const Slice rest = slice(k + 1, {});
    a = a.at(rest, k).set(a(rest, k) / a(k, k));
    a = a.at(rest, rest).add(-a(rest, k, newaxis) * a(k, rest));
    step_done(a);
  }
  return a;
}

Array shortest_paths() {
  constexpr int n = 300;
  Array d = data({n, n});
  for (int k = 0; k < n; ++k) {
    d = minimum(d, d(all, k, newaxis) * 0.9 + d[k] * 0.9);
    step_done(d);
  }
  return d;
}

Array escape_times() {
  const Array cx = 3 * data({300, 300}) - 2, cy = 2 * data({300, 300}, 3) - 1;
  Array x = zeros({300, 300}, float64), y = x, count = x;
  for (int t = 0; t < 200; ++t) {
    const Array inside = x * x + y * y < 4, next = where(inside, x * x - y * y + cx, x);
    y = where(inside, 2 * x * y + cy, y);
    x = next;
    count = count + inside;
    step_done(x, y, count);
  }
  return count;
}

Array n_body() {
  Array x = data({200, 3}), v = zeros({200, 3}, float64);
  for (int t = 0; t < 200; ++t) {
    const Array d = x - x(all, newaxis);
    const Array r2 = (d * d).sum(2) + 0.01;
    v = v + 1e-5 * (d / (r2 * sqrt(r2))(ellipsis, newaxis)).sum(1);
    x = x + 1e-2 * v;
    step_done(x, v);
  }
  return x;
}

Array conjugate_gradients() {
  Array r = data({20'000}), p = r, x = zeros({20'000}, float64), rr = dot(r, r);
  for (int t = 0; t < 300; ++t) {
    const Array ap = 2.001 * p - roll(p, 1) - roll(p, -1), alpha = rr / dot(p, ap);
    x = x + alpha * p;
    r = r - alpha * ap;
    const Array next = dot(r, r);
    p = r + next / rr * p;
    rr = next;
    step_done(x, r, p, rr);
  }
  return x;
}

Array pendulums() {
  Array angle = data({1000}), speed = zeros({1000}, float64);
  for (int t = 0; t < 5000; ++t) {
    speed = speed - 0.01 * (sin(angle) + 0.1 * speed);
    angle = angle + 0.01 * speed;
    step_done(angle, speed);
  }
  return angle;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, Array (*)()> programs{{"heat_1d", heat_1d},
                                                    {"heat_2d", heat_2d},
                                                    {"poisson", poisson},
                                                    {"thomas", thomas},
                                                    {"recursive_filter", recursive_filter},
                                                    {"substitution", substitution},
                                                    {"cholesky", cholesky},
                                                    {"elimination", elimination},
                                                    {"shortest_paths", shortest_paths},
                                                    {"escape_times", escape_times},
                                                    {"n_body", n_body},
                                                    {"conjugate_gradients", conjugate_gradients},
                                                    {"pendulums", pendulums}};
  if (argc != 3 || !programs.contains(argv[1]))
    throw ValueError("give a program, and plain or stepwise");
  stepwise = argv[2] == std::string("stepwise");
  const auto start = std::chrono::steady_clock::now();
  const Array result = programs.at(argv[1])().eval();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  const Stats counts = stats();
  fmt::print("{} {} {} {}\n", time.count(), abs(result).sum().item<double>(), counts.plans_made,
             counts.kernels_compiled + counts.kernels_loaded);
} catch (const std::exception& error) {
  fmt::print(stderr, "weft_bench_loops: {}\n", error.what());
  return 1;
}
