"""Progress bars and remarks. They go to standard error, and bars only to a terminal."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import Timer
from typing import Any, TypeVar

from tqdm import tqdm

from ..support.progress import Progress

_PATIENCE_S = 2.0

Item = TypeVar("Item")


def remark(text: str) -> None:
    """Print a line without tearing a bar."""
    tqdm.write(text, sys.stderr)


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
        hint = Timer(_PATIENCE_S, bar.set_description_str, ["starting; a first run compiles"])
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


def _bar(**options: Any) -> "tqdm[Any]":
    return tqdm(leave=False, disable=None, dynamic_ncols=True, **options)
