"""From single frames' detections to a track's pose, velocity and time to collision.

The filtered coordinates are the ray x/z and y/z, the log depth, and the orientation as seen along
the ray. In these, a camera's errors are nearly independent, a jolt of the camera moves only the
ray, and the closing rate v_z / z needs no unit of length. Noise is relative, so that one set of
constants serves a desk and a motorway.

Most of a frame's error stays from frame to frame: an object's true size, a template's slant, the
calibration. Only the rest is filtered, and the covariance that is reported is never less than the
best single frame's.
"""

from math import exp, hypot, inf, isfinite, log, nan, sqrt
from typing import Any, NamedTuple

from ..detection import Detection
from .collision import time_to_collision_s
from .kalman import Axis
from .orientation import FRESH_SHARE, OrientationFilter
from .readings import BOX_JITTER, Reading, View, covariance_along_ray, read


class Agility(NamedTuple):
    """By how much rates change within one second: in depths a second, and the camera's in rad/s."""

    acceleration: float
    turning: float


# A pose is exact enough to show every jolt of a hand-held camera, and a box is not.
_POSED, _BOXED = Agility(0.3, 1.0), Agility(0.04, 0.05)
_FIRST_RATE_VARIANCE = 1.0
"""Before the second frame, an object may move by its own depth in a second."""
_UNKNOWN_VARIANCE = 1e4
_LEAST_RECESSION = 0.2
"""Keeps a prediction in front of the camera."""
_SCALE_DRIFT = 0.01
"""The relative error that following the growth alone adds to the depth within one second."""
_GROWTH_BIAS = 0.25
"""The share by which the growth may be off throughout, from an object's relief and background."""

_POSE_JITTER = 0.003
"""Of a fitted object's middle, as a share of its size."""
_CUT_VARIANCE = 0.05
"""Relative, in the depth of a box that shows only a part of its object."""
_POOR_FRAME_FACTOR = 2.0
"""What a frame's variance has beyond the best frame's is a bias, and recurs in the next ones."""
_HIDDEN_FROM = 2 * BOX_JITTER
"""A box that is so much smaller than its pixels say is taken to be partly hidden."""
_BIAS_LASTS_S = 1.0
"""Where pixels give the growth, this long a run of boxes counts as one measurement of the size."""
_USUAL_LASTS_S = 5.0
"""A pose that stays poor for so long, as when its object has receded, is as good as they get."""


class Estimate:
    """One track's filters.

    A pose is measured afresh in each frame, and is only steadied. A box's depth is carried by the
    growth of its pixels, and the familiar size of its best frames settles the factor that is left.
    """

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Let the next frame be the first."""
        self._kind: tuple[str, str] | None = None

    def update(
        self, found: Detection, view: View, elapsed_s: float, is_posed: bool, is_timed: bool
    ) -> dict[str, Any]:
        """Take in a frame; the fields of its detection that the track knows better."""
        reading = read(found, view, is_posed)
        jitter = _POSE_JITTER if is_posed else BOX_JITTER
        ray_variances = (jitter * view.width) ** 2, (jitter * view.height) ** 2
        is_first = reading.kind != self._kind
        if is_first:
            self._begin(reading, ray_variances)
        else:
            self._predict(elapsed_s, _POSED if is_posed else _BOXED, view.has_pixels)
            self._x.follow(reading.x, ray_variances[0])
            self._y.follow(reading.y, ray_variances[1])
            if isfinite(view.rate):
                self._depth.measure_rate(view.rate, view.rate_variance)
        if is_posed:
            self._weigh_pose(reading, elapsed_s, isfinite(view.rate))
            variance = reading.variance
        else:
            variance = self._weigh_box(reading, elapsed_s, view.has_pixels)

        # It is moved along this frame's ray only, so that its bearing never lags.
        scale = exp(self._depth.value - reading.log_depth)
        x, y, z = found.position_m
        fields = {
            "position_m": (x * scale, y * scale, z * scale),
            "relative_depth": found.relative_depth * scale,
        }
        if is_posed:
            fields["orientation"] = self._orientation.update(found, reading[:2], elapsed_s)
        elif reading.kind[0] == "m":
            fields |= covariance_along_ray(found, z * scale, variance)
        if is_timed and not is_first:
            fields |= self._speeds(found, variance)
        return fields

    def _begin(self, reading: Reading, ray_variances: tuple[float, float]) -> None:
        self._kind, self._orientation = reading.kind, OrientationFilter()
        self._x = Axis(reading.x, ray_variances[0], _FIRST_RATE_VARIANCE)
        self._y = Axis(reading.y, ray_variances[1], _FIRST_RATE_VARIANCE)
        self._depth = Axis(reading.log_depth, _UNKNOWN_VARIANCE, _FIRST_RATE_VARIANCE)
        self._best_variance = self._best_penalty = inf
        self._disagreement = 0.0

    def _predict(self, elapsed_s: float, agility: Agility, has_pixels: bool) -> None:
        depth, off_axis = self._depth, hypot(self._x.value, self._y.value)
        log_depth, recession = depth.value, max(1 + depth.rate * elapsed_s, _LEAST_RECESSION)
        for axis in self._x, self._y:
            axis.predict(elapsed_s, hypot(*agility), recession)
        # A turn of the camera changes the depth of what is off its axis.
        depth.predict(elapsed_s, hypot(agility.acceleration, agility.turning * off_axis), recession)
        depth.value, depth.rate = log_depth + log(recession), depth.rate * recession
        if has_pixels:
            depth.variance += (_SCALE_DRIFT**2 + (_GROWTH_BIAS * depth.rate) ** 2) * elapsed_s

    def _weigh_pose(self, reading: Reading, elapsed_s: float, has_rate: bool) -> None:
        """Take in a pose's depth. While the fit is poor, as under glare, the pixels carry it."""
        usual = min(self._best_variance, reading.variance)
        excess = reading.variance - usual
        self._best_variance = usual + min(elapsed_s / _USUAL_LASTS_S, 1) * excess
        bias = max(excess - _SCALE_DRIFT**2, 0.0) * has_rate
        noise = FRESH_SHARE * reading.variance + bias * _frames_of_bias(elapsed_s)
        self._depth.follow(reading.log_depth, noise)

    def _weigh_box(self, reading: Reading, elapsed_s: float, has_pixels: bool) -> float:
        """Take in a familiar size, by how its frame compares with the best one so far.

        Returns the relative variance of the track's depth.
        """
        penalty = reading.variance + _CUT_VARIANCE * (1 - reading.whole)
        if penalty < self._best_penalty:
            if isfinite(self._best_penalty):  # The old scale was worse than it seemed.
                self._depth.variance += _POOR_FRAME_FACTOR * (self._best_penalty - penalty)
            self._best_penalty, self._best_variance = penalty, reading.variance
        noise = max(FRESH_SHARE * self._best_penalty, BOX_JITTER**2)
        if has_pixels:
            noise += _POOR_FRAME_FACTOR * (penalty - self._best_penalty)
            noise += max(reading.log_depth - self._depth.value - _HIDDEN_FROM, 0.0) ** 2
            noise *= _frames_of_bias(elapsed_s)
        else:
            noise += penalty - self._best_penalty
        self._depth.approach(reading.log_depth, noise)
        difference = (reading.log_depth - self._depth.value) * reading.whole
        self._disagreement += min(elapsed_s / _BIAS_LASTS_S, 1) * (difference - self._disagreement)
        unsettled = min(self._depth.variance, reading.variance)
        return max(self._best_variance + self._disagreement**2, unsettled)

    def _speeds(self, found: Detection, scale_variance: float) -> dict[str, Any]:
        """From v_x = z (d(x/z)/dt + x/z · v_z/z). The error of scale cancels in the time."""
        x, y, depth = self._x, self._y, self._depth
        rates = x.rate + x.value * depth.rate, y.rate + y.value * depth.rate, depth.rate
        variances = (
            x.rate_variance + x.value**2 * depth.rate_variance,
            y.rate_variance + y.value**2 * depth.rate_variance,
            depth.rate_variance,
        )
        # A speed is unknown along an axis on which the position is.
        units = [exp(depth.value) if isfinite(each) else nan for each in found.position_m]
        return {
            "velocity_mps": tuple([unit * rate for unit, rate in zip(units, rates, strict=True)]),
            "velocity_sd_mps": tuple(
                [
                    unit * sqrt(variance + rate**2 * scale_variance)
                    for unit, rate, variance in zip(units, rates, variances, strict=True)
                ]
            ),
            "ttc_s": time_to_collision_s(1.0, depth.rate, sqrt(depth.rate_variance)),
        }


def _frames_of_bias(elapsed_s: float) -> float:
    """How many frames share one error, and so count as one."""
    return _BIAS_LASTS_S / min(max(elapsed_s, _BIAS_LASTS_S / 30), _BIAS_LASTS_S)
