"""The occluding contour's residuals: from the surface's outline to the best edge along its normal.

As in RAPiD (Harris and Stennett, 1990) and SRT3D (Stoiber and others, 2022), an edge is good if it
is strong and has the solid's colours on its inner side only.
"""

from dataclasses import dataclass

import numpy as np

from ...objects import Surface
from ...shape.closeups import SIDE_PX
from ...shape.surfaces import edges_of, normals_of
from ...support.arrays import Floats, Ints
from ...support.compiled import inlined, kernel
from ...support.interpolation import bilinear
from ...support.least_squares import cauchy
from .equations import FOREGROUND, add_residuals, eye, pixel, rotated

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
    """The normal equations of a `Contour`'s points at a pose, for the solver.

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


class Contour:
    """A surface's outline, found from its folds: the edges whose triangles lie on one side.

    The number of triangles that cover a pixel changes only across a fold, so none need be drawn.
    """

    def __init__(self, surface: Surface) -> None:
        self._vertices_m, self._edges = surface.vertices_m, edges_of(surface.triangles)
        normals = normals_of(surface)
        offsets_m = (normals * surface.vertices_m[surface.triangles[:, 0]]).sum(1)
        self._planes = np.array([*normals.T, offsets_m], np.float32)

    def at(self, pose: Floats, focal_px: float) -> Floats:
        """(n, 5): points in the surface's frame, and their outward normals in a close-up."""
        return _outer_folds(self._vertices_m, self._planes, self._edges, pose, focal_px)


@kernel
def _outer_folds(
    vertices_m: Floats, planes: Floats, edges: Ints, pose: Floats, focal_px: float
) -> Floats:
    """Points on the folds that have nothing on their other side."""
    folds, layers = _folds(planes, edges, pose), np.zeros((SIDE_PX + 1, SIDE_PX), np.int16)
    ends = np.empty((len(folds), 4))
    for k in range(len(folds)):
        for end in range(2):
            at = edges[folds[k, 0], end]
            x, y, z = rotated(pose, vertices_m[at, 0], vertices_m[at, 1], vertices_m[at, 2])
            # With one more pixel on the side, they count by their edges.
            ends[k, 2 * end], ends[k, 2 * end + 1] = pixel(pose, focal_px, SIDE_PX + 1, x, y, z)
        _add_fold(layers, ends[k, 0], ends[k, 1], ends[k, 2], ends[k, 3], folds[k, 1])
    for row in range(1, SIDE_PX):
        for column in range(SIDE_PX):
            layers[row, column] += layers[row - 1, column]
    cells = SIDE_PX // _SPACING_PX + 1
    taken, found, used = np.zeros((cells, cells), np.bool_), np.empty((cells * cells, 5)), 0
    for k in range(len(folds)):
        a, b, side = edges[folds[k, 0], 0], edges[folds[k, 0], 1], np.sign(folds[k, 1])
        x, y = ends[k, 0], ends[k, 1]
        along_x, along_y = ends[k, 2] - x, ends[k, 3] - y
        length = np.sqrt(along_x**2 + along_y**2)
        if not length < 10 * SIDE_PX:
            continue
        nx, ny = side * along_y / length, -side * along_x / length
        steps = int(length / _SPACING_PX) + 1
        for step in range(steps):
            share = (step + 0.5) / steps
            u = x + share * along_x + _CLEARANCE_PX * nx
            v = y + share * along_y + _CLEARANCE_PX * ny
            if not (0 <= u < SIDE_PX and 0 <= v < SIDE_PX) or layers[int(v), int(u)]:
                continue
            if not taken[int(v / _SPACING_PX), int(u / _SPACING_PX)]:
                taken[int(v / _SPACING_PX), int(u / _SPACING_PX)] = True
                for axis in range(3):
                    start = vertices_m[a, axis]
                    found[used, axis] = start + share * (vertices_m[b, axis] - start)
                found[used, 3], found[used, 4] = nx, ny
                used += 1
    return found[:used]


@kernel
def _folds(planes: Floats, edges: Ints, pose: Floats) -> Ints:
    """(n, 2): each one's number, and how many more triangles are seen to its right than left."""
    size, (x, y, z) = planes.shape[1], eye(pose)
    sides, x, y, z = np.zeros(2 * size + 1, np.int8), np.float32(x), np.float32(y), np.float32(z)
    against = sides[size:]
    for t in range(size):
        sides[t] = (
            1 if planes[3, t] > planes[0, t] * x + planes[1, t] * y + planes[2, t] * z else -1
        )
    for t in range(size):
        against[t] = -sides[t]
    folds, count = np.empty((len(edges), 2), np.int32), 0
    for k in range(len(edges)):
        side = sides[edges[k, 2]] + sides[edges[k, 3]]
        if side:
            folds[count, 0], folds[count, 1] = k, side
            count += 1
    return folds[:count]


@inlined
def _add_fold(layers: Ints, x: float, y: float, end_x: float, end_y: float, side: int) -> None:
    """Note in each column that it crosses by how many triangles the cover grows downwards."""
    if not abs(x) + abs(y) + abs(end_x) + abs(end_y) < 1e6:
        return
    left, right = max(min(x, end_x), 0.0), min(max(x, end_x), SIDE_PX)
    for column in range(int(left + 0.5), int(right + 0.5)):
        row = y + (column + 0.5 - x) * (end_y - y) / (end_x - x)
        row = min(row if row > 0 else 0.0, SIDE_PX)  # NaN, too, lands in the picture.
        layers[int(row + 0.5), column] += side if end_x > x else -side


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
    terms, weights = np.empty((7, len(contour)), np.float32), np.empty(len(contour), np.float32)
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
