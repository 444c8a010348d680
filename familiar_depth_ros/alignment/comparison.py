"""How well a pattern explains the samples that a warp takes from a frame."""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from ..support.least_squares import cauchy
from .colours import COLOUR_CUES, compare_colours
from .edges import EDGE_CUES, compare_edges
from .patterns import OPACITY, THUMBNAIL, Grids
from .photometry import (
    CHROMA_WEIGHT,
    DARK,
    correlation_of,
    expect,
    gain_of,
    moments,
    pattern_of,
    solidity,
    tint_error_of,
)
from .pyramid import Pyramid, sample, sample_buffers, sample_into

_OWN_CUES = (
    "correlation",
    "luma_correlation",
    "log_gain",  # The frame's contrast over the pattern's.
    "log_brightness",  # Likewise.
    "log_luma",  # The pattern's own brightness.
    "visible_share",  # Of the object, within the frame.
    "inlier_share",  # Of the object, where the colour is as expected.
    "masked",  # 1 if the pattern has a silhouette, else 0.
)
CUES = (*_OWN_CUES, *EDGE_CUES, *COLOUR_CUES)
"""What `compare` measures. Those of colour are 0 in grey."""

_FIRST_EDGE_CUE, _FIRST_COLOUR_CUE = CUES.index(EDGE_CUES[0]), CUES.index(COLOUR_CUES[0])
# How far a right vote's thumbnail is off, since it is not aligned yet.
_TINT_SD, _LOG_GAIN_SD = 0.2, 1.2
_INLIER_TOLERANCE = 0.15
"""Of the brightness: an error at which a point counts half."""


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
        spacing, (seen, scratch) = grids.spacings[template, THUMBNAIL], sample_buffers(len(xs))
        while first < len(templates) and templates[first] == template:
            sample_into(pyramid, warps[first], spacing, xs, ys, scratch, seen)
            visible = moments(pattern, seen, statistics)
            correlation = correlation_of(statistics, planes[template]) * visible
            tint = tint_error_of(statistics, planes[template]) / _TINT_SD
            gain = np.log(gain_of(statistics, planes[template])) / _LOG_GAIN_SD
            result[first] = (1 + correlation) ** 2 / 4 * np.exp(-(tint**2 + gain**2) / 2)
            first += 1
    return result


@kernel
def measure_cues(
    pyramid: Pyramid, grids: Grids, templates: Ints, warps: Floats, planes: Ints, level: int
) -> Floats:
    """(n, c): the `CUES` of each warp at one level of detail."""
    cues = np.zeros((len(warps), len(CUES)), np.float32)
    for index, template in enumerate(templates):
        pattern, columns, xs, ys = pattern_of(grids, template, level)
        seen = sample(pyramid, warps[index], grids.spacings[template, level], xs, ys)
        compare(pattern, columns, seen, planes[template], cues[index])
    return cues


@kernel
def compare(pattern: Floats, columns: int, seen: Floats, planes: int, cues: Floats) -> None:
    """Write the `CUES` of a pattern and its (4, points) samples into zeros."""
    statistics, expected = np.empty((3, 5), np.float32), np.zeros_like(seen)
    visible = moments(pattern, seen, statistics)
    expect(pattern, seen, statistics, planes, expected)
    known_luma, seen_luma = statistics[0, 0] + DARK, statistics[0, 1] + DARK
    cues[0], cues[1] = correlation_of(statistics, planes), correlation_of(statistics, 1)
    cues[2], cues[3] = np.log(gain_of(statistics, planes)), np.log(seen_luma / known_luma)
    cues[4], cues[5] = np.log(known_luma), visible
    cues[6] = _inlier_share(pattern, seen, expected, planes, _INLIER_TOLERANCE * seen_luma)
    cues[7] = pattern[OPACITY, 0] < 0.5
    compare_edges(pattern, columns, seen, expected, planes, cues[_FIRST_EDGE_CUE:])
    if planes > 1:
        compare_colours(pattern, seen, statistics, cues[_FIRST_COLOUR_CUE:])


@inlined
def _inlier_share(
    pattern: Floats, seen: Floats, expected: Floats, planes: int, tolerance: float
) -> float:
    """The mean of Cauchy's weight. Unlike a correlation, it speaks of plain objects too."""
    total, inliers = np.float32(1e-6), np.float32(0)
    squared, chroma = np.float32(tolerance * tolerance), np.float32(CHROMA_WEIGHT * (planes > 1))
    for i in range(seen.shape[1]):
        luma, u = seen[0, i] - expected[0, i], seen[1, i] - expected[1, i]
        v, weight = seen[2, i] - expected[2, i], solidity(pattern, i) * seen[3, i]
        total += weight
        inliers += weight * cauchy(luma * luma + chroma * (u * u + v * v), squared)
    return inliers / total
