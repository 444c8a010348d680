"""The range of a flat face from the warps of its templates, whatever the slant of any view.

A warp's area is no measure of range, because turning shrinks it too. But if the face's slant in
the frame were known, the face could be straightened, and the direction in which a template is
least foreshortened would give the range exactly. So all slants are tried. One is likely if it
predicts the perspective in each warp, if the templates then agree on the range, and if it makes no
view needlessly oblique.
"""

import numpy as np

from ..arrays import Floats
from ..compiled import inlined, kernel

_SLANT_COUNT = 300
_STEEPEST_DEG = 78
_FRAME_SLANT_COST = 0.7
_TEMPLATE_SLANT_COST = 0.9
"""Powers of the slant's cosine in the prior: people photograph an object from the front."""

_SCALE_SD = (0.016, 0.075)
_PERSPECTIVE_SD = (0.008, 0.05)
"""Errors of a perfect fit, and what a fit adds that does not agree with the frame at all."""

_BEARING_SD = 0.17
"""A template has a perspective of its own if it was off its photo's centre, by about this."""
_STRETCH_BIAS_SDS = 1.4
_SLIGHT_STRETCH = 0.05


def _slants() -> Floats:
    """(n, 2) gradients of depth, evenly spread over the directions that a face can point in."""
    index = np.arange(_SLANT_COUNT) + 0.5
    tilt, turn = (
        np.radians(_STEEPEST_DEG) * np.sqrt(index / _SLANT_COUNT),
        index * np.pi * (3 - 5**0.5),
    )
    return np.tan(tilt)[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])


_SLANTS = np.column_stack([_slants(), np.full(_SLANT_COUNT, 1 / _SLANT_COUNT)])


@kernel
def estimate_log_range(
    jacobians: Floats,
    perspectives: Floats,
    sizes: Floats,
    angular_sizes: Floats,
    misfits: Floats,
    frontal_odds: Floats,
) -> tuple[float, float]:
    """The mean and standard deviation of the range's logarithm, from n fits of one face.

    Args:
        jacobians: (n, 2, 2): radians in the frame for each unit of a template, along the ray.
        perspectives: (n, 2): the homographies' last rows.
        sizes: (n,): of a template's unit, in the length that the range is wanted in.
        angular_sizes: (n,): of that unit as the template's camera saw it, in radians.
        misfits: (n,): from 0 for a perfect fit to 1.
        frontal_odds: (n,): extra odds that the template shows the face squarely.
    """
    count = len(sizes)
    scale_sds = _SCALE_SD[0] + _SCALE_SD[1] * misfits**2
    shares = 1 / scale_sds**2
    shares /= shares.sum()
    log_ranges = np.empty(count)
    total = first = second = 0.0
    for gx, gy, prior in np.vstack((_SLANTS, _if_frontal(jacobians, frontal_odds))):
        mean, likelihood = 0.0, 1.0
        for fit in range(count):
            (xx, xy), (yx, yy) = jacobians[fit]
            hx, hy = xx * gx + yx * gy, xy * gx + yy * gy
            least, slant, tx, ty = _straighten(
                xx * xx + yx * yx + hx * hx,
                xx * xy + yx * yy + hx * hy,
                xy * xy + yy * yy + hy * hy,
            )
            # Noise, and a crop's unknown place in its photo, stretch a warp as a slant would, and
            # always push the least foreshortened direction the same way.
            stretch = 4 * ((xx - yy) ** 2 + (xy + yx) ** 2) / ((xx + yy) ** 2 + (xy - yx) ** 2)
            bias = _STRETCH_BIAS_SDS * scale_sds[fit] * stretch / (stretch + _SLIGHT_STRETCH**2)
            log_ranges[fit] = np.log(sizes[fit] / least) - bias * slant / (slant + _SLIGHT_STRETCH)
            mean += shares[fit] * log_ranges[fit]
            sd = _PERSPECTIVE_SD[0] + _PERSPECTIVE_SD[1] * misfits[fit] ** 2
            sd = np.hypot(sd, _BEARING_SD * angular_sizes[fit])
            miss_x, miss_y = (hx - perspectives[fit, 0]) / sd, (hy - perspectives[fit, 1]) / sd
            tx, ty = tx * angular_sizes[fit] / sd, ty * angular_sizes[fit] / sd
            # The template may have leant either way.
            likelihood *= np.exp(-_TEMPLATE_SLANT_COST * slant) * (
                _student((miss_x - tx) ** 2 + (miss_y - ty) ** 2)
                + _student((miss_x + tx) ** 2 + (miss_y + ty) ** 2)
            )
        # The fits share the frame's errors, so they count for less than their number.
        weight = (
            prior
            * likelihood ** (count ** (-1 / 3))
            * (1 + gx * gx + gy * gy) ** (-_FRAME_SLANT_COST / 2)
        )
        discord = 0.0
        for fit in range(count):
            weight *= _student(((log_ranges[fit] - mean) / scale_sds[fit]) ** 2)
            discord += shares[fit] * (log_ranges[fit] - mean) ** 2
        total, first, second = (
            total + weight,
            first + weight * mean,
            second + weight * (mean * mean + discord),
        )
    noise = (shares**2 * scale_sds**2).sum() * np.sqrt(count)
    return first / total, np.sqrt(second / total - (first / total) ** 2 + noise)


@kernel
def _if_frontal(jacobians: Floats, odds: Floats) -> Floats:
    """(2n, 3): the two slants, and their prior, at which each template would be square on."""
    slants = np.empty((2 * len(odds), 3))
    for fit in range(len(odds)):
        (xx, xy), (yx, yy) = jacobians[fit]
        _, _, gx, gy = _straighten(yx * yx + yy * yy, -xx * yx - xy * yy, xx * xx + xy * xy)
        for side in range(2):
            row, sign = slants[2 * fit + side], 1 - 2 * side
            row[0], row[1], row[2] = sign * gx, sign * gy, odds[fit] / len(slants)
    return slants


@inlined
def _straighten(xx: float, xy: float, yy: float) -> tuple[float, float, float, float]:
    """From the face's metric in a template: its least scale, -log cos of the template's slant,
    and the template's gradient of depth but for its sign."""
    middle, spread = (xx + yy) / 2, np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    least = middle - spread
    along_x, along_y = np.sqrt(max(xx / least - 1, 0)), np.sqrt(max(yy / least - 1, 0))
    return np.sqrt(least), np.log((middle + spread) / least) / 2, along_x, np.copysign(along_y, xy)


@inlined
def _student(squared_sds: float) -> float:
    """A bell with heavy tails, for objects that are not quite flat."""
    return 1 / (1 + squared_sds / 4) ** 3
