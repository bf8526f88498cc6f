"""Times another library on a GPU. Prints `peer workload warm_ms first_ms` for each workload.

Usage: gpu_peers.py torch|jax|cupy [WORKLOAD...].
"""

import traceback
from importlib import import_module

from peers import Peer, jax_peer, lines, numpy_formulas, torch_peer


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
    functions = numpy_formulas(cupy, import_module("cupyx.scipy.special"))
    return Peer(functions, put=cupy.asarray, wait=lambda _: cupy.cuda.Device().synchronize())


PEERS = {"torch": torch_on_gpu, "jax": jax_on_gpu, "cupy": cupy_peer}


def main() -> None:
    for line in lines(PEERS):
        try:
            print(line(), flush=True)
        except Exception:  # such as a lack of memory, which should not cost the other figures
            traceback.print_exc()


if __name__ == "__main__":
    main()
