"""Replacing a model file with a newly trained one."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

from ..errors import ModelError, TemplateError
from ..model import Model
from ..support.atomic import locked
from ..support.progress import Progress, silent
from ..templates.description import composed
from ..templates.folder import list_subfolders
from .build import train


def retrain(
    templates: str | PathLike[str], model_path: str | PathLike[str], progress: Progress = silent
) -> Model:
    """Train from a template folder and save the model, keeping what was tuned in the old one.

    Trainings of one file take turns, and each reads the folder when its turn comes, so the last
    model holds all that was taught. If this fails or is killed, the old file stays as it was.
    """
    path = Path(model_path)
    try:
        with locked(path):
            model = train(templates, previous=_previous(path), progress=progress)
            model.save(path)
    except OSError as error:
        raise ModelError(f"{path}: cannot write the model: {error.strerror}") from error
    return model


def check_nothing_is_lost(templates: Path, model_path: Path) -> None:
    """Before a lesson: a model from another template folder must not give way to one new object."""
    with suppress(ModelError):
        folders = list_subfolders(templates) if templates.is_dir() else []
        if lost := set(Model.load(model_path).names) - {composed(each.name) for each in folders}:
            raise TemplateError(
                f"{model_path} knows {', '.join(sorted(lost))}, which {templates} does not hold: "
                "teach into that model's template folder, or delete the model to do without"
            )


def _previous(path: Path) -> Model | None:
    try:
        return Model.load(path)
    except ModelError as error:
        # A damaged model is there to be replaced, but a mistyped path may name anything.
        if path.suffix != ".npz" and path.exists() and (path.is_dir() or path.stat().st_size):
            raise ModelError(f"{path}: is not a model, so it is not replaced") from error
        return None
