"""Where the kernels' machine code is kept between runs.

Each kernel has a file for each set of argument types, named after all that its code depends on.
Numba's own cache would not do: processes that fill it at once can spoil its index, it needs a
writable folder even to be read, and older versions go by the sources' time stamps, which a system
image changes. What `familiar-depth compile` writes is kept apart, in a folder for each processor,
and is looked at first.

Storing machine code takes Numba's private `_cache`, `_reduce` and `_rebuild`. This file alone uses
them, and setup.py bounds Numba's version for their sake.
"""

import hashlib
import logging
import os
import pickle
import platform
import sys
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core import config, serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from ..errors import FamiliarDepthError
from .atomic import atomic_write, locked
from .parallel_compile import HELPERS

FOLDER_VARIABLE = "FAMILIAR_DEPTH_PRECOMPILED"

# Before it, LLVM could place a kernel's code and data further apart than an AArch64 instruction
# reaches, and the process crashed. llvmlite 0.42 reserves their memory in one piece.
_OLDEST_NUMBA_ON_AARCH64 = (0, 59)
# The levels of the x86-64 psABI, best first, with the features that set each apart.
_X86_LEVELS = {
    "x86-64-v4": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "x86-64-v3": {"avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe"},
    "x86-64-v2": {"cx16", "popcnt", "sahf", "sse4.2"},
}


class KernelCache:
    """Stands in for one dispatcher's cache, and has the interface of Numba's.

    Attributes:
        precompiling: Whether this process is the one that fills the precompiled folder.
        cache_path: The folder that Numba would use; None if none is writable.
    """

    precompiling = False

    def __init__(self, dispatcher: Any) -> None:
        with suppress(RuntimeError):  # No folder is writable.
            dispatcher.enable_caching()
        self.cache_path: str | None = dispatcher.stats.cache_path
        self._function, self._numbas_compile = dispatcher.py_func, dispatcher.compile

    def compile(self, signature: Any) -> Any:
        """Numba's `compile`, which waits if another process is compiling the same kernel."""
        # Numba's lock is taken first, as it is when one kernel calls for another.
        with (
            global_compiler_lock,
            HELPERS.asked_for(self._function, signature),
            ExitStack() as stack,
        ):
            if not self._stored(signature) and (path := self._new_path(signature)):
                if not self.precompiling:
                    HELPERS.foresee(self._function, path.parent)
                with suppress(OSError):  # Then it is compiled twice, at worst.
                    stack.enter_context(locked(path))
            return self._numbas_compile(signature)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The kernel for these argument types, or None if it has to be compiled."""
        if (path := self._stored(signature)) is None:
            return None
        context.refresh()
        return CompileResult._rebuild(context, *pickle.loads(path.read_bytes()))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep a kernel that has just been compiled."""
        if (path := self._new_path(signature)) is None:
            _warn_that_nothing_is_kept()
            return
        try:
            with atomic_write(path) as temporary:
                temporary.write_bytes(serialize.dumps(compiled._reduce()))
        except OSError:  # The disk is full.
            if self.precompiling:
                raise
            _warn_that_nothing_is_kept()

    def _stored(self, signature: Any) -> Path | None:
        folders = () if self.precompiling else precompiled_folders()
        paths = (
            *(folder / self._file_name(signature) for folder in folders),
            self._new_path(signature),
        )
        return next((path for path in paths if path and path.exists()), None)

    def _new_path(self, signature: Any) -> Path | None:
        folder = precompiled_folders()[0]
        if not self.precompiling:
            if self.cache_path is None:
                return None
            folder = Path(self.cache_path, folder.name)
        return folder / self._file_name(signature)

    def _file_name(self, signature: Any) -> str:
        # The function's name ends with the checksum of its sources.
        key = self._function.__qualname__, signature, numba.__version__, sys.version_info[:2]
        digest = hashlib.sha256(str(key).encode()).hexdigest()[:16]
        return f"{self._function.__module__}.{self._function.__name__}.{digest}.kernel"


def attach_cache(dispatcher: Any) -> Any:
    """Give a Numba dispatcher its cache, and return it."""
    check_numba(platform.machine(), numba.__version__)
    if not config.DISABLE_JIT:
        dispatcher._cache = KernelCache(dispatcher)
        dispatcher.compile = dispatcher._cache.compile
    return dispatcher


def check_numba(machine: str, version: str) -> None:
    """Raise `FamiliarDepthError` for a Numba whose code would crash on that architecture."""
    if machine == "aarch64" and tuple(map(int, version.split(".")[:2])) < _OLDEST_NUMBA_ON_AARCH64:
        oldest = "{}.{}".format(*_OLDEST_NUMBA_ON_AARCH64)
        raise FamiliarDepthError(
            f"Numba {version} crashes on aarch64: install {oldest} or later with pip, "
            "as docs/install.md shows"
        )


@cache
def precompiled_folders() -> tuple[Path, ...]:
    """Those whose code this processor can run, the most fitting first."""
    root = Path(os.environ.get(FOLDER_VARIABLE) or Path(__file__).parents[1] / "precompiled")
    return tuple(root / f"{platform.machine()}-{name}" for name in _processor_names())


def _processor_names() -> list[str]:
    if config.CPU_NAME:
        return [config.CPU_NAME]
    name, features = llvm.get_host_cpu_name(), set()
    with suppress(RuntimeError):  # LLVM cannot tell.
        features = {feature for feature, has in llvm.get_host_cpu_features().items() if has}
    exactly = f"{name}-{hashlib.sha256(str(sorted(features)).encode()).hexdigest()[:8]}"
    levels = [level for level, needs in _X86_LEVELS.items() if needs <= features]
    return [exactly, name, *levels, "generic"]


@cache
def _warn_that_nothing_is_kept() -> None:
    logging.getLogger(__name__).warning(
        "compiled code cannot be kept, so every start compiles: "
        "set NUMBA_CACHE_DIR to a writable folder"
    )
