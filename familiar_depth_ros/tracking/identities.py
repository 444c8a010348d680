"""Ids that last from frame to frame, by associating each detection with an earlier one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..detection import Detection
from ..support.arrays import Floats

_PATIENCE_FRAMES = 15
_COASTING_FRAMES = 3
_MAX_DISTANCE_SIZES = 1.5
_MAX_LOG_SIZE_CHANGE = 0.6


@dataclass
class _Identity:
    last: Detection
    velocity_px: Floats
    frames_unseen: int = 0

    def distance(self, found: Detection) -> float:
        """From where it should be by now, in sizes of the object; infinite if it cannot be it."""
        size_px, found_size_px = np.sqrt(self.last.box.area), np.sqrt(found.box.area)
        change = abs(np.log((found_size_px + 1) / (size_px + 1)))
        if found.name != self.last.name or change > _MAX_LOG_SIZE_CHANGE:
            return np.inf
        travel_px = self.velocity_px * min(self.frames_unseen, _COASTING_FRAMES)
        miss_px = np.subtract(found.box.centre, self.last.box.centre) - travel_px
        return float(np.hypot(*miss_px) / (size_px + 1) + change)


class Identities:
    """Hands out ids, and never the same one for two objects."""

    def __init__(self) -> None:
        self._known: list[_Identity] = []
        self._issued = 0

    def forget(self) -> None:
        """Take everything that is seen from now on for new."""
        self._known = []

    def assign(self, detections: Sequence[Detection]) -> list[Detection]:
        """The next frame's detections with their ids; the closest pairs are matched first."""
        for identity in self._known:
            identity.frames_unseen += 1
        self._known = [each for each in self._known if each.frames_unseen <= _PATIENCE_FRAMES]
        pairs = sorted(
            (distance, index, place)
            for index, found in enumerate(detections)
            for place, identity in enumerate(self._known)
            if (distance := identity.distance(found)) < _MAX_DISTANCE_SIZES
        )
        named = list(detections)
        for _, index, place in pairs:
            identity = self._known[place]
            if identity.frames_unseen and not named[index].id:
                moved_px = np.subtract(named[index].box.centre, identity.last.box.centre)
                named[index] = replace(named[index], id=identity.last.id)
                self._known[place] = _Identity(named[index], moved_px / identity.frames_unseen)
        for index, found in enumerate(named):
            if not found.id:
                self._issued += 1
                named[index] = replace(found, id=str(self._issued))
                self._known.append(_Identity(named[index], np.zeros(2)))
        return named
