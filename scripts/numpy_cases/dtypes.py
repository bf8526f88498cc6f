"""Weft's thirteen dtypes, and its rules for promoting and casting them."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
Operand = Array | bool | int | float
Reference = Callable[..., Any]

BOOL: DType = np.dtype(np.bool_)
SIGNED: list[DType] = [np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)]
UNSIGNED: list[DType] = [np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)]
FLOATS: list[DType] = [np.dtype(t) for t in ("float16", ml_dtypes.bfloat16, "float32", "float64")]
INTEGERS = SIGNED + UNSIGNED
ALL = [BOOL, *INTEGERS, *FLOATS]
INT8, INT16, INT32, INT64 = SIGNED
UINT8, UINT16, UINT32, UINT64 = UNSIGNED
FLOAT16, BFLOAT16, FLOAT32, FLOAT64 = FLOATS

# Eleven bits more than float64 on x86-64: the precision in which references are computed.
PRECISE: DType = np.dtype(np.longdouble)


def limits(dtype: DType) -> Any:
    """np.finfo or np.iinfo, for bfloat16 too."""
    describe: Reference = ml_dtypes.finfo if dtype in FLOATS else np.iinfo
    return describe(dtype)


def has_dtype(value: object, dtype: DType) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == dtype


def replaced(value: Any, old: DType, new: DType) -> Any:
    """`value` in the dtype `new` if it is an array of dtype `old`, or is that dtype itself."""
    if isinstance(value, np.dtype):
        return new if value == old else value
    return value.astype(new) if has_dtype(value, old) else value


def result_dtype(function: Reference, *arguments: Any) -> DType:
    """The dtype that `function` gives, or its error.

    NumPy has no bfloat16, and ml_dtypes promotes it in its own way. In Weft it promotes like
    float16, and the two together give float32.
    """
    dtypes = [getattr(a, "dtype", a) for a in arguments if isinstance(a, np.ndarray | np.dtype)]
    stand_in = FLOAT32 if FLOAT16 in dtypes else FLOAT16
    result = function(*(replaced(a, BFLOAT16, stand_in) for a in arguments))
    dtype: DType = result if isinstance(result, np.dtype) else np.asarray(result).dtype
    return BFLOAT16 if BFLOAT16 in dtypes and dtype == FLOAT16 else dtype


def promote(*operands: Operand) -> DType:
    return result_dtype(np.result_type, *operands)


def cast(value: Operand, dtype: DType) -> Array:
    """astype, or for a number NumPy's assignment, which refuses an integer that does not fit.

    A float outside an integer dtype's range is undefined in NumPy. In Weft it saturates, and NaN
    gives 0.
    """
    if not isinstance(value, np.ndarray):
        return np.array(float(value) if dtype in FLOATS else value, dtype)
    if value.dtype in (BFLOAT16, PRECISE) and dtype != PRECISE:
        value = value.astype(FLOAT64)
    if value.dtype in FLOATS and dtype in INTEGERS:
        exact = np.nan_to_num(value.astype(PRECISE))
        low, high = np.array([limits(dtype).min, limits(dtype).max], dtype).astype(PRECISE)
        return np.asarray(np.clip(exact, low, high)).astype(dtype)
    return value.astype(dtype)


def precise(value: Operand) -> Array:
    return np.asarray(replaced(value, BFLOAT16, FLOAT32), PRECISE)


def via_float32(function: Reference) -> Reference:
    """`function` for bfloat16 too: computed in float32 and rounded once."""

    def reference(*arguments: Any) -> Array:
        result = np.asarray(function(*(replaced(a, BFLOAT16, FLOAT32) for a in arguments)))
        narrow = result.dtype == FLOAT32 and any(has_dtype(a, BFLOAT16) for a in arguments)
        return result.astype(BFLOAT16) if narrow else result

    return reference


def ulp(value: Array, dtype: DType) -> Array:
    """The spacing of `dtype` around each value."""
    info = limits(dtype)
    magnitude = np.maximum(np.abs(np.nan_to_num(precise(value))), float(info.smallest_normal))
    return np.asarray(np.exp2(np.floor(np.log2(magnitude)) - info.nmant))
