"""Loops over pivots in NumPy. triangular.cpp has the same lines in Weft."""

import numpy as np
from inputs import Floats


def substitution(steps: int, a: Floats, b: Floats) -> Floats:
    """Inverse iteration with the lower triangle of `a`."""
    n, x = len(b), np.zeros_like(b)
    for _ in range(steps):
        for i in range(n):
            x[i] = (b[i] - np.dot(a[i, :i], x[:i])) / a[i, i]
        b = n * x
    return b


def cholesky(_steps: int, a: Floats) -> Floats:
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))
    return a


def elimination(_steps: int, a: Floats) -> Floats:
    for k in range(len(a) - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
    return a


def gram_schmidt(_steps: int, a: Floats) -> Floats:
    n, q, r = len(a), np.zeros_like(a), np.zeros_like(a)
    for k in range(n):
        r[k, k] = np.linalg.norm(a[:, k])
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, n):
            r[k, j] = np.dot(q[:, k], a[:, j])
            a[:, j] -= r[k, j] * q[:, k]
    return q + r


def durbin(_steps: int, r: Floats) -> Floats:
    """Solves the Yule-Walker equations for the autocorrelations `r`."""
    y, error = np.zeros_like(r), 1.0
    for k in range(len(r)):
        reflection = -(r[k] + np.dot(np.flip(r[:k]), y[:k])) / error
        y[:k] += reflection * np.flip(y[:k])
        y[k] = reflection
        error *= 1 - reflection * reflection
    return y


def shortest_paths(_steps: int, d: Floats) -> Floats:
    for k in range(len(d)):
        d = np.minimum(d, d[:, k, None] * 0.9 + d[k] * 0.9)
    return d
