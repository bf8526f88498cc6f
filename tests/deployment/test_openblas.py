"""Sharing OpenBLAS with a host, in each way that the library may have been built."""

import itertools
import sys
from collections.abc import Iterator

from harness import BUILD, PLUGIN, Case, Settings

POSIX, OPENMP = 1, 2

HOST = """
import ctypes, os, sys
plugin = ctypes.CDLL(sys.argv[1])
plugin.multiplies_rightly.restype = ctypes.c_bool
def blas(name, *arguments):
    library = ctypes.CDLL("libopenblas.so.0")
    function = getattr(library, name + "64_", None) or getattr(library, name)
    return function(*arguments)
def settings():
    return blas("openblas_get_num_threads"), blas("omp_get_max_threads")
"""


def mocks() -> Iterator[Settings]:
    for build, parallel in itertools.product(("narrow", "wide", "suffixed"), (POSIX, OPENMP)):
        yield {"LD_LIBRARY_PATH": BUILD / "tests/openblas" / build, "MOCK_PARALLEL": str(parallel)}


class OpenBlasTest(Case):
    def host(self, code: str, settings: Settings) -> str:
        words = [sys.executable, "-c", HOST + code, PLUGIN]
        return self.finish(self.start(words, {"WEFT_THREADS": "3", **settings})).output.strip()

    def expect_of_mocks(self, code: str, output: str) -> None:
        for mock in mocks():
            with self.subTest(mock):
                self.assertEqual(self.host(code, mock), output)

    def test_only_large_matrices_need_lapack(self) -> None:
        without = {"LD_LIBRARY_PATH": BUILD / "tests/openblas/narrow", "MOCK_PARALLEL": POSIX}
        self.assertIn("solve:4x3", self.subject("toolbox", 4, 3, **without).lines)
        self.assertRegex(self.refusal("toolbox", 4, 8, **without), "MissingLibrary: .*dgetrf")

    def test_each_build_is_called_rightly_and_on_one_thread(self) -> None:
        self.expect_of_mocks(
            'print(plugin.multiplies_rightly(), blas("mock_most_threads"))', "True 1"
        )

    def test_a_host_that_has_loaded_it_keeps_its_settings(self) -> None:
        code = 'blas("openblas_set_num_threads", 4); blas("omp_set_num_threads", 5)\n'
        self.expect_of_mocks(code + "plugin.multiplies_rightly(); print(*settings())", "4 5")

    def test_a_host_that_loads_it_later_finds_the_defaults(self) -> None:
        self.expect_of_mocks("plugin.multiplies_rightly(); print(*settings())", "6 6")

        report = 'print(blas("openblas_get_num_threads"))'
        real: Settings = {"OPENBLAS_NUM_THREADS": "2"}
        self.assertEqual(
            self.host("plugin.multiplies_rightly(); " + report, real), self.host(report, real)
        )

    def test_loading_it_does_not_pin_the_hosts_thread(self) -> None:
        code = "cores = os.sched_getaffinity(0); plugin.multiplies_rightly()\n"
        self.expect_of_mocks(code + "print(os.sched_getaffinity(0) == cores)", "True")

    def test_none_of_its_threads_is_left_running(self) -> None:
        code = 'plugin.multiplies_rightly(); print(len(os.listdir("/proc/self/task")))'
        self.assertEqual(self.host(code, {"WEFT_THREADS": "1", "OPENBLAS_NUM_THREADS": "2"}), "1")
