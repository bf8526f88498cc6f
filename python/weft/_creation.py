"""Making arrays, and passing them to and from other libraries."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weft import _core, errors
from weft._core import Array, Device, DType
from weft._dtypes import IN_NUMPY, astype, isdtype
from weft._dtypes import as_dtype as as_dtype
from weft._typing import DTypeLike, Ints, Operand, Scalar, choice

DLPACK_CPU, DLPACK_CUDA = 1, 2


def made_on(device: Device | None, make: Callable[..., Array], *arguments: object) -> Array:
    return make(*arguments) if device is None else _core.on_device(device, lambda: make(*arguments))


def holds_arrays(items: Sequence[Any]) -> bool:
    kinds = set(map(type, items))
    if Array in kinds or kinds.isdisjoint((list, tuple)):
        return Array in kinds
    return any(holds_arrays(x) for x in items if isinstance(x, list | tuple))


def asarray(
    obj: Any,
    /,
    *,
    dtype: DTypeLike = None,
    device: Device | None = None,
    copy: bool | None = None,
) -> Array:
    """Copies anything but a Weft array. `from_dlpack` shares memory."""
    if isinstance(obj, Array):
        result = astype(obj, obj.dtype if dtype is None else dtype, copy=bool(copy), device=device)
        if copy is False and result is not obj:
            raise errors.ValueError("asarray: another dtype or device needs a copy")
        return result
    if copy is False:
        if not hasattr(obj, "__dlpack__"):
            raise errors.ValueError(f"asarray: a {type(obj).__name__} has to be copied")
        return asarray(from_dlpack(obj, copy=False), dtype=dtype, device=device, copy=False)
    if isinstance(obj, (list, tuple)) and holds_arrays(obj):
        return _core.stack([asarray(x, dtype=dtype, device=device) for x in obj], 0)

    wanted = None if dtype is None else as_dtype(dtype)
    values = np.asarray(obj, None if wanted is None else IN_NUMPY[wanted], "C")
    own = as_dtype(values.dtype)
    native = values if values.dtype.isnative else values.astype(IN_NUMPY[own])
    result = made_on(device, _core.copy_buffer, native, own, native.shape)
    return result if wanted in (None, own) else _core.astype(result, wanted)


def from_dlpack(x: Any, /, *, device: Device | None = None, copy: bool | None = None) -> Array:
    """Shows the memory of `x` as it is at each use. What is computed from it never changes."""
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    try:
        capsule = x.__dlpack__(max_version=(1, 0))
    except TypeError:  # a producer of the standard before 2023
        capsule = x.__dlpack__()
    return asarray(_core.take_over(capsule), device=device, copy=copy)


def dlpack_device(x: Array, /) -> tuple[int, int]:
    kind, _, ordinal = repr(x.device).partition(":")
    return (DLPACK_CPU, 0) if kind == "cpu" else (DLPACK_CUDA, int(ordinal))


def to_dlpack(
    x: Array,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """The elements are complete when this returns, so any stream may read them."""
    if dl_device is not None and tuple(dl_device) != dlpack_device(x):
        if copy is False or dl_device[0] not in (DLPACK_CPU, DLPACK_CUDA):
            raise BufferError(f"an array on {x.device} cannot be shared on {dl_device}")
        x = x.to_device(Device.cpu() if dl_device[0] == DLPACK_CPU else Device.cuda(dl_device[1]))
    is_versioned = max_version is not None and max_version[0] >= 1
    return _core.share(_core.positive(x) if copy else x, is_versioned, True, bool(copy))


class ReadOnly:
    """What NumPy takes an array's memory from. It will not write there, so nothing is copied."""

    def __init__(self, x: Array) -> None:
        self.x = x if x.device == Device.cpu() else x.to_device(Device.cpu())

    def __dlpack__(self, /, **options: Any) -> Any:
        return _core.share(self.x, True, False, False)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU, 0


def to_numpy(x: Array, /, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
    """Read-only, unless it is a copy. NumPy has no bfloat16, which becomes float32."""
    source = _core.astype(x, DType.float32) if x.dtype == DType.bfloat16 else x
    return np.array(np.from_dlpack(ReadOnly(source)), dtype=dtype, copy=copy)


def full(
    shape: Ints, fill_value: Operand, *, dtype: DTypeLike = None, device: Device | None = None
) -> Array:
    own = _core.as_array(fill_value).dtype if dtype is None else dtype
    is_whole = type(fill_value) is int and isdtype(own, ("real floating", "complex floating"))
    return made_on(device, _core.full, shape, fill_value + 0.0 if is_whole else fill_value, own)


def zeros(shape: Ints, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return full(shape, False, dtype=DType.float64 if dtype is None else dtype, device=device)


def ones(shape: Ints, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return full(shape, True, dtype=DType.float64 if dtype is None else dtype, device=device)


def full_like(
    x: Array, /, fill_value: Operand, *, dtype: DTypeLike = None, device: Device | None = None
) -> Array:
    own = x.dtype if dtype is None else dtype
    return full(x.shape, fill_value, dtype=own, device=device or x.device)


def zeros_like(x: Array, /, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return full_like(x, False, dtype=dtype, device=device)


def ones_like(x: Array, /, *, dtype: DTypeLike = None, device: Device | None = None) -> Array:
    return full_like(x, True, dtype=dtype, device=device)


empty, empty_like = zeros, zeros_like


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DTypeLike = None,
    device: Device | None = None,
) -> Array:
    bounds = (0, start) if stop is None else (start, stop)
    return made_on(device, _core.arange, *bounds, step, dtype)


def linspace(
    start: Scalar,
    stop: Scalar,
    /,
    num: int,
    *,
    dtype: DTypeLike = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Array:
    def line(a: object, b: object, own: DTypeLike = DType.float64) -> Array:
        count = num if endpoint or num < 0 else num + 1
        return made_on(device, _core.linspace, a, b, count, own)[:num]

    if isinstance(start, complex) or isinstance(stop, complex):
        result = _core.make_complex(line(start.real, stop.real), line(start.imag, stop.imag))
        return result if dtype is None else _core.astype(result, dtype)
    return line(start, stop) if dtype is None else line(start, stop, dtype)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DTypeLike = None,
    device: Device | None = None,
) -> Array:
    columns = n_rows if n_cols is None else n_cols
    return made_on(device, _core.eye, n_rows, columns, k, DType.float64 if dtype is None else dtype)


def meshgrid(*arrays: Array, indexing: str = "xy") -> list[Array]:
    return _core.meshgrid(arrays, choice("indexing", indexing, "xy", "ij"))


def tril(x: Array, /, *, k: int = 0) -> Array:
    return _core.tril(x, k)


def triu(x: Array, /, *, k: int = 0) -> Array:
    return _core.triu(x, k)


def diag(x: Array, /, k: int = 0) -> Array:
    return _core.diag(x, k)
