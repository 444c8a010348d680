"""Adding a lesson, which is one view of an object or several, to a template folder."""

import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import MediaError, TemplateError
from ..media.images import encode_image, is_litter
from ..support.atomic import atomic_write, flush, locked
from .annotation import with_entries
from .description import DESCRIPTION_NAME, composed, read_description
from .folder import (
    BACKGROUND_NAMES,
    TAUGHT_FILE,
    check_photo_count,
    find_description,
    list_subfolders,
)
from .views import TrainingView

LOCK = "templates"
"""Whoever changes a template folder holds the lock of this name in it."""
_MAX_NAME_BYTES = 100
_MAX_PNG_PIXELS = 2_500_000  # A larger PNG would slow every later training.
_STAGING = ".teaching"


def add_lesson(
    templates: str | PathLike[str], name: str, views: Sequence[TrainingView]
) -> list[Path]:
    """Save views as `taught_001.png`, or `taught_001_01.png` and so on, in the folder `name`.

    Nothing is overwritten. If this fails, the folder trains as it did before; if it is killed,
    each view is there whole or not at all.

    Args:
        templates: The template folder, which is made if need be.

    Returns:
        The new photos' paths.

    Raises:
        TemplateError: If the name is unusable or the folder cannot be written.
    """
    check_name(name)
    root = Path(templates)
    try:
        with locked(root / LOCK):
            check_photo_count(root, added=len(views))
            return _save(root, composed(name), views)
    except MediaError as error:
        raise TemplateError(str(error)) from error
    except OSError as error:
        raise TemplateError(f"{root}: cannot save the template: {error.strerror}") from error


def object_folder(root: Path, name: str, must_be_inside: bool = True) -> Path | None:
    """The folder of that name, however its accents are stored; `TemplateError` for a stray link."""
    for folder in list_subfolders(root):
        if composed(folder.name) == composed(name):
            if must_be_inside and not folder.resolve().is_relative_to(root.resolve()):
                raise TemplateError(f"{folder}: is a link that leads outside the template folder")
            return folder
    return None


def check_name(name: str) -> None:
    """Raise `TemplateError` unless `name` makes an object's folder, directly in the templates."""
    if not name.strip():
        raise TemplateError("the object needs a name")
    if not name.isprintable() or "/" in name or "\\" in name:
        cause = "must not hold a slash or a control character"
    elif name != name.strip() or is_litter(name):
        cause = "must not be a hidden folder's, nor begin or end with a space"
    elif name.lower() in (*BACKGROUND_NAMES, DESCRIPTION_NAME):
        cause = "is reserved"
    elif len(name.encode()) > _MAX_NAME_BYTES:
        cause = f"is longer than {_MAX_NAME_BYTES} bytes"
    else:
        return
    raise TemplateError(f"the name {name[:_MAX_NAME_BYTES]!r} {cause}")


def _save(root: Path, name: str, views: Sequence[TrainingView]) -> list[Path]:
    staging = root / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    if folder := object_folder(root, name):
        return _add_photos(folder, views)
    # A new object appears whole, since training refuses an empty folder.
    try:
        staging.mkdir()
        photos = _add_photos(staging, views)
        staging.rename(root / name)
        flush(root)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return [root / name / photo.name for photo in photos]


def _add_photos(folder: Path, views: Sequence[TrainingView]) -> list[Path]:
    for leftover in folder.glob(".taught_*.partial.*"):
        leftover.unlink()
    path = folder / DESCRIPTION_NAME
    exists = find_description(folder) is not None
    described = read_description(path).images if exists else {}
    photos = dict(zip(_new_names(folder, [*described], views), views, strict=True))
    entries = {photo.name: view.keys for photo, view in photos.items()}
    files = {photo: encode_image(view.image, photo) for photo, view in photos.items()}
    for photo, view in photos.items():
        if view.mask is not None:
            mask = photo.with_suffix(".mask.png")
            files[mask] = encode_image(view.mask * np.uint8(255), mask)
    files[path] = with_entries(path.read_bytes() if exists else b"", path, entries)
    # All are written, and then appear in reverse. An entry or a mask alone is ignored, while a
    # photo alone would take a shared distance.
    with ExitStack() as stack:
        for file, content in files.items():
            stack.enter_context(atomic_write(file)).write_bytes(content)
    return list(photos)


def _new_names(folder: Path, described: Sequence[str], views: Sequence[TrainingView]) -> list[Path]:
    """Under a higher number than any lesson has had, so that the last lesson can be told."""
    stems = (
        name.lower().partition(".")[0]
        for name in (*described, *(each.name for each in folder.iterdir()))
    )
    matches = (TAUGHT_FILE.fullmatch(f"{stem}.png") for stem in stems)
    lesson = max((int(match["lesson"]) for match in matches if match), default=0) + 1
    paths = []
    for number, view in enumerate(views, 1):
        part = f"_{number:02}" if len(views) > 1 else ""
        large = view.image.shape[0] * view.image.shape[1] > _MAX_PNG_PIXELS
        paths.append(folder / f"taught_{lesson:03}{part}.{'jpg' if large else 'png'}")
    return paths
