"""The kernels of `patches.py`: a coarse search by correlation, then ESM on the fine cells.

ESM (Benhimane and Malis, 2004) takes the mean of both images' gradients, and so converges in a few
steps. `sums` is an integral image, and a box is (4,): left, top, right and bottom in its pixels.
"""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from ..support.least_squares import (
    NO_SUMS,
    add_equations,
    add_pair,
    add_prior,
    gain_and_correlation,
    pair_moments,
    reweigh,
    solve_step,
)

_FINE, _COARSE = 28, 12
"""Cells along a side, at most: for the alignment, and for the search that gives it a start."""
_FEWEST_CELLS = 8
FINE_AT = _COARSE**2
"""Where a patch's fine cells begin."""
_REACH_CELLS = 6
"""Of the coarse search: half a box each way."""
_DETOUR_COST = 0.15 / _REACH_CELLS**2
"""In correlation for each squared cell: of places that look alike, the expected one wins."""
_GOOD_CORRELATION = 0.8
"""Reached from the expected place, it saves the search."""
_MAX_STEPS = 8
_HOPELESS_CORRELATION, _LEAST_PROGRESS = 0.5, 0.05
"""An alignment that is below the first, and gains less than the second in a step, is given up."""
_SETTLED_SDS = 0.3
"""A step of less than this many of the growth's standard deviations is the last."""
_NOISE = 1.0
"""In grey levels. Keeps a blank patch from correlating with anything."""
_INDEPENDENT_SHARE = 0.5
"""Neighbouring residuals are alike, so that only this share of them counts as evidence."""
# The parameters, in half sides: shift along x and y, two shears, stretch along x, and growth. The
# shears absorb a slight roll and are not applied. The stretch absorbs a turn about the vertical,
# which changes an object's width but not its height.
_PRIOR_SDS = np.array([0.5, 0.5, 0.05, 0.05, 0.02, 0.2])
_OUTSIDE = -1.0


@kernel
def cut_patches(sums: Ints, boxes: Floats) -> Floats:
    """Each row holds the coarse cells, the fine cells, and the fine ones' columns and rows."""
    patches = np.zeros((len(boxes), FINE_AT + _FINE**2 + 2), np.float32)
    for index in range(len(boxes)):
        box, patch = boxes[index], patches[index]
        # No finer than the pixels.
        columns = int(min(max(box[2] - box[0], _FEWEST_CELLS), _FINE))
        rows = int(min(max(box[3] - box[1], _FEWEST_CELLS), _FINE))
        sample_cells(sums, box, np.int64(_COARSE), np.int64(_COARSE), patch)
        sample_cells(sums, box, columns, rows, patch[FINE_AT:])
        patch[-2], patch[-1] = columns, rows
    return patches


@kernel
def match_patches(sums: Ints, patches: Floats, boxes: Floats) -> tuple[Floats, Floats]:
    """Move the boxes to where the patches are; the correlations and the growths' errors."""
    correlations, growth_sds, box = np.empty(len(boxes)), np.empty(len(boxes)), np.empty(4)
    for index in range(len(boxes)):
        patch, (x0, y0, x1, y1) = patches[index], boxes[index]
        correlations[index] = -np.inf
        for attempt in range(2):
            box[0], box[1], box[2], box[3] = x0, y0, x1, y1
            if attempt and not _search(sums, patch, box):
                break
            correlation, growth_sd = _align(sums, patch, box)
            if correlation > correlations[index]:
                correlations[index], growth_sds[index] = correlation, growth_sd
                for edge in range(4):
                    boxes[index, edge] = box[edge]
            if correlation > _GOOD_CORRELATION:
                break
    return correlations, growth_sds


@kernel
def sample_cells(sums: Ints, box: Floats, columns: int, rows: int, out: Floats) -> None:
    """Write the means of the box's cells, row by row, or `_OUTSIDE` for those beyond the image."""
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    step_x, step_y = (box[2] - box[0]) / columns, (box[3] - box[1]) / rows
    lefts, work = np.empty(columns + 1, np.uint32), np.zeros((4, columns + 1))
    across, weights, above, strips = work[0], work[1], work[2], work[3]
    for column in range(columns + 1):
        x = box[0] + column * step_x
        lefts[column] = min(x if x > 0 else 0.0, width - 1.0)  # NaN, too, lands in the image.
        across[column] = x - lefts[column]
        weights[column] = (x - step_x >= 0 and x <= width) / (step_x * step_y)
    for row in range(rows + 1):
        y = box[1] + row * step_y
        top = int(min(y if y > 0 else 0.0, height - 1.0))
        upper, lower, down = sums[top], sums[top + 1], y - top
        for column in range(columns + 1):
            left, right = lefts[column], lefts[column] + np.uint32(1)
            a = upper[left] + across[column] * (upper[right] - upper[left])
            b = lower[left] + across[column] * (lower[right] - lower[left])
            total = a + down * (b - a)
            strips[column], above[column] = total - above[column], total
        row_inside, cells = y - step_y >= 0 and y <= height, out[max(row - 1, 0) * columns :]
        for column in range(columns):
            mean = max((strips[column + 1] - strips[column]) * weights[column + 1], 0.0)
            cells[column] = mean if row_inside & (weights[column + 1] > 0) else _OUTSIDE


@kernel
def _search(sums: Ints, patch: Floats, box: Floats) -> bool:
    """Shift the box by whole coarse cells to where it correlates best; whether it has moved."""
    side = _COARSE + 2 * _REACH_CELLS
    step_x, step_y = (box[2] - box[0]) / _COARSE, (box[3] - box[1]) / _COARSE
    around, seen = np.empty(4), np.empty(side * side, np.float32)
    for edge in range(4):
        around[edge] = (
            box[edge] + (step_y if edge % 2 else step_x) * (edge // 2 * 2 - 1) * _REACH_CELLS
        )
    sample_cells(sums, around, np.int64(side), np.int64(side), seen)
    # With the rows spread to the width of the search, each shift is one contiguous loop.
    known = np.full(_COARSE * side - 2 * _REACH_CELLS, np.float32(_OUTSIDE))
    for cell in range(_COARSE**2):
        known[cell // _COARSE * side + cell % _COARSE] = patch[cell]
    best, best_x, best_y = -np.inf, 0, 0
    for dy in range(-_REACH_CELLS, _REACH_CELLS + 1):
        for dx in range(-_REACH_CELLS, _REACH_CELLS + 1):
            shifted = seen[(dy + _REACH_CELLS) * side + dx + _REACH_CELLS :]
            count, _, _, correlation = _compare(known, shifted)
            merit = correlation - _DETOUR_COST * (dx * dx + dy * dy)
            if merit > best and 3 * count > _COARSE**2:
                best, best_x, best_y = merit, dx, dy
    for edge in range(4):
        box[edge] += best_y * step_y if edge % 2 else best_x * step_x
    return best_x != 0 or best_y != 0


@inlined
def _compare(known: Floats, seen: Floats) -> tuple[float, float, float, float]:
    """Over the cells that both have: their count, the gain and the offset that give `seen` the
    contrast and the mean of `known`, and their correlation."""
    sums, middle = NO_SUMS, np.float32(128)
    for i in range(len(known)):
        weight = np.float32(min(known[i], seen[i]) >= np.float32(0))
        sums = add_pair(sums, weight, seen[i] - middle, known[i] - middle)
    seen_mean, known_mean, seen_variance, known_variance, covariance = pair_moments(sums)
    gain, correlation = gain_and_correlation(seen_variance, known_variance, covariance, _NOISE)
    return sums[0], gain, known_mean + middle - gain * (seen_mean + middle), correlation


@kernel
def _align(sums: Ints, patch: Floats, box: Floats) -> tuple[float, float]:
    """Refine the box by robust ESM steps; the correlation there, and the error of its growth."""
    columns, rows = int(patch[-2]), int(patch[-1])
    known, seen = patch[FINE_AT : FINE_AT + columns * rows], np.empty(columns * rows, np.float32)
    terms, travelled = np.zeros((9, columns * rows), np.float32), np.zeros(6)
    correlation, growth_sd = -1.0, np.inf
    for _ in range(_MAX_STEPS):
        sample_cells(sums, box, columns, rows, seen)
        before = correlation
        count, gain, offset, correlation = _compare(known, seen)
        if 4 * count < len(known):
            return 0.0, np.inf
        if correlation < min(before + _LEAST_PROGRESS, _HOPELESS_CORRELATION):
            return correlation, np.inf
        _linearise(known, seen, np.float32(gain), np.float32(offset), columns, terms)
        system = np.zeros((7, 7))
        reweigh(terms[7], terms[8], _NOISE / 2, 1.0)
        add_equations(system, terms, terms[7])
        add_prior(system, _PRIOR_SDS, travelled)
        step, covariance, _ = solve_step(system)
        growth_sd = np.sqrt(covariance[5, 5])
        half_x, half_y = (box[2] - box[0]) / 2, (box[3] - box[1]) / 2
        x, y = box[0] + half_x * (1 + step[0]), box[1] + half_y * (1 + step[1])
        half_x, half_y = half_x * np.exp(step[4] + step[5]), half_y * np.exp(step[5])
        box[0], box[1], box[2], box[3] = x - half_x, y - half_y, x + half_x, y + half_y
        largest = 0.0
        for p in 0, 1, 4, 5:
            travelled[p] += step[p]
            largest = max(largest, abs(step[p]))
        if largest < _SETTLED_SDS * growth_sd:
            break
    return correlation, growth_sd


@inlined
def _linearise(
    known: Floats, seen: Floats, gain: float, offset: float, columns: int, terms: Floats
) -> None:
    """Write for each cell the six derivatives, the residual, a weight and the residual's square.

    The weight favours the middle, because a box's rim shows the background.
    """
    rows, one = len(known) // columns, np.float32(1)
    per_x, per_y = np.float32(columns / 8), np.float32(rows / 8)
    for row in range(1, rows - 1):
        y = np.float32((2 * row + 1) / rows - 1)
        for column in range(1, columns - 1):
            x, i = np.float32((2 * column + 1) / columns - 1), np.uint32(row * columns + column)
            left, right = i - np.uint32(1), i + np.uint32(1)
            up, down = i - np.uint32(columns), i + np.uint32(columns)
            gx = (known[right] - known[left] + gain * (seen[right] - seen[left])) * per_x
            gy = (known[down] - known[up] + gain * (seen[down] - seen[up])) * per_y
            least = min(known[left], known[right], known[up], known[down])
            inside = min(least, seen[left], seen[right], seen[up], seen[down]) >= 0
            terms[0, i], terms[1, i], terms[2, i], terms[3, i] = gx, gy, gx * y, gy * x
            terms[4, i], terms[5, i] = gx * x, gx * x + gy * y
            residual, share = known[i] - gain * seen[i] - offset, np.float32(_INDEPENDENT_SHARE)
            terms[6, i], terms[8, i] = residual, residual * residual
            terms[7, i] = share * (one - x * x) * (one - y * y) * inside
