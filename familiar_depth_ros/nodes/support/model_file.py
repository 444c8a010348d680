"""The model that a node works with, kept in step with its file."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from ...errors import ModelError
from ...model import Model
from ..settings import ModelSettings
from .inputs import file_version
from .managed import ManagedNode

COMPILING = "compiling: up to two minutes at the first start, a second once it is cached"


def model_path(node: ManagedNode) -> Path:
    """The node's parameter `model`."""
    return Path(node.settings[ModelSettings].model).expanduser()


class ModelFile:
    """Loads the model from the time the node is configured, and again whenever the file changes.

    It does so on a thread of its own, so that frames go on meanwhile with the old model, which
    also stays in use if the file turns out to be unreadable.

    Attributes:
        model: None until there is one.
        source: The path of `model`.
        version: How many models have been loaded.
        is_starting: True until the first attempt to load has succeeded or failed.
    """

    def __init__(self, node: ManagedNode, warm_up: Callable[[Model], object]) -> None:
        self.model: Model | None = None
        self.source = ""
        self.version = 0
        self.is_starting = True
        self._node, self._warm_up = node, warm_up
        self._loader = node.create_worker()
        self._seen: object = None
        self._failure = ""

    @property
    def state(self) -> str:
        """For diagnostics."""
        if self.model:
            return f"{self.source}: {self.model.summary()}"
        return COMPILING if self._seen and not self._failure else "none"

    def update(self) -> None:
        """Start loading the file if it has changed, and report a failure."""
        if not self._node.configured:
            self.model, self._seen, self._failure = None, None, ""
            self.is_starting = True
            return
        path = model_path(self._node)
        version = file_version(path)
        if (path, version) != self._seen:
            self._seen = path, version
            self._failure = "" if version else f"{path}: waiting for this model to be trained"
            if version:
                self._loader.submit(partial(self._load, path), patience_s=0)
        if self.model or self._failure:
            self.is_starting = False
        if self._failure:
            kept = "; the old model stays in use" if self.model else ""
            self._node.problems.report(self._failure + kept)

    def _load(self, path: Path) -> None:
        log, began_s = self._node.get_logger(), time.monotonic()
        try:
            model = Model.load(path)
            if self.version == 0:
                log.info(COMPILING)
            self._warm_up(model)
        except Exception as error:  # Whatever it is, the node must not wait for this model.
            self._failure = str(error) if isinstance(error, ModelError) else f"{path}: {error!r}"
            return
        self.source, self.model, self._failure = str(path), model, ""
        self.version += 1
        log.info(f"loaded {path} in {time.monotonic() - began_s:.1f} s: {model.summary()}")
