"""Loops over pivots in Numba."""

import numpy as np
from inputs import Floats

from . import compiled, prange


@compiled
def dot(a: Floats, b: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += a[k] * b[k]
    return total


@compiled
def add_multiple(out: Floats, factor: float, x: Floats) -> None:
    for k in range(len(out)):
        out[k] += factor * x[k]


def substitution(steps: int, a: Floats, b: Floats) -> Floats:
    n, x = len(b), np.zeros_like(b)
    for _ in range(steps):
        for i in range(n):
            x[i] = (b[i] - dot(a[i], x, i)) / a[i, i]
        b = n * x
    return b


def cholesky(_steps: int, a: Floats) -> Floats:
    for j in range(len(a)):
        a[j, j] = np.sqrt(a[j, j] - dot(a[j], a[j], j))
        for i in prange(j + 1, len(a)):
            a[i, j] = (a[i, j] - dot(a[i], a[j], j)) / a[j, j]
    return a


def elimination(_steps: int, a: Floats) -> Floats:
    for k in range(len(a) - 1):
        for i in prange(k + 1, len(a)):
            a[i, k] = factor = a[i, k] / a[k, k]
            add_multiple(a[i, k + 1 :], -factor, a[k, k + 1 :])
    return a


def gram_schmidt(_steps: int, a: Floats) -> Floats:
    n, columns, r = len(a), a.T.copy(), np.zeros_like(a)
    for k in range(n):
        q = columns[k]
        r[k, k] = length = np.sqrt(dot(q, q, n))
        for i in range(n):
            q[i] /= length
        for j in prange(k + 1, n):
            r[k, j] = overlap = dot(q, columns[j], n)
            add_multiple(columns[j], -overlap, q)
    return columns.T + r


def durbin(_steps: int, r: Floats) -> Floats:
    """Keeps `r` and `y` reversed too, so that every loop runs forward."""
    n, y, error = len(r), np.zeros_like(r), 1.0
    r_reversed, y_reversed = r[::-1].copy(), np.zeros_like(r)
    for k in range(n):
        reflection = -(r[k] + dot(r_reversed[n - k :], y, k)) / error
        back = y_reversed[n - k :]
        for i in range(k):
            y[i], back[i] = y[i] + reflection * back[i], back[i] + reflection * y[i]
        y[k] = y_reversed[n - k - 1] = reflection
        error *= 1 - reflection * reflection
    return y


def shortest_paths(_steps: int, d: Floats) -> Floats:
    n, onward = len(d), np.empty(len(d))
    for k in range(n):
        for j in range(n):
            onward[j] = d[k, j] * 0.9
        for i in prange(n):
            first = d[i, k] * 0.9
            for j in range(n):
                d[i, j] = min(d[i, j], first + onward[j])
    return d
