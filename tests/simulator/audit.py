"""Flags the kernels of the sweep of shapes that could not be fast on an H100. It needs no GPU.

The simulator counts each launch's accesses to memory, and the real NVRTC gives its registers,
shared memory and spills. docs/cuda.md has the rules.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

MULTIPROCESSORS, BLOCK_THREADS = 132, 256
REGISTERS, SHARED_BYTES = 65536, 227 * 1024  # of one multiprocessor
MOST_LINES = 16  # that a warp's read touches, in the mean. With one for each thread it is 32
MOST_TRAFFIC = 1.5
LEAST_BYTES = 16_000_000  # of a case's inputs and result, for it to be judged
LEAST_SHARE = 0.25  # of a case's traffic, for a launch's grid and reads to be judged

# Where the method must move more than the inputs and the result: how many times as much, and why.
NEEDS = {
    r"sort(_nx50000)?": (4.5, "a count, and a pass for each of a key's four bytes"),
    r"sort_float64": (8.5, "the same for eight bytes"),
    r"argsort": (7, "the same, with eight bytes of position beside each key"),
    r"select_.*": (1.6, "the result's length is counted in a pass of its own"),
    r"set": (3, "one pass finds each element's last update, in a table of 8-byte numbers"),
    r"add_at": (1.3, "the target is copied, and then updated"),
    r"add_rows_deterministic": (1.6, "the rows of updates are brought into order"),
    r"add_at_deterministic": (6, "the updates are radix sorted"),
    r"convolve": (2, "the padded input is stored"),
    r"newton": (2.5, "a loop's first state is stored"),
}
# Their indices are random, so that no order of the threads would coalesce their reads.
RANDOM = r"gather|set|add_at.*"
# A row stays in one block so that it is read once, and these have 128 rows at 16 MiB.
FEW_ROWS = r"softmax_nx32768"


@dataclass(frozen=True)
class Resources:
    registers: int
    shared_bytes: int
    spilled_bytes: int

    def blocks_at_once(self) -> int:
        """On one multiprocessor."""
        by_registers = REGISTERS // (BLOCK_THREADS * max(self.registers, 1))
        return min(by_registers, SHARED_BYTES // (self.shared_bytes + 1024))


@dataclass(frozen=True)
class Launch:
    source: str
    entry: str
    blocks: int
    moved: int
    reads: int
    lines: int


@dataclass
class Case:
    name: str
    launches: list[Launch] = field(default_factory=list)
    moved: int = 0
    least: int = 0

    def traffic(self) -> float:
        needs = (x for pattern, (x, _) in NEEDS.items() if re.fullmatch(pattern, self.name))
        return self.moved / (self.least * next(needs, 1))


def cases_in(output: str) -> Iterator[Case]:
    case = Case("")
    for kind, *words in map(str.split, output.splitlines()):
        if kind == "case":
            case = Case(words[0])
        elif kind == "launch":
            case.launches.append(Launch(words[0], words[1], *map(int, words[2:])))
            case.moved += case.launches[-1].moved
        elif kind == "copy":
            case.moved += int(words[0])
        else:
            case.least = int(words[1])
            yield case
            case = Case("")


def resources_in(log: str, entry: str) -> Resources:
    """From what ptxas prints."""
    part = log.split(f"Compiling entry function '{entry}'")[1].split("Compiling entry")[0]

    def number(unit: str) -> int:
        return max(map(int, re.findall(rf"(\d+) {unit}", part)), default=0)

    return Resources(number("registers"), number("bytes smem"), number("bytes spill stores"))


def faults_of(case: Case, resources: list[Resources]) -> Iterator[str]:
    if case.least < LEAST_BYTES:
        return
    if case.traffic() > MOST_TRAFFIC:
        yield f"moves {case.traffic():.2f} times the bytes that it must"
    for launch, uses in zip(case.launches, resources, strict=True):
        if uses.spilled_bytes > 0:
            yield f"{launch.entry} spills {uses.spilled_bytes} bytes"
        if launch.moved < LEAST_SHARE * case.moved:
            continue
        if launch.blocks < MULTIPROCESSORS and not re.fullmatch(FEW_ROWS, case.name):
            yield f"{launch.entry} has only {launch.blocks} blocks"
        if uses.blocks_at_once() < 2:
            yield f"{launch.entry} leaves a multiprocessor no room for a second block"
        if launch.lines > MOST_LINES * launch.reads and not re.fullmatch(RANDOM, case.name):
            yield f"{launch.entry} touches {launch.lines / launch.reads:.0f} lines in a read"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "cases", nargs="?", default="^(?!to_host|slow_)", help="a regex of their names"
    )
    parser.add_argument("--flags", nargs="+", help="succeed only if each of these is in some flag")
    parser.add_argument("--scale", default="0.25", help="of the sweep: 16 MiB by default")
    options = parser.parse_args()
    tests = options.build / "tests"
    folder = tests / f"simulator/audit-{os.getpid()}"
    folder.mkdir()
    sweep = [tests / "cuda-simulate", options.build / "bench/weft_gpu_shapes", "--once"]
    settings = {"WEFT_SIMULATOR_TRAFFIC": str(folder), "WEFT_BENCH_SCALE": options.scale}
    output = subprocess.check_output([*sweep, options.cases], env=os.environ | settings, text=True)
    compiler = subprocess.run([tests / "simulator/weft_check_cubins", folder, "90"], check=False)
    if compiler.returncode not in (0, 1):  # a spill is reported below
        sys.exit(compiler.returncode)

    cases, flagged = list(cases_in(output)), []
    for case in cases:
        logs = [next(folder.glob(f"{x.source}.sm_90*")).read_text() for x in case.launches]
        uses = [resources_in(log, x.entry) for log, x in zip(logs, case.launches, strict=True)]
        faults = list(faults_of(case, uses))
        flagged += faults
        print(
            f"{case.name:28} {len(case.launches):2} launches {case.traffic():5.2f}",
            *faults,
            sep="; ",
        )
    shutil.rmtree(folder)
    print(f"{len(flagged)} flags in {len(cases)} cases")
    if options.flags:
        sys.exit(0 if all(words in " ".join(flagged) for words in options.flags) else 1)
    sys.exit(0 if cases and not flagged else 1)


if __name__ == "__main__":
    main()
