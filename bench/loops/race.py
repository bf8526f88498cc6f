"""Races whole programs in NumPy, Numba, JAX, C++ by hand, and Weft with plain and staged loops.

Neither making the inputs nor the peers' compiling is timed. Weft's plain loops are timed in a fresh
process with a warm disk cache, with their planning and loading. Its staged loops, and those by
hand, are timed on a second run in one process, and "first" is of the staged loops' first.
"""

import argparse
import math
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from catalog import PROGRAMS
from inputs import weighted

PEERS = {"numba": "Numba", "jax": "JAX", "by_hand": "by hand"}
FORMS = {"numba": ["numba", "numba-parallel"], "jax": ["jax", "jax-whole-loops"]}
WEFT = ("plain", "stepwise", "staged")
MOST_SECONDS = 1  # a side that takes longer gets one turn
TOLERANCE = 1e-9  # of the sum of the magnitudes of the check's terms


class Side(NamedTuple):
    column: str  # which shows the best of its sides
    run: Callable[[str, int, int], list[float]]  # gives seconds, the check value and any counts


class Row(NamedTuple):
    label: str
    seconds: dict[str, float]

    def ratio(self, above: str, below: str) -> float:
        return self.seconds[above] / self.seconds[below]

    def lead(self) -> float:
        """Of the staged loops over the fastest peer."""
        return min(
            self.ratio(peer, "staged") for peer in ("NumPy", "Numba", "JAX") if peer in self.seconds
        )


def execute(binary: Path, form: list[str], name: str, n: int, steps: int) -> list[float]:
    output = subprocess.check_output([str(binary), name, *form, str(n), str(steps)], text=True)
    return [float(word) for word in output.split()]


def ask(peer: subprocess.Popen[str], name: str, n: int, steps: int) -> list[float]:
    assert peer.stdin and peer.stdout
    print(name, n, steps, file=peer.stdin, flush=True)
    answer = peer.stdout.readline()
    if not answer:
        sys.exit(f"{name}: {peer.args!r} ended")
    return [float(word) for word in answer.split()]


def start_sides(weft: Path, peers: list[str], processes: ExitStack) -> dict[str, Side]:
    sides = {}
    for peer in peers:
        for form in FORMS.get(peer, []):
            command = [sys.executable, str(Path(__file__).with_name("peer.py")), form]
            child = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            sides[form] = Side(PEERS[peer], partial(ask, processes.enter_context(child)))
    if "by_hand" in peers:
        by_hand = weft.with_name("weft_bench_loops_by_hand")
        sides["by_hand"] = Side(PEERS["by_hand"], partial(execute, by_hand, ["plain"]))
    for form in WEFT:
        sides[form] = Side(form, partial(execute, weft, [form]))
    return sides


def race(name: str, size: str, sides: dict[str, Side], rounds: int) -> Row:
    """Prints a row of the table."""
    program = PROGRAMS[name]
    n, steps = getattr(program, size)
    inputs, racing = program.inputs(n), dict(sides)
    best = dict.fromkeys(["NumPy", *(side.column for side in sides.values()), "first"], math.inf)
    for turn in range(rounds):
        if turn == 0 or best["NumPy"] < MOST_SECONDS:
            arguments = [each.copy() for each in inputs]
            start = time.perf_counter()
            result = program.run(steps, *arguments)
            best["NumPy"] = min(best["NumPy"], time.perf_counter() - start)
        terms = weighted(result)
        expected, allowed = terms.sum(), TOLERANCE * np.abs(terms).sum()
        time.sleep(0.1)  # OpenBLAS's threads spin for a while after a call
        taken = {}
        # Whoever follows finds the pages that the one before has freed, so the order alternates.
        for form, side in reversed(racing.items()) if turn % 2 else racing.items():
            if answer := side.run(name, n, steps):
                taken[form], check = answer[:2]
                if not abs(check - expected) <= allowed:
                    sys.exit(f"{name}, {size}, {form}: the check is {check}, not {expected}")
                best[side.column] = min(best[side.column], taken[form])
                if form == "staged":
                    best["first"] = min(best["first"], answer[4])
        # Weft's first turn fills the disk cache. A peer that is far behind NumPy, or behind its own
        # other form, has had its turn.
        racing = {
            form: sides[form]
            for form in sides
            if (form in WEFT and (turn == 0 or best[form] < MOST_SECONDS))
            or taken.get(form, math.inf) < 3 * min(best["NumPy"], best[sides[form].column])
        }
    row = Row(f"{name}, {size}", best)
    cells = [
        name,
        size,
        *(f"{1000 * seconds:.{2 if seconds < 0.01 else 1}f}" for seconds in best.values()),
    ]
    cells += [f"{row.lead():.2f}"]
    print("|", " | ".join(cells), "|", flush=True)
    return row


def summarize(rows: list[Row]) -> None:
    ratios: dict[str, Callable[[Row], float]] = {
        "fastest peer / staged": Row.lead,
        "NumPy / staged": lambda row: row.ratio("NumPy", "staged"),
        "NumPy / plain": lambda row: row.ratio("NumPy", "plain"),
        "plain / stepwise": lambda row: row.ratio("plain", "stepwise"),
    }
    if "by hand" in rows[0].seconds:
        ratios["staged / by hand"] = lambda row: row.ratio("staged", "by hand")
    print("\n| ratio | geometric mean | least | greatest |\n|---|--:|---|---|")
    for name, ratio in ratios.items():
        ends = (
            f"{ratio(row):.2f} ({row.label})"
            for row in (min(rows, key=ratio), max(rows, key=ratio))
        )
        print(f"| {name} | {geometric_mean(map(ratio, rows)):.2f} | {' | '.join(ends)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft", type=Path, help="weft_bench_loops; the one by hand lies beside it")
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help="default: all")
    parser.add_argument("--size", choices=["small", "large"], help="default: both")
    parser.add_argument("--rounds", type=int, default=4, help="each time is the best of this many")
    parser.add_argument("--peer", action="append", choices=["numpy", *PEERS], help="default: all")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.programs if name not in PROGRAMS]:
        parser.error(f"no program is called {unknown[0]}; there are {', '.join(PROGRAMS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    peers = [peer for peer in PEERS if not options.peer or peer in options.peer]
    columns = ["NumPy", *(PEERS[peer] for peer in peers), *WEFT, "first", "fastest peer / staged"]
    print(f"| program (ms) | size | {' | '.join(columns)} |\n|---|---|{'--:|' * len(columns)}")
    with ExitStack() as processes:
        sides = start_sides(options.weft.resolve(), peers, processes)
        rows = [
            race(name, size, sides, options.rounds)
            for name in options.programs or PROGRAMS
            for size in ([options.size] if options.size else ["small", "large"])
        ]
    summarize(rows)


if __name__ == "__main__":
    main()
