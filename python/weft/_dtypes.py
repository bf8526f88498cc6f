"""Dtypes, and what the standard lets a program ask about them and about devices."""

import builtins
from dataclasses import dataclass
from typing import Any

import numpy as np

from weft import _core, errors
from weft._core import Array, Device, DType
from weft._typing import DTypeLike, Operand

bool = DType.bool
int8, int16, int32, int64 = DType.int8, DType.int16, DType.int32, DType.int64
uint8, uint16, uint32, uint64 = DType.uint8, DType.uint16, DType.uint32, DType.uint64
float16, bfloat16, float32, float64 = DType.float16, DType.bfloat16, DType.float32, DType.float64
complex64, complex128 = DType.complex64, DType.complex128

KINDS = {
    "bool": {bool},
    "signed integer": {int8, int16, int32, int64},
    "unsigned integer": {uint8, uint16, uint32, uint64},
    "real floating": {float16, bfloat16, float32, float64},
    "complex floating": {complex64, complex128},
}
KINDS["integral"] = KINDS["signed integer"] | KINDS["unsigned integer"]
KINDS["numeric"] = KINDS["integral"] | KINDS["real floating"] | KINDS["complex floating"]

Kind = DType | str | tuple[DType | str, ...]


IN_NUMPY = {x: np.dtype("float64" if x == bfloat16 else x.name) for x in DType}
FROM_NUMPY = {theirs: ours for ours, theirs in IN_NUMPY.items() if ours != bfloat16}


def as_dtype(given: DTypeLike) -> DType:
    if isinstance(given, DType):
        return given
    if isinstance(given, str) and given in DType.__members__:
        return DType[given]
    theirs = np.dtype(given)
    ours = FROM_NUMPY.get(theirs if theirs.isnative else theirs.newbyteorder())
    if given is None or ours is None:
        raise errors.DTypeError(f"Weft has no dtype for {given!r}")
    return ours


def dtype_of(given: Array | DTypeLike) -> DType:
    return given.dtype if isinstance(given, Array) else as_dtype(given)


def astype(
    x: Array, dtype: DTypeLike, /, *, copy: builtins.bool = True, device: Device | None = None
) -> Array:
    if not copy and as_dtype(dtype) == x.dtype and device in (None, x.device):
        return x
    return _core.astype(x if device is None else _core.to_device(x, device), dtype)


def result_type(*arrays_and_dtypes: Operand | DTypeLike) -> DType:
    numbers = [x for x in arrays_and_dtypes if type(x) in (builtins.bool, int, float, complex)]
    dtypes = [dtype_of(x) for x in arrays_and_dtypes if all(x is not n for n in numbers)]
    if not dtypes:
        raise errors.ValueError("result_type needs an array or a dtype")
    result = dtypes[0]
    for dtype in dtypes:
        result = _core.result_type(result, dtype)
    for number in numbers:
        result = _core.where(True, _core.full((), 0, result), type(number)()).dtype
    return result


def can_cast(from_: Array | DTypeLike, to: DTypeLike, /) -> builtins.bool:
    return _core.result_type(dtype_of(from_), to) == as_dtype(to)


def isdtype(dtype: DType, kind: Kind) -> builtins.bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, str) and kind not in KINDS:
        raise errors.ValueError(f"{kind!r} is no kind of dtype; the kinds are {list(KINDS)}")
    return as_dtype(dtype) in (KINDS[kind] if isinstance(kind, str) else {as_dtype(kind)})


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: Array | DTypeLike, /) -> FloatInfo:
    dtype = dtype_of(type)
    return FloatInfo(*_core.finfo(dtype), _core.real(_core.full((), 0, dtype)).dtype)


def iinfo(type: Array | DTypeLike, /) -> IntegerInfo:
    return IntegerInfo(*_core.iinfo(dtype_of(type)), dtype_of(type))


class Info:
    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        return _core.default_device()

    def devices(self) -> list[Device]:
        return [Device.cpu(), *map(Device.cuda, range(_core.cuda_device_count()))]

    def default_dtypes(self, *, device: Device | None = None) -> dict[str, DType]:
        return {
            "real floating": float64,
            "complex floating": complex128,
            "integral": int64,
            "indexing": int64,
        }

    def dtypes(self, *, device: Device | None = None, kind: Kind | None = None) -> dict[str, DType]:
        """Those of the standard, which has no 16-bit floats."""
        standard = (x for x in DType if x not in (float16, bfloat16))
        return {x.name: x for x in standard if kind is None or isdtype(x, kind)}
