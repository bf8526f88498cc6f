"""The numeric workloads' inputs. A name's first word chooses the formula."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
MILLION = 1_000_000
rng = np.random.default_rng(0)


def normal(*shape: int, dtype: str = "f8") -> Array:
    real = rng.standard_normal(shape)
    return (real + 1j * rng.standard_normal(shape) if "c" in dtype else real).astype(dtype)


def regular(*shape: int) -> Array:
    return np.asarray(normal(*shape, shape[-1]) + 4 * np.sqrt(shape[-1]) * np.eye(shape[-1]))


def definite(*shape: int) -> Array:
    a = regular(*shape)
    return np.asarray(a @ a.mT)


def mesh(cells: int) -> list[Array]:
    """A cube of so many cells on a side, each cut into six tetrahedra."""
    side = cells + 1
    points = (np.indices((side,) * 3).reshape(3, -1).T + 0.05 * normal(side**3, 3)) / cells
    firsts = np.arange(side**3).reshape((side,) * 3)[:-1, :-1, :-1].ravel()
    walks = [np.cumsum([0, *steps]) for steps in itertools.permutations((1, side, side**2))]
    corners = (firsts[:, None, None] + np.array(walks)).reshape(-1, 4)
    return [np.ascontiguousarray(points), corners.astype("i4")]


def bands(*shape: int) -> list[Array]:
    lower, upper = normal(*shape), normal(*shape)
    lower[..., 0] = upper[..., -1] = 0
    return [lower, normal(*shape) + 8, upper, normal(*shape)]


INPUTS: dict[str, Callable[[], list[Array]]] = {
    "solve_3x3": lambda: [regular(MILLION, 3), normal(MILLION, 3, 1)],
    "inv_3x3": lambda: [regular(MILLION, 3)],
    "det_3x3": lambda: [regular(MILLION, 3)],
    "matmul_3x3": lambda: [normal(MILLION, 3, 3), normal(MILLION, 3, 3)],
    "eigh_3x3": lambda: [definite(200_000, 3)],
    "svd_3x3": lambda: [normal(200_000, 3, 3)],
    "solve_6x6": lambda: [regular(200_000, 6), normal(200_000, 6, 1)],
    "cholesky_6x6": lambda: [definite(200_000, 6)],
    "matmul_6x6": lambda: [normal(200_000, 6, 6), normal(200_000, 6, 6)],
    "assemble": lambda: mesh(50),
    "solve_32x32": lambda: [regular(2000, 32), normal(2000, 32, 1)],
    "solve_2000": lambda: [regular(2000), normal(2000, 1)],
    "inv_1500": lambda: [regular(1500)],
    "cholesky_2000": lambda: [definite(2000)],
    "qr_1500": lambda: [normal(1500, 1500)],
    "eigh_1000": lambda: [definite(1000)],
    "svd_1000": lambda: [normal(1000, 1000)],
    "lstsq_20000x100": lambda: [normal(20_000, 100), normal(20_000, 1)],
    "tridiagonal": lambda: bands(1000, 1000),
    "fft_rows": lambda: [normal(2048, 1024, dtype="c8")],
    "fft_short": lambda: [normal(32768, 64, dtype="c8")],
    "fft_long": lambda: [normal(1 << 20, dtype="c16")],
    "fft_million": lambda: [normal(MILLION, dtype="c8")],
    "fft_prime": lambda: [normal(100_003, dtype="c16")],
    "rfft_rows": lambda: [normal(1024, 4096, dtype="f4")],
    "fft2": lambda: [normal(1024, 1024, dtype="c16")],
    "spectral_3d": lambda: [normal(128, 128, 128, dtype="f4"), normal(65, dtype="f4")],
    "complex": lambda: [normal(2 * MILLION, dtype="c8"), normal(2 * MILLION, dtype="c8")],
    "einsum": lambda: [normal(*s) for s in ((1000, 1000), (1000, 30), (30, 1000), (1000, 200))],
    "attention": lambda: [normal(8, 8, 256, 64, dtype="f4") for _ in range(2)],
    "convolve": lambda: [normal(MILLION), normal(31)],
    "conv": lambda: [normal(16, 32, 56, 56, dtype="f4"), normal(64, 32, 3, 3, dtype="f4")],
    "top_k": lambda: [normal(128, 50_000, dtype="f4")],
    "median": lambda: [normal(2000, 1001)],
    "quantile": lambda: [normal(2 * MILLION), np.array([0.05, 0.25, 0.5, 0.75, 0.95])],
    "nanmean": lambda: [np.where(normal(2000, 2000) > 1, np.nan, normal(2000, 2000))],
    "histogram": lambda: [normal(4 * MILLION)],
    "interp": lambda: [normal(MILLION), np.sort(normal(1000)), normal(1000)],
    "segment_sum": lambda: [normal(200_000, 32, dtype="f4"), rng.integers(0, 10_000, 200_000)],
    "unique_counts": lambda: [rng.integers(0, 50_000, 2 * MILLION)],
}
