"""From the fits of an object's templates to its pose."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan
from typing import Any, NamedTuple

import numpy as np

from ..alignment.frame import Frame
from ..alignment.patterns import Shapes
from ..alignment.verification import Fits, Verifier
from ..detection import Detection, Vector
from ..geometry.boxes import Box
from ..geometry.rotations import to_quaternion
from ..objects import FamiliarObject
from ..support.arrays import Floats
from .depth import WarpRanger, depth_at_own_size_m
from .flat import FlatLocator
from .solid.locator import SolidLocator

_UNKNOWN_TURN_RAD2 = np.pi**2 / 3
"""The variance about each axis at which one deviation reaches every orientation."""
_SHARED_SCALE_SD = 0.16
"""Times the squared fit error. Poor fits of a solid are off alike, so more of them do not help."""
_KNOWN_TURN_RAD = 0.3
"""At this deviation a slant is as often wrong as helpful."""
_SETTLED_HEAD_START = 0.15
"""In edge agreement: a settled face gives the better pose even if it fits a little worse."""


class PoseCues(NamedTuple):
    """What the fit of a pose says for or against its object. Each is NaN where it does not apply.

    Attributes:
        reach: The depth over that of the furthest lesson, if the object has no known face.
        shape_correlation: Of a solid's whole surface with the frame.
        print_log_odds: Of the patches of a solid's print that match, even if others are hidden.
    """

    reach: float = nan
    shape_correlation: float = nan
    print_log_odds: float = nan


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
        cues = PoseCues(nan, fit.correlation, fit.print_log_odds)
        return replace(fit.found, relative_depth=relative_depth), cues

    def locate(
        self,
        found: Detection,
        fits: Fits,
        verifier: Verifier,
        prior: Detection | None = None,
    ) -> tuple[Detection, PoseCues]:
        """The detection with the pose that its `fits` in the verifier's frame imply.

        A track's `prior` only helps to choose between poses that fit about equally well.
        """
        fit_errors = 1 - np.maximum(fits.cue("edge_agreement"), 0, dtype=float)
        order = np.argsort(fit_errors - self._head_starts[fits.templates])
        fits, fit_errors = fits[order], fit_errors[order]
        template, flat = fits.templates[0], self._flat[fits.templates[0]]
        solid, frame, cues = self._solids[template], verifier.frame, PoseCues()
        camera, size_px = frame.camera, frame.size_px
        if camera and solid and not (flat and flat.face.settled and flat.face.joined):
            warps = fits.warps @ self._from_templates[fits.templates]
            if posed := solid.locate(found, fits.templates, warps, frame, prior):
                own_size_m = depth_at_own_size_m(self._templates[template], camera, size_px)
                found = replace(posed.found, relative_depth=posed.found.depth_m / own_size_m)
                return found, PoseCues(nan, posed.correlation, posed.print_log_odds)
        face = flat.face if flat else None
        located = None
        if flat and face and camera and (face.joined or face.settled):
            located = flat.locate(fits.warps[0], fit_errors[0], frame, prior)
        covariance = located[0].covariance if located else np.diag([nan] * 6)
        fields: dict[str, Any] = {}
        if face and located and face.settled:
            x, y, z = located[0].pose[:3, 3].tolist()
            own_size_m = depth_at_own_size_m(self._templates[template], camera, size_px)
            fields.update(position_m=(x, y, z), relative_depth=z / own_size_m)
        else:
            # All slants together range the template's middle better than the likeliest does.
            warps = verifier.core_warps(fits)
            middle = self.ranger.locate(fits.templates, warps, fit_errors, camera, size_px)
            covariance[:3, 3:] = covariance[3:, :3] = 0
            covariance[:3, :3] = middle.covariance((_SHARED_SCALE_SD * fit_errors.min() ** 2) ** 2)
            cues = PoseCues(reach=middle.position_m[2] / self._taught_m[found.name])
            fields.update(
                position_m=middle.position_m,
                relative_depth=middle.relative_depth,
            )
        if not (flat and face and camera and located):
            return found.with_covariance(covariance, **fields), cues
        rotation = located[0].pose[:3, :3]
        if not face.settled:
            offset_m = rotation[:, :2] @ flat.middle_m
            fields["position_m"] = _origin(fields["position_m"], offset_m, covariance)
        if not face.joined:
            covariance[3:, 3:] += _UNKNOWN_TURN_RAD2 * np.eye(3)
        found = found.with_covariance(
            covariance,
            orientation=to_quaternion(rotation),
            corners_px=tuple(map(tuple, located[1].tolist())),
            bounds_m=self._objects[template].bounds_m if face.joined else (),
            **fields,
        )
        return solid.boxed(found, camera) if solid and face.joined else found, cues


def _origin(middle_m: Vector, offset_m: Floats, covariance: Floats) -> Vector:
    """From a template's middle, which lies `offset_m` from the origin in the camera's axes.

    The step along the ray rests on the slant, and is taken as far as that is known.
    """
    middle, turn_variance = np.array(middle_m), covariance[3:, 3:].trace()
    unknown = turn_variance / (turn_variance + _KNOWN_TURN_RAD**2)
    x, y, z = (middle * (1 + unknown * (offset_m @ middle) / (middle @ middle)) - offset_m).tolist()
    return x, y, z
