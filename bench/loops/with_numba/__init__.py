"""The programs as explicit loops. Those with `prange` are raced both with and without threads."""

from collections.abc import Callable
from importlib import import_module
from typing import TypeVar, cast

numba = import_module("numba")
prange = numba.prange
OPTIONS = {"fastmath": True, "error_model": "numpy"}
Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    return cast(Function, numba.njit(function, **OPTIONS))
