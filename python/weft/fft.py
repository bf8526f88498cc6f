"""Discrete Fourier transforms, at any length."""

from collections.abc import Sequence

from weft import _core
from weft._core import Array, Device, DType
from weft._creation import made_on
from weft._typing import Axes, DTypeLike, choice

Several = Sequence[int] | None


def _scaling(norm: str | None) -> int:
    return choice("norm", norm or "backward", "backward", "ortho", "forward")


def fft(x: Array, /, n: int | None = None, axis: int = -1, norm: str | None = "backward") -> Array:
    return _core.fft(x, n, axis, _scaling(norm))


def ifft(x: Array, /, n: int | None = None, axis: int = -1, norm: str | None = "backward") -> Array:
    return _core.ifft(x, n, axis, _scaling(norm))


def rfft(x: Array, /, n: int | None = None, axis: int = -1, norm: str | None = "backward") -> Array:
    return _core.rfft(x, n, axis, _scaling(norm))


def irfft(
    x: Array, /, n: int | None = None, axis: int = -1, norm: str | None = "backward"
) -> Array:
    return _core.irfft(x, n, axis, _scaling(norm))


def hfft(x: Array, /, n: int | None = None, axis: int = -1, norm: str | None = "backward") -> Array:
    return _core.hfft(x, n, axis, _scaling(norm))


def ihfft(
    x: Array, /, n: int | None = None, axis: int = -1, norm: str | None = "backward"
) -> Array:
    return _core.ihfft(x, n, axis, _scaling(norm))


def fftn(
    x: Array, /, s: Several = None, axes: Several = None, norm: str | None = "backward"
) -> Array:
    return _core.fftn(x, s or (), axes, _scaling(norm))


def ifftn(
    x: Array, /, s: Several = None, axes: Several = None, norm: str | None = "backward"
) -> Array:
    return _core.ifftn(x, s or (), axes, _scaling(norm))


def rfftn(
    x: Array, /, s: Several = None, axes: Several = None, norm: str | None = "backward"
) -> Array:
    return _core.rfftn(x, s or (), axes, _scaling(norm))


def irfftn(
    x: Array, /, s: Several = None, axes: Several = None, norm: str | None = "backward"
) -> Array:
    return _core.irfftn(x, s or (), axes, _scaling(norm))


def fftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike = None, device: Device | None = None
) -> Array:
    return made_on(device, _core.fftfreq, n, d, DType.float64 if dtype is None else dtype)


def rfftfreq(
    n: int, /, d: float = 1.0, *, dtype: DTypeLike = None, device: Device | None = None
) -> Array:
    return made_on(device, _core.rfftfreq, n, d, DType.float64 if dtype is None else dtype)


def fftshift(x: Array, /, axes: Axes = None) -> Array:
    return _core.fftshift(x, axes)


def ifftshift(x: Array, /, axes: Axes = None) -> Array:
    return _core.ifftshift(x, axes)
