"""How Weft's memory and time grow, what compiling costs, and two more races against NumPy."""

import json
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from peers import measure, numpy_peer
from programs import run_weft
from report import markdown

# The scale at which a workload's arrays, and what it gathers from, are past a 32 MiB cache.
PAST_THE_CACHE = dict.fromkeys(
    ("softmax", "layer_norm", "embedding_bag", "message_passing", "message_passing_grad"), 4
)
# Its table would have to be 32 times the size, and so would all the rest.
STAYS_IN_CACHE = ("spmv", "small_chain")
SORTED = 1_000_000


def milliseconds(programs: Path, workload: str, **settings: str) -> float:
    return float(run_weft(programs, workload, **settings).split()[2])


def ratio(above: Callable[[], float], below: Callable[[], float], rounds: int) -> str:
    return f"{median(above() / below() for _ in range(rounds)):.2f}"


def scaling_line(programs: Path, workload: str, rounds: int) -> list[str]:
    print(workload, file=sys.stderr)
    needed, peak = map(int, run_weft(programs, "--memory", workload).split())
    time = partial(milliseconds, programs, workload)
    threads = ratio(partial(time, WEFT_THREADS="1"), partial(time, WEFT_THREADS="2"), rounds)
    scale = PAST_THE_CACHE.get(workload, 1)
    larger, smaller = (partial(time, WEFT_BENCH_SCALE=str(k * scale)) for k in (10, 1))
    sizes = "-" if workload in STAYS_IN_CACHE else ratio(larger, smaller, rounds)
    return [workload, f"{needed / 1e6:.3g}", f"{(peak - needed) / 1e6:.2g}", threads, sizes]


def compile_times(programs: Path, workloads: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        run_weft(programs, *workloads, WEFT_TRACE=str(trace), WEFT_THREADS="1")
        events = json.loads(trace.read_text())
    return [event["dur"] / 1e3 for event in events if event.get("cat") == "compile"]


def sort_milliseconds(programs: Path, dtype: str) -> float:
    table = run_weft(programs, "^sort", str(SORTED), dtype, program="weft_sweep")
    return float(table.splitlines()[1].split()[3]) / 1e3


def numpy_sort_milliseconds(dtype: str) -> float:
    """On values drawn as the sweep's are."""
    high = 1 << 24 if np.dtype(dtype).itemsize > 2 else 255
    values = np.random.default_rng(0).integers(0, high + 1, SORTED).astype(dtype)
    return 1e3 * median(timeit.repeat(partial(np.sort, values), number=1, repeat=5))


def numpy_lines(programs: Path, rounds: int) -> list[list[str]]:
    def chain() -> float:
        return measure(numpy_peer(), "small_chain")[0]

    lines = [["work", "NumPy's time ÷ Weft's"]]
    for name in ("small_chain", "small_chain_compiled"):
        lines.append([name, ratio(chain, partial(milliseconds, programs, name), 3 * rounds)])
    for dtype in ("float32", "float64", "int32", "int64", "uint8", "float16"):
        sides = partial(numpy_sort_milliseconds, dtype), partial(sort_milliseconds, programs, dtype)
        lines.append([f"sort of {SORTED:,} {dtype}", ratio(*sides, rounds)])
    return lines


def report_scaling(programs: Path, workloads: list[str], rounds: int) -> None:
    header = ["workload", "inputs and results, MB", "more at the peak, MB"]
    header += ["time on 1 thread ÷ on 2", "time at 10× the size ÷ at 1×"]
    print(markdown([header, *(scaling_line(programs, name, rounds) for name in workloads)]))
    print(f"\n{markdown(numpy_lines(programs, rounds))}")
    times = compile_times(programs, workloads)
    print(f"\nCompiling {len(times)} kernels: median {median(times):.1f} ms, most {max(times):.1f}")
