"""Which kernels each feature of the package calls, and with which types of argument.

Numba learns the types only from a call, so they are recorded in `kernel_list.json`, which
`cli/precompiling.py` writes. The list only lets kernels be compiled before they are called: one
that it lacks, or has with other types, is compiled at its first call.
"""

import json
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import types
from numba.np.numpy_support import as_dtype

LIST_FILE = Path(__file__).with_suffix(".json")


class ListedKernel(NamedTuple):
    """A kernel's full name, the features that call it, and `describe_type` of its arguments."""

    name: str
    features: list[str]
    arguments: list[Any]

    def compile(self) -> None:
        _imported(self.name).compile(tuple(numba.typeof(_example(each)) for each in self.arguments))


def read_list() -> list[ListedKernel]:
    """In the order of their first calls."""
    return [ListedKernel(*entry) for entry in json.loads(LIST_FILE.read_bytes())]


def format_list(kernels: Iterable[ListedKernel]) -> str:
    return "[\n" + ",\n".join(map(json.dumps, kernels)) + "\n]\n"


def full_name(function_or_class: Any) -> str:
    return f"{function_or_class.__module__}.{function_or_class.__name__}"


def describe_type(kind: Any) -> Any:
    """One of Numba's types as JSON, in a form that does not depend on Numba's version."""
    if isinstance(kind, types.Array):
        dtype = as_dtype(kind.dtype)
        element = dtype.descr if dtype.names else dtype.name
        return {"array": [element, kind.ndim, kind.layout, kind.mutable]}
    if isinstance(kind, types.BaseNamedTuple):
        return {full_name(kind.instance_class): [*map(describe_type, kind.types)]}
    if isinstance(kind, types.BaseTuple):
        return [*map(describe_type, kind.types)]
    return None if kind == types.none else str(kind)


def _example(described: Any) -> Any:
    """A value of the type that `describe_type` has described."""
    if isinstance(described, list):
        return tuple(map(_example, described))
    if not isinstance(described, dict):
        return described and np.dtype(described).type()
    ((name, parts),) = described.items()
    if name != "array":
        return _imported(name)(*map(_example, parts))
    element, dimensions, layout, is_writable = parts
    if isinstance(element, list):
        element = [(field, dtype, *map(tuple, shape)) for field, dtype, *shape in element]
    array = np.empty((4,) * dimensions, element, "F" if layout == "F" else "C")
    array = array[..., ::2] if layout == "A" else array
    array.flags.writeable = is_writable
    return array


def _imported(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)
