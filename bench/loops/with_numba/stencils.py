"""Stencils in Numba, which swap two buffers where NumPy makes a temporary."""

import numpy as np
from inputs import Floats

from . import compiled, prange


def heat_1d(steps: int, u: Floats) -> Floats:
    v = u.copy()
    for _ in range(steps):
        for i in prange(len(u) - 2):
            v[i + 1] = (u[i] + u[i + 1] + u[i + 2]) / 3
        u, v = v, u
    return u


@compiled
def neighbours(u: Floats, i: int, j: int) -> float:
    return float(u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


def heat_2d(steps: int, u: Floats) -> Floats:
    n, v = len(u), u.copy()
    for _ in range(steps):
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                v[i, j] = 0.2 * (u[i, j] + neighbours(u, i, j))
        u, v = v, u
    return u


def heat_3d(steps: int, a: Floats) -> Floats:
    n, b = len(a), a.copy()
    for _ in range(2 * steps):
        for i in prange(1, n - 1):
            below, here, above, out = a[i - 1], a[i], a[i + 1], b[i]
            for j in range(1, n - 1):
                for k in range(1, n - 1):
                    around = below[j, k] + above[j, k] + neighbours(here, j, k)
                    out[j, k] = 0.4 * here[j, k] + 0.1 * around
        a, b = b, a
    return a


def poisson(steps: int, b: Floats) -> Floats:
    n, p, q = len(b), np.zeros_like(b), np.zeros_like(b)
    for _ in range(steps):
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                q[i, j] = 0.25 * neighbours(p, i, j) - 1e-3 * b[i, j]
            q[i, 0], q[i, n - 1] = q[i, 1], q[i, n - 2]
        for j in range(n):
            q[0, j] = q[1, j]
        p, q = q, p
    return p


def fdtd_2d(steps: int, hz: Floats) -> Floats:
    n, ex, ey = len(hz), np.zeros_like(hz), np.zeros_like(hz)
    for t in range(steps):
        for i in prange(n):
            for j in range(1, n):
                ex[i, j] += 0.5 * (hz[i, j] - hz[i, j - 1])
            if i > 0:
                for j in range(n):
                    ey[i, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
        source = np.sin(0.1 * t)
        for j in range(n):
            ey[0, j] = source
        for i in prange(n - 1):
            for j in range(n - 1):
                hz[i, j] += 0.5 * (ex[i, j + 1] - ex[i, j] - ey[i + 1, j] + ey[i, j])
    return hz


@compiled
def advect(f: Floats, u: Floats, v: Floats, out: Floats, i: int) -> None:
    for j in range(1, len(f) - 1):
        carried = u[i, j] * (f[i, j + 1] - f[i, j - 1]) + v[i, j] * (f[i + 1, j] - f[i - 1, j])
        out[i, j] = f[i, j] + 0.1 * (0.5 * (neighbours(f, i, j) - 4 * f[i, j]) - 0.5 * carried)


@compiled
def set_walls(f: Floats, lid: float) -> None:
    f[0], f[:, 0], f[:, -1], f[-1] = 0, 0, 0, lid


def cavity_flow(steps: int, u: Floats, v: Floats) -> Floats:
    n, dt = len(u), 0.1
    next_u, next_v = np.empty_like(u), np.empty_like(u)
    b, p, q = np.empty_like(u), np.zeros_like(u), np.zeros_like(u)
    for f, lid in ((u, 1.0), (next_u, 1.0), (v, 0.0), (next_v, 0.0)):
        set_walls(f, lid)
    for _ in range(steps):
        for i in prange(1, n - 1):
            advect(u, u, v, next_u, i)
            advect(v, u, v, next_v, i)
        u, v, next_u, next_v = next_u, next_v, u, v
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                b[i, j] = 0.5 * (u[i, j + 1] - u[i, j - 1] + v[i + 1, j] - v[i - 1, j]) / dt
        for _ in range(10):
            for i in prange(1, n - 1):
                for j in range(1, n - 1):
                    q[i, j] = 0.25 * (neighbours(p, i, j) - b[i, j])
                q[i, 0], q[i, n - 1] = q[i, 1], q[i, n - 2]
            for j in range(n):
                q[0, j] = q[1, j]
            p, q = q, p
        for i in prange(1, n - 1):
            for j in range(1, n - 1):
                u[i, j] -= dt * 0.5 * (p[i, j + 1] - p[i, j - 1])
                v[i, j] -= dt * 0.5 * (p[i + 1, j] - p[i - 1, j])
    return u + v


@compiled
def limited(flux: float, gradient: float) -> float:
    return 0.0 if flux * gradient > 0 else flux


def horizontal_diffusion(steps: int, field: Floats, rates: Floats) -> Floats:
    """Each row's levels are taken as one axis, so that the inner loops are long."""
    n = len(field)
    u, rate = field.reshape(n, -1), rates.reshape(n - 4, -1)
    v, curve = u.copy(), np.empty_like(u)
    for _ in range(steps):
        for i in prange(1, n - 1):
            for j in range(16, 16 * (n - 1)):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j - 16] + u[i, j + 16]
                curve[i, j] = around - 4 * u[i, j]
        for i in prange(2, n - 2):
            for j in range(32, 16 * (n - 2)):
                c, x = curve[i, j], u[i, j]
                v[i, j] = x - rate[i - 2, j - 32] * (
                    limited(curve[i + 1, j] - c, u[i + 1, j] - x)
                    - limited(c - curve[i - 1, j], x - u[i - 1, j])
                    + limited(curve[i, j + 16] - c, u[i, j + 16] - x)
                    - limited(c - curve[i, j - 16], x - u[i, j - 16])
                )
        u, v = v, u
    return u


def heat_gradient(steps: int, first: Floats, rate: Floats) -> Floats:
    n = len(first)
    states = np.empty((steps + 1, n))
    states[0] = first
    for t in range(steps):
        u, out = states[t], states[t + 1]
        out[0], out[-1] = u[0], u[-1]
        for i in prange(n - 2):
            out[i + 1] = u[i + 1] + rate[i] * (u[i] - 2 * u[i + 1] + u[i + 2])
    g, slope, flow = states[steps], np.zeros(n - 2), np.zeros(n)
    for t in range(steps - 1, -1, -1):
        u = states[t]
        for i in prange(n - 2):
            slope[i] += g[i + 1] * (u[i] - 2 * u[i + 1] + u[i + 2])
            flow[i + 1] = rate[i] * g[i + 1]
        for i in prange(n - 2):
            g[i + 1] += flow[i] - 2 * flow[i + 1] + flow[i + 2]
    return slope
