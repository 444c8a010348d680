"""The store of tracks: each frame predicts them, and its detections then correct them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from math import inf, isfinite

import numpy as np

from ..detection import Detection
from ..geometry.camera import Camera
from ..support.arrays import Floats, Image
from .association import associate
from .clock import Clock, Step
from .motion import SceneMotion, move, update_drifts
from .patches import IntegralImage
from .readings import View
from .track import Track
from .views import view

_PATIENCE_S, _PATIENCE_FRAMES = 1.01, 2
"""A track that has been unseen for longer than both is forgotten."""
_MAX_TRACKS = 500
"""Of another detector's boxes in a frame, and of lost tracks: association is quadratic."""
_SMALLEST_SIDE_PX, _LARGEST_EDGE_PX = 1.0, 1e6


class Tracker:
    """Gives detections ids, filtered poses and speeds. The same frames give the same results.

    Attributes:
        tracks: Those in view, and those that were lost a moment ago.
        step: From the frame before to the newest.
        frame: The newest frame's pixels, if it had any.
        scene: How the picture as a whole has moved.
    """

    def __init__(self) -> None:
        self._numbers = count(1)
        self.reset()

    def reset(self) -> None:
        """Take everything that is seen from now on for new. No id is ever used again."""
        self._clock, self.scene = Clock(), SceneMotion()
        self.tracks: list[Track] = []
        self.step = Step(0.0, timed=False, afresh=True)
        self.frame: IntegralImage | None = None
        self._size_px = inf, inf

    def forget_results(self) -> None:
        """Keep only the ids and places, for frames that another model or method will search."""
        for track in self.tracks:
            track.is_rigid, track.reported = False, None

    def update(
        self,
        detections: Sequence[Detection],
        camera: Camera | None,
        image: "Image | None" = None,
        stamp_s: float | None = None,
    ) -> list[Detection]:
        """The next frame's detections, all and in order, with what their tracks know of them.

        One that has an id keeps it. Those without a proper box, and the weakest beyond
        `_MAX_TRACKS`, are returned as they are.
        """
        size_px = (image.shape[1], image.shape[0]) if image is not None else None
        self.advance(image, stamp_s, camera.size_px if camera else size_px)
        self.predict()
        usable = [index for index, found in enumerate(detections) if _is_usable(found)]
        if len(usable) > _MAX_TRACKS:
            usable = sorted(usable, key=lambda index: -detections[index].score)[:_MAX_TRACKS]
        found = [detections[index] for index in usable]
        given = [each.id for each in found if each.id]
        if len(set(given)) < len(given):  # Some detectors put the class there.
            found = [replace(each, id="") for each in found]
        results = dict(zip(usable, self.correct(self.assign(found), found, camera), strict=True))
        return [results.get(index, each) for index, each in enumerate(detections)]

    def advance(
        self, image: "Image | None", stamp_s: float | None, size_px: tuple[int, int] | None
    ) -> None:
        """Go on to the next frame, and forget what cannot be in it."""
        before, self.step = self.step, self._clock.tick(stamp_s, size_px)
        self._size_px = size_px or (inf, inf)
        if self.step.afresh:
            self.tracks, self.scene = [], SceneMotion()
        self.frame = IntegralImage(image) if image is not None and image.size else None
        self.scene.advance(self.frame)
        for track in self.tracks:
            track.age(self.step.duration_s)
            if self.step.timed != before.timed and not before.afresh:
                track.estimate.restart()  # Its velocity is in another unit of time.
        self.tracks = [
            track
            for track in self.tracks
            if track.unseen_s < _PATIENCE_S or track.unseen_frames <= _PATIENCE_FRAMES
        ]

    def predict(self, newcomers: Sequence[Track] = ()) -> None:
        """Move each track's box to where its pixels have gone, or are likely to.

        `newcomers` were found in an earlier frame, and become tracks if this one confirms them.
        """
        self.tracks += newcomers
        move(self.tracks, self.frame, self.scene.shift_px)

    def assign(self, found: Sequence[Detection], taken: Sequence[Track] = ()) -> list[Track]:
        """Each detection's track: an old one that is not `taken`, or a new one."""
        boxes = _boxes(found)
        free = [track for track in self.tracks if track not in taken]
        pairs = associate(free, found, boxes, self._size_px)
        return [pairs.get(index) or Track(each, boxes[index]) for index, each in enumerate(found)]

    def correct(
        self, tracks: Sequence[Track], found: Sequence[Detection], camera: Camera | None
    ) -> list[Detection]:
        """End the frame: the detections as their `assign`ed tracks now see them."""
        seen = set(tracks)
        lost = [track for track in self.tracks if track.id and track not in seen]
        self.tracks = [*tracks, *lost[:_MAX_TRACKS]]
        if not found:
            return []
        taken = {each.id for each in found} | {track.id for track in self.tracks}
        for track, each in zip(tracks, found, strict=True):
            if not track.id:
                track.id = each.id or next(n for n in map(str, self._numbers) if n not in taken)
        boxes = _boxes(found)
        views = view(tracks, boxes, camera, self._size_px[1], self.frame is not None)
        results = list(map(self._filtered, tracks, found, views))
        update_drifts(tracks, boxes)
        patches = self.frame.cut(boxes) if self.frame else [None] * len(found)
        for track, each, result, patch in zip(tracks, found, results, patches, strict=True):
            track.confirm(each, result, patch)
        return results

    def _filtered(self, track: Track, found: Detection, seen: View) -> Detection:
        is_posed = track.is_rigid or isfinite(found.orientation[3])
        fields = track.estimate.update(found, seen, track.unseen_s, is_posed, self.step.timed)
        return Detection(**{**vars(found), **fields, "id": track.id})  # Thrice as fast as replace.


def _boxes(found: Sequence[Detection]) -> Floats:
    return np.array([each.box for each in found], float).reshape(-1, 4)


def _is_usable(found: Detection) -> bool:
    box = found.box
    return min(box.width, box.height) >= _SMALLEST_SIDE_PX and sum(map(abs, box)) < _LARGEST_EDGE_PX
