"""A second opinion on a box: where the classifier would put each edge.

The refiner follows the gradients that it sees, so it stops short where shade or glare hides the
outline. The classifier sees the whole layout: less precise, it is not misled in the same way.
"""

import numpy as np

from ..features.mklr_fit import softmax
from ..support.arrays import Floats
from .classifier import Classifier
from .levels import Levels, moved
from .refinement import GRID

_STEPS = np.array([-0.16, -0.08, 0.0, 0.08, 0.16, 0.24])
"""Outwards, in box sizes."""
_OUTWARDS = np.array([-1, -1, 1, 1])
_TRIALS = (_STEPS[:, None, None] * np.diag(_OUTWARDS)).reshape(-1, 4)
_USUAL_GAP = 0.1
"""Up to about this relative difference in a side's length, the refiner is the one to believe."""


def review_edges(classifier: Classifier, levels: Levels, boxes: Floats) -> tuple[Floats, Floats]:
    """Boxes (n, 4), mended where the classifier disagrees much, and their sides' errors (n, 2).

    An error is relative to the width or the height.
    """
    trials = moved(boxes[:, None], _TRIALS).reshape(-1, 4)
    log_odds, _ = classifier.weigh(levels.describe(trials, GRID, GRID))
    shifts = _STEPS @ softmax(log_odds.reshape(len(boxes), len(_STEPS), 4))
    gaps = shifts[:, :2] + shifts[:, 2:]
    trust = np.tile(gaps**4 / (gaps**4 + _USUAL_GAP**4), 2)
    # No step beyond the image can be scored, and a whole member may have been fitted to a part.
    room = ((0, 0, *levels.size_px) - boxes) * _OUTWARDS / np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    unseen = np.maximum(_STEPS[-1] - np.maximum(np.minimum(room[:, :2], room[:, 2:]), 0), 0)
    return moved(boxes, trust * shifts * _OUTWARDS), np.hypot(gaps, unseen)
