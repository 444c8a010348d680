"""What both kinds of residual need: projection and the normal equations.

A pose here is (3, 4), of the solid's centre in a close-up's optical frame. A step is a shift and a
small turn about the camera's axes through that centre. Pixels are counted by their centres.
"""

import numpy as np

from ...support.arrays import Floats
from ...support.compiled import inlined
from ...support.least_squares import add_equations

FOREGROUND = 3
"""The plane of a picture, after the opponent colours, that holds the foreground posterior.
It is -1 where the frame has no pixel."""


@inlined
def rotated(pose: Floats, x: float, y: float, z: float) -> tuple[float, float, float]:
    return (
        pose[0, 0] * x + pose[0, 1] * y + pose[0, 2] * z,
        pose[1, 0] * x + pose[1, 1] * y + pose[1, 2] * z,
        pose[2, 0] * x + pose[2, 1] * y + pose[2, 2] * z,
    )


@inlined
def eye(pose: Floats) -> tuple[float, float, float]:
    """The camera's place in the solid's frame."""
    x, y, z = -pose[0, 3], -pose[1, 3], -pose[2, 3]
    return rotated(pose.T, x, y, z)


@inlined
def pixel(
    pose: Floats, focal_px: float, side_px: int, x: float, y: float, z: float
) -> tuple[float, float]:
    """Of a point that has been `rotated`."""
    zoom, middle = focal_px / (z + pose[2, 3]), (side_px - 1) / 2
    return (x + pose[0, 3]) * zoom + middle, (y + pose[1, 3]) * zoom + middle


@inlined
def add_residuals(
    system: Floats, terms: Floats, weights: Floats, pose: Floats, focal_px: float
) -> None:
    """Add n residuals with these (n,) weights to the (7, 7) `system`.

    The first n columns of `terms` hold for each the `rotated` point, its slopes across and down
    the picture, and its value. Its first seven rows are overwritten.
    """
    focal = np.float32(focal_px)
    tx, ty, tz = np.float32(pose[0, 3]), np.float32(pose[1, 3]), np.float32(pose[2, 3])
    for k in range(len(weights)):
        x, y, z = terms[0, k], terms[1, k], terms[2, k]
        nearness = np.float32(1) / (z + tz)
        a, b = terms[3, k] * focal * nearness, terms[4, k] * focal * nearness
        c = -(a * (x + tx) + b * (y + ty)) * nearness
        terms[0, k], terms[1, k], terms[2, k], terms[6, k] = a, b, c, terms[5, k]
        terms[3, k], terms[4, k], terms[5, k] = y * c - z * b, z * a - x * c, x * b - y * a
    add_equations(system, terms, weights)
