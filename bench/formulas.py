"""The workloads' inputs, and their formulas in any library that is spelled like NumPy."""

import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Formula = Callable[..., Any]

SCALE = float(os.environ.get("WEFT_BENCH_SCALE", "1"))  # of the work, as in workloads.cpp
M = round((1 << 20) * SCALE)
NODES = round(100_000 * SCALE)
ROWS = round(4096 * SCALE)
SIDE = round(4096 * math.sqrt(SCALE))
_generator = np.random.default_rng(0)


def _uniform(*shape: int) -> Array:
    return _generator.random(shape, dtype=np.float32)


def _indices(extent: int, *shape: int) -> Array:
    return _generator.integers(0, extent, shape, dtype=np.int32)


def _graph() -> list[Array]:
    return [_uniform(NODES, 64), _indices(NODES, M), _indices(NODES, M), _uniform(M)]


INPUTS: dict[str, Callable[[], list[Array]]] = {
    "axpby": lambda: [_uniform(16 * M), _uniform(16 * M)],
    "black_scholes": lambda: [
        _uniform(4 * M) * 50 + 50,
        _uniform(4 * M) * 50 + 50,
        _uniform(4 * M) + 0.25,
    ],
    "softmax": lambda: [_uniform(ROWS, 1024)],
    "layer_norm": lambda: [_uniform(ROWS, 1024), _uniform(1024), _uniform(1024)],
    "column_norms": lambda: [_uniform(SIDE, SIDE)],
    "pairwise": lambda: [_uniform(2 * SIDE), _uniform(2 * SIDE)],
    "stencil": lambda: [_uniform(SIDE, SIDE)],
    "cumsum_flat": lambda: [_uniform(16 * M), _uniform(16 * M)],
    "cumsum_rows": lambda: [_uniform(SIDE, SIDE)],
    "cumsum_columns": lambda: [_uniform(SIDE, SIDE)],
    "histogram": lambda: [_uniform(16 * M), _uniform(16 * M)],
    "spmv": lambda: [
        np.sort(_indices(M // 2, 8 * M)),
        _indices(M // 2, 8 * M),
        _uniform(8 * M),
        _uniform(M // 2),
    ],
    "embedding_bag": lambda: [_uniform(NODES, 64), _indices(NODES, M // 32, 32)],
    "message_passing": _graph,
    "message_passing_grad": _graph,
    "mask_select": lambda: [_uniform(16 * M), _uniform(16 * M)],
    "insert": lambda: [_uniform(16 * M), _indices(16 * M, M // 16), _uniform(M // 16)],
    "small_chain": lambda: [_uniform(1024), _uniform(1024)],
}

# The workloads that scan, scatter, gather or select.
INDEXED = list(INPUTS)[list(INPUTS).index("cumsum_flat") : list(INPUTS).index("insert") + 1]


def formulas(
    xp: Any, *, erf: Formula, add_at: Formula, to_int: Formula, row_max: Formula
) -> dict[str, Formula]:
    """Every workload but `insert`. The keywords are what libraries spell differently.

    `add_at(shape, indices, values)` adds into zeros.
    """

    def cdf(d: Any) -> Any:
        return 0.5 + 0.5 * erf(d * (1 / math.sqrt(2)))

    def black_scholes(spot: Any, strike: Any, years: Any) -> Any:
        deviation = 0.3 * xp.sqrt(years)
        d1 = (xp.log(spot / strike) + 0.095 * years) / deviation
        return spot * cdf(d1) - strike * xp.exp(-0.05 * years) * cdf(d1 - deviation)

    def softmax(x: Any) -> Any:
        powers = xp.exp(x - row_max(x))
        return powers / powers.sum(axis=1, keepdims=True)

    def layer_norm(x: Any, gain: Any, bias: Any) -> Any:
        centred = x - x.mean(axis=1, keepdims=True)
        variance = (centred * centred).mean(axis=1, keepdims=True)
        return centred / xp.sqrt(variance + 1e-5) * gain + bias

    def pairwise(x: Any, mass: Any) -> Any:
        d = x[None, :] - x[:, None]
        return (mass * d / xp.sqrt(d * d + 0.01)).sum(axis=1)

    def message_passing(x: Any, source: Any, target: Any, w: Any) -> Any:
        return add_at(x.shape, target, x[source] * w[:, None])

    def message_passing_grad(x: Any, source: Any, target: Any, w: Any) -> Any:
        """The gradients in `x` and `w` of the sum of squares, derived by hand."""
        back = (2 * message_passing(x, source, target, w))[target]
        return add_at(x.shape, source, back * w[:, None]), (back * x[source]).sum(axis=1)

    return {
        "axpby": lambda x, y: 2.5 * x + 0.5 * y + 1,
        "black_scholes": black_scholes,
        "softmax": softmax,
        "layer_norm": layer_norm,
        "column_norms": lambda x: xp.sqrt((x * x).sum(axis=0)),
        "pairwise": pairwise,
        "stencil": lambda x: 0.25 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]),
        "cumsum_flat": lambda x, y: (x * y).cumsum(0) * 0.5,
        "cumsum_rows": lambda x: (x * x).cumsum(1),
        "cumsum_columns": lambda x: (x * x).cumsum(0),
        "histogram": lambda x, w: add_at((1024,), to_int(x * 1024), w * w),
        "spmv": lambda row, column, value, x: add_at(x.shape, row, value * x[column]),
        "embedding_bag": lambda table, bags: table[bags].sum(axis=1),
        "message_passing": message_passing,
        "message_passing_grad": message_passing_grad,
        "mask_select": lambda x, y: (x * y)[x > 0.5],
        "small_chain": lambda x, y: ((x + y) * x - y * 0.5) / (x * x + 1) + y,
    }
