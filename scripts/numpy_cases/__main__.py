"""Gathers the cases of every topic into one file."""

from pathlib import Path

import numpy as np

from . import creation, elementwise, indexing, movement, reductions, updates
from .notation import sample_lines

DESTINATION = Path(__file__).parents[2] / "tests" / "numpy" / "cases.txt"
TOPICS = (creation, elementwise, reductions, movement, indexing, updates)


def main() -> None:
    with np.errstate(all="ignore"):
        cases = list(dict.fromkeys(line for topic in TOPICS for line in topic.cases()))
    header = f"# Written by scripts/numpy_cases with NumPy {np.__version__}. Do not edit."
    DESTINATION.write_text("\n".join([header, *sample_lines(), *cases, ""]))
    print(f"{len(cases)} cases, {DESTINATION.stat().st_size // 1024} KiB, in {DESTINATION}")


if __name__ == "__main__":
    main()
