"""The `weft` command."""

import os
from typing import Any

from harness import COMMAND, OLDEST_TARGET, SUBJECT, Case, Outcome


class CommandTest(Case):
    def weft(self, *words: Any, status: int = 0, **settings: Any) -> Outcome:
        return self.finish(self.start([COMMAND, *words], settings), status)

    def test_help_and_bad_usage(self) -> None:
        self.assertRegex(self.weft("--help").output, r"(?s)info.*cache.*bundle")
        self.assertIn("-- PROGRAM", self.weft("bundle", "--help").output)
        self.assertRegex(self.weft("--version").output, r"^\d+\.\d+\.\d+\n")
        for words in (
            *("", "dance", "cache", "info -- x", "cache prune --max-mb -1"),
            *("bundle -- true", "bundle -o x", "bundle -o x --", "bundle -o x true"),
        ):
            self.assertIn("--help", self.weft(*words.split(), status=2).errors, words)

    def test_info_says_what_there_is(self) -> None:
        self.subject("sum", 100)
        output = self.weft("info", WEFT_THREADS=7, WEFT_TARGET=OLDEST_TARGET).output
        for row in (
            r"threads +7",
            f"target +{OLDEST_TARGET}",
            r"compiler +LLVM \d+",
            r"cache .*1 entry",
        ):
            self.assertRegex(output, f"(?m)^{row}")
        self.assertRegex(output, r"(?m)^gpus +(none: .*CUDA|NVIDIA|Tesla|Quadro)")
        self.assertRegex(output, r"(?m)^nvrtc +(none: .*CUDA|\d+\.\d+, for sm_)")

    def test_info_says_why_there_is_not(self) -> None:
        self.cache.mkdir()
        self.cache.chmod(0o777)
        output = self.weft("info", LD_LIBRARY_PATH=self.installation(compiler=False)).output
        self.assertRegex(output, r"(?m)^compiler +none: .*libweft_llvm\.so")
        self.assertRegex(output, r"(?m)^cache +none: .*other users can write")
        self.assertIn("WEFT_THREADS", self.weft("info", status=1, WEFT_THREADS="x").errors)
        self.assertIn("other users", self.weft("cache", "list", status=1).errors)

    def test_list_verify_prune_and_clear(self) -> None:
        self.assertEqual(self.weft("cache", "list").output, "0 entries, 0 KiB\n")
        self.subject("sum", 1, "sum", 10, "sum", 100)
        (self.cache / "notes.txt").touch()
        entries = self.entries()
        for age, entry in enumerate(entries):
            os.utime(entry, (0, 1000 - age))
        self.assertIn("; 0 damaged", self.weft("cache", "verify").output)
        listed = [line.split()[-1] for line in self.weft("cache", "list").output.splitlines()]
        self.assertEqual(listed[:-1], [entry.name for entry in reversed(entries)])

        entries[0].write_bytes(entries[1].read_bytes())
        self.assertIn(f"damaged: {entries[0].name}", self.weft("cache", "verify", status=1).output)
        self.weft("cache", "prune")
        self.assertEqual(self.entries(), entries[1:])
        self.weft("cache", "prune", "--max-mb", 0)
        self.assertEqual(self.entries(), [])

        self.subject("sum", 1)
        self.assertIn("removed 1 entry", self.weft("cache", "clear").output)
        self.assertEqual(self.entries(), [])
        self.assertTrue((self.cache / "notes.txt").exists())

    def test_bundle_records_a_program_and_its_children(self) -> None:
        script = '"$0" sum 100 & "$0" global; wait'
        targets = ("--target", OLDEST_TARGET, "native")
        recorded = self.weft(
            "bundle", "-o", "all.weft", *targets, "--", "sh", "-c", script, SUBJECT
        )
        self.assertEqual(recorded["sum"], 300)
        alone = {"WEFT_BUNDLE": "all.weft", "WEFT_COMPILE": 0, "WEFT_CACHE_MAX_MB": 0}
        for target in targets[1:]:
            outcome = self.subject("sum", 2, "global", WEFT_TARGET=target, **alone)
            self.assertEqual((outcome["sum"], outcome["at_exit"]), (6, 499_999_500_000))

    def test_bundle_writes_nothing_when_it_fails(self) -> None:
        other = f"LD_LIBRARY_PATH={self.installation(other_build=True)}"
        for words, status, cause in (
            (["--", "sh", "-c", "exit 7"], 7, "status 7"),
            (["--", "sh", "-c", "kill -TERM $$"], 143, "status 143"),
            (["--", "./missing"], 127, "No such file"),
            (["--", "true"], 1, "ran no kernel"),
            (["--", "env", other, SUBJECT, "sum", 1], 1, "another build"),
            (["--target", "z80", "--", "touch", "x.weft"], 1, "not a target"),
        ):
            self.assertIn(cause, self.weft("bundle", "-o", "x.weft", *words, status=status).errors)
        self.weft("bundle", "-o", "no/x.weft", "--", "touch", "x.weft", status=1)
        self.assertFalse((self.folder / "x.weft").exists())
