"""Times another library on the workloads. Prints `peer workload warm_ms first_ms` for each.

Usage: peers.py PEER [WORKLOAD...], or `-` to read the workloads from standard input. One that the
peer lacks gets a blank line. To add a peer, give it a function here and a row in PEERS.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from formulas import INPUTS, Array, Formula, formulas


@dataclass(frozen=True)
class Peer:
    functions: dict[str, Formula]
    put: Callable[[Array], Any] = lambda array: array  # into the peer's own array type
    wait: Callable[[Any], Any] = lambda result: result


def numpy_formulas(xp: Any, special: Any) -> dict[str, Formula]:
    """For NumPy and SciPy's special functions, or for a library that mirrors them."""

    def add_at(shape: tuple[int, ...], indices: Any, values: Any) -> Any:
        out = xp.zeros(shape, values.dtype)
        xp.add.at(out, indices, values)
        return out

    return formulas(
        xp,
        erf=special.erf,
        add_at=add_at,
        to_int=lambda x: x.astype(xp.int32),
        row_max=lambda x: x.max(1, keepdims=True),
    )


def numpy_peer() -> Peer:
    functions = numpy_formulas(np, import_module("scipy.special"))
    functions["insert"] = lambda x, positions, values: np.insert(x, positions, values) * 2
    return Peer(functions)


def jax_peer() -> Peer:
    jax, jnp = import_module("jax"), import_module("jax.numpy")
    functions = formulas(
        jnp,
        erf=import_module("jax.scipy.special").erf,
        add_at=lambda shape, indices, values: jnp.zeros(shape).at[indices].add(values),
        to_int=lambda x: x.astype(jnp.int32),
        row_max=lambda x: x.max(1, keepdims=True),
    )
    forward = functions["message_passing"]
    functions["message_passing_grad"] = jax.grad(lambda *a: (forward(*a) ** 2).sum(), (0, 3))
    functions["insert"] = lambda x, positions, values: jnp.insert(x, positions, values) * 2
    # A result whose length depends on data cannot be traced.
    functions = {name: f if name == "mask_select" else jax.jit(f) for name, f in functions.items()}
    jax.jit(lambda x: x + 1)(jnp.ones(3))  # so that no first call pays for starting up
    return Peer(functions, jnp.asarray, jax.block_until_ready)


def torch_peer(compiled: bool) -> Peer:
    torch = import_module("torch")
    functions = formulas(
        torch,
        erf=torch.erf,
        add_at=lambda shape, indices, values: torch.zeros(shape).index_add_(0, indices, values),
        to_int=lambda x: x.to(torch.int32),
        row_max=lambda x: x.amax(1, keepdim=True),
    )
    forward = functions["message_passing"]
    functions["message_passing_grad"] = lambda *arguments: (forward(*arguments) ** 2).sum()
    if compiled:
        functions = {name: torch.compile(f, dynamic=False) for name, f in functions.items()}
        torch.compile(lambda x: x + 1)(torch.ones(3))
    else:  # its own one-call kernels
        nn = torch.nn.functional
        functions["softmax"] = lambda x: torch.softmax(x, 1)
        functions["layer_norm"] = lambda x, gain, bias: nn.layer_norm(x, x.shape[1:], gain, bias)
        functions["embedding_bag"] = lambda table, bags: nn.embedding_bag(bags, table, mode="sum")
    loss = functions["message_passing_grad"]

    def gradient(x: Any, sources: Any, targets: Any, w: Any) -> Any:
        x, w = x.detach().requires_grad_(), w.detach().requires_grad_()
        return torch.autograd.grad(loss(x, sources, targets, w), (x, w))

    functions["message_passing_grad"] = gradient
    return Peer(functions, torch.from_numpy)


def drjit_peer() -> Peer:
    """Dr.Jit's arrays are flat, so it has only the workloads that are natural that way."""
    dr, llvm = import_module("drjit"), import_module("drjit.llvm")

    def gather(source: Any, indices: Any) -> Any:
        return dr.gather(type(source), source, llvm.UInt32(indices))

    def add_at(size: int, indices: Any, values: Any) -> Any:
        out = dr.zeros(llvm.Float, size)
        dr.scatter_add(out, values, llvm.UInt32(indices))
        return out

    def message_passing(x: Any, sources: Any, targets: Any, w: Any) -> Any:
        k = dr.arange(llvm.UInt32, len(sources) * 64)
        edge, column = k >> 6, k & 63
        values = gather(x, llvm.UInt32(gather(sources, edge)) * 64 + column) * gather(w, edge)
        return add_at(len(x), llvm.UInt32(gather(targets, edge)) * 64 + column, values)

    def put(array: Array) -> Any:
        return (llvm.Float if array.dtype == np.float32 else llvm.Int32)(array.ravel())

    def wait(result: Any) -> None:
        dr.eval(result)
        dr.sync_thread()

    shared = formulas(dr, erf=dr.erf, add_at=add_at, to_int=llvm.UInt32, row_max=dr.max)
    functions = {name: shared[name] for name in ("axpby", "black_scholes", "small_chain")}
    functions["cumsum_flat"] = lambda x, y: dr.cumsum(x * y) * 0.5
    functions["histogram"] = lambda x, w: add_at(1024, x * 1024, w * w)
    functions["spmv"] = lambda rows, columns, v, x: add_at(len(x), rows, v * gather(x, columns))
    functions["message_passing"] = message_passing
    functions["mask_select"] = lambda x, y: gather(x * y, dr.compress(x > 0.5))
    return Peer(functions, put, wait)


PEERS: dict[str, Callable[[], Peer]] = {
    "numpy": numpy_peer,
    "torch": lambda: torch_peer(compiled=False),
    "inductor": lambda: torch_peer(compiled=True),
    "jax": jax_peer,
    "drjit": drjit_peer,
}


def measure(peer: Peer, workload: str) -> tuple[float, float]:
    """The median warm time and the first call's, in milliseconds."""
    function = peer.functions[workload]
    arguments = [peer.put(array) for array in INPUTS[workload]()]

    def milliseconds_per_call(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            peer.wait(function(*arguments))
        return (time.perf_counter() - start) * 1e3 / calls

    first = milliseconds_per_call(1)
    warm: list[float] = []
    deadline = time.monotonic() + 1.5
    while len(warm) < 3 or (time.monotonic() < deadline and len(warm) < 25):
        warm.append(milliseconds_per_call(2000 if workload == "small_chain" else 1))
    return statistics.median(warm), first


def lines(peers: dict[str, Callable[[], Peer]]) -> Iterator[Callable[[], str]]:
    """For each workload that the command line asks for, a function that times it."""
    if len(sys.argv) < 2 or sys.argv[1] not in peers or not set(sys.argv[2:]) <= {*INPUTS, "-"}:
        sys.exit(f"usage: {sys.argv[0]} {'|'.join(peers)} [- | {'|'.join(INPUTS)}]...")
    peer = peers[sys.argv[1]]()

    def line(workload: str) -> str:
        if workload not in peer.functions:
            return ""
        warm, first = measure(peer, workload)
        return f"{sys.argv[1]} {workload} {warm:.5g} {first:.5g}"

    workloads = map(str.strip, sys.stdin) if sys.argv[2:] == ["-"] else sys.argv[2:] or INPUTS
    return (partial(line, workload) for workload in workloads)


def main() -> None:
    for line in lines(PEERS):
        print(line(), flush=True)


if __name__ == "__main__":
    main()
