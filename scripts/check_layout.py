"""Checks that includes point one way, and that no folder has too many files.

Usage: check_layout.py [ROOT]

Inside each folder, its subfolders and its modules (a header and the source of that name) may form
no cycle. Only the modules of one folder of a code generator may, since they recurse over a kernel.
"""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

LAYERS = ("include", "target", "ir", "codegen", "runtime", "engine", "sharded")
RECURSIVE = ("codegen/llvm/builder", "codegen/llvm/loops", "codegen/cuda/loops")
# Pairs of a folder and what it must not include, though that would make no cycle.
APART = (("engine/backend", "engine/graph"),)
MOST_FILES = 30


def includes(root: Path) -> Iterator[tuple[Path, Path]]:
    for layer in LAYERS:
        for file in sorted((root / layer).rglob("*.[ch]pp")):
            for quoted, public in re.findall(r'#include (?:"(.*)"|<(weft/.*)>)', file.read_text()):
                yield file.relative_to(root), Path(quoted or f"include/{public}")


def faults(root: Path) -> Iterator[str]:
    graphs: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for file, header in includes(root):
        if any(file.is_relative_to(a) and header.is_relative_to(b) for a, b in APART):
            yield f"{file} includes {header}"
        user, used = file.with_suffix("").parts, header.with_suffix("").parts
        for depth, (a, b) in enumerate(zip(user, used, strict=False)):
            if a != b:
                graphs["/".join(user[:depth])][a].add(b)
                break
    for folder, graph in graphs.items():
        try:
            graphlib.TopologicalSorter({} if folder in RECURSIVE else graph).prepare()
        except graphlib.CycleError as error:
            yield f"a cycle in {folder or '.'}: {' includes '.join(reversed(error.args[1]))}"

    tops = (*LAYERS, "tests", "examples", "bench")
    files = Counter(file.parent for top in tops for file in (root / top).rglob("*.[ch]pp"))
    for parent, count in files.items():
        if count > MOST_FILES:
            yield f"{parent.relative_to(root)} has {count} files"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1] if sys.argv[1:] else "."))) or None)
