"""How far a solid's fitted pose may be off."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...geometry.rotations import turn_between
from ...support.arrays import Floats
from .appearance import Appearance

_INFLATION = 36.0
"""Times the root of 1 - correlation, on every deviation. What a fit leaves unexplained is light and
wrong shape, which neighbouring points share: it does not average out as noise would."""
_EXTRAPOLATION = 0.15
"""The deviation of the orientation, as a share of the angle from the nearest view. The share
grows to all of it where no second view is near, since the shape is then a guess."""
_RIVAL_QUALITY = 0.04
"""A fit that is so much worse than the best is e times less likely."""

CONVINCING_CORRELATION = 0.8
"""Nine in ten true objects reach it, and one in ten strangers of their colour."""


class Attempt(NamedTuple):
    """A fitted (3, 4) pose of the centre in a close-up, and what `refine` said of it."""

    pose: Floats
    information: Floats
    correlation: float
    agreement: float

    @property
    def quality(self) -> float:
        return self.correlation + self.agreement

    @property
    def convincing(self) -> bool:
        return self.correlation > CONVINCING_CORRELATION


def covariance_of(
    best: Attempt, rivals: Sequence[Attempt], turn: Floats, solid: Appearance
) -> Floats:
    """(6, 6), of the object's origin and orientation in the real camera's frame.

    Args:
        rivals: The coarse fits from all starts, the one that led to `best` first.
        turn: (3, 3): from the close-up's frame to the real camera's.
    """
    rotation, centre = best.pose[:, :3], best.pose[:, 3]
    covariance = np.linalg.inv(best.information) * _INFLATION**2 * max(1 - best.correlation, 0.01)
    cosines = solid.directions @ (-centre @ rotation) / np.sqrt(centre @ centre)
    nearest, second = [*sorted((1 - cosines).tolist()), 2.0][:2]
    covariance[[3, 4], [3, 4]] += nearest * (_EXTRAPOLATION**2 + second / 2)
    odds = [np.exp((rival.quality - rivals[0].quality) / _RIVAL_QUALITY) for rival in rivals]
    for rival, own in zip(rivals[1:], odds[1:], strict=True):
        error = np.append(rival.pose[:, 3] - centre, turn_between(rotation, rival.pose[:, :3]))
        covariance += own / sum(odds) * np.outer(error, error)
    # A turn about the centre also moves the origin.
    x, y, z = (rotation @ solid.centre_m).tolist()
    change = np.zeros((6, 6))
    change[:3, :3] = change[3:, 3:] = turn
    change[:3, 3:] = turn @ [[0, -z, y], [z, 0, -x], [-y, x, 0]]
    return change @ covariance @ change.T
