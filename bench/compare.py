"""Checks Weft against NumPy, times it beside its peers, and prints a Markdown table."""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from formulas import INDEXED, INPUTS
from peers import PEERS, numpy_peer

# With glibc's default allocator the peers lose up to ten times to page faults. Weft needs no help.
PEER_TUNABLES = (
    "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184"
    ":glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1"
)
# The hand-fused loops are written for two threads.
THREADS = os.environ.get("WEFT_THREADS", "2")
# NumPy's float32 drifts over these long sums of positive terms, so the reference is in float64.
LONG_SUMS = ("column_norms", "cumsum_flat", "cumsum_rows", "cumsum_columns", "histogram")


@dataclass(frozen=True)
class Timing:
    warm: float
    first: float


Row = dict[str, Timing]  # by side; a peer that lacks the workload is absent


def run_side(side: str, programs: Path, *arguments: str) -> str:
    """Runs one side in a process of its own, and gives what it printed."""
    with tempfile.TemporaryDirectory() as empty_cache:
        command, settings = [str(programs / "weft_bench_by_hand")], {}
        if side == "weft":
            command = [str(programs / "weft_bench")]
            settings = {"WEFT_CACHE_DIR": empty_cache, "WEFT_THREADS": THREADS}
        elif side in PEERS:
            command = [sys.executable, str(Path(__file__).with_name("peers.py")), side]
            settings = {"GLIBC_TUNABLES": PEER_TUNABLES}
        return subprocess.check_output([*command, *arguments], env=os.environ | settings, text=True)


def agrees_with_numpy(workload: str, programs: Path) -> bool:
    inputs = INPUTS[workload]()
    with tempfile.TemporaryDirectory() as folder:
        for k, array in enumerate(inputs):
            np.save(Path(folder, f"{k}.npy"), array)
        run_side("weft", programs, "--files", folder, workload)
        result = np.load(Path(folder, "result.npy"))

    if workload in LONG_SUMS:
        inputs = [array.astype(np.float64) for array in inputs]
    expected = numpy_peer().functions[workload](*inputs)
    # Where terms cancel, the error is a share of the typical result rather than of each.
    floor = 0 if workload in LONG_SUMS else 1e-4 * float(np.median(np.abs(expected)))
    same_type = result.dtype == np.float32 and result.shape == expected.shape
    return bool(same_type and np.allclose(result, expected, rtol=2e-5, atol=floor))


def measure(workload: str, sides: list[str], programs: Path, rounds: int) -> Row:
    """The sides take turns, so that a noisy spell falls on all of them."""
    samples: dict[str, list[Timing]] = {}
    for _ in range(rounds):
        for side in sides:
            if words := run_side(side, programs, workload).split():
                samples.setdefault(side, []).append(Timing(float(words[2]), float(words[3])))
    return {
        side: Timing(median(t.warm for t in timings), median(t.first for t in timings))
        for side, timings in samples.items()
    }


def ratio(rows: list[Row], above: str, below: str) -> str:
    """The geometric mean over the rows that have both sides."""
    ratios = [row[above].warm / row[below].warm for row in rows if above in row and below in row]
    return f"{geometric_mean(ratios):.2f}" if ratios else "-"


def table(rows: dict[str, Row], sides: list[str]) -> str:
    pairs = [*((peer, "weft") for peer in PEERS), ("weft", "by_hand")]
    header = ["workload", *sides, *(f"{a} ÷ {b}" for a, b in pairs), "weft, first call"]
    lines = [header, ["---", *["--:"] * (len(header) - 1)]]
    for workload, row in rows.items():
        times = [f"{row[side].warm:.4g}" if side in row else "-" for side in sides]
        ratios = [ratio([row], *pair) for pair in pairs]
        lines.append([workload, *times, *ratios, f"{row['weft'].first:.4g}"])
    indexed = [row for workload, row in rows.items() if workload in INDEXED]
    for title, group in (("geometric mean", list(rows.values())), ("of the indexed", indexed)):
        if group:
            means = [ratio(group, *pair) for pair in pairs]
            lines.append([f"**{title}**", *[""] * len(sides), *means, ""])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(INPUTS))
    parser.add_argument("--rounds", type=int, default=3, help="turns for each side (default 3)")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if unknown := set(options.workloads) - set(INPUTS):
        parser.error(f"no workload is named {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    sides = ["weft", *PEERS, "by_hand"]
    rows = {}
    for workload in options.workloads or INPUTS:
        print(workload, file=sys.stderr)
        if not agrees_with_numpy(workload, options.programs):
            sys.exit(f"{workload}: Weft's result is not NumPy's")
        rows[workload] = measure(workload, sides, options.programs, options.rounds)
    print(f"Median milliseconds. Weft on {THREADS} threads, the hand-fused loops on 2, and NumPy")
    print(f"{np.__version__}. Weft's first call starts from an empty kernel cache.\n")
    print(table(rows, sides))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
