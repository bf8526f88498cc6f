"""Recurrences over rows or elements in NumPy. sweeps.cpp has the same lines in Weft."""

import numpy as np
from inputs import Floats


def thomas(steps: int, x: Floats) -> Floats:
    """Implicit time steps, each of which solves a tridiagonal system in every column."""
    n, c = len(x), np.zeros_like(x)
    for _ in range(steps):
        for i in range(1, n):
            pivot = 4 - c[i - 1]
            c[i] = 1 / pivot
            x[i] = (2 * x[i] - x[i - 1]) / pivot
        for i in range(n - 2, 0, -1):
            x[i] -= c[i] * x[i + 1]
    return x


def adi(steps: int, u: Floats, rate: Floats) -> Floats:
    """The heat equation, implicit down the columns and then along the rows."""
    n, v, c = len(u), u.copy(), np.zeros_like(u)
    for _ in range(steps):
        for i in range(1, n - 1):
            r = rate[i, 1:-1]
            pivot = 1 + r * (2 - c[i - 1, 1:-1])
            c[i, 1:-1] = r / pivot
            curve = u[i, :-2] - 2 * u[i, 1:-1] + u[i, 2:]
            v[i, 1:-1] = (u[i, 1:-1] + r * (curve + v[i - 1, 1:-1])) / pivot
        for i in range(n - 2, 0, -1):
            v[i, 1:-1] += c[i, 1:-1] * v[i + 1, 1:-1]
        for j in range(1, n - 1):
            r = rate[1:-1, j]
            pivot = 1 + r * (2 - c[1:-1, j - 1])
            c[1:-1, j] = r / pivot
            curve = v[:-2, j] - 2 * v[1:-1, j] + v[2:, j]
            u[1:-1, j] = (v[1:-1, j] + r * (curve + u[1:-1, j - 1])) / pivot
        for j in range(n - 2, 0, -1):
            u[1:-1, j] += c[1:-1, j] * u[1:-1, j + 1]
    return u


def gauss_seidel(steps: int, u: Floats) -> Floats:
    n = len(u)
    for _ in range(steps):
        for i in range(1, n - 1):
            u[i, 1:-1] = 0.25 * (u[i - 1, 1:-1] + u[i + 1, 1:-1] + u[i, 2:])
            for j in range(1, n - 1):
                u[i, j] += 0.25 * u[i, j - 1]
    return u


def knapsack(steps: int, values: Floats) -> Floats:
    """The best value for each capacity, with one row of the table for each item."""
    n, best = len(values), np.zeros_like(values)
    for i in range(steps):
        weight = 1 + 7919 * i % (n // 4)
        best[weight:] = np.maximum(best[weight:], best[:-weight] + values[i % n])
    return best


def recursive_filter(_steps: int, z: Floats) -> Floats:
    x, history = np.zeros(4), []
    for t in range(len(z)):
        x = 0.9 * x + 0.1 * z[t]
        history.append(x)
    return np.stack(history)


def ring(steps: int, x: Floats) -> Floats:
    for _ in range(steps):
        x += 1e-6 * (np.roll(x, 1) * (1 - x) - 0.5 * x)
    return x


def kalman_filter(_steps: int, z: Floats) -> Floats:
    """Position and velocity in a plane, from measured positions."""
    f = np.array([[1, 0, 0.1, 0], [0, 1, 0, 0.1], [0, 0, 1, 0], [0, 0, 0, 1]])
    h = np.array([[1, 0.2, 0, 0], [0.1, 1, 0, 0]])
    q, r = 0.01 * np.eye(4), 0.25 * np.eye(2)
    x, p, history = np.zeros(4), np.eye(4), []
    for t in range(len(z)):
        x = f @ x
        p = f @ p @ f.T + q
        s = h @ p @ h.T + r
        determinant = s[0, 0] * s[1, 1] - s[0, 1] * s[1, 0]
        inverse = np.array([[s[1, 1], -s[0, 1]], [-s[1, 0], s[0, 0]]]) / determinant
        gain = p @ h.T @ inverse
        x = x + gain @ (z[t] - h @ x)
        p = p - gain @ (h @ p)
        history.append(x)
    return np.stack(history)
