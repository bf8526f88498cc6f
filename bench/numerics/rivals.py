"""Times one library on the numeric workloads, each in its best form.

Usage: rivals.py PEER FOLDER    For each workload that is named on standard input, it reads
inputs.npz in the folder and prints the median milliseconds, or a blank line if it has no form.
"""

import statistics
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

Formulas = dict[str, Callable[..., Any]]


def shared(xp: Any) -> Formulas:
    """What NumPy, JAX and PyTorch spell alike."""
    linalg, fft = xp.linalg, xp.fft
    return {
        **{
            name: getattr(linalg, name)
            for name in ("solve", "inv", "det", "cholesky", "qr", "eigh")
        },
        **{name: getattr(fft, name) for name in ("fft", "rfft", "fft2")},
        "matmul": xp.matmul,
        "svd": lambda a: tuple(linalg.svd(a, full_matrices=False))[1::-1],
        "lstsq": lambda a, b: linalg.lstsq(a, b)[0],
        "spectral": lambda x, gain: fft.irfftn(fft.rfftn(x) * gain),
        "complex": lambda a, b: a * xp.exp(b) + xp.conj(a) * b,
        "attention": lambda q, k: q @ k.mT,
        "einsum": lambda a, b, c, d: (a @ b) @ (c @ d),
        "quantile": xp.quantile,
        "nanmean": lambda x: xp.nanmean(x, 0),
    }


def like_numpy(xp: Any, add_at: Callable[..., Any]) -> Formulas:
    def assemble(points: Any, corners: Any) -> Any:
        p = points[corners]
        edges = p[:, 1:] - p[:, :1]
        rest, volume = xp.linalg.inv(edges).mT, abs(xp.linalg.det(edges)) / 6
        slopes = xp.concatenate([-rest.sum(1, keepdims=True), rest], 1)
        load = add_at(xp.zeros(len(points)), corners, volume[:, None] / 4)
        return slopes @ slopes.mT * volume[:, None, None], load

    return shared(xp) | {
        "assemble": assemble,
        "convolve": lambda a, v: xp.convolve(a, v, "same"),
        "median": lambda x: xp.median(x, -1),
        "histogram": lambda x: xp.histogram(x, 100, (-4, 4))[0],
        "interp": xp.interp,
        "segment": lambda x, ids: add_at(xp.zeros((10_000, x.shape[1]), x.dtype), ids, x),
    }


def numpy_formulas() -> Formulas:
    def add_at(out: Any, indices: Any, values: Any) -> Any:
        np.add.at(out, indices, values)
        return out

    def top(x: Any) -> Any:
        return -np.sort(-np.take_along_axis(x, np.argpartition(x, -10)[:, -10:], -1))

    return like_numpy(np, add_at) | {"top": top, "unique": np.unique_counts}


def scipy_formulas() -> Formulas:
    linalg, fft = import_module("scipy.linalg"), import_module("scipy.fft")

    def tridiagonal(lower: Any, diagonal: Any, upper: Any, b: Any) -> Any:
        bands = lower.ravel()[1:], diagonal.ravel(), upper.ravel()[:-1]
        return linalg.lapack.dgtsv(*bands, b.ravel())[3].reshape(b.shape)

    return {
        "solve": lambda a, b: linalg.solve(a, b, check_finite=False, assume_a="gen"),
        "inv": lambda a: linalg.inv(a, check_finite=False, assume_a="gen"),
        "det": lambda a: linalg.det(a, check_finite=False),
        # These loop over a batch in Python.
        "cholesky": lambda a: linalg.cholesky(a, True, check_finite=False) if a.ndim == 2 else None,
        "eigh": lambda a: linalg.eigh(a, check_finite=False, driver="evd") if a.ndim == 2 else None,
        "svd": lambda a: linalg.svd(a, False, check_finite=False) if a.ndim == 2 else None,
        "qr": lambda a: linalg.qr(a, mode="economic", check_finite=False),
        "lstsq": lambda a, b: linalg.lstsq(a, b, check_finite=False),
        "tridiagonal": tridiagonal,
        "fft": lambda x: fft.fft(x, workers=2),
        "rfft": lambda x: fft.rfft(x, workers=2),
        "fft2": lambda x: fft.fft2(x, workers=2),
        "spectral": lambda x, gain: fft.irfftn(fft.rfftn(x, workers=2) * gain, workers=2),
    }


def jax_formulas(jax: Any) -> Formulas:
    jax.config.update("jax_enable_x64", True)
    lax = jax.lax
    formulas = like_numpy(jax.numpy, lambda out, indices, values: out.at[indices].add(values)) | {
        "tridiagonal": lambda *x: lax.linalg.tridiagonal_solve(*x[:3], x[3][..., None]),
        "conv": lambda x, w: lax.conv(x, w, (1, 1), "SAME"),
        "top": lambda x: lax.top_k(x, 10),
    }
    return {name: jax.jit(f) for name, f in formulas.items()}


def torch_formulas(torch: Any) -> Formulas:
    return shared(torch) | {
        "conv": lambda x, w: torch.conv2d(x, w, padding=1),
        "top": lambda x: torch.topk(x, 10),
        "median": lambda x: torch.median(x, -1),
        "histogram": lambda x: torch.histc(x, 100, -4, 4),
        "segment": lambda x, ids: torch.zeros(10_000, x.shape[1]).index_add_(0, ids, x),
        "unique": lambda x: torch.unique(x, return_counts=True),
    }


def load_inputs(folder: Path) -> list[Any]:
    with np.load(folder / "inputs.npz") as files:
        return list(files.values())


def median_milliseconds(call: Callable[[], Any]) -> float:
    times: list[float] = []
    while len(times) < 3 or (len(times) < 21 and sum(times) < 1500):
        start = time.perf_counter()
        call()
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def main(peer: str, folder: Path) -> None:
    put: Callable[[Any], Any] = np.asarray
    wait: Callable[[Any], Any] = lambda result: result  # noqa: E731
    if peer == "jax":
        jax = import_module("jax")
        formulas, put, wait = jax_formulas(jax), jax.numpy.asarray, jax.block_until_ready
    elif peer == "torch":
        torch = import_module("torch")
        formulas, put = torch_formulas(torch), torch.from_numpy
    else:
        formulas = numpy_formulas() if peer == "numpy" else scipy_formulas()

    def time_of(workload: str) -> str:
        if not (f := formulas.get(workload.split("_")[0])):
            return ""
        inputs = [put(x) for x in load_inputs(folder)]
        if wait(f(*inputs)) is None:
            return ""
        return f"{median_milliseconds(lambda: wait(f(*inputs))):.5g}"

    for line in sys.stdin:
        print(time_of(line.strip()), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
