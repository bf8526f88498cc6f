"""The disk cache and the compiler module, from one process to the next."""

import os
import resource
import shutil
import signal

from harness import SUBJECT, Case, Outcome, results, with_several_targets

NOBODY = 65534


class CacheTest(Case):
    def assert_works_from_memory(self, outcome: Outcome) -> None:
        self.assertEqual(outcome["sum"], 30)
        self.assertGreater(outcome["compiled"], 1)
        self.assertRegex(outcome.errors, r"\Aweft: warning: kernels are not being cached.*\n\Z")

    def test_a_second_run_compiles_nothing_and_does_not_open_llvm(self) -> None:
        first, second = self.subject("sum", 100), self.subject("sum", 100)
        for name, values in {"sum": (300, 300), "compiled": (1, 0), "loaded": (0, 1)}.items():
            self.assertEqual((first[name], second[name]), values, name)
        self.assertEqual((first["llvm"], second["llvm"]), (1, 0))
        self.assertEqual(first.errors + second.errors, "")

    def test_a_damaged_entry_is_compiled_again(self) -> None:
        self.subject("sum", 100)
        [entry] = self.entries()
        intact = entry.read_bytes()
        flipped = intact[:60] + bytes([intact[60] ^ 1]) + intact[61:]
        for damaged in (b"", intact[:20], intact[:-1], flipped, intact + b"\0"):
            entry.write_bytes(damaged)
            outcome = self.subject("sum", 100)
            self.assertEqual((outcome["sum"], outcome["compiled"]), (300, 1))
            self.assertEqual(entry.read_bytes(), intact)

    def test_what_a_killed_writer_left_is_not_run(self) -> None:
        self.subject("sum", 100)
        [entry] = self.entries()
        entry.rename(f"{entry}.1.2")
        outcome = self.subject("sum", 100)
        self.assertEqual((outcome["sum"], outcome["compiled"]), (300, 1))

    def test_eight_processes_on_an_empty_cache_compile_each_kernel_once(self) -> None:
        processes = [self.start([SUBJECT, "sweep", 5, 40]) for _ in range(8)]
        outcomes = [self.finish(process) for process in processes]
        alone = self.subject("sweep", 5, 40, WEFT_COMPILE=0)
        for outcome in outcomes:
            self.assertEqual(results(outcome), results(alone))
        self.assertEqual(sum(outcome["compiled"] for outcome in outcomes), alone["loaded"])
        self.assertEqual(len(self.entries()), alone["loaded"])

    def test_another_generator_misses(self) -> None:
        self.subject("sum", 100)
        outcome = self.subject("sum", 100, LD_LIBRARY_PATH=self.installation(other_build=True))
        self.assertEqual((outcome["sum"], outcome["compiled"]), (300, 1))

    @with_several_targets
    def test_kernels_for_a_cpu_with_more_features_miss(self) -> None:
        self.subject("sum", 100, "save", "new.weft", "x86-64-v3,x86-64-v4", WEFT_TARGET="x86-64-v2")
        self.assertGreater(len(self.entries()), 2)
        # Only the first was for this CPU.
        min(self.entries(), key=lambda entry: entry.stat().st_mtime_ns).unlink()
        outcome = self.subject("sum", 100, WEFT_TARGET="x86-64-v2")
        self.assertEqual((outcome["sum"], outcome["compiled"]), (300, 1))

    def test_a_missing_folder_is_made_private(self) -> None:
        self.subject("sum", 1, WEFT_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME=self.folder)
        made = self.folder / ".cache" / "weft"
        for path in (made, *made.iterdir()):
            self.assertEqual(path.stat().st_mode & 0o077, 0, path)

    def test_a_plain_file_or_no_home_costs_one_warning(self) -> None:
        self.cache.write_text("mine")
        self.assert_works_from_memory(self.subject("sum", 100, "sum", 10))
        self.assertEqual(self.cache.read_text(), "mine")
        homeless = {"WEFT_CACHE_DIR": None, "XDG_CACHE_HOME": None, "HOME": None}
        self.assert_works_from_memory(self.subject("sum", 100, "sum", 10, **homeless))

    def test_a_read_only_folder_is_read_and_costs_one_warning(self) -> None:
        self.subject("sum", 1)
        libraries = self.installation()
        program = shutil.copy(SUBJECT, libraries)
        for path in (self.folder, libraries, *libraries.iterdir()):
            path.chmod(0o755)
        for path in (self.cache, *self.cache.iterdir()):
            path.chmod(0o555)
        # No folder is read-only to root.
        user = {"user": NOBODY} if os.geteuid() == 0 else {}
        words = [program, "sum", 1, "sum", 100, "sum", 10]
        outcome = self.finish(self.start(words, {"LD_LIBRARY_PATH": libraries}, **user))
        self.assert_works_from_memory(outcome)
        self.assertEqual(outcome["loaded"], 1)

    def test_a_full_disk_leaves_no_entry(self) -> None:
        def fail_writes() -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

        process = self.start([SUBJECT, "sum", 100, "sum", 10], preexec_fn=fail_writes)
        self.assert_works_from_memory(self.finish(process))
        self.assertEqual(self.entries(), [])

    def test_forbidding_the_compiler_makes_a_miss_an_error_that_shows_the_kernel(self) -> None:
        error = self.refusal("sum", 100, WEFT_COMPILE=0)
        self.assertRegex(error, r"(?s)^CompileError: .*WEFT_COMPILE=0.*reduce kernel.*multiply")
        self.subject("sum", 100)
        self.assertEqual(self.subject("sum", 100, WEFT_COMPILE=0)["sum"], 300)

    def test_a_missing_or_foreign_module_matters_only_on_a_miss(self) -> None:
        libraries = self.installation(compiler=False)
        error = self.refusal("sum", 100, LD_LIBRARY_PATH=libraries)
        self.assertRegex(error, r"^CompileError: .*cannot be opened.*libweft_llvm\.so")
        shutil.copy(self.installation(other_build=True) / "libweft_llvm.so", libraries)
        error = self.refusal("sum", 100, LD_LIBRARY_PATH=libraries)
        self.assertRegex(error, r"^CompileError: .*from another build")
        self.subject("sum", 100)
        self.assertEqual(self.subject("sum", 100, LD_LIBRARY_PATH=libraries)["sum"], 300)

    def test_a_malformed_setting_is_a_value_error_that_names_it(self) -> None:
        for name in ("THREADS", "TARGET", "SPECIALISE", "COMPILE", "FUSE", "PERF", "CACHE_MAX_MB"):
            error = self.refusal("sum", 1, **{f"WEFT_{name}": "plenty"})
            self.assertRegex(error, f"^ValueError: WEFT_{name} is 'plenty'")
