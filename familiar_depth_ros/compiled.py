"""The one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# All of fast-math but its promise that no NaN or infinity occurs.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, keep the result on disk, and run it without the GIL."""
    compiler = numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))


def inlined(function: Function) -> Function:
    """A small step of a `kernel`, compiled into it so that its loops can be vectorised."""
    compiler = numba.njit(inline="always", fastmath=_FAST_MATH, error_model="numpy")
    return cast(Function, compiler(function))
