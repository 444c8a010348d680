"""The pose of a flat face in a frame, with a covariance that says when the other pose may be it."""

from functools import cached_property
from math import exp, isnan

import numpy as np

from ..alignment.frame import Frame
from ..detection import Detection
from ..geometry.rotations import from_quaternion, turn_between
from ..geometry.warps import warp_points
from ..objects import Face, Template
from ..support.arrays import Floats
from .planar import stretch_sd
from .plane_pose import PlanePose, plane_poses
from .registration import Corners, Texture, register

_ROUGH_SD = (0.015, 0.05)
"""Of a verified fit's corners, in halves of the face's size: at best, and what a poor fit adds."""
_PRIOR_TURN_SD_RAD = 0.1
"""How far a face may have turned since its track last saw it."""
_STRONGEST_PRIOR = 8.0
"""In squared deviations. A track that chose wrongly must yield to a frame that is plain."""
_CALIBRATION_SD_RAD = 0.0015
"""About each axis: a good calibration leaves the principal point most of a pixel off."""
_RIVAL_REACH = 6.0
"""Two deviations reach the other pose from a chance of 1 in 4 times this."""


class FlatLocator:
    """Locates the face of one template."""

    def __init__(self, template: Template, face: Face, from_units: Floats) -> None:
        """`from_units` (3, 3) takes the unit coordinates of the template's warps to its pixels."""
        self.face, self._template = face, template
        self._points_px = warp_points(face.to_template, face.corners_m)
        self._points_units = warp_points(np.linalg.inv(from_units), self._points_px)
        # A tilt t shortens a face by t² / 2, so that this is about the variance of its own slant.
        slant_variance = 0 if face.settled else stretch_sd(face.corners_m, face.covariance)
        self._turn_covariance = (slant_variance / 2 + _CALIBRATION_SD_RAD**2) * np.eye(3)
        self.middle_m = warp_points(np.linalg.inv(face.to_template), from_units[None, :2, 2])[0]

    @cached_property
    def _texture(self) -> Texture:
        return Texture(self._template)

    def corners_px(self, warp: Floats) -> Floats:
        """(4, 2): the face's outline under a warp of unit coordinates."""
        return warp_points(warp, self._points_units)

    def locate(
        self,
        warp: Floats,
        fit_error: float,
        frame: Frame,
        prior: Detection | None,
    ) -> tuple[PlanePose, Floats] | None:
        """The pose and the outline in the frame, or None if the lens does not reach the face."""
        camera = frame.camera
        assert camera
        rays = camera.rays(self.corners_px(warp))
        if not np.isfinite(rays).all():
            return None
        seen = None
        if self.face.settled:
            seen = register(self._texture, self._points_px, rays, frame)
        if seen is None:
            sd = _ROUGH_SD[0] + _ROUGH_SD[1] * fit_error**2
            seen = Corners(rays, np.eye(8) * (sd**2 * ((rays[:2] - rays[2:]) ** 2).sum() / 16))
        poses = plane_poses(self.face.corners_m, *seen, self.face.covariance)
        chosen = choose_pose(poses, prior)
        if not (chosen.pose[2, 3] > 0 and np.isfinite(chosen.covariance).all()):
            return None
        chosen.covariance[3:, 3:] += self._turn_covariance
        return chosen, camera.pixels(seen.rays)


def choose_pose(poses: list[PlanePose], prior: Detection | None) -> PlanePose:
    """The likelier of a plane's two poses, whose covariance allows for the other."""
    costs = [each.cost for each in poses]
    if prior and not isnan(prior.angle_sd_rad):
        expected = from_quaternion(prior.orientation)
        information = np.linalg.inv(prior.covariance[3:, 3:] + _PRIOR_TURN_SD_RAD**2 * np.eye(3))
        first, second = (turn_between(expected, each.pose[:3, :3]) for each in poses)
        preference = second @ information @ second - first @ information @ first
        costs[1] += min(max(preference, -_STRONGEST_PRIOR), _STRONGEST_PRIOR)
    best, other = poses if not costs[1] < costs[0] else poses[::-1]
    odds = exp(-abs(costs[1] - costs[0]) / 2)
    if not odds > 1e-3:
        return best
    turn = turn_between(best.pose[:3, :3], other.pose[:3, :3])
    step = np.concatenate([other.pose[:3, 3] - best.pose[:3, 3], turn])
    share = min(_RIVAL_REACH * odds / (1 + odds), 0.5)
    return best._replace(covariance=best.covariance + share * np.outer(step, step))
