"""Steadying a track's orientation.

It is filtered in a frame that does not turn with the camera, so it can be smoothed without lagging
a robot that turns on the spot.
"""

from math import isfinite

import cv2
import numpy as np

from ..detection import Detection, Quaternion
from ..geometry.rotations import from_quaternion, from_rotation_vector, to_quaternion, turn_between
from ..support.arrays import Floats
from ..support.compiled import kernel
from .camera_motion import Viewpoint
from .kalman import ImmFilter, measure

FRESH_SHARE = 0.1
"""Of a frame's variance, the part that is independent of the last frame's."""
_ACCELERATIONS, _SHARES, _LASTS_S = (0.1, 1.0), (0.5, 0.5), 1.0
"""In rad/s within one second: of an object that turns steadily if at all, and of one in a hand."""
_FIRST_VARIANCES = [100.0] * 3 + [1.0] * 3
_LEAST_VARIANCE = 1e-12
_JUMP_GATE = 9.0
"""Squared deviations. Beyond it another of the poses that fit has taken over."""


class OrientationFilter:
    """Its state is a small turn from the last result, and the rate of turn."""

    def __init__(self) -> None:
        self._last: tuple[Floats, Viewpoint, ImmFilter] | None = None

    def update(self, found: Detection, viewpoint: Viewpoint) -> Quaternion:
        """The orientation after this frame. A jump is followed whole, since a rotation between
        two that fit does not fit."""
        if not (isfinite(found.angle_sd_rad) and 0 < sum(map(abs, found.orientation)) < np.inf):
            self._last = None
            return found.orientation
        seen = viewpoint.rotation @ from_quaternion(found.orientation)
        # A doubtful lean should count for little, but a symmetry's held turn is no noise.
        own = found.poses[0].covariance if found.symmetry and found.poses else found.covariance
        _, variances, axes = cv2.eigen(own[3:, 3:].copy())
        measurement = axes @ viewpoint.rotation.T, variances.ravel()
        rotation, before, imm = self._last or (seen, viewpoint, _new_filter())
        duration_s = viewpoint.time_s - before.time_s
        imm.mix(duration_s)
        camera_variance = viewpoint.rotation_variance - before.rotation_variance
        _predict(imm.means, imm.covariances, duration_s, camera_variance)
        turn = turn_between(rotation, seen)
        if not _correct(imm.means, imm.covariances, imm.weights, turn, *measurement):
            rotation, imm, turn = seen, _new_filter(), np.zeros(3)
            _correct(imm.means, imm.covariances, imm.weights, turn, *measurement)
        rotation = from_rotation_vector(turn) @ rotation
        self._last = rotation, viewpoint, imm
        return to_quaternion(viewpoint.rotation.T @ rotation)


def _new_filter() -> ImmFilter:
    return ImmFilter(_FIRST_VARIANCES, _SHARES, _LASTS_S)


@kernel
def _correct(
    means: Floats,
    covariances: Floats,
    weights: Floats,
    turn: Floats,
    axes: Floats,
    variances: Floats,
) -> bool:
    """Take in a measured `turn`, whose errors about the (3, 3) `axes` are independent, and replace
    it by the filtered one, which becomes the state's new 0. False if it is a jump."""
    rows, nowhere = np.zeros((len(means), 6)), np.zeros(6)
    for axis in range(3):
        value = 0.0
        for i in range(3):
            value += axes[axis, i] * turn[i]
            for model in range(len(means)):
                rows[model, i] = axes[axis, i]
        variance = max(FRESH_SHARE * variances[axis], _LEAST_VARIANCE)
        if not measure(means, covariances, weights, rows, value, variance, _JUMP_GATE, nowhere):
            return False
    for i in range(3):
        turn[i] = 0.0
        for model in range(len(means)):
            turn[i] += weights[model] * means[model, i]
        for model in range(len(means)):
            means[model, i] -= turn[i]
    return True


@kernel
def _predict(means: Floats, covariances: Floats, duration_s: float, camera_variance: float) -> None:
    """Go on at a steady rate, with white noise in its change and the error of the camera's turn."""
    for model in range(len(means)):
        covariance, noise = covariances[model], _ACCELERATIONS[model] ** 2 * duration_s
        for i in range(3):
            means[model, i] += means[model, i + 3] * duration_s
            for j in range(6):
                covariance[i, j] += covariance[i + 3, j] * duration_s
        for i in range(3):
            for j in range(6):
                covariance[j, i] += covariance[j, i + 3] * duration_s
            covariance[i, i] += noise * duration_s**2 / 3 + camera_variance
            covariance[i, i + 3] += noise * duration_s / 2
            covariance[i + 3, i] += noise * duration_s / 2
            covariance[i + 3, i + 3] += noise
