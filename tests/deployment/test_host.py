"""Life inside another program, and what Weft shows of its work."""

import json
import os
import re
import sys
import unittest
from pathlib import Path

from harness import PLUGIN, SUBJECT, Case

OTHER_LLVMS = sorted({p.resolve() for p in Path("/usr/lib").glob("llvm-*/lib/libLLVM*.so*")})

USE_PLUGIN = """
import _ctypes, ctypes, sys
for count in (1_000_000, 10):
    plugin = ctypes.CDLL(sys.argv[1])
    plugin.sum_of_squares.restype = ctypes.c_int64
    assert plugin.sum_of_squares(ctypes.c_int64(count)) == sum(k * k for k in range(count))
    _ctypes.dlclose(plugin._handle)
"""

USE_LLVM = """
import ctypes, sys
llvm = ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)
llvm.LLVMInitializeX86TargetInfo()
llvm.LLVMModuleCreateWithName.restype = ctypes.c_void_p
llvm.LLVMPrintModuleToString.restype = ctypes.c_char_p
module = ctypes.c_void_p(llvm.LLVMModuleCreateWithName(b"host"))
assert b"host" in llvm.LLVMPrintModuleToString(module)
"""


class HostTest(Case):
    def test_nothing_happens_before_the_first_use(self) -> None:
        outcome = self.subject(WEFT_THREADS="plenty", WEFT_TRACE="t.json", WEFT_BUNDLE="missing")
        self.assertEqual((outcome["llvm"], outcome["workers"], outcome.errors), (0, 0, ""))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_no_signal_handler_is_set_and_no_code_is_writable(self) -> None:
        outcome = self.subject("sum", 1_000_000)
        self.assertEqual((outcome["new_handlers"], outcome["writable_code"]), (0, 0))

    def test_a_global_array_is_evaluated_and_freed_at_exit(self) -> None:
        self.assertEqual(self.subject("global", WEFT_THREADS=3)["at_exit"], 499_999_500_000)

    def test_an_affinity_mask_limits_the_threads(self) -> None:
        core = min(os.sched_getaffinity(0))
        for threads, most in ((None, 0), ("3", 2)):
            process = self.start(
                [SUBJECT, "sum", 4_000_000],
                {"WEFT_THREADS": threads},
                preexec_fn=lambda: os.sched_setaffinity(0, {core}),
            )
            self.assertEqual(self.finish(process)["workers"], most)

    def test_the_library_can_be_opened_closed_and_opened_again(self) -> None:
        self.finish(self.start([sys.executable, "-c", USE_PLUGIN, PLUGIN], {"WEFT_THREADS": "3"}))
        self.assertEqual(len(self.entries()), 2)

    @unittest.skipUnless(OTHER_LLVMS, "no shared LLVM is installed")
    def test_the_host_may_have_loaded_another_llvm_globally(self) -> None:
        for llvm in OTHER_LLVMS:
            words = [sys.executable, "-c", USE_LLVM + USE_PLUGIN + USE_LLVM, PLUGIN, llvm]
            self.finish(self.start(words, {"WEFT_CACHE_MAX_MB": "0"}))


class SeeingTest(Case):
    def test_a_dump_has_each_stage_even_of_a_cached_kernel(self) -> None:
        self.subject("sum", 100)
        self.subject("sum", 100, WEFT_DUMP="dump")
        [entry] = self.entries()
        for suffix, text in {".kernel": "reduce add", ".ll": "define", ".s": "ret"}.items():
            self.assertIn(text, (self.folder / "dump" / (entry.stem + suffix)).read_text())

    def test_a_dump_has_the_graph_after_each_pass_as_the_manual_shows(self) -> None:
        self.subject("worked_example", WEFT_DUMP="dump")
        [plan] = (self.folder / "dump").glob("*.plan")
        passes = re.findall("^== (.*)", plan.read_text(), re.MULTILINE)
        self.assertEqual(
            passes, "input keep simplify fuse siblings order memory specialise".split()
        )
        page = (Path(__file__).resolve().parents[2] / "docs/architecture.md").read_text()
        shown = re.findall("^```text\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
        self.assertGreater(len(shown), 3)
        for listing in shown:
            self.assertIn(listing, plan.read_text())

    def test_the_timeline_has_each_compile_load_and_kernel(self) -> None:
        for first in ("compile", "load"):
            self.subject("sum", 100, "sum", 100, WEFT_TRACE="trace.json")
            events = json.loads((self.folder / "trace.json").read_text())
            self.assertEqual([event["cat"] for event in events], [first, "kernel", "kernel"])
            self.assertEqual(events[0]["args"]["key"], self.entries()[0].stem)
            self.assertIn("multiply, reduce add", events[1]["args"]["fuses"])
            self.assertEqual(events[1]["args"]["bytes"], 808)
            self.assertLessEqual(events[1]["ts"] + events[1]["dur"], events[2]["ts"])

    def test_each_process_may_have_a_timeline_of_its_own(self) -> None:
        process = self.start([SUBJECT, "sweep", 3, 20], {"WEFT_TRACE": "trace-%p.json"})
        outcome = self.finish(process)
        events = json.loads((self.folder / f"trace-{process.pid}.json").read_text())
        self.assertEqual(len(events), outcome["compiled"] + outcome["run"])

    def test_the_timeline_follows_the_trace_event_format(self) -> None:
        self.subject("sweep", 3, 20, WEFT_TRACE="trace.json", WEFT_THREADS=3)
        events = json.loads((self.folder / "trace.json").read_text())
        complete_event = {"ph": str, "name": str, "cat": str, "args": dict}
        complete_event |= {"ts": float, "dur": float, "pid": int, "tid": int}
        ends: dict[int, float] = {}
        for event in sorted(events, key=lambda event: event["ts"]):
            self.assertEqual({field: type(value) for field, value in event.items()}, complete_event)
            self.assertEqual(event["ph"], "X")
            self.assertGreaterEqual(event["dur"], 0)
            # A viewer drops an event that partly overlaps another on its thread.
            self.assertGreaterEqual(event["ts"], ends.get(event["tid"], 0))
            ends[event["tid"]] = event["ts"] + event["dur"]
        self.assertGreater(len(ends), 1)

    def test_a_file_that_cannot_be_written_is_an_error_that_names_the_setting(self) -> None:
        (self.folder / "file").touch()
        for name in ("WEFT_DUMP", "WEFT_TRACE", "WEFT_RECORD"):
            self.assertRegex(self.refusal("sum", 1, **{name: "file/x"}), f"^IOError: {name}: ")

    def test_perf_is_given_names_on_request(self) -> None:
        process = self.start([SUBJECT, "sum", 100], {"WEFT_PERF": "1"})
        names = Path(f"/tmp/perf-{process.pid}.map")
        self.addCleanup(names.unlink)
        self.finish(process)
        key = self.entries()[0].stem
        self.assertRegex(names.read_text(), f"(?m)^[0-9a-f]+000 [0-9a-f]+ weft reduce {key}$")
