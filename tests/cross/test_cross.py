"""Kernels that an x86 machine makes for AArch64, run there with no compiler.

They give the bits of x86-64-v3, which also has a fused multiply-add. OpenBLAS would not.
"""

import os
from pathlib import Path

from harness import Case, results

HOST_SUBJECT = Path(os.environ["WEFT_TEST_HOST_BUILD"]) / "tests" / "subject"
ALONE = {"WEFT_COMPILE": 0, "WEFT_CACHE_MAX_MB": 0, "WEFT_BLAS": 0}


class CrossTest(Case):
    maxDiff = None

    def on_host(self, *steps):
        settings = {"WEFT_TARGET": "x86-64-v3", "WEFT_BLAS": 0}
        return self.finish(self.start([HOST_SUBJECT, *steps], settings))

    def test_a_bundle_runs_the_same_kernels(self):
        steps = ["sweep", 20, 300, "loops", 6, 40, 5, "toolbox", 9, 3]
        wanted = self.on_host(*steps, "save", "arm.weft", "aarch64")
        outcome = self.subject("load", "arm.weft", *steps, **ALONE)
        self.assertEqual(results(outcome), results(wanted))
        self.assertEqual((outcome["run"], outcome["llvm"]), (wanted["run"], 0))

    def test_an_exported_function_takes_any_batch(self):
        batches = "0,1,7,100"
        wanted = self.on_host("export", "f.weft", "aarch64", "network", batches)
        outcome = self.subject("import", "f.weft", batches, **ALONE)
        self.assertEqual(results(outcome), results(wanted))
