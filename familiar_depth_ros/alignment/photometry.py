"""What a pattern would look like in a frame's light.

The pattern is given the mean and the contrast of the frame's samples. What lies behind a silhouette
is unknown, and is taken to be the mean colour of the ring around it.
"""

import numpy as np

from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
from ..support.least_squares import NO_SUMS, add_pair, gain_and_correlation, pair_moments
from .patterns import OPACITY, PLANES, SUPPORT, Grids, X, Y

NOISE = 2.0
DARK = 20.0
"""Grey levels that are added before dividing, because dark pixels have no reliable hue."""
CHROMA_WEIGHT = 4.0
"""In squared errors. Chroma has half the range of luma, and shading changes it less."""


@kernel
def pattern_of(grids: Grids, template: int, level: int) -> tuple[Floats, int, Floats, Floats]:
    """A pattern's (PLANES, points) values, its number of columns, and its points' x and y."""
    start, columns, rows = grids.layout[template, level]
    pattern = grids.planes[start : start + PLANES * rows * columns].reshape(PLANES, rows * columns)
    return pattern, columns, pattern[X], pattern[Y]


@inlined
def moments(pattern: Floats, seen: Floats, out: Floats) -> float:
    """The share of the object in view; and in `out`, (3, 5), statistics of each colour on it.

    They are the pattern's mean, the samples' mean, their variances, and their covariance.
    """
    whole, sums = np.float32(1e-6), NO_SUMS
    for i in range(seen.shape[1]):
        whole += solidity(pattern, i)
    for plane in range(3):
        sums = NO_SUMS
        for i in range(seen.shape[1]):
            weight = solidity(pattern, i) * seen[3, i]
            sums = add_pair(sums, weight, pattern[plane, i], seen[plane, i])
        out[plane, 0], out[plane, 1], out[plane, 2], out[plane, 3], out[plane, 4] = pair_moments(
            sums
        )
    return sums[0] / whole


@inlined
def solidity(pattern: Floats, i: int) -> "np.float32":
    """A point's weight in what is said of the object alone: 0 where the background shows."""
    return pattern[SUPPORT, i] * max(
        np.float32(4) * pattern[OPACITY, i] - np.float32(3), np.float32(0)
    )


@inlined
def _contrasts(statistics: Floats, planes: int) -> tuple[float, float]:
    known = found = both = 0.0
    for plane in range(planes):
        known, found = known + statistics[plane, 2], found + statistics[plane, 3]
        both += statistics[plane, 4]
    return gain_and_correlation(known, found, both, NOISE)


@inlined
def gain_of(statistics: Floats, planes: int) -> float:
    return _contrasts(statistics, planes)[0]


@inlined
def correlation_of(statistics: Floats, planes: int) -> float:
    return _contrasts(statistics, planes)[1]


@inlined
def tint_error_of(statistics: Floats, planes: int) -> float:
    """The distance between the mean colours, each relative to its brightness."""
    squared = 0.0
    for plane in range(1, planes):
        known = statistics[plane, 0] / (statistics[0, 0] + DARK)
        squared += (statistics[plane, 1] / (statistics[0, 1] + DARK) - known) ** 2
    return np.sqrt(squared)


@inlined
def expect(pattern: Floats, seen: Floats, statistics: Floats, planes: int, out: Floats) -> None:
    """Write what the samples would be, (planes, points), if the pattern were there."""
    gain = np.float32(gain_of(statistics, planes))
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
