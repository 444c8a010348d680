"""Steadying a track's orientation.

It is filtered in a frame that does not turn with the camera, so it can be smoothed without lagging
a robot that turns on the spot.
"""

from math import isfinite

import numpy as np

from ..detection import Detection, Quaternion
from ..geometry.rotations import from_quaternion, from_rotation_vector, to_quaternion, turn_between
from ..support.arrays import Floats
from ..support.compiled import kernel
from .camera_motion import Viewpoint
from .kalman import ImmFilter

FRESH_SHARE = 0.1
"""Of a frame's variance, the part that is independent of the last frame's."""
_ACCELERATIONS, _SHARES, _LASTS_S = (0.1, 1.0), (0.5, 0.5), 1.0
"""In rad/s within one second: of an object that turns steadily if at all, and of one in a hand."""
_FIRST_VARIANCES = [100.0] * 3 + [1.0] * 3
_LEAST_VARIANCE = 1e-12
_JUMP_GATE = 9.0
"""Squared deviations. Beyond it another of the poses that fit has taken over."""
_NOWHERE = np.zeros(6)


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
        camera_axes = viewpoint.rotation
        seen = camera_axes @ from_quaternion(found.orientation)
        variances, axes = np.linalg.eigh(found.covariance[3:, 3:])
        variances = np.maximum(FRESH_SHARE * variances, _LEAST_VARIANCE)
        rows = np.zeros((3, len(_SHARES), 6))
        rows[..., :3] = (camera_axes @ axes).T[:, None]
        rotation, imm = self._predicted(viewpoint) or (seen, _new_filter())
        turns, (mean, covariance) = rows[:, 0, :3] @ turn_between(rotation, seen), imm.moments()
        spreads = (rows[:, 0] @ covariance * rows[:, 0]).sum(1) + variances
        if ((turns - rows[:, 0] @ mean) ** 2 > _JUMP_GATE * spreads).any():
            rotation, imm, turns = seen, _new_filter(), np.zeros(3)
        for row, turn, variance in zip(rows, turns.tolist(), variances.tolist(), strict=True):
            imm.measure(row, turn, variance, _JUMP_GATE, _NOWHERE)
        turn = imm.weights @ imm.means[:, :3]
        imm.means[:, :3] -= turn
        rotation = from_rotation_vector(turn) @ rotation
        self._last = rotation, viewpoint, imm
        return to_quaternion(camera_axes.T @ rotation)

    def _predicted(self, viewpoint: Viewpoint) -> tuple[Floats, ImmFilter] | None:
        if self._last is None:
            return None
        rotation, before, imm = self._last
        duration_s = viewpoint.time_s - before.time_s
        imm.mix(duration_s)
        _predict(
            imm.means,
            imm.covariances,
            duration_s,
            viewpoint.rotation_variance - before.rotation_variance,
        )
        return rotation, imm


def _new_filter() -> ImmFilter:
    return ImmFilter(_FIRST_VARIANCES, _SHARES, _LASTS_S)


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
