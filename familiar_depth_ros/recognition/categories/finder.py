"""A frame in, members of the categories out, each with its depth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...arrays import Floats, Image
from ...detection import Detection
from ...geometry.boxes import Box
from ...geometry.camera import Camera
from ...geometry.familiar_size import FamiliarSize
from ...objects import FamiliarObject
from ...silhouettes.suppression import overlaps, suppress
from .levels import Levels, moved, toned
from .model import CategoryModel
from .refinement import GRID
from .scan import scan

_CANDIDATES = 100
_LOWEST_LOG_ODDS = -5.0
_SAME_OBJECT_OVERLAP = 0.35
_VOTER_OVERLAP = 0.55
_LEAST_RIVAL_SHARE = 0.05
_MOST_RIVALS = 3
_SMALLEST_SIDE_PX = 8
# Where an object may be after one frame: in place, shifted to each side, nearer or further.
_NEARBY = 0.15 * np.array(
    [
        (0, 0, 0, 0),
        *((sign, 0, sign, 0) for sign in (-1, 1)),
        *((0, sign, 0, sign) for sign in (-0.6, 0.6)),
        *((sign, sign, -sign, -sign) for sign in (-0.4, 0.4)),
    ]
)


class CategoryFinder:
    """Finds the members of a model's categories. `objects` must include those categories."""

    def __init__(self, model: CategoryModel, objects: Sequence[FamiliarObject]) -> None:
        self._model = model
        self._sizes = {o.name: FamiliarSize(o) for o in objects if o.name in model.names}

    def find(
        self, image: Image, camera: Camera | None, near: Sequence[Detection] | None = None
    ) -> list[Detection]:
        """Detections, best first, down to a score of about 0.01.

        A box may reach beyond the image, and a part of an object may have a weaker one of its own:
        `pruning.prune` settles both.

        Args:
            near: Search only around these detections of an earlier frame, at a fraction of the
                cost. Those of other objects than the categories are passed over.
        """
        model, levels = self._model, Levels(toned(image))
        boxes = scan(levels, model.filters, _CANDIDATES) if near is None else self._around(near)
        boxes = model.refiner.refine(levels, boxes)
        log_odds, shares = model.judge.weigh(levels.describe(boxes, GRID, GRID))
        likely = log_odds > _LOWEST_LOG_ODDS
        boxes, log_odds, shares = boxes[likely], log_odds[likely], shares[likely]

        alike = np.zeros(len(boxes), int)
        winners = np.unique(suppress(boxes, log_odds, alike, _SAME_OBJECT_OVERLAP, len(boxes)))
        # Several boxes end on one object, and their mean is steadier than the best of them.
        votes = (overlaps(boxes[winners], boxes) > _VOTER_OVERLAP) * np.exp(log_odds / 3)
        votes /= votes.sum(axis=1, keepdims=True)
        probabilities = votes @ shares / (1 + np.exp(-log_odds[winners, None]))
        found = [
            self._detection(Box(*box.tolist()), scores, levels.size_px, camera)
            for box, scores in zip(votes @ boxes, probabilities, strict=True)
        ]
        return sorted(found, key=lambda detection: -detection.score)

    def _around(self, earlier: Sequence[Detection]) -> Floats:
        boxes = [
            found.box
            for found in earlier
            if found.name in self._sizes
            and min(found.box.width, found.box.height) >= _SMALLEST_SIDE_PX
        ]
        return moved(np.reshape(boxes, (-1, 1, 4)), _NEARBY).reshape(-1, 4)

    def _detection(
        self, box: Box, scores: Floats, image_size_px: tuple[int, int], camera: Camera | None
    ) -> Detection:
        """The likeliest name with its rivals, each at the depth that its own size implies."""
        ranked = sorted(zip(scores.tolist(), self._model.names, strict=True), reverse=True)
        best, *rivals = (
            self._sizes[name].locate(Detection(name, score, box), image_size_px, camera)
            for score, name in ranked[: 1 + _MOST_RIVALS]
            if score >= _LEAST_RIVAL_SHARE * ranked[0][0]
        )
        return replace(best, rivals=tuple(rivals))
