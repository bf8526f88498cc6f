"""Weft's exceptions. Each is also the one that Python or NumPy would raise."""

import builtins

import numpy as np


class Error(Exception):
    """The base of them all."""


class ShapeError(Error, builtins.ValueError):
    """Shapes that do not broadcast, a bad reshape or axis, or a size past the limits."""


class DTypeError(Error, TypeError):
    """A dtype that the operation does not take, or a number that does not fit its dtype."""


class IndexError(Error, builtins.IndexError):
    """An index out of range. For one in an array it comes at evaluation, and names the line."""


class ValueError(Error, builtins.ValueError):
    """Any other bad argument."""


class LinAlgError(ValueError, np.linalg.LinAlgError):
    """A matrix that is singular or not positive definite. It comes at evaluation."""


class MissingLibrary(Error, RuntimeError):
    """An operation needs a library that is not installed."""


class TraceError(Error, TypeError):
    """A value was needed while a function was being traced."""


class CompileError(Error, RuntimeError):
    """A kernel could not be compiled."""


class DeviceError(Error, RuntimeError):
    """A device is missing, unsupported or has failed."""


class OutOfMemory(Error, MemoryError):
    """An allocation failed."""


class IOError(Error, OSError):
    """A file could not be read or written, or does not hold what it should."""


class InternalError(Error, RuntimeError):
    """A bug in Weft."""
