"""How a case is written. tests/numpy/case_file.hpp describes the format and reads it."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .dtypes import FLOATS, Array, Reference

Cases = Iterator[str]

_samples: dict[int, tuple[str, Array]] = {}


@dataclass(frozen=True)
class Inexact:
    """A result that need not have NumPy's bits."""

    value: Array
    rule: str


class ContractError(Exception):
    """An error that the contract names otherwise than NumPy. `A|B` where it allows either."""


def any_zero(value: Any) -> Inexact:
    """Exact, but a zero may have either sign."""
    value = np.asarray(value)
    return Inexact(value, "any_zero" if value.dtype in FLOATS else "exact")


def within_4_ulp(value: Array) -> Inexact:
    return Inexact(value, "4ulp")


def within(value: Array, bounds: Any) -> Inexact:
    """Off by no more than `bounds`: one for all the elements, or one for each."""
    words = [np.format_float_scientific(b, 1, exp_digits=1) for b in np.ravel(bounds)]
    return Inexact(value, "within{" + ",".join(words if len(set(words)) > 1 else words[:1]) + "}")


def named(name: str, array: Array) -> Array:
    """Makes `array` a sample, which is written once and then referred to by name."""
    array.flags.writeable = False
    _samples[id(array)] = name, array
    return array


def sample_lines() -> list[str]:
    return sorted(f"let {name} {_literal(array)}" for name, array in _samples.values())


def _literal(array: Array) -> str:
    if array.dtype in FLOATS:
        # Every NaN is written alike, so that the file does not depend on the machine.
        array = np.where(array != array, np.array(np.nan, array.dtype), array)
        bits = array.ravel().view(f"u{array.itemsize}")
        words = [f"{b:0{2 * array.itemsize}x}".rstrip("0") or "0" for b in bits.tolist()]
    else:
        words = [str(int(v)) for v in array.ravel().tolist()]
    return f"{array.dtype.name}{_word(array.shape)}{{{','.join(words)}}}"


def _word(value: Any) -> str:
    match value:
        case np.ndarray():
            return _samples[id(value)][0] if id(value) in _samples else _literal(value)
        case tuple() | list():
            return "[" + ",".join(map(_word, value)) + "]"
        case slice():
            return ":".join(
                "" if v is None else str(v) for v in (value.start, value.stop, value.step)
            )
        case None | bool():
            return str(value).lower()
        case _:
            return "..." if value is ... else str(value)


def _error_name(error: Exception) -> str:
    """Weft's exception for NumPy's, which has no type for bad shapes."""
    message = str(error)
    if isinstance(error, ContractError):
        return message
    if isinstance(error, TypeError | OverflowError) or "must be of integer" in message:
        return "DTypeError"
    if isinstance(error, np.exceptions.AxisError) or "broadcast" in message:
        return "ShapeError"
    if isinstance(error, IndexError):
        return "IndexError"
    if re.search("zero-size|empty|negative dimensions|at least one", message):
        return "ShapeError|ValueError"
    return "ShapeError" if re.search("shape|dimension|axis|axes", message) else "ValueError"


def case(op: str, reference: Reference, *arguments: Any) -> str:
    """The line that says what `op` must make of `arguments`: what `reference` makes of them."""
    call = " ".join([op, *map(_word, arguments)])
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            result = reference(*arguments)
    except (ContractError, TypeError, OverflowError, IndexError, ValueError) as error:
        return f"{call} -> {_error_name(error)}"
    rule = "exact"
    if isinstance(result, Inexact):
        rule, result = result.rule, result.value
    results = result if isinstance(result, tuple | list) else [result]
    return " ".join([call, "->", rule, *(_literal(np.asarray(r)) for r in results)])
