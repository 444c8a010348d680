"""One name for each place, and none that cannot be right (Chen and Liu, section 3.3)."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..alignment.verification import Fits
from ..detection import Detection
from ..geometry.boxes import Box
from ..settings import DetectorSettings
from ..support.records import changed
from .hypothesis import Hypothesis, place_score, places_of

MIN_RIVAL_SCORE = 0.01
"""A name with less is not worth the time that locating it takes."""
_MAX_RIVALS = 3


def contenders(hypotheses: Sequence[Hypothesis], threshold: float) -> list[Hypothesis]:
    """In their order, those at places that reach `threshold`, without the hopeless rivals."""
    least = min(MIN_RIVAL_SCORE, threshold)
    kept = [each for each in hypotheses if each.detection.score >= least]
    places = places_of(kept)
    totals = np.bincount(places, [place_score(each.detection) for each in kept])
    return [each for each, place in zip(kept, places, strict=True) if totals[place] >= threshold]


def suppress(
    hypotheses: Iterable[Hypothesis], settings: DetectorSettings, image_size_px: tuple[int, int]
) -> list[Hypothesis]:
    """One hypothesis for each place that reaches the threshold, best first, cut to the image.

    The other names at its place become its rivals, and it takes over their fits.
    """
    image = Box(0.0, 0.0, *image_size_px)
    possible = [
        each.with_detection(box=each.detection.box.intersection(image))
        for each in sorted(hypotheses, key=lambda each: -each.detection.score)
        if _possible(each.detection, settings, image_size_px)
    ]
    winners: dict[int, Hypothesis] = {}
    for place, each in zip(places_of(possible).tolist(), possible, strict=True):
        winners[place] = _with_rival(winners[place], each) if place in winners else each
    return [
        changed(each, detection=each.detection.covering_rivals())
        for each in winners.values()
        if place_score(each.detection) >= settings.threshold
    ]


def _possible(found: Detection, settings: DetectorSettings, image_size_px: tuple[int, int]) -> bool:
    x, y = found.box.centre
    return (
        max(found.box.width, found.box.height) >= settings.min_size_px
        and not found.depth_m > settings.max_depth_m
        and settings.area_left <= x / image_size_px[0] <= settings.area_right
        and settings.area_top <= y / image_size_px[1] <= settings.area_bottom
    )


def _with_rival(winner: Hypothesis, loser: Hypothesis) -> Hypothesis:
    found, rival = winner.detection, loser.detection
    taken = {found.name, *(each.name for each in found.rivals)}
    if rival.name in taken or len(found.rivals) >= _MAX_RIVALS:
        return winner
    return changed(
        winner,
        detection=changed(found, rivals=(*found.rivals, changed(rival, rivals=()))),
        log_odds=max(winner.log_odds, loser.log_odds),
        fits=Fits.joined([winner.fits, loser.fits]) if winner.fits else winner.fits,
    )
