"""The range of a flat face from the warps of its templates, whatever the slant of any view.

A warp's area is no measure of range, because turning shrinks it too. But if the face's slant in
the frame were known, the face could be straightened, and the direction in which a template is
least foreshortened would give the range. So all slants are tried. One is likely if it implies a
plausible photo for each template, if the templates then agree on the range, and if it is not
needlessly oblique.
"""

import numpy as np

from ..support.arrays import Floats, Records
from ..support.compiled import inlined, kernel
from ..support.least_squares import student
from .implied_photo import straighten, weigh_photo

_STEP_DEG, _STEEPEST_DEG = 12, 78
_REFINED_CELLS = 20
"""The grid's likeliest cells, which hold nearly all the weight, get a third of that step."""
_SLANT_COST = 0.7
"""The power of the slant's cosine in the prior."""
_SLIGHT_STRETCH = 0.035
"""About what noise does to a warp."""


def _slope_grid() -> Floats:
    """(cells, 9, 2): 3 × 3 slopes in each cell of an even grid of slants."""
    reach = _STEEPEST_DEG // _STEP_DEG
    cells = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T * _STEP_DEG
    cells = cells[np.hypot(*cells.T) <= _STEEPEST_DEG]
    tilts = np.radians(cells[:, None] + np.mgrid[-1:2, -1:2].reshape(2, -1).T * _STEP_DEG / 3)
    slants = np.linalg.norm(tilts, axis=2, keepdims=True) + 1e-9
    return np.ascontiguousarray(tilts * np.tan(slants) / slants)


_SLOPES = _slope_grid()
_MIDDLES = _SLOPES[:, 4].copy()


def estimate_log_range(
    jacobians: Floats, perspectives: Floats, sizes: Floats, fit_errors: Floats, clues: Records
) -> tuple[float, float]:
    """The mean and standard deviation of the range's logarithm, from n fits of one face.

    Args:
        jacobians: (n, 2, 2): radians in the frame for each unit of a template, along the ray.
        perspectives: (n, 2): the homographies' last rows.
        sizes: (n,): of a template's unit, in the length that the range is wanted in.
        fit_errors: (n,): from 0 for a perfect fit to 1.
        clues: (n,): each template's `photo_clues.CLUES`.
    """
    fits = jacobians, perspectives, sizes, fit_errors, clues
    cells = _weigh_slopes(_MIDDLES, *fits)
    # A right angle allows only a narrow band of slants, so the likeliest cells are subdivided.
    best = np.argpartition(cells[:, 0], -_REFINED_CELLS)[-_REFINED_CELLS:]
    finer = _weigh_slopes(_SLOPES[best].reshape(-1, 2), *fits)
    cells[best] = 0
    sums = (cells.sum(0) + finer.sum(0) / _SLOPES.shape[1]) / len(cells)
    for jacobian, odds in zip(jacobians, clues["frontal_odds"].tolist(), strict=True):
        if odds:
            frontal = _weigh_slopes(np.outer((1, -1), _slope_if_frontal(jacobian)), *fits)
            sums += frontal.sum(0) * odds / (len(frontal) * len(clues))
    mean = sums[1] / sums[0]
    return float(mean), float(np.sqrt(sums[2] / sums[0] - mean**2))


@kernel
def _weigh_slopes(
    slopes: Floats,
    jacobians: Floats,
    perspectives: Floats,
    sizes: Floats,
    fit_errors: Floats,
    clues: Records,
) -> Floats:
    """(slopes, 3): each one's weight, times 1, the log range, and the log range's mean square."""
    count, moments = len(sizes), np.empty((len(slopes), 3))
    log_ranges, precisions = np.empty(count), np.empty(count)
    for index in range(len(slopes)):
        gx, gy = slopes[index, 0], slopes[index, 1]
        weight, precision, mean = (1 + gx * gx + gy * gy) ** (-_SLANT_COST / 2), 0.0, 0.0
        for fit in range(count):
            (xx, xy), (yx, yy) = jacobians[fit]
            hx, hy = xx * gx + yx * gy, xy * gx + yy * gy
            metric = (
                xx * xx + yx * yx + hx * hx,
                xx * xy + yx * yy + hx * hy,
                xy * xy + yy * yy + hy * hy,
            )
            perspective = hx - perspectives[fit, 0], hy - perspectives[fit, 1]
            likelihood, least, shortfall, variance = weigh_photo(
                metric, perspective, fit_errors[fit], clues[fit]
            )
            log_ranges[fit] = np.log(sizes[fit] / least) - shortfall * _novelty(xx, xy, yx, yy)
            precisions[fit] = 1 / variance
            weight, precision = weight * likelihood, precision + precisions[fit]
            mean += precisions[fit] * log_ranges[fit]
        mean, discord = mean / precision, 0.0
        for fit in range(count):
            squared_sds = precisions[fit] * (log_ranges[fit] - mean) ** 2
            weight, discord = weight * student(squared_sds), discord + squared_sds
        moments[index, 0], moments[index, 1] = weight, weight * mean
        moments[index, 2] = weight * (mean * mean + (1 + discord) / precision)
    return moments


@inlined
def _novelty(xx: float, xy: float, yx: float, yy: float) -> float:
    """From 0 to 1. A face that looks just as in its template needs no allowance for either view."""
    stretch = 4 * ((xx - yy) ** 2 + (xy + yx) ** 2) / ((xx + yy) ** 2 + (xy - yx) ** 2)
    return stretch / (stretch + _SLIGHT_STRETCH**2)


@kernel
def _slope_if_frontal(jacobian: Floats) -> tuple[float, float]:
    """The slope in the frame at which the template would be square on, as would its opposite."""
    (xx, xy), (yx, yy) = jacobian
    return straighten((yx * yx + yy * yy, -xx * yx - xy * yy, xx * xx + xy * xy))[2]
