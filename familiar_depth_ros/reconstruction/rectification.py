"""The true shape of a face that no template shows square on, from all that do show it.

Each slant that the face may have in the first template straightens it in one way. That fixes its
pose in every other template, so a slant is likely if it puts each of them at its stated distance,
explains each one's perspective, and makes their right angles square.
"""

import inspect
from collections.abc import Sequence

import numpy as np

from ..geometry.rotations import facing
from ..geometry.warps import warp_points
from ..objects import Template
from ..pose.implied_photo import CHANCE_ANGLE_SD, PHOTO_SLANT_COST
from ..pose.photo_clues import CROP_BEARING_SD
from ..pose.plane_pose import lean
from ..support.arrays import Floats
from ..support.least_squares import student
from .overlaps import AlignedTemplate

_STEP_DEG, _STEEPEST_DEG = 3, 75
_FEWEST_SLANTS, _FINEST_STEP_DEG = 30, 0.5
"""The grid is refined until enough of its cells are credible to tell a spread."""
_CREDIBLE = 0.9
"""The rest are mostly grazing slants, which would stretch the face beyond all measure."""
_DISTANCE_SD = 0.015
"""Of a tape measure's reading, to a point that was chosen by eye."""
_LEAN_SD, _STRETCH_SD = 0.05, 0.01
"""The errors of a face's lean and stretch under a perfect fit, as no face is quite flat."""
_SQUARE_SD = 0.015
"""In radians: of the angle between edges that are square on the object, however long."""
_CHANCE_LEAN_SD = 0.5
"""The convergence of edges that are not parallel on the object."""
_student = inspect.unwrap(student)
"""Not compiled, so that it takes arrays."""


def rectifications(
    templates: Sequence[Template], group: Sequence[AlignedTemplate], middles_px: Floats
) -> tuple[Floats, Floats]:
    """The credible (n, 3, 3) warps from the face's metres to the first template's pixels, the
    likeliest first, and their chances.

    The origin is at the first of `middles_px`, the points that the distances were measured to.
    """
    first, middle_px = templates[group[0].template], middles_px[group[0].template]
    tilts, step = _grid(_STEEPEST_DEG // _STEP_DEG) * np.radians(_STEP_DEG), np.radians(_STEP_DEG)
    tilts = tilts[np.hypot(*tilts.T) <= np.radians(_STEEPEST_DEG)]
    while True:
        warps = _leaning(first, middle_px, tilts)
        costs = _costs(templates, group, middles_px, warps)
        order = np.argsort(costs, kind="stable")
        chances = np.exp(costs[order[0]] - costs[order])
        count = np.searchsorted(chances.cumsum(), _CREDIBLE * chances.sum()) + 1
        if count >= _FEWEST_SLANTS or step < np.radians(_FINEST_STEP_DEG):
            return warps[order[:count]], chances[:count] / chances[:count].sum()
        step /= 3
        tilts = (tilts[order[:_FEWEST_SLANTS], None] + _grid(1) * step).reshape(-1, 2)


def scale_error(template: Template, middle_px: Floats, to_template: Floats) -> tuple[Floats, float]:
    """For (n, 3, 3) warps from metres: the log of the template's stated distance over the one that
    each implies. And the deviation to expect of that."""
    photo = _ImpliedPhoto(template, middle_px, to_template)
    return photo.log_scales, photo.scale_sd


def _grid(reach: int) -> Floats:
    """(n, 2): the whole numbers in a square around the origin."""
    return np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T


def _to_facing(template: Template, middle_px: Floats) -> tuple[Floats, float]:
    """The warp from a template's pixels to the rays of a camera that is turned to face its
    middle, and the range of that."""
    to_rays = np.linalg.inv(template.camera_matrix)
    towards = facing(warp_points(to_rays, middle_px[None])[0])
    return towards.T @ to_rays, template.distance_m / towards[2, 2]


def _leaning(template: Template, middle_px: Floats, tilts: Floats) -> Floats:
    """(n, 3, 3): from metres to the template's pixels, if the face has those tilts."""
    to_facing, range_m = _to_facing(template, middle_px)
    slants = np.hypot(*tilts.T)[:, None] + 1e-12
    downhill = tilts / slants
    warps = np.zeros((len(tilts), 3, 3))
    shortening = (1 - np.cos(slants))[..., None] * downhill[:, :, None] * downhill[:, None]
    warps[:, :2, :2], warps[:, 2, :2] = np.eye(2) - shortening, np.sin(slants) * downhill
    warps[:, 2, 2] = range_m
    return np.linalg.inv(to_facing) @ warps


class _ImpliedPhoto:
    """How a template's camera must have seen the face, under each of n warps from metres.

    Attributes:
        log_scales: (n,): the log of the stated range over the implied one.
        by_stretch: (2, n): the lean that the foreshortening implies, or its opposite.
        by_perspective: (2, n): the lean that the perspective implies.
    """

    def __init__(self, template: Template, middle_px: Floats, to_template: Floats) -> None:
        to_facing, stated_m = _to_facing(template, middle_px)
        g = to_facing @ to_template
        middles = np.cross(g[:, 0], g[:, 1])
        scales = (g[:, 2] * middles).sum(1) / middles[:, 2]
        (xx, xy), (yx, yy), perspective = (g[:, :, :2] / scales[:, None, None]).transpose(1, 2, 0)
        ranges_m, *by_stretch = lean(xx, xy, yx, yy)
        self.log_scales = np.log(stated_m / ranges_m)
        self.by_stretch, self.by_perspective = np.array(by_stretch), perspective * ranges_m
        self.scale_sd = np.hypot(_DISTANCE_SD, 0 if template.bearing else CROP_BEARING_SD**2 / 2)


def _costs(
    templates: Sequence[Template],
    group: Sequence[AlignedTemplate],
    middles_px: Floats,
    warps: Floats,
) -> Floats:
    """(n,): -log of each warp's likelihood and prior."""
    costs, log_scales, sds = np.zeros(len(warps)), [], []
    first = templates[group[0].template]
    for index, from_first, error in group:
        template, to_template = templates[index], from_first @ warps
        photo = _ImpliedPhoto(template, middles_px[index], to_template)
        log_scales.append(photo.log_scales)
        sds.append(np.hypot(photo.scale_sd, error))
        sines = np.hypot(*photo.by_stretch)
        bearing_variance = ((not first.bearing) + (not template.bearing)) * CROP_BEARING_SD**2
        # Views from nearly one side repeat each other's prior and right angle.
        own = PHOTO_SLANT_COST / 2 * np.log(1 - sines**2)
        own += _squareness(template, to_template, error, bearing_variance)
        costs -= own / np.sqrt(len(group))
        angular_size = np.sqrt(template.box.area) / 2 * template.metres_per_px / template.distance_m
        variance = _LEAN_SD**2 + (error / angular_size) ** 2 + bearing_variance
        variance += (np.sqrt(sines**2 + 2 * (_STRETCH_SD + error)) - sines) ** 2
        misses = [np.hypot(*(photo.by_perspective + way * photo.by_stretch)) for way in (1, -1)]
        costs -= np.log(_student(np.minimum(*misses) ** 2 / variance))
    precisions = np.array(sds)[:, None] ** -2
    discords = log_scales - (precisions * log_scales).sum(0) / precisions.sum()
    return np.nan_to_num(costs - np.log(_student(precisions * discords**2)).sum(0), nan=np.inf)


def _squareness(
    template: Template, to_template: Floats, error: float, bearing_variance: float
) -> "Floats | float":
    """The log of how much likelier the template's edges are under each warp than by chance."""
    if not (corner := template.right_angle):
        return 0.0
    points = np.linalg.solve(to_template, corner.vanishing_points.T[None])
    points /= np.hypot(points[:, :1], points[:, 1:2])
    variance = corner.angle_sd**2 + _SQUARE_SD**2 + error**2
    square = _student(points[:, :2].prod(axis=2).sum(axis=1) ** 2 / variance)
    square *= CHANCE_ANGLE_SD / np.sqrt(variance)
    # Parallel edges meet at infinity; what is left of their convergence is a lean.
    leans = (points[:, 2] ** 2).sum(axis=1) * template.distance_m**2
    variance = (corner.perspective_sd_per_px * template.distance_m / template.metres_per_px) ** 2
    variance += bearing_variance + _LEAN_SD**2
    parallel = _student(leans / variance) * max(_CHANCE_LEAN_SD**2 / variance, 1)
    return np.log1p(corner.odds * square * parallel)
