"""Removing detections that cannot be right (Chen and Liu, section 3.3)."""

from collections.abc import Iterable
from dataclasses import replace

from ..detection import Detection
from ..geometry.boxes import Box
from ..settings import DetectorSettings

_SAME_PLACE_IOU = 0.45
_PART_SHARE = 0.7
_MAX_RIVALS = 3


def prune(
    detections: Iterable[Detection], settings: DetectorSettings, image_size_px: tuple[int, int]
) -> list[Detection]:
    """The possible detections, best first, cut to the image, with one name for each place."""
    width, height = image_size_px
    kept: list[Detection] = []
    for whole in sorted(detections, key=lambda detection: -detection.score):
        if not _possible(whole, settings, image_size_px):
            continue
        found = replace(whole, box=whole.box.intersection(Box(0.0, 0.0, width, height)))
        place = next((i for i, better in enumerate(kept) if _clash(better, found)), None)
        if place is None:
            kept.append(found)
        else:
            kept[place] = _with_rival(kept[place], found)
    return kept


def _possible(found: Detection, settings: DetectorSettings, image_size_px: tuple[int, int]) -> bool:
    x, y = found.box.centre
    return (
        max(found.box.width, found.box.height) >= settings.min_size_px
        and not found.depth_m > settings.max_depth_m
        and settings.area_left <= x / image_size_px[0] <= settings.area_right
        and settings.area_top <= y / image_size_px[1] <= settings.area_bottom
    )


def same_place(first: Box, second: Box) -> bool:
    """Whether two boxes overlap too much to be two objects."""
    return first.iou(second) > _SAME_PLACE_IOU


def same_object(first: Box, second: Box) -> bool:
    """The same for two boxes of one name, of which one may also be a part of the other."""
    common = first.intersection(second).area
    return same_place(first, second) or common > _PART_SHARE * min(first.area, second.area)


def _clash(better: Detection, worse: Detection) -> bool:
    return (same_object if better.name == worse.name else same_place)(better.box, worse.box)


def _with_rival(winner: Detection, loser: Detection) -> Detection:
    taken = {winner.name, *(rival.name for rival in winner.rivals)}
    if loser.name in taken or len(winner.rivals) >= _MAX_RIVALS:
        return winner
    return replace(winner, rivals=(*winner.rivals, replace(loser, rivals=())))
