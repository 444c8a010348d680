"""When and where to search for new objects.

A search costs as much as following for several frames. So it runs a few times a second on another
thread, and only where the picture has changed. It is always collected after the same time by the
stamps, however long it took, so that results are repeatable.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import copysign, hypot, inf

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Flags, Floats
from ..support.parallel import Future
from ..tracking.camera_motion import Viewpoint
from ..tracking.patches import IntegralImage
from ..tracking.track import Track
from ..tracking.tracker import Tracker
from .hypothesis import Hypothesis
from .pipeline import find, judge
from .search import Search
from .suppression import suppress
from .track_proposer import Memory

_PERIOD_S, _SHORTEST_PERIOD_S = 0.39, 0.13
"""Between searches of a picture that changes all over. A part is searched as much more often as
it is smaller, so that searching takes about a third of the time of following."""
_LATENCY_S = 0.06
"""The time that a search is given: 2 frames at 30 Hz."""
_IDLE_PERIOD_S = 2.0
"""All is searched this often anyway, because noise decides whether a faint object is found."""
_SLOW_STEP_S = 0.15
"""Frames further apart have too little in common, and each is searched like a still."""
_JOLT_SHARE = 0.02
"""Of the picture's longer side. A camera that swings so far in one frame blurs some frames and not
others, and objects are gone again before a search on another thread could report them."""
_JOLT_PERIOD_S = 0.26
"""Between searches of all of such a picture. In between, only what is new in it is searched."""
_NEW_VIEW_SHARE = 0.1
"""Likewise. A camera that has swung so far since the last search does not wait for the period."""

_CHANGED_GREY_LEVELS = 5.0
"""In the mean of a thumbnail's cell: well above a sensor's noise and a codec's."""
_MARGIN_CELLS = 5
"""Around a change, for the surroundings that features need."""
_OUTWARDS = np.array([-1, -1, 1, 1])
_NEW_GREY_LEVELS = 40.0
"""The same after a jolt, which also changes the blur and the exposure."""
_LEAST_STRIP_SHARE = 0.012
"""Of the picture's longer side. A thinner strip at its edge waits for the next search of all."""
_DOUBT_MARGIN_CELLS = 3
"""Around the place where a track is expected."""


@dataclass(eq=False)
class _Running:
    hypotheses: Future[list[Hypothesis]]
    search: Search
    frame: IntegralImage
    viewpoint: Viewpoint
    frames: int = 0


class Schedule:
    """Runs the searches of one video. Call `collect` and then one of the others in each frame."""

    def __init__(self) -> None:
        self._running: _Running | None = None
        self._searched: Floats | None = None
        self._since_s = self._since_whole_s = inf
        self._shift_px = np.zeros(2)

    def collect(self, tracker: Tracker) -> dict[Track, Memory]:
        """What a search that is due has found, as tracks without ids, where they were then."""
        if tracker.step.afresh:
            self._running = self._searched = None
        self._viewpoint, self._shift_px = (
            tracker.scene.viewpoint,
            self._shift_px + tracker.scene.shift_px,
        )
        self._since_s += tracker.step.duration_s
        self._since_whole_s += tracker.step.duration_s
        running = self._running
        if running is None:
            return {}
        running.frames += 1
        if self._since_s < _LATENCY_S:
            return {}
        self._running = None
        search = running.search
        found = suppress(running.hypotheses.result(), search.settings, search.frame.size_px)
        boxes = np.array([each.detection.box for each in found], float).reshape(-1, 4)
        newcomers = {}
        for each, patch in zip(found, running.frame.cut(boxes), strict=True):
            track = Track(each.detection, running.viewpoint, is_rigid=bool(each.fits), patch=patch)
            track.unseen_s, track.unseen_frames = self._since_s, running.frames
            newcomers[track] = Memory()
            newcomers[track].learn(each, patch)
        return newcomers

    def cannot_wait(self, tracker: Tracker) -> bool:
        """Whether following would miss too much of the newest frame."""
        if self._searched is None or tracker.frame is None:
            return True
        is_due = is_jolt(tracker) and self._since_whole_s >= _JOLT_PERIOD_S
        is_abrupt = is_due or tracker.scene.is_cut or tracker.step.duration_s >= _SLOW_STEP_S
        return is_abrupt and self._area(tracker.frame) is not None

    def search_now(self, search: Search, frame: IntegralImage) -> list[Hypothesis]:
        """Search the whole frame, and wait for it."""
        self._begin(frame, whole=True)
        self._running = None
        return find(search)

    def search_new(
        self, search: Search, tracker: Tracker, doubted: Sequence[Box]
    ) -> list[Hypothesis]:
        """After a jolt, search what is new in the frame and the `doubted` boxes, and wait for it.

        New is the strip that the jolt has uncovered, and what the camera's motion does not explain.
        """
        frame, scene = tracker.frame, tracker.scene
        assert frame
        self._shift_px = np.zeros(2)
        image, margin_px = Box(0, 0, *frame.size_px), _DOUBT_MARGIN_CELLS * frame.cell_px
        areas = [Box(*(box + margin_px * _OUTWARDS).tolist()) for box in doubted]
        # Parallax changes thin lines along edges, and those are no objects.
        changes = cv2.erode(scene.unexplained_changes(frame), np.ones((2, 2), np.uint8))
        areas += filter(None, [_around(changes > _NEW_GREY_LEVELS, frame.size_px)])
        for axis, shift_px in enumerate(scene.shift_px.tolist()):
            if abs(shift_px) > _LEAST_STRIP_SHARE * max(frame.size_px):
                # The picture, moved out of itself until only the strip and a margin are left.
                width_px, move_px = abs(shift_px) + _MARGIN_CELLS * frame.cell_px, [0.0, 0.0]
                move_px[axis] = copysign(max(frame.size_px[axis] - width_px, 0), -shift_px)
                areas.append(image.shifted(*move_px))
        areas = [area.intersection(image) for area in areas]
        areas = [area for area in areas if min(area.width, area.height) > margin_px]
        return find(replace(search, areas=areas)) if areas else []

    def search_if_due(self, search: Search, frame: IntegralImage) -> None:
        """Start a search beside the caller, if it is time and there is anything new to search."""
        swung = hypot(*self._shift_px) > _NEW_VIEW_SHARE * max(frame.size_px)
        if self._running or self._since_s < _SHORTEST_PERIOD_S:
            return
        area, image = self._area(frame), Box(0, 0, *frame.size_px)
        if area and (swung or self._since_s >= _PERIOD_S * area.area / image.area):
            self._begin(frame, whole=area == image)
            # The copy is for callers who read each frame into one buffer.
            copy = replace(search.frame, image=search.frame.image.copy())
            own = replace(search, frame=copy, areas=[area])
            self._running = _Running(
                Future(lambda: judge(own, find(own))), own, frame, self._viewpoint
            )

    def _begin(self, frame: IntegralImage, whole: bool) -> None:
        self._searched = frame.thumbnail
        self._since_s, self._shift_px = 0.0, np.zeros(2)
        if whole:
            self._since_whole_s = 0.0

    def _area(self, frame: IntegralImage) -> Box | None:
        """Around all that has changed since the last search."""
        image = Box(0, 0, *frame.size_px)
        if self._searched is None or self._since_whole_s >= _IDLE_PERIOD_S:
            return image
        return _around(abs(frame.thumbnail - self._searched) > _CHANGED_GREY_LEVELS, frame.size_px)


def is_jolt(tracker: Tracker) -> bool:
    """Whether the camera has swung far since the frame before."""
    frame = tracker.frame
    return bool(frame and hypot(*tracker.scene.shift_px) > _JOLT_SHARE * max(frame.size_px))


def _around(cells: Flags, size_px: tuple[int, int]) -> Box | None:
    """The pixels around the marked cells of a thumbnail, with a margin; None if there are none."""
    left, top, width, height = cv2.boundingRect(cells.view(np.uint8))
    if not width:
        return None
    corners = np.array([left, top, left + width, top + height]) + _MARGIN_CELLS * _OUTWARDS
    edges = corners.reshape(2, 2) * size_px // cells.shape[::-1]
    return Box(*edges.ravel().tolist()).intersection(Box(0, 0, *size_px))
