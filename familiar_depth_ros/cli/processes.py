"""`detect --jobs`: jobs spread over processes."""

import multiprocessing
import os
import signal
from argparse import Namespace
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path

import cv2

from ..detection import Detection
from ..errors import FamiliarDepthError
from ..model import Model
from .jobs import Job, OnResult, run_job
from .signals import deferring, exit_on
from .streaming import Tally
from .terminal import with_bar

_Rows = list[tuple[str, float, Sequence[Detection]]]


def run_in_processes(
    jobs: Sequence[Job], arguments: Namespace, on_result: OnResult, tally: Tally
) -> None:
    """As `run_job` for each job in turn, with the same results in the same order."""
    # Forking would copy locks that OpenCV's threads hold.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(min(arguments.jobs, len(jobs)), context) as pool:
        try:
            with deferring(signal.SIGINT):  # Ctrl-C is for this process, which ends the others.
                futures = deque(pool.submit(_work, job, arguments) for job in jobs)
            with with_bar(jobs, len(jobs), "job") as counted_jobs:
                for job in counted_jobs:
                    rows, job_tally = futures.popleft().result()
                    for frame, time_s, found in rows:
                        on_result(job, frame, time_s, found)
                    tally.add(job_tally)
        except BrokenProcessPool as error:
            raise FamiliarDepthError("a process was killed; try fewer --jobs") from error
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            raise


def _work(job: Job, arguments: Namespace) -> tuple[_Rows, Tally]:
    rows: _Rows = []

    def keep(_job: Job, frame: str, time_s: float, found: Sequence[Detection]) -> None:
        if found:
            rows.append((frame, time_s, found))

    cv2.setNumThreads(1)
    try:
        with exit_on(signal.SIGTERM):
            return rows, run_job(job, _model(arguments.model), arguments, keep, show_bar=False)
    except SystemExit:
        os._exit(1)  # The job's files are gone; the pool would only hand out the next job.


@cache
def _model(path: Path) -> Model:
    return Model.load(path)
