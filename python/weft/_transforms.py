"""The transforms and staged loops, with JAX's names.

Their arguments and results may be tuples, lists and dicts of arrays, to any depth.
"""

import functools
import itertools
import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from weft import _core, errors
from weft._core import Array
from weft._manipulation import listed
from weft._tree import Flat, Structure, flatten, keys_of, leaves_like, unflatten
from weft._typing import Ints, Operand

Function = Callable[..., Any]
LEAF_TYPES = frozenset((Array, float, int))


def in_arguments(f: Function, argnums: Ints, args: Sequence[Any], kwargs: dict[str, Any]) -> Flat:
    """`f` as a function of the chosen arguments alone."""
    places = listed(argnums)

    def of_chosen(chosen: Any) -> Any:
        every = list(args)
        for place, value in zip(
            places, [chosen] if isinstance(argnums, int) else chosen, strict=True
        ):
            every[place] = value
        return f(*every, **kwargs)

    if any(not -len(args) <= place < len(args) for place in places):
        raise errors.ValueError(f"argnums is {argnums}, but the call has {len(args)} arguments")
    return Flat(
        of_chosen, args[argnums] if isinstance(argnums, int) else tuple(args[k] for k in places)
    )


def value_and_grad(f: Function, argnums: Ints = 0, has_aux: bool = False) -> Function:
    """With `has_aux`, `f` gives a pair of the loss and any other arrays."""

    def checked(*args: Any, **kwargs: Any) -> Any:
        result = f(*args, **kwargs)
        is_pair = isinstance(result, tuple | list) and len(result) == 2
        if is_pair != has_aux or flatten(result[0] if has_aux else result)[1] is not None:
            raise errors.DTypeError(
                "grad: the function must give one array, or with has_aux a pair"
            )
        return result

    @functools.wraps(f)
    def both(*args: Any, **kwargs: Any) -> Any:
        flat = in_arguments(checked, argnums, args, kwargs)
        values, gradients = _core.value_and_gradients(flat, flat.leaves)
        return unflatten(flat.made, values), unflatten(flat.given, gradients)

    return both


def grad(f: Function, argnums: Ints = 0, has_aux: bool = False) -> Function:
    both = value_and_grad(f, argnums, has_aux)

    @functools.wraps(f)
    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def jvp(f: Function, primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, Any]:
    flat = Flat(lambda args: f(*args), tuple(primals))
    moves = leaves_like(flat.given, tuple(tangents), "the tangent")
    values, rates = _core.jvp(flat, flat.leaves, moves)
    return unflatten(flat.made, values), unflatten(flat.made, rates)


def vjp(f: Function, *primals: Any) -> tuple[Any, Function]:
    """The result, and a function from its cotangent to the primals'."""
    flat = Flat(lambda args: f(*args), primals)
    values, transposed = _core.linearise(flat, flat.leaves)

    def pull_back(cotangent: Any) -> Any:
        return unflatten(flat.given, transposed(leaves_like(flat.made, cotangent, "the cotangent")))

    return unflatten(flat.made, values), pull_back


def jacobian_of(f: Function, argnums: Ints, forward: bool) -> Function:
    @functools.wraps(f)
    def jacobian(*args: Any, **kwargs: Any) -> Any:
        flat = in_arguments(f, argnums, args, kwargs)
        blocks = iter(_core.jacobians(forward, flat, flat.leaves))
        return unflatten(flat.made, (unflatten(flat.given, blocks) for _ in itertools.count()))

    return jacobian


def jacfwd(f: Function, argnums: Ints = 0) -> Function:
    return jacobian_of(f, argnums, True)


def jacrev(f: Function, argnums: Ints = 0) -> Function:
    return jacobian_of(f, argnums, False)


def hessian(f: Function, argnums: Ints = 0) -> Function:
    return jacfwd(jacrev(f, argnums), argnums)


def axes_for(axes: Any, tree: Any) -> list[int | None]:
    """An axis for each leaf. One axis serves all that is in its place."""
    if axes is None or isinstance(axes, int):
        return [axes] * len(flatten(tree)[0])
    if not isinstance(tree, tuple | list | dict) or len(axes) != len(tree):
        raise errors.ValueError(f"vmap: the axes {axes} do not match the arguments or results")
    keys: Sequence[Any] = keys_of(tree) if isinstance(tree, dict) else range(len(tree))
    return [axis for key in keys for axis in axes_for(axes[key], tree[key])]


def vmap(f: Function, in_axes: Any = 0, out_axes: Any = 0) -> Function:
    @functools.wraps(f)
    def mapped(*args: Any) -> Any:
        leaves, given = flatten(args)
        axes = axes_for(in_axes, args)
        places = [k for k, axis in enumerate(axes) if axis is not None]

        def of_mapped(chosen: list[Array]) -> Any:
            rows = dict(zip(places, chosen, strict=True))
            return f(*unflatten(given, (rows.get(k, x) for k, x in enumerate(leaves))))

        flat = Flat(of_mapped, [leaves[k] for k in places])
        results = _core.vmap(flat, flat.leaves, [axes[k] for k in places], 0)
        ends = axes_for(out_axes, unflatten(flat.made, results))
        if None in ends:
            raise errors.ValueError("vmap: each result needs an axis, but out_axes has None")
        return unflatten(flat.made, map(_core.moveaxis, results, [0] * len(ends), ends))

    return mapped


def static_key(x: Any) -> Any:
    """Tells apart equal values that trace differently, as 0.0 and -0.0, or (1,) and (True,)."""
    if isinstance(x, tuple):
        return type(x), *map(static_key, x)
    return type(x), repr(x) if isinstance(x, float | complex) else x


def compile(f: Function, static_argnums: Ints = ()) -> Function:
    """Traces `f` once for each set of shapes, dtypes and static arguments, and from then on runs
    its kernels at once. A Python number may change from call to call, unless it is static."""
    static = frozenset(listed(static_argnums))
    traces: dict[Hashable, _core.Traces] = {}
    structures: list[Structure] = []

    def numbered(result: Any) -> tuple[list[Any], int]:
        leaves, structure = flatten(result)
        if structure not in structures:
            structures.append(structure)
        return leaves, structures.index(structure)

    def trace_leaves(stand_ins: list[Array]) -> tuple[list[Any], int]:
        return numbered(f(*stand_ins))

    call_on_leaves = _core.Traces().call

    @functools.wraps(f)
    def compiled(*args: Any, **kwargs: Any) -> Any:
        if static or kwargs or not LEAF_TYPES.issuperset(map(type, args)):
            results, made = call_on_trees(args, kwargs)
        else:
            results, made = call_on_leaves(trace_leaves, args)
        return results[0] if structures[made] is None else unflatten(structures[made], results)

    def call_on_trees(args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Array], int]:
        fixed = {k % len(args): args[k] for k in static if -len(args) <= k < len(args)}
        leaves, given = flatten(([None if k in fixed else x for k, x in enumerate(args)], kwargs))

        def trace(stand_ins: list[Array]) -> tuple[list[Any], int]:
            traced, keywords = unflatten(given, stand_ins)
            return numbered(f(*(fixed.get(k, x) for k, x in enumerate(traced)), **keywords))

        key = given, static_key(tuple(fixed.items()))
        return traces.setdefault(key, _core.Traces()).call(trace, leaves)

    return compiled


def checkpoint(f: Function) -> Function:
    """`f`, whose intermediate arrays are computed again in the backward pass."""

    @functools.wraps(f)
    def saving(*args: Any) -> Any:
        flat = Flat(lambda given: f(*given), args)
        results = _core.checkpoint(flat, flat.leaves)
        return unflatten(flat.made, results)

    return saving


class custom_vjp:
    """A function with a derivative of your own, which `defvjp` gives."""

    def __init__(self, f: Function) -> None:
        functools.update_wrapper(self, f)
        self._f = f
        self._rules: tuple[Function, Function] | None = None

    def defvjp(self, forward: Function, backward: Function) -> None:
        """`forward` gives the result and residuals. `backward(residuals, cotangent)` gives a tuple
        with a cotangent for each argument."""
        self._rules = forward, backward

    def __call__(self, *args: Any) -> Any:
        if self._rules is None:
            raise errors.ValueError("custom_vjp: call defvjp first")
        forward, backward = self._rules
        flat = Flat(lambda given: self._f(*given), args)

        def linearise(leaves: list[Array]) -> tuple[list[Any], Function]:
            result, residuals = forward(*unflatten(flat.given, leaves))
            values, flat.made = flatten(result)

            def pull_back(cotangents: list[Array]) -> list[Any]:
                shares = tuple(backward(residuals, unflatten(flat.made, cotangents)))
                return leaves_like(flat.given, shares, "the backward function's result")

            return values, pull_back

        results = _core.custom_vjp(flat, linearise, flat.leaves)
        return unflatten(flat.made, results)


def fori_loop(lower: Operand, upper: Operand, body: Callable[[Array, Any], Any], state: Any) -> Any:
    leaves, structure = flatten(state)

    def step(i: Array, now: list[Array]) -> list[Any]:
        return leaves_like(structure, body(i, unflatten(structure, now)), "the next state")

    return unflatten(structure, _core.fori_loop(lower, upper, step, leaves))


def while_loop(condition: Callable[[Any], Array], body: Callable[[Any], Any], state: Any) -> Any:
    leaves, structure = flatten(state)

    def step(now: list[Array]) -> list[Any]:
        return leaves_like(structure, body(unflatten(structure, now)), "the next state")

    last = _core.while_loop(lambda now: condition(unflatten(structure, now)), step, leaves)
    return unflatten(structure, last)


def scan(
    body: Function, carry: Any, xs: Any = None, length: int | None = None, reverse: bool = False
) -> tuple[Any, Any]:
    """`body(carry, x)` gives the next carry and an output. The outputs come back stacked."""
    (leaves, structure), (rows, row_structure) = flatten(carry), flatten(xs)
    made: list[Structure] = []
    if length is not None:
        rows.append(_core.full(length, False, _core.DType.bool))  # which the body does not see

    def step(now: list[Array], row: list[Array]) -> tuple[list[Any], list[Any]]:
        following, output = body(unflatten(structure, now), unflatten(row_structure, row))
        outputs, output_structure = flatten(output)
        made.append(output_structure)
        return leaves_like(structure, following, "the next carry"), outputs

    last, outputs = _core.scan(step, leaves, rows, reverse)
    return unflatten(structure, last), unflatten(made[-1], outputs)


def cond(predicate: Operand, if_true: Function, if_false: Function, *operands: Any) -> Any:
    first, second = (Flat(lambda given, f=f: f(*given), operands) for f in (if_true, if_false))
    results = _core.cond(predicate, first, second, first.leaves)
    whole = unflatten(first.made, results)
    leaves_like(second.made, whole, "one branch's result")
    return whole


def associative_scan(combine: Function, xs: Any, *, reverse: bool = False, axis: int = 0) -> Any:
    leaves, structure = flatten(xs)

    def join(a: list[Array], b: list[Array]) -> list[Any]:
        joined = combine(unflatten(structure, a), unflatten(structure, b))
        return leaves_like(structure, joined, "the combination")

    return unflatten(structure, _core.associative_scan(join, leaves, reverse, axis))


@dataclass(frozen=True)
class FreeAxis:
    """An axis whose extent may differ from the example's. Axes of one name are equally long.

    `argument` counts the arrays in the examples, in a row.
    """

    argument: int = 0
    axis: int = 0
    name: str = "n"
    least: int = 0
    most: int = 2**31 - 1


def export_function(
    path: str | os.PathLike[str],
    f: Function,
    example_arguments: Sequence[Any],
    *,
    targets: Sequence[str] = ("native",),
    free_axes: Sequence[FreeAxis] = (),
) -> None:
    """Writes `f`, what it captured and its kernels into one file, for Python, C++ or C to call.

    The imported function takes and gives arrays in a row, with a dict's by its sorted keys.
    """
    if not isinstance(example_arguments, tuple | list) or isinstance(targets, str):
        raise errors.DTypeError("export_function: example_arguments and targets are lists")
    flat = Flat(lambda args: f(*args), example_arguments)
    _core.export_function(path, flat, flat.leaves, targets, free_axes)


def eval(*trees: Any) -> None:
    """Evaluates the arrays together, so that they share work."""
    _core.eval(flatten(trees)[0])


def explain(*trees: Any) -> str:
    """The kernels that evaluating them would run, what each fuses, and the reason for each cut."""
    return _core.explain(flatten(trees)[0])
