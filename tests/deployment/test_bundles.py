"""Bundles: recorded with a compiler, and run without one."""

import itertools
import json
from pathlib import Path
from typing import Any

from harness import FOREIGN_TARGET, Case, Outcome, results, with_several_targets

# Both sides of each length at which a kernel's structure or the order of its additions changes.
LENGTHS = [0, 1, 2, 4, 5, 7, 8, 9, 15, 16, 17, 127, 128, 129, 2048, 2049, 4096, 4097, 32768, 32769]
LONG = [65535, 65536, 131071, 131072, 262143, 262144, 524289]
SHAPES = [
    *((3, length) for length in LENGTHS),
    *((length, 9) for length in (0, 1, 4, 5, 7, 8, 15, 16, 128, 129, 14563, 14564)),
    *((1, length) for length in (0, 1, 16, *LONG)),
    *((length, 1) for length in (2, 131072)),
    *((300, length) for length in (511, 512)),
]


def sweeps(shapes: list[tuple[int, int]]) -> list[Any]:
    return list(itertools.chain.from_iterable(("sweep", *shape) for shape in shapes))


class BundleTest(Case):
    maxDiff = None

    def record(self, *steps: Any, targets: str = "native", name: str = "kernels.weft") -> Path:
        self.subject(*steps, "save", name, targets)
        return self.folder / name

    def deployed(self, *steps: Any, **settings: Any) -> Outcome:
        """Runs with no compiler module and no cache."""
        libraries = self.installation(compiler=False)
        return self.subject(*steps, LD_LIBRARY_PATH=libraries, WEFT_CACHE_MAX_MB=0, **settings)

    def test_unseen_sizes_give_the_bits_that_a_compiler_would(self) -> None:
        wanted = results(self.subject(*sweeps(SHAPES)))
        self.assertGreater(len(wanted), 16 * len(SHAPES))
        for recorded in ((20, 30), (1, 1), (2, 200_000)):
            with self.subTest(recorded=recorded):
                bundle = self.record("sweep", *recorded)
                self.assertEqual(results(self.deployed("load", bundle, *sweeps(SHAPES))), wanted)

    def test_the_recorded_size_runs_the_recorded_kernels(self) -> None:
        first = self.subject("sweep", 20, 30)
        bundle = self.record("sweep", 20, 30)
        for outcome in (
            self.deployed("load", bundle, "sweep", 20, 30),
            self.deployed("load_bytes", bundle, "sweep", 20, 30),
            self.deployed("sweep", 20, 30, WEFT_BUNDLE=bundle),
        ):
            self.assertEqual(results(outcome), results(first))
            self.assertEqual((outcome["loaded"], outcome["run"]), (first["compiled"], first["run"]))

    def test_loops_run_at_other_sizes_and_for_other_numbers_of_steps(self) -> None:
        bundle = self.record("loops", 20, 30, 5)
        for sizes in ((20, 30, 5), (20, 30, 400), (7, 3, 0), (33, 2000, 9)):
            with self.subTest(sizes=sizes):
                wanted = results(self.subject("loops", *sizes))
                self.assertGreaterEqual(len(wanted), 6)
                self.assertEqual(results(self.deployed("load", bundle, "loops", *sizes)), wanted)

    def test_linear_algebra_and_transforms_run_at_other_batch_sizes(self) -> None:
        bundle = self.record("toolbox", 20, 3, "toolbox", 20, 8)
        for sizes in itertools.product((2, 20, 67, 5000), (3, 8)):
            with self.subTest(sizes=sizes):
                wanted = results(self.subject("toolbox", *sizes))
                self.assertEqual(len(wanted), 5)
                self.assertEqual(results(self.deployed("load", bundle, "toolbox", *sizes)), wanted)

    def test_a_reduction_stays_fused_at_other_lengths(self) -> None:
        bundle = self.record("sum", 100)
        for length in (5, 15, 16, 2049, 1_000_000):
            outcome = self.deployed("load", bundle, "sum", length)
            self.assertEqual((outcome["sum"], outcome["run"]), (3 * length, 1))
        outcome = self.deployed("load", bundle, "sum", 3)
        self.assertEqual(outcome["sum"], 9)
        self.assertGreater(outcome["run"], 1)

    def test_with_a_compiler_at_hand_only_a_miss_opens_it(self) -> None:
        bundle = self.record("sum", 100)
        hit = self.subject("load", bundle, "sum", 100, WEFT_CACHE_MAX_MB=0)
        miss = self.subject("load", bundle, "sum", 3, WEFT_CACHE_MAX_MB=0)
        self.assertEqual((hit["llvm"], miss["compiled"], miss["run"]), (0, 1, 1))

    def test_an_operation_that_was_not_recorded_is_a_compile_error(self) -> None:
        error = self.refusal("load", self.record("sum", 100), "sweep", 2, 2, WEFT_COMPILE=0)
        self.assertRegex(error, r"(?s)^CompileError: .*or in a bundle.*WEFT_COMPILE=0.*kernel\(")

    @with_several_targets
    def test_the_best_target_that_may_run_is_taken(self) -> None:
        def key(*steps: Any, **settings: Any) -> str:
            self.subject(*steps, "sum", 100, WEFT_TRACE="trace.json", **settings)
            return json.loads((self.folder / "trace.json").read_text())[0]["args"]["key"]

        native, oldest = key(), key(WEFT_TARGET="x86-64-v2")
        every = self.record("sum", 100, targets="x86-64-v4,x86-64-v2,x86-64-v3")
        old = self.record("sum", 100, targets="x86-64-v2", name="old.weft")
        alone = {"WEFT_COMPILE": 0, "WEFT_CACHE_MAX_MB": 0}
        self.assertEqual(key("load", every, **alone), native)
        self.assertEqual(key("load", every, WEFT_TARGET="x86-64-v2", **alone), oldest)
        self.assertEqual(key("load", old, **alone), oldest)
        self.assertEqual(key("load", old, "load", every, **alone), oldest)

    @with_several_targets
    def test_a_lower_target_gives_that_target_s_bits(self) -> None:
        bundle = self.record("sweep", 20, 30, targets="x86-64-v2")
        wanted = self.subject("sweep", 9, 1, WEFT_TARGET="x86-64-v2")
        self.assertEqual(results(self.deployed("load", bundle, "sweep", 9, 1)), results(wanted))

    @with_several_targets
    def test_a_bundle_for_no_target_here_is_refused(self) -> None:
        bundle = self.record("sum", 100, targets="x86-64-v4")
        error = self.refusal("load", bundle, WEFT_TARGET="x86-64-v2")
        self.assertRegex(error, "^IOError: load_bundle '.*': it is for x86-64-v4, but .* x86-64-v2")

    def test_another_processor_s_kernels_are_passed_over(self) -> None:
        foreign = self.record("sum", 100, targets=FOREIGN_TARGET, name="foreign.weft")
        self.assertRegex(
            self.refusal("load", foreign), f"^IOError: .*it is for {FOREIGN_TARGET}, but"
        )
        both = self.record("sum", 100, targets=f"{FOREIGN_TARGET},native")
        self.assertEqual(self.deployed("load", both, "sum", 100)["sum"], 300)
        error = self.refusal("sum", 100, WEFT_TARGET=FOREIGN_TARGET)
        self.assertRegex(
            error, f"^ValueError: WEFT_TARGET is {FOREIGN_TARGET}, but this machine is"
        )

    def test_a_damaged_bundle_is_refused_with_the_cause(self) -> None:
        bundle = self.record("sum", 100)
        intact = bundle.read_bytes()
        cases = [(intact[:size], "cut short") for size in (0, 5, 39, 40, len(intact) - 1)]
        cases += [(intact + b"\0", "altered"), (b"#!/bin/sh\n" * 9, "not a Weft bundle")]
        for at in (8, 32, 50, len(intact) - 1):
            cases.append((intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :], "altered"))
        for damaged, cause in cases:
            bundle.write_bytes(damaged)
            for step in ("load", "load_bytes"):
                self.assertRegex(self.refusal(step, bundle), f"^IOError: load_bundle .*{cause}")
        self.assertRegex(self.refusal("load", "."), "^IOError: .*directory")
        error = self.refusal("sum", 1, WEFT_BUNDLE="missing")
        self.assertRegex(error, "^IOError: WEFT_BUNDLE '.*missing': No such file")

    def test_after_an_upgrade_a_bundle_is_passed_over_or_refused(self) -> None:
        bundle = self.record("sum", 100)
        upgraded = {"LD_LIBRARY_PATH": self.installation(other_build=True), "WEFT_BUNDLE": bundle}
        outcome = self.subject("sum", 100, "sum", 10, **upgraded)
        self.assertEqual((outcome["sum"], outcome["loaded"]), (30, 0))
        self.assertRegex(outcome.errors, r"\Aweft: warning: .*another build of Weft\n\Z")
        error = self.refusal("sum", 100, WEFT_COMPILE=0, **upgraded)
        self.assertRegex(error, "^IOError: .*another build of Weft, and WEFT_COMPILE=0")

    def test_saving_is_repeatable_and_refuses_bad_arguments(self) -> None:
        first = self.record("sum", 100).read_bytes()
        self.subject("sum", 100, "save", "again.weft", "native,native", WEFT_CACHE_MAX_MB=0)
        self.assertEqual((self.folder / "again.weft").read_bytes(), first)
        for targets, cause in {"": "no target", "z80": "not a", "sm_9x": "not a"}.items():
            self.assertRegex(self.refusal("save", "x.weft", targets), f"^ValueError: .*{cause}")
        self.assertRegex(self.refusal("save", "no/x.weft", "native"), "^IOError: .*No such file")
        self.assertFalse((self.folder / "x.weft").exists())
