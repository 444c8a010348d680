"""How the camera has moved: by its poses if it has them, or else by the picture's own motion."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import dist, hypot

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..geometry.pose import Pose, Vector
from ..geometry.rotations import Quaternion, from_rotation_vector, to_quaternion, turn_between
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
_MOST_TURN_SD_RAD_S = 0.2
"""A background that shows the rate of turn less well, such as a blank wall, shows nothing."""
_SEEN_TURN_MEMORY_S = 0.2
"""About the time over which a track's velocity is averaged."""
_UNSEEN, _NEIGHBOURS = (-1e6,), np.ones((3, 3), np.uint8)


@dataclass(eq=False)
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
        seen_turn_rad_s: The recent rate of turn, if the picture and not a pose gave it.
    """

    camera: Camera
    pose: Pose | None = None
    time_s: float = 0.0
    rotation: Floats = field(default_factory=lambda: np.eye(3))
    rotation_variance: float = 0.0
    shift_px: tuple[float, float] = (0.0, 0.0)
    path_m: float = 0.0
    turned_rad: float = 0.0
    speed_mps: float = 0.0
    turn_rate_rad_s: float = 0.0
    seen_turn_rad_s: Vector = (0.0, 0.0, 0.0)

    @cached_property
    def orientation(self) -> Quaternion:
        """`rotation` as a quaternion."""
        return to_quaternion(self.rotation)

    def translation_from(self, earlier: "Viewpoint") -> Floats:
        """(3,): the earlier optical centre in this optical frame; 0 unless both have a pose."""
        if not (self.pose and earlier.pose):
            return np.zeros(3)
        return np.subtract(earlier.pose.position_m, self.pose.position_m) @ self.pose.rotation

    def directions(self, rays: Floats) -> Floats:
        """(..., 3): the points at depth 1 on (..., 2) rays, in the frame that does not turn."""
        return rays @ self.rotation.T[:2] + self.rotation[:, 2]


class CameraMotion:
    """The motion of one camera from frame to frame.

    Attributes:
        viewpoint: In the newest frame.
        shift_px: Of the whole picture from the frame before; 0 where it is unknown.
        is_cut: Whether the frame shows nothing of the one before.
    """

    def __init__(self, camera: Camera) -> None:
        self.viewpoint = Viewpoint(camera)
        self.shift_px, self.is_cut = (0.0, 0.0), False
        self._patch: Floats | None = None
        self._pixels: IntegralImage | None = None
        self._before: tuple[Floats | None, Viewpoint] = None, self.viewpoint
        self._last_pose: Pose | None = None
        self._alignment = np.eye(3)

    def advance(
        self,
        step: Step,
        pixels: IntegralImage | None,
        camera: Camera,
        pose: Pose | None,
        boxes: Sequence[Box],
    ) -> None:
        """Go on to the next frame. What is in the `boxes` may move by itself."""
        self.shift_px, self.is_cut = (0.0, 0.0), False
        if step.is_repeat:
            return
        self._match_picture(pixels)
        before, earlier, self._pixels = self.viewpoint, self._pixels, pixels
        self._before = earlier and earlier.thumbnail, before
        duration_s = max(step.picture_step_s, step.period_s / 2)  # Against stamps that are bunched.
        kept = _SEEN_TURN_MEMORY_S / (_SEEN_TURN_MEMORY_S + duration_s)
        self.viewpoint = now = Viewpoint(
            camera,
            pose,
            before.time_s + step.picture_step_s,
            before.rotation,
            before.rotation_variance,
            path_m=before.path_m,
            turned_rad=before.turned_rad,
        )
        (dx, dy), (x, y, z) = self.shift_px, (0.0, 0.0, 0.0)
        if pose and self._last_pose:
            self._follow(self._last_pose, pose, duration_s)
            dx = dy = 0.0
        elif pose:  # Tracks that began without poses go on from the rotation that they know.
            self._alignment = now.rotation @ pose.rotation.T
        elif pixels and earlier and boxes and not self.is_cut:
            moving = np.array(boxes, float)
            turn = image_rotation(earlier, pixels, camera, moving, self.shift_px, duration_s)
            if turn and not turn.variance > (_MOST_TURN_SD_RAD_S * duration_s) ** 2:
                x, y, z = turn.vector.tolist()
                now.rotation = now.rotation @ from_rotation_vector(turn.vector).T
                now.rotation_variance += turn.variance + _drift(hypot(x, y, z), duration_s)
                dx, dy = dx - y * camera.fx_px, dy + x * camera.fy_px
        self._last_pose = pose or self._last_pose
        now.shift_px = before.shift_px[0] + dx, before.shift_px[1] + dy
        (a, b, c), share = before.seen_turn_rad_s, (1 - kept) / duration_s
        now.seen_turn_rad_s = kept * a + share * x, kept * b + share * y, kept * c + share * z

    def unexplained_changes(self, pixels: IntegralImage) -> Floats:
        """In grey levels, for each cell of the newest frame's thumbnail: how far it is from what
        the frame before and the camera's motion predict. It is 0 where that frame did not reach."""
        (thumbnail, before), now = self._before, self.viewpoint
        assert thumbnail is not None
        lens = np.diag([1, 1, pixels.cell_px]) @ now.camera.matrix
        warp = lens @ now.rotation.T @ before.rotation @ np.linalg.inv(lens)
        # The middle goes where the whole picture went, whatever a step sideways has added.
        middle = np.array([thumbnail.shape[::-1]]) / 2
        rest = middle + np.divide(self.shift_px, pixels.cell_px) - warp_points(warp, middle)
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
            match = pixels.match(self._patch, whole)
            self.is_cut = match.correlations.item() < _SAME_SCENE_CORRELATION
            if not self.is_cut:
                (x0, y0, x1, y1), (width, height) = match.boxes[0].tolist(), pixels.size_px
                self.shift_px = (x0 + x1 - width) / 2, (y0 + y1 - height) / 2
        self._patch = pixels.cut(whole)

    def _follow(self, last: Pose, pose: Pose, duration_s: float) -> None:
        """Move the new viewpoint as the poses say."""
        now, rotation = self.viewpoint, self._alignment @ pose.rotation
        moved_m = dist(last.position_m, pose.position_m)
        turned_rad, now.rotation = hypot(*turn_between(now.rotation, rotation)), rotation
        now.rotation_variance += _drift(turned_rad, duration_s)
        now.path_m, now.turned_rad = now.path_m + moved_m, now.turned_rad + turned_rad
        now.speed_mps, now.turn_rate_rad_s = moved_m / duration_s, turned_rad / duration_s


def _drift(turned_rad: float, duration_s: float) -> float:
    """The variance that one step adds, such that a second's steps add up to `ODOMETRY_SHARE`."""
    return (ODOMETRY_SHARE * turned_rad) ** 2 / duration_s


def side_rays(boxes: Floats, camera: Camera) -> Floats:
    """(n, 4, 2): through the middles of the left, top, right and bottom side of (n, 4) boxes.

    A box that reaches beyond the lens model is taken to be a pinhole's.
    """
    points = (boxes @ _SIDES).reshape(-1, 4, 2)
    rays = camera.rays(points)
    if camera.distorted and not (known := np.isfinite(rays).all((1, 2))).all():
        pinhole = replace(camera, distortion_model="plumb_bob", distortion=())
        rays[~known] = pinhole.rays(points[~known])
    return rays


_SIDES = (
    np.array(
        [
            [2, 0, 1, 0, 0, 0, 1, 0],
            [0, 1, 0, 2, 0, 1, 0, 0],
            [0, 0, 1, 0, 2, 0, 1, 0],
            [0, 1, 0, 0, 0, 1, 0, 2],
        ]
    )
    / 2
)
"""From a box's four edges to x and y of the middles of its sides."""
