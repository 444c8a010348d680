"""From the warp that fits a view to the poses at which a solid's fit starts.

Poses are (3, 4), of the solid's centre in the real camera's frame.
"""

from typing import NamedTuple

import numpy as np

from ...geometry.camera import Camera
from ...geometry.rotations import facing, from_rotation_vector
from ...objects import Template
from ...support.arrays import Floats

_CROSS = np.array([1, 1j, -1, -1j])
"""Four points around a view's middle, as complex numbers, at which a warp is measured."""
_ARM = 0.5
"""Their distance from it, in radii."""
_MIN_TILT_RAD = np.radians(30)
"""The fit finds a smaller one by itself."""
_FACE_DEPTH = 0.45
"""How far a carton's side is in front of its centre, in radii."""


class ReferenceView(NamedTuple):
    """How a view saw the solid.

    Attributes:
        rotation: (3, 3): of the object, for a camera that is aimed at its centre.
        cross_px: (3, 4): the `_CROSS` in the view's pixels, homogeneous.
    """

    rotation: Floats
    distance_m: float
    radius_m: float
    cross_px: Floats

    @classmethod
    def of(cls, view: Template, centre_m: Floats, radius_m: float) -> "ReferenceView | None":
        """None for a template without a pose."""
        matrix = view.camera_matrix
        if view.pose is None or matrix is None:
            return None
        centre = view.pose[:3, :3] @ centre_m + view.pose[:3, 3]
        distance, aim = float(np.linalg.norm(centre)), facing(centre[:2] / centre[2])
        cross = _CROSS * (_ARM * radius_m / distance)
        cross_px = matrix @ aim @ [cross.real, cross.imag, np.ones(4)]
        return cls(aim.T @ view.pose[:3, :3], distance, radius_m, cross_px)


class Start:
    """A view under a (3, 3) warp from its pixels to the frame's.

    Near the middle the warp takes z to a z + b z*, which is a zoom and roll, and a squeeze.
    """

    def __init__(self, reference: ReferenceView, warp: Floats, camera: Camera) -> None:
        moved = warp @ reference.cross_px
        rays = camera.rays((moved[:2] / moved[2]).T)
        self._reference, self._aim = reference, facing(rays.sum(0) / 4)
        seen = (rays @ self._aim[:2] + self._aim[2]).tolist()
        right, down, left, up = (complex(x, y) / z for x, y, z in seen)
        scale = reference.distance_m / (4 * _ARM * reference.radius_m)
        self._a = scale * (right - left - 1j * (down - up))
        self._b = scale * (right - left + 1j * (down - up))
        self._rolled = from_rotation_vector((0, 0, np.angle(self._a))) @ reference.rotation

    @property
    def usable(self) -> bool:
        """Not if the warp mirrors, has collapsed, or leaves the lens's field."""
        return abs(self._a) > abs(self._b)

    def upright(self) -> Floats:
        """The view's own pose, shifted, zoomed and rolled."""
        distance = self._reference.distance_m / abs(self._a)
        return np.column_stack([self._aim @ self._rolled, self._aim[:, 2] * distance])

    def tilted(self) -> list[Floats]:
        """The two poses in which a flat side would be so squeezed; none if it hardly is."""
        longest = abs(self._a) + abs(self._b)
        tilt = np.arccos((abs(self._a) - abs(self._b)) / longest)
        if tilt < _MIN_TILT_RAD:
            return []
        bearing = (np.angle(self._a) + np.angle(self._b)) / 2
        axis, poses = np.array([np.cos(bearing), np.sin(bearing), 0]), []
        depth_m = _FACE_DEPTH * self._reference.radius_m
        for turn in map(from_rotation_vector, (tilt * axis, -tilt * axis)):
            face = 0, 0, (self._reference.distance_m - depth_m) / longest
            poses.append(
                self._aim @ np.column_stack([turn @ self._rolled, face + depth_m * turn[:, 2]])
            )
        return poses


def other_lean(pose: Floats, plane: Floats) -> Floats:
    """The (3, 4) pose in which a plane, given as a point and a normal, looks almost the same.

    Its normal is mirrored in the line of sight (Collins and Bartoli, 2014).
    """
    arm, normal = plane.reshape(2, 3) @ pose[:, :3].T
    to_camera = -(arm + pose[:, 3])
    axis = np.cross(normal, to_camera)
    sine = np.linalg.norm(axis) + 1e-12
    turn = from_rotation_vector(axis * (2 * np.arctan2(sine, normal @ to_camera) / sine))
    return np.column_stack([turn @ pose[:, :3], pose[:, 3] + arm - turn @ arm])
