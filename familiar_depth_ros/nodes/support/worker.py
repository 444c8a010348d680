"""Slow work, off the executor's thread."""

import threading
import time
from collections import deque
from collections.abc import Callable
from math import inf

from .problems import Problems


class Worker:
    """Runs jobs in order on a thread of its own, and skips those that newer ones make stale.

    Attributes:
        dropped: How many jobs were skipped.
    """

    def __init__(self, problems: Problems) -> None:
        self.dropped = 0
        self._problems = problems
        self._jobs: deque[tuple[Callable[[], object], float]] = deque()
        self._changed = threading.Condition()
        threading.Thread(target=self._run, daemon=True).start()

    def submit(self, job: Callable[[], object], patience_s: float = inf, room: float = inf) -> None:
        """Queue a job.

        Args:
            patience_s: After waiting this long, the job is dropped if a newer one is queued.
            room: How many jobs may wait; the oldest go first.
        """
        with self._changed:
            self._jobs.append((job, time.monotonic() + patience_s))
            self._drop_stale(room)
            self._changed.notify()

    def clear(self) -> None:
        """Forget the jobs that have not begun."""
        with self._changed:
            self._jobs.clear()

    def finish(self, timeout_s: float) -> None:
        """Drop the queued jobs, and wait up to `timeout_s` for the running one."""
        finished = threading.Event()
        self.clear()
        self.submit(finished.set)
        finished.wait(timeout_s)

    def _drop_stale(self, room: float = inf) -> None:
        jobs = self._jobs
        while len(jobs) > 1 and (len(jobs) > room or jobs[0][1] <= time.monotonic()):
            jobs.popleft()
            self.dropped += 1

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs)
                self._drop_stale()
                job, _ = self._jobs.popleft()
            with self._problems.survived():
                job()
