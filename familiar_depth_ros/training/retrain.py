"""Replacing a model file with a newly trained one."""

from os import PathLike
from pathlib import Path

from ..errors import ModelError
from ..progress import Progress, silent
from .atomic import locked
from .build import train
from .model import Model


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


def _previous(path: Path) -> Model | None:
    try:
        return Model.load(path)
    except ModelError as error:
        # A damaged model is there to be replaced, but a mistyped path may name anything.
        if path.suffix != ".npz" and path.exists() and (path.is_dir() or path.stat().st_size):
            raise ModelError(f"{path}: is not a model, so it is not replaced") from error
        return None
