"""Runs programs that use Weft, each test in a folder and with a cache of its own."""

import os
import platform
import shutil
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["WEFT_TEST_BUILD"])
LIBRARIES = BUILD / "lib"
SUBJECT = BUILD / "tests" / "subject"
PLUGIN = BUILD / "tests" / "libplugin.so"
COMMAND = BUILD / "bin" / "weft"
EMULATOR = os.environ.get("WEFT_TEST_EMULATOR", "").split()
IS_X86 = os.environ.get("WEFT_TEST_PROCESSOR", platform.machine()) == "x86_64"
OLDEST_TARGET, FOREIGN_TARGET = ("x86-64-v2", "aarch64") if IS_X86 else ("aarch64", "x86-64-v2")

with_several_targets = unittest.skipUnless(IS_X86, "this processor has one target")

Settings = dict[str, str | Path | None]


@dataclass
class Outcome:
    status: int
    output: str
    errors: str

    @property
    def lines(self) -> dict[str, str]:
        return dict(line.split(" ", 1) for line in self.output.splitlines())

    def __getitem__(self, name: str) -> int:
        return int(self.lines[name])


def results(outcome: Outcome) -> dict[str, str]:
    """What a sweep printed."""
    return {name: value for name, value in outcome.lines.items() if ":" in name}


def build_hash() -> bytes:
    return (BUILD / "generated/codegen/build_hash.hpp").read_bytes().split(b'"')[1]


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="weft-test-")))
        self.cache = self.folder / "cache"

    def start(
        self, words: list[Any], settings: Settings | None = None, **options: Any
    ) -> subprocess.Popen[str]:
        """A setting of None is unset."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("WEFT_")}
        merged = {**inherited, "WEFT_CACHE_DIR": self.cache, **(settings or {})}
        return subprocess.Popen(
            [*(EMULATOR if words[0] in (SUBJECT, COMMAND) else []), *map(str, words)],
            env={name: str(value) for name, value in merged.items() if value is not None},
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def finish(self, process: subprocess.Popen[str], status: int = 0) -> Outcome:
        output, errors = process.communicate()
        self.assertEqual(process.returncode, status, errors)
        return Outcome(process.returncode, output, errors)

    def subject(self, *steps: Any, **settings: Any) -> Outcome:
        return self.finish(self.start([SUBJECT, *steps], settings))

    def refusal(self, *steps: Any, **settings: Any) -> str:
        """The error that the subject catches, as "Type: message"."""
        return self.finish(self.start([SUBJECT, *steps], settings), status=3).errors

    def entries(self) -> list[Path]:
        return sorted(self.cache.glob("*.kernel*"))

    def installation(self, *, compiler: bool = True, other_build: bool = False) -> Path:
        """A copy of the libraries, for LD_LIBRARY_PATH. Another build differs in its hash."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for source in [*LIBRARIES.glob("libweft.so*"), LIBRARIES / "libweft_llvm.so"]:
            if source.is_symlink():
                shutil.copy(source, folder, follow_symlinks=False)
            elif compiler or "llvm" not in source.name:
                data = source.read_bytes()
                if other_build:
                    self.assertEqual(data.count(build_hash()), 1)
                    data = data.replace(build_hash(), b"upgraded" + build_hash()[8:])
                (folder / source.name).write_bytes(data)
        return folder
