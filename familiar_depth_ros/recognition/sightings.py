"""From verified fits to objects, and from their odds to the probability of each name.

The names at one place exclude each other. With L the odds of each name's best fit, the place holds
a known object with the odds max L, and the names share that probability by their claims.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from ..alignment.verification import Fits
from ..geometry.boxes import Box
from ..geometry.suppression import pairwise_iou
from ..support.arrays import Floats, Ints
from .catalogue import Catalogue
from .places import SAME_PLACE_IOU, leaders, ranks_within

_MAX_FITS = 3
_MIN_SECONDING_LOG_ODDS = 0.0
"""A fit that is more likely wrong than right would only spoil the depth."""
_BOX_WEIGHT_LOG_ODDS = 4.0
"""Every view misses some of the outline, so that even a much poorer one improves the box."""
_GHOST_SHARE = 0.15
"""Copies that stand side by side have less of their outlines in common."""
_SAME_DEPTH_AREA_RATIO = 1.15
_GHOST_LOG_ODDS = 3.0
"""What a fit has gained by lying on a better one of its name."""
_CLAIM_PER_LOG_ODDS, _CLAIM_PER_HUE_ERROR = 0.7, 50.0
"""Rivals see the same light, so that between them a small error in hue is strong evidence."""
_TIE_BREAK = 0.3
"""For the best claim. Two names at just under a half each would hide an object that is there."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One object at one place.

    Attributes:
        label: The object's number.
        box: In the frame's pixels.
        fits: Of different templates, likeliest first.
        log_odds: That this name is here, given its rivals.
    """

    label: int
    box: Box
    fits: Fits
    log_odds: float

    @property
    def score(self) -> float:
        return float(1 + np.tanh(self.log_odds / 2)) / 2


def gather_sightings(fits: Fits, catalogue: Catalogue) -> list[Sighting]:
    """The objects that the fits show, likeliest first, rival names for one place included."""
    if not len(fits):
        return []
    fits = fits.ranked()
    boxes, labels = catalogue.boxes_and_labels(fits)
    groups = _agreeing(fits, boxes, leaders(boxes, labels, False))
    heads = np.array([group[0] for group in groups])
    odds = fits.log_odds[heads] - _ghost_penalties(fits[heads], boxes[heads], catalogue)
    weights = np.exp((fits.log_odds - fits.log_odds[0]) / _BOX_WEIGHT_LOG_ODDS) + 1e-30
    means = np.array([weights[group] @ boxes[group] / weights[group].sum() for group in groups])
    claims = _CLAIM_PER_LOG_ODDS * fits.log_odds - _CLAIM_PER_HUE_ERROR * fits.cue("hue_error")
    places = leaders(means, labels[heads], True)
    claims = np.array([claims[group].max() for group in groups])
    by_claim = np.argsort(-claims, kind="stable")
    claims[by_claim[ranks_within(places[by_claim]) == 0]] += _TIE_BREAK
    shared = share_places(odds, claims, places)
    return [
        Sighting(int(labels[heads[n]]), Box(*means[n].tolist()), fits[groups[n]], float(shared[n]))
        for n in np.argsort(-shared, kind="stable")
        if shared[n] > -np.inf
    ]


def share_places(log_odds: Floats, claims: Floats, places: Ints) -> Floats:
    """(n,): the log odds of each name, whose probability is σ(max log odds) × softmax(claims).

    Both the maximum and the softmax run over the names that have the same number in `places`.
    """
    together = places == places[:, None]
    place_odds = np.where(together, log_odds, -np.inf).max(1)
    np.fill_diagonal(together, False)
    # With r the other names' claims over one's own, its odds against are r + (1 + r) / L.
    log_r = np.logaddexp.reduce(np.where(together, claims, -np.inf), 1) - claims
    return -np.logaddexp(log_r, np.logaddexp(0, log_r) - place_odds)


def _agreeing(fits: Fits, boxes: Floats, objects: Ints) -> list[list[int]]:
    """Each object's best fit, and after it those of other templates that have its box."""
    seconds = (fits.log_odds > _MIN_SECONDING_LOG_ODDS) & (
        pairwise_iou(boxes, boxes)[np.arange(len(boxes)), objects] > SAME_PLACE_IOU
    )
    groups: dict[int, dict[int, int]] = {}
    for index, (head, template) in enumerate(zip(objects.tolist(), fits.templates, strict=True)):
        group = groups.setdefault(head, {})
        if index == head or (seconds[index] and len(group) < _MAX_FITS):
            group.setdefault(template, index)
    return [list(group.values()) for group in groups.values()]


def _ghost_penalties(fits: Fits, boxes: Floats, catalogue: Catalogue) -> Floats:
    """(n,): log odds to take from fits, likeliest first, that lie on a better one of their name.

    A print may fit a part of itself. Two copies at one depth cannot share a space at all.
    """
    penalties, labels = np.zeros(len(fits)), catalogue.labels[fits.templates]
    touching = np.triu((labels == labels[:, None]) & (pairwise_iou(boxes, boxes) > 0), 1)
    for better, worse in np.argwhere(touching).tolist():
        pair = [better, worse]
        polygons = catalogue.shapes.polygons(fits.templates[pair], fits.warps[pair])
        hulls = [cv2.convexHull(np.ascontiguousarray(each.T, np.float32)) for each in polygons]
        smaller, larger = sorted(map(cv2.contourArea, hulls))
        common = cv2.intersectConvexConvex(*hulls)[0]
        if common > _GHOST_SHARE * smaller and penalties[better] < np.inf:
            at_one_depth = larger < _SAME_DEPTH_AREA_RATIO * smaller
            penalties[worse] = max(penalties[worse], np.inf if at_one_depth else _GHOST_LOG_ODDS)
    return penalties
