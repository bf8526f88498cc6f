"""Inputs that every side can make, and the check of a result."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def data(*shape: int, seed: int = 1) -> Floats:
    """Noise between 0.1 and 0.9, made from integers so that every side gets the same."""
    i = np.arange(math.prod(shape), dtype=np.int64) + 1000 * seed
    values: Floats = (i * i * (7919 + seed) % 999_983 + 125_000) / 1_250_000
    return values.reshape(shape)


def dominant(n: int) -> Floats:
    """A symmetric, positive definite matrix."""
    a = data(n, n)
    return a + a.T + n * np.eye(n)


def weighted(result: Floats) -> Floats:
    """The terms of the check. Weights of both signs make it depend on where each value lies."""
    return result.ravel() * (data(result.size, seed=7) - 0.5)
