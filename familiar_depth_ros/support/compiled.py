"""The one way in which hot loops are compiled."""

import inspect
import re
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    # Without this, which copy of a called kernel runs depends on what was compiled first, and the
    # first run's results would differ from later ones in the last digit.
    "forceinline": True,
    # The entry point for C callers would be one more copy of the kernel to optimise.
    "no_cfunc_wrapper": True,
    # All of fast-math but its promise that no NaN or infinity occurs.
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
    "error_model": "numpy",
}
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, keep the result on disk, and run it without the GIL."""
    # Imported here, where `checksum` does not look: it has no bearing on the machine code.
    from .kernel_cache import attach_cache

    # Numba notices a change to the function's own file only, but compiles the kernels and
    # constants of other files into it. It names the cache after the function, so the name is
    # made to depend on those files too.
    function.__qualname__ += f"_{checksum(Path(inspect.getfile(function))):08x}"
    return cast(Function, attach_cache(numba.njit(nogil=True, **_OPTIONS)(function)))


def inlined(function: Function) -> Function:
    """A step that only compiled code calls. It has no cache and no entry point of its own.

    It counts no references to arrays, which would take a tenth of a frame's time. So it must not
    make or return an array, nor call a `kernel` that returns one.
    """
    # LLVM does the inlining: Numba's own takes minutes for nested steps in version 0.56.
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))


@cache
def checksum(source: Path) -> int:
    """Of a file and of all that it imports from its package, directly or not."""
    text = source.read_text(encoding="utf-8")
    return zlib.crc32(text.encode(), sum(map(checksum, _imported(source, text))))


def _imported(source: Path, text: str) -> Iterator[Path]:
    for dots, module, names in _RELATIVE_IMPORT.findall(text):
        stem = source.parents[len(dots) - 1].joinpath(*module.split("."))
        # From a folder, the names are its modules.
        stems = [stem / name for name in re.findall(r"\w+", names)] if stem.is_dir() else [stem]
        yield from filter(Path.exists, (each.with_suffix(".py") for each in stems))
