"""Saving a model over an older file, so that nothing is lost that cannot be had back."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import ModelError
from ..model import Model
from ..support.atomic import atomic_write

TUNED, REPLACED = "tuned", "replaced"
"""The kinds of backup. Training takes the tuning of an object that returns from the first kind."""

# A zip file has its first entry's name at this offset, so even a truncated model is recognised.
_ZIP_SIGNATURE, _NAME_OFFSET, _FIRST_ENTRY = b"PK\x03\x04", 30, b"format_version.npy"


def model_to_replace(path: Path) -> Model | None:
    """The model at `path`; None if there is none, or if it is damaged or too new to be read.

    Raises:
        ModelError: If anything else is there, as a mistyped path may name anything.
    """
    if not has_content(path):
        return None
    with suppress(ModelError):
        return Model.load(path)
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(_NAME_OFFSET + len(_FIRST_ENTRY))
        if start.startswith(_ZIP_SIGNATURE) and start.endswith(_FIRST_ENTRY):
            return None
    raise ModelError(f"{path}: is not a model, so it is not replaced")


def has_content(path: Path) -> bool:
    """An empty file, as `mktemp` makes, may be replaced like a missing one."""
    return path.exists() and (not path.is_file() or path.stat().st_size > 0)


def tuned_names(model: Model | None) -> set[str]:
    """The objects that have weights from `tune`."""
    entries = model.silhouettes.objects if model else ()
    return {entry.name for entry in entries if entry.weights.tuned}


def back_up(path: Path, kind: str) -> Path:
    """Copy `model.npz` to `model.<kind>-<next number>.npz`, and return that."""
    number = max(_numbered_backups(path, kind), default=0) + 1
    backup = path.with_name(f"{path.stem}.{kind}-{number}{path.suffix}")
    with atomic_write(backup) as copy:
        shutil.copy(path, copy)
    return backup


def tuned_backups(path: Path) -> Iterator[tuple[Path, Model]]:
    """The readable backups of that kind, newest first."""
    for _, backup in sorted(_numbered_backups(path, TUNED).items(), reverse=True):
        with suppress(ModelError):
            yield backup, Model.load(backup)


def _numbered_backups(path: Path, kind: str) -> dict[int, Path]:
    pattern = re.compile(rf"{re.escape(path.stem)}\.{kind}-([0-9]+){re.escape(path.suffix)}")
    matches = ((pattern.fullmatch(each.name), each) for each in path.parent.iterdir())
    return {int(match[1]): each for match, each in matches if match}
