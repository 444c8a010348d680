"""How well a pattern explains the samples that a warp takes from a frame."""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from .patterns import OPACITY, THUMBNAIL, Grids
from .photometry import (
    DARK,
    NOISE,
    correlation_of,
    expect,
    gain_of,
    moments,
    pattern_of,
    solidity,
    tint_error_of,
)
from .pyramid import Pyramid, sample

CUES = (
    "correlation",
    "luma_correlation",
    "edge_agreement",
    "outline_agreement",
    "best_half_agreement",
    "colour_error",
    "hue_error",
    "saturation",
    "log_gain",
    "log_brightness",
    "visible_share",
)
"""What `compare` measures."""

_TINT_SD = 0.2
_LOG_GAIN_SD = 1.2
# Top, bottom, left and right edge of each half, in quarters of the pattern.
_HALVES = np.array(
    [(0, 2, 0, 4), (2, 4, 0, 4), (0, 4, 0, 2), (0, 4, 2, 4), (1, 3, 0, 4), (0, 4, 1, 3)]
)


@kernel
def thumbnail_similarity(
    pyramid: Pyramid, grids: Grids, templates: Ints, warps: Floats, planes: Ints
) -> Floats:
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
            correlation = correlation_of(statistics, planes[template]) * visible
            tint = tint_error_of(statistics, planes[template]) / _TINT_SD
            gain = np.log(gain_of(statistics, planes[template])) / _LOG_GAIN_SD
            result[first] = (1 + correlation) ** 2 / 4 * np.exp(-(tint**2 + gain**2) / 2)
            first += 1
    return result


@kernel
def compare(pattern: Floats, columns: int, seen: Floats, planes: int, cues: Floats) -> None:
    """Write the `CUES` of one pattern and its samples."""
    statistics, expected = np.empty((3, 5), np.float32), np.empty_like(seen)
    visible = moments(pattern, seen, statistics)
    expect(pattern, seen, statistics, planes, expected)
    cues[0], cues[1] = correlation_of(statistics, planes), correlation_of(statistics, 1)
    cues[2], cues[3], cues[4] = _gradient_agreement(pattern, columns, seen, expected, planes)
    cues[5], cues[6], cues[7] = _colour_error(pattern, seen, planes)
    cues[8] = np.log(gain_of(statistics, planes))
    cues[9] = np.log((statistics[0, 1] + DARK) / (statistics[0, 0] + DARK))
    cues[10] = visible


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
        solid = min(solidity(pattern, i + 1), solidity(pattern, i + columns), solidity(pattern, i))
        opacity = pattern[OPACITY, i]
        slope = abs(pattern[OPACITY, i + 1] - opacity) + abs(
            pattern[OPACITY, i + columns] - opacity
        )
        on_object[i], on_outline[i] = solid * seen[3, i], slope * seen[3, i]
    inner, outer = _damped(products, on_object), _damped(products, on_outline)
    return (
        _cosine(inner[0].sum(), inner[1].sum(), inner[2].sum()),
        _cosine(outer[0].sum(), outer[1].sum(), outer[2].sum()),
        _best_half(inner, columns),
    )


@kernel
def _best_half(products: Floats, columns: int) -> float:
    """Something in front may hide one side, and a box's rim may show the background."""
    count, blocks = products.shape[1], np.zeros((3, 4, 4))
    for term in range(3):
        for first in range(0, count, columns):
            row = 4 * (first + columns // 2) // (count + columns)
            for column in range(4):
                start, end = first + columns * column // 4, first + columns * (column + 1) // 4
                blocks[term, row, column] += products[term, start:end].sum()
    best = -1.0
    for top, bottom, left, right in _HALVES:
        half = blocks[:, top:bottom, left:right]
        # A part with few of the object's edges proves little.
        known = max(half[0].sum(), blocks[0].sum() / 3)
        best = max(best, _cosine(known, half[1].sum(), half[2].sum()))
    return best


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
    knee, damped = np.float32((typical / total) ** 2 + NOISE**2), np.empty_like(products)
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
    total, dark = np.float32(1e-6), np.float32(DARK)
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
        weight = solidity(pattern, i) * seen[3, i]
        total, saturation = total + weight, saturation + weight * a
        error += weight * np.sqrt(squared)
        hue_error += weight * np.sqrt(max(squared - (a - b) * (a - b), np.float32(0)))
    return error / total, hue_error / total, saturation / total
