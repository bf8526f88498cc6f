"""Runs Weft's side of the benchmark."""

import os
import subprocess
import tempfile
from pathlib import Path

# The hand-fused loops are written for two threads.
THREADS = os.environ.get("WEFT_THREADS", "2")


def run_weft(programs: Path, *arguments: str, program: str = "weft_bench", **settings: str) -> str:
    """What the program prints, starting from an empty kernel cache."""
    with tempfile.TemporaryDirectory() as empty_cache:
        usual = {"WEFT_CACHE_DIR": empty_cache, "WEFT_THREADS": THREADS}
        command = [str(programs / program), *arguments]
        return subprocess.check_output(command, env=os.environ | usual | settings, text=True)
