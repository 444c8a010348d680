"""A frame in, members of the categories out, each with its depth."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..geometry.suppression import pairwise_iou, suppress
from ..objects import FamiliarObject
from ..pose.familiar_size import FamiliarSize
from ..support.arrays import Floats, Image
from .edges import review_edges
from .levels import Levels, dehazed, moved, toned
from .model import CategoryModel
from .refinement import GRID
from .scan import scan

_FEWEST_CANDIDATES = 80
_PIXELS_FOR_A_CANDIDATE = 6000
_PROMISING_ODDS = 0.02
_LOWEST_ODDS = 0.01
_SAME_OBJECT_IOU = 0.35
_VOTER_IOU = 0.55
_LEAST_RIVAL_SHARE = 0.05
_MOST_RIVALS = 3
_SMALLEST_SIDE_PX = 8
_USUAL_SIZE_PX, _LARGE_SIZE_PX = 48, 160
_ONE_TEMPLATE_SD = 0.18
"""The relative error that one template leaves in a box's height. More templates average it out."""

# The box itself, then shifted sideways, up and down, and made wider, higher, narrower and lower.
_SHIFTS = np.array([(0.15, 0, 0.15, 0), (0, 0.1, 0, 0.1), (-0.15, 0, 0.15, 0), (0, -0.08, 0, 0.08)])
_NEARBY = np.vstack([np.zeros(4), _SHIFTS, -_SHIFTS])


class _Judged(NamedTuple):
    """Boxes (n, 4), the odds (n,) that each holds an object, and each name's share (n, names)."""

    boxes: Floats
    odds: Floats
    shares: Floats


class CategoryFinder:
    """Finds the members of a model's categories. `objects` must include those categories."""

    def __init__(self, model: CategoryModel, objects: Sequence[FamiliarObject]) -> None:
        self._model = model
        categories = [known for known in objects if known.name in model.names]
        self._sizes = {known.name: FamiliarSize(known) for known in categories}
        self._box_variances = {
            known.name: _ONE_TEMPLATE_SD**2 / len(known.templates) for known in categories
        }

    def find(
        self,
        image: Image,
        camera: Camera | None,
        near: Sequence[Detection] | None = None,
        threshold: float = 0.01,
    ) -> list[Detection]:
        """The detections that score at least `threshold`, best first.

        A part of an object may have a weaker detection of its own, which `pruning.prune` removes.

        Args:
            near: Search only around these detections of an earlier frame, at a fraction of the
                cost. Those of other objects than the categories are passed over.
        """
        levels = Levels(toned(dehazed(image)))
        if near is None:
            judged = self._search(levels)
        else:
            earlier = [found.box for found in near if self._can_follow(found)]
            judged = self._judge(levels, _around(np.reshape(earlier, (-1, 4))))
        places = _merge(judged)
        # Only now, since a first, rough box of a true member is unlike the templates too.
        patches = levels.patches(places.boxes, GRID, GRID)
        odds = places.odds * np.exp(self._model.typicality.weigh(patches, places.shares))
        scores = places.shares * (odds / (1 + odds))[:, None]
        reported = scores.max(axis=1) >= threshold
        boxes, doubts = review_edges(self._model.judge, levels, places.boxes[reported])
        # What is put beyond the image is a guess; a cut box is ranged as one.
        boxes = np.clip(boxes, 0, np.tile(levels.size_px, 2))
        found = [
            self._detection(Box(*box.tolist()), doubt, by_name, levels.size_px, camera)
            for box, doubt, by_name in zip(boxes, doubts, scores[reported], strict=True)
        ]
        return sorted(found, key=lambda detection: -detection.score)

    def _search(self, levels: Levels) -> _Judged:
        """Judge the scan's best boxes, then more boxes around those that show promise."""
        width, height = levels.size_px
        count = max(_FEWEST_CANDIDATES, width * height // _PIXELS_FOR_A_CANDIDATE)
        first = self._judge(levels, scan(levels, self._model.filters, count))
        places = _merge(first)
        best = np.argsort(-places.odds, kind="stable")[: count // 3]
        second = self._judge(
            levels, _around(places.boxes[best[places.odds[best] > _PROMISING_ODDS]])
        )
        return _Judged(*map(np.concatenate, zip(first, second, strict=True)))

    def _can_follow(self, found: Detection) -> bool:
        return (
            found.name in self._sizes
            and min(found.box.width, found.box.height) >= _SMALLEST_SIDE_PX
        )

    def _judge(self, levels: Levels, boxes: Floats) -> _Judged:
        """The boxes refined and weighed, without the hopeless ones."""
        boxes = self._model.refiner.refine(levels, boxes)
        log_odds, shares = self._model.judge.weigh(levels.describe(boxes, GRID, GRID))
        # A frame has far more small windows than large ones, but not far more small objects.
        sizes_px = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
        odds = np.exp(log_odds) * np.minimum(sizes_px, _LARGE_SIZE_PX) / _USUAL_SIZE_PX
        likely = odds > _LOWEST_ODDS
        return _Judged(boxes[likely], odds[likely], shares[likely])

    def _detection(
        self,
        box: Box,
        doubt: Floats,
        scores: Floats,
        image_size_px: tuple[int, int],
        camera: Camera | None,
    ) -> Detection:
        """The likeliest name with its rivals, each at the depth that its own size implies."""
        ranked = sorted(zip(scores.tolist(), self._model.names, strict=True), reverse=True)
        best, *rivals = (
            self._sizes[name].locate(Detection(name, score, box), image_size_px, camera, doubt)
            for score, name in ranked[: 1 + _MOST_RIVALS]
            if score >= _LEAST_RIVAL_SHARE * ranked[0][0]
        )
        spread = np.nansum([r.score * (r.depth_m / best.depth_m - 1) ** 2 for r in rivals])
        return replace(
            _less_certain(best, self._box_variances[best.name] + spread / scores.sum()),
            rivals=tuple(_less_certain(r, self._box_variances[r.name]) for r in rivals),
        )


def _around(boxes: Floats) -> Floats:
    return moved(boxes[:, None], _NEARBY).reshape(-1, 4)


def _merge(judged: _Judged) -> _Judged:
    """One entry for each object, with the mean of its boxes and shares, weighted by their odds.

    Its odds are the mean over the boxes tried around one place: the best of them would flatter it.
    """
    boxes, odds, shares = judged
    alike = np.zeros(len(boxes), int)
    winners = np.unique(suppress(boxes, odds, alike, _SAME_OBJECT_IOU, len(boxes)))
    votes = (pairwise_iou(boxes[winners], boxes) > _VOTER_IOU) * odds
    totals = votes.sum(axis=1, keepdims=True)
    return _Judged(votes @ boxes / totals, totals[:, 0] / len(_NEARBY), votes @ shares / totals)


def _less_certain(found: Detection, relative_variance: float) -> Detection:
    """A familiar size allows for individuals that differ, but not for a wrong box or name."""
    along_ray = np.sqrt(relative_variance) * np.array(found.position_m)
    x_sd, y_sd, z_sd = np.hypot(found.position_sd_m, along_ray).tolist()
    return replace(found, position_sd_m=(x_sd, y_sd, z_sd))
