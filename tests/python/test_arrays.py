"""Updates, shared memory, errors, threads and Ctrl-C."""

import copy
import inspect
import os
import pickle
import signal
import threading
import time

import numpy as np
import pytest
import weft as wf


def test_an_update_changes_that_array_alone():
    x = wf.zeros((2, 3))
    alias, row, pending = x, x[0], x + 1
    x[0, [0, 2]] = [5, 6]
    x[x == 0] = -1
    x[1] += 3
    assert alias.tolist() == [[5, -1, 6], [2, 2, 2]]
    assert (row.tolist(), pending.tolist()) == ([0, 0, 0], [[1, 1, 1]] * 2)
    assert row.at[[1, 1, 7]].add(2, mode="drop").tolist() == [0, 4, 0]


@pytest.mark.parametrize(
    "statement",
    [
        "x[0][1] = 5",
        "x[0][1] += 5",
        "x.T[0] = 5",
        "x.reshape(-1)[0] = 5",
        "x.real[0] = 5",
        "x.at[0] = 5",
    ],
)
def test_a_write_through_a_temporary_raises(statement):
    with pytest.raises(TypeError, match="write"):
        exec(statement, {"x": wf.zeros((2, 2))})


def test_a_write_to_an_array_in_a_container_works():
    arrays = {"w": [wf.zeros(2)]}
    arrays["w"][0][1] = 5
    assert arrays["w"][0].tolist() == [0, 5]


def test_numpy_s_memory_is_shared_but_what_was_computed_from_it_stays():
    a = np.arange(6.0).reshape(2, 3)
    copied, shared = wf.asarray(a), wf.from_dlpack(a)
    results = [shared * 1, shared[:], shared.T.T, wf.compile(lambda x: x)(shared), copied]
    assert np.shares_memory(np.from_dlpack(shared), a)
    a[0, 0] = 9
    assert [x[0, 0].item() for x in results] == [0] * 5
    assert shared[0, 0].item() == 9
    shared[1, 1] = -1
    assert a[1, 1] == 4
    assert wf.from_dlpack(a[::-1, ::2]).tolist() == a[::-1, ::2].tolist()


def test_a_receiver_that_writes_reaches_no_other_array():
    x = wf.arange(4.0).eval()
    before, twin = x * 2, x.copy()
    view = np.from_dlpack(x)
    assert np.shares_memory(view, np.from_dlpack(x)) and not view.flags.writeable
    after = x * 2
    np.ctypeslib.as_array((np.ctypeslib.ctypes.c_double * 4).from_address(view.ctypes.data))[0] = 7
    assert [y[0].item() for y in (before, twin, after, x)] == [0, 0, 0, 7]
    x[1] = 5
    assert view.tolist() == [7, 1, 2, 3]


def test_conversions():
    x = wf.asarray(np.arange(6, dtype=">i4").reshape(2, 3).T)
    assert (x.dtype, x.tolist()) == (wf.int32, [[0, 3], [1, 4], [2, 5]])
    half = wf.asarray([1.5, 2], dtype=wf.bfloat16)
    for same in (pickle.loads(pickle.dumps(half)), copy.deepcopy(half)):
        assert (same.dtype, same.tolist()) == (wf.bfloat16, [1.5, 2])
    assert isinstance(np.ones(2) + half, wf.Array)
    assert (np.float64(2) * half).dtype == wf.float64
    assert (wf.ones(1) * 10**30).item() == 1e30
    assert repr(x[0]) == "Array([0, 3], dtype=int32)"
    assert f"{half[0]:.2f}" == "1.50"


@pytest.mark.parametrize(
    ("kind", "expression"),
    [
        (ValueError, "x + wf.ones(4)"),
        (ValueError, "bool(x)"),
        (ValueError, "wf.linalg.qr(x, mode='full')"),
        (IndexError, "x[3]"),
        (IndexError, "x[1.5]"),
        (IndexError, "x[2**70]"),
        (IndexError, "wf.expand_dims(x, axis=5)"),
        (TypeError, "x & x"),
        (TypeError, "x + 'a'"),
        (TypeError, "wf.asarray(['a'])"),
        (TypeError, "wf.zeros(2.5)"),
        (TypeError, "wf.Array()"),
        (TypeError, "wf.compile(float)(x[0])"),
        (OverflowError, "wf.arange(3) + 2**70"),
        (np.linalg.LinAlgError, "wf.linalg.inv(wf.zeros((2, 2))).eval()"),
        (OSError, "wf.import_function('absent.weft')"),
        (MemoryError, "wf.arange(2**47).eval()"),
        (ZeroDivisionError, "wf.compile(wf.grad(lambda y: 1 / 0))(x)"),
    ],
)
def test_errors_are_python_s_own(kind, expression):
    with pytest.raises(kind):
        eval(expression, {"wf": wf, "x": wf.ones(3)})


def test_a_late_index_error_names_the_line():
    y, line = wf.take(wf.ones(3), wf.asarray([0, 7])), inspect.currentframe().f_lineno
    with pytest.raises(IndexError, match=f"index 7 .*test_arrays.py:{line}"):
        (y + 1).eval()


ENDLESS = {
    "a kernel": lambda: wf.fori_loop(0, 2**47, lambda i, x: wf.sin(x), wf.ones(4)),
    "a tested kernel": lambda: wf.while_loop(lambda x: x > 0, lambda x: x * 1, wf.ones(())),
    "one function": lambda: wf.fori_loop(0, 2**47, lambda i, x: x / x.sum(), wf.ones(500)),
    "steps": lambda: wf.fori_loop(0, 2**47, lambda i, x: wf.sort(x), wf.ones(500)),
    "a stencil": lambda: wf.fori_loop(
        0, 2**40, lambda i, x: x.at[1:].set(x[1:] + x[:-1]), wf.ones(2**23)
    ),
}


@pytest.mark.parametrize("kind", ENDLESS)
def test_other_threads_run_during_a_loop_and_ctrl_c_stops_it(kind):
    loop = ENDLESS[kind]()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupt():
        time.sleep(0.7)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        loop.eval()
    signal.signal(signal.SIGINT, handler)
    assert wf.fori_loop(0, 3, lambda i, x: x + i, 0).item() == 3


def test_threads_share_arrays_and_compiled_functions():
    def slowly(x):
        time.sleep(0.01)
        return x.sum()

    f, x, totals = wf.compile(slowly), wf.arange(100_000) * 2, []
    threads = [threading.Thread(target=lambda: totals.append(f(x).item())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert totals == [99_999 * 100_000] * 4


def test_a_bound_outside_the_dtype_clips_nothing():
    x = wf.asarray([0, 200], dtype=wf.uint8)
    assert [wf.clip(x, *bounds).tolist() for bounds in ((-1, None), (None, 999))] == [[0, 200]] * 2


def test_a_copy_through_dlpack_can_be_written_to():
    x = wf.zeros(2)
    own = np.from_dlpack(x, copy=True)
    own[0] = 1
    assert (own.tolist(), x.tolist()) == ([1, 0], [0, 0])
