"""Turns about one axis that leave an object looking the same."""

from dataclasses import dataclass
from math import atan2, tau

import numpy as np

from .pose import Pose, Vector
from .rotations import from_rotation_vector, make_pose


@dataclass(frozen=True)
class Symmetry:
    """A rotational symmetry, in the object's frame.

    Attributes:
        axis: A unit vector.
        order: How many turns within a full one look alike; 0 if every angle does, as for a can.
        centre_m: A point on the axis.
    """

    axis: Vector
    order: int
    centre_m: Vector = (0.0, 0.0, 0.0)

    def turn(self, angle_rad: float) -> Pose:
        """The object's frame after that turn about the axis, in the frame before it."""
        rotation = from_rotation_vector(np.multiply(self.axis, angle_rad))
        return Pose.from_matrix(make_pose(rotation, self.centre_m - rotation @ self.centre_m))

    def nearest(self, pose: Pose, reference: Pose) -> Pose:
        """Of all poses that look like `pose`, the one that is turned least from `reference`."""
        *vector, w = (pose.inverse() @ reference).orientation
        angle_rad = 2 * atan2(np.dot(vector, self.axis), w)
        if self.order:
            angle_rad = round(angle_rad * self.order / tau) * tau / self.order
        return pose @ self.turn(angle_rad)
