"""Where the kernels' machine code is kept between runs.

Numba's own cache is lost on a system image: it needs a writable folder even to be read, and older
versions go by the sources' time stamps. So what `familiar-depth compile` writes is kept apart, in a
folder for each processor, and is looked at first.
"""

import hashlib
import logging
import os
import pickle
import platform
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from llvmlite import binding as llvm
from numba.core import config, serialize
from numba.core.compiler import CompileResult

from ..errors import FamiliarDepthError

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
    """

    precompiling = False

    def __init__(self, dispatcher: Any) -> None:
        with suppress(RuntimeError):  # No folder is writable.
            dispatcher.enable_caching()
        self._numbas, self._function = dispatcher._cache, dispatcher.py_func

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numbas, name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The kernel for these argument types, or None if it has to be compiled."""
        for folder in precompiled_folders()[: 1 if self.precompiling else None]:
            with suppress(FileNotFoundError):
                payload = (folder / self._file_name(signature)).read_bytes()
                context.refresh()
                return CompileResult._rebuild(context, *pickle.loads(payload))
        return None if self.precompiling else self._numbas.load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep a kernel that has just been compiled."""
        if self.precompiling:
            path = precompiled_folders()[0] / self._file_name(signature)
            path.with_suffix(".part").write_bytes(serialize.dumps(compiled._reduce()))
            path.with_suffix(".part").replace(path)
        elif self._numbas.cache_path is None:
            _warn_that_nothing_is_kept()
        else:
            try:
                self._numbas.save_overload(signature, compiled)
            except OSError:  # The disk is full.
                _warn_that_nothing_is_kept()

    def _file_name(self, signature: Any) -> str:
        # The function's name ends with the checksum of its sources.
        key = self._function.__qualname__, signature, numba.__version__, sys.version_info[:2]
        digest = hashlib.sha256(str(key).encode()).hexdigest()[:16]
        return f"{self._function.__module__}.{self._function.__name__}.{digest}.kernel"


def attach_cache(dispatcher: Any) -> Any:
    """Give a Numba dispatcher its cache, and return it."""
    check_numba(platform.machine(), numba.__version__)
    dispatcher._cache = KernelCache(dispatcher)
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
