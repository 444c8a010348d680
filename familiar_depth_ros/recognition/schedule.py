"""When and where to search for new objects.

A search costs as much as tracking for several frames. So it runs a few times a second on another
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

_PERIOD_S, _SHORTEST_PERIOD_S = 0.26, 0.13
"""Between searches of a picture that changes all over. A part is searched as much more often as
it is smaller, so that searching takes about a third of the time of tracking."""
_LATENCY_S = 0.06
"""The time that a search is given: 2 frames at 30 Hz."""
_IDLE_PERIOD_S = 2.0
"""All is searched this often anyway, because noise decides whether a faint object is found."""
_SLOW_STEP_S = 0.15
"""Frames further apart have too little in common, and each is searched like a still."""
_JOLT_SHARE = 0.02
"""Of the picture's longer side. A camera that swings so far in one frame blurs some frames and not
others, and objects are gone again before a search on another thread could report them.
So all of it is searched at once when that is due, and in between only what is new in it."""
_NEW_VIEW_SHARE = 0.1
"""Of the picture's longer side. After such a swing, the next search does not wait its period."""

_CHANGED_GREY_LEVELS = 5.0
"""In the mean of a thumbnail's cell: well above a sensor's noise and a codec's."""
_MARGIN_CELLS = 5
"""Around a change, for the surroundings that features need."""
_OUTWARDS = np.array([-1, -1, 1, 1])
_NEW_GREY_LEVELS = 40.0
"""The least change of a cell that counts after a jolt, which also alters blur and exposure."""
_LEAST_STRIP_SHARE = 0.012
"""Of the picture's longer side. A thinner strip at its edge waits for the next search of all."""
_DOUBT_MARGIN_CELLS = 3
"""Around the place where a track is expected."""


@dataclass(eq=False)
class _Running:
    """A search on another thread, the frame that it works on, and how many have come since."""

    hypotheses: Future[list[Hypothesis]]
    search: Search
    pixels: IntegralImage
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
        """The results of the search on the other thread, once its time is up.

        They are tracks without ids, at their places in the frame that was searched.
        """
        if tracker.step.afresh:
            self._running = self._searched = None
        self._shift_px = self._shift_px + tracker.camera_motion.shift_px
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
        for each, patch in zip(found, running.pixels.cut(boxes), strict=True):
            track = Track(each.detection, running.viewpoint, is_rigid=each.is_rigid, patch=patch)
            track.unseen_s, track.unseen_frames = self._since_s, running.frames
            newcomers[track] = Memory()
            newcomers[track].learn(each, patch)
        return newcomers

    def cannot_wait(self, tracker: Tracker) -> bool:
        """Whether the newest frame must be searched at once, as tracking would miss too much."""
        if self._searched is None or tracker.pixels is None:
            return True
        is_due = is_jolt(tracker) and self._since_whole_s >= _PERIOD_S
        is_abrupt = (
            is_due or tracker.camera_motion.is_cut or tracker.step.duration_s >= _SLOW_STEP_S
        )
        return is_abrupt and self._area(tracker.pixels) is not None

    def search_now(self, search: Search, pixels: IntegralImage) -> list[Hypothesis]:
        """Search the whole frame, and wait for it."""
        self._begin(pixels, whole=True)
        self._running = None
        return find(search)

    def search_new(
        self, search: Search, tracker: Tracker, doubted: Sequence[Box]
    ) -> list[Hypothesis]:
        """After a jolt, search what is new in the frame and the `doubted` boxes, and wait for it.

        New is the strip that the jolt has uncovered, and what the camera's motion does not explain.
        """
        pixels, motion = tracker.pixels, tracker.camera_motion
        assert pixels
        self._shift_px = np.zeros(2)
        image, margin_px = Box(0, 0, *pixels.size_px), _DOUBT_MARGIN_CELLS * pixels.cell_px
        areas = [Box(*(box + margin_px * _OUTWARDS).tolist()) for box in doubted]
        # Parallax changes thin lines along edges, and those are no objects.
        changes = cv2.erode(motion.unexplained_changes(pixels), np.ones((2, 2), np.uint8))
        areas += filter(None, [_around(changes > _NEW_GREY_LEVELS, pixels.size_px)])
        for axis, shift_px in enumerate(motion.shift_px):
            if abs(shift_px) > _LEAST_STRIP_SHARE * max(pixels.size_px):
                # The picture, moved out of itself until only the strip and a margin are left.
                width_px, move_px = abs(shift_px) + _MARGIN_CELLS * pixels.cell_px, [0.0, 0.0]
                move_px[axis] = copysign(max(pixels.size_px[axis] - width_px, 0), -shift_px)
                areas.append(image.shifted(*move_px))
        areas = [area.intersection(image) for area in areas]
        areas = [area for area in areas if min(area.width, area.height) > margin_px]
        return find(replace(search, areas=areas)) if areas else []

    def search_if_due(self, search: Search, tracker: Tracker) -> None:
        """Start a search on another thread, if it is time and anything in the frame is new."""
        pixels = tracker.pixels
        assert pixels
        swung = hypot(*self._shift_px) > _NEW_VIEW_SHARE * max(pixels.size_px)
        if self._running or self._since_s < _SHORTEST_PERIOD_S:
            return
        area, image = self._area(pixels), Box(0, 0, *pixels.size_px)
        if area and (swung or self._since_s >= _PERIOD_S * area.area / image.area):
            self._begin(pixels, whole=area == image)
            # The copy is for callers who read each frame into one buffer.
            copy = replace(search.frame, image=search.frame.image.copy())
            own = replace(search, frame=copy, areas=[area])
            self._running = _Running(
                Future(lambda: judge(own, find(own))), own, pixels, tracker.camera_motion.viewpoint
            )

    def _begin(self, pixels: IntegralImage, whole: bool) -> None:
        self._searched = pixels.thumbnail
        self._since_s, self._shift_px = 0.0, np.zeros(2)
        if whole:
            self._since_whole_s = 0.0

    def _area(self, pixels: IntegralImage) -> Box | None:
        """Around all that has changed since the last search."""
        image = Box(0, 0, *pixels.size_px)
        if self._searched is None or self._since_whole_s >= _IDLE_PERIOD_S:
            return image
        return _around(
            abs(pixels.thumbnail - self._searched) > _CHANGED_GREY_LEVELS, pixels.size_px
        )


def is_jolt(tracker: Tracker) -> bool:
    """Whether there was a jolt: the camera has swung far since the frame before."""
    pixels = tracker.pixels
    return bool(
        pixels and hypot(*tracker.camera_motion.shift_px) > _JOLT_SHARE * max(pixels.size_px)
    )


def _around(cells: Flags, size_px: tuple[int, int]) -> Box | None:
    """The pixels around the marked cells of a thumbnail, with a margin; None if there are none."""
    left, top, width, height = cv2.boundingRect(cells.view(np.uint8))
    if not width:
        return None
    corners = np.array([left, top, left + width, top + height]) + _MARGIN_CELLS * _OUTWARDS
    edges = corners.reshape(2, 2) * size_px // cells.shape[::-1]
    return Box(*edges.ravel().tolist()).intersection(Box(0, 0, *size_px))
