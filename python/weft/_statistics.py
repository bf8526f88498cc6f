"""Reductions, scans, sorting and sets."""

import builtins
import math
from typing import NamedTuple

from weft import _core
from weft._core import Array
from weft._typing import Axes, DTypeLike, Operand, choice


def sum(x: Array, /, axis: Axes = None, dtype: DTypeLike = None, keepdims: bool = False) -> Array:
    return _core.sum(x, axis, keepdims, dtype)


def prod(x: Array, /, axis: Axes = None, dtype: DTypeLike = None, keepdims: bool = False) -> Array:
    return _core.prod(x, axis, keepdims, dtype)


def mean(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _core.mean(x, axis, keepdims)


def min(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _core.min(x, axis, keepdims)


def max(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _core.max(x, axis, keepdims)


def any(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _core.any(x, axis, keepdims)


def all(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _core.all(x, axis, keepdims)


def count_nonzero(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _core.sum(_core.astype(x, bool), axis, keepdims, None)


def argmin(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _core.argmin(x, axis, keepdims)


def argmax(x: Array, /, axis: int | None = None, *, keepdims: bool = False) -> Array:
    return _core.argmax(x, axis, keepdims)


def corrected(x: Array, result: Array, correction: float) -> float:
    """What turns a variance for the whole part of `correction` into one for all of it."""
    count = x.size // builtins.max(result.size, 1)
    return (
        (count - math.floor(correction)) / (count - correction) if count > correction else math.nan
    )


def var(x: Array, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Array:
    result = _core.var(x, axis, keepdims, math.floor(correction))
    return result * corrected(x, result, correction) if correction % 1 else result


def std(x: Array, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Array:
    result = _core.std(x, axis, keepdims, math.floor(correction))
    return result * math.sqrt(corrected(x, result, correction)) if correction % 1 else result


def logsumexp(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _core.logsumexp(x, axis, keepdims)


def softmax(x: Array, /, axis: int = -1) -> Array:
    return _core.softmax(x, axis)


def median(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _core.median(x, axis, keepdims)


def quantile(
    x: Array, q: Operand, /, axis: Axes = None, *, method: str = "linear", keepdims: bool = False
) -> Array:
    methods = "linear", "lower", "higher", "nearest", "midpoint"
    return _core.quantile(x, q, axis, keepdims, choice("method", method, *methods))


def cumulative_sum(
    x: Array, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
) -> Array:
    return _core.cumulative_sum(x, axis, dtype, include_initial)


def cumulative_prod(
    x: Array, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
) -> Array:
    return _core.cumulative_prod(x, axis, dtype, include_initial)


def cumsum(x: Array, /, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    return _core.cumsum(x, axis, dtype)


def cumprod(x: Array, /, axis: int | None = None, dtype: DTypeLike = None) -> Array:
    return _core.cumprod(x, axis, dtype)


def diff(
    x: Array,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: Array | None = None,
    append: Array | None = None,
) -> Array:
    parts = [part for part in (prepend, x, append) if part is not None]
    return _core.diff(_core.concatenate(parts, axis) if len(parts) > 1 else x, n, axis)


def sort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return _core.sort(x, axis, descending)


def argsort(x: Array, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Array:
    return _core.argsort(x, axis, descending)


def searchsorted(
    x1: Array, x2: Operand, /, *, side: str = "left", sorter: Array | None = None
) -> Array:
    table = x1 if sorter is None else x1[sorter]
    return _core.searchsorted(table, x2, choice("side", side, "left", "right"))


class TopK(NamedTuple):
    values: Array
    indices: Array


def top_k(x: Array, k: int, /, *, axis: int = -1) -> TopK:
    return TopK(*_core.top_k(x, k, axis))


class UniqueAll(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCounts(NamedTuple):
    values: Array
    counts: Array


class UniqueInverse(NamedTuple):
    values: Array
    inverse_indices: Array


def unique_all(x: Array, /) -> UniqueAll:
    return UniqueAll(*_core.unique_all(x))


def unique_counts(x: Array, /) -> UniqueCounts:
    return UniqueCounts(*_core.unique_counts(x))


def unique_inverse(x: Array, /) -> UniqueInverse:
    return UniqueInverse(*_core.unique_inverse(x))


def unique_values(x: Array, /) -> Array:
    return unique_counts(x).values


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Array:
    return ~_core.isin(x1, x2) if invert else _core.isin(x1, x2)


def isclose(a: Operand, b: Operand, /, rtol: float = 1e-5, atol: float = 1e-8) -> Array:
    return _core.isclose(a, b, rtol, atol)


def bincount(x: Array, /, weights: Array | None = None, *, length: int | None = None) -> Array:
    return _core.bincount(x, weights, length)


def segment_sum(x: Array, ids: Array, /, segments: int | None = None) -> Array:
    return _core.segment_sum(x, ids, segments)


def interp(
    x: Operand, xp: Array, fp: Array, left: Operand | None = None, right: Operand | None = None
) -> Array:
    return _core.interp(x, xp, fp, left, right)


def convolve(a: Array, v: Array, /, mode: str = "full") -> Array:
    return _core.convolve(a, v, choice("mode", mode, "full", "same", "valid"))
