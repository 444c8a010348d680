"""The true shape of a face that no template shows square on, from all that do show it.

Each slant that the face may have in the first template straightens it in one way. That photo is
searched as a frame is, in `pose/slant.py`, with every template fitted into it, itself included.
"""

from collections.abc import Sequence

import numpy as np

from ..geometry.rotations import facing
from ..geometry.warps import warp_points
from ..objects import Template
from ..pose.depth import as_if_looked_at
from ..pose.photo_clues import CLUES, CROP_BEARING_SD, read_clues
from ..pose.plane_pose import lean
from ..pose.slant import slopes_of, weigh_slopes
from ..support.arrays import Floats
from .overlaps import AlignedTemplate

_STEP_DEG, _STEEPEST_DEG = 3, 75
_FEWEST_SLANTS, _FINEST_STEP_DEG = 30, 0.5
"""The grid is refined until enough of its cells are credible to tell a spread."""
_CREDIBLE = 0.9
"""The rest are mostly grazing slants, which would stretch the face beyond all measure."""
_MOST_VIEWS = 12
"""More add little, and the product of their likelihoods could overflow."""
_POOR_FIT_ERROR = 0.05
"""An `AlignedTemplate.error` like that of a fit which does not agree with its frame at all."""
_DISTANCE_SD = 0.015
"""Of a tape measure's reading, to a point that was chosen by eye."""


def rectifications(
    templates: Sequence[Template], group: Sequence[AlignedTemplate], from_units: Floats
) -> tuple[Floats, Floats]:
    """The credible (n, 3, 3) warps from the face's metres to the first template's pixels, the
    likeliest first, and their chances.

    `from_units` is `Shapes.to_template`. The origin is at the first template's.
    """
    indices, from_first, errors = map(np.array, zip(*group[:_MOST_VIEWS], strict=True))
    views, from_units = [templates[index] for index in indices], from_units[indices]
    clues = np.array(list(map(read_clues, views, from_units)), CLUES)
    clues["bearing_variance"][1:] += 0 if views[0].bearing else CROP_BEARING_SD**2
    assert views[0].camera
    _, *seen = as_if_looked_at(np.linalg.solve(from_first, from_units), views[0].camera, clues)
    sizes_m = np.hypot(*from_units[:, :2, 0].T) * [each.metres_per_px for each in views]
    fits = *seen, sizes_m, np.sqrt(errors / _POOR_FIT_ERROR), clues
    tilts, step = _grid(_STEEPEST_DEG // _STEP_DEG) * np.radians(_STEP_DEG), np.radians(_STEP_DEG)
    tilts = tilts[np.hypot(*tilts.T) <= np.radians(_STEEPEST_DEG)]
    while True:
        # Views from nearly one side repeat each other's errors, so n of them count as √n.
        chances = weigh_slopes(slopes_of(tilts.T, 0), *fits)[0] ** len(views) ** -0.5
        order = np.argsort(-chances, kind="stable")
        count = np.searchsorted(chances[order].cumsum(), _CREDIBLE * chances.sum()) + 1
        if count >= _FEWEST_SLANTS or step < np.radians(_FINEST_STEP_DEG):
            kept = order[:count]
            warps = _leaning(views[0], from_units[0, :2, 2], tilts[kept])
            return warps, chances[kept] / chances[kept].sum()
        step /= 3
        tilts = (tilts[order[:_FEWEST_SLANTS], None] + _grid(1) * step).reshape(-1, 2)


def scale_error(template: Template, middle_px: Floats, to_template: Floats) -> tuple[float, float]:
    """The log of the template's stated distance over the one that a (3, 3) warp from metres
    implies, and the deviation to expect of that."""
    to_facing, stated_m = _to_facing(template, middle_px)
    warp = to_facing @ to_template
    range_m = lean(*(warp[:2, :2] * np.linalg.inv(warp)[2, 2]).ravel())[0]
    sd = np.hypot(_DISTANCE_SD, 0 if template.bearing else CROP_BEARING_SD**2 / 2)
    return float(np.log(stated_m / range_m)), float(sd)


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
