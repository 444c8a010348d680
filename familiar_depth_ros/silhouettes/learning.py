"""Learning the rescorer's model from a template folder alone."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Image
from ..objects import FamiliarObject
from .exemplars import exemplar
from .model import Exemplars, SilhouetteModel


def learn_silhouettes(
    objects: Sequence[FamiliarObject],
    backgrounds: Sequence[Image],
    previous: SilhouetteModel | None = None,
) -> SilhouetteModel:
    """Exemplars of every object that has templates."""
    backgrounds = backgrounds or [np.full((8, 8, 3), 128, np.uint8)]
    entries = []
    for entry in objects:
        if entry.templates:
            pairs = [
                exemplar(template, backgrounds[index % len(backgrounds)])
                for index, template in enumerate(entry.templates)
            ]
            windows, silhouettes = map(np.stack, zip(*pairs, strict=True))
            entries.append(Exemplars(entry.name, windows, silhouettes))
    return SilhouetteModel(tuple(entries))
