"""What Weft adds to the start of a program.

Usage: cmake --build build --target weft_bench_startup
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 41


def milliseconds(program: str, **settings: str) -> float:
    environment = {**os.environ, **settings}
    start = time.perf_counter()
    subprocess.run([program], env=environment, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - start)


def measure_starts(empty: str, one_kernel: str, scratch: Path) -> dict[str, list[float]]:
    """The cases take turns, so that a change in the machine's load meets them all."""
    times: dict[str, list[float]] = {"empty program": [], "empty cache": [], "warm cache": []}
    for number in range(ROUNDS):
        cache = str(scratch / str(number))
        times["empty program"].append(milliseconds(empty))
        times["empty cache"].append(milliseconds(one_kernel, WEFT_CACHE_DIR=cache))
        times["warm cache"].append(milliseconds(one_kernel, WEFT_CACHE_DIR=cache))
    return times


def measure_loads(many_kernels: str, scratch: Path) -> dict[str, list[float]]:
    """A process's first load also binds the C library's functions and meets cold pages."""
    times: dict[str, list[float]] = {"first load": [], "each later load": []}
    cache, trace = str(scratch / "many"), scratch / "trace.json"
    milliseconds(many_kernels, WEFT_CACHE_DIR=cache)
    for _ in range(ROUNDS):
        milliseconds(many_kernels, WEFT_CACHE_DIR=cache, WEFT_TRACE=str(trace))
        events = json.loads(trace.read_text())
        first, *later = [event["dur"] / 1000 for event in events if event["cat"] == "load"]
        times["first load"].append(first)
        times["each later load"] += later
    return times


def main(empty: str, one_kernel: str, many_kernels: str, library: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        times = measure_starts(empty, one_kernel, Path(folder))
        times |= measure_loads(many_kernels, Path(folder))
        stripped = Path(folder) / "stripped"
        subprocess.run(["strip", "-o", stripped, library], check=True)
        size = stripped.stat().st_size
    print(f"{'ms':<18}{'median':>8}{'least':>8}")
    for name, values in times.items():
        print(f"{name:<18}{statistics.median(values):8.3f}{min(values):8.3f}")
    print(f"libweft, stripped: {size / 1e6:.2f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
