"""How the camera has moved: by its poses if it has them, or else by the picture's own motion."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import dist, hypot
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..geometry.rotations import from_rotation_vector, turn_between
from ..geometry.warps import warp_points
from ..support.arrays import Floats
from .clock import Step
from .image_rotation import image_rotation
from .patches import IntegralImage

ODOMETRY_SHARE = 0.05
"""The error of a measured speed or rate of turn, as of wheels that slip or a wrong focal length."""
POSE_DELAY_SD_S = 0.01
"""Between the moment of an exposure and that of the pose with the same stamp."""
_SAME_SCENE_CORRELATION = 0.6
_NO_TRANSLATION = np.zeros(3)
_MOST_TURN_SD_RAD_S = 0.2
"""A background that shows the rate of turn less well, such as a blank wall, shows nothing."""
_SEEN_TURN_MEMORY_S = 0.2
"""About the time over which a track's velocity is averaged."""
_UNSEEN, _NEIGHBOURS = (-1e6,), np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """The camera in one frame. Sums run from the first frame, so only their differences matter.

    Attributes:
        camera: Its calibration, or a typical one if there is none.
        pose: Of the optical centre in the fixed frame, if it is known.
        rotation: (3, 3): the optical frame's axes in a frame that does not turn.
        rotation_variance: The sum of that rotation's errors about each axis, in rad².
        shift_px: The sum of the picture's shifts that the rotation does not explain.
        path_m, turned_rad: The sums of the poses' steps, with which their drift grows.
        speed_mps, turn_rate_rad_s: Of the last step; 0 without poses.
        seen_turn_rad_s: (3,): the recent rate of turn, if the picture and not a pose gave it.
    """

    camera: Camera
    pose: Pose | None = None
    time_s: float = 0.0
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    rotation_variance: float = 0.0
    shift_px: Floats = field(default_factory=lambda: np.zeros(2))
    path_m: float = 0.0
    turned_rad: float = 0.0
    speed_mps: float = 0.0
    turn_rate_rad_s: float = 0.0
    seen_turn_rad_s: Floats = field(default_factory=lambda: np.zeros(3))

    def motion_from(self, earlier: "Viewpoint", translated: bool) -> tuple[Floats, Floats]:
        """R (3, 3) and t (3,) that take a still point from the earlier optical frame to this one.

        t is 0 unless it is asked for and both have a pose.
        """
        if (known := self._motions.get(earlier)) is None:
            translation_m = _NO_TRANSLATION
            if self.pose and earlier.pose:
                moved_m = np.subtract(earlier.pose.position_m, self.pose.position_m)
                translation_m = moved_m @ self.pose.rotation
            known = self._motions[earlier] = self.rotation.T @ earlier.rotation, translation_m
        return known[0], known[1] if translated else _NO_TRANSLATION

    @cached_property
    def _motions(self) -> "WeakKeyDictionary[Viewpoint, tuple[Floats, Floats]]":
        """Most tracks of a frame ask for the same one."""
        return WeakKeyDictionary()


class CameraMotion:
    """The motion of one camera from frame to frame.

    Attributes:
        viewpoint: In the newest frame.
        shift_px: (2,): of the whole picture from the frame before; 0 where it is unknown.
        is_cut: Whether the frame shows nothing of the one before.
    """

    def __init__(self, camera: Camera) -> None:
        self.viewpoint = Viewpoint(camera)
        self.shift_px, self.is_cut = np.zeros(2), False
        self._patch: Floats | None = None
        self._thumbnail: Floats | None = None
        self._before: tuple[Floats | None, Viewpoint] = None, self.viewpoint
        self._last_pose: Pose | None = None
        self._alignment = np.eye(3)

    def advance(
        self,
        step: Step,
        pixels: IntegralImage | None,
        camera: Camera,
        pose: Pose | None,
        boxes: Floats,
    ) -> None:
        """Go on to the next frame. What is in the (n, 4) `boxes` may move by itself."""
        self.shift_px, self.is_cut = np.zeros(2), False
        if step.is_repeat:
            return
        self._match_picture(pixels)
        before, thumbnail = self.viewpoint, self._thumbnail
        self._thumbnail, self._before = pixels and pixels.thumbnail, (thumbnail, before)
        duration_s = max(step.picture_step_s, step.period_s / 2)  # Against stamps that are bunched.
        kept = _SEEN_TURN_MEMORY_S / (_SEEN_TURN_MEMORY_S + duration_s)
        now = replace(
            before,
            camera=camera,
            pose=pose,
            time_s=before.time_s + step.picture_step_s,
            speed_mps=0.0,
            turn_rate_rad_s=0.0,
            seen_turn_rad_s=kept * before.seen_turn_rad_s,
        )
        if pose:
            self.viewpoint = self._by_pose(now, pose, duration_s)
            return
        turn = None
        if pixels and thumbnail is not None and len(boxes) and not self.is_cut:
            turn = image_rotation(
                thumbnail,
                pixels.thumbnail,
                pixels.cell_px,
                camera,
                boxes,
                self.shift_px,
                duration_s,
            )
        if turn is None or turn.variance > (_MOST_TURN_SD_RAD_S * duration_s) ** 2:
            self.viewpoint = replace(now, shift_px=now.shift_px + self.shift_px)
            return
        x, y, z = turn.vector.tolist()
        self.viewpoint = replace(
            now,
            rotation=now.rotation @ from_rotation_vector(-turn.vector),
            rotation_variance=now.rotation_variance
            + turn.variance
            + _drift(hypot(x, y, z), duration_s),
            shift_px=now.shift_px + self.shift_px - (y * camera.fx_px, -x * camera.fy_px),
            seen_turn_rad_s=now.seen_turn_rad_s + (1 - kept) / duration_s * turn.vector,
        )

    def unexplained_changes(self, pixels: IntegralImage) -> Floats:
        """In grey levels, for each cell of the newest frame's thumbnail: how far it is from what
        the frame before and the camera's motion predict. It is 0 where that frame did not reach."""
        (thumbnail, before), now = self._before, self.viewpoint
        assert thumbnail is not None
        lens = np.diag([1, 1, pixels.cell_px]) @ now.camera.matrix
        warp = lens @ now.motion_from(before, False)[0] @ np.linalg.inv(lens)
        # The middle goes where the whole picture went, whatever a step sideways has added.
        middle = np.array([thumbnail.shape[::-1]]) / 2
        rest = middle + self.shift_px / pixels.cell_px - warp_points(warp, middle)
        warp[:2] += rest.T * warp[2]
        expected = cv2.warpPerspective(thumbnail, warp, thumbnail.shape[::-1], borderValue=_UNSEEN)
        # Parallax and the lens move a cell a little further, so any neighbour may explain it.
        darkest, brightest = cv2.erode(expected, _NEIGHBOURS), cv2.dilate(expected, _NEIGHBOURS)
        change = np.maximum(darkest - pixels.thumbnail, pixels.thumbnail - brightest)
        return np.where(darkest >= 0, change, np.float32(0))

    def _match_picture(self, pixels: IntegralImage | None) -> None:
        if pixels is None:
            self._patch = None
            return
        whole = np.array([[0.0, 0.0, *pixels.size_px]])
        if self._patch is not None:
            (box,), (correlation,), _ = pixels.match(self._patch, whole)
            self.is_cut = correlation < _SAME_SCENE_CORRELATION
            if not self.is_cut:
                self.shift_px = (box[:2] + box[2:] - whole[0, 2:]) / 2
        self._patch = pixels.cut(whole)

    def _by_pose(self, now: Viewpoint, pose: Pose, duration_s: float) -> Viewpoint:
        last, self._last_pose = self._last_pose, pose
        if last is None:  # Tracks that began without poses go on from the rotation that they know.
            self._alignment = now.rotation @ pose.rotation.T
            return replace(now, shift_px=now.shift_px + self.shift_px)
        moved_m = dist(last.position_m, pose.position_m)
        rotation = self._alignment @ pose.rotation
        turned_rad = hypot(*turn_between(now.rotation, rotation))
        return replace(
            now,
            rotation=rotation,
            rotation_variance=now.rotation_variance + _drift(turned_rad, duration_s),
            path_m=now.path_m + moved_m,
            turned_rad=now.turned_rad + turned_rad,
            speed_mps=moved_m / duration_s,
            turn_rate_rad_s=turned_rad / duration_s,
        )


def _drift(turned_rad: float, duration_s: float) -> float:
    """The variance that one step adds, such that a second's steps add up to `ODOMETRY_SHARE`."""
    return (ODOMETRY_SHARE * turned_rad) ** 2 / duration_s


def side_rays(boxes: Floats, camera: Camera) -> Floats:
    """(n, 4, 2): through the middles of the left, top, right and bottom side of (n, 4) boxes.

    A box that reaches beyond the lens model is taken to be a pinhole's.
    """
    points = np.concatenate([boxes, (boxes[:, :2] + boxes[:, 2:]) / 2], 1)[:, _SIDES]
    rays = camera.rays(points)
    if camera.distorted and not (known := np.isfinite(rays).all((1, 2))).all():
        pinhole = replace(camera, distortion_model="plumb_bob", distortion=())
        rays[~known] = pinhole.rays(points[~known])
    return rays


def moved_rays(rays: Floats, rotations: Floats, shifts: "Floats | float" = 0.0) -> Floats:
    """(n, 4, 2) rays after (n, 3, 3) rotations and (n, 1, 3) translations in units of their depth.

    NaN for what is then behind the camera.
    """
    points = rays @ rotations[:, :, :2].transpose(0, 2, 1) + rotations[:, None, :, 2] + shifts
    return points[..., :2] / np.where(points[..., 2:] > 0, points[..., 2:], np.nan)


_SIDES = np.array([(0, 5), (4, 1), (2, 5), (4, 3)])
"""The middles of a box's sides, as indices into its four edges and its middle."""
