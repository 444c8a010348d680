"""From verified fits to objects: fits of one name at one place speak with one voice."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.boxes import Box
from .catalogue import Catalogue
from .pruning import same_object, same_place
from .verification import Fits

_MAX_FITS = 3
_AGREEING_OVERLAP = 0.5
_MIN_SECONDING_LOG_ODDS = -2.0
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
    fits = fits.ranked()
    edges = catalogue.shapes.boxes(fits.templates, fits.warps)
    boxes, labels = [Box(*row) for row in edges.tolist()], catalogue.labels[fits.templates].tolist()
    groups: list[list[int]] = []
    for index, box in enumerate(boxes):
        for group in groups:
            if labels[group[0]] == labels[index] and same_object(boxes[group[0]], box):
                if (
                    len(group) < _MAX_FITS
                    and box.overlap(boxes[group[0]]) > _AGREEING_OVERLAP
                    and fits.log_odds[index] > _MIN_SECONDING_LOG_ODDS
                    and fits.templates[index] not in fits.templates[group]
                ):
                    group.append(index)
                break
        else:
            groups.append([index])
    sightings = []
    for group in groups:
        weights = np.exp((fits.log_odds[group] - fits.log_odds[group[0]]) / 4)
        box = Box(*(weights @ edges[group] / weights.sum()).tolist())
        sightings.append(Sighting(labels[group[0]], box, fits[group], fits.log_odds[group[0]]))
    return _settle_names(sightings)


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
