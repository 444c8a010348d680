"""Where on an object a frame plainly contradicts its pattern.

Agreement on average hides the small part that decides: one word, or a few cells of a code. So each
point is judged by itself, after allowing for uneven light and for half a point of misalignment.
"""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from .patterns import FINE, Grids
from .photometry import CHROMA_WEIGHT, DARK, expect, moments, pattern_of, solidity
from .pyramid import Pyramid, sample

_CONTRAST_SHARE, _BRIGHTNESS_SHARE = 0.6, 0.12
"""A plain error is about this much of the object's contrast, or else of its brightness."""
_LIGHT_CELL_POINTS = 8
"""Shade and glare are taken to be even over so many points, and print is not."""


@kernel
def disagreement_map(
    pyramid: Pyramid, grids: Grids, template: int, warp: Floats, planes: Ints, unseen: bool
) -> Floats:
    """(points,): the fine pattern's disagreement, which is `unseen` beyond the frame's edges."""
    pattern, columns, xs, ys = pattern_of(grids, template, FINE)
    seen = sample(pyramid, warp, grids.spacings[template, FINE], xs, ys)
    result = np.empty(len(xs), np.float32)
    find_disagreement(
        pattern, columns, seen, seen.copy(), planes[template], np.zeros_like(seen), result
    )
    for i in range(len(xs)):
        result[i] += unseen * (solidity(pattern, i) > 0.5) * (1 - seen[3, i])
    return result


@kernel
def find_disagreement(
    pattern: Floats,
    columns: int,
    seen: Floats,
    inliers: Floats,
    planes: int,
    expected: Floats,
    out: Floats,
) -> float:
    """Write each point's disagreement, from 0 to 1, and the colours that were `expected` there.

    `inliers` is a copy of `seen`, whose points in view give the first estimate of the light.
    Returns the squared error of colour at which the disagreement is one half.
    """
    statistics, squared_scale = np.empty((3, 5), np.float32), 1.0
    for is_refined in False, True:  # The second time, the light is judged by what agreed.
        moments(pattern, inliers, statistics)
        expect(pattern, inliers, statistics, planes, expected)
        squared_scale = (_BRIGHTNESS_SHARE * (statistics[0, 1] + DARK)) ** 2
        for plane in range(planes):
            squared_scale += _CONTRAST_SHARE**2 * statistics[plane, 3] * colour_weight(plane)
        for plane in range(planes if is_refined else 0):
            _follow_light(pattern, columns, seen[plane], inliers[3], expected[plane])
        _compare(pattern, columns, seen, expected, planes, squared_scale, out)
        for i in range(len(out)):
            inliers[3, i] = seen[3, i] * (1 - out[i])
    return squared_scale


@inlined
def colour_weight(plane: int) -> "np.float32":
    return np.float32(CHROMA_WEIGHT if plane else 1)


@kernel
def _follow_light(
    pattern: Floats, columns: int, seen: Floats, inliers: Floats, expected: Floats
) -> None:
    """Add to what is expected the mean error of the inliers around each point."""
    cell, rows = _LIGHT_CELL_POINTS, len(seen) // columns
    sums = np.zeros((rows // cell + 2, columns // cell + 2, 2), np.float32)
    for row in range(rows):
        for column in range(columns):
            i, nearest = row * columns + column, sums[(row + 4) // cell, (column + 4) // cell]
            weight = solidity(pattern, i) * inliers[i]
            nearest[0] += weight * (seen[i] - expected[i])
            nearest[1] += weight
    for cell_row in sums:
        for each in cell_row:
            each[0] /= each[1] + cell  # A few inliers beside a patch say little of its light.
    for row in range(rows):
        upper, lower, down = sums[row // cell], sums[row // cell + 1], row % cell / cell
        for column in range(columns):
            left, across = column // cell, column % cell / cell
            first = upper[left, 0] + down * (lower[left, 0] - upper[left, 0])
            second = upper[left + 1, 0] + down * (lower[left + 1, 0] - upper[left + 1, 0])
            expected[row * columns + column] += first + across * (second - first)


@kernel
def _compare(
    pattern: Floats,
    columns: int,
    seen: Floats,
    expected: Floats,
    planes: int,
    squared_scale: float,
    out: Floats,
) -> None:
    """By the dissimilarity of Birchfield and Tomasi (1998), in both directions."""
    count, half = len(out) - 2 * columns, np.float32(0.5)
    squares = np.zeros(len(out), np.float32)
    inner = squares[columns:]
    for plane in range(planes):
        weight = half * colour_weight(plane)
        for values, others in (seen[plane], expected[plane]), (expected[plane], seen[plane]):
            left, right, below = others[columns - 1 :], others[columns + 1 :], others[2 * columns :]
            middle, value = others[columns:], values[columns:]
            for i in range(count):
                low = min(min(left[i], right[i]), min(others[i], below[i]), middle[i])
                high = max(max(left[i], right[i]), max(others[i], below[i]), middle[i])
                under, over = (
                    (low + middle[i]) * half - value[i],
                    value[i] - (high + middle[i]) * half,
                )
                inner[i] += weight * max(under, over, np.float32(0)) ** 2
    plain = np.float32(squared_scale**2)
    for i in range(len(out)):
        is_judged = (solidity(pattern, i) > half) * seen[3, i]
        out[i] = is_judged * squares[i] ** 2 / (squares[i] ** 2 + plain)
