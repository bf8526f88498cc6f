"""Views, joins, pads and the other operations that only move elements."""

from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .dtypes import (
    ALL,
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    UINT8,
    UINT64,
    Array,
    Operand,
    Reference,
    cast,
    promote,
    via_float32,
)
from .notation import Cases, ContractError, any_zero, case
from .samples import ints, left, ramp, tame


def _joined(function: Reference, axis: int, *pieces: Array) -> Any:
    dtype = promote(*pieces) if pieces else FLOAT32
    return function([cast(piece, dtype) for piece in pieces], axis)


def _split(x: Array, cuts: list[int], axis: int) -> Any:
    """A bad axis is a ShapeError here too. NumPy lets a tuple's IndexError out."""
    return np.split(x, cuts, normalize_axis_index(axis, x.ndim))


def _fitted(x: Array, length: int | None, axis: int = 0) -> Array:
    """Weft's `length`: the result is cut to it, or padded with zeros."""
    if length is None:
        return x
    x = np.moveaxis(x, axis, 0)[:length]
    padding = np.zeros((length - len(x), *x.shape[1:]), x.dtype)
    return np.moveaxis(np.concatenate([x, padding]), 0, axis)


def _repeat(x: Array, counts: Any, axis: int | None, length: int | None) -> Array:
    """Counts may have any integer dtype. NumPy refuses uint64."""
    if np.any(counts < 0):
        raise ContractError("ValueError")
    counts = counts.astype(INT64) if getattr(counts, "dtype", None) in INTEGERS else counts
    return _fitted(np.repeat(x, counts, axis), length, axis or 0)


def _nonzero(x: Array, length: int | None) -> list[Array]:
    return [_fitted(positions, length) for positions in np.nonzero(x)]


def _bincount(x: Array, weights: Array | None, length: int | None) -> Any:
    if np.any(x < 0):
        raise ContractError("ValueError|IndexError")
    return any_zero(
        _fitted(np.bincount(x.astype(INT64) if x.dtype == UINT64 else x, weights), length)
    )


def _pad(x: Array, widths: tuple[int, ...], mode: Any, value: Operand) -> Any:
    if min(widths) < 0:
        raise ContractError("ShapeError|ValueError")
    options: dict[str, Any] = {"constant_values": value} if mode == "constant" else {}
    return via_float32(partial(np.pad, **options))(x, np.reshape(widths, (-1, 2)), mode)


CONCATENATE = partial(_joined, np.concatenate)
STACK = partial(_joined, np.stack)


def _views() -> Cases:
    cube, thin = ramp(2, 3, 4), ramp(1, 3, 1, 2)
    shape: tuple[int, ...]
    for shape in ((24,), (-1,), (4, 6), (3, -1, 2), (1, 24, 1), (5, 5), (-1, -1), (-1, 5), (0,)):
        yield case("reshape", np.reshape, cube, shape)
    for x, shape in product((ramp(), ramp(1, 1), ramp(0, 3)), ((), (-1,), (3, 0), (0, -1))):
        yield case("reshape", np.reshape, x, shape)
    for axes in [None, *permutations(range(3)), (-1, 0, -2), (0, 1), (0, 0, 1), (0, 1, 3)]:
        yield case("transpose", np.transpose, cube, axes)
    for chosen in (None, (), (0,), (1,), (-2,), (0, 2), (4,)):
        yield case("squeeze", np.squeeze, thin, chosen)
        yield case("flip", np.flip, cube, chosen)
    for axis in range(-5, 5):
        yield case("expand_dims", np.expand_dims, ramp(2, 1, 2), axis)
    for source, destination in product((0, 1, -1, 3), repeat=2):
        yield case("moveaxis", np.moveaxis, cube, source, destination)
    for x, shape in product((ramp(), ramp(3), ramp(2, 1)), ((), (3,), (2, 3), (2, 0), (2, 2, 3))):
        yield case("broadcast_to", np.broadcast_to, x, shape)
    for x in (ramp(), ramp(0, 3), thin):
        yield case("flatten", np.ravel, x)
        yield case("transpose", np.transpose, x, None)
        yield case("flip", np.flip, x, None)
    for dtype in ALL:
        yield case("transpose", np.transpose, tame(dtype, 2, 19), None)
        yield case("flip", np.flip, tame(dtype, 37), None)


def _joins() -> Cases:
    for axis in (0, 1, 2, -1, 3, -5):
        yield case("concatenate", CONCATENATE, axis, ramp(2, 1, 3), tame(INT32, 2, 1, 3))
        yield case("concatenate", CONCATENATE, axis, ramp(2, 1, 3), ramp(2, 0, 3), ramp(2, 2, 3))
        yield case("stack", STACK, axis, ramp(2, 3), tame(INT32, 2, 3), ramp(2, 3))
    many = [ramp(k % 4) for k in range(30)]
    for pieces in ([], [ramp(3)], [ramp(), ramp()], [ramp(3), ramp(1, 3)], [ramp(0)] * 2, many):
        yield case("concatenate", CONCATENATE, 0, *pieces)
        yield case("stack", STACK, 0, *pieces)
    for dtype in ALL:
        yield case("concatenate", CONCATENATE, 0, tame(dtype, 3), tame(dtype, 19), tame(dtype, 1))
        yield case("stack", STACK, 1, tame(dtype, 3), tame(INT8, 3))
    yield case("concatenate", CONCATENATE, 0, tame(FLOAT16, 3), tame(BFLOAT16, 3))
    for cuts, axis in product(([], [1], [1, 1, 3], [0, 9], [-1], [3, 1]), (0, -1, 2)):
        yield case("split", _split, ramp(3, 4), cuts, axis)


def _repetitions() -> Cases:
    for shift, axis in product((0, 1, -1, 5, -23), (None, 0, -1, 2)):
        yield case("roll", np.roll, ramp(3, 5), shift, axis)
    for x in (ramp(), ramp(0), ramp(37), *(tame(dtype, 19) for dtype in ALL)):
        yield case("roll", np.roll, x, 7, None)
    for x, times in product((ramp(), ramp(3), ramp(2, 3)), ((), (0,), (7,), (2, 1), (2, 1, 2))):
        yield case("tile", np.tile, x, times)
    for dtype in ALL:
        yield case("tile", np.tile, tame(dtype, 3), (7,))
        yield case("repeat", _repeat, tame(dtype, 3), ints([9, 0, 10]), 0, None)
    for dtype in INTEGERS:
        yield case("repeat", _repeat, ramp(3), ints([2, 0, 3], dtype), None, None)
    every: list[Operand] = [
        0,
        2,
        ints(2),
        ints([2]),
        ints([1, 0, 3]),
        ints([0, 0, 0]),
        ints([2, 1]),
    ]
    for counts, axis in product(every, (None, 0, 1)):
        yield case("repeat", _repeat, ramp(2, 3), counts, axis, None)
    cut: list[Operand] = [2, ints([1, 0, 3])]
    for counts, length in product(cut, (0, 3, 4, 9)):
        yield case("repeat", _repeat, ramp(2, 3), counts, 1, length)
    refused: list[Operand] = [-1, ints([1, -1, 2]), tame(FLOAT32, 3) ** 2]
    for counts in refused:
        yield case("repeat", _repeat, ramp(3), counts, 0, None)


def _counting() -> Cases:
    for dtype in ALL:
        yield case("nonzero", _nonzero, left(dtype), None)
    for x, length in product((tame(BOOL, 2, 3, 5), ints([0, 0]), ramp(0, 3)), (None, 0, 4, 20)):
        yield case("nonzero", _nonzero, x, length)
    for dtype in INTEGERS:
        yield case("bincount", _bincount, tame(UINT8, 19).astype(dtype), None, None)
    for weights, length in product((None, tame(FLOAT64, 19)), (None, 0, 4, 12)):
        yield case("bincount", _bincount, tame(UINT8, 19), weights, length)
    for x in (ramp(0), ints([1, -1]), tame(FLOAT32, 3) ** 2):
        yield case("bincount", _bincount, x, None, None)


def _borders() -> Cases:
    for mode in ("constant", "edge", "wrap", "reflect"):
        for x, widths in product((ramp(1), ramp(3), ramp(19)), ((0, 0), (1, 2), (0, 9), (8, 0))):
            yield case("pad", _pad, x, widths, mode, 0)
        yield case("pad", _pad, ramp(2, 3), (1, 0, 2, 2), mode, -1)
        yield case("pad", _pad, ramp(2, 1, 3), (0, 1, 1, 1, 0, 0), mode, 0)
        yield case("pad", _pad, ramp(0), (1, 1), mode, 7)
        yield case("pad", _pad, ramp(3), (-1, 1), mode, 0)
        yield from (case("pad", _pad, tame(dtype, 7), (2, 3), mode, 1) for dtype in ALL)
    for op in ("tril", "triu"):
        triangle = getattr(np, op)
        for x, k in product((ramp(3, 4), ramp(2, 3, 2), ramp(3), ramp(0, 3)), (0, 1, -1, 9)):
            yield case(op, triangle, x, k)
        yield from (case(op, triangle, tame(dtype, 2, 3), 0) for dtype in ALL)


def cases() -> Cases:
    yield from _views()
    yield from _joins()
    yield from _repetitions()
    yield from _counting()
    yield from _borders()
