#!/usr/bin/env python3
"""Writes tests/io/fixtures with NumPy 2.3 or newer and safetensors, so the tests need neither."""

import contextlib
import string
import zipfile
from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.numpy
from numpy.lib import format as npy_format
from numpy.typing import NDArray

FOLDER = Path(__file__).parent / "fixtures"
INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
FLOATS = ["f2", "f4", "f8"]


def write_files() -> None:
    """Unless its name says otherwise, each array holds 0 to 23 in the shape (2, 3, 4)."""
    block = np.arange(24).reshape(2, 3, 4)
    for major in (1, 2, 3):
        with open(FOLDER / f"version{major}.npy", "wb") as file:
            npy_format.write_array(file, block.astype("f4"), version=(major, 0))

    members = {
        f"{np.dtype(code).name} {order} {layout}": block.astype(order + code, order=layout)
        for code in ["?", *INTEGERS, *FLOATS]
        for order in "<>"
        for layout in "CF"
    }
    np.savez_compressed(FOLDER / "dtypes.npz", **members)

    odd = {"scalar": np.float64(2.5), "empty": np.zeros((3, 0), "i2"), "a/größe": block}
    np.savez(FOLDER / "stored.npz", **odd)
    np.savez_compressed(FOLDER / "zeros.npz", zeros=np.zeros(1 << 17))
    np.savez(FOLDER / "none.npz")
    zipfile.ZIP64_LIMIT = 0  # the records that an archive past 4 GB has
    np.savez(FOLDER / "zip64.npz", **odd)


def write_mixed() -> None:
    """Two arrays that Weft holds, among members that it does not."""
    np.savez(
        FOLDER / "mixed.npz",
        first=np.arange(3),
        format=np.array(b"csr"),
        text=np.array(["one", "three"]),
        objects=np.array([{}, None]),
        z=np.zeros(2, np.clongdouble),
        records=np.zeros(2, [("a", "i4"), ("b", "f8", (2,))]),
        dates=np.array(["2000-01-01"], "M8[D]"),
        deep=np.zeros((1,) * 33),
        last=np.array([0.5, 1.5]),
    )
    with zipfile.ZipFile(FOLDER / "mixed.npz", "a") as archive:
        archive.writestr("notes.json", "{}")
        archive.writestr("marker", "")


def write_spellings() -> None:
    """Each line is a spelling of a dtype, and then the one that NumPy writes for it or a dash."""
    names = sorted(name for name in np.sctypeDict if isinstance(name, str))
    codes = [*string.ascii_letters, "?", *(kind + size for kind in "biufc?" for size in "1248")]
    spellings = [order + code for code in codes for order in ["", *"<>=|"]]
    spellings += [*names, "<float64", "Float64", "bfloat16", "f08", "f+8", "1f8", ">1f8", "2f8"]
    with open(FOLDER / "spellings.txt", "w") as file:
        for spelling in dict.fromkeys(spellings):
            usual = "-"
            with contextlib.suppress(TypeError):
                dtype = np.dtype(spelling)
                known = dtype.base.str[1:] in ["b1", *INTEGERS, *FLOATS, "c8", "c16"]
                if known and np.prod(dtype.shape) == 1:
                    usual = dtype.base.str
            print(spelling, usual, file=file)


def printed_floats(code: str, random: np.random.Generator) -> Iterator[NDArray]:
    info = np.finfo(code)
    edges = [0, -0.0, 1, 0.1, 1 / 3, -2.5, 1e-5, 1e-4, 999, 1e3, 1001, 999999, 1e6, 1e8, 1e15, 1e16]
    edges += [0.999999999, 2.0**-6, info.max, info.smallest_subnormal, np.nan, np.inf, -np.inf]
    for edge in edges:
        for values in (edge, [edge], [1, edge]):
            yield np.array(values, code)
    for scale in (1e-6, 1e-2, 1, 300, 1e7):
        yield (random.normal(size=(2, 9)) * scale).astype(code)
        yield (random.uniform(1, 9, 20).round(2) * scale).astype(code)
    yield np.array([np.nan, -np.inf, 1.25, 1e-100], code)
    yield (np.arange(1200) / 8).astype(code).reshape(150, 8)


def printed_arrays() -> Iterator[NDArray]:
    random = np.random.default_rng(0)
    for code in FLOATS:
        yield from printed_floats(code, random)
    for code in INTEGERS:
        yield np.array([np.iinfo(code).min, 1, np.iinfo(code).max], code)
        yield np.array(np.iinfo(code).min, code)
    for flags in (True, False, [True], [[True, False] * 9]):
        yield np.array(flags)
    shapes = [(0,), (3, 0), (1000,), (1001,), (2, 3, 4), (2, 1, 2, 30), (6, 200), (7, 7, 7, 7)]
    for shape in [*shapes, (1,) * 31 + (9,)]:
        yield (np.arange(np.prod(shape), dtype="i2") % 101).reshape(shape)
    yield np.where(np.arange(2000) == 500, 1e30, 1.5)  # what is left out has no say in the format
    yield np.full(1001, -(10**17))
    for code in ("c8", "c16"):
        for z in (1j, -1.5 - 0.25j, 0j, 1e20 + 1j, complex(np.nan, -np.inf), complex(-0.0, 1 / 3)):
            yield from (np.array(values, code) for values in (z, [z], [[1, z], [z, 10.5j]]))
        yield (np.arange(30) / 7 * (1 - 3j)).astype(code)


def write_printing() -> None:
    """Member N is an array, and the Nth of the texts is what NumPy prints for it."""
    with np.errstate(over="ignore"):
        arrays = list(printed_arrays())
    np.savez_compressed(FOLDER / "printing.npz", **{str(i): x for i, x in enumerate(arrays)})
    (FOLDER / "printing.txt").write_text("".join(f"{x!s};\n" for x in arrays))


def write_safetensors() -> None:
    arrays = {
        "weights": np.arange(6, dtype="f4").reshape(2, 3),
        "brain": np.array([1.5, -2], ml_dtypes.bfloat16),
        "größe": np.array(7),
        "mask": np.array([True, False, True]),
        "none": np.zeros((0, 2), "u2"),
    }
    safetensors.numpy.save_file(arrays, FOLDER / "model.safetensors", {"format": "np"})


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    write_printing()
    write_files()
    write_mixed()
    write_spellings()
    write_safetensors()
