"""The error of odometry between any two frames, of one camera or of several on one robot.

It has two parts. Eight biases are the same in every step: those of its metre and of its radian, a
pull for each metre, as from unequal wheels, and one for each second, as from a gyroscope. They are
estimated, and each step is corrected for them. The rest is a random walk that grows with distance
and angle, so it does not depend on the frame rate, and a parked robot has none.

Both are summed up as small motions about one fixed point, so that the error between two frames is
a difference of two sums.
"""

from dataclasses import dataclass
from functools import cached_property
from math import expm1, inf
from typing import NamedTuple

import numpy as np

from ..geometry.pose import Pose
from ..settings import MapSettings
from ..support.arrays import Floats
from .residuals import adjoint, between, inverse, propagated, stepped

BIAS_SD = np.array([0.02, 0.02, *[0.005] * 3, *[0.01] * 3])
"""Of uncalibrated odometry: two shares, then radians a metre and a second about each axis."""
_JITTER_SD = (0.003, 0.008)
"""In metres and radians: what a camera's pose is off by in one frame only, as its mount shakes."""
_STAMP_SD_S = 0.01
"""Between an image and its odometry: a third of a rolling shutter's sweep."""
_LEVEL_SHARE = 0.05
"""Of the drift, in height, roll and pitch on level ground."""
_SMOOTHING_S = 0.5
"""The two shares apply to earlier steps, smoothed. Else jitter would pass for a wrong share."""
_TURNING_RADPS = 0.05
"""A slower turn is mostly jitter even then. Its error counts as a pull."""
_PARKED_RATE = 0.002
"""In metres and radians a second. Wheels that stand still do not drift with time."""
_LONGEST_FRAME_S = 0.25
"""A frame is evidence for no more time than this."""
_NEW_VIEW_S, _MOST_EVIDENCE = 3.0, 2.5
"""Neither a ghost nor what hides a place outlasts a change of viewpoint. So moving by a whole range
counts as this many seconds, and a frame as up to this many frames."""
_RESTART_S = 5.0
"""Time that runs back so far is another recording. Less is a camera that lags behind the rest."""
_JUMP_M, _MOST_ACCELERATION_MPS2 = 0.5, 20.0
"""A pose that is so much further away than any robot could get has been reset."""
_LEAD_S = 1.0
"""One camera counts the robot's travel, until it has been silent this long."""


class Sums(NamedTuple):
    """Over all steps so far. Motions are about the run's first camera.

    Attributes:
        drift: (6, 6): the random walk's covariance.
        by_bias: (6, 8): the motion that a unit of each bias causes.
        corrected: (6,): the motion by which the steps were corrected.
    """

    travel_m: float = 0.0
    turned_rad: float = 0.0
    drift: Floats = np.zeros((6, 6))
    by_bias: Floats = np.zeros((6, len(BIAS_SD)))
    corrected: Floats = np.zeros(6)


@dataclass(frozen=True, eq=False)
class Reading:
    """What odometry says of one frame.

    Attributes:
        number: Counts the frames of all cameras.
        time_s: On a clock that never runs backwards, unlike `stamp_s`.
        pose: (4, 4): the camera's by corrected odometry.
        frame_s: The time for which this frame stands.
        run: Changes when odometry starts afresh. Poses of two runs cannot be compared.
        from_start: (6, 6): takes a small motion about the run's first camera to one about this.
    """

    number: int
    stamp_s: float
    time_s: float
    camera: str
    pose: Floats
    frame_s: float
    speed_mps: float
    turn_rate_radps: float
    run: int
    sums: Sums
    from_start: Floats

    @property
    def travel_m(self) -> float:
        """How far the robot has driven."""
        return self.sums.travel_m

    @cached_property
    def jitter(self) -> Floats:
        """(6, 6): the covariance of this frame's own error, in the camera's frame."""
        angle_variance = _JITTER_SD[1] ** 2 + (_STAMP_SD_S * self.turn_rate_radps) ** 2
        return np.diag([_JITTER_SD[0] ** 2] * 3 + [angle_variance] * 3)

    def evidence_s(self, range_m: float) -> float:
        """How long a parked camera would have to look at a place that far off to learn as much."""
        return self.frame_s * min(1 + _NEW_VIEW_S * self.speed_mps / range_m, _MOST_EVIDENCE)

    def error_since(self, other: "Reading") -> tuple[Floats, Floats]:
        """In this camera's frame, given the other's pose: the (6, 6) covariance of the random walk,
        and the (6, 8) derivative by the biases."""
        walk = (self.sums.drift - other.sums.drift) * (1 if self.number > other.number else -1)
        by_bias = self.from_start @ (self.sums.by_bias - other.sums.by_bias)
        return propagated(self.from_start, walk), by_bias


class _Frame(NamedTuple):
    stamp_s: float
    pose: Floats
    speed_mps: float


class Odometer:
    """Turns camera poses into readings.

    Attributes:
        bias: (8,): the estimate by which the next steps are corrected.
        correction: (4, 4): the odometry's frame in that of the readings.
    """

    def __init__(self, settings: MapSettings) -> None:
        self._settings = settings
        self.bias, self.correction = np.zeros(len(BIAS_SD)), np.eye(4)
        self._latest: dict[str, _Frame] = {}
        self._lead, self._lagging = "", np.zeros(6)
        self._count = self._run = 0
        self._time_s = self._stamp_s = 0.0
        self._start, self._sums = np.eye(4), Sums()

    def read(self, stamp_s: float, camera_pose: Pose, camera: str) -> Reading:
        """Take in the next frame of any camera."""
        raw = camera_pose.matrix
        if (
            not self._latest
            or stamp_s < self._stamp_s - _RESTART_S
            or self._jumps(stamp_s, raw, camera)
        ):
            self._latest, self._lead, self._run = {}, camera, self._run + 1
            self._start, self.correction, self._stamp_s = raw, np.eye(4), stamp_s
            self._sums = Sums(self._sums.travel_m, self._sums.turned_rad)
        self._time_s += max(stamp_s - self._stamp_s, 0.0)
        self._stamp_s, self._count = max(stamp_s, self._stamp_s), self._count + 1
        last_s, last, _ = self._latest.get(camera, (stamp_s, raw, inf))
        step, elapsed_s = -between(raw, last), max(stamp_s - last_s, 0.0)
        speed_mps = float(np.linalg.norm(step[:3])) / elapsed_s if elapsed_s else inf
        self._latest[camera] = _Frame(stamp_s, raw, speed_mps)
        if stamp_s > self._latest[self._lead].stamp_s + _LEAD_S:
            self._lead = camera
        if camera == self._lead:
            self._advance(raw, step, elapsed_s)
        pose = self.correction @ raw
        return Reading(
            *(self._count, stamp_s, self._time_s, camera, pose, min(elapsed_s, _LONGEST_FRAME_S)),
            speed_mps if elapsed_s else 0.0,
            float(np.linalg.norm(step[3:])) / max(elapsed_s, _STAMP_SD_S),
            *(self._run, self._sums, adjoint(inverse(pose) @ self._start)),
        )

    def _jumps(self, stamp_s: float, pose: Floats, camera: str) -> bool:
        if not (last := self._latest.get(camera)):
            return False
        elapsed_s = abs(stamp_s - last.stamp_s) + _STAMP_SD_S
        reach_m = (last.speed_mps + _MOST_ACCELERATION_MPS2 * elapsed_s / 2) * elapsed_s
        return bool(np.linalg.norm((pose - last.pose)[:3, 3]) > reach_m + _JUMP_M)

    def _advance(self, raw: Floats, step: Floats, elapsed_s: float) -> None:
        """Correct and count a step, (6,), that ends at this pose and is given in its frame."""
        settings, sums, pose = self._settings, self._sums, self.correction @ raw
        distance_m, angle_rad = np.linalg.norm(step.reshape(2, 3), axis=1).tolist()
        moving_s = min(elapsed_s, (distance_m + angle_rad) / _PARKED_RATE)
        along = about = np.eye(3)
        if settings.level_ground:
            upright = (1 - _LEVEL_SHARE) * np.outer(raw[2, :3], raw[2, :3])
            along, about = np.eye(3) - upright, _LEVEL_SHARE * np.eye(3) + upright
        by_bias, walk = np.zeros(sums.by_bias.shape), np.zeros((6, 6))
        smooth = self._lagging * -expm1(-elapsed_s / _SMOOTHING_S)
        self._lagging += step - smooth
        is_turning = np.linalg.norm(smooth[3:]) > _TURNING_RADPS * elapsed_s
        by_bias[:3, 0], by_bias[3:, 1] = smooth[:3], about @ smooth[3:] * is_turning
        by_bias[3:, 2:5], by_bias[3:, 5:] = distance_m * about, moving_s * about
        walk[:3, :3] = along * settings.odometry_drift_m * distance_m**0.5
        walk[3:, 3:] = (
            about * np.radians(settings.odometry_drift_deg) * (distance_m + angle_rad) ** 0.5
        )
        self.correction = stepped(pose, by_bias @ self.bias) @ inverse(raw)
        to_start = adjoint(inverse(self._start) @ pose)
        by_bias, walk = to_start @ by_bias, to_start @ walk
        self._sums = Sums(
            *(sums.travel_m + distance_m, sums.turned_rad + angle_rad, sums.drift + walk @ walk.T),
            *(sums.by_bias + by_bias, sums.corrected + by_bias @ self.bias),
        )
