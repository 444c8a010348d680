"""A close look at the few fits that may be reported: what disagrees with them, and how.

Something in front comes in over the outline, in colours of its own. A sister product or another
code differs in patches that the object encloses, and in the object's own colours.
"""

import numpy as np

from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from .disagreement import colour_weight, find_disagreement
from .occlusion import hide
from .patterns import FINE, Grids
from .photometry import DARK, pattern_of, solidity
from .pyramid import Pyramid, sample

# Each cue, and whether more of it speaks for the object (1) or against it (-1).
DETAIL_CUES = {
    "disagreeing": -1,  # These three are roots of shares of the object.
    "enclosed_darker": -1,  # In patches that do not reach the outline. Glare only brightens.
    "enclosed_brighter": -1,
    "foreign_colours": -1,  # How far the frame's colours are from the nearest of the pattern's,
    "lacking_colours": -1,  # and the pattern's from the frame's, wherever on the object they are.
    "redrawn": -1,  # Enclosed and in its own colours, both where it is darker and where brighter.
}

_CUE_COUNT = len(DETAIL_CUES)
_LEAST_PATCH_POINTS = 4
_PALETTE_SIZE = 48


@kernel
def inspect(
    pyramid: Pyramid,
    grids: Grids,
    templates: Ints,
    warps: Floats,
    planes: Ints,
    hidden_sides: Floats,
) -> Floats:
    """(n, c): the `DETAIL_CUES` of each warp."""
    cues = np.zeros((len(warps), _CUE_COUNT), np.float32)
    for index, template in enumerate(templates):
        pattern, columns, xs, ys = pattern_of(grids, template, FINE)
        spacing, colours, row = grids.spacings[template, FINE], planes[template], cues[index]
        seen = sample(pyramid, warps[index], spacing, xs, ys)
        disagreement = np.empty(len(xs), np.float32)
        expected, inliers = np.zeros_like(seen), seen.copy()
        hide(hidden_sides[index, 0], hidden_sides[index, 1], xs, ys, inliers)
        squared_scale = find_disagreement(
            pattern, columns, seen, inliers, colours, expected, disagreement
        )
        shown, count = np.empty(len(xs), np.int64), 0
        for i in range(len(xs)):
            shown[count] = i
            count += solidity(pattern, i) * seen[3, i] > 0.5
        if count:
            is_own = _palettes(
                pattern, seen, expected, disagreement, shown[:count], colours, squared_scale, row
            )
            _patches(pattern, columns, seen, expected, disagreement, is_own, count, row)
        row[5] *= grids.flat[template]  # Any view of a solid looks redrawn beside its neighbours.
    return cues


@kernel
def _patches(
    pattern: Floats,
    columns: int,
    seen: Floats,
    expected: Floats,
    disagreement: Floats,
    is_own: Floats,
    area: int,
    cues: Floats,
) -> None:
    """Flood each connected patch that disagrees. A pattern's border never does."""
    waiting, stack = disagreement.copy(), np.empty(len(disagreement), np.int64)
    total = 0.0
    enclosed = np.zeros((2, 2))  # Darker and brighter; in any colour and in the object's own.
    for seed in range(len(waiting)):
        total += disagreement[seed]
        if not waiting[seed] > 0.5:
            continue
        stack[0], waiting[seed], height = seed, 0, 1
        size, own, lift, is_enclosed = 0, 0.0, 0.0, True
        while height:
            height -= 1
            i = stack[height]
            size, own, lift = size + 1, own + is_own[i], lift + seen[0, i] - expected[0, i]
            for j in i - 1, i + 1, i - columns, i + columns:
                is_enclosed &= solidity(pattern, j) * seen[3, j] > 0.5
                if waiting[j] > 0.5:
                    stack[height], waiting[j], height = j, 0, height + 1
        if size >= _LEAST_PATCH_POINTS:
            enclosed[int(lift > 0), 0] += size * is_enclosed / area
            enclosed[int(lift > 0), 1] += own * is_enclosed / area
    cues[0], cues[1] = np.sqrt(total / area), np.sqrt(enclosed[0, 0])
    cues[2], cues[5] = np.sqrt(enclosed[1, 0]), (enclosed[0, 1] * enclosed[1, 1]) ** 0.25


@kernel
def _palettes(
    pattern: Floats,
    seen: Floats,
    expected: Floats,
    disagreement: Floats,
    shown: Ints,
    planes: int,
    squared_scale: float,
    cues: Floats,
) -> Floats:
    """Compare colours without regard to their places, which a solid's turn changes.

    Returns 1 for each point that disagrees in a colour that the object has elsewhere.
    """
    palettes = np.zeros((3, 3, _PALETTE_SIZE), np.float32)
    known, found, lit = palettes[0], palettes[1], palettes[2]
    known_luma = found_luma = DARK
    for k in range(_PALETTE_SIZE):
        i = shown[int(k * 0.618034 % 1 * len(shown))]  # Spread evenly, and along no column.
        known_luma += pattern[0, i] / _PALETTE_SIZE
        found_luma += seen[0, i] / _PALETTE_SIZE
        for plane in range(planes):
            known[plane, k], found[plane, k] = pattern[plane, i], seen[plane, i]
            lit[plane, k] = expected[plane, i]
    is_own, foreign, lacking = np.zeros(len(disagreement), np.float32), 0.0, 0.0
    for i in shown:
        if disagreement[i] > 0.5:
            is_own[i] = _nearest(lit, seen, i, planes, 1.0) < squared_scale / 4
    for k in range(_PALETTE_SIZE):
        foreign += np.sqrt(_nearest(known, found, k, planes, known_luma / found_luma)) / known_luma
        lacking += np.sqrt(_nearest(found, known, k, planes, found_luma / known_luma)) / found_luma
    cues[3], cues[4] = foreign / _PALETTE_SIZE, lacking / _PALETTE_SIZE
    return is_own


@inlined
def _nearest(palette: Floats, colours: Floats, i: int, planes: int, gain: float) -> float:
    """The squared distance from one of the colours, times `gain`, to the nearest of a palette."""
    luma, u, v = gain * colours[0, i], gain * colours[1, i], gain * colours[2, i]
    least, chroma = np.inf, colour_weight(1) * (planes > 1)
    for k in range(_PALETTE_SIZE):
        tint = (palette[1, k] - u) ** 2 + (palette[2, k] - v) ** 2
        least = min(least, (palette[0, k] - luma) ** 2 + chroma * tint)
    return least
