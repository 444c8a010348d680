"""Evidence from a box's mean colour, which the gradients of a grey image leave out.

Only the axis from magenta to green counts. Daylight and white balance move colours along the other
one, from blue to yellow, and so would hide every member at dusk. A tint counts against a box only
where it is commoner in the backgrounds than among the templates, as foliage is beside a road.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..objects import Template
from ..support.arrays import Floats, Image
from ..support.pixels import is_grey

_TINTS = np.linspace(-0.4, 0.4, 81)
_PLACES = np.linspace(0.15, 0.85, 10)  # Sampled each way; a box's rim is often background.
_DARK_LEVELS = 20.0  # Added to each channel, or else noise in the shade would count as colour.
_BANDWIDTH = 0.025  # About what a change of camera does to a grey's tint.
_RARE_DENSITY = 0.2  # Added to both densities, so that a tint which neither has says nothing.
_TEMPLATES_FOR_HALF = 10  # Fewer templates leave too many of a category's colours unseen.
_MOST_PENALTY = 2.0  # In log odds: a clear member survives any paint.
_CREDIT = 1.1
"""In log odds, for a tint that is not penalised: most of the mistakes that the classifier's
calibration counts are now ruled out. With it, about half of the finds near 0.5 are right."""
_WINDOWS, _WINDOW_SHARE = 8, 0.4  # In each background, and their share of its sides.


@dataclass(frozen=True, eq=False)
class Tints:
    """The log odds to add for each of `_TINTS`."""

    log_odds: Floats

    def weigh(self, image: Image, boxes: Floats) -> Floats:
        """(n,) log odds to add for boxes (n, 4). A grey image gives none."""
        if is_grey(image):
            return np.zeros(len(boxes))
        return np.interp(_tints(image, boxes), _TINTS, self.log_odds)


def learn_tints(
    templates: Sequence[Template], backgrounds: Sequence[Image], random: np.random.Generator
) -> Tints | None:
    """The ratio of two kernel density estimates; None unless both have colour to show."""
    members = [_tints(t.image, np.array([t.box])) for t in templates if not is_grey(t.image)]
    others = []
    for image in (each for each in backgrounds if not is_grey(each)):
        corners = random.uniform(0, 1 - _WINDOW_SHARE, (_WINDOWS, 2))
        windows = np.hstack([corners, corners + _WINDOW_SHARE]) * np.tile(image.shape[1::-1], 2)
        others.append(_tints(image, windows))
    if not members or not others:
        return None
    ratios = _density(np.concatenate(members)) / _density(np.concatenate(others))
    trust = len(members) / (len(members) + _TEMPLATES_FOR_HALF)
    return Tints(trust * (_CREDIT + np.clip(np.log(ratios), -_MOST_PENALTY, 0)))


def _density(tints: Floats) -> Floats:
    kernels = np.exp(-(((_TINTS[:, None] - tints) / _BANDWIDTH) ** 2) / 2)
    return kernels.mean(axis=1) / (np.sqrt(2 * np.pi) * _BANDWIDTH) + _RARE_DENSITY


def _tints(image: Image, boxes: Floats) -> Floats:
    """(n,) the mean of log G - (log B + log R) / 2 inside boxes (n, 4)."""
    points = boxes[:, :2, None] + (boxes[:, 2:] - boxes[:, :2])[..., None] * _PLACES
    columns = np.clip(points[:, 0], 0, image.shape[1] - 1).astype(int)
    rows = np.clip(points[:, 1], 0, image.shape[0] - 1).astype(int)
    logs = np.log(image[rows[:, :, None], columns[:, None]] + _DARK_LEVELS)
    return logs.mean(axis=(1, 2)) @ np.array([-0.5, 1.0, -0.5])
