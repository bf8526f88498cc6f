"""The arrays that cases share. Lengths of 19 and 37 end in a part of a vector at every width."""

import zlib
from functools import cache
from typing import Any

import numpy as np

from .dtypes import BOOL, FLOATS, INT32, INT64, SIGNED, UNSIGNED, Array, DType, limits
from .notation import named

LENGTH = 19
NAN, INF = float("nan"), float("inf")


def generator(name: str) -> np.random.Generator:
    """Seeded by name, so that a new sample changes no other."""
    return np.random.default_rng(zlib.crc32(name.encode()))


def ints(values: Any, dtype: DType = INT32) -> Array:
    return np.array(values, dtype)


def _filled(name: str, dtype: DType, first: list[Any]) -> Array:
    """`first`, and then ordinary values."""
    name = f"{dtype.name}_{name}"
    rng, count = generator(name), LENGTH - len(first)
    rest: Array
    if dtype in FLOATS:
        rest = rng.normal(0, 3, count)
    else:
        rest = rng.integers(-60 if dtype in SIGNED else 0, 2 if dtype == BOOL else 60, count)
    return named(name, np.array([*first, *rest.tolist()], dtype))


@cache
def left(dtype: DType) -> Array:
    """The dtype's awkward values, each opposite the one in `right` that troubles it most."""
    if dtype == BOOL:
        return _filled("left", dtype, [0, 0, 1, 1])
    info = limits(dtype)
    if dtype in FLOATS:
        extremes = [float(info.max), float(info.smallest_subnormal)]
        return _filled("left", dtype, [NAN, INF, -INF, 0.0, -0.0, 1, -1, *extremes, 0.5, 2.5, -1.5])
    return _filled("left", dtype, [info.min, info.max, 0, 1, 7, -7 if dtype in SIGNED else 2])


@cache
def right(dtype: DType) -> Array:
    if dtype == BOOL:
        return _filled("right", dtype, [0, 1, 0, 1])
    if dtype in FLOATS:
        return _filled("right", dtype, [1, INF, 2, -0.0, 3, NAN, 0, 2, 0.5, 0.5, -INF, 4])
    first = [-1, 2, 0, 0, -2, 2] if dtype in SIGNED else [limits(dtype).max, 2, 0, 0, 7, 3]
    return _filled("right", dtype, first)


@cache
def special(dtype: DType, column: bool = False) -> Array:
    """Broadcast against itself as a column, this gives every pair of special floats."""
    values = np.array([NAN, INF, -INF, 0.0, -0.0, 1, -2], dtype)
    if column:
        return named(f"{dtype.name}_special_column", values[:, None])
    return named(f"{dtype.name}_special", values)


@cache
def spread(dtype: DType) -> Array:
    """Floats of both signs, from tiny to where exp overflows and sin needs a long reduction."""
    magnitudes = [1e-20, 1e-6, 3e-3, 0.3, 0.7, 0.99, 1.01, 3.14159265, 9.5, 87.5, 101, 720, 6e4]
    values = [*magnitudes, *(-m for m in magnitudes[2::2]), -720, 1e9, 1e22]
    return named(f"{dtype.name}_spread", np.array(values, dtype))


@cache
def counts(dtype: DType) -> Array:
    """Shift counts and exponents, on both sides of every width."""
    values = [1, 1, 0, 64, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 65, 127, 4]
    return named(f"{dtype.name}_counts", np.array(values, dtype))


def _shaped(name: str, dtype: DType, shape: tuple[int, ...], choices: Any) -> Array:
    name = f"{dtype.name}_{name}_{'x'.join(map(str, shape)) or '0d'}"
    values = np.asarray(generator(name).choice(choices, shape))
    return named(name, np.asarray(np.abs(values) if dtype in UNSIGNED else values).astype(dtype))


@cache
def tame(dtype: DType, *shape: int) -> Array:
    """Small values with ties, whose sums are exact in any order."""
    choices = [0, 1] if dtype == BOOL else np.arange(-9, 10) / (2 if dtype in FLOATS else 1)
    return _shaped("tame", dtype, shape, choices)


@cache
def factors(dtype: DType, *shape: int) -> Array:
    """Values whose products are exact in any order."""
    choices = [0.5, -0.5, 1, -1, 2, -2] if dtype in FLOATS else [1, 1, 1, -1, -1, 1, 2, 3]
    return _shaped("factors", dtype, shape, [0, 1, 1, 1, 1] if dtype == BOOL else choices)


@cache
def rough(dtype: DType, *shape: int) -> Array:
    """Floats that use every bit, so that sums round."""
    return _shaped("rough", dtype, shape, generator("rough").normal(1, 3, 1000))


@cache
def ramp(*shape: int) -> Array:
    """1, 2, 3, ...: shows where each element went."""
    values = np.arange(1, 1 + np.prod(shape, dtype=INT64), dtype=INT32).reshape(shape)
    return named(f"ramp_{'x'.join(map(str, shape)) or '0d'}", values)
