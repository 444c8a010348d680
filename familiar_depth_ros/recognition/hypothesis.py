"""What passes through the pipeline: one name at one place, and the evidence for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import log

import numpy as np

from ..alignment.repeats import Repeat
from ..alignment.verification import Fits
from ..detection import Detection
from ..geometry.boxes import Box
from ..geometry.suppression import SAME_PLACE_IOU, leaders
from ..pose.locator import PoseCues
from ..support.arrays import Floats, Ints
from ..support.records import changed
from .catalogue import Catalogue

_MAX_FITS = 3
_MIN_SECONDING_LOG_ODDS = -1.0
"""A view that proves little by itself still narrows the slant. A poorer one spoils the depth."""
_BOX_WEIGHT_LOG_ODDS = 4.0
"""Every view misses some of the outline, so that even a much poorer one improves the box."""
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """That an object is at a place in a frame. Each stage returns a copy that says more.

    Attributes:
        detection: The name and the box; after their stages also the pose, score and rivals.
        log_odds: That it is there, by this frame alone and leaving other names aside.
        prior_log_odds: What a track's past adds to those.
        fits: Of its templates, the likeliest first. A member of a category has none, nor has a
            solid that was tracked by its print.
        repeats: Moves of its print that the frame does not rule out, with their log odds.
        cues: What the scorer knows of it before its pose; see `cues.py`.
        pose_cues: What the fit of its pose says for or against it.
    """

    detection: Detection
    log_odds: float
    prior_log_odds: float = 0.0
    fits: Fits = field(default_factory=Fits.none)
    repeats: tuple[tuple[Repeat, float], ...] = ()
    cues: "Floats | None" = None
    pose_cues: PoseCues = field(default_factory=PoseCues)

    @classmethod
    def of(cls, found: Detection, prior_log_odds: float = 0.0) -> "Hypothesis":
        """From a proposer that gives its own position and probabilities."""
        there = max(place_score(found), _LEAST_PROBABILITY)
        return cls(found, log(there / max(1 - there, _LEAST_PROBABILITY)), prior_log_odds)

    @property
    def is_rigid(self) -> bool:
        """Whether it is of a single object, and not of a category's member."""
        return bool(self.fits) or self.pose_cues.print_log_odds > 0

    def with_detection(self, **changes: object) -> "Hypothesis":
        return changed(self, detection=changed(self.detection, **changes))


def place_score(found: Detection) -> float:
    """The probability that a detection or one of its rivals is there."""
    return found.score + sum(rival.score for rival in found.rivals)


def places_of(hypotheses: Sequence[Hypothesis]) -> Ints:
    """(n,): for each hypothesis, the index of the first that shows the same object."""
    boxes = np.array([each.detection.box for each in hypotheses], float).reshape(-1, 4)
    names = [each.detection.name for each in hypotheses]
    return leaders(boxes, np.array(list(map(names.index, names)), int), True)


def group_fits(fits: Fits, catalogue: Catalogue) -> list[Hypothesis]:
    """One hypothesis for each name at each place that has fits, the likeliest first."""
    if not len(fits):
        return []
    fits = fits.ranked()
    boxes, labels = catalogue.boxes_and_labels(fits)
    odds, hypotheses = fits.posterior_log_odds, []
    weights = np.exp((odds - odds[0]) / _BOX_WEIGHT_LOG_ODDS) + 1e-30
    for group in _agreeing(fits, boxes, leaders(boxes, labels, False)):
        best, box = group[0], weights[group] @ boxes[group] / weights[group].sum()
        found = Detection(catalogue.name_of(fits.templates[best]), 0.0, Box(*box.tolist()))
        own, prior = float(fits.log_odds[best]), float(fits.prior_log_odds[best])
        hypotheses.append(Hypothesis(found, own, prior, fits[group]))
    return hypotheses


def merged(hypotheses: Iterable[Hypothesis], catalogue: Catalogue) -> list[Hypothesis]:
    """Hypotheses from several searches of one frame, as if one search had made all their fits."""
    hypotheses = list(hypotheses)
    fits = Fits.joined([each.fits for each in hypotheses])
    return group_fits(fits, catalogue) + [each for each in hypotheses if not each.fits]


def _agreeing(fits: Fits, boxes: Floats, objects: Ints) -> list[list[int]]:
    """Each object's best fit, and after it those of other templates that have its box."""
    places, odds = list(map(Box._make, boxes.tolist())), fits.posterior_log_odds.tolist()
    groups: dict[int, dict[int, int]] = {}
    for index, (head, template) in enumerate(zip(objects.tolist(), fits.templates, strict=True)):
        group = groups.setdefault(head, {})
        if index == head or (
            len(group) < _MAX_FITS
            and odds[index] > _MIN_SECONDING_LOG_ODDS
            and places[index].iou(places[head]) > SAME_PLACE_IOU
        ):
            group.setdefault(template, index)
    return [list(group.values()) for group in groups.values()]
