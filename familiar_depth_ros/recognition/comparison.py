"""How well a pattern explains the samples that a warp takes from a frame.

The light may differ, so the pattern is first given the samples' mean and contrast. What lies
behind a silhouette is unknown, and is taken to be the mean colour of the ring around it.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import inlined, kernel
from .patterns import OPACITY, SUPPORT, THUMBNAIL, Grids
from .pyramid import Pyramid, sample

CUES = (
    "correlation",
    "luma_correlation",
    "edge_agreement",
    "outline_agreement",
    "colour_error",
    "tint_error",
    "log_gain",
    "log_brightness",
    "visible_share",
    "saturation",
    "best_half_agreement",
    "hue_error",
)
"""What `compare` measures."""

_HALVES = np.array(
    [(0, 2, 0, 4), (2, 4, 0, 4), (0, 4, 0, 2), (0, 4, 2, 4), (1, 3, 0, 4), (0, 4, 1, 3)]
)
_TINT_SD = 0.2
_LOG_GAIN_SD = 1.2
_NOISE = 2.0
_DARK = 20.0
"""Grey levels that are added before dividing, because dark pixels have no reliable hue."""


@inlined
def pattern_of(grids: Grids, template: int, level: int) -> tuple[Floats, int, Floats, Floats]:
    """A pattern's (5, points) planes, its number of columns, and its points' x and y."""
    start, columns, rows = grids.layout[template, level]
    spacing = grids.spacings[template, level]
    xs, ys = np.empty(rows * columns, np.float32), np.empty(rows * columns, np.float32)
    for row in range(rows):
        for column in range(columns):
            xs[row * columns + column] = (column - (columns - 1) / 2) * spacing
            ys[row * columns + column] = (row - (rows - 1) / 2) * spacing
    return grids.planes[start : start + 5 * len(xs)].reshape(5, len(xs)), columns, xs, ys


@kernel
def moments(pattern: Floats, seen: Floats, out: Floats) -> float:
    """The share of the object in view; and in `out`, (3, 5), statistics of each colour on it.

    They are the pattern's mean, the samples' mean, their variances, and their covariance.
    """
    whole, total = np.float32(1e-6), np.float32(1e-6)
    for i in range(seen.shape[1]):
        whole += _solidity(pattern, i)
        total += _solidity(pattern, i) * seen[3, i]
    for plane in range(3):
        a = b = aa = bb = ab = np.float32(0)
        for i in range(seen.shape[1]):
            weight, known, found = (
                _solidity(pattern, i) * seen[3, i],
                pattern[plane, i],
                seen[plane, i],
            )
            a, b = a + weight * known, b + weight * found
            aa, bb = aa + weight * known * known, bb + weight * found * found
            ab += weight * known * found
        a, b = a / total, b / total
        out[plane, 0], out[plane, 1], out[plane, 4] = a, b, ab / total - a * b
        out[plane, 2], out[plane, 3] = max(aa / total - a * a, 0), max(bb / total - b * b, 0)
    return total / whole


@inlined
def _solidity(pattern: Floats, i: int) -> "np.float32":
    """A point's weight in what is said of the object alone: 0 where the background shows."""
    return pattern[SUPPORT, i] * max(
        np.float32(4) * pattern[OPACITY, i] - np.float32(3), np.float32(0)
    )


@inlined
def _sum_over(statistics: Floats, column: int, planes: int) -> float:
    total = 0.0
    for plane in range(planes):
        total += statistics[plane, column]
    return total


@inlined
def _gain(statistics: Floats, planes: int) -> float:
    known, found = _sum_over(statistics, 2, planes), _sum_over(statistics, 3, planes)
    return np.sqrt((found + _NOISE**2) / (known + _NOISE**2))


@inlined
def _correlation(statistics: Floats, planes: int) -> float:
    known, found = _sum_over(statistics, 2, planes), _sum_over(statistics, 3, planes)
    return _sum_over(statistics, 4, planes) / np.sqrt((known + _NOISE**2) * (found + _NOISE**2))


@inlined
def _tint_error(statistics: Floats, planes: int) -> float:
    """The distance between the mean colours, each relative to its brightness."""
    squared = 0.0
    for plane in range(1, planes):
        known = statistics[plane, 0] / (statistics[0, 0] + _DARK)
        squared += (statistics[plane, 1] / (statistics[0, 1] + _DARK) - known) ** 2
    return np.sqrt(squared)


@kernel
def expect(pattern: Floats, seen: Floats, statistics: Floats, planes: int, out: Floats) -> None:
    """Write what the samples would be, (planes, points), if the pattern were there."""
    gain = np.float32(_gain(statistics, planes))
    for plane in range(planes):
        total, ring = np.float32(1e-6), np.float32(1e-6)
        for i in range(seen.shape[1]):
            clear = max(np.float32(0.5) - pattern[OPACITY, i], np.float32(0))
            weight = pattern[SUPPORT, i] * seen[3, i] * clear
            total, ring = total + weight * seen[plane, i], ring + weight
        behind = total / ring
        offset = statistics[plane, 1] - gain * statistics[plane, 0] - behind
        for i in range(seen.shape[1]):
            out[plane, i] = behind + pattern[OPACITY, i] * (gain * pattern[plane, i] + offset)


@kernel
def glance(pyramid: Pyramid, grids: Grids, templates: Ints, warps: Floats, planes: Ints) -> Floats:
    """(n,): how much each warp's thumbnail looks like its template, from 0 to 1.

    Quickest when equal templates follow each other. `planes` is each template's number of colours.
    """
    result = np.empty(len(templates), np.float32)
    statistics = np.empty((3, 5), np.float32)
    first = 0
    while first < len(templates):
        template = templates[first]
        pattern, _, xs, ys = pattern_of(grids, template, THUMBNAIL)
        seen = np.empty((4, len(xs)), np.float32)
        while first < len(templates) and templates[first] == template:
            sample(pyramid, warps[first], grids.spacings[template, THUMBNAIL], xs, ys, seen)
            visible = moments(pattern, seen, statistics)
            correlation = _correlation(statistics, planes[template]) * visible
            tint = _tint_error(statistics, planes[template]) / _TINT_SD
            gain = np.log(_gain(statistics, planes[template])) / _LOG_GAIN_SD
            result[first] = (1 + correlation) ** 2 / 4 * np.exp(-(tint**2 + gain**2) / 2)
            first += 1
    return result


@kernel
def compare(pattern: Floats, columns: int, seen: Floats, planes: int, cues: Floats) -> None:
    """Write the `CUES` of one pattern and its samples."""
    statistics, expected = np.empty((3, 5), np.float32), np.empty_like(seen)
    visible = moments(pattern, seen, statistics)
    expect(pattern, seen, statistics, planes, expected)
    cues[0], cues[1] = _correlation(statistics, planes), _correlation(statistics, 1)
    cues[2], cues[3], cues[10] = _gradient_agreement(pattern, columns, seen, expected, planes)
    cues[4], cues[11], cues[9] = _colour_error(pattern, seen, planes)
    cues[5] = _tint_error(statistics, planes)
    cues[6] = np.log(_gain(statistics, planes))
    cues[7] = np.log((statistics[0, 1] + _DARK) / (statistics[0, 0] + _DARK))
    cues[8] = visible


@kernel
def _gradient_agreement(
    pattern: Floats, columns: int, seen: Floats, expected: Floats, planes: int
) -> tuple[float, float, float]:
    """The correlation of gradients on the object, across its outline, and on its best half.

    Strong gradients are damped, so that one bright edge does not speak for the whole object.
    """
    count = seen.shape[1] - columns - 1
    products = np.zeros((3, count), np.float32)
    for plane in range(planes):
        known, found = expected[plane], seen[plane]
        known_right, known_below = known[1:], known[columns:]
        found_right, found_below = found[1:], found[columns:]
        for i in range(count):
            ax, ay = known_right[i] - known[i], known_below[i] - known[i]
            bx, by = found_right[i] - found[i], found_below[i] - found[i]
            products[0, i] += ax * ax + ay * ay
            products[1, i] += bx * bx + by * by
            products[2, i] += ax * bx + ay * by
    on_object, on_outline = np.empty(count, np.float32), np.empty(count, np.float32)
    for i in range(count):
        solid = min(
            _solidity(pattern, i + 1), _solidity(pattern, i + columns), _solidity(pattern, i)
        )
        opacity = pattern[OPACITY, i]
        slope = abs(pattern[OPACITY, i + 1] - opacity) + abs(
            pattern[OPACITY, i + columns] - opacity
        )
        on_object[i], on_outline[i] = solid * seen[3, i], slope * seen[3, i]
    inner, outer = _damped(products, on_object), _damped(products, on_outline)
    # Something in front may hide one side, and a box's rim may show the background.
    blocks = np.zeros((3, 4, 4), np.float32)
    for term in range(3):
        for first in range(0, count, columns):
            for block in range(4):
                part = inner[
                    term, first + columns * block // 4 : first + columns * (block + 1) // 4
                ]
                blocks[term, 4 * (first + columns // 2) // (count + columns), block] += part.sum()
    best_half = -1.0
    for top, bottom, left, right in _HALVES:
        aa, bb, ab = blocks[:, top:bottom, left:right].sum(2).sum(1)
        # A part with few of the object's edges proves little.
        best_half = max(best_half, _cosine(max(aa, blocks[0].sum() / 3), bb, ab))
    return (
        _cosine(inner[0].sum(), inner[1].sum(), inner[2].sum()),
        _cosine(outer[0].sum(), outer[1].sum(), outer[2].sum()),
        best_half,
    )


@inlined
def _cosine(aa: float, bb: float, ab: float) -> float:
    return ab / np.sqrt(aa * bb + 1e-9)


@kernel
def _damped(products: Floats, weights: Floats) -> Floats:
    """The weighted (3, points) products a², b² and ab of gradients that saturate at a knee."""
    total, typical = np.float32(1e-6), np.float32(0)
    for i in range(len(weights)):
        total += weights[i]
        typical += weights[i] * np.sqrt(products[0, i])
    knee, damped = np.float32((typical / total) ** 2 + _NOISE**2), np.empty_like(products)
    for i in range(len(weights)):
        a, b = np.float32(1) / (products[0, i] + knee), np.float32(1) / (products[1, i] + knee)
        damped[0, i], damped[1, i] = (
            weights[i] * products[0, i] * a,
            weights[i] * products[1, i] * b,
        )
        damped[2, i] = weights[i] * products[2, i] * np.sqrt(a * b)
    return damped


@kernel
def _colour_error(pattern: Floats, seen: Floats, planes: int) -> tuple[float, float, float]:
    """Means over the points, of colours relative to their brightness: the distance between the
    pattern's and the samples', its part that is a change of hue, and the pattern's saturation."""
    if planes == 1:
        return 0.0, 0.0, 0.0
    total, dark = np.float32(1e-6), np.float32(_DARK)
    error = hue_error = saturation = np.float32(0)
    for i in range(seen.shape[1]):
        known, found = np.float32(1) / (pattern[0, i] + dark), np.float32(1) / (seen[0, i] + dark)
        au, av, bu, bv = (
            pattern[1, i] * known,
            pattern[2, i] * known,
            seen[1, i] * found,
            seen[2, i] * found,
        )
        a, b = np.sqrt(au * au + av * av), np.sqrt(bu * bu + bv * bv)
        squared = (au - bu) * (au - bu) + (av - bv) * (av - bv)
        weight = _solidity(pattern, i) * seen[3, i]
        total, saturation = total + weight, saturation + weight * a
        error += weight * np.sqrt(squared)
        hue_error += weight * np.sqrt(max(squared - (a - b) * (a - b), np.float32(0)))
    return error / total, hue_error / total, saturation / total
