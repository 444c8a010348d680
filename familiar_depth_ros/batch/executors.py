"""Executors whose workers are given the method, and so the model, only once."""

import mmap
import multiprocessing
import os
import pickle
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.reduction import DupFd
from operator import methodcaller
from tempfile import TemporaryFile
from threading import Thread
from typing import Any
from uuid import uuid4

from ..errors import FamiliarDepthError
from ..support.signals import deferring, exit_on
from .methods import Method
from .workers import Installed, install


@contextmanager
def processes(method: Method, count: int) -> Iterator[tuple[Installed, Executor]]:
    """A handle on `method`, and a pool of `count` local processes that hold it."""
    installed = Installed(uuid4().hex, method.fingerprint())
    # Forking would copy locks that OpenCV's threads hold.
    context = multiprocessing.get_context("spawn")
    others = set(multiprocessing.active_children())
    # The method goes through a file, which has no name and so outlasts no kill. As an argument it
    # would hold up the second process until the first has imported all that unpickling needs.
    with (
        TemporaryFile() as file,
        _Pool(count, context, _start_process, (installed.key, _Inherited(file.fileno()))) as pool,
    ):
        pickle.dump(method, file)
        file.flush()
        try:
            yield installed, pool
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


@dataclass(frozen=True)
class _Inherited:
    """An open file that a new process inherits, if this is among its arguments."""

    descriptor: int

    def __reduce__(self) -> tuple[Any, ...]:
        return methodcaller("detach"), (DupFd(self.descriptor),)


def _start_process(key: str, descriptor: Any) -> None:
    Thread(target=_end_with_parent, daemon=True).start()
    with mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ) as pickled:
        install(key, pickled.read())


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
def cluster(method: Method, address: str) -> Iterator[tuple[Installed, Executor]]:
    """A handle on `method`, and an executor on the Dask scheduler at `address`."""
    try:
        from .dask_cluster import dask_executor
    except ImportError as error:
        raise FamiliarDepthError("a cluster needs Dask: pip install distributed") from error
    installed = Installed(f"familiar-depth-{uuid4().hex}", method.fingerprint())
    with dask_executor(address, installed.key, pickle.dumps(method)) as executor:
        yield installed, executor
