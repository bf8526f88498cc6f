"""Random arrays. Each is a pure function of its key, and the same as in C++."""

from weft import _core
from weft._core import Array, DType
from weft._core import fold_in as fold_in
from weft._core import key as key
from weft._core import permutation as permutation
from weft._typing import DTypeLike, Ints, Operand


def split(key: Array, count: int = 2) -> list[Array]:
    return _core.split_key(key, count)


def uniform(key: Array, shape: Ints = (), dtype: DTypeLike = DType.float64) -> Array:
    return _core.uniform(key, shape, dtype)


def normal(key: Array, shape: Ints = (), dtype: DTypeLike = DType.float64) -> Array:
    return _core.normal(key, shape, dtype)


def bernoulli(key: Array, p: Operand = 0.5, shape: Ints = ()) -> Array:
    return _core.bernoulli(key, p, shape)


def integers(
    key: Array, low: int, high: int, shape: Ints = (), dtype: DTypeLike = DType.int64
) -> Array:
    return _core.integers(key, low, high, shape, dtype)
