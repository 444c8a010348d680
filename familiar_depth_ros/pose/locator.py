"""From the fits of an object's templates to its pose, in the best of three ways that applies.

- A solid whose surface is known is fitted as a whole, in `solid/`.
- A face whose true proportions are known (`Face.settled`) is a plane with four known corners, in
  `flat.py`.
- Any other template gives a position by its apparent size over all slants, in `depth.py`.

An orientation is that of the object's frame only if the face is placed in it (`Face.joined`).
"""

from collections.abc import Sequence
from math import hypot, isfinite, isnan, nan
from typing import NamedTuple

import numpy as np

from ..alignment.frame import Frame
from ..alignment.patterns import Shapes
from ..alignment.repeats import Repeat
from ..alignment.verification import Fits, Verifier
from ..detection import Detection, PoseHypothesis, Vector
from ..geometry.boxes import Box
from ..geometry.pose import Pose
from ..objects import FamiliarObject
from ..support.arrays import Floats
from ..support.records import changed
from .depth import WarpRanger, depth_at_own_size_m
from .flat import FlatLocator
from .hypotheses import modulo_symmetry, spread, with_poses
from .solid.locator import SolidLocator

_UNKNOWN_TURN = np.diag([0, 0, 0, 1, 1, 1]) * np.pi**2 / 3
"""The covariance of a rotation of which nothing is known: uniform over a full turn."""
_NO_TURN = np.diag([0, 0, 0, nan, nan, nan])
_SHARED_SCALE_SD = 0.2
"""Times the errors of the print's fit and the outline's. A solid's print can fit well at a scale
that its outline belies. All its templates are then off alike, so more of them do not help."""
_KNOWN_TURN_RAD = 0.3
"""A slant with this standard deviation moves the origin wrongly as often as rightly."""
_SETTLED_HEAD_START = 0.15
"""In edge agreement: a settled face gives the better pose even if it fits a little worse."""


class PoseCues(NamedTuple):
    """What the fit of a pose says for or against its object. Each is NaN where it does not apply.

    Attributes:
        reach: The depth over that of the furthest template, if the object has no known face.
        shape_correlation: Of a solid's whole surface with the frame.
        print_log_odds: Of the patches of a solid's print that match, even if others are hidden.
        contour_agreement: Of a solid's outline with the frame's edges, from 0 to about 1.
        plane_misfit: A chi-square: how far a face's image is from any rigid pose's.
    """

    reach: float = nan
    shape_correlation: float = nan
    print_log_odds: float = nan
    contour_agreement: float = nan
    plane_misfit: float = nan


class Locator:
    """Gives a pose to what was found of `objects`, whose templates are numbered end to end."""

    def __init__(self, objects: Sequence[FamiliarObject], shapes: Shapes) -> None:
        self._templates = [template for known in objects for template in known.templates]
        self._objects = [known for known in objects for _ in known.templates]
        self.ranger = WarpRanger(self._templates, shapes.to_template)
        self._flat = [
            template.face and FlatLocator(template, template.face, from_units)
            for template, from_units in zip(self._templates, shapes.to_template, strict=True)
        ]
        self._taught_m = {
            known.name: np.fmax.reduce([nan, *(each.distance_m for each in known.templates)])
            for known in objects
        }
        self._symmetries = {known.name: known.centred_symmetry for known in objects}
        self._from_templates = np.linalg.inv(shapes.to_template)
        self._solids: list[SolidLocator | None] = []
        for known in objects:
            solid = None if known.surface is None else SolidLocator(known, len(self._solids))
            self._solids += [solid] * len(known.templates)
        self._solids_by_name = {k.name: s for k, s in zip(self._objects, self._solids, strict=True)}
        self._head_starts = _SETTLED_HEAD_START * np.array(
            [bool(each and each.face.settled) for each in self._flat]
        )

    def track(self, last: Detection, box: Box, frame: Frame) -> tuple[Detection, PoseCues] | None:
        """A solid by its print alone, from its `last` pose and the box where it is expected.

        None if it is no solid, or if its print does not show it there.
        """
        solid = self._solids_by_name.get(last.name)
        fit = solid.track(last, box, frame) if solid and frame.camera and last.pose else None
        if not (fit and fit.print_log_odds > 0):
            return None
        relative_depth = last.relative_depth * fit.found.depth_m / last.depth_m
        found = changed(fit.found, relative_depth=relative_depth)
        if symmetry := self._symmetries[last.name] or found.symmetry:
            found = modulo_symmetry(found, symmetry, last)
        return found, PoseCues(nan, fit.correlation, fit.print_log_odds)

    def best_first(self, fits: Fits) -> Fits:
        """One object's fits, in the order of the poses that they promise."""
        if len(fits) == 1:
            return fits
        return fits[np.argsort(_fit_errors(fits) - self._head_starts[fits.templates])]

    def locate(
        self,
        found: Detection,
        fits: Fits,
        repeats: Sequence[tuple[Repeat, float]],
        verifier: Verifier,
        prior: Detection | None = None,
    ) -> tuple[Detection, PoseCues]:
        """The detection with the pose that its `fits` in the verifier's frame imply.

        Args:
            repeats: Those of the best fit's print that may be the true pose, with their log odds.
            prior: A track's last result, which chooses between poses that fit about equally well.
        """
        fits = self.best_first(fits)
        template = fits.templates[0]
        solid = self._locate_solid(found, fits, verifier.frame, prior)
        found, cues = solid or self._locate_face(found, fits, repeats, verifier, prior)
        if isnan(found.relative_depth):
            frame = verifier.frame
            own_size_m = depth_at_own_size_m(self._templates[template], frame.camera, frame.size_px)
            found = changed(found, relative_depth=found.depth_m / own_size_m)
        if symmetry := self._symmetries[found.name] or (solid and found.symmetry):
            found = modulo_symmetry(found, symmetry, prior)
        return found, cues

    def _locate_solid(
        self, found: Detection, fits: Fits, frame: Frame, prior: Detection | None
    ) -> tuple[Detection, PoseCues] | None:
        """By the object's whole shape, if it has one.

        A face that is known exactly gives the pose only where the solid's print does not match.
        """
        solid, flat = self._solids[fits.templates[0]], self._flat[fits.templates[0]]
        if not (frame.camera and solid):
            return None
        warps = fits.warps @ self._from_templates[fits.templates]
        posed = solid.locate(found, fits.templates, warps, frame, prior)
        is_exact = flat and flat.face.settled and flat.face.joined
        if not posed or (is_exact and not posed.print_log_odds > 0):
            return None
        return (
            posed.found,
            PoseCues(nan, posed.correlation, posed.print_log_odds, posed.agreement),
        )

    def _locate_face(
        self,
        found: Detection,
        fits: Fits,
        repeats: Sequence[tuple[Repeat, float]],
        verifier: Verifier,
        prior: Detection | None,
    ) -> tuple[Detection, PoseCues]:
        """As a plane. If its slant in the template is unknown, all slants give the position."""
        template, frame, errors = fits.templates[0], verifier.frame, _fit_errors(fits)
        flat, solid, fit = self._flat[template], self._solids[template], None
        if flat and frame.camera and (flat.face.joined or flat.face.settled):
            fit = flat.locate(
                fits.warps[0], errors[0], verifier.grids.free[template], repeats, frame, prior
            )
        if flat and fit and flat.face.settled:
            leans, cues = fit.leans, PoseCues(plane_misfit=fit.misfit)
        else:
            # The other fits serve to tell the slant, for which the whole face is better.
            warps = np.concatenate([verifier.core_warps(fits[:1]), fits.warps[1:]])
            middle = self.ranger.locate(fits.templates, warps, errors, frame.camera, frame.size_px)
            covariance = _NO_TURN.copy()
            covariance[:3, :3] = middle.covariance(_shared_scale_sd(fits, errors) ** 2)
            cues = PoseCues(reach=middle.position_m[2] / self._taught_m[found.name])
            found = changed(found, relative_depth=middle.relative_depth)
            if not (flat and fit and isfinite(sum(middle.position_m))):
                return found.with_covariance(covariance, position_m=middle.position_m), cues
            leans = _at_middle(fit.leans, middle.position_m, covariance, flat.middle_m)
        if not flat.face.joined:
            leans = [each._replace(covariance=each.covariance + _UNKNOWN_TURN) for each in leans]
        found = with_poses(
            found,
            fit.poses(leans),
            corners_px=tuple(map(tuple, fit.corners_px.tolist())),
            bounds_m=self._objects[template].bounds_m if flat.face.joined else (),
        )
        if solid and flat.face.joined and frame.camera:
            found = solid.boxed(found, frame.camera)
        return found, cues


def _fit_errors(fits: Fits) -> Floats:
    """(n,): from 0 for a perfect fit to 1."""
    return 1 - np.maximum(fits.cue("edge_agreement"), 0, dtype=float)


def _shared_scale_sd(fits: Fits, fit_errors: Floats) -> float:
    """Relative: the error of size that an object's fits have in common. The first is the best."""
    error = float(fit_errors[0])
    agreement = float(fits.cue("worst_half_outline")[0]) if fits.cue("masked")[0] else 1 - error
    return _SHARED_SCALE_SD * error * (1 - max(agreement, 0))


def _at_middle(
    leans: Sequence[PoseHypothesis], position_m: Vector, covariance: Floats, middle_m: Floats
) -> list[PoseHypothesis]:
    """A face's leans, each moved so that its point `middle_m` (2,) has that position and that
    position's part of the (6, 6) covariance.

    The step along the ray from there to the origin rests on the slant, and is taken as far as that
    is known.
    """
    centre, moved = np.array(position_m), []
    variance = (leans[0].covariance + spread(leans))[3:, 3:].trace()
    per_m2 = variance / (variance + _KNOWN_TURN_RAD**2) / hypot(*position_m) ** 2
    for weight, pose, own in leans:
        offset_m, both = pose.rotation[:, :2] @ middle_m, covariance.copy()
        origin = centre * (1 + per_m2 * (offset_m @ centre)) - offset_m
        both[3:, 3:] = own[3:, 3:]
        moved.append(PoseHypothesis(weight, Pose(origin.tolist(), pose.orientation), both))
    return moved
