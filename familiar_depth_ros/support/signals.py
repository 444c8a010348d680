"""Ending quietly on a signal, at any moment, with unfinished files removed."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Timer
from typing import Any

_RETRY_S = 0.05


@contextmanager
def exit_on(*numbers: int) -> Iterator[None]:
    """Unwind the stack on these signals, and leave by `SystemExit` with the shell's status.

    An exception from a signal handler may surface as another one, as in Numba's kernels and in
    imports, or be dropped, as in LLVM's callbacks. So the signal is remembered.
    """
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def on_dropped(unraisable: Any) -> None:
        if not received:
            previous_hook(unraisable)
        elif unraisable.exc_type is KeyboardInterrupt:
            Timer(_RETRY_S, os.kill, (os.getpid(), received[0])).start()

    previous_hook, sys.unraisablehook = sys.unraisablehook, on_dropped
    previous_handlers = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    except BaseException:
        if received:
            raise SystemExit(128 + received[0]) from None
        raise
    finally:
        sys.unraisablehook = previous_hook
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def is_interruption(error: BaseException | None) -> bool:
    """Whether `error` came of a signal, which whoever catches any exception must let pass."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


@contextmanager
def deferring(number: int) -> Iterator[None]:
    """Hold a signal back until the end. Processes that are started meanwhile never get it."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
