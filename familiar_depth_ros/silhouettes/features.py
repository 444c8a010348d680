"""The features of all boxes of a frame, and their matching to silhouettes (equation 11)."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.suppression import explained_away, pairwise_iou, suppress
from ..support.arrays import Flags, Floats, Image, Ints
from ..support.pixels import is_grey
from .appearance import Describer, responses
from .gallery import Gallery, Guess, Patch
from .model import Feature, SilhouetteModel, Weights
from .scores import combine, logit, probability, shared_among_rivals
from .windows import WindowCutter

SAME_BOX_IOU = 0.8
"""Boxes of one name that are so alike would get the same silhouette."""
_MOST_UNTUNED_RISE = 0.5
"""Enough to rank the boxes that look right first, but not to make a score of 0.7 a sure one."""


@dataclass(frozen=True, eq=False)
class Silhouette:
    """The object's pixels in the window around `box`, which covers `area` of the image."""

    flags: Flags
    area: Box
    box: Box


@dataclass(frozen=True, eq=False)
class Measurements:
    """What was measured of n boxes, of which m went through the CRF.

    Attributes:
        rows: (m, features), NaN where unknown.
        sources: (n,) each box's row: its own, or that of the box that suppressed it; else -1.
        matches: (k, 2) a box and the row of a silhouette of the same name that overlaps it.
        match_ious: (k,) equation 11.
    """

    rows: Floats
    silhouettes: list[Silhouette]
    sources: Ints
    matches: Ints
    match_ious: Floats

    def features(self, alphas: Floats) -> Floats:
        """(n, features): the paper's are each the best of the silhouettes that match a box."""
        values = np.vstack([self.rows, np.full(len(Feature), np.nan)])[self.sources]
        boxes, rows = self.matches[self.match_ious > alphas[self.matches[:, 0]]].T
        np.fmax.at(values[:, : Feature.FIT], boxes, self.rows[rows, : Feature.FIT])
        return values

    def scores(
        self,
        detections: Sequence[Detection],
        weights: Sequence[Weights],
        same_place_iou: float,
        places: "Ints | None" = None,
    ) -> Floats:
        """(n,) the new scores of the detections that were measured, each under its own weights.

        A detection and its rivals have the same number in `places`, which count up from 0.
        """
        places = np.arange(len(detections)) if places is None else places
        old = np.array([found.score for found in detections])
        features = self.features(np.array([entry.alpha for entry in weights]))
        scores = shared_among_rivals(old, combine(old, features, weights), places)
        firsts = np.unique(places, return_index=True)[1]
        totals, seen = np.bincount(places, scores), self.sources[firsts] >= 0
        boxes = np.array([detections[first].box for first in firsts]).reshape(-1, 4)[seen]
        kept = totals.copy()
        kept[seen] = explained_away(boxes, totals[seen], same_place_iou, len(self.rows))
        rises = [_most_rise(detections[first], weights[first]) for first in firsts]
        ceilings = probability(
            logit(np.minimum(np.bincount(places, probability(logit(old))), 1)) + rises
        )
        return scores * (np.minimum(kept, ceilings) / totals)[places]


def _most_rise(found: Detection, weights: Weights) -> float:
    """In log odds. Colour and outline can refute a name, but a stranger may have both.

    A box that comes with a depth was fitted to the templates, and has had both counted already.
    """
    if weights.tuned:
        return inf
    return 0.0 if found.depth_m > 0 or found.relative_depth > 0 else _MOST_UNTUNED_RISE


class Measurer:
    """Measures boxes of the objects that have exemplars."""

    def __init__(self, model: SilhouetteModel, most_boxes: int) -> None:
        self._model, self._most_boxes = model, most_boxes
        self._gallery = Gallery(model.objects)
        self._margins = np.array([entry.weights.margins for entry in model.objects], bool)
        self.indices = {entry.name: index for index, entry in enumerate(model.objects)}

    def measure(self, image: Image, detections: Sequence[Detection]) -> Measurements:
        """Boxes that the image does not show, and the weakest of too many, get no features."""
        cutter = WindowCutter(image)
        shown = np.flatnonzero([cutter.shows(found.box) for found in detections])
        visible = [detections[index] for index in shown.tolist()]
        boxes = np.array([found.box.intersection(cutter.whole) for found in visible]).reshape(-1, 4)
        objects = np.array([self.indices[found.name] for found in visible], np.intp)
        odds = logit(np.array([found.score for found in visible]), self._margins[objects])
        survivors = suppress(boxes, odds, objects, SAME_BOX_IOU, self._most_boxes)
        kept = np.flatnonzero(survivors == np.arange(len(shown)))

        rows, silhouettes, bounds = self._compare(
            cutter, is_grey(image), boxes[kept], objects[kept]
        )
        sources = np.full(len(detections), -1)
        sources[shown] = np.where(survivors < 0, -1, np.searchsorted(kept, survivors))
        covered = np.flatnonzero(survivors >= 0)
        match = pairwise_iou(boxes[covered], bounds) * (objects[covered, None] == objects[kept])
        box, row = np.nonzero(match)
        matches = np.column_stack([shown[covered[box]], row])
        return Measurements(rows, silhouettes, sources, matches, match[box, row])

    def _compare(
        self, cutter: WindowCutter, grey_frame: bool, boxes: Floats, objects: Ints
    ) -> tuple[Floats, list[Silhouette], Floats]:
        """Each box's row of features, its silhouette, and the box around that."""
        rows, bounds = np.empty((len(boxes), len(Feature))), np.empty((len(boxes), 4))
        silhouettes = []
        patches: dict[tuple[Box, bool], Patch] = {}  # Rival names often share their box.
        describer = None
        for row, index in enumerate(objects.tolist()):
            box, grey = Box(*boxes[row].tolist()), grey_frame or self._gallery.grey[index]
            if (box, grey) not in patches:
                patches[box, grey] = Patch(cutter.cut(box), grey)
            patch = patches[box, grey]
            flags, rows[row] = self._gallery.compare(patch, Guess(index), self._model.theta)
            silhouettes.append(Silhouette(flags, patch.window.area, box))
            bounds[row] = patch.window.bounds(flags)
            if (coefficients := self._model.objects[index].appearance) is not None:
                describer = describer or Describer(cutter)
                texture, colour = responses(describer.describe(box), coefficients)
                rows[row, Feature.LEARNT_TEXTURE :] = texture, np.nan if grey_frame else colour
        return rows, silhouettes, bounds
