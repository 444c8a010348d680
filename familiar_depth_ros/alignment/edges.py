"""How well a frame's edges agree with a pattern's: on the object, and across its outline.

With a the expected gradient at a point and b the one seen, both over all colours, each is first
damped to a / sqrt(|a|² + knee²), so that one bright edge does not speak for the whole object. An
agreement is the cosine Σ a·b / sqrt(Σ |a|² Σ |b|²) of those.
"""

import numpy as np

from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
from .patterns import OPACITY
from .photometry import NOISE, solidity

EDGE_CUES = (
    "edge_agreement",  # On the object.
    "best_half_agreement",
    "worst_half_agreement",
    "outline_agreement",  # Across a silhouette's outline; 0 without one.
    "best_half_outline",
    "worst_half_outline",
    "outline_presence",  # From -1 to 1: an edge runs along the outline, whatever its colours.
    "missing_edges",  # The share of the pattern's edges that the frame lacks.
    "extra_edges",  # The share of the object on which only the frame has edges.
    "log_detail",  # Of the knee, which is the pattern's mean gradient in this light.
)

_FAINT_OUTLINE = 4.0
"""Grey levels from point to point at which an edge counts half as present."""
# Top, bottom, left and right edge of each half, in quarters of the pattern.
_HALVES = np.array(
    [(0, 2, 0, 4), (2, 4, 0, 4), (0, 4, 0, 2), (0, 4, 2, 4), (1, 3, 0, 4), (0, 4, 1, 3)]
)


@kernel
def compare_edges(
    pattern: Floats, columns: int, seen: Floats, expected: Floats, planes: int, cues: Floats
) -> None:
    """Write the `EDGE_CUES` of a pattern, its samples, and what was `expected`."""
    count = seen.shape[1] - columns - 1
    on_object, on_outline = np.empty(count, np.float32), np.empty(count, np.float32)
    normal_x, normal_y = np.empty(count, np.float32), np.empty(count, np.float32)
    right, below = pattern[OPACITY, 1:], pattern[OPACITY, columns:]
    for i in range(count):
        solid = min(solidity(pattern, i + 1), solidity(pattern, i + columns), solidity(pattern, i))
        x, y = right[i] - pattern[OPACITY, i], below[i] - pattern[OPACITY, i]
        slope = np.sqrt(x * x + y * y) + np.float32(1e-9)
        normal_x[i], normal_y[i] = x / slope, y / slope
        on_object[i], on_outline[i] = solid * seen[3, i], (abs(x) + abs(y)) * seen[3, i]
    products = np.zeros((4, count), np.float32)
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
        for i in range(count):
            bx, by = found_right[i] - found[i], found_below[i] - found[i]
            across = bx * normal_x[i] + by * normal_y[i]
            products[3, i] += across * across
    damped = np.empty((3, count), np.float32)
    for weights, out in (on_outline, cues[3:]), (on_object, cues[0:]):
        knee = _damp(products, weights, damped)
        _agreements(damped, columns, out)
    area = length = edges = np.float32(1e-3)
    present = missing = extra = zero = np.float32(0)
    faint = np.float32(_FAINT_OUTLINE**2)
    for i in range(count):
        area, length, edges = area + on_object[i], length + on_outline[i], edges + damped[0, i]
        across, whole = products[3, i], products[1, i]
        present += on_outline[i] * (across + across - whole) / (whole + faint)
        missing += max(damped[0, i] - damped[1, i], zero)
        extra += max(damped[1, i] - damped[0, i], zero)
    cues[6], cues[7], cues[8] = present / length, missing / edges, extra / area
    cues[9] = np.log(knee)


@inlined
def _damp(products: Floats, weights: Floats, damped: Floats) -> float:
    """Write the weighted (3, points) |a|², |b|² and a·b of damped gradients; return the knee."""
    total, typical = np.float32(1e-6), np.float32(0)
    for i in range(len(weights)):
        total += weights[i]
        typical += weights[i] * np.sqrt(products[0, i])
    squared_knee, one = np.float32((typical / total) ** 2 + NOISE**2), np.float32(1)
    for i in range(len(weights)):
        a, b = one / (products[0, i] + squared_knee), one / (products[1, i] + squared_knee)
        damped[0, i] = weights[i] * products[0, i] * a
        damped[1, i] = weights[i] * products[1, i] * b
        damped[2, i] = weights[i] * products[2, i] * np.sqrt(a * b)
    return np.sqrt(squared_knee)


@kernel
def _agreements(damped: Floats, columns: int, out: Floats) -> None:
    """Write the agreement of the whole, of its best half and of its worst.

    Something in front hides one side and leaves the other perfect; a stranger fits neither well.
    """
    count, blocks = damped.shape[1], np.zeros((4, 4, 3))
    for first in range(0, count, columns):
        row = 4 * (first + columns // 2) // (count + columns)
        for column in range(4):
            start, end = first + columns * column // 4, first + columns * (column + 1) // 4
            aa = bb = ab = np.float32(0)
            for i in range(np.uint32(start), np.uint32(min(end, count))):
                aa, bb, ab = aa + damped[0, i], bb + damped[1, i], ab + damped[2, i]
            block = blocks[row, column]
            block[0], block[1], block[2] = block[0] + aa, block[1] + bb, block[2] + ab
    all_known, all_found, all_common = _sum_blocks(blocks, 0, 4, 0, 4)
    out[0], out[1], out[2] = _cosine(all_known, all_found, all_common), -1, 1
    for half in _HALVES:
        known, found, common = _sum_blocks(blocks, half[0], half[1], half[2], half[3])
        # A part with few of the object's edges proves little.
        out[1] = max(out[1], _cosine(max(known, all_known / 3), found, common))
        out[2] = min(out[2], _cosine(known, found, common))


@inlined
def _sum_blocks(
    blocks: Floats, top: int, bottom: int, left: int, right: int
) -> tuple[float, float, float]:
    aa = bb = ab = 0.0
    for row in range(top, bottom):
        for column in range(left, right):
            block = blocks[row, column]
            aa, bb, ab = aa + block[0], bb + block[1], ab + block[2]
    return aa, bb, ab


@inlined
def _cosine(aa: float, bb: float, ab: float) -> float:
    return ab / np.sqrt(aa * bb + 1e-9)
