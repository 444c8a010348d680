"""Compiling on every core. Numba compiles one kernel at a time in a process.

When a process lacks a kernel, helper processes compile the others that it is sure to need, and
leave them in the cache. They begin with those that it will call last, so they meet in the middle.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, LifoQueue
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock, Thread
from typing import Any

from .atomic import locked
from .kernel_list import ListedKernel, full_name, read_list
from .progress import compiling

_MOST_HELPERS = 7  # Each takes 250 MB, and with more the longest kernel sets the time anyway.
_IDLE_S = 5.0  # For this long a helper waits for more work, which saves starting another.


class Helpers:
    """A process's helpers, and the kernels that wait for them.

    Attributes:
        count: How many there may be.
        calls: Each kernel that Python has called, with its signature, in the order of first calls.
    """

    def __init__(self) -> None:
        self.calls: list[tuple[str, Any]] = []
        self.count = min(len(os.sched_getaffinity(0)) - 1, _MOST_HELPERS)
        self._waiting: LifoQueue[ListedKernel] = LifoQueue()
        self._threads: dict[int, Thread] = {}
        self._foreseen, self._ready, self._lock = set[str](), set[str](), Lock()
        self._depth = 0

    @contextmanager
    def asked_for(self, function: Any, signature: Any) -> Iterator[None]:
        """Note that this process loads or compiles a kernel. The caller holds Numba's lock."""
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
        if self._depth == 0:
            self.calls.append((full_name(function), signature))
        self._note_ready(full_name(function))

    def foresee(self, function: Any, folder: Path) -> None:
        """This kernel is not in its cache `folder`: queue those that are always used with it."""
        if self._depth > 1 or not function.__module__.startswith(__name__.partition(".")[0]):
            return
        listed, name = read_list(), full_name(function)
        features = {feature for each in listed if each.name == name for feature in each.features}
        if features:
            self.queue((each for each in listed if features <= {*each.features}), folder)

    def queue(self, kernels: Iterable[ListedKernel], folder: Path, *options: str) -> None:
        """Have kernels compiled, the last first, by helpers that are given the `options`."""
        with self._lock:
            known = self._foreseen | self._ready
            kernels = [each for each in kernels if each.name not in known]
            self._foreseen.update(each.name for each in kernels)
        for each in kernels:
            self._waiting.put(each)
        # This process compiles one of them itself.
        for number in range(min(self.count, self._waiting.qsize() - 1)):
            if number not in self._threads or not self._threads[number].is_alive():
                work = folder / f"helper_{number}", options
                self._threads[number] = Thread(target=self._supply, args=work, daemon=True)
                self._threads[number].start()
        self._note_ready("")

    def _supply(self, seat: Path, options: tuple[str, ...]) -> None:
        """Keep one helper busy. If it fails, its kernels are compiled when they are called."""
        # It imports from where we do, and nothing from the working folder.
        program = (
            f"import sys; sys.path[:] = {[*map(str, sys.path)]!a}\n"
            f"from {__package__}.compile_helper import main; main()"
        )
        command = sys.executable, "-c", program, *options
        pipes: Any = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL, "bufsize": 0}
        # Nodes that start together share the seats, or they would start a helper each per core.
        with suppress(OSError, Empty), locked(seat):
            kernel = self._waiting.get_nowait()
            with Popen(command, **pipes) as helper:
                assert helper.stdin and helper.stdout
                while True:
                    helper.stdin.write(json.dumps(kernel).encode() + b"\n")
                    if not helper.stdout.readline():
                        return
                    self._note_ready(kernel.name)
                    kernel = self._waiting.get(timeout=_IDLE_S)

    def _note_ready(self, name: str) -> None:
        with self._lock:
            was_done = self._foreseen <= self._ready
            self._ready.add(name)
            if not was_done:
                share = len(self._foreseen & self._ready) / len(self._foreseen)
                for progress in compiling:
                    progress("compiling, once only", share)


HELPERS = Helpers()
