"""The process that compiles for `parallel_compile`: a kernel for each line of its input."""

import gc
import json
import os
import sys
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

from .libraries import configure_libraries

PRECOMPILE = "--precompile"
"""The option with which it fills the precompiled folder."""


def main() -> None:
    configure_libraries()
    gc.set_threshold(100_000)  # It would search Numba's many objects again and again.
    from .kernel_cache import KernelCache
    from .kernel_list import ListedKernel
    from .parallel_compile import HELPERS

    KernelCache.precompiling, HELPERS.count = PRECOMPILE in sys.argv, 0
    lines: SimpleQueue[str] = SimpleQueue()
    Thread(target=_read, args=[lines], daemon=True).start()
    while True:
        kernel = ListedKernel(*json.loads(lines.get()))
        with suppress(Exception):  # The list is older than the kernel.
            kernel.compile()
        print(flush=True)


def _read(lines: "SimpleQueue[str]") -> None:
    """The input ends with the process that we help. Then we end too, even within a kernel."""
    for line in sys.stdin:
        lines.put(line)
    os._exit(0)
