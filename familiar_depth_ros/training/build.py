"""From a template folder to a model."""

from os import PathLike
from pathlib import Path

from ..parallel import Errand
from ..progress import Progress, part_of, silent
from ..recognition.categories.learning import learn_categories
from ..recognition.library import learn_library
from ..silhouettes.learning import learn_silhouettes
from .backgrounds import painted_backgrounds
from .folder import read_folder
from .model import Model
from .notes import notes_on
from .right_angles import with_right_angles


def train(
    templates: str | PathLike[str], previous: Model | None = None, progress: Progress = silent
) -> Model:
    """Learn a template folder, or raise `TemplateError`.

    What was tuned in the `previous` model carries over to the objects that are still there.
    """
    folder = read_folder(Path(templates), part_of(progress, 0.0, 0.2))
    measured = Errand(lambda: tuple(map(with_right_angles, folder.objects)))
    backgrounds = (*folder.backgrounds, *painted_backgrounds())
    library = learn_library(folder.objects, backgrounds, part_of(progress, 0.2, 0.5))
    categories = None
    if shown := [known for known in folder.objects if known.category and known.templates]:
        categories = learn_categories(shown, backgrounds, part_of(progress, 0.5, 0.8))
    progress("silhouettes", 0.8)
    silhouettes = learn_silhouettes(
        folder.objects,
        folder.backgrounds or backgrounds,
        previous.silhouettes if previous else None,
    )
    progress("done", 1.0)
    notes = tuple(notes_on(folder.objects, library))
    return Model(measured.result(), library, silhouettes, categories, notes)
