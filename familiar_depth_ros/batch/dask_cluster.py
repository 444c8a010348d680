"""Dask's `distributed`, which is an optional extra, as an executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Client, WorkerPlugin

from ..errors import FamiliarDepthError
from ..support.signals import is_interruption
from .results import one_line
from .workers import install, uninstall

_CONNECT_TIMEOUT_S = 10

_log = logging.getLogger(__name__)


class _MethodPlugin(WorkerPlugin):
    """Installs the method on each worker. Unlike scattered data, it reaches late joiners too."""

    def __init__(self, key: str, pickled_method: bytes) -> None:
        self.key, self.pickled_method = key, pickled_method

    def setup(self, worker: Any) -> None:
        install(self.key, self.pickled_method)

    def teardown(self, worker: Any) -> None:
        uninstall(self.key)


@contextmanager
def dask_executor(address: str, key: str, pickled_method: bytes) -> Iterator[Executor]:
    """An executor whose workers hold the method under `key`. Leaving cancels its tasks."""
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FamiliarDepthError(f"{address}: no Dask scheduler answers: {error}") from error
    with client:
        try:
            try:
                client.register_plugin(_MethodPlugin(key, pickled_method), key)
            except Exception as error:
                if is_interruption(error):
                    raise
                raise FamiliarDepthError(
                    f"{address}: the cluster cannot load the model ({one_line(error)}); "
                    "install this version of the package for the scheduler and each worker"
                ) from error
            if not client.nthreads():
                _log.warning("%s has no worker yet; waiting for one", address)
            yield client.get_executor(pure=False)
        finally:
            with suppress(Exception):  # The scheduler may be gone.
                client.unregister_worker_plugin(key)
