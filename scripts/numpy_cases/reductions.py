"""Reductions, scans, sorting and searching."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np

from .dtypes import (
    ALL,
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UINT64,
    Array,
    DType,
    Operand,
    Reference,
    cast,
    precise,
    result_dtype,
    ulp,
    via_float32,
)
from .notation import Cases, ContractError, Inexact, any_zero, case, named, within
from .samples import INF, NAN, factors, left, right, rough, tame

Axes = tuple[int, ...] | None

EVERY_AXES: list[Axes] = [None, (), (0,), (1,), (-1,), (0, 1), (2, 0), (1, 2), (0, 1, 2)]
BAD_AXES: list[Axes] = [(3,), (-4,), (1, 1)]


def _bounded(value: Any, magnitude: Any, dtype: DType, ulps: int) -> Inexact:
    """The contract's bound for sums, 1e-5 of the sum of magnitudes, and `ulps` for what follows.

    It names no bound for float64, which is held to the same number of roundings.
    """
    rounded = cast(np.asarray(value), dtype)
    slack = (2e-14 if dtype == FLOAT64 else 1e-5) * np.nan_to_num(magnitude, posinf=0)
    return within(rounded, slack + ulps * ulp(np.nan_to_num(value, posinf=0, neginf=0), dtype))


def _accumulated(function: Reference, x: Array, dtype: DType | None, **options: Any) -> Inexact:
    """For operands that give an exact total in any order.

    16-bit floats accumulate in float32 and round once, where NumPy may round at every step.
    """
    dtype = result_dtype(lambda a, t: function(a, dtype=t, **options), x, dtype)
    if dtype not in FLOATS:
        return any_zero(function(cast(x, dtype), dtype=dtype, **options))
    return any_zero(cast(np.asarray(function(precise(cast(x, dtype)), **options)), dtype))


def _total(
    function: Reference, x: Array, axes: Axes, keep: bool, dtype: DType | None = None
) -> Any:
    return _accumulated(function, x, dtype, axis=axes, keepdims=keep)


def _running(function: Reference, x: Array, axis: int | None, dtype: DType | None = None) -> Any:
    return _accumulated(function, x, dtype, axis=axis)


def _rounded_sum(function: Reference, x: Array, axes: Any, *keep: bool) -> Inexact:
    run = partial(function, axis=axes, keepdims=keep[0]) if keep else partial(function, axis=axes)
    return _bounded(run(precise(x)), run(np.abs(precise(x))), result_dtype(run, x), 1)


def _statistic(function: Reference, x: Array, axes: Axes, keep: bool, *ddof: int) -> Inexact:
    value = function(precise(x), axis=axes, keepdims=keep, **({"ddof": ddof[0]} if ddof else {}))
    return _bounded(value, np.abs(value), x.dtype if x.dtype in FLOATS else FLOAT64, 4)


def _norm(x: Array, **options: Any) -> Any:
    return np.sqrt(np.sum(x * x, **options))


def _logsumexp(x: Array, **options: Any) -> Any:
    return np.logaddexp.reduce(x, **options)


def _softmax(x: Array, axis: int) -> Inexact:
    powers = np.exp(precise(x) - precise(x).max(axis, keepdims=True))
    value = powers / powers.sum(axis, keepdims=True)
    return _bounded(value, value, x.dtype, 4)


def _picked(function: Reference, x: Array, axes: Any, keep: bool) -> Inexact:
    return any_zero(via_float32(partial(function, axis=axes, keepdims=keep))(x))


def _running_extreme(function: Reference, x: Array, axis: int | None) -> Inexact:
    """NumPy has these as minimum.accumulate and its kin. With no axis they flatten, like cumsum."""
    return any_zero(via_float32(function)(x.ravel() if axis is None else x, axis or 0))


def _distinct_axes(reference: Reference, x: Array, axes: Axes, *rest: Any) -> Any:
    """A repeated axis is a ShapeError like any other bad axis."""
    if axes is not None and len(set(axes)) < len(axes):
        raise ContractError("ShapeError")
    return reference(x, axes, *rest)


REDUCTIONS: dict[str, Reference] = {
    "sum": partial(_total, np.sum),
    "prod": partial(_total, np.prod),
    "mean": partial(_rounded_sum, np.mean),
    "var": partial(_statistic, np.var),
    "std": partial(_statistic, np.std),
    "norm": partial(_statistic, _norm),
    **{op: partial(_picked, getattr(np, op)) for op in ("min", "max", "any", "all")},
}
SCANS: dict[str, Reference] = {
    "cumsum": partial(_running, np.cumsum),
    "cumprod": partial(_running, np.cumprod),
    "cummin": partial(_running_extreme, np.minimum.accumulate),
    "cummax": partial(_running_extreme, np.maximum.accumulate),
}


def _operand(op: str, dtype: DType, *shape: int) -> Array:
    return (factors if op.endswith("prod") else tame)(dtype, *shape)


def _reductions() -> Cases:
    for op, plain in REDUCTIONS.items():
        reference = partial(_distinct_axes, plain)
        for dtype in ALL:
            yield case(op, reference, _operand(op, dtype, 37), None, False)
            yield case(op, reference, _operand(op, dtype, 3, 19), (1,), True)
            if op in ("sum", "prod", "min", "max", "any", "all"):
                yield case(op, reference, _operand(op, dtype, 3, 19), (0,), False)
            if op in ("min", "max", "any", "all") or (op == "sum" and dtype not in FLOATS):
                yield case(op, reference, left(dtype), None, False)
        cube = _operand(op, BOOL if op in ("any", "all") else FLOAT32, 2, 3, 5)
        for k, axes in enumerate(EVERY_AXES + BAD_AXES):
            yield case(op, reference, cube, axes, k % 2 == 0)
        yield case(op, reference, tame(FLOAT32), None, False)
        for axes in (None, (0,), (1,)):
            yield case(op, reference, tame(FLOAT32, 0, 3), axes, False)
        for values in ([1, INF, 2], [INF, 1, -INF], [1, NAN, 0], [-INF, -INF]):
            yield case(op, reference, np.array(values, FLOAT32), None, False)
    for dtype, axes in product(FLOATS, (None, (0,), (1,))):
        yield case("sum", partial(_rounded_sum, np.sum), rough(dtype, 7, 5), axes, False)
        yield case("mean", REDUCTIONS["mean"], rough(dtype, 7, 5), axes, False)
    for op, ddof in product(("var", "std"), (1, 2, 7, 8)):
        yield case(op, REDUCTIONS[op], rough(FLOAT64, 7, 5), (0,), False, ddof)
    yield case("var", REDUCTIONS["var"], tame(FLOAT32, 2, 8) + 1e4, (1,), False)
    yield case("mean", REDUCTIONS["mean"], np.array([2**63 - 1] * 3), None, False)
    yield case("mean", REDUCTIONS["mean"], np.array([6e4] * 3, FLOAT16), None, False)


def _chosen_dtypes() -> Cases:
    pairs = [(INT8, INT8), (BOOL, BOOL), (BOOL, INT16), (INT32, FLOAT32), (INT64, UINT8)]
    pairs += [(FLOAT32, INT32), (FLOAT16, FLOAT64), (FLOAT32, BFLOAT16), (UINT8, UINT64)]
    for source, dtype in pairs:
        for op in ("sum", "prod"):
            yield case(op, REDUCTIONS[op], _operand(op, source, 3, 19), (1,), False, dtype)
        for op in ("cumsum", "cumprod"):
            yield case(op, SCANS[op], _operand(op, source, 19), 0, dtype)
    yield case("cumsum", SCANS["cumsum"], left(INT8), 0, INT8)


def _positions_of_extremes() -> Cases:
    for op in ("argmin", "argmax"):
        reference = partial(_picked, getattr(np, op))
        for dtype in ALL:
            yield case(op, reference, tame(dtype, 37), None, False)
            yield case(op, reference, right(dtype), 0, False)
            yield case(op, reference, tame(dtype, 3, 19), 0, False)
        for axis, keep in product((None, 0, 1, -1, 3), (False, True)):
            yield case(op, reference, tame(FLOAT32, 2, 3, 5), axis, keep)
        for values in ([1, NAN, 0, NAN], [INF] * 3, [-INF] * 3, [0.0, -0.0], [-0.0, 0.0], 5, []):
            yield case(op, reference, np.array(values, FLOAT32), None, False)
        yield case(op, reference, tame(FLOAT32, 0, 3), 1, False)


def _composites() -> Cases:
    count = via_float32(np.count_nonzero)
    logsumexp = partial(_statistic, _logsumexp)
    positive = named("float32_positive", np.abs(tame(FLOAT32, 2, 3, 5)) + 1)
    for dtype in ALL:
        yield case("count_nonzero", count, left(dtype), None)
        yield case("diff", via_float32(np.diff), left(dtype), 1, -1)
    for axes in EVERY_AXES:
        yield case("count_nonzero", count, tame(BOOL, 2, 3, 5), axes)
        yield case("logsumexp", logsumexp, positive, axes, True)
    for dtype in FLOATS:
        yield case("logsumexp", logsumexp, tame(dtype, 3, 19), (1,), False)
        yield case("softmax", _softmax, tame(dtype, 19), -1)
        yield case("softmax", _softmax, tame(dtype, 2, 3), 0)
    for values in ([1000, 1001], [-1000, -1001], [-INF, 2], [-INF, -INF], [INF, 1], [NAN, 1]):
        yield case("logsumexp", logsumexp, np.array(values, FLOAT32), None, False)
        yield case("softmax", _softmax, np.array(values, FLOAT32), 0)
    for axis in (1, 3):
        yield case("softmax", _softmax, tame(FLOAT32, 2, 3, 2), axis)
    for n, axis in product((0, 1, 2, 5, -1), (0, 1, 2, 3)):
        yield case("diff", np.diff, tame(INT32, 2, 3, 5), n, axis)


def _scans() -> Cases:
    for op, reference in SCANS.items():
        for dtype in ALL:
            yield case(op, reference, _operand(op, dtype, 37), None)
            yield case(op, reference, _operand(op, dtype, 2, 19), 0)
            if op in ("cummin", "cummax") or dtype not in FLOATS:
                yield case(op, reference, right(dtype), -1)
        for axis in (None, 0, 1, 2, -2, 3):
            yield case(op, reference, _operand(op, INT32, 2, 3, 5), axis)
        for axis in (None, 0, 1):
            yield case(op, reference, tame(INT8, 0, 3), axis)
        yield case(op, reference, tame(INT8), None)
        yield case(op, reference, np.array([1, 0, INF, 2, -INF, 1], FLOAT32), 0)
    for dtype in FLOATS:
        yield case("cumsum", partial(_rounded_sum, np.cumsum), rough(dtype, 19), 0)


def _searchsorted(table: Array, values: Operand, side: Any) -> Any:
    return via_float32(np.searchsorted)(table, values, side)


def _sorting() -> Cases:
    sort = via_float32(partial(np.sort, kind="stable"))
    argsort = via_float32(partial(np.argsort, kind="stable"))
    for dtype in ALL:
        for x in (left(dtype), tame(dtype, 37)):
            yield case("sort", sort, x, -1)
            yield case("argsort", argsort, x, -1)
            yield case("unique", lambda a: any_zero(via_float32(np.unique)(a)), x)
        for side in ("left", "right"):
            yield case("searchsorted", _searchsorted, sort(left(dtype)), right(dtype), side)
    for shape, axis in product(((2, 3, 5), (0, 3), (1, 1)), (0, 1, -1, 3)):
        yield case("sort", sort, tame(INT16, *shape), axis)
        yield case("argsort", argsort, tame(INT16, *shape), axis)
    for x in (tame(INT8, 2, 3, 5), tame(INT8), tame(INT8, 0), np.array([NAN, 1, NAN, 1])):
        yield case("unique", np.unique, x)
    needles: list[Operand] = [2, 2.5, -100, tame(FLOAT32, 2, 3), tame(INT64, 0), tame(UINT8)]
    for table, values, side in product(([1, 2, 2, 4], []), needles, ("left", "right")):
        yield case("searchsorted", _searchsorted, np.array(table, INT32), values, side)


def cases() -> Cases:
    yield from _reductions()
    yield from _chosen_dtypes()
    yield from _positions_of_extremes()
    yield from _composites()
    yield from _scans()
    yield from _sorting()
