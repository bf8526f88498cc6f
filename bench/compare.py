"""Checks Weft against NumPy, times it beside its peers, and writes a table and a chart."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
from formulas import INPUTS
from peers import PEERS, numpy_peer
from programs import THREADS, run_weft
from report import Row, Timing, draw_chart, table
from scaling import report_scaling

# With glibc's default allocator the peers lose up to ten times to page faults. Weft needs no help.
PEER_TUNABLES = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184"
    ":glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1"
)
# NumPy's float32 drifts over these long sums of positive terms, so the reference is in float64.
LONG_SUMS = ("column_norms", "cumsum_flat", "cumsum_rows", "cumsum_columns", "histogram")
FAR_BEHIND = 3

Side = Callable[[str], str]  # times a workload, and gives the line that it printed, or a blank one


def start_peer(peer: str, stack: ExitStack) -> Side:
    """A peer keeps its process, and so its compiled functions, from one turn to the next."""
    command = [sys.executable, str(Path(__file__).with_name("peers.py")), peer, "-"]
    settings = os.environ | {"GLIBC_TUNABLES": PEER_TUNABLES}
    pipe = subprocess.PIPE
    process = stack.enter_context(
        subprocess.Popen(command, env=settings, stdin=pipe, stdout=pipe, text=True)
    )

    def ask(workload: str) -> str:
        assert process.stdin and process.stdout
        print(workload, file=process.stdin, flush=True)
        return str(process.stdout.readline()) or sys.exit(f"{peer} failed on {workload}")

    ask("")  # waits until it has started
    return ask


def compiled_side(program: Path) -> Side:
    return lambda workload: subprocess.check_output([program, workload], text=True)


def agrees_with_numpy(workload: str, programs: Path) -> bool:
    inputs = INPUTS[workload]()
    with tempfile.TemporaryDirectory() as folder:
        for k, array in enumerate(inputs):
            np.save(Path(folder, f"{k}.npy"), array)
        run_weft(programs, "--files", folder, workload)
        result = np.load(Path(folder, "result.npy"))

    if workload in LONG_SUMS:
        inputs = [array.astype(np.float64) for array in inputs]
    expected = numpy_peer().functions[workload](*inputs)
    if isinstance(expected, tuple):
        expected = np.concatenate([part.ravel() for part in expected])
    # Where terms cancel, the error is a share of the typical result rather than of each.
    floor = 0 if workload in LONG_SUMS else 1e-4 * float(np.median(np.abs(expected)))
    same_type = result.dtype == np.float32 and result.shape == expected.shape
    return bool(same_type and np.allclose(result, expected, rtol=2e-5, atol=floor))


def measure(workload: str, sides: dict[str, Side], rounds: int) -> Row:
    """The sides take turns, so that a noisy spell falls on all of them.

    A peer that is far behind the fastest in both of its first two turns gets no more.
    """
    samples: dict[str, list[Timing]] = {}
    for turn in range(rounds):
        best = {name: min(t.warm for t in samples[name]) for name in samples if name in PEERS}
        for name, side in sides.items():
            if turn >= 2 and name in best and best[name] > FAR_BEHIND * min(best.values()):
                continue
            if words := side(workload).split():
                samples.setdefault(name, []).append(Timing(float(words[2]), float(words[3])))
    return {
        name: Timing(median(t.warm for t in timings), median(t.first for t in timings))
        for name, timings in samples.items()
    }


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(INPUTS))
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side (default 3)")
    parser.add_argument("--peer", action="append", choices=PEERS, help="beside NumPy, only these")
    parser.add_argument("--scaling", action="store_true", help="measure how Weft alone scales")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if unknown := set(options.workloads) - set(INPUTS):
        parser.error(f"no workload is named {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main() -> None:
    options = parse_options()
    if options.scaling:
        return report_scaling(options.programs, options.workloads or list(INPUTS), options.rounds)
    rows = {}
    with ExitStack() as stack:
        peers = dict.fromkeys(["numpy", *(options.peer or PEERS)])
        sides: dict[str, Side] = {peer: start_peer(peer, stack) for peer in peers}
        sides["eigen"] = compiled_side(options.programs / "weft_bench_eigen")
        sides["weft"] = lambda workload: run_weft(options.programs, workload)
        sides["by_hand"] = compiled_side(options.programs / "weft_bench_by_hand")
        for workload in options.workloads or INPUTS:
            print(workload, file=sys.stderr)
            if not agrees_with_numpy(workload, options.programs):
                sys.exit(f"{workload}: Weft's result is not NumPy's")
            rows[workload] = measure(workload, sides, options.rounds)
    print(f"Median milliseconds. Weft on {THREADS} threads, Eigen and the hand-fused loops on 2.")
    print("Weft's first call starts from an empty kernel cache.\n")
    print(table(rows, list(sides)))
    chart = options.programs / "speedups.png"
    draw_chart(rows, chart)
    print(f"The chart is {chart}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
