"""A penalty for a box that is unlike every template.

The classifier knows only the difference between the templates and the backgrounds. Elsewhere it
meets things that are neither, and takes those that are least like background for members.
Three measures need no background: the distance to the nearest copy of a template, and the contrast
and the fineness of the texture, both of which HOG divides out.
"""

from dataclasses import dataclass

import numpy as np

from ..features.mklr_fit import squared_distances
from ..support.arrays import Floats, Image, Ints
from .hog import EITHER_WAY
from .levels import describe_patches

_MOST_PROTOTYPES = 600
_QUANTILES = 0.7, 0.3, 0.7
"""Of a category's held-out members: where the penalties for the three measures begin."""
_LEAST_USUAL_DISTANCE = 10.0
"""Squared. Copies of one template are more alike than any two individuals."""
_SLOPES = np.array([6.0, 5.0, 12.0])
"""Log odds for each unit of those three, which are logarithms."""
_SHADE_LEVELS = 60
"""Added to the brightness, or else noise in the shade would count as contrast."""
_MOST_PENALTY = 3.0
"""From each measure, so that a clear member survives blur or an odd pose."""


@dataclass(frozen=True, eq=False)
class Typicality:
    """What the members look like, whatever the background.

    Attributes:
        prototypes: (n, features) gradients of some copies.
        usual: (categories, measures) where each penalty begins. Format 1 has no fineness.
        credit: Log odds that leave an average member's odds as they were.
    """

    prototypes: Floats
    usual: Floats
    credit: float

    def weigh(self, patches: Image, shares: Floats) -> Floats:
        """(n,) log odds to add for patches whose names have the probabilities (n, categories)."""
        distances = squared_distances(_layouts(patches), self.prototypes)
        measures = _measures(patches, distances)[:, : self.usual.shape[1]]
        return self.credit - _penalties(measures - shares @ self.usual)


def learn_typicality(patches: Image, labels: Ints, folds: Ints) -> Typicality:
    """From patches of members. Each is compared with the other folds, as a stranger would be."""
    layouts, step = _layouts(patches), -(-len(patches) // _MOST_PROTOTYPES)
    distances = squared_distances(layouts, layouts[::step])
    distances[folds[:, None] == folds[::step]] = np.inf
    measures = _measures(patches, distances)
    usual = np.array(
        [
            np.quantile(measures[labels == label], _QUANTILES, axis=0).diagonal()
            for label in range(labels.max() + 1)
        ]
    )
    usual[:, 0] = np.maximum(usual[:, 0], np.log(_LEAST_USUAL_DISTANCE))
    credit = -np.log(np.exp(-_penalties(measures - usual[labels])).mean())
    return Typicality(layouts[::step].copy(), usual, float(credit))


def _penalties(excess: Floats) -> Floats:
    return np.clip(excess * _SLOPES[: excess.shape[1]], 0, _MOST_PENALTY).sum(axis=1)


def _measures(patches: Image, distances: Floats) -> Floats:
    """(n, 3) novelty, faintness and fineness.

    Contrast is over brightness, so exposure matters little. Fineness compares the gradients with
    those at half the resolution: foliage and fur lose them there, and an outline does not.
    """
    levels = patches.astype(np.float32)
    rows = levels[:, ::2] + levels[:, 1::2]
    gradients, coarse = (
        _mean_gradients(levels),
        _mean_gradients((rows[..., ::2] + rows[..., 1::2]) / 4),
    )
    faintness = (levels.mean(axis=(1, 2)) + _SHADE_LEVELS) / gradients
    novelty = np.maximum(distances.min(axis=1), 1)
    return np.log(np.column_stack([novelty, faintness, gradients / coarse]))


def _mean_gradients(levels: Floats) -> Floats:
    """(n,) of patches (n, height, width), kept above 0 so that they can divide."""
    across = levels[:, 1:-1, 2:] - levels[:, 1:-1, :-2]
    down = levels[:, 2:, 1:-1] - levels[:, :-2, 1:-1]
    return np.sqrt(across**2 + down**2).mean(axis=(1, 2)) + 0.1


def _layouts(patches: Image) -> Floats:
    """(n, features) gradients without their sign, which a member's colour decides."""
    cells = describe_patches(patches)[:, EITHER_WAY]
    return cells.reshape(len(cells), np.prod(cells.shape[1:]))
