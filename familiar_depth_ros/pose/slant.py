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


def slopes_of(tilts: Floats, slant_cost: float) -> Floats:
    """(3, ...): x and y of the slopes with those (2, ...) tilts in radians, and their priors."""
    slants = np.hypot(*tilts) + 1e-9
    return np.array([*(tilts * np.tan(slants) / slants), np.cos(slants) ** slant_cost])


def _slope_grid() -> Floats:
    """(3, cells, 9): x, y and the prior of 3 × 3 slopes in each cell of an even grid of slants."""
    reach = _STEEPEST_DEG // _STEP_DEG
    cells = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1) * _STEP_DEG
    cells = cells[:, np.hypot(*cells) <= _STEEPEST_DEG, None]
    parts = np.mgrid[-1:2, -1:2].reshape(2, 1, -1) * _STEP_DEG / 3
    return slopes_of(np.radians(cells + parts), _SLANT_COST)


_SLOPES = _slope_grid()
_MIDDLES = _SLOPES[..., 4].copy()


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
    cells = weigh_slopes(_MIDDLES, *fits)
    finer = weigh_slopes(_refine(cells, jacobians, clues), *fits)
    total, first, second = cells.sum(1) + finer.sum(1)
    mean = first / total
    return float(mean), float(np.sqrt(second / total - mean * mean))


@kernel
def weigh_slopes(
    slopes: Floats,
    jacobians: Floats,
    perspectives: Floats,
    sizes: Floats,
    fit_errors: Floats,
    clues: Records,
) -> Floats:
    """(3, slopes): each one's weight, times 1, the log range, and the log range's mean square.

    `slopes` is (3, slopes): x, y and the prior. The rest is as for `estimate_log_range`.
    """
    count, moments = slopes.shape[1], np.zeros((3, slopes.shape[1]))
    log_ranges, precisions = np.empty((len(sizes), count)), np.empty((len(sizes), count))
    weights, means, totals, scales = slopes[2].copy(), moments[1], moments[2], np.empty(count)
    for fit in range(len(sizes)):
        (xx, xy), (yx, yy) = jacobians[fit]
        (px, py), error, clue = perspectives[fit], fit_errors[fit], clues[fit]
        log_range, precision, novelty = log_ranges[fit], precisions[fit], _novelty(xx, xy, yx, yy)
        for i in range(count):  # Without a logarithm in it, this loop is vectorised.
            hx, hy = xx * slopes[0, i] + yx * slopes[1, i], xy * slopes[0, i] + yy * slopes[1, i]
            metric = (
                xx * xx + yx * yx + hx * hx,
                xx * xy + yx * yy + hx * hy,
                xy * xy + yy * yy + hy * hy,
            )
            likelihood, scales[i], shortfall, variance = weigh_photo(
                metric, (hx - px, hy - py), error, clue
            )
            log_range[i], precision[i] = -shortfall * novelty, 1 / variance
            weights[i] *= likelihood
        for i in range(count):
            log_range[i] += np.log(sizes[fit] / scales[i])
            means[i] += precision[i] * log_range[i]
            totals[i] += precision[i]
    for i in range(count):
        weight, mean, discord = weights[i], means[i] / totals[i], 0.0
        for fit in range(len(sizes)):
            squared_sds = precisions[fit, i] * (log_ranges[fit, i] - mean) ** 2
            weight, discord = weight * student(squared_sds), discord + squared_sds
        square = mean * mean + (1 + discord) / totals[i]
        moments[0, i], moments[1, i], moments[2, i] = weight, weight * mean, weight * square
    return moments


@kernel
def _refine(cells: Floats, jacobians: Floats, clues: Records) -> Floats:
    """The slopes that take the place of the likeliest `cells`, whose moments are cleared.

    A right angle allows only a narrow band of slants, and a template that is known to be square
    on only two.
    """
    parts, count = _SLOPES.shape[2], 0
    slopes = np.empty((3, _REFINED_CELLS * parts + 2 * len(clues)))
    for _ in range(_REFINED_CELLS):
        best = 0
        for cell in range(cells.shape[1]):
            best = cell if cells[0, cell] > cells[0, best] else best
        for row in range(3):
            cells[row, best] = 0
            for part in range(parts):
                slopes[row, count + part] = _SLOPES[row, best, part] / (parts if row == 2 else 1)
        count += parts
    for fit in range(len(clues)):
        (xx, xy), (yx, yy) = jacobians[fit]
        x, y = straighten((yx * yx + yy * yy, -xx * yx - xy * yy, xx * xx + xy * xy))[2]
        share = clues[fit]["frontal_odds"] * cells.shape[1] / (2 * len(clues))
        prior = share * (1 + x * x + y * y) ** (-_SLANT_COST / 2)
        for way in 1, -1:
            slopes[0, count], slopes[1, count], slopes[2, count] = way * x, way * y, prior
            count += 1
    return slopes


@inlined
def _novelty(xx: float, xy: float, yx: float, yy: float) -> float:
    """From 0 to 1. A face that looks just as in its template needs no allowance for either view."""
    stretch = 4 * ((xx - yy) ** 2 + (xy + yx) ** 2) / ((xx + yy) ** 2 + (xy - yx) ** 2)
    return stretch / (stretch + _SLIGHT_STRETCH**2)
