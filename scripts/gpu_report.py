#!/usr/bin/env python3
"""Runs Weft's tests and benchmark on this machine's GPU, and writes report.md and logs.txt.

scripts/gpu-archive puts this at the top of its archive, as `run`.
"""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTS = str(HERE / "bin/weft_tests")
SHAPES = str(HERE / "bin/weft_gpu_shapes")
LOOPS = str(HERE / "bin/weft_bench_loops")
LOOP_SIZES = {"heat_2d": (2000, 2000), "heat_3d": (200, 1000)}
# The seconds that each part may take.
LIMITS = {"tests": 150, "sanitizer": 90, "shapes": 90, "bench": 240, "loops": 60}


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: str
    seconds: float
    output: str


class Runner:
    def __init__(self, scratch: str, scale: float, only: str) -> None:
        self.outcomes: list[Outcome] = []
        self.scratch = Path(scratch)
        self.only = only
        self.peer_environment = os.environ | {"WEFT_BENCH_SCALE": str(scale)}
        libraries = filter(None, [os.environ.get("LD_LIBRARY_PATH"), str(HERE / "lib")])
        self.environment = self.peer_environment | {
            "LD_LIBRARY_PATH": ":".join(libraries),
            "WEFT_DEVICE": os.environ.get("WEFT_DEVICE", "cuda"),
            "WEFT_TESTS_DIR": str(HERE / "tests"),
            "WEFT_CACHE_DIR": scratch,
            "WEFT_TEST_CACHE_DIR": scratch,
        }

    def run(self, name: str, command: list[str], deadline: float) -> str:
        """Gives what the command printed, also if the deadline ended it."""
        if not re.search(self.only, name):
            return ""
        start = time.monotonic()
        with subprocess.Popen(
            command,
            env=self.peer_environment if command[0] == sys.executable else self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=max(deadline - start, 0))[0]
                verdict = "passed" if process.returncode == 0 else "FAILED"
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                output, verdict = process.communicate()[0], "OUT OF TIME"
        self.outcomes.append(Outcome(name, verdict, time.monotonic() - start, output))
        print(f"{name}: {verdict}", file=sys.stderr)
        return output

    def run_together(self, commands: dict[str, list[str]], deadline: float) -> None:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(lambda name: self.run(name, commands[name], deadline), commands))


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def tests_in(folder: str) -> list[str]:
    return [TESTS, f"--source-file=*/tests/{folder}/*"]


def run_tests(runner: Runner, deadline: float) -> str:
    folders = "cuda", "engine", "io", "transforms", "loops", "export"
    commands = {f"tests {folder}": tests_in(folder) for folder in folders}
    commands["tests toolbox"] = [TESTS, "-tc=toolbox: *,complex*,statistics*,segments*"]
    commands["tests shapes"] = ["env", "WEFT_BENCH_SCALE=1.03", SHAPES, "--check"]
    commands["tests fuzzer"] = ["env", "WEFT_FUZZ_SEEDS=0:40", TESTS, "-tc=random programs*"]
    commands |= {f"example {path.name}": [str(path)] for path in (HERE / "examples").iterdir()}
    # Compiling is most of the NumPy suite's time, so it is split by the operations' first letters.
    letters = [
        [f"{letter}*" for letter in group] for group in "a b c de fgh i jkl m no pq r s".split()
    ]
    for group in letters:
        commands[f"tests numpy {','.join(group)}"] = [*tests_in("numpy"), f"-sc={','.join(group)}"]
    rest = ",".join(pattern for group in letters for pattern in group)
    commands["tests numpy, the rest"] = [*tests_in("numpy"), f"-sce={rest}"]
    runner.run_together(commands, deadline)
    return ""


def from_toolkit(program: str) -> str | None:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    return shutil.which(program, path=f"{os.environ['PATH']}:{toolkit}/bin")


def run_sanitizer(runner: Runner, deadline: float) -> str:
    sanitizer = from_toolkit("compute-sanitizer")
    if sanitizer is None:
        return "compute-sanitizer is not installed, so that part was skipped."
    # The other CUDA tests make calls that are meant to fail, which the sanitizer would report.
    sample = [TESTS, "--source-file=*/tests/cuda/*", "--source-file-exclude=*/devices.cpp"]
    start = ["env", "WEFT_GUARD=back", sanitizer, "--error-exitcode", "1", "--tool"]
    commands = {
        f"sanitizer {tool}": [*start, tool, *sample]
        for tool in ("memcheck", "racecheck", "synccheck")
    }
    runner.run_together(commands, deadline)
    return ""


def times_in(output: str) -> dict[str, dict[str, float]]:
    """The warm milliseconds, by workload and then by side."""
    times: dict[str, dict[str, float]] = {}
    for side, workload, warm in re.findall(r"^(\w+) (\w+) ([\d.e+-]+) [\d.e+-]+$", output, re.M):
        times.setdefault(workload, {})[side] = float(warm)
    return times


def cells(row: dict[str, float], sides: Iterable[str]) -> list[str]:
    return [f"{row[side]:.4g}" if side in row else "-" for side in sides]


def timed(runner: Runner, header: list[str], rows: list[list[str]]) -> str:
    scale = runner.environment["WEFT_BENCH_SCALE"]
    title = f"Median milliseconds, with the wait for the result, at {scale} times the CPU's sizes."
    return f"{title}\n\n{table(header, rows)}"


def run_shapes(runner: Runner, deadline: float) -> str:
    output = ""
    if (nvcc := from_toolkit("nvcc")) and not is_simulated():
        cub, source = str(runner.scratch / "cub"), str(HERE / "bench/cub.cu")
        options = ["-std=c++20", "-O2", "-arch=native", f"-I{HERE}"]
        runner.run("shapes nvcc", [nvcc, *options, source, "-o", cub], deadline)
        output = runner.run("shapes cub", [cub], deadline)
    output += runner.run("shapes weft", [SHAPES], deadline)

    times = times_in(output)
    traffic = {case: int(count) for case, count in re.findall(r"^bytes (\w+) (\d+)$", output, re.M)}
    ceiling = traffic["copy"] / times["copy"]["cub"] if "copy" in times else None
    rows = []
    for case, row in sorted(times.items()):
        is_known = ceiling and "weft" in row and case in traffic
        share = f"{traffic[case] / row['weft'] / (ceiling or 1):.0%}" if is_known else "-"
        rows.append([case, *cells(row, ["weft", "cub"]), share])
    return timed(runner, ["case", "weft", "cub", "weft ÷ copy, in bandwidth"], rows)


def run_bench(runner: Runner, deadline: float) -> str:
    sides = {"weft": [str(HERE / "bin/weft_bench")]}
    for peer in filter(find_spec, ("cupy", "jax", "torch")):
        sides[peer] = [sys.executable, str(HERE / "bench/gpu_peers.py"), peer]
    output = ""
    for done, (side, command) in enumerate(sides.items()):
        share = (deadline - time.monotonic()) / (len(sides) - done)
        output += runner.run(f"bench {side}", command, time.monotonic() + share)
    rows = [[workload, *cells(row, sides)] for workload, row in times_in(output).items()]
    return timed(runner, ["workload", *sides], rows)


def run_loops(runner: Runner, deadline: float) -> str:
    """Staged loops, whose steps are replayed as graphs, beside the same programs step by step."""
    shrink = 0.05 if is_simulated() else 1
    rows = []
    for program, (n, steps) in LOOP_SIZES.items():
        row = [program]
        for form in ("staged", "plain"):
            command = [LOOPS, program, form, str(int(n * shrink)), str(int(steps * shrink))]
            output = runner.run(f"loops {program} {form}", command, deadline)
            row.append(first[0] if (first := re.match(r"[\d.e+-]+", output)) else "-")
        rows.append(row)
    return f"Seconds.\n\n{table(['program', 'staged', 'plain'], rows)}"


def is_simulated() -> bool:
    return "WEFT_SIMULATOR_CACHE" in os.environ


def describe_machine() -> str:
    if is_simulated():
        return "Run on the simulator. No time here says anything about a GPU."
    if shutil.which("nvidia-smi") is None:
        return "nvidia-smi is not installed, so the GPU is unknown."
    query = ["nvidia-smi", "--query-gpu=name,driver_version,memory.total", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True, check=False).stdout.strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(LIMITS)}")
    parser.add_argument("--out", type=Path, default=Path(), help="where to write the two files")
    parser.add_argument("--only", default="", help="run the commands whose names match this regex")
    parser.add_argument("--scale", type=float, default=16, help="of the benchmark (default 16)")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(LIMITS):
        parser.error(f"no part is named {', '.join(sorted(unknown))}")
    options.out.mkdir(parents=True, exist_ok=True)

    parts = {
        "tests": run_tests,
        "sanitizer": run_sanitizer,
        "shapes": run_shapes,
        "bench": run_bench,
        "loops": run_loops,
    }
    sections = [f"# Weft {(HERE / 'version.txt').read_text().strip()} on a GPU", describe_machine()]
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(scratch, options.scale, options.only)
        for part in options.parts or LIMITS:
            sections.append(parts[part](runner, time.monotonic() + LIMITS[part]))

    outcomes = runner.outcomes
    rows = [[f"`{each.name}`", each.verdict, f"{each.seconds:.0f}"] for each in outcomes]
    report = "\n\n".join([*filter(None, sections), table(["command", "outcome", "seconds"], rows)])
    (options.out / "report.md").write_text(report + "\n")
    (options.out / "logs.txt").write_text("".join(f"== {o.name}\n{o.output}\n" for o in outcomes))
    print(report)
    sys.exit(0 if outcomes and all(each.verdict == "passed" for each in outcomes) else 1)


if __name__ == "__main__":
    main()
