"""Using a second core where there is one. Results never depend on whether there is."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_workers: ThreadPoolExecutor


def _start_pool() -> None:
    global _workers
    _workers = ThreadPoolExecutor(2, thread_name_prefix="familiar_depth")


_start_pool()
# A forked child has none of its parent's threads, and would queue work for them for ever.
os.register_at_fork(after_in_child=_start_pool)


class Future(Generic[Result]):
    """Work that starts on another thread at once, while its caller does something else."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work, self._future = work, _workers.submit(work)

    def result(self) -> Result:
        """Work that no thread has taken up yet is done here, so futures may wait for futures."""
        return self._work() if self._future.cancel() else self._future.result()


def in_halves(work: Callable[[slice], Result], count: int, worthwhile: float) -> list[Result]:
    """The results of `work` on parts of `count` items, in order: two parts from `worthwhile` on."""
    if count < worthwhile:
        return [work(slice(count))]
    second = Future(lambda: work(slice(count // 2, count)))
    return [work(slice(count // 2)), second.result()]


def in_pairs(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with each item begun while the one before is still at work."""
    begun: deque[Future[Result]] = deque()
    for item in items:
        begun.append(Future(partial(work, item)))
        if len(begun) > 1:
            yield begun.popleft().result()
    yield from (future.result() for future in begun)
