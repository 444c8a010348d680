"""How well a frame's colours agree with a pattern's, in the pattern's light and in any other.

Another light multiplies blue, green and red by a gain each (von Kries). The gains that match the
mean colours are the cast; what differs even after them is not the light's doing.
"""

import numpy as np

from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
from .photometry import DARK, solidity
from .pyramid import TO_OPPONENT

COLOUR_CUES = (
    "colour_error",  # The mean distance between chromas, each relative to its brightness.
    "hue_error",  # Its part that is no change of saturation.
    "saturation",  # The pattern's mean chroma, likewise.
    "balanced_colour_error",  # The same two errors after the cast.
    "balanced_hue_error",
    "warm_cast",  # The log of the red gain over the blue, in which lamps differ much.
    "green_cast",  # The log of the green gain over both, in which they differ little.
)

_FROM_OPPONENT = np.linalg.inv(TO_OPPONENT)
_UNCHANGED = np.eye(3, dtype=np.float32)


@kernel
def compare_colours(pattern: Floats, seen: Floats, statistics: Floats, cues: Floats) -> None:
    """Write the `COLOUR_CUES` of a pattern, its samples, and their `moments`."""
    cues[0], cues[1], cues[2] = _chroma_errors(pattern, seen, _UNCHANGED.copy())
    gains, light = np.empty(3), np.zeros((3, 3), np.float32)
    for colour in range(3):
        known = found = DARK
        for plane in range(3):
            known += _FROM_OPPONENT[colour, plane] * statistics[plane, 0]
            found += _FROM_OPPONENT[colour, plane] * statistics[plane, 1]
        gains[colour] = found / known
        for row in range(3):
            for plane in range(3):
                share = TO_OPPONENT[row, colour] * _FROM_OPPONENT[colour, plane]
                light[row, plane] += gains[colour] * share
    cues[3], cues[4], _ = _chroma_errors(pattern, seen, light)
    cues[5] = np.log(gains[2] / gains[0])
    cues[6] = np.log(gains[1] * gains[1] / (gains[0] * gains[2])) / 2


@inlined
def _chroma_errors(pattern: Floats, seen: Floats, light: Floats) -> tuple[float, float, float]:
    """The first three cues, with the pattern's opponent colours mixed by the 3 × 3 `light`."""
    total, dark, one = np.float32(1e-6), np.float32(DARK), np.float32(1)
    error = hue_error = saturation = zero = np.float32(0)
    for i in range(seen.shape[1]):
        luma, u, v = pattern[0, i], pattern[1, i], pattern[2, i]
        known = one / (light[0, 0] * luma + light[0, 1] * u + light[0, 2] * v + dark)
        au = (light[1, 0] * luma + light[1, 1] * u + light[1, 2] * v) * known
        av = (light[2, 0] * luma + light[2, 1] * u + light[2, 2] * v) * known
        found = one / (seen[0, i] + dark)
        bu, bv = seen[1, i] * found, seen[2, i] * found
        a, b = np.sqrt(au * au + av * av), np.sqrt(bu * bu + bv * bv)
        squared = (au - bu) * (au - bu) + (av - bv) * (av - bv)
        weight = solidity(pattern, i) * seen[3, i]
        total, saturation = total + weight, saturation + weight * a
        error += weight * np.sqrt(squared)
        hue_error += weight * np.sqrt(max(squared - (a - b) * (a - b), zero))
    return error / total, hue_error / total, saturation / total
