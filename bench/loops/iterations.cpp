// The programs of iterations.py.
#include "programs.hpp"

namespace loops {
namespace {

Array escape_times(int n, int steps) {
  const Array cx = (3 * data({n, n}) - 2).eval(), cy = (2 * data({n, n}, 3) - 1).eval();
  start();
  Array x = zeros_like(cx), y = zeros_like(cx), count = zeros_like(cx);
  for (int t = 0; t < steps; ++t) {
    const Array inside = x * x + y * y < 4, next = where(inside, x * x - y * y + cx, x);
    y = where(inside, 2 * x * y + cy, y);
    x = next;
    count += inside;
    step_done(x, y, count);
  }
  return count;
}

Array n_body(int n, int steps) {
  Array x = data({n, 3});
  start();
  Array v = zeros_like(x);
  for (int t = 0; t < steps; ++t) {
    const Array d = x - x(all, newaxis);
    const Array r2 = (d * d).sum(2) + 0.01;
    v += 1e-5 * (d / (r2 * sqrt(r2))(ellipsis, newaxis)).sum(1);
    x += 1e-2 * v;
    step_done(x, v);
  }
  return x;
}

Array pendulums(int n, int steps) {
  Array angle = data({n});
  start();
  Array speed = zeros_like(angle);
  for (int t = 0; t < steps; ++t) {
    speed -= 0.01 * (sin(angle) + 0.1 * speed);
    angle += 0.01 * speed;
    step_done(angle, speed);
  }
  return angle;
}

Array conjugate_gradients(int n, int steps) {
  Array r = data({n});
  start();
  Array x = zeros_like(r), p = r, rr = dot(r, r);
  for (int t = 0; t < steps; ++t) {
    const Array ap = 2.001 * p - roll(p, 1) - roll(p, -1);
    const Array alpha = rr / dot(p, ap);
    x += alpha * p;
    r -= alpha * ap;
    const Array next = dot(r, r);
    p = r + next / rr * p;
    rr = next;
    step_done(x, r, p, rr);
  }
  return x;
}

Array jacobi(int n, int steps) {
  const Array a = data({n, n}), b = data({n}, 2);
  start();
  const Array d = (1 + 20.0 / steps) * a.sum(1);
  Array x = zeros_like(b);
  for (int t = 0; t < steps; ++t) {
    const Array previous = x;
    x = (b - matmul(a, x)) / d;
    if (norm(x - previous).item<double>() < 1e-8) break;
    step_done(x);
  }
  return x;
}

Array k_means(int n, int steps) {
  const Array points = data({n, 4});
  start();
  Array centres = points(slice(0, 8));
  for (int t = 0; t < steps; ++t) {
    const Array nearest = square(points(all, newaxis) - centres).sum(2).argmin(1);
    const Array members = (nearest == arange(8)(all, newaxis)).astype(float64);
    centres = matmul(members, points) / maximum(members.sum(1, keepdims), 1);
    step_done(centres);
  }
  return centres;
}

Array logistic_regression(int n, int steps) {
  const Array x = (data({n, 32}) - 0.5).eval();
  const Array y = (x(all, 0) + data({n}, 2) > 0.5).astype(float64).eval();
  start();
  Array w = zeros({32}, float64), bias = array(0.0);
  for (int t = 0; t < steps; ++t) {
    const Array error = 1 / (1 + exp(-(matmul(x, w) + bias))) - y;
    w -= 0.5 * matmul(error, x) / n;
    bias -= 0.5 * error.mean();
    step_done(w, bias);
  }
  return w + bias;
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

}  // namespace loops
