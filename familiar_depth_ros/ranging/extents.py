"""How large an object may look: a mixture with one component for each way to see it.

A component is a block in the camera's frame, with a Gaussian spread in the log width and log height
of its outline. What a template shows is a flat block that faces the camera.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import isnan, radians

import numpy as np
from numpy.typing import ArrayLike

from ..objects import Template
from ..support.arrays import Floats, Records
from .sizes import Size, Stance

COMPONENT = np.dtype(
    [
        ("probability", float),
        ("half_axes", float, (3, 3)),  # Rows: across, down and along the block.
        ("rounding", float),  # Of its footprint: 0 is a rectangle and 1 an ellipse.
        ("taper", float),  # By which share its top and its foot are smaller than that footprint.
        ("covariance", float, (2, 2)),
        ("occlusion", float, (2,)),  # Probabilities that something hides width, and height.
        ("on_ground", float),  # The probability that it stands there.
        ("undersized", float),  # The probability that it is far smaller, as a child or a toy is.
    ]
)
Scaled = Sequence[tuple[Template, float]]
"""Templates, each with the length of its pixel."""

# Ways to see one rigid object: probability, then mean and deviation of log width and log height.
_POSES = np.array(
    [
        (0.39, 0.0, 0.0, 0.07, 0.04),  # as in the template
        (0.30, -0.05, 0.0, 0.30, 0.06),  # turned about the vertical
        (0.10, 0.0, -0.15, 0.08, 0.30),  # tipped, or lying flat
    ]
)
# Rolled a little, as by a camera that is not level, or by any angle.
_ROLLS = np.radians([-7, 7, *range(15, 180, 15)])
_ROLLED = np.array([(share, 0.0, 0.0, 0.05, 0.05) for share in [0.03] * 2 + [0.15 / 11] * 11])
_MOST_TEMPLATES = 16  # More add time and hardly a new shape.
_RIGID_OCCLUSION = 0.01, 0.02  # Low, since a turn or a tip shortens a side in the same way.

# Covariance of log width and log height within a category, and how many templates that is worth.
_CATEGORY_COVARIANCE = np.array([[0.30**2, 0.01], [0.01, 0.10**2]])
_CATEGORY_WEIGHT = 3.0
_SMOOTHING = 0.2
"""The least share of that covariance which lies around each template."""
_CATEGORY_OCCLUSION = 0.05, 0.04
# A vehicle category's block has this share of its mixture, for the headings up to this tangent.
# The templates keep the rest, and all other headings.
_BLOCK_SHARE, _ALIGNED = 0.75, 0.1
_WITH_ROOF = 1.03  # A vehicle's box over its height: a camera on another sees a little of its roof.

# Headings in degrees, with their shares. Traffic follows the road, which bends little.
_ROAD_YAWS = {0: 0.5, 90: 0.06} | {
    side * yaw: share
    for yaw, share in {5: 0.08, 12: 0.05, 25: 0.03, 45: 0.03, 68: 0.03}.items()
    for side in (-1, 1)
}
_ANY_YAWS = {0: 0.3, 90: 0.18, 25: 0.13, -25: 0.13, 60: 0.13, -60: 0.13}
# How far the camera looks down at the thing, in degrees, where its pitch is not known.
_TILTS = {
    Stance.ROAD: {0: 1.0},
    Stance.FLOOR: {0: 0.85, 20: 0.15},
    Stance.RAISED: {0: 0.6, 25: 0.25, 50: 0.15},
    Stance.LYING: {12: 0.2, 25: 0.25, 45: 0.25, 80: 0.3},
}
# Vehicles hide one another's sides; tables and counters hide what is behind them from below.
_OCCLUSIONS = {
    Stance.ROAD: (0.12, 0.04),
    Stance.FLOOR: (0.06, 0.15),
    Stance.RAISED: (0.05, 0.06),
    Stance.LYING: (0.05, 0.05),
}
_ON_GROUND = 0.9  # The rest stand on a kerb, a ramp or a shelf.
# Children, young animals and their furniture are common; a toy among vehicles is not.
_UNDERSIZED, _SELDOM_UNDERSIZED = 0.05, 0.002
_CORNER_ROUNDING = 0.25  # Few things fill the corners of their block.
_VEHICLE_TAPER = 0.3  # The roof and the wheels stand back from the bumpers.
_VIEW_SD = 0.03  # Of the log extent, between one listed view and the next.
_LYING_VIEW_SDS = 0.12, 0.25  # The outline of a long, flat thing changes much faster.
_SIDES_CORRELATION = 0.5  # A tall individual tends to be wide.
_UNKNOWN_SD = 10.0  # Of the log of a side that is not known: it has no say.


def from_size(size: Size, pitch_deg: float | None) -> Records:
    """A class of blocks, seen from the sides that its stance makes likely."""
    sides = np.array([size.width_m, size.height_m])
    known = ~np.isnan(sides)
    view_sds = _LYING_VIEW_SDS if size.stance is Stance.LYING else _VIEW_SD
    sds = np.where(known, np.hypot((size.width_spread, size.height_spread), view_sds), _UNKNOWN_SD)
    # Only the individual's size is common to both sides, and only as far as the steadier one goes.
    shared = _SIDES_CORRELATION * min(size.width_spread, size.height_spread) ** 2 * known.all()
    covariance = np.diag(sds**2) + shared * (1 - np.eye(2))
    width_m, height_m = np.where(known, sides, np.nanmax(sides))

    stance = size.stance or Stance.RAISED
    yaws, tilts = {0: 1.0}, {pitch_deg or 0.0: 1.0}
    if size.length_m and not isnan(size.width_m):
        if not size.is_round:
            yaws = _ROAD_YAWS if stance is Stance.ROAD else _ANY_YAWS
        if pitch_deg is None or stance is Stance.LYING:
            tilts = {float(tilt): share for tilt, share in _TILTS[stance].items()}
    views = list(product(yaws, tilts))
    block = np.diag([width_m, height_m, size.length_m]) / 2
    components = _components(
        [yaws[yaw] * tilts[tilt] for yaw, tilt in views],
        [block @ _rotation(radians(yaw), radians(tilt)) for yaw, tilt in views],
        covariance,
        # Without both sides, the proportions cannot tell that one of them is hidden.
        _OCCLUSIONS[stance] if known.all() else (0.0, 0.0),
    )
    components["rounding"] = 1.0 if size.is_round else _CORNER_ROUNDING
    components["taper"] = _VEHICLE_TAPER * (stance is Stance.ROAD)
    components["on_ground"] = _ON_GROUND * size.on_ground
    components["undersized"] = _UNDERSIZED if stance is Stance.FLOOR else _SELDOM_UNDERSIZED
    return components


def from_category(templates: Scaled) -> Records:
    """A kernel density estimate of a category's sizes, with one component for each template."""
    sizes = np.log([(t.box.width * scale, t.box.height * scale) for t, scale in templates])
    deviations, count = sizes - sizes.mean(axis=0), len(sizes)
    scatter = deviations.T @ deviations + _CATEGORY_WEIGHT * _CATEGORY_COVARIANCE
    covariance = scatter / (count - 1 + _CATEGORY_WEIGHT) * (1 + 1 / count)
    # Sizes are seldom Gaussian: a long thing is never narrower than from the front. So each
    # template is a component, drawn towards the mean by so much that the covariance stays.
    offsets = deviations * np.sqrt(1 - _SMOOTHING) * count / (count + _CATEGORY_WEIGHT)
    within = covariance - offsets.T @ offsets / count
    faces = _faces(np.exp(sizes.mean(axis=0) + offsets))
    components = _components(np.ones(count), faces, within, _CATEGORY_OCCLUSION)
    components["on_ground"], components["undersized"] = _ON_GROUND, _SELDOM_UNDERSIZED
    return components


def from_vehicles(templates: Scaled, usual: Size) -> Records:
    """A category of vehicles, as its templates and as a block of the `usual` shape at their size.

    Crops do not tell where in the picture they were. The block knows that a vehicle straight ahead
    shows no flank, and so can be ranged by its width when shade hides its wheels.
    """
    boxed_m = np.exp(np.mean(np.log([each.box.height * scale for each, scale in templates])))
    size = Size(float(boxed_m), height_spread=usual.height_spread).completed_by(usual)
    size = replace(size, height_m=size.height_m / _WITH_ROOF, width_spread=usual.width_spread)
    block = from_size(size, None)
    across = block["half_axes"][:, 0]
    block = block[np.abs(across[:, 2]) < _ALIGNED * across[:, 0]]
    block["taper"] = 0  # The templates' boxes have set the height, whatever they enclose.
    shown = from_category(templates)
    block["probability"] *= _BLOCK_SHARE / block["probability"].sum()
    shown["probability"] *= 1 - _BLOCK_SHARE
    return np.concatenate([shown, block])


def from_rigid(templates: Scaled) -> Records:
    """One component for each template of a rigid object in each listed pose."""
    cosines, sines = np.cos(_ROLLS), np.sin(_ROLLS)
    axes = np.array([[cosines, -sines], [sines, cosines]]).T
    chosen = templates[:: -(-len(templates) // _MOST_TEMPLATES)]
    extents = []
    for template, scale in chosen:
        upright = np.tile((template.box.width, template.box.height), (len(_POSES), 1))
        rolled = np.ptp(template.outline @ axes, axis=1)
        extents.append(np.vstack([upright, rolled]) * scale)
    poses = np.tile(np.vstack([_POSES, _ROLLED]), (len(chosen), 1))
    faces = _faces(np.vstack(extents) * np.exp(poses[:, 1:3]))
    return _components(poses[:, 0], faces, poses[:, 3:, None] ** 2 * np.eye(2), _RIGID_OCCLUSION)


def _components(
    weights: ArrayLike, half_axes: ArrayLike, covariance: ArrayLike, occlusion: ArrayLike
) -> Records:
    components = np.zeros(np.size(weights), COMPONENT)
    components["probability"] = np.divide(weights, np.sum(weights))
    components["half_axes"] = half_axes
    components["covariance"] = covariance
    components["occlusion"] = occlusion
    return components


def _faces(extents: Floats) -> Floats:
    """Half axes (n, 3, 3) of flat blocks with these widths and heights (n, 2)."""
    return np.pad(extents, ((0, 0), (0, 1)))[:, :, None] * np.eye(3) / 2


def _rotation(yaw: float, tilt: float) -> Floats:
    """Rows: the axes of a block with this heading, for a camera that looks down by `tilt`."""
    heading = [[np.cos(yaw), 0, -np.sin(yaw)], [0, 1, 0], [np.sin(yaw), 0, np.cos(yaw)]]
    level = [[1, 0, 0], [0, np.cos(tilt), np.sin(tilt)], [0, -np.sin(tilt), np.cos(tilt)]]
    return np.array(heading) @ np.array(level)
