"""From verified fits to objects: fits of one name at one place speak with one voice."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..alignment.verification import Fits
from ..geometry.boxes import Box
from .catalogue import Catalogue
from .pruning import same_object, same_place

_MAX_FITS = 3
_AGREEING_IOU = 0.5
_MIN_SECONDING_LOG_ODDS = -2.0
_BOX_WEIGHT_LOG_ODDS = 4.0
_SAME_DEPTH_AREA_RATIO = 1.15
_GHOST_SHARE = 0.15
_NAMING_HUE_WEIGHT = 100.0
"""Rivals see the same light, so that between them a small error in hue is strong evidence."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One object at one place: its fits, of different templates and likeliest first."""

    label: int
    box: Box
    fits: Fits
    log_odds: float

    @property
    def score(self) -> float:
        return float(1 + np.tanh(self.log_odds / 2)) / 2


def gather_sightings(fits: Fits, catalogue: Catalogue) -> list[Sighting]:
    """The objects that the fits show, likeliest first, rival names for one place included."""
    fits, sightings = fits.ranked(), []
    edges = catalogue.shapes.boxes(fits.templates, fits.warps)
    for group in _groups(fits, [Box(*row) for row in edges.tolist()], catalogue):
        members = fits[group]
        weights = np.exp((members.log_odds - members.log_odds[0]) / _BOX_WEIGHT_LOG_ODDS)
        box = Box(*(weights @ edges[group] / weights.sum()).tolist())
        label = int(catalogue.labels[members.templates[0]])
        sightings.append(Sighting(label, box, members, members.log_odds[0]))
    return _settle_names(sightings)


def _groups(fits: Fits, boxes: list[Box], catalogue: Catalogue) -> list[list[int]]:
    """Each object's best fit, and after it those of other templates that agree."""
    groups: list[list[int]] = []
    labels = catalogue.labels[fits.templates].tolist()
    for index, box in enumerate(boxes):
        near = [g for g in groups if labels[g[0]] == labels[index] and box.iou(boxes[g[0]]) > 0]
        if group := next((g for g in near if same_object(boxes[g[0]], box)), None):
            if (
                len(group) < _MAX_FITS
                and box.iou(boxes[group[0]]) > _AGREEING_IOU
                and fits.log_odds[index] > _MIN_SECONDING_LOG_ODDS
                and fits.templates[index] not in fits.templates[group]
            ):
                group.append(index)
        elif not any(_is_ghost(fits[[g[0], index]], catalogue) for g in near):
            groups.append([index])
    return groups


def _is_ghost(pair: Fits, catalogue: Catalogue) -> bool:
    """A repeating print also fits when shifted, but two copies cannot share one space."""
    polygons = catalogue.shapes.polygons(pair.templates, pair.warps).astype(np.float32)
    hulls = [cv2.convexHull(np.ascontiguousarray(polygon.T)) for polygon in polygons]
    smaller, larger = sorted(map(cv2.contourArea, hulls))
    common = cv2.intersectConvexConvex(*hulls)[0]
    return bool(larger < _SAME_DEPTH_AREA_RATIO * smaller and common > _GHOST_SHARE * smaller)


def _settle_names(sightings: list[Sighting]) -> list[Sighting]:
    """The best name for each place gets the place's odds, and its rivals less."""
    places: list[list[Sighting]] = []
    for sighting in sightings:
        place = next((each for each in places if same_place(each[0].box, sighting.box)), None)
        if place is None:
            places.append([sighting])
        else:
            place.append(sighting)
    settled = []
    for place in places:
        claims = [
            (s.fits.log_odds - _NAMING_HUE_WEIGHT * s.fits.cue("hue_error")).max() for s in place
        ]
        for sighting, shortfall in zip(place, max(claims) - np.array(claims), strict=True):
            odds = min(place[0].log_odds, 0.0) - shortfall if shortfall else place[0].log_odds
            settled.append(replace(sighting, log_odds=odds))
    return sorted(settled, key=lambda sighting: -sighting.log_odds)
