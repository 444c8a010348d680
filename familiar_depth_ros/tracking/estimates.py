"""From single frames' detections to a track's pose, velocities and time to collision.

A track has two filters of motion. One is relative to the camera and takes only its rotation, so the
depth and the time to collision depend neither on the odometry's metres nor on the object's size.
The other is in the fixed frame, and says whether and how fast the object itself moves.

Most of a frame's error stays from frame to frame: an object's true size, a template's slant, the
calibration. Only the rest is filtered, and the covariance that is reported is never less than the
best single frame's.
"""

from math import exp, hypot, inf, isfinite, nan, sqrt
from typing import Any

import numpy as np

from ..detection import Detection, Vector
from .camera_motion import ODOMETRY_SHARE, Viewpoint
from .clock import Step
from .collision import miss_distance_m, time_to_collision_s
from .measurements import BOX_JITTER, Measurement, covariance_along_ray
from .motion_filter import ERROR_LASTS_S, IN_WORLD, RELATIVE, UNKNOWN_VARIANCE, MotionFilter, Noise
from .orientation import FRESH_SHARE, OrientationFilter

_SCALE_DRIFT = 0.01
"""The relative error that integrating the growth alone adds to the depth within one second."""
_GROWTH_BIAS = 0.25
"""The share by which the growth may be off throughout, from an object's relief and background."""
_FORESHORTENING = 0.4
"""The relative change in the size of a slanted face for each radian by which its view changes."""
_SHUTTER_S = 0.015
"""Half a rolling shutter's sweep. A slanted face tilts by about the camera's turn in this time."""
_FRESH_AFTER_S = 1 / 30
"""Frames that follow each other more closely than this share their errors."""

_POSE_JITTER = 0.003
"""Of a fitted object's middle, as a share of its size."""
_CUT_VARIANCE = 0.05
"""Relative, in the depth of a box that shows only a part of its object."""
_POOR_FRAME_FACTOR = 2.0
"""What a frame's variance has beyond the best frame's is a bias, and recurs in the next ones."""
_USUAL_LASTS_S = 5.0
"""After so long, a run of poor fits is the new normal, as when the object has receded."""
_MOST_CORRECTION = 10.0
"""Of a log depth. More comes only from numbers that mean nothing."""
_ENTERING_S = 1.0
"""For so long a new box at the image's edge may grow because more of its object comes into view."""
_LONGEST_POSE_GAP_S = 1.0
"""Late TF costs a frame or two. After a longer gap the fixed frame's filter begins again."""
_SIDESTEP_SHARE = 0.4
"""Of a turn that only the picture has shown, so much may have been a step sideways."""


class Estimate:
    """One track's filters.

    A pose is measured afresh in each frame, and is only steadied. A box's depth is carried by the
    growth of its pixels, and the familiar size of its best frames settles the factor that is left.
    """

    def __init__(self) -> None:
        self.restart()

    def restart(self) -> None:
        """Let the next frame be the first."""
        self._last: Measurement | None = None
        self._world: MotionFilter | None = None

    @property
    def stillness(self) -> float:
        """The probability that the object stands still in the fixed frame; 0 if that is unknown."""
        return self._world.stillness if self._world else 0.0

    def update(
        self, found: Detection, seen: Measurement, viewpoint: Viewpoint, step: Step
    ) -> dict[str, Any]:
        """Take in a frame, and return filtered values for some fields of its `Detection`."""
        last = self._last
        if not (last and (last.unit, last.posed_name) == (seen.unit, seen.posed_name)):
            self._begin(seen, viewpoint)
            self._filter(seen, viewpoint, step)
        elif viewpoint is not self._relative.viewpoint:  # Or else the frame is a repeat.
            self._filter(seen, viewpoint, step)
        if not abs(self._correction) < _MOST_CORRECTION:
            self.restart()
            return {}

        # It is moved along this frame's ray only, so that its bearing never lags.
        scale = exp(self._correction)
        x, y, z = found.position_m
        position_m = x * scale, y * scale, z * scale
        fields = {"position_m": position_m, "relative_depth": found.relative_depth * scale}
        if seen.posed_name is not None:
            fields["orientation"] = self._orientation.update(found, viewpoint)
            sheared_rad = _SHUTTER_S * hypot(viewpoint.turn_rate_rad_s, *viewpoint.seen_turn_rad_s)
            fields["orientation_sd_rad"] = tuple(
                hypot(sd, sheared_rad) for sd in found.orientation_sd_rad
            )
        elif seen.unit == "m":
            fields |= covariance_along_ray(found, z * scale, self._variance)
        if step.timed and viewpoint.time_s > self._since_s:
            fields |= self._speeds(position_m, seen, viewpoint)
        return fields

    def _begin(self, seen: Measurement, viewpoint: Viewpoint) -> None:
        self._relative = MotionFilter(RELATIVE, viewpoint, seen)
        self._orientation, self._world, self._since_s = OrientationFilter(), None, viewpoint.time_s
        self._best_variance = self._best_penalty = inf
        self._variance, self._disagreement = seen.variance, 0.0

    def _filter(self, seen: Measurement, viewpoint: Viewpoint, step: Step) -> None:
        """Give both filters the same measurement."""
        relative, self._last = self._relative, seen
        elapsed_s = viewpoint.time_s - relative.viewpoint.time_s
        noise = self._noise(seen, viewpoint, step, elapsed_s)
        relative.update(seen, noise, viewpoint, step, self._variance)
        if world := self._world_filter(seen, viewpoint):
            world.update(seen, noise, viewpoint, step, self._variance)
        self._correction, self._variance = relative.log_depth - seen.log_depth, seen.variance
        if seen.posed_name is None:
            share, difference = min(elapsed_s / ERROR_LASTS_S, 1), self._correction * seen.whole
            self._disagreement += share * (difference - self._disagreement)
            unsettled = min(relative.depth_variance, seen.variance)
            self._variance = max(self._best_variance + self._disagreement**2, unsettled)

    def _world_filter(self, seen: Measurement, viewpoint: Viewpoint) -> MotionFilter | None:
        """The fixed frame's filter, or None if this frame lacks a camera pose or a metric depth."""
        if self._world and viewpoint.time_s - self._world.viewpoint.time_s > _LONGEST_POSE_GAP_S:
            self._world = None
        if viewpoint.pose is None or seen.unit != "m":
            return None
        if self._world is None:
            self._world = MotionFilter(IN_WORLD, viewpoint, seen)
            self._world_since_s = viewpoint.time_s
        return self._world

    def _noise(
        self, seen: Measurement, viewpoint: Viewpoint, step: Step, elapsed_s: float
    ) -> Noise:
        (vx, vy, vz), (about_x, about_y, _) = self._relative.rates, viewpoint.seen_turn_rad_s
        sharing = max(_FRESH_AFTER_S / step.period_s, 1.0)
        # So many frames share one lasting error, and together count as one.
        frames = ERROR_LASTS_S / min(max(elapsed_s, step.period_s), ERROR_LASTS_S)
        if seen.posed_name is None:
            fresh, lasting, scale = self._box_noise(seen)
            jitter, slip, hidden = BOX_JITTER**2 * sharing, 0.0, frames if seen.growth else 0.0
            if not seen.growth and seen.is_cut and viewpoint.time_s - self._since_s < _ENTERING_S:
                scale += UNKNOWN_VARIANCE
        else:
            fresh, lasting = self._pose_noise(seen, elapsed_s)
            # While the view of a face changes, its growth slips away from its approach, and so
            # does a depth that the pixels carry, the same way in the next frames.
            slip = (_FORESHORTENING * hypot(vx, vy, about_x, about_y)) ** 2 * elapsed_s
            jitter, hidden = _POSE_JITTER**2 * sharing, 0.0
            scale = _POOR_FRAME_FACTOR * slip if lasting else 0.0
        if seen.growth:
            scale += (_SCALE_DRIFT**2 + (_GROWTH_BIAS * vz) ** 2) * elapsed_s
        slip = slip + seen.growth.drift_variance if seen.growth else 0.0
        ray = jitter * seen.size[0] ** 2, jitter * seen.size[1] ** 2
        return Noise(scale, slip, ray, fresh * sharing + lasting * frames, hidden)

    def _pose_noise(self, seen: Measurement, elapsed_s: float) -> tuple[float, float]:
        """The variance of a pose's log depth that is this frame's own, and that which lasts.

        While the fit is poor, as under glare, the pixels carry the depth.
        """
        usual = min(self._best_variance, seen.variance)
        excess = seen.variance - usual
        self._best_variance = usual + min(elapsed_s / _USUAL_LASTS_S, 1) * excess
        is_carried = bool(seen.growth and seen.growth.drift_variance < UNKNOWN_VARIANCE)
        return FRESH_SHARE * seen.variance, max(excess - _SCALE_DRIFT**2, 0.0) * is_carried

    def _box_noise(self, seen: Measurement) -> tuple[float, float, float]:
        """The same two variances for a box's depth, by comparison with the best frame so far; and
        by how much the old scale was worse than it seemed, if this frame is the best."""
        penalty, doubt = seen.variance + _CUT_VARIANCE * (1 - seen.whole), 0.0
        if penalty < self._best_penalty:
            if isfinite(self._best_penalty):
                doubt = _POOR_FRAME_FACTOR * (self._best_penalty - penalty)
            self._best_penalty, self._best_variance = penalty, seen.variance
        noise = max(FRESH_SHARE * self._best_penalty, BOX_JITTER**2)
        excess = penalty - self._best_penalty
        if not seen.growth:
            return noise + excess, 0.0, doubt
        return 0.0, noise + _POOR_FRAME_FACTOR * excess, doubt

    def _speeds(
        self, position_m: Vector, seen: Measurement, viewpoint: Viewpoint
    ) -> dict[str, Any]:
        """The fields of motion relative to the camera, and in the fixed frame if that is known.

        The error of scale adds to the speeds' errors, but cancels in the time to collision.
        """
        rates, (xx, yy, zz) = (
            self._relative.rates,
            self._relative.rate_covariance.diagonal().tolist(),
        )
        (x, y), (about_x, about_y, _) = seen.ray, viewpoint.seen_turn_rad_s
        closing_sd = hypot(sqrt(max(zz, 0.0)), _SIDESTEP_SHARE * (y * about_x - x * about_y))
        # A speed is unknown along an axis on which the position is.
        depth_m = position_m[2] if seen.unit == "m" else nan
        unit_x = depth_m if isfinite(position_m[0]) else nan
        unit_y = depth_m if isfinite(position_m[1]) else nan
        vx, vy, vz = unit_x * rates[0], unit_y * rates[1], depth_m * rates[2]
        sx = unit_x * hypot(sqrt(max(xx, 0.0)), _SIDESTEP_SHARE * about_y)
        sy = unit_y * hypot(sqrt(max(yy, 0.0)), _SIDESTEP_SHARE * about_x)
        sz = depth_m * closing_sd
        scale_sd = sqrt(self._variance)
        fields = {
            "velocity_mps": (vx, vy, vz),
            "velocity_sd_mps": (
                hypot(sx, scale_sd * vx),
                hypot(sy, scale_sd * vy),
                hypot(sz, scale_sd * vz),
            ),
            "ttc_s": time_to_collision_s(1.0, rates[2], closing_sd),
            "miss_m": miss_distance_m(position_m, (vx, vy, vz), (sx, sy, sz)),
        }
        if self._world and isfinite(vx + vy + vz):
            fields |= self._world_speeds(self._world, depth_m, viewpoint)
        return fields

    def _world_speeds(
        self, world: MotionFilter, depth_m: float, viewpoint: Viewpoint
    ) -> dict[str, Any]:
        """The velocity in the fixed frame. Its error grows with the motion relative to the camera,
        through the errors of scale and of the odometry."""
        if not (viewpoint.pose and viewpoint.time_s > self._world_since_s):
            return {}
        rates, covariance = world.rates, world.rate_covariance
        rotation = viewpoint.pose.rotation
        relative = rotation @ self._relative.rates
        variances = (rotation @ covariance * rotation).sum(1) + self._variance * relative**2
        variances += ODOMETRY_SHARE**2 * (relative @ relative + viewpoint.turn_rate_rad_s**2)
        return {
            "world_velocity_mps": tuple((depth_m * rotation @ rates).tolist()),
            "world_velocity_sd_mps": tuple((depth_m * np.sqrt(variances)).tolist()),
        }
