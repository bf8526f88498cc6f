"""DLPack, with NumPy on the other side."""

import ctypes
import os
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import PLUGIN, Case

# A capsule keeps a pointer to its name.
FRESH, USED = b"dltensor", b"used_dltensor"

python = ctypes.pythonapi
python.PyCapsule_GetPointer.restype = ctypes.c_void_p
python.PyCapsule_New.restype = ctypes.py_object


class Tensor:
    """Hands NumPy a DLManagedTensor."""

    def __init__(self, address: int) -> None:
        self.capsule = python.PyCapsule_New(ctypes.c_void_p(address), FRESH, None)

    def __dlpack__(self, **_: Any) -> Any:
        return self.capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def through_weft(name: str) -> Callable[[np.ndarray], np.ndarray]:
    function = ctypes.PyDLL(str(PLUGIN))[name]
    function.restype = ctypes.c_void_p

    def call(x: np.ndarray) -> np.ndarray:
        capsule = ctypes.py_object(x.__dlpack__())
        address = python.PyCapsule_GetPointer(capsule, FRESH)
        python.PyCapsule_SetName(capsule, USED)
        return np.from_dlpack(Tensor(function(ctypes.c_void_p(address))))

    return call


Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
READ_ONLY = 1


class Versioned(ctypes.Structure):
    """DLManagedTensorVersioned, which NumPy has only from 2.1."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class DLPackTest(Case):
    def setUp(self) -> None:
        super().setUp()
        os.environ["WEFT_CACHE_MAX_MB"] = "0"

    def assert_same(self, got: np.ndarray, wanted: np.ndarray) -> None:
        self.assertEqual((got.dtype, got.shape), (wanted.dtype, wanted.shape))
        np.testing.assert_array_equal(got, wanted)

    def test_every_number_type_goes_in_and_out(self) -> None:
        for dtype in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"):
            x = np.arange(-6, 6).astype(dtype).reshape(3, 4)
            self.assert_same(through_weft("add_to_itself")(x), x + x)

    def test_any_strides_and_any_rank(self) -> None:
        x = np.arange(120.0).reshape(4, 5, 6)
        for view in (x.T, x[::-1, 1:, ::2], x[2, :, 3], x[:0], x[1, 2, 3, ...], x[:, None]):
            self.assert_same(through_weft("pass_through")(view), view)
            self.assert_same(through_weft("add_to_itself")(view), np.asarray(view + view))

    def test_memory_is_shared_and_released_after_the_last_use(self) -> None:
        x = np.arange(10.0)
        alive = weakref.ref(x)
        same = through_weft("pass_through")(x)
        self.assertEqual(same.ctypes.data, x.ctypes.data)
        del x
        self.assertIsNotNone(alive())
        del same
        self.assertIsNone(alive())


class VersionedTest(Case):
    def setUp(self) -> None:
        super().setUp()
        self.values = np.arange(7, dtype="f4")
        self.deleted: list[int] = []
        self.pass_through = ctypes.PyDLL(str(PLUGIN)).pass_through_versioned
        self.pass_through.restype = ctypes.POINTER(Versioned)

    def tensor(self, version: tuple[int, int], flags: int) -> Versioned:
        return Versioned(
            version=version,
            deleter=Deleter(self.deleted.append),
            flags=flags,
            data=self.values.ctypes.data,
            device=(1, 0),
            ndim=2,
            dtype=(2, 32, 1, 0),
            shape=(ctypes.c_int64 * 2)(2, 3),
            byte_offset=4,
        )

    def test_any_minor_version_is_shared_and_comes_back_read_only(self) -> None:
        for version, flags in (((1, 0), 0), ((1, 0), READ_ONLY), ((1, 9), READ_ONLY | 2)):
            given = self.tensor(version, flags)
            back = self.pass_through(ctypes.byref(given)).contents
            self.assertEqual((back.version[:], back.flags), ([1, 0], READ_ONLY))
            self.assertEqual(back.data + back.byte_offset, self.values[1:].ctypes.data)
            self.assertEqual((back.device[:], back.dtype[:]), ([1, 0], [2, 32, 1, 0]))
            self.assertEqual((back.shape[: back.ndim], back.strides[:2]), ([2, 3], [3, 1]))
            self.assertEqual(self.deleted, [])
            back.deleter(ctypes.addressof(back))
            self.assertEqual(self.deleted, [ctypes.addressof(given)])
            self.deleted.clear()

    def test_another_major_version_stays_the_callers(self) -> None:
        for major in (0, 2):
            self.assertFalse(self.pass_through(ctypes.byref(self.tensor((major, 0), 0))))
        self.assertFalse(self.pass_through(None))
        self.assertEqual(self.deleted, [])
