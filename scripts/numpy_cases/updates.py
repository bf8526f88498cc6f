"""Writing through indices: at, index_add, scatter_nd, insert and erase."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .dtypes import (
    ALL,
    BOOL,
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
    Operand,
    cast,
    precise,
    promote,
)
from .indexing import BOUNDS, CUBE, WHOLE, bounded, full_width, is_positions, random_keys
from .notation import Cases, ContractError, any_zero, case
from .samples import factors, ints, left, ramp, right, tame

COMBINE: dict[str, np.ufunc] = {
    "add": np.add,
    "multiply": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}
UPDATES = ("set", *COMBINE)


def _updated(update: str, x: Array, values: Operand, bounds: str, *key: Any) -> Array:
    """Values are cast first, and only `set` takes floats into integers.

    16-bit floats accumulate in float32 and round once, where NumPy rounds at every step.
    """
    if update != "set" and x.dtype not in FLOATS and promote(values) in FLOATS:
        raise ContractError("DTypeError")
    values = cast(values, x.dtype)
    target, key = bounded(x, bounds, key)
    target = precise(target).copy() if x.dtype in FLOATS else target.copy()
    values = np.broadcast_to(cast(values, target.dtype), np.shape(target[key]))
    # Going by flat positions fixes the order, which NumPy does not promise for repeats.
    positions = np.ravel(np.arange(target.size).reshape(target.shape)[key])
    flat = target.reshape(-1)
    if update == "set":
        np.put(flat, positions, values)
    else:
        COMBINE[update].at(flat, positions, values.ravel())
    return cast(np.asarray(flat.reshape(target.shape)[tuple(map(slice, x.shape))]), x.dtype)


def _at(update: str, *arguments: Any) -> str:
    def reference(*arguments: Any) -> Any:
        result = _updated(update, *arguments)
        return result if update == "set" else any_zero(result)

    return case(f"at_{update}", reference, *arguments)


def _at_every_dtype() -> Cases:
    for update, dtype in product(UPDATES, ALL):
        values = (factors if update == "multiply" else tame)(dtype, 37)
        yield _at(update, tame(dtype, 11), values, "raise", tame(INT8, 37))
        yield _at(update, tame(dtype, 2, 3), factors(dtype, 3), "raise", ints([1, 0, 1]))
        yield _at(update, tame(dtype, 7), 2, "raise", tame(BOOL, 7))
        if update in ("min", "max"):
            yield _at(update, left(dtype), right(dtype), "raise", ramp(18).repeat([2] + [1] * 17))
    every: list[Operand] = [2.9, -2.9, 300, True, tame(FLOAT32, 3), ints([300, -1, 7], INT64)]
    for update, dtype, value in product(("set", "add", "max"), (INT8, FLOAT16), every):
        yield _at(update, tame(dtype, 3), value, "raise", ints([2, 0, 1]))
    yield _at("set", tame(INT8, 3), np.array([1e9, -1e9, np.nan]), "raise", WHOLE)


def _at_every_index() -> Cases:
    cube = ramp(*CUBE)
    for update, bounds in product(UPDATES, BOUNDS):
        count = 50 if bounds == "raise" and update in ("set", "add") else 8
        keys = random_keys(f"{update} {bounds}", count, reach=0 if bounds == "raise" else 2)
        for k, key in enumerate(keys):
            target, fixed = bounded(cube, bounds, key)
            shape = np.shape(target[fixed])
            values = (tame(INT32, *shape), tame(INT32, *shape[-1:]), 7)[k % 3]
            yield _at(update, cube, values, bounds, *key)
    for dtype, bounds in product(INTEGERS, BOUNDS):
        yield _at("add", ramp(7), ramp(19), bounds, left(dtype))
    for update in UPDATES:
        yield _at(update, ramp(), 5, "raise")
        yield _at(update, ramp(3), ramp(0), "raise", ints([]))
        yield _at(update, ramp(3, 0), ramp(2, 0), "raise", ints([0, 2]))
        yield _at(update, ramp(0), 5, "drop", ints([0]))
        yield _at(update, ramp(0), 5, "raise", ints([0]))
        yield _at(update, ramp(3), 5, "raise", False)
        yield _at(update, ramp(3), 5, "raise", 3)
        yield _at(update, ramp(3), ramp(3), "raise", ints([0, 1]))
        yield _at(update, ramp(3), 5, "raise", tame(FLOAT32, 3))
        yield _at(update, ramp(3), 5, "raise", tame(BOOL, 7))
        yield _at(update, ramp(3), ramp(2), "raise", np.array([True, False, True]))


def _index_add(x: Array, axis: int, index: Array, values: Operand, alpha: Operand) -> Any:
    axis = normalize_axis_index(axis, x.ndim)
    if index.ndim > 1:
        raise ContractError("ShapeError")
    if not is_positions(index) or (x.dtype not in FLOATS and promote(values, alpha) in FLOATS):
        raise ContractError("DTypeError")
    scaled = np.asarray(cast(values, x.dtype) * cast(alpha, x.dtype))
    return any_zero(_updated("add", x, scaled, "raise", *[WHOLE] * axis, index.reshape(-1)))


def _by_coordinates(update: str, x: Array, coordinates: Array, values: Operand) -> Any:
    if coordinates.ndim > 2:
        raise ContractError("ShapeError")
    if len(np.atleast_2d(coordinates)) > x.ndim:
        raise ContractError("ShapeError|IndexError")
    return any_zero(_updated(update, x, values, "raise", *np.atleast_2d(coordinates)))


def _scatter_nd(values: Array, coordinates: Array, shape: tuple[int, ...]) -> Any:
    key = (np.asarray(row) for row in coordinates)
    return any_zero(_updated("add", np.zeros(shape, values.dtype), values, "raise", *key))


def _index_adds() -> Cases:
    cube = ramp(*CUBE)
    indices = [ints([1, -1, 0, 1, 1]), ints(1), ints([]), ints([0, 4])]
    for axis, index in product((0, 1, 2, -1, -3), indices):
        shape = [index.size if k == axis % 3 else n for k, n in enumerate(CUBE)]
        yield case("index_add", _index_add, cube, axis, index, tame(INT32, *shape), 1)
        yield case("index_add", _index_add, cube, axis, index, tame(INT32, shape[-1]), -3)
        yield case("index_add", _index_add, cube, axis, index, 5, 2)
    for dtype in ALL:
        alpha = 0.5 if dtype in FLOATS else True if dtype == BOOL else 3
        x, index = tame(dtype, 2, 3), ints([2, 0, 2] * 6 + [-2])
        yield case("index_add", _index_add, x, 1, index, tame(dtype, 2, 19), alpha)
        if dtype != BOOL:
            yield case("index_add", _index_add, ramp(3), 0, ints([2, 0, 2], dtype), ramp(3), 1)
    index = ints([0, 1])
    yield case("index_add", _index_add, tame(FLOAT32, 3), 0, index, ramp(2), tame(FLOAT32))
    for axis, values, scale in ((3, 1, 1), (0, ramp(3), 1), (0, 0.5, 1), (0, 1, 0.5)):
        yield case("index_add", _index_add, cube, axis, index, values, scale)
    yield case("index_add", _index_add, cube, 0, ints([[0, 1]]), 1, 1)


def _coordinate_forms() -> Cases:
    cube = ramp(*CUBE)
    full = ints([[1, 0, 1, -1], [2, 0, 2, 2], [3, -4, 3, 0]])
    for op, update in (("index_add_nd", "add"), ("index_update", "set")):
        reference = partial(_by_coordinates, update)
        for k in (1, 2, 3):
            for values in (9, tame(INT32, 4, *CUBE[k:]), tame(INT32, *CUBE[k:]), ramp(5), 0.5):
                yield case(op, reference, cube, full[:k], values)
        odd = [ints(1), ints([1, 1]), full[:, :0], full + 1, ints([[0]] * 4), full[None]]
        for coordinates in [*odd, full.astype(FLOAT32), np.abs(full[:2]).astype(UINT64)]:
            yield case(op, reference, cube, coordinates, 9)
        for dtype in ALL:
            yield case(op, reference, tame(dtype, 2, 3), full[:2], tame(dtype, 4))
    for dtype in ALL:
        yield case("scatter_nd", _scatter_nd, tame(dtype, 4), full[:2], (2, 3))
    for k, rest in product((1, 2, 3), ((4,), (2, 2))):
        yield case(
            "scatter_nd", _scatter_nd, ramp(*rest, *CUBE[k:]), full[:k].reshape(k, *rest), CUBE
        )
    yield case("scatter_nd", _scatter_nd, ramp(4), full, (2, 3, 3))
    yield case("scatter_nd", _scatter_nd, ramp(3), full, CUBE)


def _insert(x: Array, where: Any, values: Operand, axis: int | None) -> Any:
    """Positions of any integer dtype lie in [-N, N].

    Given several, NumPy takes some below -N, and refuses uint64, and int8 into a long array.
    """
    n = x.size if axis is None else x.shape[normalize_axis_index(axis, x.ndim)]
    if isinstance(where, np.ndarray) and where.dtype in FLOATS:
        raise ContractError("DTypeError")
    if is_positions(where):
        in_array = isinstance(where, np.ndarray)
        where = np.asarray(full_width(where), INT64)
        if where.ndim < 2 and np.any((where < -n) | (where > n)):
            if in_array:  # a shape error is raised at the call, before the array is read
                np.insert(x, np.zeros_like(where), cast(values, x.dtype), axis)
            raise ContractError("IndexError")
    return np.insert(x, where, cast(values, x.dtype), axis)


def _erase(x: Array, where: Any, axis: int | None) -> Any:
    n = x.size if axis is None else x.shape[normalize_axis_index(axis, x.ndim)]
    if isinstance(where, np.ndarray) and where.dtype == BOOL and where.shape != (n,):
        raise ContractError("IndexError")
    return np.delete(x, full_width(where), axis)


def _insertions() -> Cases:
    places: list[Any] = [0, -1, 3, 4, ints(1), ints([1]), ints([]), ints([3, 0]), ints([-1, 2])]
    places += [ints([1, 1]), ints([0, -4]), slice(1, 2), slice(None, None, -2), slice(0, 0)]
    places += [np.array([False, True, False]), np.array([True, False, True]), ints([[0, 1]])]
    for where in places:
        for values in (-7, tame(INT32, 2), tame(INT32, 3)):
            yield case("insert", _insert, ramp(3), where, values, None)
        for axis, shape in product((0, -1), ((), (3,), (2, 1), (3, 2))):
            yield case("insert", _insert, ramp(3, 3), where, tame(INT32, *shape), axis)
        yield case("insert", _insert, ramp(2, 3, 2), where, tame(INT32, 2), 1)
        yield case("insert", _insert, ramp(2, 3), where, -7, None)
        for x, along in ((ramp(3), 0), (ramp(3, 2), 0), (ramp(2, 3), -1), (ramp(2, 3), None)):
            yield case("erase", _erase, x, where, along)
    for dtype in ALL:
        yield case("insert", _insert, tame(dtype, 19), tame(INT8, 7), tame(dtype, 7), 0)
        yield case("insert", _insert, tame(dtype, 3), 1, np.abs(tame(FLOAT64, 2)), 0)
        yield case("insert", _insert, ramp(19), tame(dtype, 19), -7, 0)
        yield case("erase", _erase, tame(dtype, 19), tame(INT8, 7), 0)
        yield case("erase", _erase, ramp(19), tame(dtype, 19), 0)
    yield case("insert", _insert, ramp(130), ints([-1, 5], INT8), 0, 0)
    yield case("insert", _insert, ramp(3), ints([0, 2**64 - 1], UINT64), 0, 0)
    yield case("insert", _insert, tame(UINT8, 3), 0, 300, 0)
    yield case("insert", _insert, ramp(0), ints([0, 0]), ramp(2), 0)
    yield case("insert", _insert, ramp(), 1, 5, None)
    yield case("insert", _insert, ramp(3), 0, 5, 1)
    yield case("erase", _erase, ramp(3), 0, 1)
    yield case("erase", _erase, ramp(3), WHOLE, 0)


def cases() -> Cases:
    yield from _at_every_dtype()
    yield from _at_every_index()
    yield from _index_adds()
    yield from _coordinate_forms()
    yield from _insertions()
