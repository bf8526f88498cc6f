"""scripts/check_layout.py, on this tree and on some that are wrong."""

import subprocess
import sys
from pathlib import Path

from harness import Case

ROOT = Path(__file__).resolve().parents[2]


def complaints(root: Path) -> str:
    words = [sys.executable, ROOT / "scripts/check_layout.py", root]
    outcome = subprocess.run(words, capture_output=True, text=True, check=False)
    assert (outcome.returncode != 0) == bool(outcome.stderr)
    return outcome.stderr


class LayoutTest(Case):
    def test_the_sources_are_in_layers(self) -> None:
        self.assertEqual(complaints(ROOT), "")

    def test_each_kind_of_fault_is_named(self) -> None:
        files = {
            "ir/a.cpp": "ir/b.hpp",
            "ir/b.cpp": "ir/a.hpp",
            "runtime/x/a.cpp": "runtime/y/b.hpp",
            "runtime/y/c.cpp": "runtime/x/d.hpp",
            "engine/backend/a.cpp": "engine/graph/node.hpp",
            **{f"tests/{number}.cpp": "" for number in range(31)},
        }
        for name, header in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(f'#include "{header}"')
        for fault in ("cycle in ir", "cycle in runtime", "includes engine/graph", "has 31 files"):
            self.assertIn(fault, complaints(self.folder))
