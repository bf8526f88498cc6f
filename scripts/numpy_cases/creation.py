"""Making arrays, and casting them."""

from typing import Any

import numpy as np

from .dtypes import (
    ALL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    UINT8,
    UINT64,
    Array,
    DType,
    Operand,
    cast,
    ulp,
    via_float32,
)
from .notation import Cases, Inexact, case, named, within
from .samples import left, tame


def _full(shape: tuple[int, ...], value: Operand, dtype: DType) -> Array:
    return np.full(shape, cast(value, dtype), dtype)


def _full_like(x: Array, value: Operand) -> Array:
    return _full(x.shape, value, x.dtype)


def _arange(start: float, stop: float, step: float, dtype: DType | None) -> Array:
    if step == 0:
        raise ValueError("NumPy lets Python's ZeroDivisionError out")
    values = np.arange(start, stop, step)
    return values if dtype is None else cast(values, dtype)


def _rounded_steps(values: Array) -> Inexact:
    """Steps that are not exact may be taken from either end."""
    return within(values, 4 * ulp(np.abs(values).max(initial=0), values.dtype))


def _linspace(start: float, stop: float, count: int, dtype: DType) -> Inexact:
    return _rounded_steps(cast(np.linspace(start, stop, count), dtype))


def _fills() -> Cases:
    for dtype in ALL:
        yield case("zeros", np.zeros, (2, 3), dtype)
        yield case("ones", np.ones, (19,), dtype)
        yield case("eye", lambda n, t: np.eye(n).astype(t), 3, dtype)
        yield case("zeros_like", np.zeros_like, tame(dtype, 2, 3))
        yield case("ones_like", np.ones_like, tame(dtype))
        yield case("full_like", _full_like, tame(dtype, 2, 3), 7)
        for value in (True, 5, -1, 2.75, 300):
            yield case("full", _full, (3,), value, dtype)
    for shape in ((), (0,), (3, 0, 2), (2, -1)):
        yield case("zeros", np.zeros, shape, FLOAT32)
    for n in (0, 1, 9, -1):
        yield case("eye", lambda n, t: np.eye(n, dtype=t), n, INT32)
    yield case("full", _full, (2, 3), tame(INT8, 3), FLOAT32)
    yield case("full", _full, (2, 3), tame(INT8, 2), FLOAT32)


def _ranges() -> Cases:
    ranges: list[tuple[Any, Any, Any]] = [(0, 19, 1), (3, 40, 7), (10, -3, -2), (5, 5, 1)]
    ranges += [(5, 0, 1), (0, 5, 0), (0.0, 2.0, 0.25), (1, 2.6, 0.5), (2**62, 2**62 + 3, 1)]
    for bounds in ranges:
        yield case("arange", _arange, *bounds, None)
    for dtype in INTEGERS + FLOATS:
        yield case("arange", _arange, 2, 59, 3, dtype)
    yield case("arange", lambda *a: _rounded_steps(_arange(*a)), 0.1, 1.95, 0.1, None)
    for dtype in FLOATS:
        for count in (0, 1, 2, 19):
            yield case("linspace", _linspace, -1.0, 2.5, count, dtype)
    yield case("linspace", _linspace, 0.0, 1.0, -1, FLOAT64)


def _casts() -> Cases:
    edges = [2.0**bits + d for bits in (7, 8, 15, 16, 31, 32, 63, 64) for d in (-0.5, 0)]
    edges += [-(2.0**bits) - 1 for bits in (7, 15, 31, 63)] + [-0.9, 2.0**63 + 2.0**40]
    samples = [named(f"{t.name}_integer_edges", np.array(edges, t)) for t in (FLOAT32, FLOAT64)]
    for target in ALL:
        for x in [*map(left, ALL), *samples]:
            yield case("astype", cast, x, target)

    # Ties, and values just past a tie, which come out wrong when rounded twice.
    ties = [1 + 2**-11, 1 + 3 * 2**-11, 1 + 2**-8, 1 + 3 * 2**-8, 65519.9, 65520, 2**-25, 2**-134]
    for target in FLOATS:
        yield case("astype", cast, np.array(ties, FLOAT32), target)
    yield case("astype", cast, np.array([1 + 2**-11 + 2**-40, 2**-25 + 2**-60]), FLOAT16)
    yield case("astype", cast, np.array([2**60 + 2**36 + 1, 2**24 + 1], INT64), FLOAT32)
    yield case("astype", cast, np.array([2**63 + 2**39 + 1, 2**64 - 1], UINT64), FLOAT32)
    yield case("astype", cast, np.array([2**63 + 2**10 + 1, 2**53 + 1], UINT64), FLOAT64)
    yield case("astype", cast, tame(FLOAT32), UINT8)
    yield case("astype", cast, tame(FLOAT32, 0, 3), INT8)
    for dtype in ALL:
        yield case("outer", via_float32(np.outer), tame(dtype, 2), tame(dtype, 2, 3))


def cases() -> Cases:
    yield from _fills()
    yield from _ranges()
    yield from _casts()
