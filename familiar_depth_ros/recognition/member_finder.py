"""Members of a model's categories, each at the depth that its size implies."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan

import numpy as np

from ..categories.finder import CategoryFinder
from ..categories.model import CategoryModel
from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..objects import FamiliarObject
from ..ranging.familiar_size import FamiliarSizes
from ..settings import GroundSettings
from ..support.arrays import Image

_LEAST_RIVAL_SHARE = 0.05  # Of the best name's score: below it a name hardly widens the depth.
_MOST_RIVALS = 3  # As many as suppression keeps.
_SMALLEST_SIDE_PX = 8  # One pixel for each HOG cell: a smaller box cannot be tracked.
_ONE_TEMPLATE_SD = 0.18
"""The relative error that one template leaves in a box's size. More templates average it out."""


class MemberFinder:
    """Finds and ranges the members of a model's categories, which `objects` must include."""

    def __init__(self, model: CategoryModel, objects: Sequence[FamiliarObject]) -> None:
        self._names, self._finder = model.names, CategoryFinder(model, objects)
        self._categories = [known for known in objects if known.name in model.names]
        self._sizes: dict[GroundSettings | None, FamiliarSizes] = {}
        self._box_variances = {
            known.name: _ONE_TEMPLATE_SD**2 / len(known.templates) for known in self._categories
        }

    def find(
        self,
        image: Image,
        camera: Camera | None,
        near: Sequence[Detection] | None = None,
        threshold: float = 0.01,
        ground: GroundSettings | None = None,
    ) -> list[Detection]:
        """The detections that score at least `threshold`, best first.

        A part of an object may have a weaker detection of its own, which suppression removes.

        Args:
            near: Search only around these detections of an earlier frame, at a fraction of the
                cost. Those of other objects than the categories are passed over.
        """
        earlier = None
        if near is not None:
            earlier = np.reshape([found.box for found in near if self._can_track(found)], (-1, 4))
        boxes, box_sds, scores = self._finder.find(image, earlier, threshold)
        places = [
            self._named(Box(*b), s) for b, s in zip(boxes.tolist(), scores.tolist(), strict=True)
        ]
        if ground not in self._sizes:
            self._sizes[ground] = FamiliarSizes(self._categories, ground)
        located = iter(
            self._sizes[ground].locate(
                [each for names in places for each in names],
                Box(0, 0, image.shape[1], image.shape[0]),
                camera,
                np.repeat(box_sds, [len(names) for names in places], axis=0),
            )
        )
        found = [self._with_rivals([next(located) for _ in names]) for names in places]
        return sorted(found, key=lambda detection: -detection.score)

    def _can_track(self, found: Detection) -> bool:
        box = found.box
        return found.name in self._names and min(box.width, box.height) >= _SMALLEST_SIDE_PX

    def _named(self, box: Box, scores: list[float]) -> list[Detection]:
        """The box under each of its likely names, best first."""
        ranked = sorted(zip(scores, self._names, strict=True), reverse=True)[: 1 + _MOST_RIVALS]
        least = _LEAST_RIVAL_SHARE * ranked[0][0]
        return [Detection(name, score, box) for score, name in ranked if score >= least]

    def _with_rivals(self, names: list[Detection]) -> Detection:
        """A familiar size allows for individuals that differ, but not for a wrong box or name."""
        best, *rivals = names
        gaps = (r.score * (r.depth_m / best.depth_m - 1) ** 2 for r in rivals)
        spread = sum(gap for gap in gaps if not isnan(gap)) / sum(each.score for each in names)
        return replace(
            best.widened(self._box_variances[best.name] + spread),
            rivals=tuple(rival.widened(self._box_variances[rival.name]) for rival in rivals),
        )
