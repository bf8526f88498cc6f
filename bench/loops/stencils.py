"""Stencils in NumPy. stencils.cpp has the same lines in Weft."""

import math

import numpy as np
from inputs import Floats


def heat_1d(steps: int, u: Floats) -> Floats:
    for _ in range(steps):
        u[1:-1] = (u[:-2] + u[1:-1] + u[2:]) / 3
    return u


def heat_gradient(steps: int, u: Floats, rate: Floats) -> Floats:
    """The gradient in `rate` of half the last state's sum of squares, by the adjoint method."""
    curves = []
    for _ in range(steps):
        curves.append(u[:-2] - 2 * u[1:-1] + u[2:])
        u[1:-1] += rate * curves[-1]
    slope = np.zeros_like(rate)
    for curve in reversed(curves):
        slope += u[1:-1] * curve
        flow = rate * u[1:-1]
        u[:-2] += flow
        u[1:-1] -= 2 * flow
        u[2:] += flow
    return slope


def neighbours(u: Floats) -> Floats:
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]


def heat_2d(steps: int, u: Floats) -> Floats:
    for _ in range(steps):
        u[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + neighbours(u))
    return u


def diffused(u: Floats) -> Floats:
    return 0.4 * u[1:-1, 1:-1, 1:-1] + 0.1 * (
        u[:-2, 1:-1, 1:-1]
        + u[2:, 1:-1, 1:-1]
        + u[1:-1, :-2, 1:-1]
        + u[1:-1, 2:, 1:-1]
        + u[1:-1, 1:-1, :-2]
        + u[1:-1, 1:-1, 2:]
    )


def heat_3d(steps: int, a: Floats) -> Floats:
    b = a.copy()
    for _ in range(steps):
        b[1:-1, 1:-1, 1:-1] = diffused(a)
        a[1:-1, 1:-1, 1:-1] = diffused(b)
    return a


def poisson(steps: int, b: Floats) -> Floats:
    p = np.zeros_like(b)
    for _ in range(steps):
        p[1:-1, 1:-1] = 0.25 * neighbours(p) - 1e-3 * b[1:-1, 1:-1]
        p[:, -1] = p[:, -2]
        p[0] = p[1]
        p[:, 0] = p[:, 1]
        p[-1] = 0
    return p


def fdtd_2d(steps: int, hz: Floats) -> Floats:
    """Maxwell's equations on a staggered grid, driven along one edge."""
    ex, ey = np.zeros_like(hz), np.zeros_like(hz)
    for t in range(steps):
        ey[0] = math.sin(0.1 * t)
        ey[1:] -= 0.5 * (hz[1:] - hz[:-1])
        ex[:, 1:] += 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] += 0.5 * (ex[:-1, 1:] - ex[:-1, :-1] - ey[1:, :-1] + ey[:-1, :-1])
    return hz


def d_dx(f: Floats) -> Floats:
    return 0.5 * (f[1:-1, 2:] - f[1:-1, :-2])


def d_dy(f: Floats) -> Floats:
    return 0.5 * (f[2:, 1:-1] - f[:-2, 1:-1])


def laplacian(f: Floats) -> Floats:
    return neighbours(f) - 4 * f[1:-1, 1:-1]


def cavity_flow(steps: int, u: Floats, v: Floats) -> Floats:
    """Flow under a moving lid, by projection, on a grid of unit spacing."""
    dt, viscosity, p = 0.1, 0.5, np.zeros_like(u)
    for _ in range(steps):
        u[0] = u[:, 0] = u[:, -1] = 0
        u[-1] = 1
        v[0] = v[-1] = v[:, 0] = v[:, -1] = 0
        du = viscosity * laplacian(u) - u[1:-1, 1:-1] * d_dx(u) - v[1:-1, 1:-1] * d_dy(u)
        dv = viscosity * laplacian(v) - u[1:-1, 1:-1] * d_dx(v) - v[1:-1, 1:-1] * d_dy(v)
        u[1:-1, 1:-1] += dt * du
        v[1:-1, 1:-1] += dt * dv
        b = (d_dx(u) + d_dy(v)) / dt
        for _ in range(10):
            p[1:-1, 1:-1] = 0.25 * (neighbours(p) - b)
            p[:, -1] = p[:, -2]
            p[0] = p[1]
            p[:, 0] = p[:, 1]
            p[-1] = 0
        u[1:-1, 1:-1] -= dt * d_dx(p)
        v[1:-1, 1:-1] -= dt * d_dy(p)
    return u + v


def horizontal_diffusion(steps: int, u: Floats, rate: Floats) -> Floats:
    """Fourth-order diffusion within each level, with no flux up the gradient."""
    for _ in range(steps):
        curve = laplacian(u)
        fx = curve[1:, 1:-1] - curve[:-1, 1:-1]
        fx = np.where(fx * (u[2:-1, 2:-2] - u[1:-2, 2:-2]) > 0, 0, fx)
        fy = curve[1:-1, 1:] - curve[1:-1, :-1]
        fy = np.where(fy * (u[2:-2, 2:-1] - u[2:-2, 1:-2]) > 0, 0, fy)
        u[2:-2, 2:-2] -= rate * (fx[1:] - fx[:-1] + fy[:, 1:] - fy[:, :-1])
    return u
