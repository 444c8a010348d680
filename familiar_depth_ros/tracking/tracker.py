"""The store of tracks: each frame predicts them, and its detections then correct them."""

from collections.abc import Sequence
from math import inf, isfinite

import numpy as np

from ..detection import Detection
from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..support.arrays import Floats, Image
from ..support.records import changed
from .association import associate
from .camera_motion import CameraMotion, side_rays
from .clock import Clock, Step
from .growth import measure_growths
from .measurements import measure
from .patches import IntegralImage
from .prediction import predict_boxes, update_image_velocities
from .reidentification import LeftObject, left_behind, recognise
from .track import Track

_PATIENCE_S, _PATIENCE_FRAMES = 1.01, 2
"""A track that has been unseen for longer than both is forgotten, but for where it was left."""
_SOON_S = 0.15
"""A step of a video, and not of a series of stills."""
_MAX_TRACKS = 500
"""Of another detector's boxes, of lost tracks and of left objects, as pairing is quadratic."""
_SMALLEST_SIDE_PX, _LARGEST_EDGE_PX = 1.0, 1e6
_CODEC_GREY_LEVELS = 3.0
"""By so much a thumbnail's cell may change when a video codec repeats a picture."""
_USUAL_SIZE_PX = 1000, 1000
"""For boxes that come with neither an image nor a calibration."""


class Tracker:
    """Gives detections ids, filtered poses and speeds. The same frames give the same results.

    Either call `update` for each frame, or `advance`, `predict`, `assign` and `correct` in turn.

    Attributes:
        tracks: Those in view, and those that were lost a moment ago.
        step: From the frame before to the newest.
        pixels: The newest frame's image, if it had one.
        camera_motion: How the camera and the picture as a whole have moved.
    """

    def __init__(self) -> None:
        self._last_number = 0
        self.reset()

    @property
    def is_continuous(self) -> bool:
        """Whether the newest frame has closely followed the last, so that the next will too."""
        return self.step.timed and self.step.duration_s < _SOON_S and not self.camera_motion.is_cut

    def reset(self) -> None:
        """Take everything that is seen from now on for new. No id is ever used again."""
        self._clock, self.camera_motion = Clock(), CameraMotion(Camera.usual(_USUAL_SIZE_PX))
        self.tracks: list[Track] = []
        self._left: list[LeftObject] = []
        self.step = Step(0.0, timed=False, afresh=True)
        self.pixels: IntegralImage | None = None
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
        camera_pose: Pose | None = None,
    ) -> list[Detection]:
        """The next frame's detections, all and in order, with what their tracks know of them.

        One that has an id keeps it. Those without a proper box, and the weakest beyond
        `_MAX_TRACKS`, are returned as they are.
        """
        usable = [index for index, found in enumerate(detections) if _is_usable(found)]
        if len(usable) > _MAX_TRACKS:
            usable = sorted(usable, key=lambda index: -detections[index].score)[:_MAX_TRACKS]
        found = [detections[index] for index in usable]
        self.advance(image, camera, stamp_s, camera_pose, found)
        self.predict()
        results = dict(zip(usable, self.correct(self.assign(found), found), strict=True))
        return [results.get(index, each) for index, each in enumerate(detections)]

    def advance(
        self,
        image: "Image | None",
        camera: Camera | None,
        stamp_s: float | None,
        camera_pose: Pose | None,
        found: Sequence[Detection] = (),
    ) -> None:
        """Go on to the next frame, and forget what cannot be in it.

        Args:
            camera_pose: Of the frame that the images name, in which `camera.origin_m` is given.
            found: The frame's detections, which show a repeated frame if there is no image.
        """
        self.pixels = pixels = IntegralImage(image) if image is not None and image.size else None
        size_px = camera.size_px if camera else pixels.size_px if pixels else None
        # The focal length cancels in the time to collision.
        camera = camera or Camera.usual(size_px or _USUAL_SIZE_PX)
        if camera_pose and any(camera.origin_m):
            camera_pose @= Pose(camera.origin_m)
        before = self.step
        content, tolerance = (
            (pixels.thumbnail, _CODEC_GREY_LEVELS) if pixels else (_boxes(found), 0)
        )
        self.step = self._clock.tick(stamp_s, size_px, content, tolerance)
        self._size_px = size_px or (inf, inf)
        if self.step.afresh:
            self.tracks, self._left, self.camera_motion = [], [], CameraMotion(camera)
        self.camera_motion.advance(
            self.step,
            pixels,
            camera,
            camera_pose,
            [track.seen.box for track in self.tracks if not track.unseen_frames],
        )
        kept, gone = list[Track](), list[Track]()
        for track in self.tracks:
            track.age(self.step.picture_step_s)
            if self.step.timed != before.timed and not before.afresh:
                track.estimate.restart()  # Its velocity is in another unit of time.
            is_kept = track.unseen_s < _PATIENCE_S or track.unseen_frames <= _PATIENCE_FRAMES
            (kept if is_kept else gone).append(track)
        self.tracks = kept
        if gone:
            self._left = (self._left + left_behind(gone))[-_MAX_TRACKS:]

    def predict(self, newcomers: Sequence[Track] = ()) -> None:
        """Move each track's box to where its pixels have gone, or are likely to.

        `newcomers` were found in an earlier frame, and become tracks if this one confirms them.
        """
        self.tracks += newcomers
        predict_boxes(self.tracks, self.pixels, self.camera_motion)

    def assign(self, found: Sequence[Detection], taken: Sequence[Track] = ()) -> list[Track]:
        """Each detection's track: an old one that is not `taken`, or a new one."""
        free = [track for track in self.tracks if track not in taken]
        pairs = associate(free, found, self._size_px)
        now = self.camera_motion.viewpoint
        return [pairs.get(index) or Track(each, now) for index, each in enumerate(found)]

    def correct(self, tracks: Sequence[Track], found: Sequence[Detection]) -> list[Detection]:
        """End the frame: the detections as their `assign`ed tracks now see them."""
        seen = set(tracks)
        lost = [track for track in self.tracks if track.id and track not in seen][:_MAX_TRACKS]
        recognised = self._give_ids(tracks, found, lost)
        self.tracks = [*tracks, *(track for track in lost if track.id not in recognised)]
        if not found:
            return []
        now, pixels, boxes = self.camera_motion.viewpoint, self.pixels, _boxes(found)
        rays = side_rays(boxes, now.camera)
        sides = now.directions(rays)
        patches = pixels.cut(boxes) if pixels else [None] * len(found)
        growths = measure_growths(tracks, found, sides, patches, now) if pixels else patches
        update_image_velocities(tracks, found, self.step.period_s)
        results = []
        for track, each, own_rays, own_sides, patch, growth in zip(
            tracks, found, rays.tolist(), sides, patches, growths, strict=True
        ):
            is_posed = track.is_rigid or isfinite(each.orientation[3])
            measured = measure(each, own_rays, self._size_px, is_posed, growth)
            fields = track.estimate.update(each, measured, now, self.step)
            results.append(changed(each, **fields, id=track.id))
            track.confirm(each, results[-1], now, own_sides, patch)
        return results

    def _give_ids(
        self, tracks: Sequence[Track], found: Sequence[Detection], lost: Sequence[Track]
    ) -> set[str]:
        """Give each new track its detection's id, or that of the object which was left at its
        place, or the next number. Returns the ids of the second kind."""
        new, now = [], self.camera_motion.viewpoint
        for track, each in zip(tracks, found, strict=True):
            track.id = track.id or each.id
            if not track.id:
                new.append((track, each))
            elif each.id.isdecimal() and len(each.id) < 20:
                self._last_number = max(self._last_number, int(each.id))
        known: dict[int, str] = {}
        if new and now.pose:
            useful = [each for each in self._left if each.is_useful(now)]
            known = recognise([each for _, each in new], useful + left_behind(lost), now)
            self._left = [each for each in useful if each.id not in known.values()]
        for index, (track, _) in enumerate(new):
            self._last_number += index not in known
            track.id = known.get(index, str(self._last_number))
        return set(known.values())


def _boxes(found: Sequence[Detection]) -> Floats:
    return np.array([each.box for each in found], float).reshape(-1, 4)


def _is_usable(found: Detection) -> bool:
    x0, y0, x1, y1 = found.box
    is_near = abs(x0) + abs(y0) + abs(x1) + abs(y1) < _LARGEST_EDGE_PX
    return is_near and x1 - x0 >= _SMALLEST_SIDE_PX and y1 - y0 >= _SMALLEST_SIDE_PX
