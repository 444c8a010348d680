"""The filter of one object's position and velocity.

Its coordinates suit a camera (Aidala and Hammel, 1983): the ray x/z and y/z, the log depth, and the
velocity over the depth, all along the camera's newest axes. In them a frame's errors are nearly
independent, the time to collision needs no unit of length, and one set of constants serves a desk
and a motorway. Two more states are nuisances: the log depth at which the object's pixels have
their first size, and the error of the frame's stamp.
"""

from math import exp, hypot, inf
from typing import NamedTuple

import numpy as np

from ..geometry.pose import Vector
from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
from .camera_motion import ODOMETRY_SHARE, POSE_DELAY_SD_S, Viewpoint
from .clock import Step
from .kalman import ImmFilter, add_outer, measure, mix, mixture, propagate
from .measurements import BOX_JITTER, Measurement

_X, _Y, _DEPTH, _VX, _VY, _VZ, _REFERENCE, _STAMP = range(8)

_NO_TRANSLATION = np.zeros(3)

UNKNOWN_VARIANCE = 100.0
_FIRST_RATE_VARIANCE = 1.0
"""Before the second frame, an object may move by its own depth in a second."""
_LEAST_RECESSION = 0.2
"""Keeps a prediction in front of the camera."""
_JUMP_GATE = 9.0
"""Squared deviations. An exact measurement beyond it shows a jump, as when another template or a
plane's other pose takes over."""
_OUTLIER_GATE = 4.0
"""Squared deviations. A rough measurement beyond it loses weight."""
_HIDDEN_FROM = 2 * BOX_JITTER
"""A box that is so much smaller than its pixels say is taken to be partly hidden."""
ERROR_LASTS_S = 1.0
"""An error that changes slowly, such as a bias of the growth, is a random walk on this scale."""


class Dynamics(NamedTuple):
    """How objects move. Each tuple has one entry for each model.

    Attributes:
        accelerations: The change of the velocity within a second, in depths a second. 0 means
            that the object stands still.
        turning: Likewise for a turn of the camera that has gone unmeasured, in rad/s.
        shares: The probabilities with which an object draws a model, about every `lasts_s`.
        in_world: Whether the velocity is in the fixed frame, or else relative to the camera.
    """

    accelerations: tuple[float, ...]
    turning: float
    shares: tuple[float, ...]
    lasts_s: float
    in_world: bool


RELATIVE = Dynamics((0.06, 0.5), 0.05, (0.9, 0.1), 1.0, in_world=False)
"""Steady, as a car or a docking robot is, or manoeuvring, as a hand-held camera does."""
IN_WORLD = Dynamics((0.0, 0.03, 0.5), 0.0, (0.4, 0.5, 0.1), 1.0, in_world=True)
"""Still, steady or manoeuvring. A larger share of the first would hide slow objects."""


class Noise(NamedTuple):
    """The variances that go with one frame's measurement.

    Attributes:
        scale: Of a change of the log depth without any growth of the object's pixels.
        slip: Of a change of the measured log growth without any approach.
        ray: Of x/z and of y/z.
        depth: Of the log depth.
        hidden: A factor on the square of what the box lacks of its pixels' size, added to `depth`.
    """

    scale: float
    slip: float
    ray: tuple[float, float]
    depth: float
    hidden: float


class MotionFilter:
    """Call `update` for each frame.

    Attributes:
        viewpoint: The camera's, in the last frame.
        log_depth: At the moment when the picture was taken, whatever its stamp says.
        depth_variance: Of that.
        rates: The velocity, in depths a second.
        rate_covariance: (3, 3). A slow object cannot be told from a still one, so this is always
            what holds if the object moves.
    """

    def __init__(self, dynamics: Dynamics, viewpoint: Viewpoint, seen: Measurement) -> None:
        """Begin in a frame that shows the object there, which is still to be given to `update`."""
        self.viewpoint, self._dynamics = viewpoint, dynamics
        variances = [UNKNOWN_VARIANCE] * 3 + [_FIRST_RATE_VARIANCE] * 3 + [UNKNOWN_VARIANCE, 0.0]
        self._filter = ImmFilter.start(variances, dynamics.shares)
        self._filter.means[:] = *seen.ray, seen.log_depth, 0, 0, 0, seen.log_depth, 0
        self._models = np.array([dynamics.accelerations, dynamics.shares])
        self.log_depth, self.depth_variance = seen.log_depth, UNKNOWN_VARIANCE
        self.rates: Vector = 0.0, 0.0, 0.0
        self.rate_covariance = np.zeros((3, 3))

    @property
    def stillness(self) -> float:
        """The probability that the object stands still in the fixed frame."""
        return float(self._filter.weights[0]) if self._dynamics.in_world else 0.0

    def update(
        self, seen: Measurement, noise: Noise, now: Viewpoint, step: Step, size_variance: float
    ) -> None:
        """Go on to the frame of `now`, through the camera's motion and its error, and take it in.

        Args:
            size_variance: Relative, of the object's size. In the fixed frame it adds to the
                odometry's error, as both make a still object seem to move with the camera.
        """
        dynamics, before, self.viewpoint = self._dynamics, self.viewpoint, now
        duration_s, translation_m, depth_drift = now.time_s - before.time_s, _NO_TRANSLATION, 0.0
        pose_jitter, stamp_sd_s = now.turn_rate_rad_s, step.stamp_sd_s
        if dynamics.in_world:
            flow = now.speed_mps * exp(-self._filter.means[0, _DEPTH])
            depth_drift = (
                (ODOMETRY_SHARE**2 + size_variance) * flow * flow * duration_s * ERROR_LASTS_S
            )
            translation_m, pose_jitter = now.translation_from(before), pose_jitter + flow
        ray_drift = now.rotation_variance - before.rotation_variance
        _predict(
            *self._filter, self._models, before.rotation, now.rotation, translation_m, duration_s,
            duration_s / dynamics.lasts_s, dynamics.turning, ray_drift, depth_drift, noise.scale,
            noise.slip, stamp_sd_s * stamp_sd_s,
        )  # fmt: skip
        (x, y), pose_sd = seen.ray, pose_jitter * hypot(POSE_DELAY_SD_S, stamp_sd_s)
        pose_variance = pose_sd * pose_sd  # A power would raise for an absurd pose.
        log_growth, variance, _ = seen.growth or (0.0, inf, 0.0)
        self.log_depth, self.depth_variance, self.rates = _correct(
            *self._filter,
            (x, y, -log_growth, seen.log_depth),
            (noise.ray[0] + pose_variance, noise.ray[1] + pose_variance, variance, noise.depth),
            noise.hidden,
            seen.posed_name is not None,
            not step.is_queued,  # A queue that empties looks like a manoeuvre.
            dynamics.in_world,
            self.rate_covariance,
        )


@kernel
def _predict(
    means: Floats,
    covariances: Floats,
    weights: Floats,
    models: Floats,
    rotation_before: Floats,
    rotation_now: Floats,
    translation_m: Floats,
    duration_s: float,
    draws: float,
    turning: float,
    ray_drift: float,
    depth_drift: float,
    scale_variance: float,
    slip_variance: float,
    stamp_variance: float,
) -> None:
    """Move each model's Gaussian. `models` is (2, m): their accelerations and their shares."""
    mix(means, covariances, weights, models[1], draws)
    rotation, change = np.zeros((3, 3)), np.empty(8)
    for i in range(27):
        row, column, inner = i // 9, i // 3 % 3, i % 3
        rotation[row, column] += rotation_now[inner, row] * rotation_before[inner, column]
    for model in range(len(means)):
        state, covariance, acceleration = means[model], covariances[model], models[0, model]
        _add_scale_noise(covariance, scale_variance)
        covariance[_REFERENCE, _REFERENCE] += slip_variance
        propagate(
            covariance, transition(state, rotation, translation_m, duration_s, acceleration > 0)
        )
        x, y = state[_X], state[_Y]
        for along, sd in (
            ((1.0, 0.0, 0.0), acceleration),
            ((0.0, 1.0, 0.0), acceleration),
            ((0.0, 0.0, 1.0), acceleration),
            # A turn of the camera also changes the depth of what is off its axis.
            ((1.0, 0.0, -x), turning),
            ((0.0, 1.0, -y), turning),
        ):
            _add_acceleration(covariance, state, along, sd, duration_s, change)
        _add_scale_noise(covariance, ray_drift * (x * x + y * y))
        for index in _X, _Y, _DEPTH, _REFERENCE:
            covariance[index, index] += depth_drift + ray_drift * (index < _DEPTH)
        covariance[_STAMP, _STAMP] = stamp_variance


@inlined
def _add_scale_noise(covariance: Floats, variance: float) -> None:
    for i in _DEPTH, _REFERENCE:
        covariance[i, _DEPTH] += variance
        covariance[i, _REFERENCE] += variance


@kernel
def _correct(
    means: Floats,
    covariances: Floats,
    weights: Floats,
    values: tuple[float, float, float, float],
    variances: tuple[float, float, float, float],
    hidden: float,
    is_exact: bool,
    is_weighing: bool,
    has_still: bool,
    rate_covariance: Floats,
) -> tuple[float, float, Vector]:
    """Take in x/z, y/z, minus the log growth, and the log depth. Returns `MotionFilter`'s results.

    A far ray or exact depth is a jump, which is followed at once and not taken for speed. A far
    growth is a slip, and a far rough depth an outlier.
    """
    rows, jumps, first = np.zeros((4, len(means), 8)), np.zeros((4, 8)), int(has_still)
    for model, state in enumerate(means):
        rows[0, model, _X], rows[0, model, _STAMP] = 1, state[_VX] - state[_X] * state[_VZ]
        rows[1, model, _Y], rows[1, model, _STAMP] = 1, state[_VY] - state[_Y] * state[_VZ]
        rows[2, model, _DEPTH], rows[2, model, _STAMP] = 1, state[_VZ]
        rows[3, model, _DEPTH], rows[3, model, _STAMP] = 1, state[_VZ]
        rows[2, model, _REFERENCE] = -1
    jumps[0, _X], jumps[1, _Y], jumps[2, _REFERENCE] = 1, 1, -1
    jumps[3, _DEPTH] = jumps[3, _REFERENCE] = is_exact
    # The stamp's error moves a measurement by the rate's error too, which a row cannot say.
    timing = covariances[first, _VZ, _VZ] * covariances[first, _STAMP, _STAMP]
    for k in range(4):
        variance, gate = variances[k] + timing, _JUMP_GATE if k < 2 else _OUTLIER_GATE
        if k == 3:
            variance += hidden * max(values[k] - _log_depth(means, weights) - _HIDDEN_FROM, 0) ** 2
            gate = _JUMP_GATE if is_exact else gate
        if variance < np.inf:
            own = weights if is_weighing else weights.copy()
            measure(means, covariances, own, rows[k], values[k], variance, gate, jumps[k])
    mean, covariance = mixture(means[first:], covariances[first:], weights[first:])
    still = weights[0] * has_still  # That model's velocity is 0.
    for i in range(3):
        for j in range(3):
            missed = still**2 * mean[_VX + i] * mean[_VX + j]
            rate_covariance[i, j] = covariance[_VX + i, _VX + j] + missed
    rates = (1 - still) * mean[_VX], (1 - still) * mean[_VY], (1 - still) * mean[_VZ]
    return _log_depth(means, weights), covariance[_DEPTH, _DEPTH], rates


@inlined
def _log_depth(means: Floats, weights: Floats) -> float:
    total = 0.0
    for model in range(len(means)):
        total += weights[model] * (means[model, _DEPTH] + means[model, _VZ] * means[model, _STAMP])
    return total


@kernel
def transition(
    state: Floats, rotation: Floats, translation_m: Floats, duration_s: float, moves: bool
) -> Floats:
    """Move the (8,) state on by p' = R (p + v t) + translation, and return the Jacobian (8, 8)."""
    # The turned ray, the turned velocity and the new point, all over the old depth, and the
    # derivatives of the last two.
    ray, rates, point = np.zeros(3), np.zeros(3), np.zeros(3)
    d_point, jacobian = np.zeros((3, 8)), np.zeros((8, 8))
    for i in range(3):
        ray[i] = rotation[i, 0] * state[_X] + rotation[i, 1] * state[_Y] + rotation[i, 2]
        for j in range(3):
            jacobian[_VX + i, _VX + j] = rotation[i, j] * moves
            rates[i] += rotation[i, j] * state[_VX + j] * moves
            d_point[i, _VX + j] = rotation[i, j] * duration_s * moves
        shift = translation_m[i] * np.exp(-state[_DEPTH])
        point[i] = ray[i] + rates[i] * duration_s + shift
        d_point[i, _X], d_point[i, _Y], d_point[i, _DEPTH] = rotation[i, 0], rotation[i, 1], -shift
    recession, turned = max(point[2], _LEAST_RECESSION), max(ray[2], _LEAST_RECESSION)
    state[_X], state[_Y] = point[0] / recession, point[1] / recession
    state[_DEPTH] += np.log(recession)
    state[_REFERENCE] += np.log(turned)  # The growth leaves out what the rotation does.
    state[_STAMP] = 0.0
    for i in range(3):
        state[_VX + i] = rates[i] / recession
    for j in range(8):
        d_log = d_point[2, j] / recession
        jacobian[_X, j] = d_point[0, j] / recession - state[_X] * d_log
        jacobian[_Y, j] = d_point[1, j] / recession - state[_Y] * d_log
        jacobian[_DEPTH, j] = d_log + (j == _DEPTH)
        for i in range(_VX, _VZ + 1):
            jacobian[i, j] = jacobian[i, j] / recession - state[i] * d_log
    jacobian[_REFERENCE, _X], jacobian[_REFERENCE, _Y] = (
        rotation[2, 0] / turned,
        rotation[2, 1] / turned,
    )
    jacobian[_REFERENCE, _REFERENCE] = 1.0
    return jacobian


@inlined
def _add_acceleration(
    covariance: Floats,
    state: Floats,
    along: tuple[float, float, float],
    sd: float,
    duration_s: float,
    change: Floats,
) -> None:
    """Add white noise of the acceleration along one direction of the camera's frame.

    `change` (8,) is room to work in.
    """
    change[_VX:], noise = 0.0, sd * sd * duration_s
    change[_X] = (along[0] - state[_X] * along[2]) * duration_s / 2
    change[_Y] = (along[1] - state[_Y] * along[2]) * duration_s / 2
    change[_DEPTH] = along[2] * duration_s / 2
    add_outer(covariance, change, noise / 3)
    change[_VX], change[_VY], change[_VZ] = along
    add_outer(covariance, change, noise)
