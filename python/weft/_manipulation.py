"""Rearranging and picking elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from weft import _core
from weft._core import Array
from weft._dtypes import isdtype
from weft._typing import Axes, Ints, Operand, choice


def listed(given: Ints) -> Sequence[int]:
    return given if isinstance(given, Sequence) else (given,)


def from_start(axes: Ints, rank: int) -> tuple[int, ...]:
    """Raises NumPy's AxisError, which is both an IndexError and a ValueError."""
    return np.lib.array_utils.normalize_axis_tuple(tuple(listed(axes)), rank)


def reshape(x: Array, /, shape: Ints, *, copy: bool | None = None) -> Array:
    return _core.reshape(x, shape)


def permute_dims(x: Array, /, axes: Sequence[int]) -> Array:
    return _core.transpose(x, axes)


def moveaxis(x: Array, source: Ints, destination: Ints, /) -> Array:
    moved, places = from_start(source, x.ndim), from_start(destination, x.ndim)
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return _core.transpose(x, order)


def expand_dims(x: Array, /, axis: Ints = 0) -> Array:
    for place in sorted(from_start(axis, x.ndim + len(listed(axis)))):
        x = _core.expand_dims(x, place)
    return _core.positive(x)


def squeeze(x: Array, /, axis: Axes = None) -> Array:
    return _core.squeeze(x, axis)


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    return _core.flip(x, axis)


def roll(x: Array, /, shift: Ints, *, axis: Axes = None) -> Array:
    if axis is None:
        return _core.roll(x, sum(listed(shift)), None)
    for by, along in np.broadcast(shift, axis):
        x = _core.roll(x, by, along)
    return _core.positive(x)


def broadcast_to(x: Array, /, shape: Ints) -> Array:
    return _core.broadcast_to(x, shape)


def broadcast_arrays(*arrays: Array) -> list[Array]:
    return _core.broadcast_arrays(arrays)


def broadcast_shapes(*shapes: Ints) -> tuple[int, ...]:
    return _core.broadcast_shapes(shapes)


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    if axis is None:
        return _core.concatenate([_core.reshape(x, -1) for x in arrays], 0)
    return _core.concatenate(arrays, axis)


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    return _core.stack(arrays, axis)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(_core.unstack(x, axis))


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    return _core.repeat(x, repeats, axis)


def tile(x: Array, repetitions: Ints, /) -> Array:
    return _core.tile(x, repetitions)


def pad(x: Array, /, pad_width: Any, mode: str = "constant", constant_values: Operand = 0) -> Array:
    modes = "constant", "edge", "wrap", "reflect", "symmetric"
    widths = np.broadcast_to(pad_width, (x.ndim, 2)).tolist()
    return _core.pad(x, widths, choice("mode", mode, *modes), constant_values)


def sliding_window_view(x: Array, /, window_shape: Ints, axis: Axes = None) -> Array:
    return _core.sliding_window_view(x, window_shape, axis)


def take(x: Array, indices: Array, /, *, axis: int | None = None) -> Array:
    return _core.take(x, indices, axis)


def take_along_axis(x: Array, indices: Array, /, *, axis: int = -1) -> Array:
    return _core.take_along_axis(x, indices, axis)


def index_add(x: Array, /, axis: int, index: Array, values: Operand, alpha: Operand = 1) -> Array:
    """`x` with `alpha * values[..., i, ...]` added to `[..., index[i], ...]`. Repeats count."""
    return _core.index_add(x, axis, index, values, alpha)


def insert(x: Array, /, obj: Any, values: Operand, axis: int | None = None) -> Array:
    return _core.insert(x, obj, values, axis)


def delete(x: Array, /, obj: Any, axis: int | None = None) -> Array:
    return _core.erase(x, obj, axis)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    return tuple(_core.nonzero(x, None))


def where(condition: Array, x1: Operand, x2: Operand, /) -> Array:
    return _core.where(condition, x1, x2)


def clip(x: Array, /, min: Operand | None = None, max: Operand | None = None) -> Array:
    """Integers keep their dtype between integer bounds, and floats always."""
    if isdtype(x.dtype, "integral") and (type(min) is int or type(max) is int):
        _, most, least = _core.iinfo(x.dtype)
        min, max = least if min is None else min, most if max is None else max
    if min is None:
        result = _core.positive(x) if max is None else _core.minimum(x, max)
    else:
        result = _core.maximum(x, min) if max is None else _core.clip(x, min, max)
    is_promoted = isdtype(x.dtype, "integral") and not isdtype(result.dtype, "integral")
    return result if is_promoted else _core.astype(result, x.dtype)


class At:
    """`x.at[key]`. Each update gives a new array, and every repeat of a position counts in it.

    `mode` says what becomes of an index that is out of range: "raise", "clip", "wrap" or "drop".
    """

    def __init__(self, x: Array, key: Any = ()) -> None:
        self._x, self._key = x, key

    def __getitem__(self, key: Any) -> "At":
        return At(self._x, key)

    def __setitem__(self, key: Any, values: object) -> None:
        raise TypeError("write x = x.at[i].set(v), or x[i] = v")

    def _apply(self, action: int, values: Operand | None, mode: str) -> Array:
        bounds = choice("mode", mode, "raise", "clip", "wrap", "drop")
        return _core.at(self._x, self._key, bounds, action, values)

    def get(self, *, mode: str = "raise") -> Array:
        return self._apply(0, None, mode)

    def set(self, values: Operand, *, mode: str = "raise") -> Array:
        return self._apply(0, values, mode)

    def add(self, values: Operand, *, mode: str = "raise") -> Array:
        return self._apply(1, values, mode)

    def multiply(self, values: Operand, *, mode: str = "raise") -> Array:
        return self._apply(2, values, mode)

    def min(self, values: Operand, *, mode: str = "raise") -> Array:
        return self._apply(3, values, mode)

    def max(self, values: Operand, *, mode: str = "raise") -> Array:
        return self._apply(4, values, mode)
