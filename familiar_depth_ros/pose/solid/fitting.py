"""Six degrees of freedom, fitted to a close-up by Gauss–Newton.

The residuals are the outline's, and the colours of the nearest views' points on the hull.
"""

import numpy as np

from ...support.arrays import Floats
from ...support.compiled import inlined, kernel
from ...support.linear import invert
from ..solver import take_step
from .appearance import Appearance
from .closeups import SIDE_PX
from .rim import add_outline, find_rim
from .steps import MEMBERSHIP, add_equations, pixel, sample, turned

# At the coarse and the fine level.
_REACHES_PX = (7, 4)
_OUTLINE_WEIGHTS = (0.075, 0.5)
"""Against a view's point, whose error is measured in units of the view's own noise."""

_STEPS_PER_RIM = 3
_DAMPING = 15.0
"""For each rad² of turn. It only holds what neither colours nor outline do."""
_OVERSHOOT = 1.4
"""Robust weights make Gauss–Newton's steps too short."""

_NEAREST_VIEWS = 3
_NEAR_ENOUGH = 0.01
"""A view's weight is 1 / (this + 1 - cos of its angle), so that all within 8° count alike."""
_MIN_VIEW_WEIGHT = 0.2
"""Of the nearest view's. Less changes nothing, and takes as long."""
_NOISE = 2.0
"""The least error that is expected of a colour, in grey levels."""
_FOREIGN_WEIGHT = 0.3
"""Of a pixel whose colour the solid lacks, against 1 more for one of its own."""


@kernel
def refine(
    solid: Appearance,
    picture: Floats,
    focal_px: float,
    level: int,
    steps: int,
    pose: Floats,
    information: Floats,
) -> tuple[float, float]:
    """Improve the (3, 4) `pose` in place, and write the (6, 6) `information` of the last step.

    `picture` is (side, side, 4): a level's opponent colours, and their `MEMBERSHIP`.
    Returns the correlation of the colours and the agreement of the outline before that step.
    """
    rim, correlation, agreement = np.empty(0, np.int64), 0.0, 0.0
    for number in range(steps):
        if number % _STEPS_PER_RIM == 0:
            rim = find_rim(solid.surface, pose, focal_px)
        system, reach, weight = np.zeros((7, 7)), _REACHES_PX[level], _OUTLINE_WEIGHTS[level]
        agreement = add_outline(solid.surface, rim, picture, pose, focal_px, reach, weight, system)
        weights, correlation = _view_weights(solid.directions, pose), 0.0
        for view in range(len(weights)):
            if weights[view]:
                samples = solid.samples[solid.spans[view, level, 0] : solid.spans[view, level, 1]]
                fit = _add_colours(samples, picture, pose, focal_px, weights[view], system)
                correlation += weights[view] * fit
        for i in range(6):
            system[i, i] += _DAMPING if i > 2 else 0.2 * _DAMPING / solid.radius_m**2
            for j in range(i + 1):
                information[i, j] = information[j, i] = system[i, j]
        covariance, step = invert(information), np.zeros(6)
        for i in range(6):
            for j in range(6):
                step[i] += _OVERSHOOT * covariance[i, j] * system[6, j]
        take_step(pose, step)
    return correlation, agreement


@inlined
def _view_weights(directions: Floats, pose: Floats) -> Floats:
    """(views,): 0 but for the nearest few, and 1 in all."""
    nearness, weights = np.empty(len(directions)), np.zeros(len(directions))
    distance = np.sqrt(pose[0, 3] ** 2 + pose[1, 3] ** 2 + pose[2, 3] ** 2)
    for view in range(len(directions)):
        x, y, z = turned(pose, directions[view, 0], directions[view, 1], directions[view, 2])
        cosine = -(x * pose[0, 3] + y * pose[1, 3] + z * pose[2, 3]) / distance
        nearness[view] = 1 / (_NEAR_ENOUGH + 1 - cosine)
    total, greatest = 1e-12, 0.0
    for _ in range(_NEAREST_VIEWS):
        best = 0
        for view in range(len(directions)):
            best = view if nearness[view] > nearness[best] else best
        greatest = max(greatest, nearness[best])
        if nearness[best] > _MIN_VIEW_WEIGHT * greatest:
            weights[best], total, nearness[best] = nearness[best], total + nearness[best], 0.0
    for view in range(len(directions)):
        weights[view] /= total
    return weights


@kernel
def _add_colours(
    samples: Floats, picture: Floats, pose: Floats, focal_px: float, weight: float, system: Floats
) -> float:
    """Add one view's residuals, after a gain and an offset. Returns the colours' correlation."""
    count = len(samples)
    terms, priors = np.zeros((6, 3 * count)), np.zeros(count)
    for i in range(count):
        x, y, z = turned(pose, samples[i, 0], samples[i, 1], samples[i, 2])
        u, v = pixel(pose, focal_px, x, y, z)
        if 0 <= u < SIDE_PX - 1 and 0 <= v < SIDE_PX - 1:
            priors[i] = _FOREIGN_WEIGHT + picture[int(v + 0.5), int(u + 0.5), MEMBERSHIP]
            for plane in range(3):
                k = 3 * i + plane
                terms[0, k], terms[1, k], terms[2, k] = x, y, z
                terms[5, k], terms[3, k], terms[4, k] = sample(picture, u, v, plane)
    weights, errors, variance, correlation = priors.copy(), np.empty(3 * count), 1.0, 0.0
    for _ in range(2):  # The second time without what the first finds to be hidden.
        variance, correlation = _compare(samples, terms[5], weights, errors)
        for i in range(count):
            squared = errors[3 * i] ** 2 + errors[3 * i + 1] ** 2 + errors[3 * i + 2] ** 2
            weights[i] = priors[i] / (1 + squared / variance)
    for i in range(count):
        root = np.sqrt(weight * weights[i] / variance)
        for k in range(3 * i, 3 * i + 3):
            terms[3, k], terms[4, k], terms[5, k] = (
                root * terms[3, k],
                root * terms[4, k],
                root * errors[k],
            )
    add_equations(terms, pose, focal_px, system)
    return correlation


@inlined
def _compare(samples: Floats, seen: Floats, weights: Floats, errors: Floats) -> tuple[float, float]:
    """Write the (3n,) errors of colours `seen`. Returns their variance, and the correlation."""
    total, means = 1e-9, np.zeros((2, 3))
    aa = bb = ab = 0.0
    for i in range(len(weights)):
        total += weights[i]
    for plane in range(3):
        known = found = 0.0
        for i in range(len(weights)):
            a, b, w = samples[i, 3 + plane], seen[3 * i + plane], weights[i] / total
            known, found = known + w * a, found + w * b
            aa, bb, ab = aa + w * a * a, bb + w * b * b, ab + w * a * b
        means[0, plane], means[1, plane] = known, found
        aa, bb, ab = aa - known * known, bb - found * found, ab - known * found
    aa, bb = max(aa, 1e-3), max(bb, 1e-3)
    gain, correlation = np.sqrt(bb / aa), ab / np.sqrt(aa * bb)
    for i in range(len(weights)):
        for plane in range(3):
            expected = gain * (samples[i, 3 + plane] - means[0, plane]) + means[1, plane]
            errors[3 * i + plane] = expected - seen[3 * i + plane]
    return 2 * bb * (1 - correlation) + _NOISE**2, correlation
