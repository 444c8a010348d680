"""Removing detections that cannot be right (Chen and Liu, section 3.3)."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box
from ..settings import DetectorSettings
from .places import leaders

MIN_RIVAL_SCORE = 0.01
"""A name with less is not worth the time that locating it takes."""
_MAX_RIVALS = 3
_VARIANCE_PER_SHARE, _MOST_VARIANCE = 3.0, 0.3
"""Of the squared gap to a rival's depth. A mixture's own variance would leave a rival with a share
of a tenth at three deviations; with these, two deviations reach it."""


def prune(
    detections: Iterable[Detection], settings: DetectorSettings, image_size_px: tuple[int, int]
) -> list[Detection]:
    """The possible detections, best first, cut to the image, with one name for each place."""
    frame = Box(0.0, 0.0, *image_size_px)
    possible = [
        replace(found, box=found.box.intersection(frame))
        for found in sorted(detections, key=lambda detection: -detection.score)
        if _possible(found, settings, image_size_px)
    ]
    boxes, names = np.array([found.box for found in possible], float), [f.name for f in possible]
    heads = leaders(boxes.reshape(-1, 4), np.array(list(map(names.index, names)), int), True)
    places: dict[int, Detection] = {}
    for head, found in zip(heads.tolist(), possible, strict=True):
        places[head] = _with_rival(places[head], found) if head in places else found
    return list(map(covering_rivals, places.values()))


def covering_rivals(found: Detection) -> Detection:
    """The detection with a covariance that reaches the depth of each likely rival."""
    total = found.score + sum(rival.score for rival in found.rivals)
    variances = [
        min(_VARIANCE_PER_SHARE * rival.score / total, _MOST_VARIANCE)
        * (rival.depth_m / found.depth_m - 1) ** 2
        for rival in found.rivals
        if rival.score > 0 and rival.depth_m > 0 and found.depth_m > 0
    ]
    if not variances:
        return found
    # The deviation may cover a part already, or all if this is done twice.
    lacking = max(variances) - (found.depth_sd_m / found.depth_m) ** 2
    return found.widened(lacking) if lacking > 0 else found


def _possible(found: Detection, settings: DetectorSettings, image_size_px: tuple[int, int]) -> bool:
    x, y = found.box.centre
    return (
        max(found.box.width, found.box.height) >= settings.min_size_px
        and not found.depth_m > settings.max_depth_m
        and settings.area_left <= x / image_size_px[0] <= settings.area_right
        and settings.area_top <= y / image_size_px[1] <= settings.area_bottom
    )


def _with_rival(winner: Detection, loser: Detection) -> Detection:
    taken = {winner.name, *(rival.name for rival in winner.rivals)}
    if loser.name in taken or len(winner.rivals) >= _MAX_RIVALS:
        return winner
    return replace(winner, rivals=(*winner.rivals, replace(loser, rivals=())))
