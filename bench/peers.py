"""Times another library on the workloads. Prints `peer workload warm_ms first_ms` for each.

Usage: peers.py PEER [WORKLOAD...]. To add a peer, give it a function here and a row in PEERS.
"""

import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from formulas import INPUTS, Array, Formula, formulas


@dataclass(frozen=True)
class Peer:
    functions: dict[str, Formula]
    put: Callable[[Array], Any] = lambda array: array  # into the peer's own array type
    wait: Callable[[Any], Any] = lambda result: result


def numpy_peer() -> Peer:
    from scipy.special import erf  # type: ignore[import-not-found, import-untyped, unused-ignore]

    def add_at(shape: tuple[int, ...], indices: Array, values: Array) -> Array:
        out = np.zeros(shape, values.dtype)
        np.add.at(out, indices, values)
        return out

    functions = formulas(
        np,
        erf=erf,
        add_at=add_at,
        to_int=lambda x: x.astype(np.int32),
        row_max=lambda x: x.max(1, keepdims=True),
    )
    functions["insert"] = lambda x, positions, values: np.insert(x, positions, values) * 2
    return Peer(functions)


PEERS: dict[str, Callable[[], Peer]] = {"numpy": numpy_peer}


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


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in PEERS or not set(sys.argv[2:]) <= set(INPUTS):
        sys.exit(f"usage: peers.py {'|'.join(PEERS)} [{'|'.join(INPUTS)}]...")
    peer = PEERS[sys.argv[1]]()
    for workload in sys.argv[2:] or INPUTS:
        if workload in peer.functions:
            warm, first = measure(peer, workload)
            print(f"{sys.argv[1]} {workload} {warm:.5g} {first:.5g}", flush=True)


if __name__ == "__main__":
    main()
