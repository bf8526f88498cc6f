// The programs of stencils.py.
#include <cmath>

#include "differences.hpp"

namespace loops {
namespace {

Array heat_1d(int n, int steps) {
  Array u = data({n});
  start();
  for (int t = 0; t < steps; ++t) {
    u = u.at(inner).set((u(before) + u(inner) + u(after)) / 3);
    step_done(u);
  }
  return u;
}

Array heat_gradient(int n, int steps) {
  const Array first = data({n}), rate = (0.5 * data({n - 2}, 2)).eval();
  start();
  return grad([&](const Array& k) {
    Array u = first;
    for (int t = 0; t < steps; ++t) {
      u = u.at(inner).add(k * (u(before) - 2 * u(inner) + u(after)));
      step_done(u);
    }
    return 0.5 * (u * u).sum();
  })(rate);
}

Array heat_2d(int n, int steps) {
  Array u = data({n, n});
  start();
  for (int t = 0; t < steps; ++t) {
    u = u.at(inner, inner).set(0.2 * (u(inner, inner) + neighbours(u)));
    step_done(u);
  }
  return u;
}

Array heat_3d(int n, int steps) {
  Array a = data({n, n, n});
  start();
  Array b = a;
  for (int t = 0; t < steps; ++t) {
    b = b.at(inner, inner, inner).set(diffused(a));
    a = a.at(inner, inner, inner).set(diffused(b));
    step_done(a, b);
  }
  return a;
}

Array poisson(int n, int steps) {
  const Array b = data({n, n});
  start();
  Array p = zeros_like(b);
  for (int t = 0; t < steps; ++t) {
    p = p.at(inner, inner).set(0.25 * neighbours(p) - 1e-3 * b(inner, inner));
    p = p.at(all, -1).set(p(all, -2));
    p = p.at(0).set(p[1]);
    p = p.at(all, 0).set(p(all, 1));
    p = p.at(-1).set(0);
    step_done(p);
  }
  return p;
}

Array fdtd_2d(int n, int steps) {
  Array hz = data({n, n});
  start();
  Array ex = zeros_like(hz), ey = zeros_like(hz);
  for (int t = 0; t < steps; ++t) {
    ey = ey.at(0).set(std::sin(0.1 * t));
    ey = ey.at(tail).add(-0.5 * (hz(tail) - hz(head)));
    ex = ex.at(all, tail).add(0.5 * (hz(all, tail) - hz(all, head)));
    hz = hz.at(head, head)
             .add(0.5 * (ex(head, tail) - ex(head, head) - ey(tail, head) + ey(head, head)));
    step_done(ex, ey, hz);
  }
  return hz;
}

Array cavity_flow(int n, int steps) {
  Array u = data({n, n}), v = data({n, n}, 2);
  start();
  constexpr double dt = 0.1, viscosity = 0.5;
  Array p = zeros_like(u);
  for (int t = 0; t < steps; ++t) {
    u = u.at(0).set(0).at(all, 0).set(0).at(all, -1).set(0);
    u = u.at(-1).set(1);
    v = v.at(0).set(0).at(-1).set(0).at(all, 0).set(0).at(all, -1).set(0);
    const Array du =
        viscosity * laplacian(u) - u(inner, inner) * d_dx(u) - v(inner, inner) * d_dy(u);
    const Array dv =
        viscosity * laplacian(v) - u(inner, inner) * d_dx(v) - v(inner, inner) * d_dy(v);
    u = u.at(inner, inner).add(dt * du);
    v = v.at(inner, inner).add(dt * dv);
    const Array b = (d_dx(u) + d_dy(v)) / dt;
    for (int k = 0; k < 10; ++k) {
      p = p.at(inner, inner).set(0.25 * (neighbours(p) - b));
      p = p.at(all, -1).set(p(all, -2));
      p = p.at(0).set(p[1]);
      p = p.at(all, 0).set(p(all, 1));
      p = p.at(-1).set(0);
      step_done(p, b, u, v);
    }
    u = u.at(inner, inner).add(-dt * d_dx(p));
    v = v.at(inner, inner).add(-dt * d_dy(p));
    step_done(u, v);
  }
  return u + v;
}

Array horizontal_diffusion(int n, int steps) {
  Array u = data({n, n, 16});
  const Array rate = (0.02 * data({n - 4, n - 4, 16}, 2)).eval();
  start();
  constexpr Slice core = slice(2, -2), ahead = slice(2, -1), behind = slice(1, -2);
  for (int t = 0; t < steps; ++t) {
    const Array curve = laplacian(u);
    Array fx = curve(tail, inner) - curve(head, inner);
    fx = where(fx * (u(ahead, core) - u(behind, core)) > 0, 0, fx);
    Array fy = curve(inner, tail) - curve(inner, head);
    fy = where(fy * (u(core, ahead) - u(core, behind)) > 0, 0, fy);
    u = u.at(core, core).add(-rate * (fx(tail) - fx(head) + fy(all, tail) - fy(all, head)));
    step_done(u);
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

}  // namespace loops
