"""All that training finds out of an object's shape, step by step."""

from dataclasses import replace
from itertools import islice

import numpy as np

from ..alignment.frame import Frame
from ..alignment.patterns import Shapes
from ..detection import Detection
from ..geometry.rotations import from_quaternion, make_pose
from ..objects import FamiliarObject, Template
from ..pose.solid.locator import SolidLocator
from ..shape.hull import posed_views, with_surface
from .faces import with_faces
from .overlaps import Overlaps
from .right_angles import with_right_angles

_STARTS = 3
"""As many views as a detection has."""
_MAX_ANGLE_SD_RAD = 0.1
"""A pose that is less sure would spoil the views beside it."""


def with_geometry(known: FamiliarObject) -> FamiliarObject:
    """The object with its templates' right angles and faces, its surface and its box."""
    return _with_joined_views(with_surface(with_faces(with_right_angles(known))))


def _with_joined_views(known: FamiliarObject) -> FamiliarObject:
    """The solid with a pose for each template that has a distance and overlaps a posed view.

    Each such template is searched as if it were a frame.
    """
    loose = [] if known.surface is None else [t for t in known.templates if _is_loose(t)]
    if not loose:
        return known
    overlaps, locator = Overlaps(known.templates, Shapes(known.templates)), SolidLocator(known, 0)
    views, templates = list(map(known.templates.index, posed_views(known))), list(known.templates)
    for template in loose:
        target = known.templates.index(template)
        verifier = overlaps.verifier_of(target)
        tried = ((view, overlaps.fit(view, target, verifier)) for view in views)
        if not (fits := dict(islice((pair for pair in tried if pair[1] is not None), _STARTS))):
            continue
        fit = locator.locate(
            Detection(known.name, 0.5, template.box),
            np.array(list(fits)),
            np.array(list(fits.values())),
            Frame(template.image, template.camera),
        )
        if fit and fit.is_convincing and fit.found.angle_sd_rad < _MAX_ANGLE_SD_RAD:
            pose = make_pose(from_quaternion(fit.found.orientation), fit.found.position_m)
            templates[target] = replace(template, pose=pose, face=None)
    return replace(known, templates=tuple(templates))


def _is_loose(template: Template) -> bool:
    is_joined = template.pose is not None or bool(template.face and template.face.joined)
    return not is_joined and template.camera_matrix is not None
