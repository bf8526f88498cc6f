"""Gathers the manual's C++ into one source file, and what the guide says it prints into another.

Usage: extract.py SOURCE OUTPUT PAGE...

A page becomes a function, whose blocks may use the names in context.hpp. The guide's also see those
before them. The last column of spellings.md holds expressions.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def fenced(page: Path, language: str) -> Iterator[tuple[int, str]]:
    text = page.read_text()
    for block in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        yield text.count("\n", 0, block.start(1)) + 1, block[1]


def spellings(page: Path) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(page.read_text().splitlines(), 1):
        if line.startswith("|"):
            for code in re.findall("`(.*?)`", line.split("|")[-2]):
                yield number, f"static_cast<void>({code});\n"


def translate(page: Path) -> str:
    programs, body = [], []
    for line, code in spellings(page) if page.stem == "spellings" else fenced(page, "cpp"):
        placed = f'#line {line} "{page}"\n' + re.sub("^#include.*", "", code, flags=re.MULTILINE)
        if "int main(" in code:
            programs.append(f"namespace line_{line} {{\n{placed}}}\n")
        else:
            body.append(placed if page.stem == "guide" else f"{{\n{placed}}}\n")
    function = f"void run() {{\n{''.join(body)}}}\n"
    name = page.stem.replace("-", "_")
    return f"namespace weft::manual::{name}_md {{\n{''.join(programs)}{function}}}\n"


def main() -> None:
    source, output, *pages = map(Path, sys.argv[1:])
    code = "".join(map(translate, pages))
    entry = "int main() { weft::manual::guide_md::run(); }\n"
    source.write_text(f'#include "tests/manual/context.hpp"\n{code}{entry}')
    guide = next(page for page in pages if page.stem == "guide")
    output.write_text("".join(text for _, text in fenced(guide, "text")))


if __name__ == "__main__":
    main()
