#!/usr/bin/env python3
"""Derives the coefficients of the inlined math functions, and writes their header.

Needs mpmath. Each polynomial minimises the largest weighted error on its interval, by Remez's
exchange.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

Real = Any  # mpmath has no types

HEADER = Path(__file__).resolve().parent.parent / "codegen/llvm/math/coefficients.hpp"
GRID_POINTS = 1000  # even, so that no point is the middle of an interval
MAX_EXCHANGES = 30
FLOAT32, FLOAT64 = 24, 53

mp.mp.dps = 60


@dataclass(frozen=True)
class Fit:
    """Asks for the P that minimises max |weight * (P - target)| from `low` to `high`."""

    name: str
    meaning: str
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real
    terms: int
    precision: int


@dataclass(frozen=True)
class Sample:
    x: Real
    target: Real
    weight: Real


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def evaluate(coefficients: list[Real], x: Real) -> Real:
    return sum(c * x**power for power, c in enumerate(coefficients))


def error(coefficients: list[Real], sample: Sample) -> Real:
    return sample.weight * (evaluate(coefficients, sample.x) - sample.target)


def remez(samples: list[Sample], terms: int) -> list[Real]:
    """Levels the error on `terms + 1` nodes, and moves them to its peaks until they stay."""
    count = terms + 1
    nodes = [samples[(2 * i + 1) * len(samples) // (2 * count + 1)] for i in range(count)]
    for _ in range(MAX_EXCHANGES):
        rows = [
            [node.x**power for power in range(terms)] + [(-1) ** i / node.weight]
            for i, node in enumerate(nodes)
        ]
        targets = [node.target for node in nodes]
        coefficients = list(mp.lu_solve(mp.matrix(rows), mp.matrix(targets)))[:terms]
        errors = [(error(coefficients, sample), sample) for sample in samples]
        runs = groupby(errors, key=lambda pair: pair[0] > 0)
        peaks = [max(run, key=lambda pair: abs(pair[0])) for _, run in runs]
        while len(peaks) > count:
            peaks.pop(0 if abs(peaks[0][0]) < abs(peaks[-1][0]) else -1)
        previous, nodes = nodes, [sample for _, sample in peaks]
        if nodes == previous:
            return coefficients
    raise ArithmeticError("the exchange does not settle")


def solve(fit: Fit) -> tuple[list[Real], Real]:
    """The coefficients, rounded to their dtype, and their largest weighted error."""
    middle, radius = (fit.high + fit.low) / 2, (fit.high - fit.low) / 2
    grid = [middle - radius * mp.cospi((i + 0.5) / mp.mpf(GRID_POINTS)) for i in range(GRID_POINTS)]
    samples = [Sample(x, fit.target(x), abs(fit.weight(x))) for x in grid]
    coefficients = [rounded(c, fit.precision) for c in remez(samples, fit.terms)]
    return coefficients, max(abs(error(coefficients, sample)) for sample in samples)


def of_root(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    """For a polynomial in the square of the argument."""
    return lambda square: function(mp.sqrt(square))


def fits() -> list[Fit]:
    # The intervals are a little wide, since the reductions round their quotients.
    expm1 = ("expm1(r) = r + r^2 P(r)", lambda r: (mp.expm1(r) - r) / r**2)
    expm1_range = (lambda r: r**2 / mp.expm1(r), mp.mpf(-0.3467), mp.mpf(0.3467))
    quadrant = (mp.mpf(0), mp.mpf(0.81) ** 2)
    root2 = mp.sqrt(2)
    return [
        Fit("expm1_float32", *expm1, *expm1_range, 5, FLOAT32),
        Fit("expm1_float64", *expm1, *expm1_range, 10, FLOAT64),
        Fit(
            "log_float32",
            "log(1 + f) = f + f^2 P(f)",
            lambda f: (mp.log1p(f) - f) / f**2,
            lambda f: f**2 / mp.log1p(f),
            1 / root2 - 1,
            root2 - 1,
            8,
            FLOAT32,
        ),
        Fit(
            "log_float64",
            "2 atanh(s) = 2 s + s^3 P(s^2)",
            of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
            of_root(lambda s: s**3 / (2 * mp.atanh(s))),
            mp.mpf(0),
            ((root2 - 1) / (root2 + 1)) ** 2,
            7,
            FLOAT64,
        ),
        Fit(
            "sin_float32",
            "sin(r) = r + r^3 P(r^2)",
            of_root(lambda r: (mp.sin(r) - r) / r**3),
            of_root(lambda r: r**3 / mp.sin(r)),
            *quadrant,
            3,
            FLOAT32,
        ),
        Fit(
            "cos_float32",
            "cos(r) = 1 + r^2 P(r^2)",
            of_root(lambda r: (mp.cos(r) - 1) / r**2),
            of_root(lambda r: r**2 / mp.cos(r)),
            *quadrant,
            4,
            FLOAT32,
        ),
        Fit(
            "erf_near_float32",
            "erf(x) = x + x P(x^2)",
            of_root(lambda x: mp.erf(x) / x - 1),
            of_root(lambda x: x / mp.erf(x)),
            mp.mpf(0),
            mp.mpf(1),
            6,
            FLOAT32,
        ),
        Fit(
            "erf_far_float32",
            "erf(1 + t) = 1 - P(t)^8",
            lambda t: mp.root(mp.erfc(1 + t), 8),
            lambda t: 8 * mp.root(mp.erfc(1 + t), 8) ** 7,
            mp.mpf(0),
            mp.mpf(3),
            7,
            FLOAT32,
        ),
    ]


def array(name: str, comment: str, values: list[Real]) -> str:
    lines = "".join(f"    {float(value).hex()},\n" for value in values)
    return f"/// {comment}\ninline constexpr std::array {name}{{\n{lines}}};\n"


def polynomial(fit: Fit) -> str:
    coefficients, worst = solve(fit)
    interval = f"[{float(fit.low):.4g}, {float(fit.high):.4g}]"
    comment = f"{fit.meaning}, to {float(worst):.1e}, where P's argument is in {interval}."
    return array(fit.name, comment, coefficients)


def parts(name: str, meaning: str, value: Real, bits: list[int]) -> str:
    """A constant as a sum. A short first part has exact products with small integers."""
    values: list[Real] = []
    for count in bits:
        values.append(rounded(value - sum(values), count))
    return array(name, f"{meaning}, in parts of {', '.join(map(str, bits))} bits.", values)


def main() -> None:
    sections = [polynomial(fit) for fit in fits()] + [
        parts("ln2_float32", "log(2)", mp.log(2), [16, FLOAT32]),
        parts("ln2_float64", "log(2)", mp.log(2), [42, FLOAT64]),
        parts("half_pi_float32", "pi / 2", mp.pi / 2, [FLOAT32] * 3),
        parts("half_pi_float64", "pi / 2", mp.pi / 2, [33, FLOAT64]),
    ]
    HEADER.write_text(
        "// Written by scripts/fit_polynomials.py. Polynomials list their lowest power first.\n"
        "#pragma once\n\n#include <array>\n\n// clang-format off\n"
        "namespace weft::codegen::coefficients {\n\n"
        + "\n".join(sections)
        + "\n}  // namespace weft::codegen::coefficients\n// clang-format on\n"
    )


if __name__ == "__main__":
    main()
