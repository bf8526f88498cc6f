"""The array API standard, against array-api-strict."""

import inspect
import itertools
import operator

import array_api_strict as strict
import numpy as np
import pytest
import weft

strict.set_array_api_strict_flags(api_version=weft.__array_api_version__)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = ["bool", "int8", "uint64", "float32", "float64", "complex128"]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, np.inf, -np.inf, np.nan]
LATER = {"isin", "broadcast_shapes", "eig", "eigvals"}  # than 2024.12


def sample(dtype):
    if dtype == "complex128":
        return np.array([0.5 + 2j, -1.5 + 0.25j, -0.3 - 0.4j, 2 - 1j])
    if dtype.startswith("float"):
        return np.array(SPECIAL, dtype)
    return np.array([0, 1, 2, 5, -3] if dtype == "int8" else [0, 1, 2, 5]).astype(dtype)


def assert_same(result, expected):
    if isinstance(expected, tuple | list):
        assert getattr(result, "_fields", None) == getattr(expected, "_fields", None)
        for a, b in zip(result, expected, strict=True):
            assert_same(a, b)
    elif hasattr(expected, "__array_namespace__"):
        a, b = np.asarray(result), np.from_dlpack(expected)
        assert isinstance(result, weft.Array)
        np.testing.assert_allclose(a, b, rtol=2e-6, atol=1e-12, strict=True)
    else:
        assert result == expected


def functions_of(module):
    own = {"ArrayAPIStrictFlags", "Device", "__version__"}
    names = [x for x in module.__all__ if x not in own | LATER and "strict_flags" not in x]
    return {x: getattr(module, x) for x in names if inspect.isfunction(getattr(module, x))}


@pytest.mark.parametrize("part", ["", "linalg", "fft"])
def test_every_function_is_there_with_the_standard_s_keywords(part):
    ours, theirs = (getattr(x, part) if part else x for x in (weft, strict))
    for name, f in functions_of(theirs).items():
        wanted = [p for p in inspect.signature(f).parameters.values() if p.kind > p.POSITIONAL_ONLY]
        keywords = {p.name for p in wanted if p.kind != p.VAR_POSITIONAL and p.name[0] != "_"}
        assert callable(getattr(ours, name))
        if keywords - {"x", "x1", "x2"}:
            assert keywords <= set(inspect.signature(getattr(ours, name)).parameters), name


def elementwise():
    module = strict._elementwise_functions
    return [
        x
        for x in functions_of(strict)
        if hasattr(module, x) and x not in ("asarray", "clip", "broadcast_to", "iinfo")
    ]


@pytest.mark.parametrize("name", elementwise())
def test_elementwise(name):
    pairs, tried = [], 0
    for dtype in DTYPES:
        x = sample(dtype)
        if len(inspect.signature(getattr(strict, name)).parameters) == 1:
            operands = [x]
        else:
            needs_count = "shift" in name or (name == "pow" and "int" in dtype)
            operands = [x[:, None], abs(x) if needs_count else x]
        try:
            expected = getattr(strict, name)(*map(strict.asarray, operands))
        except TypeError:
            continue
        pairs.append((getattr(weft, name)(*map(weft.asarray, operands)), expected))
        tried += 1
    assert tried > 0
    weft.eval([result for result, _ in pairs])
    for result, expected in pairs:
        assert_same(result, expected)


M = np.array([[4.0, 1, 2], [1, 5, -1], [2, -1, 6]])
VALUES = {
    "x": np.arange(24.0).reshape(2, 3, 4) % 7 - 2,
    "k": np.array([[3, 1, 3], [0, 2, 1]], np.int16),
    "v": np.array([2.0, -1, 5]),
    "i": np.array([2, 0, -1]),
    "z": np.array([1 + 2j, 0.5j, -3, 1 + 2j]),
    "m": np.stack([M, 2 * M + 1]),
    "e": np.zeros((0, 3), np.float32),
}
EXPRESSIONS = """
xp.arange(5); xp.arange(1, 2, 0.25, dtype=xp.float32); xp.arange(5, 0, -2); xp.eye(2, 3, k=1)
xp.asarray([[1, 2], [3, 4]]); xp.asarray(2.5); xp.asarray([True]); xp.asarray([1j]); xp.asarray([])
xp.asarray(2**63, dtype=xp.uint64); xp.asarray(k, dtype=xp.float32); xp.empty((2, 0)).shape
xp.full(3, 7); xp.full((), 1j); xp.full((2,), True); xp.full_like(k, 3); xp.ones(2)
xp.zeros_like(z)
xp.linspace(0, 1, 4, endpoint=False); xp.linspace(1j, 2, 3); xp.linspace(0, 1, 0)
xp.linspace(3, 4, 1)
xp.meshgrid(v, v[:2]); xp.meshgrid(v, v[:2], indexing="ij"); xp.tril(x, k=-1); xp.triu(k)
xp.astype(x, xp.int8); xp.can_cast(xp.int8, xp.int16); xp.can_cast(k, xp.uint8)
xp.result_type(k, xp.uint32) == xp.int64; xp.result_type(e, 1j) == xp.complex64
xp.result_type(k, 1) == xp.int16; xp.finfo(xp.complex64).dtype == xp.float32; xp.finfo(x).eps
xp.iinfo(xp.uint64).max; xp.iinfo(k).min; xp.isdtype(xp.int8, ("bool", "integral"))
list(xp.__array_namespace_info__().dtypes(kind="real floating")); xp.from_dlpack(k)
x[1, ::-1, 1:3]; x[..., None, -1]; x[x > 1]; v[i]; m[i[1:], i[1:], i[:2]]; x[0, 1, 2]; e[:, 1]
k.T; x.mT; -k; +k; abs(z); ~k; 2 - k; k // 2; 7 % (k + 1); 2.0**x; k << 2; x @ x.mT; 1j * z; x <= 1
float(v[0]); int(v[1]); complex(z[1]); bool(k[1, 0]); [0, 1, 2, 3][k[0, 0]]; x.size; list(v)
xp.clip(x, 0, 2); xp.clip(k, max=2); xp.clip(x, min=v[:, None]); xp.clip(k); xp.where(x > 0, x, 0.5)
xp.broadcast_arrays(v, m); xp.broadcast_to(v, (2, 3)); xp.concat([k, k], axis=None)
xp.concat([e, e])
xp.expand_dims(k, axis=-1); xp.flip(x, axis=(0, 2)); xp.moveaxis(x, (0, 1), (-1, 0))
xp.permute_dims(x, (2, 0, 1)); xp.repeat(k, 2); xp.repeat(k, abs(i), axis=1); xp.reshape(x, (-1, 6))
xp.roll(x, 5); xp.roll(x, (1, -2), axis=(0, 2)); xp.squeeze(x[:1, ...], axis=0)
xp.stack([v, v], axis=1)
xp.tile(k, (2, 1, 2)); xp.unstack(k, axis=1); xp.take(x, i, axis=2); xp.take_along_axis(v, i)
xp.argmax(x); xp.argmin(x, axis=1, keepdims=True); xp.nonzero(k); xp.count_nonzero(x, axis=(0, 1))
xp.searchsorted(v, v, side="right", sorter=xp.argsort(v)); xp.sort(x, axis=1, descending=True)
xp.argsort(k, descending=True); xp.unique_all(k); xp.unique_counts(x); xp.unique_inverse(k)
xp.sort(xp.unique_values(v)); xp.unique_counts(z); xp.unique_all(e); xp.unique_counts(k > 1)
xp.sum(k); xp.sum(x, axis=(), keepdims=True); xp.sum(z); xp.prod(k, axis=0, dtype=xp.float32)
xp.mean(z); xp.var(x, axis=1, correction=1); xp.std(x, correction=0.5); xp.max(k, axis=-1)
xp.min(x)
xp.any(e, axis=0); xp.all(z); xp.sum(e, axis=0); xp.cumulative_sum(k, axis=1, include_initial=True)
xp.cumulative_prod(z); xp.diff(x, n=2, axis=1, prepend=x, append=x)
xp.matmul(k, k.T); xp.tensordot(x, x[0, ...].T, axes=1); xp.tensordot(m, m[0, ...]); xp.vecdot(z, z)
xp.tensordot(x, m, axes=([0, 1], [0, 2])); xp.tensordot(v, v, axes=0)
la.cholesky(m); la.cholesky(m, upper=True); la.cross(v, m); la.det(m); la.diagonal(x, offset=1)
la.eigvalsh(m); abs(la.eigh(m).eigenvectors); la.inv(m); la.matrix_norm(x)
la.matrix_norm(m, ord=-1)
la.matrix_norm(m, ord="nuc", keepdims=True); la.matrix_power(m, -2); la.matrix_rank(x)
la.matrix_rank(m, rtol=xp.asarray([0.0, 0.9])); la.pinv(m, rtol=xp.asarray([0.5, 0.0]))
la.outer(v, v)
abs(la.qr(x.mT, mode="complete").R); la.slogdet(m); la.solve(m, v); la.svd(x).S; la.svd(x).Vh.shape
la.svdvals(m); la.trace(k); la.trace(m, offset=-1, dtype=xp.float32); la.vector_norm(z, ord=3)
la.vector_norm(x, axis=(0, 2), ord=xp.inf, keepdims=True); la.det(e[:, :0])
ft.fft(z, n=6, norm="ortho"); ft.ifft(z); ft.rfft(x, axis=1); ft.irfft(z, n=5); ft.hfft(z)
ft.ihfft(v)
ft.fftn(x + 0j, s=(3, 2), axes=(0, 2)); ft.ifftn(z); ft.rfftn(x, norm="forward"); ft.irfftn(x + 1j)
ft.fftfreq(5, d=0.1); ft.rfftfreq(4, dtype=xp.float32); ft.fftshift(x, axes=1); ft.ifftshift(v)
"""


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
def test_function(expression):
    def value_in(xp):
        names = {name: xp.asarray(x) for name, x in VALUES.items()}
        return eval(expression, names | {"xp": xp, "la": xp.linalg, "ft": xp.fft})

    assert_same(value_in(weft), value_in(strict))


@pytest.mark.parametrize("name", "add sub mul floordiv mod pow and or xor lshift rshift".split())
def test_an_operator_in_place_updates_every_name_of_the_array(name):
    results = []
    for xp in (weft, strict):
        x = alias = xp.asarray([5, 2, 7], dtype=xp.int16)
        getattr(operator, "i" + name)(x, xp.asarray([1, 2, 3], dtype=xp.int8))
        results.append(alias)
    assert_same(*results)


def test_promotion():
    names = list(weft.__array_namespace_info__().dtypes())
    for a, b in itertools.product(names, names):
        assert weft.result_type(getattr(weft, a), getattr(weft, b)).name == np.result_type(a, b)
