"""Steadying a track's orientation.

It is filtered in a frame that does not turn with the camera, so it can be smoothed without lagging
a robot that turns on the spot.
"""

from math import copysign, hypot, inf, isfinite, sqrt

import numpy as np

from ..detection import Detection, Quaternion, Vector
from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
from .camera_motion import Viewpoint
from .kalman import ImmFilter, measure, mix

FRESH_SHARE = 0.1
"""Of a frame's variance, the part that is independent of the last frame's."""
_ACCELERATIONS, _SHARES, _LASTS_S = (0.1, 1.0), (0.5, 0.5), 1.0
"""In rad/s within one second: of an object that turns steadily if at all, and of one in a hand."""
_FIRST_VARIANCES = [100.0] * 3 + [1.0] * 3
_LEAST_VARIANCE = 1e-12
_UNCORRELATED = tuple(np.eye(6).ravel().tolist())
_JUMP_GATE = 9.0
"""Squared deviations. Beyond it another of the poses that fit has taken over."""


class OrientationFilter:
    """Its state is a small turn from the last result, and the rate of turn.

    A turn is twice its quaternion's x, y and z, which is nearly its rotation vector.
    """

    def __init__(self) -> None:
        self._last: tuple[Quaternion, Viewpoint, ImmFilter] | None = None

    def update(self, found: Detection, viewpoint: Viewpoint) -> Quaternion:
        """The orientation after this frame. A jump is followed whole, since a rotation between
        two that fit does not fit."""
        if not (isfinite(found.angle_sd_rad) and 0 < hypot(*found.orientation) < inf):
            self._last = None
            return found.orientation
        if found.symmetry and found.poses:
            # A doubtful lean should count for little, but a symmetry's held turn is no noise.
            found = found.with_covariance(found.poses[0].covariance)
        seen = _product(viewpoint.orientation, found.orientation)
        last, before, imm = self._last or (
            seen,
            viewpoint,
            ImmFilter.start(_FIRST_VARIANCES, _SHARES),
        )
        x, y, z, _ = _product(seen, _inverse(last))
        own, turn = found.correlations or _UNCORRELATED, (2 * x, 2 * y, 2 * z)
        measured = *own[21:24], *own[27:30], *own[33:], *found.orientation_sd_rad, *turn
        is_expected, (x, y, z) = _update(
            *imm,
            np.array(measured, float),
            viewpoint.rotation,
            viewpoint.time_s - before.time_s,
            viewpoint.rotation_variance - before.rotation_variance,
        )
        if self._last and not is_expected:
            self._last = None
            return self.update(found, viewpoint)
        last = _product((x, y, z, sqrt(max(4 - x * x - y * y - z * z, 0.0))), last)
        self._last = last, viewpoint, imm
        return _product(_inverse(viewpoint.orientation), last)


def _product(first: Quaternion, second: Quaternion) -> Quaternion:
    """Of unit length, and with w ≥ 0. Plain numbers are quicker than such small matrices."""
    (a, b, c, d), (e, f, g, h) = first, second
    x, y = d * e + a * h + b * g - c * f, d * f + b * h + c * e - a * g
    z, w = d * g + c * h + a * f - b * e, d * h - a * e - b * f - c * g
    length = copysign(hypot(x, y, z, w), w)
    return x / length, y / length, z / length, w / length


def _inverse(quaternion: Quaternion) -> Quaternion:
    x, y, z, w = quaternion
    return -x, -y, -z, w


@kernel
def _update(
    means: Floats,
    covariances: Floats,
    weights: Floats,
    measured: Floats,
    camera_rotation: Floats,
    duration_s: float,
    camera_variance: float,
) -> tuple[bool, Vector]:
    """Take in a measured turn. Returns False if it is a jump; and the filtered turn, which
    becomes the state's new 0.

    Args:
        measured: (15,): the correlations and the deviations about the camera's axes, and the turn.
    """
    mix(means, covariances, weights, np.array(_SHARES), duration_s / _LASTS_S)
    _predict(means, covariances, duration_s, camera_variance)
    correlations, sds, turn = measured, measured[9:], measured[12:]
    # Elimination in the errors' covariance gives three axes whose errors are independent.
    noise_and_axes, rows, nowhere = np.empty((3, 6)), np.zeros((len(means), 6)), np.zeros(6)
    for i in range(3):
        for j in range(3):
            noise_and_axes[i, j] = FRESH_SHARE * sds[i] * sds[j] * correlations[3 * i + j]
            noise_and_axes[i, 3 + j] = camera_rotation[j, i]
    for axis, own in enumerate(noise_and_axes):
        value, variance = 0.0, max(own[axis], _LEAST_VARIANCE)
        for later in range(axis + 1, 3):
            share = noise_and_axes[later, axis] / variance
            for j in range(6):
                noise_and_axes[later, j] -= share * own[j]
        for i in range(3):
            value += own[3 + i] * turn[i]
            for model in range(len(means)):
                rows[model, i] = own[3 + i]
        if not measure(means, covariances, weights, rows, value, variance, _JUMP_GATE, nowhere):
            return False, (0.0, 0.0, 0.0)
    mean = np.zeros(3)
    for i in range(3):
        for model in range(len(means)):
            mean[i] += weights[model] * means[model, i]
        for model in range(len(means)):
            means[model, i] -= mean[i]
    return True, (mean[0], mean[1], mean[2])


@inlined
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
