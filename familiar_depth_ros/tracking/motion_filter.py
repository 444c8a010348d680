"""The filter of one object's position and velocity.

Its coordinates suit a camera (Aidala and Hammel, 1983): the ray x/z and y/z, the log depth, and the
velocity over the depth, all along the camera's newest axes. In them a frame's errors are nearly
independent, the time to collision needs no unit of length, and one set of constants serves a desk
and a motorway. Two more states are nuisances: the log depth at which the object's pixels have
their first size, and the error of the frame's stamp.
"""

from math import exp, hypot
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats
from ..support.compiled import kernel
from .camera_motion import ODOMETRY_SHARE, POSE_DELAY_SD_S, Viewpoint
from .clock import Step
from .kalman import ImmFilter, add_outer, propagate

_X, _Y, _DEPTH, _VX, _VY, _VZ, _REFERENCE, _STAMP = range(8)
_AXES = np.eye(8)
_SCALE, _NOWHERE = _AXES[_DEPTH] + _AXES[_REFERENCE], np.zeros(8)
"""Along the first, the depth changes although the object's pixels have not grown."""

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
ERROR_LASTS_S = 1.0
"""An error that changes slowly, such as a bias of the growth, is a random walk on this scale."""


class Dynamics(NamedTuple):
    """How objects move. Each tuple has one entry for each model.

    Attributes:
        accelerations: The change of the velocity within a second, in depths a second. 0 means
            that the object stands still.
        turning: Likewise for a turn of the camera that has gone unmeasured, in rad/s.
        shares, lasts_s: As `ImmFilter` takes them.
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


class MotionFilter:
    """In each frame, call `predict` and then each of the measurements.

    Attributes:
        viewpoint: The camera's, in the frame of the last prediction.
    """

    def __init__(
        self, dynamics: Dynamics, viewpoint: Viewpoint, ray: tuple[float, float], log_depth: float
    ) -> None:
        """Begin in a frame that shows the object there. Its measurements are still to be given."""
        self.viewpoint, self._dynamics = viewpoint, dynamics
        variances = [UNKNOWN_VARIANCE] * 3 + [_FIRST_RATE_VARIANCE] * 3 + [UNKNOWN_VARIANCE, 0.0]
        self._filter = ImmFilter(variances, dynamics.shares, dynamics.lasts_s)
        self._filter.means[:, [_X, _Y, _DEPTH, _REFERENCE]] = *ray, log_depth, log_depth
        self._accelerations = np.array(dynamics.accelerations)
        self._rows = np.array(
            [_AXES[_X], _AXES[_Y], _AXES[_DEPTH], _AXES[_DEPTH] - _AXES[_REFERENCE]]
        )[:, None].repeat(len(dynamics.shares), 1)
        self._ray_variance = self._depth_variance = 0.0

    @property
    def log_depth(self) -> float:
        """At the moment when the picture was taken, whatever its stamp says."""
        models = zip(self._filter.weights.tolist(), self._filter.means.tolist(), strict=True)
        return sum(weight * (x[_DEPTH] + x[_VZ] * x[_STAMP]) for weight, x in models)

    @property
    def stillness(self) -> float:
        """The probability that the object stands still in the fixed frame."""
        return float(self._filter.weights[0]) if self._dynamics.in_world else 0.0

    def moments(self) -> tuple[Floats, Floats, float]:
        """The velocity (3,) in depths a second, its covariance, and the log depth's variance.

        A slow object cannot be told from a still one, so the covariance is always that which holds
        if the object moves.
        """
        mean, covariance = self._filter.moments(first=self._dynamics.in_world)
        if stillness := self.stillness:  # The still model's velocity is 0.
            covariance += stillness**2 * np.outer(mean, mean)
            mean *= 1 - stillness
        rates = slice(_VX, _VZ + 1)
        return mean[rates], covariance[rates, rates], float(covariance[_DEPTH, _DEPTH])

    def predict(self, viewpoint: Viewpoint, step: Step, scale_variance: float = 0.0) -> None:
        """Go on to the frame of `viewpoint`, through the camera's motion and its error.

        Args:
            scale_variance: Relative, of the object's size. In the fixed frame it adds to the
                odometry's error, as both make a still object seem to move with the camera.
        """
        imm, before, self.viewpoint = self._filter, self.viewpoint, viewpoint
        duration_s = viewpoint.time_s - before.time_s
        rotation, translation_m = viewpoint.motion_from(before, self._dynamics.in_world)
        ray_drift, depth_drift = viewpoint.rotation_variance - before.rotation_variance, 0.0
        pose_jitter, per_m = viewpoint.turn_rate_rad_s, exp(-imm.means[0, _DEPTH])
        if self._dynamics.in_world:
            flow = viewpoint.speed_mps * per_m
            depth_drift = (
                (ODOMETRY_SHARE**2 + scale_variance) * flow * flow * duration_s * ERROR_LASTS_S
            )
            pose_jitter += flow
        imm.mix(duration_s)
        imm.is_weighing = not step.is_queued  # A queue that empties looks like a manoeuvre.
        rate_variance = _predict(
            *(imm.means, imm.covariances, self._rows, rotation, translation_m),
            *(duration_s, self._accelerations, self._dynamics.turning),
            *(ray_drift, depth_drift, step.stamp_sd_s**2),
        )
        # The stamp's error moves a measurement by the rate's error too, which a row cannot say.
        self._depth_variance = rate_variance * step.stamp_sd_s**2
        pose_sd = pose_jitter * hypot(POSE_DELAY_SD_S, step.stamp_sd_s)
        self._ray_variance = self._depth_variance + pose_sd * pose_sd

    def loosen(self, scale_variance: float, growth_variance: float = 0.0) -> None:
        """Allow for a change of the depth's scale, and for a slip in the measured growth."""
        self._filter.add_noise(_SCALE, scale_variance)
        self._filter.add_noise(_AXES[_REFERENCE], growth_variance)

    def measure_ray(self, ray: tuple[float, float], variances: tuple[float, float]) -> None:
        """Take in x/z and y/z. A jump is followed at once, and not taken for speed."""
        for axis in _X, _Y:
            variance = variances[axis] + self._ray_variance
            self._filter.measure(self._rows[axis], ray[axis], variance, _JUMP_GATE, _AXES[axis])

    def measure_depth(self, log_depth: float, variance: float, is_exact: bool) -> None:
        """An exact depth that is far off is a change of scale, and a rough one an outlier."""
        gate, jump = (_JUMP_GATE, _SCALE) if is_exact else (_OUTLIER_GATE, _NOWHERE)
        variance += self._depth_variance
        self._filter.measure(self._rows[_DEPTH], log_depth, variance, gate, jump)

    def measure_growth(self, log_growth: float, variance: float) -> None:
        """Take in the growth of the object's pixels since its first frame."""
        variance += self._depth_variance
        self._filter.measure(self._rows[3], -log_growth, variance, _OUTLIER_GATE, _SLIP)


_SLIP = -_AXES[_REFERENCE]


@kernel
def _predict(
    means: Floats,
    covariances: Floats,
    rows: Floats,
    rotation: Floats,
    translation_m: Floats,
    duration_s: float,
    accelerations: Floats,
    turning: float,
    ray_drift: float,
    depth_drift: float,
    stamp_variance: float,
) -> float:
    """Move each model's Gaussian, and set the `rows` (4, m, 8) that give its four measurements.

    Returns the variance of the first moving model's closing rate.
    """
    rate_variance = -1.0
    for model in range(len(means)):
        state, covariance, acceleration = means[model], covariances[model], accelerations[model]
        propagate(
            covariance, transition(state, rotation, translation_m, duration_s, acceleration > 0)
        )
        x, y = state[_X], state[_Y]
        for axis in range(3):
            _add_acceleration(
                covariance,
                state,
                (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)),
                acceleration,
                duration_s,
            )
        # A turn of the camera also changes the depth of what is off its axis.
        _add_acceleration(covariance, state, (1.0, 0.0, -x), turning, duration_s)
        _add_acceleration(covariance, state, (0.0, 1.0, -y), turning, duration_s)
        add_outer(covariance, _SCALE, ray_drift * (x * x + y * y))
        for index in _X, _Y, _DEPTH, _REFERENCE:
            covariance[index, index] += depth_drift + ray_drift * (index < _DEPTH)
        covariance[_STAMP, _STAMP] = stamp_variance
        rows[_X, model, _STAMP] = state[_VX] - x * state[_VZ]
        rows[_Y, model, _STAMP] = state[_VY] - y * state[_VZ]
        rows[_DEPTH, model, _STAMP] = rows[3, model, _STAMP] = state[_VZ]
        if rate_variance < 0 and acceleration > 0:
            rate_variance = covariance[_VZ, _VZ]
    return rate_variance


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


@kernel
def _add_acceleration(
    covariance: Floats,
    state: Floats,
    along: tuple[float, float, float],
    sd: float,
    duration_s: float,
) -> None:
    """Add white noise of the acceleration along one direction of the camera's frame."""
    change, noise = np.zeros(8), sd * sd * duration_s
    change[_X] = (along[0] - state[_X] * along[2]) * duration_s / 2
    change[_Y] = (along[1] - state[_Y] * along[2]) * duration_s / 2
    change[_DEPTH] = along[2] * duration_s / 2
    add_outer(covariance, change, noise / 3)
    change[_VX], change[_VY], change[_VZ] = along
    add_outer(covariance, change, noise)
