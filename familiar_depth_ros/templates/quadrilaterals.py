"""Finding the four straight sides of a face.

Points count pixels' edges, as boxes do. A line is (nx, ny, c), with nx x + ny y + c = 0.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Floats, Image, Ints
from .edges import NOISE, edge_support, lab_cut, structure_tensors

# The search.
_SIDE_PX = 128
"""The box is scaled to this, at which a line that is off by half a degree still finds its edge."""
_REACH = 1.12
"""A box that is meant to be tight may cut this much off the face."""
_ANGLES, _VOTED_ANGLES = 180, np.arange(-5, 6)
_MOST_LINES = 72
_PARALLEL_COSINE = np.cos(np.radians(28))
"""Opposite sides converge by no more, even on a near face at a steep slant."""
_CORNER_COSINE = np.cos(np.radians(50))

# The merit of a shape.
_CHANCE_SUPPORT = 0.45
"""Between what lines through clutter get, about 0.15, and a real side's 0.7."""
_OVERRUN_PX, _OVERRUN_COST = 12, 1.0
"""A face's sides end at its corners. The room's lines run on, which is looked for this far."""
_OFF_CENTRE_COST = 900.0
"""In pixels of full support, for the squared offset as a share of the box."""
_CONVERGENCE_COST = 300.0
"""Likewise for the squared sine between opposite sides, which a line of the room seldom fits."""


class Quadrilateral(NamedTuple):
    """(4, 2) corners, clockwise, and the share of each side that is an edge in the image."""

    corners_px: Floats
    supports: Floats


def find_quadrilateral(
    image: Image, box: Box, least_span: float, most_lines: int = _MOST_LINES
) -> Quadrilateral | None:
    """The convex quadrilateral in the middle of `box` that has the most edge along its sides.

    Args:
        least_span: The share of the box's width and height that it must cover.
        most_lines: How many of the longest lines are tried. The work grows with its fourth power.
    """
    scale = _SIDE_PX / max(box.width, box.height)
    colours, origin_px, scales = lab_cut(image, box.enlarged(_REACH + 0.1), scale)
    x0, y0, x1, y1 = ((np.reshape(box, (2, 2)) - origin_px) * scales).ravel().tolist()
    inner = Box(x0, y0, x1, y1)
    tensors = structure_tensors(colours)
    lines = _strong_lines(tensors)[:most_lines]
    if len(lines) < 4:
        return None
    directions = np.column_stack([-lines[:, 1], lines[:, 0]])
    # Each line is sampled to either side of its nearest point to the cut's middle.
    middle = np.array(colours.shape[1::-1]) / 2
    feet = middle - (lines @ (*middle, 1))[:, None] * lines[:, :2]
    reach = int(_REACH * np.hypot(*middle)) + _OVERRUN_PX + 2
    points = feet[:, None] + np.arange(-reach, reach)[:, None] * directions[:, None]
    sums = np.cumsum(edge_support(tensors, points, lines[:, None, :2]), axis=1)

    meetings = np.cross(lines[:, None], lines)
    with np.errstate(all="ignore"):
        crossings = meetings[..., :2] / meetings[..., 2:]
    sides = _candidates(lines, crossings, inner.enlarged(_REACH))
    corners = crossings[sides, np.roll(sides, 1, axis=1)]
    low, high, size = corners.min(axis=1), corners.max(axis=1), (inner.width, inner.height)
    fits = ((high - low) / size >= least_span).all(axis=1) & _is_convex(corners)
    if not fits.any():
        return None
    sides, corners, middles = sides[fits], corners[fits], (low + high)[fits] / 2

    pairs = np.array([corners, np.roll(corners, -1, axis=1)]) - middle
    ends = np.sort((pairs * directions[sides]).sum(axis=3), axis=0)
    start, end = np.rint(ends + reach).astype(int).clip(_OVERRUN_PX, 2 * reach - _OVERRUN_PX)
    support = sums[sides, end] - sums[sides, start]
    overrun = sums[sides, end + _OVERRUN_PX - 1] - sums[sides, start - _OVERRUN_PX] - support
    merits = (support - _CHANCE_SUPPORT * (end - start) - _OVERRUN_COST * overrun).sum(axis=1)
    merits -= _OFF_CENTRE_COST * (((middles - inner.centre) / size) ** 2).sum(axis=1)
    cosines = (directions[sides[:, :2]] * directions[sides[:, 2:]]).sum(axis=2)
    merits -= _CONVERGENCE_COST * (1 - cosines**2).sum(axis=1)
    best = int(merits.argmax())
    supports = support[best] / np.maximum(end - start, 1)[best]
    return Quadrilateral(_clockwise(corners[best] / scales + origin_px), supports)


def _clockwise(corners_px: Floats) -> Floats:
    """A convex polygon's corners in order, from the one that is most nearly the top left."""
    x, y = (corners_px - corners_px.mean(axis=0)).T
    ordered = corners_px[np.argsort(np.arctan2(y, x))]
    return np.roll(ordered, -int(ordered.sum(axis=1).argmin()), axis=0)


def _strong_lines(tensors: Floats) -> Floats:
    """(n, 3): the peaks of a Hough transform in which a faint edge counts like a strong one."""
    xx, xy, yy = cv2.split(tensors)
    energy = xx + yy
    weights = energy / (energy + cv2.blur(energy, (5, 5)) + NOISE**2)
    rows, columns = np.nonzero(weights > 0.4)
    angles = np.arctan2(2 * xy, xx - yy)[rows, columns] / 2
    bins = (np.rint(angles * _ANGLES / np.pi).astype(int)[:, None] + _VOTED_ANGLES) % _ANGLES
    turns = np.arange(_ANGLES) * np.pi / _ANGLES
    cos, sin, middle = np.cos(turns), np.sin(turns), np.array(energy.shape[::-1]) / 2
    x, y = columns[:, None] + 0.5 - middle[0], rows[:, None] + 0.5 - middle[1]
    half_pixels = 2 * int(np.hypot(*middle)) + 4
    offsets = np.rint(2 * (x * cos[bins] + y * sin[bins])).astype(int) + half_pixels
    width = 2 * half_pixels + 1
    votes = np.bincount(
        (bins * width + offsets).ravel(),
        np.repeat(weights[rows, columns], len(_VOTED_ANGLES)),
        _ANGLES * width,
    ).reshape(_ANGLES, width)
    votes = cv2.GaussianBlur(votes.astype(np.float32), (7, 1), 1.2)
    # Half a turn on, a line is the same with its offset negated.
    wrapped = np.vstack([votes[-3:, ::-1], votes, votes[:3, ::-1]])
    is_peak = (votes == cv2.dilate(wrapped, np.ones((7, 7), np.uint8))[3:-3]) & (votes > 0)
    angle, offset = np.argwhere(is_peak)[np.argsort(-votes[is_peak])].T
    normals = np.column_stack([cos[angle], sin[angle]])
    return np.column_stack([normals, (half_pixels - offset) / 2 - normals @ middle])


def _candidates(lines: Floats, crossings: Floats, area: Box) -> Ints:
    """(n, 4): lines in turn round a shape with two pairs of opposite sides, all inside `area`."""
    cosines = abs(lines[:, :2] @ lines[:, :2].T)
    inside = ((crossings >= area[:2]) & (crossings <= area[2:])).all(axis=2)
    meets = inside & (cosines < _CORNER_COSINE)
    # Opposite sides have the box's middle between them.
    offsets = lines @ (*area.centre, 1)
    opposed = np.outer(offsets, offsets) * (lines[:, :2] @ lines[:, :2].T) < 0
    a, c = np.nonzero(np.triu(opposed & (cosines > _PARALLEL_COSINE)))
    meets_both = meets[a] & meets[c]
    first, second = np.nonzero(np.triu(meets_both[:, a] & meets_both[:, c]))
    return np.column_stack([a[first], a[second], c[first], c[second]])


def _is_convex(corners: Floats) -> Floats:
    sides = np.roll(corners, -1, axis=1) - corners
    following = np.roll(sides, -1, axis=1)
    turns = sides[..., 0] * following[..., 1] - sides[..., 1] * following[..., 0]
    return abs(np.sign(turns).sum(axis=1)) == 4
