"""Running jobs, here or on an executor, and handing on their results in the jobs' order."""

import logging
from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from math import inf

from ..errors import FamiliarDepthError
from ..media.formats import is_bag
from ..media.images import list_images
from ..media.sources import Pictures
from ..support.progress import Progress, silent
from ..support.wording import counted
from .jobs import Job
from .journal import Journal
from .methods import Method
from .results import Result, one_line
from .workers import Installed, Outcome, resolved, work

_PICTURES_IN_A_PART = 8  # A tenth of a second's work, beside which handing it out costs little.

_log = logging.getLogger(__name__)

Finished = tuple[Result, Iterator[str]]
"""A job's result and its rows. The result is whole once the rows have been taken."""


def in_parts(job: Job) -> list[Job]:
    """Split a job of untracked pictures, which are independent, so that workers can share it."""
    recording = job.recording
    if job.options.track or job.outputs or job.plot or job.with_sightings or recording.proposals:
        return [job]
    pictures, path = recording.pictures, recording.path
    if not pictures and path.is_dir() and not is_bag(path) and (files := list_images(path)):
        pictures = Pictures(path, files)
    if not (pictures and job.options.is_whole):
        return [job]
    parts = pictures.split(_PICTURES_IN_A_PART)
    return [replace(job, recording=replace(recording, pictures=part)) for part in parts]


class Dispatch:
    """Runs the jobs that are not `done`, and takes the others' results from the journal."""

    def __init__(
        self,
        jobs: Sequence[Job],
        method: Method | Installed,
        journal: Journal,
        done: Collection[int],
        progress: Progress,
    ) -> None:
        self._jobs, self._method, self._journal, self._progress = jobs, method, journal, progress
        # Each unfinished job's share of this run's work, by its index.
        self._pending = {index: 1.0 for index in range(len(jobs)) if index not in done}
        self._share_done = 0.0

    def here(self) -> Generator[Finished, None, None]:
        """Run the jobs in this process. Rows are handed on as they are found."""
        self._estimate_work(None)
        for index, job in enumerate(self._jobs):
            if index not in self._pending:
                yield self._journal.load(index)
                continue
            result = Result(job.recording.name)
            with closing(self._rows(index, result)) as rows:
                yield result, rows

    def on(self, executor: Executor) -> Generator[Finished, None, None]:
        """Run the jobs on an executor, all submitted at once so that no worker is left idle."""
        self._estimate_work(executor)
        with closing(self._completed(executor)) as completed:
            for index in range(len(self._jobs)):
                while index in self._pending:
                    self._collect(*next(completed))
                yield self._journal.load(index)

    def _completed(
        self, executor: Executor
    ) -> Generator[tuple[int, "Future[Outcome]"], None, None]:
        """Each pending job's index and future, as they finish.

        Dask blames a worker's crash on every job that the worker had. So a job whose worker has
        failed runs once more, alone, when the others are done.
        """
        futures, suspects = {}, []

        def submit(index: int) -> "Future[Outcome]":
            # As one function, which Dask does not search for keys of its own.
            future = executor.submit(partial(work, self._jobs[index], self._method))
            futures[future] = index
            return future

        try:
            for future in as_completed(map(submit, self._pending)):
                index = futures.pop(future)
                if _worker_failure(future):
                    suspects.append(index)
                else:
                    yield index, future
            for index in sorted(suspects):
                wait([future := submit(index)])
                yield futures.pop(future), future
        finally:
            for future in futures:
                future.cancel()

    def _rows(self, index: int, result: Result) -> Generator[str, None, None]:
        kept = []
        with closing(self._jobs[index].run(resolved(self._method), result)) as rows:
            for text in rows:
                if text and self._journal.is_resumable:
                    kept.append(text)
                share = min(result.frames / (result.expected_frames or inf), 1)
                self._show(share * self._pending[index], result.frames)
                yield text
        if self._journal.is_resumable:
            self._journal.save(index, result, kept)
        self._finish(index)

    def _collect(self, index: int, future: "Future[Outcome]") -> None:
        if future.cancelled():
            raise FamiliarDepthError("the work was cancelled; has the scheduler stopped?")
        if error := _worker_failure(future):
            recording = self._jobs[index].recording
            problem = f"{recording.path}: its worker failed: {one_line(error)}"
            outcome: Outcome = Result(recording.name, error=problem), "", []
        else:
            outcome = future.result()
        result, rows, records = outcome
        for level, text in records:
            _log.log(level, text)
        self._journal.save(index, result, [rows])
        self._finish(index)

    def _estimate_work(self, executor: Executor | None) -> None:
        """Give each job its share of the progress bar, by its number of frames.

        Counting them opens each recording once more, so it is done only if a bar is shown.
        """
        jobs, counts = [self._jobs[index] for index in self._pending], [1] * len(self._pending)
        if self._progress is not silent and len(jobs) > 1 and not jobs[0].recording.pictures:
            self._progress("counting frames", 0)
            if executor:
                futures = [executor.submit(job.expected_frames) for job in jobs]
                counts = [1 if each.exception() else each.result() for each in futures]
            else:
                counts = [job.expected_frames() for job in jobs]
        total = sum(counts)
        self._pending = {i: count / total for i, count in zip(self._pending, counts, strict=True)}
        self._show()

    def _finish(self, index: int) -> None:
        self._share_done += self._pending.pop(index)
        self._show()

    def _show(self, more: float = 0, frames: int = 0) -> None:
        total = len(self._jobs)
        stage = f"{total - len(self._pending):,} of {total:,}" if total > 1 else None
        self._progress(stage or counted(frames, "frame"), self._share_done + more)


def _worker_failure(future: "Future[Outcome]") -> BaseException | None:
    """What ended a job although the executor lives on, such as the crash of its worker."""
    error = None if future.cancelled() else future.exception()
    return None if isinstance(error, BrokenExecutor) else error
