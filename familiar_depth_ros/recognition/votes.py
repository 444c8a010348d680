"""From a matched feature to a vote: where its template would be (Chen and Liu, section 3.1)."""

from dataclasses import dataclass

import numpy as np

from ..alignment.patterns import Shapes
from ..features.database import FeatureDatabase
from ..support.arrays import Flags, Floats, Ints
from ..support.compiled import kernel


@dataclass(frozen=True, eq=False)
class Votes:
    """Hypotheses that a template is at some place in the frame.

    Attributes:
        templates: (n,).
        warps: (n, 3, 3): from the template's unit coordinates to the frame's pixels.
        points_px: (n, 2): where the frame's feature is.
        weights: (n,).
    """

    templates: Ints
    warps: Floats
    points_px: Floats
    weights: Floats

    def __getitem__(self, chosen: "Flags | Ints") -> "Votes":
        return Votes(*(array[chosen] for array in vars(self).values()))


def cast_votes(
    database: FeatureDatabase, shapes: Shapes, frames: Floats, matches: Ints, weights: Floats
) -> Votes:
    """One vote for each of the (n, 4) feature `frames` and its match in the database."""
    templates = database.templates[matches]
    warps = _warps(frames, database.anchors[matches], shapes.to_template[templates])
    return Votes(templates, warps, frames[:, :2], weights)


@kernel
def _warps(frames: Floats, anchors: Floats, to_template: Floats) -> Floats:
    warps = np.zeros((len(frames), 3, 3))
    for n in range(len(frames)):
        cos, sin = frames[n, 2] * np.cos(frames[n, 3]), frames[n, 2] * np.sin(frames[n, 3])
        for column in range(3):
            along = across = 0.0
            for k in range(3):
                along += anchors[n, 0, k] * to_template[n, k, column]
                across += anchors[n, 1, k] * to_template[n, k, column]
            warps[n, 0, column] = cos * along - sin * across
            warps[n, 1, column] = sin * along + cos * across
        warps[n, 0, 2] += frames[n, 0]
        warps[n, 1, 2] += frames[n, 1]
        warps[n, 2, 2] = 1
    return warps
