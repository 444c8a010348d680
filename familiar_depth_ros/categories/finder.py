"""A frame in, boxes of the categories' members out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.suppression import leaders, pairwise_iou
from ..objects import FamiliarObject
from ..support.arrays import Floats, Image
from .edges import review_edges
from .levels import Levels, dehazed, moved, toned
from .model import CategoryModel
from .proportions import Proportions
from .refinement import GRID
from .scan import scan

# Boxes that go on from the scan. Each costs three HOG patches, and more find hardly more.
_FEWEST_CANDIDATES, _PIXELS_FOR_A_CANDIDATE = 80, 6000
_PROMISING_ODDS = 0.02  # Below it, no box nearby reaches a score that anyone would report.
_LOWEST_ODDS = 0.01  # Below it, a box adds nothing to the mean around its place.
_VOTER_IOU = 0.55  # Above `SAME_PLACE_IOU`, so that a neighbour does not pull the mean box.
# The size at which the odds hold as they are, and that above which objects thin out as windows do.
_USUAL_SIZE_PX, _LARGE_SIZE_PX = 48, 160

# The box itself, then shifted sideways, up and down, and made wider, higher, narrower and lower.
_SHIFTS = np.array([(0.15, 0, 0.15, 0), (0, 0.1, 0, 0.1), (-0.15, 0, 0.15, 0), (0, -0.08, 0, 0.08)])
_NEARBY = np.vstack([np.zeros(4), _SHIFTS, -_SHIFTS])


class Members(NamedTuple):
    """Boxes (n, 4), the relative errors (n, 2) of their sides, and each name's score (n, names)."""

    boxes: Floats
    box_sds: Floats
    scores: Floats


class _Scored(NamedTuple):
    """Boxes (n, 4), the odds (n,) that each holds an object, and each name's share (n, names)."""

    boxes: Floats
    odds: Floats
    shares: Floats


class CategoryFinder:
    """Finds the members of a model's categories, which `objects` must include."""

    def __init__(self, model: CategoryModel, objects: Sequence[FamiliarObject]) -> None:
        by_name = {known.name: known for known in objects}
        self._model = model
        self._proportions = Proportions([by_name[name] for name in model.names])

    def find(self, image: Image, near: "Floats | None" = None, threshold: float = 0.01) -> Members:
        """Those with a score of at least `threshold`: anywhere, or only `near` boxes (n, 4)."""
        levels = Levels(toned(dehazed(image)))
        if near is None:
            width, height = levels.size_px
            count = max(_FEWEST_CANDIDATES, width * height // _PIXELS_FOR_A_CANDIDATE)
            starts = scan(levels, self._model.filters, count)
        else:
            starts, count = _around(near), len(near) * len(_NEARBY)
        places = _merge(self._in_two_rounds(levels, starts, count // 3))
        # Only now, since a first, rough box of a true member is unlike the templates too.
        patches = levels.patches(places.boxes, GRID, GRID)
        odds = places.odds * np.exp(self._model.typicality.weigh(patches, places.shares))
        if self._model.tints:
            odds *= np.exp(self._model.tints.weigh(image, places.boxes))
        scores = places.shares * (odds / (1 + odds))[:, None]
        reported = scores.max(axis=1) >= threshold
        boxes, box_sds = review_edges(self._model.classifier, levels, places.boxes[reported])
        # What is put beyond the image is a guess; a cut box is ranged as one.
        return Members(np.clip(boxes, 0, np.tile(levels.size_px, 2)), box_sds, scores[reported])

    def _in_two_rounds(self, levels: Levels, boxes: Floats, most_places: int) -> _Scored:
        """Score the boxes, then more boxes around the best places that show promise."""
        first = self._score(levels, boxes)
        places = _merge(first)
        best = np.argsort(-places.odds, kind="stable")[:most_places]
        second = self._score(
            levels, _around(places.boxes[best[places.odds[best] > _PROMISING_ODDS]])
        )
        return _Scored(*map(np.concatenate, zip(first, second, strict=True)))

    def _score(self, levels: Levels, boxes: Floats) -> _Scored:
        """The boxes refined and weighed, without the hopeless ones."""
        boxes = self._model.refiner.refine(levels, boxes)
        log_odds, shares = self._model.classifier.weigh(levels.describe(boxes, GRID, GRID))
        # A frame has far more small windows than large ones, but not far more small objects.
        sizes_px = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
        odds = np.exp(log_odds) * np.minimum(sizes_px, _LARGE_SIZE_PX) / _USUAL_SIZE_PX
        shares = shares * self._proportions.likelihoods(boxes, levels.size_px)
        odds *= shares.sum(axis=1)
        shares /= shares.sum(axis=1, keepdims=True)
        likely = odds > _LOWEST_ODDS
        return _Scored(boxes[likely], odds[likely], shares[likely])


def _around(boxes: Floats) -> Floats:
    return moved(boxes[:, None], _NEARBY).reshape(-1, 4)


def _merge(scored: _Scored) -> _Scored:
    """One entry for each object, with the weighted mean of its boxes and of their shares.

    Its odds are the mean over the boxes tried around one place: the best of them would flatter it.
    """
    boxes, odds, shares = scored
    # A part of an object often looks like a whole one, and a box with more than the object seldom
    # does. So of two boxes with equal odds, the larger is the likelier.
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    order = np.argsort(-odds * areas, kind="stable")
    winners = order[np.unique(leaders(boxes[order], np.zeros(len(boxes), int), True))]
    votes = (pairwise_iou(boxes[winners], boxes) > _VOTER_IOU) * odds
    totals, weights = votes.sum(axis=1, keepdims=True), votes * areas
    means = weights @ boxes / weights.sum(axis=1, keepdims=True)
    return _Scored(means, totals[:, 0] / len(_NEARBY), votes @ shares / totals)
