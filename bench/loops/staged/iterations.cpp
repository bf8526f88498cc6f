// The programs of iterations.py, with staged loops.
#include "../programs.hpp"

namespace loops::staged {
namespace {

Array escape_times(int n, int steps) {
  const Array plane_x = (3 * data({n, n}) - 2).eval(), plane_y = (2 * data({n, n}, 3) - 1).eval();
  start();
  const auto point = [&](const Array& cx, const Array& cy) {
    const auto is_inside = [&](const Three& s) { return s.a * s.a + s.b * s.b < 4 && s.c < steps; };
    const auto step = [&](const Three& s) {
      return Three{s.a * s.a - s.b * s.b + cx, 2 * s.a * s.b + cy, s.c + 1};
    };
    return while_loop(is_inside, step, Three{zeros_like(cx), zeros_like(cx), zeros_like(cx)}).c;
  };
  return vmap(vmap(point))(plane_x, plane_y);
}

Array n_body(int n, int steps) {
  const Array first = data({n, 3});
  start();
  const auto step = [](Two s) {
    auto& [x, v] = s;
    const Array d = x - x(all, newaxis);
    const Array r2 = (d * d).sum(2) + 0.01;
    v += 1e-5 * (d / (r2 * sqrt(r2))(ellipsis, newaxis)).sum(1);
    x += 1e-2 * v;
    return s;
  };
  return repeat(steps, step, Two{first, zeros_like(first)}).a;
}

Array pendulums(int n, int steps) {
  Array first = data({n});
  start();
  const auto step = [](Two s) {
    auto& [speed, angle] = s;
    speed -= 0.01 * (sin(angle) + 0.1 * speed);
    angle += 0.01 * speed;
    return s;
  };
  return repeat(steps, step, Two{zeros_like(first), std::move(first)}).b;
}

Array conjugate_gradients(int n, int steps) {
  struct Search {
    Array x, r, p, rr;
  };
  const Array first = data({n});
  start();
  const auto step = [](Search s) {
    const Array ap = 2.001 * s.p - roll(s.p, 1) - roll(s.p, -1);
    const Array alpha = s.rr / dot(s.p, ap);
    s.x += alpha * s.p;
    s.r -= alpha * ap;
    const Array next = dot(s.r, s.r);
    s.p = s.r + next / s.rr * s.p;
    s.rr = next;
    return s;
  };
  return repeat(steps, step, Search{zeros_like(first), first, first, dot(first, first)}).x;
}

Array jacobi(int n, int steps) {
  const Array a = data({n, n}), b = data({n}, 2);
  start();
  const Array d = (1 + 20.0 / steps) * a.sum(1);
  const auto goes_on = [&](const Three& s) { return s.b >= 1e-8 && s.c < steps; };
  const auto step = [&](const Three& s) {
    const Array x = (b - matmul(a, s.a)) / d;
    return Three{x, norm(x - s.a), s.c + 1};
  };
  return while_loop(goes_on, step, Three{zeros_like(b), array(1.0), array(0)}).a;
}

Array k_means(int n, int steps) {
  const Array points = data({n, 4});
  start();
  const auto step = [&](const Array& centres) {
    const Array nearest = square(points(all, newaxis) - centres).sum(2).argmin(1);
    const Array members = (nearest == arange(8)(all, newaxis)).astype(float64);
    return matmul(members, points) / maximum(members.sum(1, keepdims), 1);
  };
  return repeat(steps, step, points(slice(0, 8)));
}

Array logistic_regression(int n, int steps) {
  const Array x = (data({n, 32}) - 0.5).eval();
  const Array y = (x(all, 0) + data({n}, 2) > 0.5).astype(float64).eval();
  start();
  const auto step = [&](const Two& s) {
    const Array error = 1 / (1 + exp(-(matmul(x, s.a) + s.b))) - y;
    return Two{s.a - 0.5 * matmul(error, x) / n, s.b - 0.5 * error.mean()};
  };
  const Two last = repeat(steps, step, Two{zeros({32}, float64), array(0.0)});
  return last.a + last.b;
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

}  // namespace loops::staged
