"""From a template folder to a model."""

from collections.abc import Iterator, Sequence
from math import isfinite
from os import PathLike
from pathlib import Path

import numpy as np

from ..objects import FamiliarObject
from ..progress import Progress, part_of, silent
from ..recognition.categories.learning import learn_categories
from ..recognition.library import Library, learn_library
from ..silhouettes.learning import learn_silhouettes
from .backgrounds import painted_backgrounds
from .folder import read_folder
from .model import Model

_FEW_FEATURES = 60
"""Over all views of a template."""
_FEW_MEMBERS = 8


def train(
    templates: str | PathLike[str], previous: Model | None = None, progress: Progress = silent
) -> Model:
    """Learn a template folder, or raise `TemplateError`.

    What was tuned in the `previous` model carries over to the objects that are still there.
    """
    folder = read_folder(Path(templates), part_of(progress, 0.0, 0.2))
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
    notes = tuple(_notes(folder.objects, library))
    return Model(folder.objects, library, silhouettes, categories, notes)


def _notes(objects: Sequence[FamiliarObject], library: Library) -> Iterator[str]:
    template_count = sum(len(known.templates) for known in objects)
    counts = iter(np.bincount(library.templates + 1, minlength=template_count + 1)[1:])
    for known in objects:
        for template, count in zip(known.templates, counts, strict=False):
            if count < _FEW_FEATURES and not known.category:
                yield (
                    f"{template.source} is weak, with only {count} features: take a closer, "
                    "sharper photo of a side with print or pattern"
                )
        if known.category and 0 < len(known.templates) < _FEW_MEMBERS:
            yield (
                f"{known.name} is a category with only {len(known.templates)} of the "
                f"{_FEW_MEMBERS} or more templates that it needs: add other individuals and sides"
            )
        if not known.templates:
            yield f"{known.name} has no photo: it is not detected, but its boxes get a depth"
        elif not any(isfinite(t.metres_per_px) or t.camera_size_px for t in known.templates):
            yield (
                f"{known.name} gets no depth: in its object.yaml give distance_m and focal_px, "
                "or width_m or height_m"
            )
