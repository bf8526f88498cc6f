"""Iterations on whole arrays in Numba."""

import numpy as np
from inputs import Floats

from . import numba, prange
from .triangular import add_multiple, dot


def escape_times(steps: int, cx: Floats, cy: Floats) -> Floats:
    """A row at a time in vectors, which beats leaving each point's loop early."""
    n, count = len(cx), np.zeros_like(cx)
    for i in prange(n):
        xs, ys = np.zeros(n), np.zeros(n)
        for _ in range(steps):
            for j in range(n):
                x, y = xs[j], ys[j]
                inside = x * x + y * y < 4
                next_x, next_y = x * x - y * y + cx[i, j], 2 * x * y + cy[i, j]
                xs[j], ys[j] = next_x if inside else x, next_y if inside else y
                count[i, j] += inside
    return count


def n_body(steps: int, positions: Floats) -> Floats:
    n, x = len(positions), positions.T.copy()
    v = np.zeros_like(x)
    for _ in range(steps):
        for i in prange(n):
            ax = ay = az = 0.0
            for j in range(n):
                dx, dy, dz = x[0, j] - x[0, i], x[1, j] - x[1, i], x[2, j] - x[2, i]
                r2 = dx * dx + dy * dy + dz * dz + 0.01
                pull = 1e-5 / (r2 * np.sqrt(r2))
                ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
            v[0, i], v[1, i], v[2, i] = v[0, i] + ax, v[1, i] + ay, v[2, i] + az
        for k in range(3):
            add_multiple(x[k], 1e-2, v[k])
    return x.T


def pendulums(steps: int, angles: Floats) -> Floats:
    for block in prange((len(angles) + 127) // 128):
        angle = angles[128 * block : 128 * (block + 1)]
        speed = np.zeros_like(angle)
        for _ in range(steps):
            for i in range(len(angle)):
                speed[i] -= 0.01 * (np.sin(angle[i]) + 0.1 * speed[i])
                angle[i] += 0.01 * speed[i]
    return angles


def conjugate_gradients(steps: int, r: Floats) -> Floats:
    n, x, p, ap, rr = len(r), np.zeros_like(r), r.copy(), np.empty_like(r), dot(r, r, len(r))
    for _ in range(steps):
        ap[0], ap[-1] = 2.001 * p[0] - p[-1] - p[1], 2.001 * p[-1] - p[-2] - p[0]
        pap = p[0] * ap[0] + p[-1] * ap[-1]
        for i in prange(n - 2):
            ap[i + 1] = product = 2.001 * p[i + 1] - p[i] - p[i + 2]
            pap += p[i + 1] * product
        alpha, following = rr / pap, 0.0
        for i in prange(n):
            r[i] = residual = r[i] - alpha * ap[i]
            following += residual * residual
        beta, rr = following / rr, following
        for i in prange(n):
            x[i] += alpha * p[i]
            p[i] = r[i] + beta * p[i]
    return x


def jacobi(steps: int, a: Floats, b: Floats) -> Floats:
    n, d, x, previous = len(b), np.empty_like(b), np.zeros_like(b), np.zeros_like(b)
    for i in prange(n):
        d[i] = (1 + 20 / steps) * a[i].sum()
    for _ in range(steps):
        x, previous, change = previous, x, 0.0
        for i in prange(n):
            x[i] = (b[i] - dot(a[i], previous, n)) / d[i]
            change += (x[i] - previous[i]) ** 2
        if np.sqrt(change) < 1e-8:
            break
    return x


def k_means(steps: int, points: Floats) -> Floats:
    n, centres, parts = len(points), points[:8].copy(), numba.get_num_threads()
    sums = np.empty((parts, 8, 5))  # four coordinates and a count
    for _ in range(steps):
        for part in prange(parts):
            own = np.zeros((8, 5))
            for i in range(part * n // parts, (part + 1) * n // parts):
                nearest, least = 0, 1e300
                for c in range(8):
                    distance = 0.0
                    for k in range(4):
                        distance += (points[i, k] - centres[c, k]) ** 2
                    nearest, least = c if distance < least else nearest, min(distance, least)
                for k in range(4):
                    own[nearest, k] += points[i, k]
                own[nearest, 4] += 1
            sums[part] = own
        total = sums.sum(0)
        for c in range(8):
            for k in range(4):
                centres[c, k] = total[c, k] / max(total[c, 4], 1)
    return centres


def logistic_regression(steps: int, x: Floats, y: Floats) -> Floats:
    n, w, parts = len(y), np.zeros(33), numba.get_num_threads()  # the last weight is the bias
    gradients = np.empty((parts, 33))
    for _ in range(steps):
        for part in prange(parts):
            own, errors, last = np.zeros(33), np.empty(64), (part + 1) * n // parts
            for first in range(part * n // parts, last, 64):
                rows, labels = x[first : min(first + 64, last)], y[first:]
                np.dot(rows, w[:32], errors[: len(rows)])
                for i in range(len(rows)):
                    errors[i] = 1 / (1 + np.exp(-(errors[i] + w[32]))) - labels[i]
                for i in range(len(rows)):
                    error = errors[i]
                    for k in range(rows.shape[1]):
                        own[k] += error * rows[i, k]
                    own[32] += error
            gradients[part] = own
        for part in range(parts):
            add_multiple(w, -0.5 / n, gradients[part])
    result: Floats = w[:32] + w[32]
    return result
