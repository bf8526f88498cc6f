"""Writes cases.txt: random calls of the functions in calls.cpp, with what NumPy and SciPy give.

Usage: make_cases.py [CASES_FOR_EACH_DTYPE [SEED]] > cases.txt

A line is a name, integer parameters, and arrays after `<` and `>`. An array is a dtype, a rank,
extents and elements. Factors that are not unique are turned into something that is.
"""

import sys
import warnings

import numpy as np
import scipy.linalg
import scipy.signal
from numpy import fft, linalg

EACH = int(sys.argv[1]) if sys.argv[1:] else 2
rng = np.random.default_rng(int(sys.argv[2]) if sys.argv[2:] else 0)
REAL, COMPLEX = ("float64", "float32"), ("complex128", "complex64")
INEXACT, ORDERED = ("float64", "complex128", "float32"), ("float64", "float32", "int32")
NORMS = ("backward", "ortho", "forward")
METHODS = ("linear", "lower", "higher", "nearest", "midpoint")
ORDERS = (None, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
dtype = None


def pick(*choices):
    return choices[rng.integers(len(choices))]


def between(low, high):
    return int(rng.integers(low, high + 1))


def values(*shape):
    """No two are equal, so that order statistics have derivatives."""
    if dtype.kind == "i":
        return rng.integers(-4, 5, shape).astype(dtype)

    def part():
        return (rng.choice(4000, shape, replace=False) - 1999.5) / 1000

    return np.asarray(part() + 1j * part() if dtype.kind == "c" else part()).astype(dtype)


def spoilt(*shape):
    x = values(*shape)
    return np.where(rng.random(shape) < 0.25, np.nan, x).astype(dtype) if dtype.kind != "i" else x


def batch():
    return pick((), (), (2,))


def side():
    return pick(1, 2, 3, 3, 4, 6, 7)


def dominant(n=None):
    """Regular, with separate eigenvalues and singular values."""
    n = n or side()
    return (values(*batch(), n, n) / 4 + np.diag(2 + 1.5 * np.arange(n))).astype(dtype)


def regular():
    a = dominant()
    return a[..., rng.permutation(a.shape[-1]), :]


def oblong():
    m, n = pick((2, 2), (3, 3), (5, 3), (2, 4), (9, 2), (4, 4))
    return (values(*batch(), m, n) / 4 + np.eye(m, n) * (1 + 1.5 * np.arange(n))).astype(dtype)


def system(a):
    rows = a.shape[-2]
    return [a, values(*pick((rows,), (rows, 2), (2, rows, 1)))]


def adjoint(a):
    return a.conj().mT


def weighted(u, vh):
    return (u * np.arange(1, u.shape[-1] + 1, dtype=u.real.dtype)) @ vh


def qr(a, complete):
    q, r = linalg.qr(a, "complete" if complete else "reduced")
    k = min(a.shape[-2:])
    signs = np.sign(linalg.diagonal(r))
    rest = q[..., k:]
    return q[..., :k] * signs[..., None, :], r[..., :k, :] / signs[..., None], rest @ adjoint(rest)


def eigh(a, lower):
    w, v = linalg.eigh(a, "L" if lower else "U")
    return w, weighted(v, adjoint(v))


def svd(a, complete):
    u, s, vh = linalg.svd(a, complete)
    k = s.shape[-1]
    return s, weighted(u[..., :k], vh[..., :k, :]), adjoint(vh[..., k:, :]) @ vh[..., k:, :]


def solve_triangular(a, b, lower, unit):
    a = np.tril(a, -unit) if lower else np.triu(a, unit)
    return linalg.solve(a + unit * np.eye(a.shape[-1], dtype=a.dtype), b)


def tridiagonal(lower, diagonal, upper, b):
    bands = np.stack([np.roll(upper, 1), diagonal, np.roll(lower, -1)])
    return scipy.linalg.solve_banded((1, 1), bands, b.T).T


def lstsq(a, b):
    x, _, rank, s = linalg.lstsq(a, b)
    return x, np.atleast_1d((abs(b - a @ x) ** 2).sum(0)), np.int64(rank), s


def conv(x, w, stride, before, after, dilation, groups):
    spatial = x.ndim - 2
    x = np.pad(x, [(0, 0)] * 2 + [(before, after)] * spatial)
    wide = np.zeros(w.shape[:2] + tuple((k - 1) * dilation + 1 for k in w.shape[2:]), w.dtype)
    wide[(..., *[slice(None, None, dilation)] * spatial)] = w
    each = len(w) // groups

    def plane(image, k):
        own = np.split(image, groups)[k // each]
        sums = scipy.signal.correlate(own, wide[k].conj(), "valid", "direct")[0]
        return sums[(slice(None, None, stride),) * spatial]

    return np.array([[plane(image, k) for k in range(len(w))] for image in x])


def conv_case():
    groups, spatial = pick(1, 2), pick(1, 2, 2, 3)
    x = values(pick(1, 2), groups * pick(1, 2), *[between(3, 7 - spatial) for _ in range(spatial)])
    w = values(groups * pick(1, 2), x.shape[1] // groups, *[pick(1, 2) for _ in range(spatial)])
    return [x, w], [pick(1, 2), pick(0, 1), pick(0, 2), pick(1, 2), groups]


def top_k(x, k, axis):
    order = np.take(np.argsort(-x, axis, stable=True), range(k), axis)
    return np.take_along_axis(x, order, axis), order


def segments(x, ids):
    wide = x.astype(np.int64) if dtype.kind == "i" else x
    limits = np.iinfo(dtype) if dtype.kind == "i" else None
    ends = (limits.min, limits.max) if limits else (-np.inf, np.inf)
    sums = np.stack([wide[ids == k].sum(0) for k in range(4)])
    counts = np.maximum(np.bincount(ids, minlength=4), 1)[:, None]
    return (
        sums,
        np.stack([x[ids == k].max(0, initial=ends[0]) for k in range(4)]),
        np.stack([x[ids == k].min(0, initial=ends[1]) for k in range(4)]),
        sums / counts.astype(sums.dtype),
    )


def pad_sides(x, mode):
    x = np.pad(x, [(2, 0), (0, 0)], constant_values=3)
    return np.pad(x, [(0, 0), (1, 3)], ("edge", "wrap", "reflect", "symmetric")[mode])


def line_case():
    """A transform's operand, length, axis and norm."""
    shape = pick((between(2, 20),), (pick(67, 24, 30),), (3, between(2, 8)), (between(2, 6), 5))
    length = pick(0, 0, between(1, 12))
    return [values(*shape)], [length, between(-len(shape), 0), between(0, 2)]


def along_line(transform):
    return lambda x, n, axis, norm: transform(x, n or None, axis, NORMS[norm])


def one(*shape, make=values):
    return lambda: ([make(*shape)], [])


def with_axis(make=values):
    return lambda: ([make(between(2, 4), between(3, 6))], [between(-2, 1)])


def of_matrix(make, *parameters):
    return lambda: ([make()], [pick(*choices) for choices in parameters])


def two_vectors():
    return [values(between(1, 9)), values(between(1, 6))], [between(0, 2)]


def with_quantiles(make):
    return lambda: ([make(3, 6), rng.integers(1, 99, pick((), (3,))) / 101], [between(0, 4)])


def einsum(subscripts, *shapes):
    def make():
        return [values(*shape) for shape in shapes], []

    return (
        f"einsum:{subscripts}",
        pick(INEXACT, ORDERED),
        make,
        lambda *x: np.einsum(subscripts, *x),
    )


FLAG, MODES = (0, 1), ("full", "same", "valid")
UNARY = "sqrt exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh"
UNARY += " atanh abs sign square reciprocal conj real imag angle"
NAN_FOLDS = "nansum nanprod nanmean nanvar nanstd nanmin nanmax nancumsum nancumprod nanmedian"
ALL = [
    *((name, COMPLEX, one(5), getattr(np, name)) for name in UNARY.split()),
    *(
        (name, COMPLEX, with_axis(), getattr(np, name))
        for name in ("sum", "prod", "mean", "var", "std", "cumsum", "cumprod")
    ),
    (
        "arithmetic",
        COMPLEX,
        lambda: ([values(2, 3), values(3)], []),
        lambda a, b: (a + b, a - b, a * b, a / b, a**b, a**3, a * (2 + 1j), a.real * b, a == b),
    ),
    (
        "indexing",
        COMPLEX,
        lambda: ([values(4, 3), rng.integers(0, 4, 5)], []),
        lambda z, i: (
            z[i, ::-1].T,
            np.eye(4, dtype=z.dtype)[i].T @ z[i] + z,
            np.concatenate([z[:1] * 0 + 1j, z[1:]]),
            np.where(z.real > 0, z, 0),
        ),
    ),
    ("matmul", COMPLEX, lambda: ([values(2, 3, 4), values(4, 2)], []), np.matmul),
    ("vecdot", INEXACT, lambda: ([values(2, 4), values(4)], []), np.vecdot),
    ("solve", INEXACT, lambda: (system(regular()), []), linalg.solve),
    (
        "solve_triangular",
        INEXACT,
        lambda: (system(dominant()), [pick(0, 1), pick(0, 1)]),
        solve_triangular,
    ),
    (
        "solve_tridiagonal",
        INEXACT,
        lambda: ([values(6), values(6), values(6), values(*batch(), 6)], []),
        tridiagonal,
    ),
    ("inv", INEXACT, of_matrix(regular), linalg.inv),
    ("det", INEXACT, of_matrix(regular), linalg.det),
    ("slogdet", INEXACT, of_matrix(regular), linalg.slogdet),
    (
        "cholesky",
        INEXACT,
        of_matrix(dominant, FLAG),
        lambda a, low: linalg.cholesky(a, upper=not low),
    ),
    ("qr", INEXACT, of_matrix(oblong, FLAG), qr),
    ("eigh", INEXACT, of_matrix(dominant, FLAG), eigh),
    ("eigvalsh", INEXACT, of_matrix(dominant, FLAG), lambda a, low: eigh(a, low)[0]),
    ("svd", INEXACT, of_matrix(oblong, FLAG), svd),
    ("svdvals", INEXACT, of_matrix(oblong), linalg.svdvals),
    ("pinv", INEXACT, of_matrix(oblong), linalg.pinv),
    (
        "lstsq",
        INEXACT,
        lambda: ([values(m := pick(2, 5, 12), 3), values(m, *pick((), (2,)))], []),
        lstsq,
    ),
    (
        "matrix_rank",
        ("int32",),
        lambda: ([values(2, 5, k := between(1, 4)) @ values(k, 4)], []),
        linalg.matrix_rank,
    ),
    ("matrix_power", INEXACT, of_matrix(regular, (-2, 0, 1, 3)), linalg.matrix_power),
    ("cross", ORDERED, lambda: ([values(2, 3), values(3)], []), linalg.cross),
    *(
        (
            "vector_norm",
            ("float64", "complex64"),
            lambda order=order: ([values(2, 4)], [order, between(-1, 0)]),
            lambda x, p, axis: linalg.vector_norm(
                x, axis=axis, ord=p if abs(p) < 9 else p * np.inf
            ),
        )
        for order in (0, 1, 2, 3, -2, 9, -9)
    ),
    *(
        (
            "norm",
            ("float64",),
            lambda order=order: ([values(3, 2, 4)], [order]),
            lambda x, order: linalg.norm(x, ORDERS[order], (2, 0), keepdims=True),
        )
        for order in range(len(ORDERS))
    ),
    *(
        (name, REAL + COMPLEX, line_case, along_line(getattr(fft, name)))
        for name in ("fft", "ifft", "irfft", "hfft")
    ),
    *((name, ORDERED, line_case, along_line(getattr(fft, name))) for name in ("rfft", "ihfft")),
    *((name, INEXACT, one(2, 3, 4), getattr(fft, name)) for name in ("fftn", "ifft2", "irfftn")),
    ("rfftn", REAL, one(3, 4, 2), lambda x: fft.rfftn(x, (5, 2), (1, 0))),
    ("shifts", ORDERED, one(3, 4), lambda x: (fft.fftshift(x), fft.ifftshift(x, 0))),
    (
        "frequencies",
        REAL,
        lambda: ([], [between(1, 9)]),
        lambda n: (fft.fftfreq(n, 0.3), fft.rfftfreq(n, 0.3)),
    ),
    einsum("ij,jk", (2, 3), (3, 4)),
    einsum("ii->i", (3, 3)),
    einsum("iji", (3, 2, 3)),
    einsum("ba", (3, 2)),
    einsum("...ij,...j", (2, 1, 2, 3), (4, 3)),
    einsum("i...,i...->...i", (2, 3), (2, 1)),
    einsum("bhqd,bkhd->bqhk", (2, 2, 2, 3), (2, 3, 2, 3)),
    einsum("ab,bc,cd,de,e->a", (2, 3), (3, 2), (2, 4), (4, 2), (2,)),
    einsum("i,j,,Kj->jK", (2,), (3,), (), (2, 1)),
    einsum("ij,ij,jk->", (2, 3), (2, 3), (3, 0)),
    einsum("ab,bc,cd,de,ef,fg,gh,hi,ij,jk,ka,b->c", *[(2, 2)] * 11, (2,)),
    ("convolve", INEXACT + ("int32",), two_vectors, lambda a, v, k: np.convolve(a, v, MODES[k])),
    ("correlate", INEXACT + ("int32",), two_vectors, lambda a, v, k: np.correlate(a, v, MODES[k])),
    ("conv", INEXACT, conv_case, conv),
    (
        "sliding_window_view",
        ORDERED,
        one(3, 5),
        lambda x: np.lib.stride_tricks.sliding_window_view(x, (2, 2), (1, 0)),
    ),
    ("top_k", ORDERED, lambda: ([values(2, pick(5, 75))], [between(1, 4), 1]), top_k),
    ("top_k", ORDERED, lambda: ([values(4, 3)], [between(0, 4), 0]), top_k),
    ("partition", ORDERED, one(2, 5), lambda x: np.partition(x, 2)[..., 2]),
    ("median", ORDERED, with_axis(), np.median),
    (
        "quantile",
        ORDERED,
        with_quantiles(values),
        lambda x, q, k: np.quantile(x, q, 1, method=METHODS[k]),
    ),
    (
        "nanquantile",
        ("float64",),
        with_quantiles(spoilt),
        lambda x, q, k: np.nanquantile(x, q, 1, method=METHODS[k]),
    ),
    ("percentile", ORDERED, one(2, 3, 2), lambda x: np.percentile(x, 35, (0, 2), keepdims=True)),
    *((name, ORDERED, with_axis(spoilt), getattr(np, name)) for name in NAN_FOLDS.split()),
    ("nanargs", ORDERED, one(3, 9, make=spoilt), lambda x: (np.nanargmin(x, 1), np.nanargmax(x))),
    ("cov", INEXACT, one(3, 5), lambda x: (np.cov(x), np.cov(x[0], ddof=0), np.corrcoef(x))),
    (
        "histogram",
        ORDERED,
        lambda: ([values(20), values(20).astype(float)], [between(1, 7)]),
        lambda x, w, bins: (
            *np.histogram(x, bins),
            np.histogram(x, bins, (-1, 2), weights=w)[0],
            np.histogram(x, [-2.0, 0.0, 0.5, 3.0])[0],
        ),
    ),
    (
        "interp",
        REAL,
        lambda: ([values(9), np.sort(values(n := pick(1, 5))), values(n)], []),
        lambda x, xp, fp: (np.interp(x, xp, fp), np.interp(x, xp, fp, -7, 7)),
    ),
    ("segments", ORDERED, lambda: ([values(7, 2), rng.integers(0, 4, 7)], []), segments),
    ("unique", ("int32",), one(3, 4), lambda x: (*np.unique_all(x), *np.unique_counts(x))),
    ("isin", ("int32",), lambda: ([values(2, 4), values(3)], []), np.isin),
    ("lexsort", ("int32",), one(3, 12), lambda x: np.lexsort(x // 3)),
    (
        "diagonals",
        INEXACT,
        lambda: ([values(3, 4, 2)], [between(-2, 2)]),
        lambda x, k: (
            np.diagonal(x, k, 1, 0),
            np.trace(x, k),
            np.diag(x[0, 0], k),
            np.diag(x[0], k),
        ),
    ),
    (
        "grids",
        ORDERED,
        lambda: ([values(2), values(3)], []),
        lambda x, y: (*np.meshgrid(x, y), *np.meshgrid(x, y, indexing="ij")),
    ),
    ("kron", INEXACT, lambda: ([values(2, 2), values(*pick((3,), (2, 3)))], []), np.kron),
    ("pad", INEXACT, lambda: ([values(2, 3)], [between(0, 3)]), pad_sides),
    (
        "cumulative",
        ORDERED,
        one(2, 3),
        lambda x: (
            np.cumulative_sum(x, axis=1, include_initial=True),
            np.cumulative_prod(x, axis=0, include_initial=True),
            np.sort(x)[..., ::-1],
        ),
    ),
]


def text(x, exact):
    x = np.asarray(x)
    parts = np.stack([x.real, x.imag], -1) if x.dtype.kind == "c" else x
    digits = 7 if parts.dtype == np.float32 else 12
    numbers = (str(v) if exact else f"{float(v):.{digits}g}" for v in parts.flat)
    return " ".join([x.dtype.name, *map(str, (x.ndim, *x.shape)), *numbers])


warnings.simplefilter("ignore")
for name, dtypes, make, function in ALL:
    for dtype in map(np.dtype, dtypes * EACH):  # noqa: B007
        inputs, parameters = make()
        inputs = [np.asarray(x).round(6) for x in inputs]
        outputs = function(*inputs, *parameters)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        arrays = [f"< {text(x, True)}" for x in inputs] + [f"> {text(y, False)}" for y in outputs]
        print(name, *parameters, *arrays)
