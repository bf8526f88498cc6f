"""Recurrences over rows or elements in Numba."""

import numpy as np
from inputs import Floats

from . import compiled, numba, prange


def thomas(steps: int, x: Floats) -> Floats:
    n, c, parts = len(x), np.zeros_like(x), numba.get_num_threads()
    for part in prange(parts):
        first, last = part * n // parts, (part + 1) * n // parts
        for _ in range(steps):
            for i in range(1, n):
                c0, c1 = c[i - 1, first:last], c[i, first:last]
                x0, x1 = x[i - 1, first:last], x[i, first:last]
                for j in range(len(x1)):
                    c1[j] = inverse = 1 / (4 - c0[j])
                    x1[j] = (2 * x1[j] - x0[j]) * inverse
            for i in range(n - 2, 0, -1):
                c0, x0, x1 = c[i, first:last], x[i, first:last], x[i + 1, first:last]
                for j in range(len(x0)):
                    x0[j] -= c0[j] * x1[j]
    return x


@compiled
def down_columns(u: Floats, v: Floats, c: Floats, rate: Floats, first: int, last: int) -> None:
    """`first` is clamped so that the compiler knows that no index is negative."""
    n, first = len(u), max(first, 1)
    for i in range(1, n - 1):
        for j in range(first, last):
            r, curve = rate[i, j], u[i, j - 1] - 2 * u[i, j] + u[i, j + 1]
            inverse = 1 / (1 + r * (2 - c[i - 1, j]))
            c[i, j] = r * inverse
            v[i, j] = (u[i, j] + r * (curve + v[i - 1, j])) * inverse
    for i in range(n - 2, 0, -1):
        for j in range(first, last):
            v[i, j] += c[i, j] * v[i + 1, j]


def adi(steps: int, u: Floats, rate: Floats) -> Floats:
    n, v, c, parts = len(u), u.copy(), np.zeros_like(u), numba.get_num_threads()
    for _ in range(steps):
        for part in prange(parts):
            first, last = 1 + part * (n - 2) // parts, 1 + (part + 1) * (n - 2) // parts
            down_columns(u, v, c, rate, first, last)
        for block in prange((n + 1) // 4):  # four rows at once hide the time of a division
            first, last = 1 + 4 * block, min(5 + 4 * block, n - 1)
            down_columns(v.T, u.T, c.T, rate.T, first, last)
    return u


def gauss_seidel(steps: int, u: Floats) -> Floats:
    n = len(u)
    for _ in range(steps):
        for i in range(1, n - 1):
            left = u[i, 0]
            for j in range(1, n - 1):
                u[i, j] = left = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j + 1]) + 0.25 * left
    return u


def knapsack(steps: int, values: Floats) -> Floats:
    n, best, row = len(values), np.zeros_like(values), np.empty_like(values)
    for i in range(steps):
        weight, value = 1 + 7919 * i % (n // 4), values[i % n]
        for j in prange(weight):
            row[j] = best[j]
        without, out = best[weight:], row[weight:]
        for j in prange(n - weight):
            out[j] = max(without[j], best[j] + value)
        best, row = row, best
    return best


def recursive_filter(_steps: int, z: Floats) -> Floats:
    x, history = np.zeros(4), np.empty_like(z)
    for t in range(len(z)):
        for k in range(4):
            history[t, k] = x[k] = 0.9 * x[k] + 0.1 * z[t, k]
    return history


@compiled
def multiply(a: Floats, b: Floats, out: Floats) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            for k in range(b.shape[0]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


def ring(steps: int, x: Floats) -> Floats:
    for _ in range(steps):
        left = x[-1]
        for i in range(len(x)):
            left, x[i] = x[i], x[i] + 1e-6 * (left * (1 - x[i]) - 0.5 * x[i])
    return x


def kalman_filter(_steps: int, z: Floats) -> Floats:
    f = np.array([[1.0, 0, 0.1, 0], [0.0, 1, 0, 0.1], [0.0, 0, 1, 0], [0.0, 0, 0, 1]])
    h = np.array([[1, 0.2, 0, 0], [0.1, 1, 0, 0]])
    ft, ht, x, p, history = f.T, h.T, np.zeros((4, 1)), np.eye(4), np.empty((len(z), 4))
    fx, hx, fp, hp = np.empty((4, 1)), np.empty((2, 1)), np.empty((4, 4)), np.empty((2, 4))
    s, ph = np.empty((2, 2)), np.empty((4, 2))
    for t in range(len(z)):
        multiply(f, x, fx)
        multiply(f, p, fp)
        multiply(fp, ft, p)
        for i in range(4):
            p[i, i] += 0.01
        multiply(h, p, hp)
        multiply(hp, ht, s)
        multiply(p, ht, ph)
        multiply(h, fx, hx)
        a, b, c, d = s[0, 0] + 0.25, s[0, 1], s[1, 0], s[1, 1] + 0.25
        scale = 1 / (a * d - b * c)
        for i in range(4):
            g0, g1 = (ph[i, 0] * d - ph[i, 1] * c) * scale, (ph[i, 1] * a - ph[i, 0] * b) * scale
            x[i, 0] = fx[i, 0] + g0 * (z[t, 0] - hx[0, 0]) + g1 * (z[t, 1] - hx[1, 0])
            history[t, i] = x[i, 0]
            for j in range(4):
                p[i, j] -= g0 * hp[0, j] + g1 * hp[1, j]
    return history
