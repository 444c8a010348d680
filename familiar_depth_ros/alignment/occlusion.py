"""Which side of an object something in front hides, so that alignment can leave that side out.

Robust weights alone do not cope with a white hand on a dark cover: it sets the brightness and the
contrast that the whole pattern is given, and every point then looks like an outlier.

A side is a vector h, which hides the points p of unit coordinates with h · p > 1. Zero hides none.
"""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from .patterns import COARSE, Grids
from .photometry import correlation_of, moments, pattern_of
from .pyramid import Pyramid, sample

_EDGE_UNITS = 0.2
"""From the middle to where a side begins. That leaves three fifths of a square."""
_DIRECTIONS = np.arange(8) * np.pi / 4
_SIDES = np.column_stack([np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)]) / _EDGE_UNITS

# What the rest must reach for a side to count as hidden: at most this share of the whole's
# 1 - correlation, and at least this correlation. A solid needs more, since its sides also disagree
# when it is merely turned, and its outline there still holds the fit.
_FLAT_PROOF, _SOLID_PROOF = (0.6, 0.3), (0.3, 0.75)


@kernel
def hidden_sides(
    pyramid: Pyramid, grids: Grids, templates: Ints, warps: Floats, planes: Ints
) -> Floats:
    """(n, 2): the side without which each warp fits far better, if there is one."""
    sides, statistics = np.zeros((len(warps), 2)), np.empty((3, 5), np.float32)
    for index, template in enumerate(templates):
        pattern, _, xs, ys = pattern_of(grids, template, COARSE)
        seen = sample(pyramid, warps[index], grids.spacings[template, COARSE], xs, ys)
        visible = seen[3].copy()
        moments(pattern, seen, statistics)
        share, least = _FLAT_PROOF if grids.flat[template] else _SOLID_PROOF
        best = max(1 - share * (1 - correlation_of(statistics, planes[template])), least)
        for side in range(len(_SIDES)):
            across, down = _SIDES[side, 0], _SIDES[side, 1]
            for i in range(len(xs)):
                seen[3, i] = visible[i]
            hide(across, down, xs, ys, seen)
            moments(pattern, seen, statistics)
            correlation = correlation_of(statistics, planes[template])
            if correlation > best:
                best, sides[index, 0], sides[index, 1] = correlation, across, down
    return sides


@inlined
def hide(across: float, down: float, xs: Floats, ys: Floats, seen: Floats) -> None:
    """Mark the (4, points) samples on the side (across, down) as out of view."""
    for i in range(len(xs)):
        seen[3, i] *= np.float32(np.float32(across) * xs[i] + np.float32(down) * ys[i] <= 1)
