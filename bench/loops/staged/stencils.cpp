// The programs of stencils.py, with staged loops.
#include "../differences.hpp"

namespace loops::staged {
namespace {

Array heat_1d(int n, int steps) {
  Array first = data({n});
  start();
  return repeat(
      steps, [](const Array& u) { return u.at(inner).set((u(before) + u(inner) + u(after)) / 3); },
      std::move(first));
}

Array heat_gradient(int n, int steps) {
  const Array first = data({n}), rate = (0.5 * data({n - 2}, 2)).eval();
  start();
  return grad([&](const Array& k) {
    const auto step = [&](const Array& u) {
      return u.at(inner).add(k * (u(before) - 2 * u(inner) + u(after)));
    };
    return 0.5 * square(repeat(steps, step, first)).sum();
  })(rate);
}

Array heat_2d(int n, int steps) {
  Array first = data({n, n});
  start();
  return repeat(
      steps,
      [](const Array& u) {
        return u.at(inner, inner).set(0.2 * (u(inner, inner) + neighbours(u)));
      },
      std::move(first));
}

Array heat_3d(int n, int steps) {
  Array first = data({n, n, n});
  start();
  const auto step = [](Two s) {
    s.b = s.b.at(inner, inner, inner).set(diffused(s.a));
    s.a = s.a.at(inner, inner, inner).set(diffused(s.b));
    return s;
  };
  return repeat(steps, step, Two{first, std::move(first)}).a;
}

Array with_boundaries(Array p) {
  p = p.at(all, -1).set(p(all, -2));
  p = p.at(0).set(p[1]);
  p = p.at(all, 0).set(p(all, 1));
  return p.at(-1).set(0);
}

Array poisson(int n, int steps) {
  const Array b = data({n, n});
  start();
  const auto step = [&](const Array& p) {
    return with_boundaries(p.at(inner, inner).set(0.25 * neighbours(p) - 1e-3 * b(inner, inner)));
  };
  return repeat(steps, step, zeros_like(b));
}

Array fdtd_2d(int n, int steps) {
  Array first = data({n, n});
  start();
  const auto step = [](const Array& t, Three s) {
    auto& [ex, ey, hz] = s;
    ey = ey.at(0).set(sin(0.1 * t));
    ey = ey.at(tail).add(-0.5 * (hz(tail) - hz(head)));
    ex = ex.at(all, tail).add(0.5 * (hz(all, tail) - hz(all, head)));
    hz = hz.at(head, head)
             .add(0.5 * (ex(head, tail) - ex(head, head) - ey(tail, head) + ey(head, head)));
    return s;
  };
  return fori_loop(0, steps, step, Three{zeros_like(first), zeros_like(first), std::move(first)}).c;
}

Array cavity_flow(int n, int steps) {
  Three first{data({n, n}), data({n, n}, 2), zeros({n, n}, float64)};
  start();
  constexpr double dt = 0.1, viscosity = 0.5;
  const auto step = [&](Three s) {
    auto& [u, v, p] = s;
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
    p = repeat(
        10,
        [&](const Array& q) {
          return with_boundaries(q.at(inner, inner).set(0.25 * (neighbours(q) - b)));
        },
        p);
    u = u.at(inner, inner).add(-dt * d_dx(p));
    v = v.at(inner, inner).add(-dt * d_dy(p));
    return s;
  };
  const Three last = repeat(steps, step, std::move(first));
  return last.a + last.b;
}

Array horizontal_diffusion(int n, int steps) {
  Array first = data({n, n, 16});
  const Array rate = (0.02 * data({n - 4, n - 4, 16}, 2)).eval();
  start();
  constexpr Slice core = slice(2, -2), ahead = slice(2, -1), behind = slice(1, -2);
  const auto step = [&](const Array& u) {
    const Array curve = laplacian(u);
    Array fx = curve(tail, inner) - curve(head, inner);
    fx = where(fx * (u(ahead, core) - u(behind, core)) > 0, 0, fx);
    Array fy = curve(inner, tail) - curve(inner, head);
    fy = where(fy * (u(core, ahead) - u(core, behind)) > 0, 0, fy);
    return u.at(core, core).add(-rate * (fx(tail) - fx(head) + fy(all, tail) - fy(all, head)));
  };
  return repeat(steps, step, std::move(first));
}

}  // namespace

Programs stencils() {
  return {{"heat_1d", heat_1d},         {"heat_gradient", heat_gradient},
          {"heat_2d", heat_2d},         {"heat_3d", heat_3d},
          {"poisson", poisson},         {"fdtd_2d", fdtd_2d},
          {"cavity_flow", cavity_flow}, {"horizontal_diffusion", horizontal_diffusion}};
}

}  // namespace loops::staged
