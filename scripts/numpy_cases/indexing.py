"""Reading through indices."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from .dtypes import ALL, BOOL, FLOAT32, INT8, INT64, INTEGERS, UINT8, UINT64, Array
from .notation import Cases, case
from .samples import generator, ints, left, ramp, tame

Key = tuple[Any, ...]

BOUNDS = ("raise", "clip", "wrap", "drop")
WHOLE = slice(None)
CUBE = (2, 3, 4)


def is_positions(index: object) -> bool:
    """Whether it is an integer or an array of them."""
    return type(index) is int or (isinstance(index, np.ndarray) and index.dtype in INTEGERS)


def full_width(index: Any) -> Any:
    """NumPy wraps a uint64 index past 2^63 to a negative one. Weft sees it as it is."""
    if isinstance(index, np.ndarray) and index.dtype == UINT64:
        return np.asarray(np.minimum(index, 2**62)).astype(INT64)
    return index


def _axes_taken(index: Any) -> int:
    if isinstance(index, np.ndarray) and index.dtype == BOOL:
        return index.ndim
    return 0 if index is None or index is ... or isinstance(index, bool) else 1


def bounded(x: Array, bounds: str, key: Key) -> tuple[Array, Key]:
    """An array and a key that NumPy takes, and that mean what `key` does under `bounds`.

    Under drop, each indexed axis grows by a slice of zeros, to which the bad indices are sent.
    """
    if bounds == "raise":
        return x, tuple(map(full_width, key))
    fixed, axis = [], 0
    for index in key:
        if is_positions(index):
            n, exact = x.shape[axis], np.array(index, object)
            if bounds == "drop":
                x = np.insert(x, n, np.zeros((), x.dtype), axis)
                exact = np.where((exact >= 0) & (exact < n), exact, n)
            else:
                exact = exact % n if bounds == "wrap" else np.clip(exact, 0, n - 1)
            fixed.append(np.array(exact, INT64))
        else:
            fixed.append(index)
        axis += x.ndim - sum(map(_axes_taken, key)) if index is ... else _axes_taken(index)
    return x, tuple(fixed)


def random_keys(name: str, count: int, reach: int = 0) -> Iterator[Key]:
    """Mixes of every kind of index for the shape CUBE. Integers stray by up to `reach`."""
    rng = generator(name)

    def pick(*choices: Any) -> Any:
        return choices[rng.integers(len(choices))]

    def entry(axis: int) -> Any:
        n = CUBE[axis]
        shape = pick((), (1,), (2,), (2,), (2, 1), (1, 2))
        positions = np.asarray(rng.integers(-n - reach, n + reach, shape)).astype(pick(INT8, INT64))
        strided = slice(pick(None, 1, -2), pick(None, None, 3, -1), pick(None, 2, -1))
        mask = np.zeros(CUBE[axis : axis + pick(1, 1, 2)], BOOL)
        mask.flat[rng.choice(mask.size, 2, replace=False)] = True
        return pick(int(positions.flat[0]), positions, positions, strided, WHOLE, mask)

    for _ in range(count):
        key: list[Any] = []
        while (axis := sum(map(_axes_taken, key))) < len(CUBE):
            key.append(entry(axis))
        if rng.random() < 0.3:
            first = rng.integers(len(key) + 1)
            key[first : first + rng.integers(3)] = [...]
        if rng.random() < 0.3:
            key.insert(rng.integers(len(key) + 1), pick(None, None, True))
        yield tuple(key)


def _get(x: Array, bounds: str, *key: Any) -> Any:
    x, key = bounded(x, bounds, key)
    return x[key]


def _index(x: Array, *key: Any) -> Any:
    return _get(x, "raise", *key)


def _basic() -> Cases:
    ends = (None, 0, 2, -2, 9, -9)
    for start, stop, step in product(ends, ends, (None, 2, -1, -3)):
        yield case("index", _index, ramp(7), slice(start, stop, step))
    for step in (0, 2, -2, 2**63 - 1, -(2**63)):
        yield case("index", _index, ramp(37), slice(None, None, step))
    yield case("index", _index, ramp(7), slice(-(2**63), 2**63 - 1))
    for position in (0, 6, 7, -7, -8, 2**32, -(2**63)):
        yield case("index", _index, ramp(7), position)
    keys: list[Key] = [(), (...,), (None,), (True,), (False,), (0,), (WHOLE,)]
    keys += [(0, 0, 0), (None, ..., -1), (WHOLE, False), (ints([]),), (WHOLE, ints([1, 1]))]
    for x, key in product((ramp(), ramp(2, 3), ramp(0, 3)), keys):
        yield case("index", _index, x, *key)
    yield case("index", _index, ramp(2, 3), ..., ...)


def _advanced() -> Cases:
    cube = ramp(*CUBE)
    for key in random_keys("index", 260):
        yield case("index", _index, cube, *key)
    for dtype in ALL:
        yield case("index", _index, left(dtype), tame(INT8, 19))
        yield case("index", _index, tame(dtype, 37), tame(BOOL, 37))
        yield case("index", _index, tame(dtype, 3, 19), ints([2]))
        yield case("index", _index, ramp(19), tame(dtype, 19))
        yield case("index", _index, ramp(19), left(dtype))
    for shape in ((), (2,), (2, 3), CUBE, (3,), (2, 4), (*CUBE, 1)):
        yield case("index", _index, cube, tame(BOOL, *shape))
    for value in (False, True):
        yield case("index", _index, cube, np.full(CUBE, value))
        yield case("index", _index, cube, ..., np.full((3, 4), value))
    for bad in (ints([2]), ints([-3]), ints([2**32], INT64), ints([2**64 - 1], UINT64)):
        yield case("index", _index, cube, bad)
    yield case("index", _index, cube, ints([0, 1]), ints([0, 1, 2]))
    yield case("index", _index, ramp(0, 3), ints([0]))


def _bounds() -> Cases:
    for bounds in BOUNDS:
        for dtype in INTEGERS:
            yield case("at_get", _get, ramp(7), bounds, left(dtype))
        for key in random_keys(f"get {bounds}", 25, reach=2):
            yield case("at_get", _get, ramp(*CUBE), bounds, *key)
    for dtype in ALL:
        yield case("at_get", _get, tame(dtype, 7), "drop", tame(INT8, 19))
    yield case("at_get", _get, ramp(0, 3), "drop", ints([0, 1]))


def _takes() -> Cases:
    def take(x: Array, indices: Array, axis: int | None) -> Any:
        return np.take(x, full_width(indices), axis)

    def gather_nd(x: Array, coordinates: Array) -> Any:
        return _index(x, *(np.asarray(row) for row in coordinates))

    cube = ramp(*CUBE)
    every = [ints(1), ints([1, -1, 0]), ints([[0], [1]], UINT8), ints([]), ints([3]), ints([24])]
    for indices, axis in product(every, (None, 0, 1, -1, 3)):
        yield case("take", take, cube, indices, axis)
    yield case("take", take, cube, tame(FLOAT32, 3), 0)
    for shape, axis in product((CUBE, (1, 1, 1), (2, 1, 4), (2, 3, 5), (2, 3)), (0, 1, -1)):
        indices = generator("along").integers(-2, 2, shape).astype(INT8)
        yield case("take_along_axis", np.take_along_axis, cube, indices, axis)
    yield case("take_along_axis", np.take_along_axis, ramp(2, 3), ints([[0], [3]]), 1)
    for dtype in ALL:
        yield case("take_along_axis", np.take_along_axis, tame(dtype, 2, 3), ints([[2], [0]]), 1)
        yield case("gather_nd", gather_nd, tame(dtype, 2, 3), ints([[1, 0, 1], [2, -1, 0]]))
    for k, rest in product((1, 2, 3), ((), (0,), (3,), (2, 2))):
        coordinates = generator("nd").integers(-2, 2, (k, *rest)).astype(INT8)
        yield case("gather_nd", gather_nd, cube, coordinates)
    yield case("gather_nd", gather_nd, cube, ints([[0], [3]]))
    yield case("gather_nd", gather_nd, cube, tame(FLOAT32, 2, 3))


def cases() -> Cases:
    yield from _basic()
    yield from _advanced()
    yield from _bounds()
    yield from _takes()
