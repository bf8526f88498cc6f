"""Checks the numeric workloads against their peers, times them all, and prints a table."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from statistics import median

import numpy as np
from rivals import load_inputs, numpy_formulas, scipy_formulas, torch_formulas
from rows import INPUTS

PEERS = ("numpy", "scipy", "jax", "torch")
# With glibc's default allocator the peers lose time to page faults.
TUNABLES = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184"
    ":glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1"
)
FAR_BEHIND = 3

Side = Callable[[str], str]  # a workload's milliseconds, or nothing


def start_peer(peer: str, folder: Path, stack: ExitStack) -> Side:
    command = [sys.executable, str(Path(__file__).with_name("rivals.py")), peer, str(folder)]
    pipe, settings = subprocess.PIPE, os.environ | {"GLIBC_TUNABLES": TUNABLES}
    process = stack.enter_context(
        subprocess.Popen(command, env=settings, stdin=pipe, stdout=pipe, text=True)
    )

    def ask(workload: str) -> str:
        assert process.stdin and process.stdout
        print(workload, file=process.stdin, flush=True)
        return (process.stdout.readline() or sys.exit(f"{peer} failed on {workload}")).strip()

    ask("")  # waits until it has started
    return ask


def compiled(program: Path, folder: Path, tunables: str = "") -> Side:
    """Each of its runs is checked."""

    def run(workload: str) -> str:
        settings = {"WEFT_CACHE_DIR": str(folder / "cache"), "GLIBC_TUNABLES": tunables}
        line = subprocess.check_output([program, folder, workload], env=os.environ | settings)
        found, wanted = np.load(folder / "result.npy"), np.load(folder / "wanted.npy")
        if workload.startswith("qr"):  # whose signs are free
            found, wanted = abs(found), abs(wanted)
        bound = (1e-4 if found.real.dtype == np.float32 else 1e-9) * abs(wanted).max()
        if found.shape != wanted.shape or not (abs(found - wanted) <= bound).all():
            sys.exit(f"{workload}: the result of {program.name} is wrong")
        return line.split()[2].decode()

    return run


def prepare(workload: str, folder: Path) -> None:
    np.savez(folder / "inputs.npz", *INPUTS[workload]())
    inputs, name = load_inputs(folder), workload.split("_")[0]
    if formula := (scipy_formulas() | numpy_formulas()).get(name):
        wanted = formula(*inputs)
    else:
        torch = import_module("torch")
        wanted = torch_formulas(torch)[name](*map(torch.from_numpy, inputs))
    np.save(folder / "wanted.npy", wanted[0] if isinstance(wanted, tuple) else wanted)


def measure(workload: str, sides: dict[str, Side], rounds: int) -> dict[str, float]:
    """The sides take turns. A peer that is far behind the fastest gets no more."""
    samples: dict[str, list[float]] = {}
    for _ in range(rounds):
        best = {name: min(samples[name]) for name in PEERS if name in samples}
        for name, side in sides.items():
            if name in best and best[name] > FAR_BEHIND * min(best.values()):
                continue
            time.sleep(0.25)  # for the last side's threads to stop spinning
            if text := side(workload):
                samples.setdefault(name, []).append(float(text))
    return {name: median(times) for name, times in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run --numerics", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(INPUTS))
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side (default 3)")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if unknown := set(options.workloads) - set(INPUTS):
        parser.error(f"no workload is named {', '.join(sorted(unknown))}")
    columns = (*PEERS, "eigen", "weft")
    print(f"| ms | {' | '.join(columns)} | speed-up |\n|---|{'--:|' * (len(columns) + 1)}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        sides = {peer: start_peer(peer, folder, stack) for peer in PEERS}
        sides["weft"] = compiled(options.programs / "weft_bench_numerics", folder)
        eigen = compiled(options.programs / "weft_bench_numerics_eigen", folder, TUNABLES)
        sides["eigen"] = lambda workload: eigen(workload) if workload == "assemble" else ""
        for workload in options.workloads or INPUTS:
            prepare(workload, folder)
            times = measure(workload, sides, options.rounds)
            cells = [
                f"{times[c]:.{3 if times[c] < 1000 else 5}g}" if c in times else "" for c in columns
            ]
            own = times.pop("weft")
            print(
                f"| `{workload}` | {' | '.join(cells)} | {min(times.values()) / own:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
