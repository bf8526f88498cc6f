"""Linear algebra on the last two axes. The others are a batch."""

from collections.abc import Sequence
from typing import NamedTuple

from weft import _core
from weft._core import Array
from weft._core import det as det
from weft._core import inv as inv
from weft._core import matmul as matmul
from weft._core import matrix_power as matrix_power
from weft._core import matrix_transpose as matrix_transpose
from weft._core import outer as outer
from weft._core import solve as solve
from weft._core import svdvals as svdvals
from weft._typing import Axes, DTypeLike, choice
from weft.errors import LinAlgError as LinAlgError


class Eigh(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QR(NamedTuple):
    Q: Array
    R: Array


class SlogDet(NamedTuple):
    sign: Array
    logabsdet: Array


class SVD(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class LeastSquares(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    return _core.cholesky(x, not upper)


def eigh(x: Array, /) -> Eigh:
    return Eigh(*_core.eigh(x, True))


def eigvalsh(x: Array, /) -> Array:
    return _core.eigvalsh(x, True)


def qr(x: Array, /, *, mode: str = "reduced") -> QR:
    return QR(*_core.qr(x, choice("mode", mode, "reduced", "complete")))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVD:
    return SVD(*_core.svd(x, full_matrices))


def slogdet(x: Array, /) -> SlogDet:
    return SlogDet(*_core.slogdet(x))


def solve_triangular(
    a: Array, b: Array, /, *, lower: bool = False, unit_diagonal: bool = False
) -> Array:
    return _core.solve_triangular(a, b, lower, unit_diagonal)


def lstsq(a: Array, b: Array, /, rtol: float | Array | None = None) -> LeastSquares:
    return LeastSquares(*_core.lstsq(a, b, rtol))


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    return _core.pinv(x, rtol)


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    return _core.matrix_rank(x, rtol)


def matrix_norm(x: Array, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    return _core.matrix_norm(x, "fro" if ord is None else ord, keepdims)


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    return _core.vector_norm(x, ord, axis, keepdims)


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    return _core.cross(x1, x2, axis)


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    return _core.diagonal(x, offset)


def trace(x: Array, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    return _core.sum(_core.diagonal(x, offset), -1, False, dtype)


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    if isinstance(axes, int):
        return _core.tensordot(x1, x2, range(-axes, 0), range(axes))
    return _core.tensordot(x1, x2, *axes)


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    return _core.vecdot(x1, x2, axis)


def einsum(subscripts: str, /, *operands: Array) -> Array:
    return _core.einsum(subscripts, operands)
