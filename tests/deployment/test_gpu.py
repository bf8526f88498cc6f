"""The cache, bundles and the timeline for a GPU, which is the simulator's."""

import json
import unittest
from pathlib import Path
from typing import Any

from harness import BUILD, COMMAND, SUBJECT, Case, Outcome, results

SIMULATOR = BUILD / "tests" / "simulator"
SIMULATE = BUILD / "tests" / "cuda-simulate"
NO_GPU = {"WEFT_SIMULATOR_DEVICES": 0, "WEFT_DEVICE": "cpu"}


@unittest.skipUnless(SIMULATE.exists(), "this build has no CUDA")
class GpuCase(Case):
    maxDiff = None

    def simulated(self, *steps: Any, status: int = 0, **settings: Any) -> Outcome:
        return self.finish(self.start([SIMULATE, SUBJECT, *steps], settings), status)

    def deployed(self, *steps: Any, status: int = 0, **settings: Any) -> Outcome:
        """Runs with no cache and no LLVM, and with a library for NVRTC that has none of it."""
        libraries = self.installation(compiler=False)
        (libraries / "libnvrtc.so.13").symlink_to(SIMULATOR / "libcuda.so.1")
        machine = {
            "LD_LIBRARY_PATH": f"{libraries}:{SIMULATOR}",
            "WEFT_SIMULATOR_CACHE": SIMULATOR / "cache",
            "WEFT_DEVICE": "cuda",
            "WEFT_CACHE_MAX_MB": 0,
        }
        return self.finish(self.start([SUBJECT, *steps], machine | settings), status)

    def record(self, *steps: Any, targets: str) -> Path:
        self.simulated(*steps, "save", "gpu.weft", targets, **NO_GPU)
        return self.folder / "gpu.weft"

    def events(self) -> list[dict[str, Any]]:
        return json.loads((self.folder / "trace.json").read_text())


class GpuCacheTest(GpuCase):
    def test_a_second_run_compiles_nothing_and_opens_no_compiler(self) -> None:
        first, second = self.simulated("sum", 100), self.simulated("sum", 100)
        for name, values in {"sum": (300, 300), "compiled": (1, 0), "loaded": (0, 1)}.items():
            self.assertEqual((first[name], second[name]), values, name)
        self.assertEqual((first["nvrtc"], second["nvrtc"], second["llvm"]), (1, 0, 0))

    def test_a_damaged_entry_or_another_gpu_s_is_compiled_again(self) -> None:
        self.simulated("sum", 100)
        [entry] = self.entries()
        entry.write_bytes(entry.read_bytes()[:-1])
        for device in ("cuda:0", "cuda:1"):
            outcome = self.simulated("sum", 100, WEFT_DEVICE=device)
            self.assertEqual((outcome["sum"], outcome["compiled"]), (300, 1))

    def test_a_miss_with_no_compiler_says_why_and_shows_the_kernel(self) -> None:
        for outcome, cause in (
            (self.simulated("sum", 100, status=3, WEFT_COMPILE=0), "WEFT_COMPILE=0"),
            (self.deployed("sum", 100, status=3), "install the NVRTC"),
            (
                self.simulated(
                    "sum", 100, status=3, WEFT_SIMULATOR_DRIVER=12080, WEFT_SIMULATOR_NVRTC=13
                ),
                "NVRTC 13.0 is too new for a driver for CUDA 12",
            ),
        ):
            self.assertRegex(outcome.errors, f"(?s)^CompileError: .*sm_90.*{cause}.*reduce kernel")

    def test_the_timeline_has_each_compile_load_and_kernel(self) -> None:
        for first in ("compile", "load"):
            self.simulated("sum", 100, "sum", 100, WEFT_TRACE="trace.json")
            events = self.events()
            self.assertEqual([event["cat"] for event in events], [first, "kernel", "kernel"])
            self.assertEqual(events[0]["args"]["key"], self.entries()[0].stem)
            kernel = events[1]["args"]
            self.assertEqual((kernel["device"], kernel["bytes"]), ("cuda:0", 808))
            self.assertIn("multiply, reduce add", kernel["fuses"])

    def test_without_cublas_a_product_is_a_generated_kernel(self) -> None:
        for settings, name in (({}, "matmul"), ({"WEFT_BLAS": 0}, "reduce")):
            outcome = self.simulated("product", 30, WEFT_TRACE="trace.json", **settings)
            self.assertEqual((outcome["product"], self.events()[-1]["name"]), (120, name))

    def test_a_cublas_that_does_not_start_is_an_error_that_names_the_cure(self) -> None:
        outcome = self.simulated("product", 30, status=3, WEFT_SIMULATOR_REFUSE="cublasCreate_v2")
        self.assertRegex(outcome.errors, "DeviceError: .*cublasCreate.*WEFT_BLAS=0")

    def test_an_older_driver_is_served_by_an_older_nvrtc(self) -> None:
        self.assertEqual(self.simulated("sum", 100, WEFT_SIMULATOR_DRIVER=12080)["sum"], 300)


class GpuBundleTest(GpuCase):
    def test_unseen_sizes_run_with_no_nvrtc_from_a_bundle_made_with_no_gpu(self) -> None:
        def exact(outcome: Outcome) -> dict[str, str]:
            """Without those that call math functions, which round otherwise on a GPU."""
            inexact = ("map", "compiled")
            return {k: v for k, v in results(outcome).items() if not k.startswith(inexact)}

        bundle = self.record("whole_sweep", 20, 30, targets="sm_90")
        shapes = ((21, 30), (3, 0), (1, 1), (2, 2049))
        steps = [word for shape in shapes for word in ("whole_sweep", *shape)]
        wanted = exact(self.subject(*steps))
        self.assertGreater(len(wanted), 14 * len(shapes))
        self.assertEqual(exact(self.deployed("load", bundle, *steps)), wanted)

    def test_a_reduction_stays_fused_at_other_lengths(self) -> None:
        bundle = self.record("sum", 100, targets="sm_90")
        for length in (15, 100, 2049):
            outcome = self.deployed("sum", length, WEFT_BUNDLE=bundle)
            self.assertEqual((outcome["sum"], outcome["run"]), (3 * length, 1))

    def test_each_gpu_takes_the_best_target_that_it_can_run(self) -> None:
        bundle = self.record("sum", 100, targets="sm_80,sm_89,sm_90")
        for architecture in (80, 86, 89, 90):
            steps = ("load", bundle, "sum", 100)
            outcome = self.deployed(*steps, WEFT_SIMULATOR_ARCHITECTURE=architecture)
            self.assertEqual(outcome["sum"], 300)

    def test_a_bundle_for_no_gpu_here_is_refused_with_the_versions(self) -> None:
        bundle = self.record("sum", 100, targets="sm_90")
        for settings, machine in (
            (NO_GPU, "no GPU"),
            ({"WEFT_SIMULATOR_ARCHITECTURE": 100}, "sm_100 .CUDA 13"),
            ({"WEFT_SIMULATOR_DRIVER": 12080}, "sm_90 .CUDA 12"),
        ):
            error = self.deployed("load", bundle, status=3, **settings).errors
            self.assertRegex(error, rf"^IOError: .*is for sm_90 \(CUDA 13\), but .*with {machine}")
        error = self.simulated("save", "x.weft", "sm_61", status=3).errors
        self.assertRegex(error, "^ValueError: .*does not compile for sm_61, only for sm_75")
        error = self.deployed("save", "x.weft", "sm_90", status=3).errors
        self.assertRegex(error, "^CompileError: a GPU target needs NVRTC: ")

    def test_the_command_records_for_a_named_gpu_or_for_the_one_that_ran(self) -> None:
        for options, settings in ((["--target", "sm_90"], NO_GPU), ([], {})):
            words = [SIMULATE, COMMAND, "bundle", "-o", "all.weft", *options]
            self.finish(self.start([*words, "--", SUBJECT, "sum", 100], settings))
            self.assertEqual(self.deployed("sum", 2, WEFT_BUNDLE="all.weft")["sum"], 6)
        self.assertEqual(self.deployed("load", "all.weft", "sum", 2, WEFT_DEVICE="cpu")["sum"], 6)

    def test_the_real_nvrtc_writes_cubins_with_no_driver(self) -> None:
        if "none: " in self.finish(self.start([COMMAND, "info"])).lines["nvrtc"]:
            self.skipTest("NVRTC is not installed")
        self.subject("sum", 100, "save", "gpu.weft", "sm_90")
        self.assertGreater((self.folder / "gpu.weft").read_bytes().count(b"\x7fELF"), 30)


class GpuExportTest(GpuCase):
    def test_a_function_exported_with_no_gpu_runs_on_one_with_no_compiler(self) -> None:
        self.simulated("export", "f.weft", "sm_90", **NO_GPU)
        wanted = results(self.simulated("network", "3,70"))
        self.assertEqual(results(self.deployed("import", "f.weft", "3,70")), wanted)
