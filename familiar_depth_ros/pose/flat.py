"""The poses of a flat face in a frame: its two leans, at each repeat of its print that fits."""

from collections.abc import Sequence
from functools import cached_property
from math import exp, isnan
from typing import NamedTuple

import numpy as np

from ..alignment.frame import Frame
from ..alignment.motions import point_motions
from ..alignment.repeats import Repeat
from ..detection import Detection, PoseHypothesis
from ..geometry.pose import Pose
from ..geometry.rotations import from_quaternion, turn_between
from ..geometry.warps import warp_between, warp_points
from ..objects import Face, Template
from ..support.arrays import Floats
from ..support.linear import invert
from .hypotheses import LEAST_WEIGHT
from .plane_pose import PlanePose, plane_poses, ray_weights
from .rectangles import stretch_sd
from .registration import Corners, Texture, register
from .solver import reprojection_rows

_ROUGH_SD = (0.015, 0.05)
"""Of a verified fit's corners, in halves of the face's size: at best, and what a poor fit adds."""
_PRIOR_TURN_SD_RAD = 0.1
"""How far a face may have turned since its track last saw it."""
_PRIOR_TURN_COVARIANCE = _PRIOR_TURN_SD_RAD**2 * np.eye(3)
_STRONGEST_PRIOR_LOG_ODDS = 4.0
"""A track that chose wrongly must yield to a frame that is plain."""
_CALIBRATION_SD_RAD = 0.0015
"""About each axis: a good calibration leaves the principal point most of a pixel off."""
_USUAL_COST = 3.0
"""The chi-square of a true plane's pose, with two degrees of freedom: three in four have less."""
_MEAN_COST = 2.0
_STRETCH_SD = 0.03
"""Of a face's image, at most: a rolling shutter in a brisk turn, or a bent cover."""
_UPRIGHT_LOG_ODDS, _HELD_LOG_ODDS = 1.0, 2.5
"""Times the cosine of a repeat's roll from upright, or from where its track had it."""
_INCUMBENT_LOG_ODDS = 0.1
"""For the repeat that was fitted. It decides between repeats that differ only by a shift."""


class FaceFit(NamedTuple):
    """How a face may lie in a frame.

    Attributes:
        leans: Its one or two poses, the likelier first.
        repeats: The object's frame at each other repeat that fits, in its own, with the odds.
        corners_px: (4, 2): its outline in the frame.
        misfit: A chi-square: how far that outline is from any rigid pose's.
    """

    leans: list[PoseHypothesis]
    repeats: list[tuple[Pose, float]]
    corners_px: Floats
    misfit: float

    def poses(self, leans: Sequence[PoseHypothesis]) -> list[PoseHypothesis]:
        """Each of these leans at every repeat."""
        return [
            *leans,
            *(
                PoseHypothesis(lean.weight * odds, lean.pose @ move, lean.covariance)
                for move, odds in self.repeats
                for lean in leans
            ),
        ]


class FlatLocator:
    """Locates the face of one template."""

    def __init__(self, template: Template, face: Face, from_units: Floats) -> None:
        """`from_units` (3, 3) takes the unit coordinates of the template's warps to its pixels."""
        self.face, self._template = face, template
        self._points_px = warp_points(face.to_template, face.corners_m)
        self._points_units = warp_points(np.linalg.inv(from_units), self._points_px)
        self._motions = point_motions(self._points_units)
        self._to_units = np.linalg.solve(from_units, face.to_template)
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
        free: Floats,
        repeats: Sequence[tuple[Repeat, float]],
        frame: Frame,
        prior: Detection | None,
    ) -> FaceFit | None:
        """The poses of a fit; None if the lens does not reach the face.

        `free` is the template's `Grids.free`.
        """
        camera = frame.camera
        assert camera
        warp, others = self._choose_repeat(warp, repeats, prior)
        rays = camera.rays(self.corners_px(warp))
        if not np.isfinite(rays).all():
            return None
        seen = register(self._texture, self._points_px, rays, frame) if self.face.settled else None
        sd = _ROUGH_SD[0] + _ROUGH_SD[1] * fit_error**2
        if seen is None:
            seen = Corners(rays, np.eye(8) * (sd**2 * ((rays[:2] - rays[2:]) ** 2).sum() / 16))
        elif free.any():  # Along stripes only the outline has placed the fit, and only roughly.
            moved = self._points_units + sd * (self._motions @ free).transpose(2, 0, 1)
            slides = np.nan_to_num(camera.rays(warp_points(warp, moved)) - rays).reshape(8, 8)
            seen = seen._replace(covariance=seen.covariance + slides.T @ slides)
        poses = plane_poses(self.face.corners_m, seen.rays, seen.covariance, self.face.covariance)
        if not all(each.pose[2, 3] > 0 and np.isfinite(each.covariance).all() for each in poses):
            return None
        leans, turn_covariance = weigh_leans(poses, prior), self._turn_covariance
        if poses[0].cost > _MEAN_COST:
            turn_covariance = turn_covariance + self._tilt_by_stretch(poses[0], seen)
        for each in leans:
            position_m = each.pose.position_m
            each.covariance[:3, :3] += seen.scale_sd**2 * np.outer(position_m, position_m)
            each.covariance[3:, 3:] += turn_covariance
        return FaceFit(leans, others, camera.pixels(seen.rays), poses[0].cost)

    def _tilt_by_stretch(self, best: PlanePose, seen: Corners) -> Floats:
        """(3, 3): the rotation's covariance if a stretch or shear of the image causes its misfit.

        A tilt absorbs most of a stretch, so the little that is left stands for much.
        """
        points_m, centred = self.face.corners_m, seen.rays - seen.rays.mean(0)
        warp = warp_between(points_m, seen.rays)
        weights = ray_weights(warp, points_m, seen.covariance, self.face.covariance)
        slopes = reprojection_rows(best.pose, points_m @ np.eye(2, 3), seen.rays)[:, :6]
        stretches = np.array([centred * (1, -1), centred[:, ::-1]]).reshape(2, 8).T
        steps = best.covariance @ slopes.T @ weights @ stretches
        cost_per_variance = np.vdot(weights @ stretches, stretches - slopes @ steps)
        variance = 1 / (cost_per_variance / (best.cost - _MEAN_COST) + _STRETCH_SD**-2)
        return variance * steps[3:] @ steps[3:].T

    def _choose_repeat(
        self, warp: Floats, repeats: Sequence[tuple[Repeat, float]], prior: Detection | None
    ) -> tuple[Floats, list[tuple[Pose, float]]]:
        """The warp of the repeat to report, and each other's frame in its frame, with its odds.

        Of repeats that tie, a track keeps its own and a still takes the most upright.
        """
        if not repeats:
            return warp, []
        moves = np.array([np.eye(3), *(each.move for each, _ in repeats)])
        axes = warp_points(warp @ moves @ self._to_units, self.face.corners_m[:2]) @ (1, 1j)
        rolls_rad = np.angle(axes[:, 1] - axes[:, 0])
        evidence = np.array([0, *(log_odds for _, log_odds in repeats)])
        log_odds = preference = evidence + _UPRIGHT_LOG_ODDS * np.cos(rolls_rad)
        if prior and (last := prior.pose):
            x, y, z = last.rotation[:, 0]
            last_rad = np.angle(complex(x, y) - z * complex(*last.position_m[:2]) / prior.depth_m)
            preference = evidence + _HELD_LOG_ODDS * np.cos(rolls_rad - last_rad)
        preference = preference + np.append(_INCUMBENT_LOG_ODDS, np.zeros(len(repeats)))
        best, others = int(preference.argmax()), []
        on_face = np.linalg.solve(moves[best] @ self._to_units, moves @ self._to_units)
        for index, ((cos, _, x), (sin, _, y), _) in enumerate(on_face / on_face[:, 2:, 2:]):
            if index != best:
                half_rad = np.arctan2(sin, cos) / 2
                frame = Pose((x, y, 0), (0, 0, np.sin(half_rad), np.cos(half_rad)))
                others.append((frame, exp(min(log_odds[index] - log_odds[best], 0))))
        return warp @ moves[best], others


def weigh_leans(poses: Sequence[PlanePose], prior: Detection | None) -> list[PoseHypothesis]:
    """Weigh a plane's two poses, given the better fit first. The likelier is returned first.

    If even the better one misses the corners by more than they may be off, then the face is not as
    flat, or the camera not as ideal, as was assumed. Every deviation grows to explain that.
    """
    excess = max(poses[0].cost / _USUAL_COST, 1.0)
    log_odds = (poses[0].cost - poses[1].cost) / (2 * excess)
    if prior and not isnan(prior.angle_sd_rad):
        expected = from_quaternion(prior.orientation)
        information = invert(prior.covariance[3:, 3:] + _PRIOR_TURN_COVARIANCE)
        first, second = (turn_between(expected, each.pose[:3, :3]) for each in poses)
        preference = (first @ information @ first - second @ information @ second) / 2
        log_odds += min(max(preference, -_STRONGEST_PRIOR_LOG_ODDS), _STRONGEST_PRIOR_LOG_ODDS)
    ranked = zip(poses[::-1] if log_odds > 0 else poses, (1.0, exp(-abs(log_odds))), strict=True)
    return [
        PoseHypothesis(weight, Pose.from_matrix(each.pose), excess * each.covariance)
        for each, weight in ranked
        if weight > LEAST_WEIGHT
    ]
