"""Exported functions: with no compiler, after an upgrade, and through the command."""

import numpy as np
from harness import COMMAND, Case, results

BATCHES = "0,1,2,3,4,5,7,8,16,17,25,26,32,64,100,1000,2049,40000"


class ExportTest(Case):
    maxDiff = None

    def test_with_no_compiler_any_batch_has_the_bits_and_the_kernels_of_a_compiled_call(self):
        self.subject("export", "f.weft", "native")
        alone = {"LD_LIBRARY_PATH": self.installation(compiler=False), "WEFT_CACHE_MAX_MB": 0}
        outcome = self.subject("import", "f.weft", BATCHES, **alone)
        self.assertEqual(results(outcome), results(self.subject("network", BATCHES)))
        self.assertEqual(outcome["llvm"], 0)

        without_blas = self.subject("import", "f.weft", "1000", WEFT_BLAS=0, **alone)
        with_compiler = self.subject("import", "f.weft", "1000", WEFT_BLAS=0)
        self.assertEqual(results(without_blas), results(with_compiler))

        upgraded = {"LD_LIBRARY_PATH": self.installation(other_build=True)}
        outcome = self.subject("import", "f.weft", "100", **upgraded)
        self.assertEqual(results(outcome), results(self.subject("network", "100")))
        self.assertEqual((outcome.errors, outcome["llvm"]), ("", 1))
        error = self.refusal("import", "f.weft", "100", WEFT_COMPILE=0, **upgraded)
        self.assertRegex(error, "^IOError: .*another build of Weft, and WEFT_COMPILE=0")

        shown = self.finish(self.start([COMMAND, "inspect", "f.weft"])).output
        self.assertIn("(float32[batch, 32]) -> (float32[batch, 10], float32[batch, 32])", shown)
        self.assertRegex(shown, r"target +(x86-64-v\d|aarch64): \d+ kernels")

        np.save(self.folder / "x.npy", np.ones((3, 32), np.float32))
        self.finish(self.start([COMMAND, "run", "f.weft", "x.npy", "-o", "a.npy", "b.npy"]))
        np.testing.assert_allclose(np.load(self.folder / "a.npy").sum(1), [1, 1, 1], rtol=1e-6)
        for words, cause in {
            "run f.weft": "takes 1 arguments, not 0",
            "run f.weft a.npy": "must be float32[batch, 32]",
            "run f.weft x.npy -o c.npy": "-o names 1 files",
            "inspect x.npy": "not a function that Weft exported",
        }.items():
            self.assertIn(cause, self.finish(self.start([COMMAND, *words.split()]), 1).errors)
