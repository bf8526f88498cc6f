"""The types of arguments, and the check of one that names an option."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from weft import errors
from weft._core import Array

Scalar: TypeAlias = bool | int | float | complex
Operand: TypeAlias = Array | Scalar
Ints: TypeAlias = int | Sequence[int]
Axes: TypeAlias = Ints | None
# A Weft dtype, or anything that names one of NumPy's.
DTypeLike: TypeAlias = Any


def choice(name: str, given: object, *options: object) -> int:
    """The option's place, which is its number in the library's enumeration."""
    if given not in options:
        raise errors.ValueError(f"{name} is {given!r}, but must be one of {options}")
    return options.index(given)
