"""Executors whose workers are given the method, and so the model, only once."""

import logging
import multiprocessing
import os
import pickle
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from tempfile import NamedTemporaryFile
from threading import Thread
from typing import Any
from uuid import uuid4

import cv2

from ..errors import FamiliarDepthError
from ..support.libraries import configure_libraries
from ..support.signals import deferring, exit_on
from .jobs import Job
from .methods import Method, Moment, Warn
from .results import Result

Outcome = tuple[Result, str, list[tuple[int, str]]]
"""A job's result, its rows, and the level and text of what its worker has logged."""

# A worker's own state.
_methods: dict[str, Method] = {}
_records: "SimpleQueue[logging.LogRecord]" = SimpleQueue()
_handler = QueueHandler(_records)


@dataclass(frozen=True)
class _Resident(Method):
    """Stands in for a method that the workers already hold under `key`."""

    key: str
    digest: str

    def run(self, moments: Iterable[Moment], track: bool, warn: Warn) -> Iterator[Moment]:
        return _methods[self.key].run(moments, track, warn)

    @property
    def needs_camera(self) -> bool:
        return _methods[self.key].needs_camera

    @property
    def scales_boxes(self) -> bool:
        return _methods[self.key].scales_boxes

    def fingerprint(self) -> str:
        return self.digest


def work(job: Job, method: Method) -> Outcome:
    """What an executor is given to run."""
    result = Result(job.recording.name)
    rows = "".join(job.run(method, result))
    records = [_records.get() for _ in range(_records.qsize())]
    return result, rows, [(record.levelno, record.getMessage()) for record in records]


def install(key: str, pickled_method: bytes) -> None:
    """Make this process a worker. Its log goes back with the results, to where the user is."""
    configure_libraries()
    cv2.setNumThreads(1)  # There is a worker for each core.
    _methods[key] = pickle.loads(pickled_method)
    logger = logging.getLogger(__name__.partition(".")[0])
    logger.addHandler(_handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False


def uninstall(key: str) -> None:
    _methods.pop(key, None)


@contextmanager
def processes(method: Method, count: int) -> Iterator[tuple[Method, Executor]]:
    """A stand-in for `method`, and a pool of `count` local processes that hold it."""
    resident = _Resident(uuid4().hex, method.fingerprint())
    # Forking would copy locks that OpenCV's threads hold.
    context = multiprocessing.get_context("spawn")
    others = set(multiprocessing.active_children())
    # The method goes through a file. As an argument it would hold up the start of the second
    # process until the first has imported all that unpickling needs.
    with (
        NamedTemporaryFile(prefix="familiar-depth-") as parcel,
        _Pool(count, context, _start_process, (resident.key, Path(parcel.name))) as pool,
    ):
        Path(parcel.name).write_bytes(pickle.dumps(method))
        try:
            yield resident, pool
        except BaseException as error:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, BrokenProcessPool):
                problem = "a process was killed; try fewer --jobs, and --resume"
                raise FamiliarDepthError(problem) from error
            raise


class _Pool(ProcessPoolExecutor):
    def submit(self, function: Any, /, *arguments: Any, **options: Any) -> "Future[Any]":
        with deferring(signal.SIGINT):  # Ctrl-C is for this process, which ends the others.
            return super().submit(_unwinding, function, *arguments, **options)


def _start_process(key: str, parcel: Path) -> None:
    Thread(target=_end_with_parent, daemon=True).start()
    install(key, parcel.read_bytes())


def _end_with_parent() -> None:
    """A pool's process would else wait for ever if its parent is killed outright."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _unwinding(function: Any, /, *arguments: Any, **options: Any) -> Any:
    """Call `function` so that the end of this process removes its unfinished files."""
    try:
        with exit_on(signal.SIGTERM):
            return function(*arguments, **options)
    except SystemExit:
        os._exit(1)  # The pool would only hand out the next job.


@contextmanager
def cluster(method: Method, address: str) -> Iterator[tuple[Method, Executor]]:
    """A stand-in for `method`, and an executor on the Dask scheduler at `address`."""
    try:
        from .dask_cluster import dask_executor
    except ImportError as error:
        raise FamiliarDepthError("a cluster needs Dask: pip install distributed") from error
    resident = _Resident(f"familiar-depth-{uuid4().hex}", method.fingerprint())
    with dask_executor(address, resident.key, pickle.dumps(method)) as executor:
        yield resident, executor
