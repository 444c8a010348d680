"""A solid's six degrees of freedom, fitted to a close-up by its print and its occluding contour."""

from dataclasses import dataclass
from functools import cached_property
from math import log
from typing import NamedTuple

import cv2
import numpy as np

from ...alignment.frame import Frame
from ...shape.closeups import RADIUS_PX, SIDE_PX, aimed_at, of_frame, opponent, zoomed
from ...shape.colours import colour_bins, histogram
from ...support.arrays import Floats, Ints
from ..solver import solve_pose
from .appearance import COARSE, FINE, MEDIUM, SHADING, Appearance, Level
from .contour import ContourEvidence
from .equations import FOREGROUND
from .patches import PatchEvidence, facing_patches


class _Schedule(NamedTuple):
    """How a level is fitted.

    Attributes:
        rounds: Each finds the contour and the nearest views anew, and then takes `steps`.
        contour_weight: Against a sample of the print, whose error is in units of its noise.
    """

    rounds: int
    steps: int
    reach_px: int
    contour_weight: float
    selectivity: float


_SCHEDULES = {
    COARSE: _Schedule(2, 3, 7, 0.075, 0.0),
    SHADING: _Schedule(2, 2, 4, 0.5, 0.0),
    MEDIUM: _Schedule(1, 4, 4, 0.3, 2.0),
    FINE: _Schedule(1, 3, 2, 0.1, 4.0),
}
_DAMPING = 15.0
"""For each rad² of rotation. It only holds what neither print nor contour do."""
_OVERSHOOT = 1.4
"""Robust weights make Gauss–Newton's steps too short."""

_CHANCE_UNEXPLAINED, _LEAST_UNEXPLAINED = 0.3, 0.01
"""Of 1 - a patch's correlation. Clutter seldom leaves less than the first, and a third of that is
a full match. The log of the ratio is the patch's gain in likelihood."""

_QUALITY_PER_GAIN = 0.05
"""Beside the contour's agreement, which so decides for a plain solid and not for a printed one."""
_MIN_DETAIL = 0.75
"""Pixels of the frame for each of a close-up's. With fewer, the next coarser level has it all."""
_RARE = 2e-4
"""A colour that was seen nowhere is taken to have this share of the surroundings."""
_AROUND = np.hypot(*(np.indices((SIDE_PX, SIDE_PX)) - (SIDE_PX - 1) / 2)) > RADIUS_PX


@dataclass(eq=False)
class Attempt:
    """A fit at one level.

    Attributes:
        pose: (3, 4): of the solid's centre in the close-up's optical frame.
        information: (6, 6): the normal matrix of the last step.
        correlation: The mean over the patches, which are whole views at some levels.
        agreement: Of the contour with the picture's edges, from 0 to about 1.
        contour_m: (n, 3): points of the contour, from the centre.
        correlations: (patches,): of those that face the camera.
        areas: (patches,): what each counts, as a mean over views.
        planes: (patches, 6): their mean points and normals.
    """

    pose: Floats
    information: Floats
    correlation: float
    agreement: float
    contour_m: Floats
    correlations: Floats
    areas: Floats
    planes: Floats

    @cached_property
    def patches(self) -> float:
        """The area of the patches that face the camera, in patches."""
        return float(self.areas.sum())

    @cached_property
    def matches(self) -> float:
        """The part of that which matches."""
        return float(self.areas @ np.minimum(self._gains, 1))

    @property
    def gain(self) -> float:
        """As `matches`, but a patch that matches better than fully counts for more."""
        return float(self.areas @ self._gains)

    @property
    def plane(self) -> Floats:
        """(6,): the mean point and the mean normal of the part that matches."""
        return self.areas * np.minimum(self._gains, 1) @ self.planes / max(self.matches, 1e-9)

    @cached_property
    def _gains(self) -> Floats:
        unexplained = (1 - self.correlations).clip(_LEAST_UNEXPLAINED, _CHANCE_UNEXPLAINED)
        return np.log(_CHANCE_UNEXPLAINED / unexplained) / log(3)

    @property
    def mismatches(self) -> float:
        return self.patches - self.matches

    @property
    def quality(self) -> float:
        """For choosing among fits at the medium level."""
        return self.agreement + _QUALITY_PER_GAIN * self.gain


class Scene:
    """A solid, and the close-up of a frame around a (3,) centre, in which it is fitted."""

    def __init__(self, solid: Appearance, frame: Frame, centre_m: Floats) -> None:
        self.solid, self.aim, self._frame = solid, aimed_at(centre_m, solid.radius_m), frame
        self._closeup = of_frame(frame, self.aim)
        colours = opponent(self._closeup, MEDIUM.blur_px, solid.in_colour)
        bins, is_seen = colour_bins(colours), self._closeup[..., 3] > 250
        own, around = solid.colours + _RARE / 20, histogram(bins[_AROUND & is_seen]) + _RARE
        self._foreground = (own / (own + around)).astype(np.float32).take(bins)
        self._foreground[~is_seen] = -1
        colours[..., FOREGROUND] = self._foreground
        self._pictures = dict.fromkeys((SHADING, MEDIUM), colours)
        self._damping = np.diag([0.2 * _DAMPING / solid.radius_m**2] * 3 + [_DAMPING] * 3 + [0])

    def fit(self, start: Floats, level: Level) -> Attempt:
        """From a (3, 4) pose of the centre in the close-up's optical frame."""
        solid, schedule, pose = self.solid, _SCHEDULES[level], start
        # Without colours the contour pulls less, and needs more steps.
        for _ in range(schedule.rounds * (1 if solid.in_colour else 2)):
            chosen, patches = self._patches(pose, level)
            contour = self._contour(pose, level)
            evidence = patches, contour, lambda _: self._damping
            pose, information, _ = solve_pose(pose, evidence, schedule.steps, _OVERSHOOT)
        own = solid.prints[level]
        return Attempt(
            pose,
            information,
            patches.correlation,
            contour.agreement,
            contour.points[:, :3],
            patches.correlations,
            patches.weights * own.distinctness.take(chosen),
            own.planes.take(chosen, 0),
        )

    def resolves(self, level: Level) -> bool:
        """Whether the frame has the detail for a level."""
        assert self._frame.camera
        return self._frame.camera.fx_px > _MIN_DETAIL * level.zoom * self.aim.focal_px

    def correlation(self, pose: Floats) -> float:
        """That of the nearest views as wholes, at a pose."""
        _, patches = self._patches(pose, SHADING)
        patches(pose)
        return patches.correlation

    def _contour(self, pose: Floats, level: Level) -> ContourEvidence:
        points = self.solid.contour.at(pose, self.aim.focal_px)
        picture, schedule = self._picture(MEDIUM if level.zoom > 1 else level), _SCHEDULES[level]
        return ContourEvidence(
            points, picture, self.aim.focal_px, schedule.reach_px, schedule.contour_weight
        )

    def _patches(self, pose: Floats, level: Level) -> tuple[Ints, PatchEvidence]:
        """Those of the nearest views that face the camera."""
        solid, own = self.solid, self.solid.prints[level]
        chosen, weights = facing_patches(
            pose, solid.directions, solid.drifts_rad, own.views, own.planes, own.areas
        )
        return chosen, PatchEvidence(
            own.samples,
            own.spans.take(chosen, 0),
            weights,
            self._picture(level),
            level.zoom * self.aim.focal_px,
            _SCHEDULES[level].selectivity,
        )

    def _picture(self, level: Level) -> Floats:
        """(side, side, 4): a level's opponent colours, and the foreground posterior."""
        if level not in self._pictures:
            closeup, foreground = self._closeup, self._foreground
            if level.zoom > 1:
                closeup = of_frame(self._frame, zoomed(self.aim, level.zoom))
                foreground = cv2.resize(foreground, closeup.shape[:2])
            self._pictures[level] = opponent(closeup, level.blur_px, self.solid.in_colour)
            self._pictures[level][..., FOREGROUND] = foreground
        return self._pictures[level]
