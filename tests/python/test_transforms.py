"""The transforms, loops and export, on Python's containers."""

import math
import os
import re
import shutil
import subprocess
import sys
from collections import OrderedDict, namedtuple
from pathlib import Path

import numpy as np
import pytest
import weft as wf

BUILD = Path(os.environ["WEFT_TEST_BUILD"])
ROOT = Path(__file__).parents[2]
X = [1.0, 2.0, 3.0]
Point = namedtuple("Point", "x y")


def test_gradients_have_the_structure_of_their_arguments():
    def loss(p, scale):
        return wf.asarray([p["w"] ** 2 * scale, p["at"].x * p["at"].y]).sum(), {"n": p["w"] + 1}

    p = {"w": wf.asarray(3.0), "at": Point(2.0, wf.asarray(5.0))}
    (slopes, in_scale), aux = wf.grad(loss, (0, 1), has_aux=True)(p, 2.0)
    assert [x.item() for x in (slopes["w"], *slopes["at"], in_scale, aux["n"])] == [12, 5, 2, 9, 4]
    with pytest.raises(TypeError, match="has_aux"):
        wf.grad(loss)(p, 2.0)


def test_other_derivatives():
    x = wf.asarray(X)
    assert wf.jvp(lambda y: y * y, (x,), (wf.ones(3),))[1].tolist() == [2, 4, 6]
    assert wf.vjp(lambda y: y * y, x)[1](x)[0].tolist() == [2, 8, 18]
    assert wf.hessian(lambda y: (y**3).sum())(x).tolist() == np.diag([6, 12, 18]).tolist()
    blocks = wf.jacrev(lambda a, b: {"s": (a * b).sum(), "t": a.sum()}, (0, 1))(x, 2 * x)
    assert [b.tolist() for b in (*blocks["s"], *blocks["t"])] == [[2, 4, 6], X, [1] * 3, [0] * 3]

    clipped = wf.custom_vjp(lambda y: y)
    clipped.defvjp(lambda y: (y, 4.0), lambda most, g: (wf.minimum(g, most),))
    assert wf.grad(lambda y: wf.checkpoint(wf.square)(clipped(y)).sum())(x).tolist() == [2, 4, 4]


def test_a_pullback_keeps_what_the_function_saw():
    scale = wf.asarray(X)
    value, pull_back = wf.vjp(
        lambda y: wf.fori_loop(0, 2, lambda i, z: z * scale, y * y), wf.ones(3)
    )
    scale += 100
    assert value.tolist() == [1, 4, 9]
    assert [pull_back(wf.full(3, g))[0].tolist() for g in (1.0, 2.0)] == [[2, 8, 18], [4, 16, 36]]
    assert wf.vmap(pull_back)(wf.eye(3))[0].tolist() == np.diag([2, 8, 18]).tolist()
    slope = wf.grad(lambda x: wf.vjp(lambda y: y**3, x)[1](x)[0])
    assert slope(2.0).item() == 36


@pytest.mark.parametrize("convert", [float, complex, math.sin, np.sin, np.from_dlpack, wf.arange])
def test_a_conversion_does_not_lose_a_derivative(convert):
    with pytest.raises(TypeError, match="would lose its derivative"):
        wf.grad(lambda y: y * convert(y))(2.0)


def test_a_value_can_be_read_under_a_derivative():
    def f(y):
        assert (y.item(), y.tolist(), repr(y), f"{y:.1f}") == (
            2,
            2,
            "Array(2., dtype=float64)",
            "2.0",
        )
        return y * float(wf.stop_gradient(y)) if y > 0 else y

    assert wf.grad(f)(2.0).item() == 2


def test_numbers_take_the_dtype_of_what_they_meet(tmp_path):
    x = wf.ones(2, dtype=wf.float32)
    scaled = wf.custom_vjp(wf.multiply)
    scaled.defvjp(lambda y, k: (y * k, k), lambda k, g: (g * k, 0.0))
    wf.export_function(tmp_path / "f.weft", wf.multiply, [x, 0.5], targets=[])
    for f in (
        wf.checkpoint(wf.multiply),
        scaled,
        lambda y, k: wf.import_function(tmp_path / "f.weft")(y, k)[0],
    ):
        value, slope = wf.value_and_grad(lambda y, f=f: f(y, 0.25).sum())(x)
        assert (value.dtype, value.item(), slope.tolist()) == (wf.float32, 0.5, [0.25, 0.25])


def test_dicts_are_in_the_order_of_their_sorted_keys(tmp_path):
    wf.export_function(
        tmp_path / "f.weft", lambda x: {10: x * 10, 2: x * 2}, [wf.ones(())], targets=[]
    )
    assert [y.item() for y in wf.import_function(tmp_path / "f.weft")(1.0)] == [2, 10]
    layers = OrderedDict(second=2.0, first=1.0)
    assert wf.compile(lambda p: wf.stack(list(p.values())))(layers).tolist() == [2, 1]


def test_static_arguments_that_are_equal_but_not_the_same():
    f = wf.compile(lambda x, zeros: 1 / (x * zeros[0]), static_argnums=-1)
    assert [f(wf.ones(()), (zero,)).item() for zero in (0.0, -0.0)] == [math.inf, -math.inf]


def test_vmap():
    rows = wf.arange(6.0).reshape(2, 3)
    f = wf.vmap(
        lambda p, k: (p["a"] * p["b"] * k, p["a"].sum()), ({"a": 1, "b": None}, None), (1, 0)
    )
    products, sums = f({"a": rows, "b": wf.asarray([1, 10])}, 2)
    assert (products.tolist(), sums.tolist()) == ([[0, 2, 4], [60, 80, 100]], [3, 5, 7])


def test_compile_traces_once_for_each_signature():
    calls = []

    def f(x, power, *, rate):
        calls.append(power)
        return [x**power * rate] if power > 1 else {"same": x}

    g, x = wf.compile(f, static_argnums=1), wf.asarray(X)
    assert [g(x, 2, rate=rate)[0][1].item() for rate in (1.0, 0.5)] == [4, 2]
    assert g(x, 1, rate=1.0)["same"].tolist() == X
    assert wf.grad(lambda y: g(y, 2, rate=1.0)[0].sum())(x).tolist() == [2, 4, 6]
    assert calls == [2, 1]


def test_loops():
    x = wf.asarray(X)
    state = wf.fori_loop(
        0, 3, lambda i, s: {"sum": s["sum"] + x[:i].sum(), "n": s["n"] + 1}, {"sum": 0.0, "n": 0}
    )
    assert (state["sum"].item(), state["n"].item()) == (4, 3)
    assert wf.while_loop(lambda y: y.sum() < 20, lambda y: y * 2, x).tolist() == [4, 8, 12]
    last, (before, nothing) = wf.scan(lambda c, y: (c + y, (c, None)), 0.0, x, reverse=True)
    assert (last.item(), before.tolist(), nothing) == (6, [5, 3, 0], None)
    assert wf.scan(lambda c, _: (c * 2, c), 1, length=3)[1].tolist() == [1, 2, 4]
    with pytest.raises(ValueError, match="scan"):
        wf.scan(lambda c, y: (c, y), 1, x, length=2)
    assert wf.cond(x[0] > 1, wf.negative, wf.square, x).tolist() == [1, 4, 9]
    assert wf.associative_scan(wf.multiply, x).tolist() == [1, 2, 6]
    with pytest.raises(ValueError, match="next state"):
        wf.fori_loop(0, 3, lambda i, s: [s], x)


def test_a_function_exported_here_gives_the_same_bits_in_c_with_no_compiler(tmp_path):
    w = wf.random.normal(wf.random.key(1), (8, 5), wf.float32)

    def predict(x):
        if len(x) == 2:
            raise NotImplementedError("no pairs")
        return wf.softmax(wf.tanh(x @ w))

    path = tmp_path / "f.weft"
    wf.export_function(
        path, predict, [wf.zeros((4, 8), dtype=wf.float32)], free_axes=[wf.FreeAxis()]
    )
    x = np.random.default_rng(0).normal(size=(333, 8)).astype(np.float32)
    expected = np.asarray(predict(wf.asarray(x)))
    np.testing.assert_array_equal(wf.import_function(path)(x)[0], expected)
    with pytest.raises(ValueError, match="does not take n = 2.*no pairs"):
        wf.import_function(path)(x[:2])

    shutil.copy(BUILD / "lib/libweft.so.0.1", tmp_path)
    alone = {"LD_LIBRARY_PATH": str(tmp_path), "WEFT_CACHE_MAX_MB": "0"}
    command = [BUILD / "examples/call", path, "333"]
    assert subprocess.check_output(command, input=x.tobytes(), env=alone) == expected.tobytes()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual_s_python_runs(page, tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)
    assert blocks
    subprocess.run([sys.executable, "-c", "".join(blocks)], cwd=tmp_path, check=True)
