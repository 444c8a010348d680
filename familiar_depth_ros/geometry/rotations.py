"""Rotations and rigid poses.

A pose is the 4 × 4 matrix [R t; 0 1] that takes a point of an object's frame to R p + t in the
camera's. A quaternion is x, y, z, w, as in ROS. A rotation vector is the axis times the angle in
radians. The error of a rotation is the small turn e about the camera's axes in exp(e) R.
"""

from math import atan2, hypot, sqrt

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Floats

Quaternion = tuple[float, float, float, float]


def from_rotation_vector(vector: ArrayLike) -> Floats:
    """(3, 3), by Rodrigues' formula."""
    return cv2.Rodrigues(np.asarray(vector, float))[0]


def to_rotation_vector(rotation: Floats) -> Floats:
    """(3,), at most π long."""
    x, y, z, w = to_quaternion(rotation)
    sine = hypot(x, y, z)
    scale = 2 * atan2(sine, w) / sine if sine else 0.0
    return np.array([x * scale, y * scale, z * scale])


def from_quaternion(quaternion: ArrayLike) -> Floats:
    """(3, 3), from a quaternion of any length but 0."""
    x, y, z, w = np.asarray(quaternion, float).tolist()
    rows = [
        [w * w + x * x - y * y - z * z, 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), w * w - x * x + y * y - z * z, 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), w * w - x * x - y * y + z * z],
    ]
    return np.array(rows) / (x * x + y * y + z * z + w * w)


def to_quaternion(rotation: Floats) -> Quaternion:
    """The one with w ≥ 0, by Shepperd's method. SciPy's takes longer than a whole pose may."""
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    # The rows of 4 q qᵀ. Each is a multiple of q, and the longest is the most exact.
    rows = (
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    )
    diagonal = [rows[0][0], rows[1][1], rows[2][2], rows[3][3]]
    x, y, z, w = rows[diagonal.index(max(diagonal))]
    scale = (1 if w >= 0 else -1) / sqrt(x * x + y * y + z * z + w * w)
    return x * scale, y * scale, z * scale, w * scale


def turn_between(first: Floats, second: Floats) -> Floats:
    """(3,): the rotation vector e for which exp(e) `first` = `second`."""
    return to_rotation_vector(second @ first.T)


def make_pose(rotation: Floats, position: ArrayLike) -> Floats:
    """(4, 4)."""
    pose = np.zeros((4, 4))
    pose[:3, :3], pose[:3, 3], pose[3, 3] = rotation, position, 1
    return pose


def facing(ray: ArrayLike) -> Floats:
    """(3, 3): the least turn that takes the optical axis to the ray (x/z, y/z)."""
    x, y = np.asarray(ray, float).tolist()
    z = 1 / sqrt(1 + x * x + y * y)
    x, y, k = x * z, y * z, 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])
