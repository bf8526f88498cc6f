"""Iterations on whole arrays in NumPy. iterations.cpp has the same lines in Weft."""

import numpy as np
from inputs import Floats


def escape_times(steps: int, cx: Floats, cy: Floats) -> Floats:
    x, y, count = np.zeros_like(cx), np.zeros_like(cx), np.zeros_like(cx)
    for _ in range(steps):
        inside = x * x + y * y < 4
        x, y = np.where(inside, x * x - y * y + cx, x), np.where(inside, 2 * x * y + cy, y)
        count += inside
    return count


def n_body(steps: int, x: Floats) -> Floats:
    v = np.zeros_like(x)
    for _ in range(steps):
        d = x - x[:, None]
        r2 = (d * d).sum(2) + 0.01
        v += 1e-5 * (d / (r2 * np.sqrt(r2))[..., None]).sum(1)
        x += 1e-2 * v
    return x


def pendulums(steps: int, angle: Floats) -> Floats:
    speed = np.zeros_like(angle)
    for _ in range(steps):
        speed -= 0.01 * (np.sin(angle) + 0.1 * speed)
        angle += 0.01 * speed
    return angle


def conjugate_gradients(steps: int, r: Floats) -> Floats:
    x, p, rr = np.zeros_like(r), r.copy(), np.dot(r, r)
    for _ in range(steps):
        ap = 2.001 * p - np.roll(p, 1) - np.roll(p, -1)
        alpha = rr / np.dot(p, ap)
        x += alpha * p
        r -= alpha * ap
        rr, previous = np.dot(r, r), rr
        p = r + rr / previous * p
    return x


def jacobi(steps: int, a: Floats, b: Floats) -> Floats:
    """Solves (diag(d) + a) x = b, with a `d` that makes it converge in somewhat under `steps`."""
    d, x = (1 + 20 / steps) * a.sum(1), np.zeros_like(b)
    for _ in range(steps):
        x, previous = (b - a @ x) / d, x
        if np.linalg.norm(x - previous) < 1e-8:
            break
    return x


def k_means(steps: int, points: Floats) -> Floats:
    centres = points[:8]
    for _ in range(steps):
        nearest = np.square(points[:, None] - centres).sum(2).argmin(1)
        members = (nearest == np.arange(8)[:, None]).astype(np.float64)
        centres = members @ points / np.maximum(members.sum(1, keepdims=True), 1)
    return centres


def logistic_regression(steps: int, x: Floats, y: Floats) -> Floats:
    w, bias = np.zeros(x.shape[1]), 0.0
    for _ in range(steps):
        error = 1 / (1 + np.exp(-(x @ w + bias))) - y
        w -= 0.5 * (error @ x) / len(y)
        bias -= 0.5 * error.mean()
    return w + bias
