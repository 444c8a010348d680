"""The one type of result that every stage passes on."""

from dataclasses import dataclass
from math import hypot, inf, isfinite, nan, sqrt
from typing import Any, NamedTuple

import numpy as np

from .geometry.boxes import Box
from .geometry.pose import Pose
from .geometry.pose import Vector as Vector
from .geometry.rotations import Quaternion as Quaternion
from .geometry.symmetry import Symmetry
from .support.arrays import Floats
from .support.records import changed

_VARIANCE_PER_SHARE, _MOST_VARIANCE = 3.0, 0.3
"""Of the squared gap to a rival's depth. A mixture's own variance would leave a rival with a share
of a tenth at three deviations; with these, two deviations reach it."""
_UNCORRELATED = tuple(np.eye(6).ravel().tolist())


class PoseHypothesis(NamedTuple):
    """One of the poses that fit an image, such as either lean of a small plane.

    Attributes:
        weight: Its probability, given that the object is there.
        pose: Of the object's frame in the camera's optical frame.
        covariance: (6, 6), ordered as `Detection.covariance`, if this hypothesis is the true one.
    """

    weight: float
    pose: Pose
    covariance: Floats


@dataclass(frozen=True)
class Detection:
    """One object in one frame. Whatever is unknown is NaN, or empty if it has no fixed length.

    Vectors are in the camera's optical frame: x to the right, y down and z ahead.

    Attributes:
        name: The object's name, which is its template folder's.
        score: The probability that this name is at this place.
        box: In the frame's pixels.
        position_m: Of the origin of the object's frame.
        position_sd_m: The standard deviation of each coordinate.
        relative_depth: Chen and Liu's β, the template's scale over the object's.
        id: The same for one physical object from frame to frame; empty without tracking.
        rivals: Other names for the same place, best first, each with its own score and position.
        orientation: Of the object's frame, as x, y, z, w.
        orientation_sd_rad: The standard deviation of a small turn about each of the camera's axes.
        correlations: The 36 correlation coefficients of `covariance`; empty if there are none.
        corners_px: The seen face's outline in the frame.
        bounds_m: The least and the greatest corner of the object's box, in the object's frame.
        velocity_mps: The object's less the camera's. A camera that only turns adds none.
        velocity_sd_mps: The standard deviation of each of its components.
        ttc_s: Time to collision, which is depth over closing speed; NaN unless the object closes.
        size_sd: The share of the depth by which it may be off because the object's size is. It
            is the same in every frame, so a track cannot average it out.
        whole: The probability that the box shows all of the object, and that neither the image's
            edge nor something in front cuts it.
        poses: Every pose that fits this frame alone, unfiltered, the chosen one first.
            `covariance` spans them all. Those of a declared symmetry count as one.
        symmetry: The turns of the object's frame that leave it looking the same, as declared in
            `object.yaml` or as its print shows.
        miss_m: How far from the camera the object's origin will pass if nothing changes; NaN
            unless it comes closer.
        camera_pose: The optical frame in a fixed frame, such as `odom`, which is the frame of
            every attribute that begins with `world_`.
        world_velocity_mps: The object's own velocity, 0 if it stands still.
        world_velocity_sd_mps: The standard deviation of each of its components.
    """

    name: str
    score: float
    box: Box
    position_m: Vector = (nan, nan, nan)
    position_sd_m: Vector = (nan, nan, nan)
    relative_depth: float = nan
    id: str = ""
    rivals: tuple["Detection", ...] = ()
    orientation: Quaternion = (nan, nan, nan, nan)
    orientation_sd_rad: Vector = (nan, nan, nan)
    correlations: tuple[float, ...] = ()
    corners_px: tuple[tuple[float, float], ...] = ()
    bounds_m: tuple[Vector, ...] = ()
    velocity_mps: Vector = (nan, nan, nan)
    velocity_sd_mps: Vector = (nan, nan, nan)
    ttc_s: float = nan
    size_sd: float = nan
    whole: float = 1.0
    poses: tuple[PoseHypothesis, ...] = ()
    symmetry: Symmetry | None = None
    miss_m: float = nan
    camera_pose: Pose | None = None
    world_velocity_mps: Vector = (nan, nan, nan)
    world_velocity_sd_mps: Vector = (nan, nan, nan)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Detection) and _same(
            *(tuple(vars(d).values()) for d in (self, other))
        )

    def __hash__(self) -> int:
        return hash((self.name, self.id))  # A NaN's hash depends on where it is stored.

    @property
    def depth_m(self) -> float:
        """Distance along the optical axis."""
        return self.position_m[2]

    @property
    def depth_sd_m(self) -> float:
        return self.position_sd_m[2]

    @property
    def pose(self) -> Pose | None:
        """The position and the orientation together; None unless both are known."""
        known = isfinite(sum(self.position_m) + sum(self.orientation)) and any(self.orientation)
        return Pose(self.position_m, self.orientation) if known else None

    @property
    def world_position_m(self) -> Vector:
        """`position_m` in the fixed frame."""
        if self.camera_pose is None:
            return nan, nan, nan
        x, y, z = self.camera_pose.apply(self.position_m).tolist()
        return x, y, z

    @property
    def world_pose(self) -> Pose | None:
        """`pose` in the fixed frame; None unless the camera's pose is known too."""
        pose = self.pose
        return self.camera_pose @ pose if self.camera_pose and pose else None

    @property
    def angle_sd_rad(self) -> float:
        """The root of the trace of the rotation's covariance."""
        return hypot(*self.orientation_sd_rad)

    @property
    def covariance(self) -> Floats:
        """(6, 6), ordered as in ROS: x, y, z, then turns about the camera's x, y and z."""
        sds = np.array([*self.position_sd_m, *self.orientation_sd_rad], float)
        correlations = np.array(self.correlations or _UNCORRELATED).reshape(6, 6)
        with np.errstate(invalid="ignore"):  # Another node's deviation may be infinite.
            return correlations * (sds[:, None] * sds)

    def with_covariance(self, covariance: Floats, **changes: Any) -> "Detection":
        """A copy with this (6, 6) covariance, in which a NaN variance stands for an unknown, and
        with other `changes` of fields."""
        rows = covariance.tolist()  # Plain numbers are quicker than such small arrays.
        sds = [sqrt(row[i]) if row[i] >= 0 else nan for i, row in enumerate(rows)]
        scales = [1 / sd if 0 < sd < inf else nan for sd in sds]
        scaled = [
            value * a * b
            for row, a in zip(rows, scales, strict=True)
            for value, b in zip(row, scales, strict=True)
        ]
        correlations = [value if isfinite(value) else 0.0 for value in scaled]
        correlations[::7] = [1.0] * 6
        return changed(
            self,
            position_sd_m=(sds[0], sds[1], sds[2]),
            orientation_sd_rad=(sds[3], sds[4], sds[5]),
            correlations=() if correlations.count(0) == 30 else tuple(correlations),
            **changes,
        )

    def seen_from(self, camera_pose: Pose | None) -> "Detection":
        """It and its rivals with this `camera_pose`, or as they are without one."""
        if camera_pose is None:
            return self
        rivals = tuple(rival.seen_from(camera_pose) for rival in self.rivals)
        return changed(self, camera_pose=camera_pose, rivals=rivals)

    def widened(self, relative_variance: float) -> "Detection":
        """A copy that allows for an error of scale, which moves the object along its ray."""
        along_ray = np.array([*self.position_m, 0, 0, 0], float)
        return self.with_covariance(
            self.covariance + relative_variance * np.outer(along_ray, along_ray)
        )

    def covering_rivals(self) -> "Detection":
        """A copy with a covariance that reaches the depth of each likely rival."""
        total = self.score + sum(rival.score for rival in self.rivals)
        variances = [
            min(_VARIANCE_PER_SHARE * rival.score / total, _MOST_VARIANCE)
            * (rival.depth_m / self.depth_m - 1) ** 2
            for rival in self.rivals
            if rival.score > 0 and rival.depth_m > 0 and self.depth_m > 0
        ]
        if not variances:
            return self
        # The deviation may cover a part already, or all if this is done twice.
        lacking = max(variances) - (self.depth_sd_m / self.depth_m) ** 2
        return self.widened(lacking) if lacking > 0 else self


def correlations_along_ray(x: float, y: float, z: float) -> tuple[float, ...]:
    """`Detection.correlations` if one error of range makes these shares of the deviations."""
    xy, xz, yz = x * y, x * z, y * z
    rows = (1.0, xy, xz, 0.0, 0.0, 0.0, xy, 1.0, yz, 0.0, 0.0, 0.0, xz, yz)
    return rows + _UNCORRELATED[14:]


def _same(first: Any, second: Any) -> bool:
    """Equality under which one unknown equals another."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_same, first, second))
    if isinstance(first, np.ndarray):
        return bool(np.array_equal(first, second, equal_nan=True))
    return bool(first == second or (first != first and second != second))
