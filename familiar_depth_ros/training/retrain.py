"""Replacing a model file with a newly trained one."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ..errors import ModelError, TemplateError
from ..model import Model
from ..objects import FamiliarObject
from ..support.atomic import locked
from ..support.progress import Progress, part_of, silent
from ..templates.folder import TemplateFolder, folder_key, read_folder
from .build import learn
from .model_files import (
    REPLACED,
    TUNED,
    back_up,
    has_content,
    model_to_replace,
    tuned_backups,
    tuned_names,
)
from .notes import thumbnail

_SAME_PHOTO_GREY_LEVELS = 6.0
"""The mean difference of two thumbnails that rounding and recompression stay below."""
_MOST_NAMED = 5


def retrain(
    templates: str | PathLike[str],
    model_path: str | PathLike[str],
    progress: Progress = silent,
    *,
    own_folder_only: bool = False,
    after_forgetting: bool = False,
    drop_tuning: bool = False,
) -> Model:
    """Train from a template folder and save the model, keeping what was tuned in the old one.

    Trainings of one file take turns, and each reads the folder when its turn comes, so the last
    model holds all that was taught. If this fails or is killed, the old file stays as it was.
    If the old file holds something that the folder cannot bring back, a copy of it is kept.

    Args:
        own_folder_only: Refuse to lose templates that came from another folder.
        after_forgetting: The folder had all of the model, until some of it was moved aside.
        drop_tuning: Give every object the weights that training alone finds.

    Returns:
        The model. Its notes also tell of any copy that was kept or used.
    """
    path = Path(model_path)
    try:
        with locked(path):
            old = model_to_replace(path)
            # What is missing from the model's own folder, the user has deleted.
            is_own = after_forgetting or bool(old and old.folder_key == folder_key(templates))
            folder = read_folder(templates, part_of(progress, 0.0, 0.2), may_be_empty=is_own)
            lost = _foreign_templates(old, folder) if old and not is_own else []
            if lost and own_folder_only:
                raise _refusal(path, lost, Path(templates))
            tuning, notes = (None, []) if drop_tuning else _tuning_for(folder.objects, old, path)
            model = learn(folder, tuning, progress)
            notes += keep_what_would_be_lost(path, old, model, lost, drop_tuning)
            model.save(path)
    except OSError as error:
        raise ModelError(f"{path}: cannot write the model: {error.strerror}") from error
    return replace(model, notes=(*model.notes, *notes))


def check_nothing_is_lost(templates: Path, model_path: Path) -> Model | None:
    """Before a folder is changed: raise what `retrain(own_folder_only=True)` would afterwards.

    Returns:
        The present model, if there is one.
    """
    old = model_to_replace(model_path)
    if old and old.folder_key != folder_key(templates):
        empty = TemplateFolder((), ())
        folder = read_folder(templates, may_be_empty=True) if templates.exists() else empty
        if lost := _foreign_templates(old, folder):
            raise _refusal(model_path, lost, templates)
    return old


def keep_what_would_be_lost(
    path: Path, old: Model | None, new: Model, lost: Sequence[str] = (), on_purpose: bool = False
) -> list[str]:
    """Back up the `old` model at `path` if `new` lacks some of it, and return a note if so.

    Args:
        lost: Objects and templates that `new` lacks.
        on_purpose: Tuning that is lost is not to come back by itself.
    """
    if untuned := sorted(tuned_names(old) - tuned_names(new)):
        kind, what = REPLACED if on_purpose else TUNED, f"was tuned for {_listed(untuned)}"
    elif lost:
        kind, what = REPLACED, f"knew {_listed(lost)} from another folder"
    elif old is None and has_content(path):
        kind, what = REPLACED, "cannot be read, so any tuning in it is not carried over"
    else:
        return []
    return [f"the old model {what}: it is kept as {back_up(path, kind)}"]


def _foreign_templates(old: Model, folder: TemplateFolder) -> list[str]:
    """The objects and templates of `old` that a folder other than its own lacks."""
    names = {known.name for known in folder.objects}
    looks = {each.source: thumbnail(each) for known in folder.objects for each in known.templates}
    lost, shares_a_photo = [], False
    for known in old.objects:
        missing = [
            each.source
            for each in known.templates
            if each.source not in looks
            or np.abs(looks[each.source] - thumbnail(each)).mean() > _SAME_PHOTO_GREY_LEVELS
        ]
        lost += missing if known.name in names else [known.name]
        shares_a_photo |= len(missing) < len(known.templates)
    # A model of format 1 has no key, so only its photos tell where it came from.
    return [] if shares_a_photo and not old.folder_key else lost


def _tuning_for(
    objects: Sequence[FamiliarObject], old: Model | None, path: Path
) -> tuple[Model | None, list[str]]:
    """`old`, with the backups' tuning of those `objects` that it lacks; and notes on these."""
    if old is None:
        return None, []
    wanted = {known.name for known in objects} - set(old.names)
    entries, notes = list(old.silhouettes.objects), []
    for backup_path, backup in tuned_backups(path) if wanted else ():
        if returning := wanted & tuned_names(backup):
            entries += [each for each in backup.silhouettes.objects if each.name in returning]
            notes.append(f"the tuning of {_listed(sorted(returning))} is back from {backup_path}")
            wanted -= returning
    return replace(old, silhouettes=replace(old.silhouettes, objects=tuple(entries))), notes


def _refusal(model_path: Path, lost: Sequence[str], templates: Path) -> TemplateError:
    return TemplateError(
        f"{model_path} knows {_listed(lost)}, which {templates} does not hold: use that model's "
        "own template folder, or replace the model with `familiar-depth train`"
    )


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
