"""Weft: lazy arrays whose operations fuse into compiled kernels, with the standard array API."""

# fmt: off
# ruff: noqa: I001
from math import e, inf, nan, pi

from weft import _methods, errors, fft, linalg, random
from weft._core import (
    abs, acos, acosh, angle, asin, asinh, atan, atanh, bitwise_invert, ceil, conj, cos, cosh, erf,
    exp, expm1, floor, imag, isfinite, isinf, isnan, log, log10, log1p, log2, logical_not,
    matrix_transpose, negative, positive, real, reciprocal, round, rsqrt, sigmoid, sign, signbit,
    sin, sinh, sqrt, square, stop_gradient, tan, tanh, trunc, add, atan2, bitwise_and,
    bitwise_left_shift, bitwise_or, bitwise_right_shift, bitwise_xor, copysign, divide, equal,
    floor_divide, greater, greater_equal, hypot, less, less_equal, logaddexp, logical_and,
    logical_or, logical_xor, make_complex, maximum, minimum, multiply, nextafter, not_equal, pow,
    remainder, subtract, Array, Device, DType, ImportedFunction, import_function, load_npy, matmul,
    outer, save_npy, set_threads,
)
from weft._creation import (
    arange, asarray, diag, empty, empty_like, eye, from_dlpack, full, full_like, linspace, meshgrid,
    ones, ones_like, tril, triu, zeros, zeros_like,
)
from weft._dtypes import (
    astype, bfloat16, bool, can_cast, complex64, complex128, finfo, float16, float32, float64,
    iinfo, int8, int16, int32, int64, isdtype, result_type, uint8, uint16, uint32, uint64,
)
from weft._manipulation import (
    broadcast_arrays, broadcast_shapes, broadcast_to, clip, concat, delete, expand_dims, flip,
    index_add, insert, moveaxis, nonzero, pad, permute_dims, repeat, reshape, roll,
    sliding_window_view, squeeze, stack, take, take_along_axis, tile, unstack, where,
)
from weft._statistics import (
    all, any, argmax, argmin, argsort, bincount, convolve, count_nonzero, cumprod, cumsum,
    cumulative_prod, cumulative_sum, diff, interp, isclose, isin, logsumexp, max, mean, median, min,
    prod, quantile, searchsorted, segment_sum, softmax, sort, std, sum, top_k, unique_all,
    unique_counts, unique_inverse, unique_values, var,
)
from weft._transforms import (
    FreeAxis, associative_scan, checkpoint, compile, cond, custom_vjp, eval, explain,
    export_function, fori_loop, grad, hessian, jacfwd, jacrev, jvp, scan, value_and_grad, vjp, vmap,
    while_loop,
)
from weft.linalg import (
    einsum, tensordot, vecdot,
)
from weft._dtypes import Info as __array_namespace_info__

__all__ = [
    "Array", "DType", "Device", "FreeAxis", "ImportedFunction", "__array_namespace_info__", "abs",
    "acos", "acosh", "add", "all", "angle", "any", "arange", "argmax", "argmin", "argsort",
    "asarray", "asin", "asinh", "associative_scan", "astype", "atan", "atan2", "atanh", "bfloat16",
    "bincount", "bitwise_and", "bitwise_invert", "bitwise_left_shift", "bitwise_or",
    "bitwise_right_shift", "bitwise_xor", "bool", "broadcast_arrays", "broadcast_shapes",
    "broadcast_to", "can_cast", "ceil", "checkpoint", "clip", "compile", "complex128", "complex64",
    "concat", "concatenate", "cond", "conj", "convolve", "copysign", "cos", "cosh", "count_nonzero",
    "cumprod", "cumsum", "cumulative_prod", "cumulative_sum", "custom_vjp", "delete", "diag",
    "diff", "divide", "e", "einsum", "empty", "empty_like", "equal", "erf", "errors", "eval", "exp",
    "expand_dims", "explain", "expm1", "export_function", "eye", "fft", "finfo", "flip", "float16",
    "float32", "float64", "floor", "floor_divide", "fori_loop", "from_dlpack", "full", "full_like",
    "grad", "greater", "greater_equal", "hessian", "hypot", "iinfo", "imag", "import_function",
    "index_add", "inf", "insert", "int16", "int32", "int64", "int8", "interp", "isclose", "isdtype",
    "isfinite", "isin", "isinf", "isnan", "jacfwd", "jacrev", "jvp", "less", "less_equal", "linalg",
    "linspace", "load_npy", "log", "log10", "log1p", "log2", "logaddexp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "logsumexp", "make_complex", "matmul",
    "matrix_transpose", "max", "maximum", "mean", "median", "meshgrid", "min", "minimum",
    "moveaxis", "multiply", "nan", "negative", "newaxis", "nextafter", "nonzero", "not_equal",
    "ones", "ones_like", "outer", "pad", "permute_dims", "pi", "positive", "pow", "prod",
    "quantile", "random", "real", "reciprocal", "remainder", "repeat", "reshape", "result_type",
    "roll", "round", "rsqrt", "save_npy", "scan", "searchsorted", "segment_sum", "set_threads",
    "sigmoid", "sign", "signbit", "sin", "sinh", "sliding_window_view", "softmax", "sort", "sqrt",
    "square", "squeeze", "stack", "std", "stop_gradient", "subtract", "sum", "take",
    "take_along_axis", "tan", "tanh", "tensordot", "tile", "top_k", "tril", "triu", "trunc",
    "uint16", "uint32", "uint64", "uint8", "unique_all", "unique_counts", "unique_inverse",
    "unique_values", "unstack", "value_and_grad", "var", "vecdot", "vjp", "vmap", "where",
    "while_loop", "zeros", "zeros_like",
]
# fmt: on

__array_api_version__ = _methods.API_VERSIONS[-1]
newaxis = None
concatenate = concat

_methods.attach()
