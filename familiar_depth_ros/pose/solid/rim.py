"""The outline's residuals: from the hull's rim to the best edge along its normal.

As in RAPiD (Harris and Stennett, 1990) and SRT3D (Stoiber and others, 2022), an edge is good if it
is strong and has the solid's colours on its inner side only.
"""

import numpy as np

from ...support.arrays import Floats, Ints
from ...support.compiled import inlined, kernel
from .closeups import SIDE_PX
from .steps import MEMBERSHIP, add_equations, pixel, sample, turned

_CELL_PX = 3
"""A little more than the hull's points are apart, so that they cover the cells without gaps."""
_CELLS = SIDE_PX // _CELL_PX + 1
_CLEARANCE_PX = 5
"""So far outside a point of the rim, no cell is covered."""
_GRAZING_COSINE = 0.35
"""Between a normal and the ray: wide enough for a carton's edge, which has few points."""

_FLANK_PX = 3
"""On either side of an edge, where the colours are looked at."""
_EDGE_KNEE = 20.0
"""In grey levels: an edge of this contrast counts half."""
_PLAIN_EDGE = 0.1
"""What an edge counts whose sides' colours say nothing, as in a grey frame."""


@kernel
def find_rim(surface: Floats, pose: Floats, focal_px: float) -> Ints:
    """Those of the (n, 6) surface's points that make its outline, about two cells apart."""
    covered = np.zeros((_CELLS, _CELLS), np.bool_)
    grazing, numbers, count = np.empty((len(surface), 4)), np.empty(len(surface), np.int64), 0
    for i in range(len(surface)):
        x, y, z = turned(pose, surface[i, 0], surface[i, 1], surface[i, 2])
        u, v = pixel(pose, focal_px, x, y, z)
        if (
            _CLEARANCE_PX < u < SIDE_PX - _CLEARANCE_PX
            and _CLEARANCE_PX < v < SIDE_PX - _CLEARANCE_PX
        ):
            covered[int(v / _CELL_PX), int(u / _CELL_PX)] = True
            nx, ny, nz = turned(pose, surface[i, 3], surface[i, 4], surface[i, 5])
            if (
                abs(nz + (nx * (x + pose[0, 3]) + ny * (y + pose[1, 3])) / pose[2, 3])
                < _GRAZING_COSINE
            ):
                grazing[count, 0], grazing[count, 1], numbers[count] = u, v, i
                grazing[count, 2], grazing[count, 3] = nx, ny
                count += 1
    chosen, found = np.empty(count, np.int64), 0
    for k in range(count):
        u = grazing[k, 0] + _CLEARANCE_PX * grazing[k, 2]
        v = grazing[k, 1] + _CLEARANCE_PX * grazing[k, 3]
        if not covered[int(v / _CELL_PX), int(u / _CELL_PX)]:
            # Of the points on one stretch of the outline, the outermost stays.
            for slot in range(found):
                other = chosen[slot]
                du, dv = grazing[k, 0] - grazing[other, 0], grazing[k, 1] - grazing[other, 1]
                nx, ny = grazing[k, 2] + grazing[other, 2], grazing[k, 3] + grazing[other, 3]
                if du * du + dv * dv < _CLEARANCE_PX**2 and nx * nx + ny * ny > 1:
                    if du * nx + dv * ny > 0:
                        chosen[slot] = k
                    break
            else:
                chosen[found] = k
                found += 1
    for slot in range(found):
        chosen[slot] = numbers[chosen[slot]]
    return chosen[:found]


@kernel
def add_outline(
    surface: Floats,
    rim: Ints,
    picture: Floats,
    pose: Floats,
    focal_px: float,
    reach_px: int,
    weight: float,
    system: Floats,
) -> float:
    """Add the residuals to the normal equations. Returns how well edges fit, from 0 to about 1."""
    line = np.empty((2 * (reach_px + _FLANK_PX) + 1, 4))
    strengths, terms, agreement = np.empty(2 * reach_px + 1), np.empty((6, len(rim))), 0.0
    for k in range(len(rim)):
        point = surface[rim[k]]
        x, y, z = turned(pose, point[0], point[1], point[2])
        nx, ny, _ = turned(pose, point[3], point[4], point[5])
        length = np.sqrt(nx * nx + ny * ny) + 1e-9
        nx, ny = nx / length, ny / length
        u, v = pixel(pose, focal_px, x, y, z)
        for at in range(len(line)):
            along, last = at - reach_px - _FLANK_PX, SIDE_PX - 1.01
            across, down = u + along * nx, v + along * ny
            # Written so that NaN, too, lands in the picture.
            across, down = (
                min(across if across > 0 else 0, last),
                min(down if down > 0 else 0, last),
            )
            for plane in range(4):
                line[at, plane] = sample(picture, across, down, plane)[0]
        offset_px, strength = _best_edge(line, strengths)
        # Cauchy's weight, since something in front has edges too.
        strength /= 1 + (2.5 * offset_px / reach_px) ** 2
        root = np.sqrt(weight * strength)
        terms[0, k], terms[1, k], terms[2, k] = x, y, z
        terms[3, k], terms[4, k], terms[5, k] = root * nx, root * ny, root * offset_px
        agreement += strength / len(rim)
    add_equations(terms, pose, focal_px, system)
    return agreement


@inlined
def _best_edge(line: Floats, strengths: Floats) -> tuple[float, float]:
    """Its offset from the middle of a line that runs outwards, and its strength."""
    reach, best, best_score = len(strengths) // 2, 0, -1.0
    for k in range(len(strengths)):
        at, parting, squared = k + _FLANK_PX, 0.0, 0.0
        for j in range(1, _FLANK_PX + 1):
            parting += (line[at - j, MEMBERSHIP] - line[at + j, MEMBERSHIP]) / _FLANK_PX
        for plane in range(MEMBERSHIP):
            squared += (line[at - 1, plane] - line[at + 1, plane]) ** 2 * (2 if plane else 1)
        contrast = np.sqrt(squared)
        strengths[k] = contrast / (contrast + _EDGE_KNEE) * max(_PLAIN_EDGE + parting, 0.0)
        score = strengths[k] * (1 - 0.5 * ((k - reach) / reach) ** 2)
        if score > best_score:
            best, best_score = k, score
    offset, peak = float(best - reach), strengths[best]
    if 0 < best < 2 * reach and peak > max(strengths[best - 1], strengths[best + 1]):
        before, after = strengths[best - 1], strengths[best + 1]
        offset += (after - before) / (2 * (2 * peak - before - after))
    return offset, peak
