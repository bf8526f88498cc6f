"""Whole programs in NumPy, raced against the same lines in Weft.

Usage: race.py WEFT_BENCH_LOOPS [PROGRAM...]

Each of Weft's times is of a fresh process with a warm disk cache, and includes making the inputs.
"""

import math
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
ROUNDS = 3


def data(*shape: int, seed: float = 1) -> Floats:
    count = np.arange(math.prod(shape), dtype=np.float64)
    values: Floats = 0.5 + 0.4 * np.sin(count * (0.37 * seed) + seed)
    return values.reshape(shape)


def dominant(n: int) -> Floats:
    a = data(n, n)
    return a + a.T + n * np.eye(n)


def heat_1d() -> Floats:
    u = data(4000)
    for _ in range(4000):
        u[1:-1] = (u[:-2] + u[1:-1] + u[2:]) / 3
    return u


def heat_2d() -> Floats:
    u = data(400, 400)
    for _ in range(200):
        u[1:-1, 1:-1] = 0.2 * (
            u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        )
    return u


def poisson() -> Floats:
    b, p = data(64, 64), np.zeros((64, 64))
    for _ in range(2000):
        p[1:-1, 1:-1] = (
            0.25 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:]) - 1e-3 * b[1:-1, 1:-1]
        )
        p[:, -1] = p[:, -2]
        p[0] = p[1]
        p[:, 0] = p[:, 1]
        p[-1] = 0
    return p


def thomas() -> Floats:
    n = 1000
    d, c, x = data(n, 500), np.zeros((n, 500)), np.zeros((n, 500))
    for i in range(1, n):
        pivot = 4 - c[i - 1]
        c[i] = 1 / pivot
        x[i] = (d[i] - x[i - 1]) / pivot
    for i in range(n - 2, -1, -1):
        x[i] = x[i] - c[i] * x[i + 1]
    return x


def recursive_filter() -> Floats:
    z, x, history = data(10_000, 4), np.zeros(4), []
    for t in range(10_000):
        x = 0.9 * x + 0.1 * z[t]
        history.append(x)
    return np.stack(history)


def substitution() -> Floats:
    n = 2000
    a, b, x = dominant(n), data(n, seed=2), np.zeros(n)
    for i in range(n):
        x[i] = (b[i] - np.dot(a[i, :i], x[:i])) / a[i, i]
    return x


def cholesky() -> Floats:
    n = 200
    a = dominant(n)
    for i in range(n):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))
    return a


def elimination() -> Floats:
    n = 500
    a = dominant(n)
    for k in range(n - 1):
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= a[k + 1 :, k, None] * a[k, k + 1 :]
    return a


def shortest_paths() -> Floats:
    d = data(300, 300)
    for k in range(300):
        d = np.minimum(d, d[:, k, None] * 0.9 + d[k] * 0.9)
    return d


def escape_times() -> Floats:
    cx, cy = 3 * data(300, 300) - 2, 2 * data(300, 300, seed=3) - 1
    x, y, count = np.zeros((3, 300, 300))
    for _ in range(200):
        inside = x * x + y * y < 4
        x, y = np.where(inside, x * x - y * y + cx, x), np.where(inside, 2 * x * y + cy, y)
        count += inside
    return np.asarray(count)


def n_body() -> Floats:
    x, v = data(200, 3), np.zeros((200, 3))
    for _ in range(200):
        d = x - x[:, None]
        r2 = (d * d).sum(2) + 0.01
        v += 1e-5 * (d / (r2 * np.sqrt(r2))[..., None]).sum(1)
        x += 1e-2 * v
    return x


def conjugate_gradients() -> Floats:
    r, x = data(20_000), np.zeros(20_000)
    p, rr = r.copy(), np.dot(r, r)
    for _ in range(300):
        ap = 2.001 * p - np.roll(p, 1) - np.roll(p, -1)
        alpha = rr / np.dot(p, ap)
        x += alpha * p
        r -= alpha * ap
        rr, previous = np.dot(r, r), rr
        p = r + rr / previous * p
    return x


def pendulums() -> Floats:
    angle, speed = data(1000), np.zeros(1000)
    for _ in range(5000):
        speed -= 0.01 * (np.sin(angle) + 0.1 * speed)
        angle += 0.01 * speed
    return angle


PROGRAMS: list[Callable[[], Floats]] = [
    *(heat_1d, heat_2d, poisson, thomas, recursive_filter, substitution, cholesky, elimination),
    *(shortest_paths, escape_times, n_body, conjugate_gradients, pendulums),
]


def race(binary: str, program: Callable[[], Floats]) -> float:
    """Prints a row, and gives how many times as fast as NumPy the plain form is."""
    best = {"numpy": math.inf, "plain": math.inf, "stepwise": math.inf}
    for _ in range(1 + ROUNDS):  # the first fills the disk cache
        start = time.perf_counter()
        result = program()
        best["numpy"] = min(best["numpy"], time.perf_counter() - start)
        for form in ("stepwise", "plain"):
            output = subprocess.check_output([binary, program.__name__, form], text=True)
            seconds, checksum, plans, kernels = map(float, output.split())
            if not math.isclose(checksum, np.abs(result).sum(), rel_tol=1e-5):
                sys.exit(f"{program.__name__}, {form}: {checksum} is not {np.abs(result).sum()}")
            best[form] = min(best[form], seconds)
    times = "".join(f"{1000 * seconds:10.1f}" for seconds in best.values())
    ratio = best["numpy"] / best["plain"]
    print(f"{program.__name__:<20}{times}{ratio:8.2f}{plans:7.0f}{kernels:9.0f}", flush=True)
    return ratio


def main(binary: str, *names: str) -> None:
    print(f"{'ms':<20}{'NumPy':>10}{'plain':>10}{'stepwise':>10}{'speed':>8}  plans  kernels")
    ratios = [race(binary, each) for each in PROGRAMS if not names or each.__name__ in names]
    print(f"geometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
