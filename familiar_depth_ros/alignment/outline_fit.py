"""Placing a face by its outline, in the directions that its print leaves free.

Bands and stripes can slide, stretch and shear along themselves, and a plain face in every way.
Alignment by gradients sees an outline only from a point or two away. So each normal of the outline
is searched for the place where the object's colours end, as region-based trackers do (Stoiber and
others, 2022), and the warp follows those places as far as the print allows.
"""

import numpy as np

from ..support.arrays import Floats
from .motions import point_motions
from .photometry import CHROMA_WEIGHT, DARK
from .verification import Verifier

_OFFSETS_UNITS = np.linspace(-0.7, 0.7, 29)
_NORMALS = 48
_ROUNDS, _REWEIGHTINGS = 3, 4
_SAME_COLOUR = 0.1
"""Of the brightness: the distance at which a colour is half likely to be the object's."""
_OUTLIER_UNITS = 0.08
_INNER = np.mgrid[-0.6:0.6:7j, -0.6:0.6:7j].reshape(2, -1) * [[1], [0.9]] + [[0.01], [0.02]]
"""Where the object's colours are taken, in shares of its outline's extent."""
_CHANNEL_SCALES = np.sqrt(np.float32([[1], [CHROMA_WEIGHT], [CHROMA_WEIGHT]]))


def fit_outline(verifier: Verifier, template: int, warp: Floats, outline: Floats) -> Floats:
    """The (3, 3) warp after it has followed the outline in the template's `Grids.free` motions.

    `outline` is (n, 2): the corners of the face, clockwise and in unit coordinates.
    """
    free = verifier.grids.free[template]
    free = free[:, free.any(axis=0)]
    points, normals = _normals(outline)
    lines = points[:, None] + _OFFSETS_UNITS[:, None] * normals[:, None]
    places = np.hstack([lines.reshape(-1, 2).T, _INNER * abs(points).max(0)[:, None]])
    slopes = np.einsum("ni,nij->nj", normals, point_motions(points)) @ free
    for _ in range(_ROUNDS):
        seen = verifier.sample(warp, _OFFSETS_UNITS[1] - _OFFSETS_UNITS[0], places)
        offsets, confidences = _boundaries(seen, len(points))
        weights, damping = confidences, 0.05 * free.T @ free / (free**2).sum(0).mean()
        for _ in range(_REWEIGHTINGS):
            normal = (slopes.T * weights) @ slopes + damping * (slopes**2).mean()
            step = np.linalg.solve(normal, (slopes.T * weights) @ offsets)
            weights = confidences / (1 + ((offsets - slopes @ step) / _OUTLIER_UNITS) ** 2)
        warp = warp @ (np.eye(3) + np.append(free @ step, 0).reshape(3, 3))
    return warp / warp[2, 2]


def _normals(outline: Floats) -> tuple[Floats, Floats]:
    """Points (n, 2) at even steps along a clockwise outline, and the outward directions there."""
    corners = np.append(outline, outline[:1], axis=0) @ (1, 1j)
    lengths = np.append(0, abs(np.diff(corners)).cumsum())
    points = np.interp((np.arange(_NORMALS) + 0.5) * lengths[-1] / _NORMALS, lengths, corners)
    along = np.roll(points, -1) - np.roll(points, 1)
    return points.view(float).reshape(-1, 2), (-1j * along / abs(along)).view(float).reshape(-1, 2)


def _boundaries(seen: Floats, count: int) -> tuple[Floats, Floats]:
    """Where the object ends on each of `count` normals, and how clearly, from 0 to 1.

    `seen` is (4, n): the samples along the normals, and then those at `_INNER`.
    """
    length = len(_OFFSETS_UNITS)
    colours, palette = np.split(seen[:3] * _CHANNEL_SCALES, [count * length], axis=1)
    squares = (colours**2).sum(0) + ((palette**2).sum(0) - 2 * colours.T @ palette).min(1)
    tolerance = (_SAME_COLOUR * (palette[0].mean() + DARK)) ** 2
    votes = ((tolerance - squares) / (tolerance + squares)).reshape(count, length)
    votes *= seen[3, : count * length].reshape(count, length)
    inside = votes.cumsum(1)
    ends, each = inside.argmax(1), np.arange(count)
    clearness = np.minimum(inside[each, ends], inside[each, ends] - inside[:, -1])
    offsets = _OFFSETS_UNITS[ends] + (_OFFSETS_UNITS[1] - _OFFSETS_UNITS[0]) / 2
    return offsets, np.clip(clearness / 3, 0, 1)
