"""Unary and binary functions, promotion, and weak numbers."""

import operator
from functools import partial
from itertools import product
from typing import Any

import mpmath
import numpy as np

from .dtypes import (
    ALL,
    BFLOAT16,
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT8,
    INT16,
    INT32,
    INT64,
    INTEGERS,
    SIGNED,
    UINT8,
    UINT32,
    UINT64,
    Array,
    Operand,
    Reference,
    cast,
    has_dtype,
    precise,
    promote,
    result_dtype,
    ulp,
    via_float32,
)
from .notation import Cases, Inexact, any_zero, case, within, within_4_ulp
from .samples import INF, NAN, counts, left, right, special, spread, tame

MIXED_PAIRS = [
    (BOOL, INT8),
    (UINT8, INT8),
    (INT32, UINT32),
    (INT64, UINT64),
    (INT8, BFLOAT16),
    (FLOAT16, INT16),
    (FLOAT16, BFLOAT16),
    (INT32, FLOAT32),
]


def _exact(function: Reference, *operands: Operand) -> Array:
    if not any(has_dtype(x, BFLOAT16) for x in operands):
        return np.asarray(function(*operands))
    dtype = result_dtype(function, *operands)
    promoted = [cast(x, promote(*operands)) for x in operands]
    run = function if function is np.nextafter else via_float32(function)
    return cast(np.asarray(run(*promoted)), dtype)


def _approximate(function: Reference, like: Reference, *operands: Operand) -> Inexact:
    """`function` in high precision, rounded to the dtype that NumPy's `like` gives."""
    dtype = result_dtype(like, *operands)
    values = function(*(precise(cast(x, dtype)) for x in operands))
    return within_4_ulp(cast(np.asarray(values), dtype))


def _erf(x: Array) -> Array:
    with mpmath.workprec(100):
        values = [float(mpmath.erf(float(v))) for v in np.clip(x, -30, 30).flat]
    return np.asarray(np.copysign(np.reshape(values, x.shape), x))


def _reciprocal(x: Array) -> Array:
    """An integer divided by zero is 0, as in NumPy's floor_divide but not in its reciprocal."""
    result = _exact(np.reciprocal, x)
    return result if x.dtype in FLOATS else np.where(x == 0, 0, result)


def _pow(base: Operand, exponent: Operand) -> Array | Inexact:
    if promote(base, exponent) in FLOATS:
        return _approximate(np.power, np.power, base, exponent)
    return _exact(np.power, base, exponent)


def _logaddexp(a: Operand, b: Operand) -> Inexact:
    """Terms near 1 cancel when the result is near 0, so ulps are counted at no less than 1."""
    value = _approximate(np.logaddexp, np.logaddexp, a, b).value
    scale = np.where(np.isfinite(value), np.maximum(np.abs(precise(value)), 1), 1)
    return within(value, 4 * ulp(scale, value.dtype))


def _where(condition: Array, a: Operand, b: Operand) -> Array:
    """A number that does not fit is an error, as in arithmetic. NumPy's where wraps it."""
    dtype = promote(a, b)
    return np.where(condition, cast(a, dtype), cast(b, dtype))


def _in_place(update: Reference, x: Array, value: Operand) -> Any:
    return update(x.copy(), value)


def _exactly(names: str) -> dict[str, Reference]:
    return {name: partial(_exact, getattr(np, name)) for name in names.split()}


def _approximately(names: str) -> dict[str, Reference]:
    return {n: partial(_approximate, getattr(np, n), getattr(np, n)) for n in names.split()}


EXACT_UNARY: dict[str, Reference] = {
    **_exactly("negative invert logical_not abs sign signbit square sqrt"),
    **_exactly("floor ceil trunc round isnan isinf isfinite"),
    "reciprocal": _reciprocal,
}
MATH_UNARY: dict[str, Reference] = {
    **_approximately("exp expm1 log log1p log2 log10 sin cos tan asin acos atan"),
    **_approximately("sinh cosh tanh asinh acosh atanh"),
    # NumPy lacks these three. They promote as its exp does.
    "rsqrt": partial(_approximate, lambda x: 1 / np.sqrt(x), np.exp),
    "sigmoid": partial(_approximate, lambda x: 1 / (1 + np.exp(-x)), np.exp),
    "erf": partial(_approximate, _erf, np.exp),
}
BINARY: dict[str, Reference] = {
    **_exactly("add subtract multiply divide remainder floor_divide copysign nextafter"),
    **_exactly("bitwise_and bitwise_or bitwise_xor left_shift right_shift"),
    **_exactly("equal not_equal less less_equal greater greater_equal"),
    **_exactly("logical_and logical_or logical_xor"),
    **_approximately("atan2 hypot"),
    # Which of 0.0 and -0.0 NumPy picks depends on the processor.
    "minimum": lambda a, b: any_zero(_exact(np.minimum, a, b)),
    "maximum": lambda a, b: any_zero(_exact(np.maximum, a, b)),
    "logaddexp": _logaddexp,
}


def _unary() -> Cases:
    for op, reference in EXACT_UNARY.items():
        yield from (case(op, reference, left(dtype)) for dtype in ALL)
    for op, reference in MATH_UNARY.items():
        for dtype in FLOATS:
            yield case(op, reference, left(dtype))
            yield case(op, reference, spread(dtype))
        yield from (case(op, reference, tame(dtype, 3)) for dtype in [BOOL, *INTEGERS])
    for op, dtype in product(("sqrt", "floor", "ceil", "trunc", "round"), FLOATS):
        yield case(op, EXACT_UNARY[op], spread(dtype))
    for shape in ((), (0,), (2, 0, 3)):
        yield case("abs", np.abs, tame(INT8, *shape))
        yield case("exp", MATH_UNARY["exp"], tame(FLOAT32, *shape))


def _binary() -> Cases:
    for op, reference in BINARY.items():
        for dtype in ALL:
            brief = dtype not in FLOATS and op in ("atan2", "hypot", "logaddexp", "nextafter")
            operands = (tame(dtype, 3), tame(dtype)) if brief else (left(dtype), right(dtype))
            yield case(op, reference, *operands)
        for a, b in MIXED_PAIRS:
            yield case(op, reference, tame(a, 3), tame(b, 1))
    pairwise = "divide remainder floor_divide less_equal not_equal minimum maximum atan2 hypot"
    for op, dtype in product([*pairwise.split(), "logaddexp", "nextafter"], FLOATS):
        yield case(op, BINARY[op], special(dtype, column=True), special(dtype))
    for op, dtype in product(("left_shift", "right_shift"), INTEGERS):
        yield case(op, BINARY[op], left(dtype), counts(dtype))
    for op in ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal"):
        # No dtype holds both, and float64 cannot tell these apart.
        signed = np.array([-1, 2**63 - 1, 2**63 - 1, 2**62 + 1], INT64)
        unsigned = np.array([2**64 - 1, 2**63, 2**63 - 1, 2**62], UINT64)
        yield case(op, BINARY[op], signed, unsigned)
        yield case(op, BINARY[op], unsigned, signed)


def _powers() -> Cases:
    for dtype in FLOATS:
        yield case("pow", _pow, left(dtype), right(dtype))
        yield case("pow", _pow, special(dtype, column=True), special(dtype))
        yield case("pow", _pow, 2, left(dtype))
        yield from (case("pow", _pow, left(dtype), e) for e in (0, 1, 2, 3, -1, 2.5))
    for dtype in [BOOL, *INTEGERS]:
        yield case("pow", _pow, left(dtype), counts(dtype))
        yield from (case("pow", _pow, tame(dtype, 3), e) for e in (0, 3, 1.5))
    yield from (case("pow", _pow, tame(dtype, 3), -1) for dtype in SIGNED)


def _promotion() -> Cases:
    for a, b in product(ALL, ALL):
        yield case("add", BINARY["add"], tame(a, 3), tame(b, 1))
        yield case("less", BINARY["less"], left(a), right(b))
    for dtype in ALL:
        for number in (True, 3, -3, 300, 2**40, 2**63, 0.1):
            yield case("add", BINARY["add"], tame(dtype, 3), number)
            yield case("greater", BINARY["greater"], number, tame(dtype, 3))
        for op in ("subtract", "divide", "maximum", "bitwise_xor"):
            yield case(op, BINARY[op], 100, tame(dtype, 3))
        yield case("multiply", BINARY["multiply"], -0.1, tame(dtype, 3))
        yield case("divide", BINARY["divide"], tame(dtype, 3), 300)
    for dtype, op, divisor in product(
        INTEGERS, ("floor_divide", "remainder"), (0, 1, -1, 7, -7, 8)
    ):
        yield case(op, BINARY[op], left(dtype), divisor)

    # Numbers that look like identities, and are not for every float.
    for op, number in product(("add", "subtract", "multiply", "divide"), (0, -0.0, 1, INF, NAN)):
        yield case(op, BINARY[op], special(FLOAT32), number)
    for op in ("subtract", "divide", "equal", "less_equal"):
        yield case(op, BINARY[op], special(FLOAT32), special(FLOAT32))


def _broadcasting() -> Cases:
    shapes = [(), (1,), (3,), (0,), (2, 1), (2, 3), (0, 3), (3, 1, 1)]
    for a, b in product(shapes, shapes):
        yield case("subtract", np.subtract, tame(INT32, *a), tame(INT16, *b))


def _ternary() -> Cases:
    def clip(x: Array, low: Operand, high: Operand) -> Inexact:
        return any_zero(_exact(np.clip, x, low, high))

    for dtype in ALL:
        yield case("where", _where, left(BOOL), left(dtype), right(dtype))
        yield case("where", _where, tame(BOOL, 2, 1), tame(dtype, 3), 2.5)
        yield case("where", _where, left(dtype), 1, 0)
        yield case("clip", clip, left(dtype), 1, 5)
        yield case("clip", clip, tame(dtype, 3), -0.5, 2.5)
        yield case("clip", clip, tame(dtype, 19), left(dtype), right(dtype))
    for a, b in MIXED_PAIRS:
        yield case("where", _where, tame(BOOL, 3), tame(a, 3), tame(b, 1))
    yield case("where", _where, tame(BOOL, 3), tame(INT8, 3), 300)
    yield case("where", _where, tame(BOOL, 3), tame(INT8, 2), 0)
    yield case("clip", clip, left(INT8), -300, 300)
    yield case("clip", clip, left(INT32), 5, 1)


def _assignments() -> Cases:
    for name in ("iadd", "isub", "imul", "itruediv", "imod", "iand", "ior", "ixor"):
        reference = partial(_in_place, getattr(operator, name))
        for target in (BOOL, INT8, UINT32, FLOAT16):
            for value in (3, 0.5, tame(INT64, 3), tame(FLOAT64, 1)):
                yield case(name, reference, tame(target, 3), value)
    yield case("iadd", partial(_in_place, operator.iadd), tame(INT32, 3), tame(INT32, 2, 3))


def _closeness() -> Cases:
    x = np.array([1.0, 100.0, INF, 0.0])
    others = [x, x * (1 + 5e-6), x * (1 + 5e-5), x + 5e-9, x + 5e-8, -x, x * NAN, x.astype(FLOAT16)]
    for y in [*others, x.reshape(1, 4), x[:3]]:
        yield case("array_equal", np.array_equal, x, y)
        yield case("allclose", np.allclose, x, y)
    for dtype in ALL:
        yield case("array_equal", np.array_equal, left(dtype), left(dtype))
        yield case("allclose", via_float32(np.allclose), tame(dtype, 19), tame(dtype, 19))


def cases() -> Cases:
    yield from _unary()
    yield from _binary()
    yield from _powers()
    yield from _promotion()
    yield from _broadcasting()
    yield from _ternary()
    yield from _assignments()
    yield from _closeness()
