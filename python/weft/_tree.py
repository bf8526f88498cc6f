"""Takes tuples, lists and dicts of arrays apart, and puts them together again."""

import itertools
from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from weft import errors

# None for a leaf, and otherwise the container's type, its keys, and the structure of each part.
Structure = tuple[type, tuple[Hashable, ...], tuple[Any, ...]] | None


def keys_of(tree: dict[Any, Any]) -> tuple[Hashable, ...]:
    """Sorted, so that equal dicts have one structure."""
    if isinstance(tree, OrderedDict):
        return tuple(tree)
    try:
        return tuple(sorted(tree))
    except TypeError:  # they are of several types
        return tuple(sorted(tree, key=repr))


def structure_of(tree: Any, leaves: list[Any]) -> Structure:
    if tree is None:
        return type(None), (), ()
    if isinstance(tree, tuple | list):
        return type(tree), (), tuple([structure_of(part, leaves) for part in tree])
    if isinstance(tree, dict):
        keys = keys_of(tree)
        kind = OrderedDict if isinstance(tree, OrderedDict) else dict
        return kind, keys, tuple([structure_of(tree[key], leaves) for key in keys])
    leaves.append(tree)
    return None


def flatten(tree: Any) -> tuple[list[Any], Structure]:
    leaves: list[Any] = []
    return leaves, structure_of(tree, leaves)


def filled(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, inner = structure
    parts = [filled(part, leaves) for part in inner]
    if issubclass(kind, dict):
        return kind(zip(keys, parts, strict=True))
    return kind(parts) if kind in (tuple, list) else kind(*parts)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    return filled(structure, iter(leaves))


def leaves_like(structure: Structure, tree: Any, what: str) -> list[Any]:
    leaves, own = flatten(tree)
    if own != structure:
        shown = (unflatten(x, itertools.repeat(...)) for x in (own, structure))
        raise errors.ValueError("{} is like {}, but must be like {}".format(what, *shown))
    return leaves


class Flat:
    """A function of one tree, as one from a list to a list. It notes its result's structure."""

    def __init__(self, f: Any, tree: Any) -> None:
        self.f = f
        self.leaves, self.given = flatten(tree)
        self.made: Structure = None

    def __call__(self, leaves: list[Any]) -> list[Any]:
        results, self.made = flatten(self.f(unflatten(self.given, leaves)))
        return results
