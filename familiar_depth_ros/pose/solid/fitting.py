"""A solid's six degrees of freedom, fitted to a close-up by its print and its occluding contour."""

from typing import NamedTuple

import cv2
import numpy as np

from ...alignment.frame import Frame
from ...shape.closeups import RADIUS_PX, SIDE_PX, aimed_at, of_frame, opponent, zoomed
from ...shape.colours import colour_bins, histogram
from ...support.arrays import Flags, Floats
from ..solver import solve_pose
from .appearance import COARSE, FINE, MEDIUM, SHADING, Appearance, Level
from .contour import ContourEvidence, find_contour
from .patches import PatchEvidence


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

_NEAREST_VIEWS = 3
_NEAR_ENOUGH = 0.01
"""A view's weight is 1 / (this + 1 - cos of its angle), so that all within 8° count alike."""
_DOUBT_PER_RAD2 = 8.0
"""A view whose own pose is in doubt counts as if it were four deviations away."""
_MIN_VIEW_WEIGHT = 0.2
"""Of the nearest view's. Less changes nothing, and takes as long."""
_MIN_FACING_COSINE = 0.25
"""A patch that has turned further away is too foreshortened to compare."""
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


class Attempt(NamedTuple):
    """A fit at one level.

    Attributes:
        pose: (3, 4): of the solid's centre in the close-up's optical frame.
        information: (6, 6): the normal matrix of the last step.
        correlation: The mean over the patches, which are whole views at some levels.
        agreement: Of the contour with the picture's edges, from 0 to about 1.
        patches: The area of the patches that face the camera, in patches, as a mean over views.
        matches: The part of that which matches.
        gain: As `matches`, but a patch that matches better than fully counts for more.
        plane: (6,): the mean point and the mean normal of that part.
        contour_m: (n, 3): points of the contour, from the centre.
    """

    pose: Floats
    information: Floats
    correlation: float
    agreement: float
    patches: float
    matches: float
    gain: float
    plane: Floats
    contour_m: Floats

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
        self._matrix = self.aim.from_rays @ self.aim.rotation
        self._closeup = of_frame(frame, self.aim)
        colours = opponent(self._closeup, MEDIUM.blur_px, solid.in_colour)
        bins, is_seen = colour_bins(colours), self._closeup[..., 3] > 250
        own, around = solid.colours + _RARE / 20, histogram(bins[_AROUND & is_seen]) + _RARE
        self._foreground = (own / (own + around)).astype(np.float32).take(bins)
        self._foreground[~is_seen] = -1
        self._pictures = dict.fromkeys((SHADING, MEDIUM), cv2.merge([colours, self._foreground]))

    def fit(self, start: Floats, level: Level) -> Attempt:
        """From a (3, 4) pose of the centre in the close-up's optical frame."""
        solid, schedule, pose = self.solid, _SCHEDULES[level], start
        damping = np.diag(_DAMPING * np.repeat([0.2 / solid.radius_m**2, 1, 0], [3, 3, 1]))
        # Without colours the contour pulls less, and needs more steps.
        for _ in range(schedule.rounds * (1 if solid.in_colour else 2)):
            chosen, patches = self._patches(pose, level)
            contour = self._contour(pose, level)
            evidence = patches, contour, lambda _: damping
            pose, information, _ = solve_pose(pose, evidence, schedule.steps, _OVERSHOOT)
        unexplained = np.clip(1 - patches.correlations, _LEAST_UNEXPLAINED, _CHANCE_UNEXPLAINED)
        gains = np.log(_CHANCE_UNEXPLAINED / unexplained) / np.log(3)
        counts = patches.weights * solid.prints[level].distinctness[chosen]
        shares = counts * np.minimum(gains, 1)
        return Attempt(
            pose,
            information,
            patches.correlation,
            contour.agreement,
            float(counts.sum()),
            float(shares.sum()),
            float(counts @ gains),
            shares @ solid.prints[level].planes[chosen] / max(shares.sum(), 1e-9),
            contour.points[:, :3],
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
        points = find_contour(self.solid.surface, self.solid.edges, self._matrix @ pose)
        picture, schedule = self._picture(MEDIUM if level.zoom > 1 else level), _SCHEDULES[level]
        return ContourEvidence(
            points, picture, self.aim.focal_px, schedule.reach_px, schedule.contour_weight
        )

    def _patches(self, pose: Floats, level: Level) -> tuple[Flags, PatchEvidence]:
        """Those of the nearest views that face the camera."""
        to_camera = -pose[:, 3] @ pose[:, :3] / np.linalg.norm(pose[:, 3])
        doubts = _NEAR_ENOUGH + _DOUBT_PER_RAD2 * self.solid.drifts_rad**2
        nearness = 1 / (doubts + 1 - self.solid.directions @ to_camera)
        nearness[np.argsort(-nearness)[_NEAREST_VIEWS:]] = 0
        nearness[nearness < _MIN_VIEW_WEIGHT * nearness.max()] = 0
        own = self.solid.prints[level]
        cosines = own.planes[:, 3:] @ to_camera
        weights = (nearness / nearness.sum())[own.views] * cosines * own.areas
        chosen = (weights > 0) & (cosines > _MIN_FACING_COSINE)
        return chosen, PatchEvidence(
            own.samples,
            own.spans[chosen],
            weights[chosen],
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
            colours = opponent(closeup, level.blur_px, self.solid.in_colour)
            self._pictures[level] = cv2.merge([colours, foreground])
        return self._pictures[level]
