"""Progress bars and remarks. They go to standard error, and bars only to a terminal."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Timer
from typing import Any, TypeVar

from tqdm import tqdm

from ..support.progress import Progress, compiling, silent

_PATIENCE_S = 2.0
_SLOW_START = "starting; a first run compiles"
_RATE_SMOOTHING = 0.02  # The time left follows the last fifty updates, and so forgets the start.

Item = TypeVar("Item")


def remark(text: str) -> None:
    """Print a line without tearing a bar."""
    tqdm.write(text, sys.stderr)


class _Remarks(logging.Handler):
    """Shows each warning once, and a note such as `INPUT: calibration: ...` for one input only."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        is_note = record.levelno < logging.WARNING
        if (news := text.split(": ", 1)[-1] if is_note else text) not in self._shown:
            self._shown.add(news)
            remark(text if is_note else f"warning: {text}")


@contextmanager
def showing_the_log() -> Iterator[None]:
    """Show the package's warnings, and its notes such as which calibration is used."""
    logger, handler = logging.getLogger(__name__.partition(".")[0]), _Remarks()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def showing_compilation() -> Iterator[None]:
    """Show a bar whenever kernels are being compiled."""
    with ExitStack() as stack:
        bars: list[Progress] = []

        def show(stage: str, done: float) -> None:
            bars[:] = bars or [stack.enter_context(stage_bar())]
            bars[0](stage, done)
            if done == 1:
                bars.clear()
                stack.close()

        compiling.append(show)
        try:
            yield
        finally:
            compiling.remove(show)


@contextmanager
def with_bar(items: Iterable[Item], total: int | None, unit: str) -> Iterator[Iterator[Item]]:
    """The same items, counted by a bar that explains a slow start."""

    def counting() -> Iterator[Item]:
        for index, item in enumerate(items):
            yield item
            if index == 0:
                hint.cancel()
                bar.set_description_str("")
            bar.update()

    with _bar(total=total, unit=unit) as bar:
        hint = Timer(_PATIENCE_S, bar.set_description_str, [_SLOW_START])
        hint.start()
        try:
            yield counting()
        finally:
            hint.cancel()


@contextmanager
def stage_bar() -> Iterator[Progress]:
    """A bar that shows a long job's stage and share."""
    with _bar(total=1.0, bar_format="{desc:<24} {percentage:3.0f}%|{bar}| {elapsed}") as bar:

        def show(stage: str, done: float) -> None:
            bar.n = min(done, 1.0)
            bar.set_description_str(stage)

        yield show


@contextmanager
def time_left_bar() -> Iterator[Progress]:
    """A bar that shows the time left and explains a slow start; `silent` without a terminal."""
    layout = "{desc:<16} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with _bar(total=1.0, bar_format=layout, miniters=0, smoothing=_RATE_SMOOTHING) as bar:
        hint = Timer(_PATIENCE_S, bar.set_description_str, [_SLOW_START])

        def show(stage: str, done: float) -> None:
            if done:
                hint.cancel()
            bar.set_description_str(stage, refresh=not done)
            if done > bar.n:
                bar.update(min(done, 1.0) - bar.n)

        hint.start()
        try:
            yield silent if bar.disable else show
        finally:
            hint.cancel()


def _bar(**options: Any) -> "tqdm[Any]":
    return tqdm(leave=False, disable=None, dynamic_ncols=True, **options)
