"""Runs programs in Numba or JAX for race.py, in a process of their own.

Usage: peer.py numba|numba-parallel|jax|jax-whole-loops

Each line of input is `PROGRAM N STEPS`. The answer is the seconds, without compiling, and the check
value; or an empty line if this form has nothing to add to the other.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import cache, lru_cache, partial
from importlib import import_module
from typing import Any

import numpy as np
from catalog import PROGRAMS
from inputs import Floats, weighted

# XLA compiles a loop into one kernel only if it touches fewer bytes than this.
WHOLE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000000"


def find(package: str, name: str) -> Any:
    return getattr(import_module(f"{package}.{PROGRAMS[name].run.__module__}"), name)


@lru_cache(maxsize=1)
def inputs(name: str, n: int) -> list[Floats]:
    return PROGRAMS[name].inputs(n)


@cache
def numba_function(name: str, parallel: bool) -> Any:
    package, function = import_module("with_numba"), find("with_numba", name)
    if parallel and "prange" not in function.__code__.co_names:
        return None
    compiled = package.numba.njit(function, parallel=parallel, **package.OPTIONS)
    compiled(1, *PROGRAMS[name].inputs(16))
    return compiled


@lru_cache(maxsize=1)
def jax_function(name: str, n: int, steps: int) -> Any:
    jax = import_module("with_jax").jax
    return jax.jit(partial(find("with_jax", name), steps)).lower(*inputs(name, n)).compile()


def prepare(form: str, name: str, n: int, steps: int) -> Callable[[], Any] | None:
    if form.startswith("numba"):
        function = numba_function(name, form == "numba-parallel")
        return function and partial(function, steps, *(x.copy() for x in inputs(name, n)))
    jax, function = import_module("with_jax").jax, jax_function(name, n, steps)
    arguments = jax.block_until_ready(jax.device_put(inputs(name, n)))
    return lambda: function(*arguments).block_until_ready()


def main(form: str) -> None:
    if form == "jax-whole-loops":
        os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {WHOLE_LOOPS}".strip()
    if form == "numba":
        os.environ["NUMBA_NUM_THREADS"] = "1"
    for line in sys.stdin:
        name, n, steps = line.split()
        run = prepare(form, name, int(n), int(steps))
        if run is None:
            print(flush=True)
            continue
        start = time.perf_counter()
        result = run()
        print(time.perf_counter() - start, weighted(np.asarray(result)).sum(), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
