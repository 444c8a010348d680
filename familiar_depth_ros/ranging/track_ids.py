"""Telling another tracker's ids from the other things that detectors and tables call `id`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..detection import Detection
from ..geometry.suppression import pairwise_iou

_SAME_PLACE_IOU, _OTHER_PLACE_IOU = 0.6, 0.3
"""A box that overlaps one of the last frame by the first continues it, and by the second, not."""
_MOST_BOXES = 500
"""Of a frame that are compared with the last one's, which takes quadratic time."""


class TrackIdCheck:
    """Passes ids on until they behave as no track's do, and from then on removes them.

    A track's id names one box in a frame, and stays with that box. A class does not do the first;
    a row number, and a box's rank in its frame, do not do the second.

    Attributes:
        warning: Why the ids are removed, or None. Ids that repeat the class need no word.
    """

    def __init__(self) -> None:
        self.warning: str | None = None
        self._last: list[Detection] = []
        self._kept = self._changed = 0

    def checked(self, detections: Sequence[Detection]) -> list[Detection]:
        """The next frame's detections, with their ids only if those may be tracks'."""
        if all(found.id == found.name for found in detections):  # As depthai-ros sends them.
            return _without_ids(detections)
        if not self.warning and (fault := self._fault([each for each in detections if each.id])):
            self.warning = f"the boxes' ids {fault}, so they are no track ids and are replaced"
        return _without_ids(detections) if self.warning else list(detections)

    def _fault(self, found: list[Detection]) -> str | None:
        if len({each.id for each in found}) < len(found):
            return "repeat within a frame"
        last, found = self._last, found[:_MOST_BOXES]
        self._last = found
        if not (last and found):
            return None
        with np.errstate(all="ignore"):  # A box may be NaN or infinite.
            boxes = (np.array([each.box for each in frame], float) for frame in (found, last))
            ious = np.nan_to_num(pairwise_iou(*boxes))
        columns = {each.id: column for column, each in enumerate(last)}
        for each, row in zip(found, ious, strict=True):
            if row.max() < _SAME_PLACE_IOU:
                continue
            if each.id not in columns:
                self._changed += 1
            elif row[columns[each.id]] < _OTHER_PLACE_IOU:
                return "pass from one object to another"
            else:
                self._kept += 1
        # A tracker that loses an object gives it a new id too, but seldom.
        return "change from frame to frame" if self._changed > self._kept else None


def _without_ids(detections: Sequence[Detection]) -> list[Detection]:
    return [replace(found, id="") if found.id else found for found in detections]
