"""From the fits of an object's templates to its pose."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..alignment.patterns import Shapes
from ..alignment.verification import Fits, Verifier
from ..detection import Detection
from ..geometry.camera import Camera
from ..objects import FamiliarObject
from .depth import WarpRanger


class Locator:
    """Gives a pose to what was found of `objects`, whose templates are numbered end to end."""

    def __init__(self, objects: Sequence[FamiliarObject], shapes: Shapes) -> None:
        templates = [template for known in objects for template in known.templates]
        self.ranger = WarpRanger(templates, shapes.to_template)

    def locate(
        self,
        found: Detection,
        fits: Fits,
        verifier: Verifier,
        camera: Camera | None,
        prior: Detection | None = None,
    ) -> Detection:
        """The detection with the pose that its `fits` in the verifier's frame imply.

        A track's `prior` only helps to choose between poses that fit about equally well.
        """
        fit_errors = 1 - np.maximum(fits.cue("edge_agreement"), 0, dtype=float)
        order = np.argsort(fit_errors)
        fits, (_, width, height) = fits[order], verifier.pyramid.layout[0].tolist()
        location = self.ranger.locate(
            fits.templates, verifier.core_warps(fits), fit_errors[order], camera, (width, height)
        )
        return replace(found, **location._asdict())
