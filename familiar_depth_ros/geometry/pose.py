"""The rigid pose of one frame in another."""

from dataclasses import dataclass
from functools import cached_property
from math import hypot, isfinite

import numpy as np
from numpy.typing import ArrayLike

from ..errors import FamiliarDepthError
from ..support.arrays import Floats
from .rotations import Quaternion, from_quaternion, make_pose, to_quaternion

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Pose:
    """A child frame in its parent frame, as in ROS: a child's point p is at R p + t in the parent.

    `world_from_camera @ camera_from_object` is the object's pose in the world.

    Attributes:
        position_m: t, the child's origin.
        orientation: R, as the quaternion x, y, z, w. It is scaled to unit length.
    """

    position_m: Vector = (0.0, 0.0, 0.0)
    orientation: Quaternion = (0.0, 0.0, 0.0, 1.0)

    def __post_init__(self) -> None:
        position, orientation = tuple(map(float, self.position_m)), tuple(self.orientation)
        length = hypot(*orientation)
        if (len(position), len(orientation)) != (3, 4):
            raise FamiliarDepthError("a pose has 3 numbers for its position and 4 for its rotation")
        if not (length > 0 and isfinite(length + sum(position))):
            raise FamiliarDepthError("a pose needs finite numbers, and a quaternion that is not 0")
        object.__setattr__(self, "position_m", position)
        object.__setattr__(self, "orientation", tuple(float(q) / length for q in orientation))

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "Pose":
        """From [R t], which is (3, 4) or (4, 4)."""
        return cls(matrix[:3, 3].tolist(), to_quaternion(matrix[:3, :3]))

    @cached_property
    def matrix(self) -> Floats:
        """(4, 4): [R t; 0 1]. It is read-only."""
        matrix = make_pose(from_quaternion(self.orientation), self.position_m)
        matrix.flags.writeable = False
        return matrix

    @property
    def rotation(self) -> Floats:
        """(3, 3): R."""
        return self.matrix[:3, :3]

    def __matmul__(self, other: "Pose") -> "Pose":
        return Pose.from_matrix(self.matrix @ other.matrix)

    def inverse(self) -> "Pose":
        """The parent frame in the child frame."""
        x, y, z, w = self.orientation
        return Pose((-self.matrix[:3, 3] @ self.rotation).tolist(), (-x, -y, -z, w))

    def apply(self, points_m: ArrayLike) -> Floats:
        """(..., 3): points of the child frame in the parent frame."""
        return np.asarray(points_m, float) @ self.rotation.T + self.matrix[:3, 3]
