"""One frame's finds as places: what is there, under which names, and the fits that show it."""

from collections.abc import Mapping
from dataclasses import replace
from math import log
from typing import NamedTuple

from ..alignment.verification import Fits
from ..detection import Detection
from ..geometry.boxes import Box
from ..recognition.pruning import MIN_RIVAL_SCORE, prune
from ..recognition.search import Finds, Search

_TINY = 1e-6


class Place(NamedTuple):
    """One object in one frame.

    Attributes:
        found: The likeliest name with its rivals. A single object has no pose yet.
        fits: Of each name that is a single object's.
    """

    found: Detection
    fits: Mapping[str, Fits]

    @property
    def all_fits(self) -> Fits | None:
        """None for a member of a category."""
        return Fits.joined(list(self.fits.values())) if self.found.name in self.fits else None

    @property
    def log_odds(self) -> float:
        """That any of its names is there."""
        if self.found.name in self.fits:
            return max(float(fits.log_odds.max()) for fits in self.fits.values())
        total = self.found.score + sum(rival.score for rival in self.found.rivals)
        return log(max(total, _TINY) / max(1 - total, _TINY))


def likely_places(finds: Finds, search: Search) -> list[Place]:
    """The places where some name is, with the threshold's probability. Look-alikes share that."""
    image, objects = Box(0.0, 0.0, *search.size_px), search.catalogue.objects
    candidates = list(finds.members)
    fits: dict[tuple[str, Box], Fits] = {}
    for sighting in finds.sightings:
        if sighting.score >= min(MIN_RIVAL_SCORE, search.settings.threshold):
            name = objects[sighting.label].name
            candidates.append(Detection(name, sighting.score, sighting.box))
            fits.setdefault((name, sighting.box.intersection(image)), sighting.fits)
    places = []
    for found in prune(candidates, search.settings, search.size_px):
        keys = [(each.name, each.box) for each in (found, *found.rivals)]
        if found.score + sum(rival.score for rival in found.rivals) >= search.settings.threshold:
            places.append(Place(found, {key[0]: fits[key] for key in keys if key in fits}))
    return places


def locate(place: Place, search: Search, prior: Detection | None) -> Detection | None:
    """The place's detection with its pose and its rivals' poses; None if that is impossible.

    `prior` chooses between the two poses of a plane.
    """
    if not place.fits:
        return place.found
    candidates = [
        search.catalogue.locator.locate(
            each,
            place.fits[each.name],
            search.verifier,
            search.camera,
            prior if prior and prior.name == each.name else None,
        )
        if each.name in place.fits
        else each
        for each in (replace(place.found, rivals=()), *place.found.rivals)
    ]
    return next(iter(prune(candidates, search.settings, search.size_px)), None)
