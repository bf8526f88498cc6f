"""Whole programs in NumPy, raced against the same lines in Weft.

Making the inputs is not timed. Each of Weft's times is of a fresh process with a warm disk cache.
"""

import argparse
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from catalog import PROGRAMS
from inputs import weighted


def race(binary: Path, name: str, size: str, rounds: int) -> tuple[float, float]:
    """Prints a row, and gives NumPy / plain and plain / stepwise."""
    program = PROGRAMS[name]
    n, steps = getattr(program, size)
    best = dict.fromkeys(("NumPy", "stepwise", "plain"), math.inf)
    for _ in range(1 + rounds):  # the first fills the disk cache
        inputs = program.inputs(n)
        start = time.perf_counter()
        result = program.run(steps, *inputs)
        best["NumPy"] = min(best["NumPy"], time.perf_counter() - start)
        terms = weighted(result)
        for form in ("stepwise", "plain"):
            output = subprocess.check_output([binary, name, form, str(n), str(steps)], text=True)
            seconds, check, plans, _kernels = map(float, output.split())
            if not abs(check - terms.sum()) <= 1e-9 * np.abs(terms).sum():
                sys.exit(f"{name}, {form}: {check} is not {terms.sum()}")
            best[form] = min(best[form], seconds)
    times = " | ".join(f"{1000 * best[side]:.1f}" for side in ("NumPy", "plain", "stepwise"))
    speed, loss = best["NumPy"] / best["plain"], best["plain"] / best["stepwise"]
    print(f"| {name} | {size} | {times} | {speed:.2f} | {loss:.2f} | {plans:.0f} |", flush=True)
    return speed, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the path of weft_bench_loops")
    parser.add_argument("programs", nargs="*", metavar="PROGRAM")
    parser.add_argument("--size", choices=["small", "large"])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_intermixed_args()
    print("| ms | size | NumPy | plain | stepwise | NumPy / plain | plain / stepwise | plans |")
    print("|---|---|" + "--:|" * 6)
    rows = [
        race(options.binary, name, size, options.rounds)
        for name in options.programs or PROGRAMS
        for size in ([options.size] if options.size else ["small", "large"])
    ]
    print(f"\nNumPy / plain: {statistics.geometric_mean(row[0] for row in rows):.2f}")


if __name__ == "__main__":
    main()
