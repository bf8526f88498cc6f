"""The programs with JAX's own loops, and masks where extents vary. peer.py compiles each whole."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

jax, jnp, lax = import_module("jax"), import_module("jax.numpy"), import_module("jax.lax")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_platforms", "cpu")
Array = Any


def repeat(steps: int, step: Callable[[Any], Any], state: Any) -> Any:
    return lax.fori_loop(0, steps, lambda _, each: step(each), state)


def put(x: Array, values: Array, *corner: Any) -> Array:
    """Writes a block with no scatter, which `x.at[...].set` would trace to."""
    return lax.dynamic_update_slice(x, values, corner)
