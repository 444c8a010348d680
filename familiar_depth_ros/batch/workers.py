"""What runs in a worker's process, which keeps the method from one job to the next."""

import logging
import pickle
from dataclasses import dataclass
from logging.handlers import QueueHandler
from queue import SimpleQueue

import cv2

from ..support.libraries import configure_libraries
from .jobs import Job
from .methods import Method
from .results import Result

Outcome = tuple[Result, str, list[tuple[int, str]]]
"""A job's result, its rows, and the level and text of what its worker has logged."""

# A worker's own state.
_methods: dict[str, Method] = {}
_records: "SimpleQueue[logging.LogRecord]" = SimpleQueue()
_handler = QueueHandler(_records)


@dataclass(frozen=True)
class Installed:
    """A handle on a method that the workers already hold under `key`."""

    key: str
    digest: str

    def fingerprint(self) -> str:
        """That of the method."""
        return self.digest


def resolved(method: Method | Installed) -> Method:
    return _methods[method.key] if isinstance(method, Installed) else method


def work(job: Job, method: Method | Installed) -> Outcome:
    """What an executor is given to run."""
    result = Result(job.recording.name)
    rows = "".join(job.run(resolved(method), result))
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
