"""Steadying a track's orientation.

It is filtered as seen along the ray to the object. A camera that pans or tilts does not change
that, so it can be smoothed without lagging a robot that turns on the spot.
"""

from math import isfinite

import numpy as np

from ..detection import Detection, Quaternion
from ..geometry.rotations import (
    facing,
    from_quaternion,
    from_rotation_vector,
    to_quaternion,
    turn_between,
)
from ..support.arrays import Floats
from .kalman import Axis

FRESH_SHARE = 0.1
"""Of a frame's variance, the part that is independent of the last frame's."""
_ACCELERATIONS = 0.5, 0.5, 1.0
"""In rad/s within one second: across the ray, and about it, where the camera's roll adds."""
_FIRST_RATE_VARIANCE = 1.0
_LEAST_VARIANCE = 1e-12


class OrientationFilter:
    """A filter for each of three small turns, which are folded into a rotation after each frame."""

    def __init__(self) -> None:
        self._rotation: Floats | None = None
        self._axes: list[Axis] = []

    def update(self, found: Detection, ray: tuple[float, ...], elapsed_s: float) -> Quaternion:
        """The orientation after this frame, in which the object lies along `ray` (x/z, y/z)."""
        if not (isfinite(found.angle_sd_rad) and 0 < np.abs(found.orientation).sum() < np.inf):
            self._rotation = None
            return found.orientation
        towards = facing(ray)
        seen = towards.T @ from_quaternion(found.orientation)
        spread = FRESH_SHARE * (towards.T @ found.covariance[3:, 3:] @ towards).diagonal()
        variances = np.maximum(spread, _LEAST_VARIANCE).tolist()
        if self._rotation is None:
            self._rotation = seen
            self._axes = [Axis(0.0, variance, _FIRST_RATE_VARIANCE) for variance in variances]
            return found.orientation
        turns = turn_between(self._rotation, seen).tolist()
        for axis, turn, variance, acceleration in zip(
            self._axes, turns, variances, _ACCELERATIONS, strict=True
        ):
            axis.value = 0.0
            axis.predict(elapsed_s, acceleration)
            axis.follow(turn, variance)
        self._rotation = from_rotation_vector([a.value for a in self._axes]) @ self._rotation
        return to_quaternion(towards @ self._rotation)
