"""From a template folder to a model."""

from os import PathLike
from pathlib import Path

from ..categories.learning import learn_categories
from ..features.backgrounds import painted_backgrounds
from ..features.database import learn_database
from ..model import Model
from ..reconstruction.learning import with_geometry
from ..silhouettes.learning import learn_silhouettes
from ..silhouettes.model import SilhouetteModel
from ..support.parallel import Future
from ..support.progress import Progress, part_of, silent
from ..templates.folder import TemplateFolder, read_folder
from .notes import notes_on


def train(
    templates: str | PathLike[str], previous: Model | None = None, progress: Progress = silent
) -> Model:
    """Learn a template folder, or raise `TemplateError`.

    What was tuned in the `previous` model carries over to the objects that are still there.
    """
    folder = read_folder(Path(templates), part_of(progress, 0.0, 0.2))
    return learn(folder, previous, progress)


def learn(
    folder: TemplateFolder, previous: Model | None = None, progress: Progress = silent
) -> Model:
    """`train`, for a folder that has been read. It may hold no object."""
    measured = Future(lambda: tuple(map(with_geometry, folder.objects)))
    backgrounds = (*folder.backgrounds, *painted_backgrounds())
    database = learn_database(folder.objects, backgrounds, part_of(progress, 0.2, 0.5))
    categories = None
    if shown := [known for known in folder.objects if known.category and known.templates]:
        categories = learn_categories(shown, backgrounds, part_of(progress, 0.5, 0.9))
    objects, silhouettes = measured.result(), SilhouetteModel()
    if previous and previous.silhouettes.tuned:
        silhouettes = learn_silhouettes(objects, previous.silhouettes)
    progress("done", 1.0)
    notes = tuple(notes_on(objects, database))
    return Model(objects, database, silhouettes, categories, notes, folder.key)
