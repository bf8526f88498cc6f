"""Times another library on a GPU. Prints `peer workload warm_ms first_ms` for each workload.

Usage: gpu_peers.py torch|jax|cupy [WORKLOAD...].
"""

import sys
import traceback
from importlib import import_module
from typing import Any

from formulas import INPUTS, formulas
from peers import Peer, jax_peer, measure, torch_peer


def torch_on_gpu() -> Peer:
    torch = import_module("torch")
    torch.set_default_device("cuda")
    return Peer(
        torch_peer(compiled=True).functions,
        put=lambda array: torch.from_numpy(array).cuda(),
        wait=lambda _: torch.cuda.synchronize(),
    )


def jax_on_gpu() -> Peer:
    import_module("jax").devices("gpu")  # raises, where JAX would fall back to the CPU
    return jax_peer()


def cupy_peer() -> Peer:
    cupy = import_module("cupy")

    def add_at(shape: tuple[int, ...], indices: Any, values: Any) -> Any:
        out = cupy.zeros(shape, values.dtype)
        cupy.add.at(out, indices, values)
        return out

    functions = formulas(
        cupy,
        erf=import_module("cupyx.scipy.special").erf,
        add_at=add_at,
        to_int=lambda x: x.astype(cupy.int32),
        row_max=lambda x: x.max(1, keepdims=True),
    )
    return Peer(functions, put=cupy.asarray, wait=lambda _: cupy.cuda.Device().synchronize())


PEERS = {"torch": torch_on_gpu, "jax": jax_on_gpu, "cupy": cupy_peer}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in PEERS or not set(sys.argv[2:]) <= set(INPUTS):
        sys.exit(f"usage: gpu_peers.py {'|'.join(PEERS)} [{'|'.join(INPUTS)}]...")
    peer = PEERS[sys.argv[1]]()
    for workload in sys.argv[2:] or INPUTS:
        if workload not in peer.functions:
            continue
        try:
            warm, first = measure(peer, workload)
        except Exception:  # such as a lack of memory, which should not cost the other figures
            traceback.print_exc()
        else:
            print(f"{sys.argv[1]} {workload} {warm:.5g} {first:.5g}", flush=True)


if __name__ == "__main__":
    main()
