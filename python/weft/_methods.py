"""Gives Array the methods that are spelt in Python. _core.pyi declares them."""

import operator
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from weft import _core, _creation, _dtypes, _manipulation, _statistics, errors
from weft._core import Array, Device, DType

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")


def namespace(x: Array, /, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, *API_VERSIONS):
        raise errors.ValueError(f"Weft has versions {API_VERSIONS} of the array API")
    return sys.modules["weft"]


def to_device(x: Array, device: Device, /, *, stream: Any = None) -> Array:
    if stream is not None:
        raise errors.ValueError("to_device takes no stream")
    return _core.to_device(x, device)


def length(x: Array) -> int:
    if x.ndim == 0:
        raise TypeError("a 0-d array has no length")
    return x.shape[0]


def rows(x: Array) -> Iterator[Array]:
    return map(x.__getitem__, range(length(x)))


def index(x: Array) -> int:
    if x.ndim > 0 or not _dtypes.isdtype(x.dtype, "integral"):
        raise TypeError(f"only a 0-d integer array is an index, not {x.dtype} of shape {x.shape}")
    return operator.index(x.item())


def elements_of(x: Array) -> Any:
    return np.asarray(_core.stop_gradient(x))


def show(x: Array) -> str:
    try:
        elements = np.array2string(elements_of(x), separator=", ", prefix="Array(")
    except errors.TraceError:
        elements = f"traced, rank {x.ndim}"
    return f"Array({elements}, dtype={x.dtype})"


def restored(values: Any, dtype: str) -> Array:
    return _creation.asarray(values, dtype=dtype)


def one_or_many(numbers: tuple[Any, ...]) -> Any:
    return numbers[0] if len(numbers) == 1 else numbers


METHODS: dict[str, Any] = {
    "__array_namespace__": namespace,
    "__array__": _creation.to_numpy,
    "__array_priority__": 100,  # so that NumPy's operators give way
    "__dlpack__": _creation.to_dlpack,
    "__dlpack_device__": _creation.dlpack_device,
    "__len__": length,
    "__iter__": rows,
    "__contains__": lambda x, value: bool((x == value).any()),
    "__hash__": None,
    "__index__": index,
    "__repr__": show,
    "__format__": lambda x, spec: format(x.item(), spec) if spec else str(x),
    "__copy__": lambda x: _core.positive(x),
    "__deepcopy__": lambda x, memo: _core.positive(x),
    "__reduce__": lambda x: (restored, (np.asarray(x), x.dtype.name)),
    "T": property(lambda x: _core.transpose(x, None)),
    "mT": property(_core.matrix_transpose),
    "real": property(_core.real),
    "imag": property(_core.imag),
    "at": property(_manipulation.At),
    "to_device": to_device,
    "tolist": lambda x: elements_of(x).tolist(),
    "copy": lambda x: _core.positive(x),
    "astype": _dtypes.astype,
    "reshape": lambda x, *shape: _core.reshape(x, one_or_many(shape)),
    "transpose": lambda x, *axes: _core.transpose(x, one_or_many(axes) or None),
    "flatten": lambda x: _core.reshape(x, -1),
    "squeeze": _manipulation.squeeze,
    "clip": _manipulation.clip,
    "conj": lambda x: _core.conj(x),
} | {
    name: getattr(_statistics, name)
    for name in "sum prod mean var std min max any all argmin argmax cumsum cumprod".split()
}


def attach() -> None:
    for name, method in METHODS.items():
        setattr(Array, name, method)
    for name in ("__repr__", "__str__"):
        setattr(DType, name, lambda dtype: dtype.name)
