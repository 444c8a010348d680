"""Each template's face in its object's frame: as stated, or from the templates that overlap it."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

import cv2
import numpy as np

from ..alignment.patterns import Shapes
from ..geometry.rotations import from_rotation_vector
from ..geometry.warps import jacobians, warp_between, warp_points
from ..objects import Face, FamiliarObject, Template
from ..pose.photo_clues import CROP_BEARING_SD
from ..pose.rectangles import rectangle, stretch_sd
from ..support.arrays import Floats
from .overlaps import AlignedTemplate, Overlaps
from .rectification import rectifications, scale_error

_CORNER_SD_PX, _ARTWORK_SD_PX = 0.8, 0.2
"""In a template's pixels: of a corner that was clicked, and of one of an exact rectangle."""
_CROP_SD = 0.003
"""Of a crop's corners, in its size: a photo that is square on by eye is a degree or two off."""
_RULER_SD = 0.003
"""Relative, of a stated size. It only weighs sizes against each other and against distances: the
reported deviations take a stated size to be exact."""
_CONTRADICTION_SDS = 3.0
_SETTLED_STRETCH_SD = 0.025
"""A face whose proportions are known better than this gives a better depth than all slants do."""


def with_faces(known: FamiliarObject) -> FamiliarObject:
    """The object with a face for each template of known size that is not a solid's posed view."""
    flat = [] if known.category else [t for t in known.templates if _is_flat(t)]
    flat.sort(key=lambda template: _stated_face(template) is None)
    shapes, faces = Shapes(flat), {}
    is_solid = any(t.pose is not None and t.corners_px is None for t in known.templates)
    for number, group in enumerate(Overlaps(flat, shapes).groups()):
        is_frame = number == 0 and not (is_solid and _stated_face(flat[0]) is None)
        for aligned, face in zip(group, _joined_faces(flat, shapes, group), strict=True):
            faces[flat[aligned.template]] = replace(face, joined=is_frame)
    templates = tuple(replace(t, face=faces.get(t)) for t in known.templates)
    corners = [face.corners_m for face in faces.values() if face.joined]
    if known.bounds_m or not corners:
        return replace(known, templates=templates)
    (x0, y0), (x1, y1) = np.min(corners, (0, 1)).tolist(), np.max(corners, (0, 1)).tolist()
    return replace(known, templates=templates, bounds_m=((x0, y0, 0.0), (x1, y1, 0.0)))


def _is_flat(template: Template) -> bool:
    is_posed_view = template.pose is not None and template.corners_px is None
    return isfinite(template.metres_per_px) and not is_posed_view


def _stated_face(template: Template) -> Face | None:
    """That of a template with corners, or of a square-on crop with a size."""
    if template.corners_px is not None and template.face_size_m:
        corners_px, corners_m = template.corners_px, rectangle(template.face_size_m)
        upright_px = rectangle(np.ptp(corners_px, axis=0)) + corners_px.mean(axis=0)
        sd_px = _ARTWORK_SD_PX if np.allclose(corners_px, upright_px) else _CORNER_SD_PX
    elif template.face_size_m or not isfinite(template.distance_m):
        sides_px = rectangle((template.box.width, template.box.height))
        corners_px, corners_m = sides_px + template.box.centre, sides_px * template.metres_per_px
        sd_px = np.hypot(_ARTWORK_SD_PX, _CROP_SD * np.sqrt(template.box.area))
    else:
        return None
    to_template = warp_between(corners_m, corners_px)
    covariance = _pixel_errors(to_template, sd_px)
    return Face(to_template, corners_m, covariance, settled=True, joined=True)


def _pixel_errors(to_template: Floats, sd_px: float) -> Floats:
    """(8, 8): the covariance in metres of four points that are each `sd_px` off."""
    to_face = np.linalg.inv(jacobians(to_template))
    return np.kron(np.eye(4), to_face @ to_face.T) * sd_px**2


def _joined_faces(
    templates: Sequence[Template], shapes: Shapes, group: Sequence[AlignedTemplate]
) -> list[Face]:
    """The faces of templates that overlap, in the frame of the first."""
    first, middles_px = templates[group[0].template], shapes.to_template[:, :2, 2]
    outlines_px = shapes.polygons(np.arange(len(templates)), shapes.to_template).transpose(0, 2, 1)
    if stated := _stated_face(first):
        warps, chances = stated.to_template[None], np.ones(1)
    else:
        warps, chances = rectifications(templates, group, shapes.to_template)
        warps = warps @ _upright(first, warps[0])
    log_scale, scale_variance = _common_scale(templates, group, middles_px, warps[0])
    warps = warps @ np.diag([np.exp(-log_scale), np.exp(-log_scale), 1])
    best, faces = warps[0], []
    for index, from_first, error in group:
        to_template = from_first @ best
        to_template /= to_template[2, 2]
        to_face, own = np.linalg.inv(to_template), _stated_face(templates[index])
        shown_px = warp_points(own.to_template, own.corners_m) if own else outlines_px[index]
        shown_m = warp_points(to_face, shown_px)
        corners_m = rectangle(np.ptp(shown_m, axis=0)) + (shown_m.min(0) + shown_m.max(0)) / 2
        others_m = warp_points(np.linalg.inv(warps) @ best, corners_m)
        errors_m = (others_m - corners_m).reshape(-1, 8)
        covariance = (errors_m.T * chances) @ errors_m + scale_variance * _outer(corners_m)
        covariance += np.eye(8) * error**2 * corners_m.var(axis=0).mean()
        covariance += stated.covariance if stated else _pixel_errors(to_template, _ARTWORK_SD_PX)
        if not (stated or first.bearing):
            for axis in corners_m.T:  # An unknown bearing adds a perspective.
                covariance += _outer(corners_m * axis[:, None] * CROP_BEARING_SD / first.distance_m)
        settled = bool(stated) or stretch_sd(corners_m, covariance) < _SETTLED_STRETCH_SD
        faces.append(Face(to_template, corners_m, covariance, settled, joined=True))
    return faces


def _outer(motion: Floats) -> Floats:
    return np.outer(motion, motion)


def _upright(template: Template, to_template: Floats) -> Floats:
    """(3, 3): the least roll that lays a face's x along its straight edges, its silhouette's
    sides, or else the photo's rows."""
    to_face = np.linalg.inv(to_template)
    if template.right_angle and template.right_angle.odds > 1:
        x, y, _ = to_face @ template.right_angle.vanishing_points[0]
        angle = np.arctan2(y, x)
    elif template.mask is not None:
        angle = np.radians(cv2.minAreaRect(np.float32(warp_points(to_face, template.outline)))[2])
    else:
        angle = np.arctan2(to_face[1, 0], to_face[0, 0])
    return from_rotation_vector((0, 0, (angle + np.pi / 4) % (np.pi / 2) - np.pi / 4))


def _common_scale(
    templates: Sequence[Template],
    group: Sequence[AlignedTemplate],
    middles_px: Floats,
    to_first: Floats,
) -> tuple[float, float]:
    """The log of how much larger all templates together make the face, and its variance.

    If one template contradicts the others, it may be the right one. So the variance is widened
    until that one lies within two standard deviations.
    """
    log_scales, sds = np.empty((2, len(group)))
    for row, (index, from_first, error) in enumerate(group):
        to_template = from_first @ to_first
        if own := _stated_face(templates[index]):
            stretch = np.linalg.solve(own.to_template, to_template)
            log_scales[row] = np.log(abs(np.linalg.det(jacobians(stretch / stretch[2, 2])))) / 2
            sds[row] = np.hypot(_RULER_SD, error)
        else:
            log_scales[row], sd = scale_error(templates[index], middles_px[index], to_template)
            sds[row] = np.hypot(sd, error)
    mean = float(np.average(log_scales, weights=sds**-2))
    misses = abs(log_scales - mean)
    contradiction = misses[misses > _CONTRADICTION_SDS * sds].max(initial=0)
    measured = 0 if _stated_face(templates[group[0].template]) else 1 / (sds**-2).sum()
    return mean, measured + (np.expm1(contradiction) / 1.9) ** 2
