"""The occluding contour's residuals: from the surface's outline to the best edge along its normal.

As in RAPiD (Harris and Stennett, 1990) and SRT3D (Stoiber and others, 2022), an edge is good if it
is strong and has the solid's colours on its inner side only.
"""

from dataclasses import dataclass

import numpy as np

from ...objects import Surface
from ...shape.closeups import SIDE_PX
from ...shape.rendering import project_vertices, rasterise
from ...support.arrays import Floats, Ints
from ...support.compiled import inlined, kernel
from ...support.interpolation import bilinear
from ...support.least_squares import cauchy
from .equations import FOREGROUND, add_residuals, pixel, rotated

_SPACING_PX = 5
"""The contour has one point in each square of this side that it crosses."""
_CLEARANCE_PX = 1.2
"""So far outside a point of the contour, the surface covers no pixel."""

_FLANK_PX = 3
"""On either side of an edge, where the colours are looked at."""
_EDGE_KNEE = 20.0
"""In grey levels: an edge of this contrast counts half."""
_PLAIN_EDGE = 0.1
"""What an edge counts whose sides' colours say nothing, as in a grey frame."""


@dataclass
class ContourEvidence:
    """The normal equations of a `find_contour`'s points at a pose, for the solver.

    Attributes:
        picture: (side, side, 4): a close-up's opponent colours, and their `FOREGROUND`.
        reach_px: How far from each point an edge is sought.
        agreement: How well edges fitted at the last pose, from 0 to about 1.
    """

    points: Floats
    picture: Floats
    focal_px: float
    reach_px: int
    weight: float
    agreement: float = 0.0

    def __call__(self, pose: Floats) -> Floats:
        system = np.zeros((7, 7))
        self.agreement = _add_contour(
            self.points, self.picture, pose, self.focal_px, self.reach_px, self.weight, system
        )
        return system


def find_contour(surface: Surface, edges: Ints, projection: Floats) -> Floats:
    """(n, 5): points of the outline in the surface's frame, and its outward normals in a close-up.

    Args:
        edges: The surface's `edges_of`.
        projection: (3, 4): K [R t] of the close-up.
    """
    projected = project_vertices(surface.vertices_m, projection)
    nearness, _ = rasterise(projected, surface.triangles, SIDE_PX, SIDE_PX, surface.kind == "hull")
    return _outer_folds(surface.vertices_m, projected, edges, nearness)


@kernel
def _outer_folds(vertices_m: Floats, projected: Floats, edges: Ints, nearness: Floats) -> Floats:
    """Points on the edges that have both triangles on one side, and nothing on the other."""
    cells = SIDE_PX // _SPACING_PX + 1
    taken, found, count = np.zeros((cells, cells), np.bool_), np.empty((cells * cells, 5)), 0
    for k in range(len(edges)):
        a, b, c, d = edges[k, 0], edges[k, 1], edges[k, 2], edges[k, 3]
        x, y = projected[a, 0], projected[a, 1]
        along_x, along_y = projected[b, 0] - x, projected[b, 1] - y
        first = along_x * (projected[c, 1] - y) - along_y * (projected[c, 0] - x)
        second = along_x * (projected[d, 1] - y) - along_y * (projected[d, 0] - x)
        if not (first * second > 0 and abs(along_x) + abs(along_y) < 10 * SIDE_PX):
            continue
        length = np.sqrt(along_x**2 + along_y**2)
        nx, ny = np.sign(first) * along_y / length, -np.sign(first) * along_x / length
        steps = int(length / _SPACING_PX) + 1
        for step in range(steps):
            share = (step + 0.5) / steps
            u, v = (
                x + share * along_x + _CLEARANCE_PX * nx,
                y + share * along_y + _CLEARANCE_PX * ny,
            )
            if not (0 <= u < SIDE_PX and 0 <= v < SIDE_PX) or nearness[int(v), int(u)] > 0:
                continue
            if not taken[int(v / _SPACING_PX), int(u / _SPACING_PX)]:
                taken[int(v / _SPACING_PX), int(u / _SPACING_PX)] = True
                for axis in range(3):
                    start = vertices_m[a, axis]
                    found[count, axis] = start + share * (vertices_m[b, axis] - start)
                found[count, 3], found[count, 4] = nx, ny
                count += 1
    return found[:count]


@kernel
def _add_contour(
    contour: Floats,
    picture: Floats,
    pose: Floats,
    focal_px: float,
    reach_px: int,
    weight: float,
    system: Floats,
) -> float:
    """Add the residuals to the normal equations. Returns how well edges fit, from 0 to about 1."""
    line = np.empty((2 * (reach_px + _FLANK_PX) + 1, 4))
    terms, weights = np.empty((6, len(contour)), np.float32), np.empty(len(contour), np.float32)
    strengths, agreement = np.empty(2 * reach_px + 1), 0.0
    for k in range(len(contour)):
        x, y, z = rotated(pose, contour[k, 0], contour[k, 1], contour[k, 2])
        nx, ny = contour[k, 3], contour[k, 4]
        u, v = pixel(pose, focal_px, SIDE_PX, x, y, z)
        for at in range(len(line)):
            along, last = at - reach_px - _FLANK_PX, SIDE_PX - 1.01
            across, down = u + along * nx, v + along * ny
            # Written so that NaN, too, lands in the picture.
            across, down = (
                min(across if across > 0 else 0, last),
                min(down if down > 0 else 0, last),
            )
            for plane in range(4):
                line[at, plane] = bilinear(picture, across, down, plane)[0]
        offset_px, strength = _best_edge(line, strengths)
        if min(line[0, FOREGROUND], line[-1, FOREGROUND]) < 0:  # That is the frame's own edge.
            strength = 0.0
        strength *= cauchy(offset_px**2, (reach_px / 2.5) ** 2)  # What is in front has edges too.
        terms[0, k], terms[1, k], terms[2, k] = x, y, z
        terms[3, k], terms[4, k], terms[5, k], weights[k] = nx, ny, offset_px, weight * strength
        agreement += strength / len(contour)
    add_residuals(system, terms, weights, pose, focal_px)
    return agreement


@inlined
def _best_edge(line: Floats, strengths: Floats) -> tuple[float, float]:
    """Its offset from the middle of a line that runs outwards, and its strength."""
    reach, best, best_score = len(strengths) // 2, 0, -1.0
    for k in range(len(strengths)):
        at, parting, squared = k + _FLANK_PX, 0.0, 0.0
        for j in range(1, _FLANK_PX + 1):
            parting += (line[at - j, FOREGROUND] - line[at + j, FOREGROUND]) / _FLANK_PX
        for plane in range(FOREGROUND):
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
