"""The second stage: a linear regression from what a box shows to where its edges should be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..support.arrays import Floats
from .examples import Copy
from .levels import Levels, moved

GRID = 8
"""From here on every box is stretched to so many cells each way."""

_STEPS = 2  # The second mends what a linear step leaves; each costs a patch.
_LARGEST_SHIFT = 0.3  # In box sizes: the regression has seen none much larger.
_EXAMPLES = 4000  # A few for each of the 1,152 features.
_JITTER = np.array([0.09, 0.063, 0.09, 0.063])  # In box sizes: the scan's errors.
_RIDGE = 300.0  # Strong, since the examples are copies of few templates.


@dataclass(frozen=True, eq=False)
class Refiner:
    """Weights (features, 4) and offsets (4,) that give each edge's shift, in box sizes."""

    weights: Floats
    offsets: Floats

    def refine(self, levels: Levels, boxes: Floats) -> Floats:
        """Boxes (n, 4), each drawn towards the object that it partly covers."""
        for _ in range(_STEPS):
            shifts = _features(levels, boxes) @ self.weights + self.offsets
            boxes = moved(boxes, np.clip(shifts, -_LARGEST_SHIFT, _LARGEST_SHIFT))
        return boxes


def learn_refiner(copies: Sequence[Copy], random: np.random.Generator) -> Refiner:
    """Ridge regression on boxes that miss the copies by known amounts."""
    count = min(-(-_EXAMPLES // len(copies)), 16)
    seen, wanted = [], []
    for copy in copies:
        boxes = copy.jittered(_JITTER * random.uniform(0.3, 1.4, (count, 1)), count, random)
        seen.append(_features(copy.levels, boxes))
        wanted.append((copy.box - boxes) / np.tile(boxes[:, 2:] - boxes[:, :2], 2))
    features, shifts = np.vstack(seen), np.vstack(wanted).astype(np.float32)
    mean = features.mean(axis=0)
    features -= mean
    scatter = features.T @ features + _RIDGE * np.eye(len(mean), dtype=np.float32)
    weights = np.linalg.solve(scatter, features.T @ shifts)
    return Refiner(weights, shifts.mean(axis=0) - mean @ weights)


def _features(levels: Levels, boxes: Floats) -> Floats:
    cells = levels.describe(boxes, GRID, GRID)
    return cells.reshape(len(boxes), np.prod(cells.shape[1:]))
