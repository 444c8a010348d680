"""Finding the four straight sides of a face, and moving clicked corners onto them.

Points count pixels' edges, as boxes do. A line is (nx, ny, c), with nx x + ny y + c = 0.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Floats, Image, Ints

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

# The support of an edge.
_NOISE = 2.0
"""A step of colour that a camera's noise gives, in 8-bit Lab over two pixels."""
_ALONG_WEIGHT = 6.0
"""An edge that crosses the line at 22° supports it by half."""
_BESIDE_PX = 2.5
_CHANCE_SUPPORT = 0.45
"""Between what lines through clutter get, about 0.15, and a real side's 0.7."""
_OVERRUN_PX, _OVERRUN_COST = 12, 1.0
"""A face's sides end at its corners. The room's lines run on, which is looked for this far."""
_OFF_CENTRE_COST = 900.0
"""In pixels of full support, for the squared offset as a share of the box."""
_CONVERGENCE_COST = 300.0
"""Likewise for the squared sine between opposite sides, which a line of the room seldom fits."""

# Snapping.
_SNAP_SHARE, _MIN_SNAP_PX = 0.025, 3.0
"""How far a click may be off: a share of the face's diagonal."""
_SNAP_SAMPLES, _SNAP_STEP_PX = 48, 0.25
_MIN_SNAP_SUPPORT = 0.35
_SNAP_SIDE_PX = 480
"""A larger face is shrunk first, since its edges are then blurred over many pixels."""


class Quadrilateral(NamedTuple):
    """(4, 2) corners, clockwise, and the share of each side that is an edge in the image."""

    corners_px: Floats
    supports: Floats


def find_quadrilateral(image: Image, box: Box, least_span: float) -> Quadrilateral | None:
    """The convex quadrilateral in the middle of `box` that has the most edge along its sides.

    Args:
        least_span: The share of the box's width and height that it must cover.
    """
    scale = _SIDE_PX / max(box.width, box.height)
    colours, origin_px, scales = _lab_cut(image, box.enlarged(_REACH + 0.1), scale)
    x0, y0, x1, y1 = ((np.reshape(box, (2, 2)) - origin_px) * scales).ravel().tolist()
    inner = Box(x0, y0, x1, y1)
    gradients = _gradients(colours)
    lines = _strong_lines(gradients)
    if len(lines) < 4:
        return None
    directions = np.column_stack([-lines[:, 1], lines[:, 0]])
    reach = int(np.hypot(*colours.shape[:2])) + _OVERRUN_PX
    steps = np.arange(-reach, reach, dtype=np.float32)
    points = (-lines[:, :2] * lines[:, 2:])[:, None] + steps[:, None] * directions[:, None]
    sums = np.cumsum(_edge_support(gradients, points, lines[:, None, :2]), axis=1)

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

    ends = [(each * directions[sides]).sum(axis=2) for each in (corners, np.roll(corners, -1, 1))]
    start, end = (np.rint(each).astype(int) + reach for each in np.sort(ends, axis=0))
    support = sums[sides, end] - sums[sides, start]
    overrun = sums[sides, end + _OVERRUN_PX - 1] - sums[sides, start - _OVERRUN_PX] - support
    merits = (support - _CHANCE_SUPPORT * (end - start) - _OVERRUN_COST * overrun).sum(axis=1)
    merits -= _OFF_CENTRE_COST * (((middles - inner.centre) / size) ** 2).sum(axis=1)
    cosines = (directions[sides[:, :2]] * directions[sides[:, 2:]]).sum(axis=2)
    merits -= _CONVERGENCE_COST * (1 - cosines**2).sum(axis=1)
    best = int(merits.argmax())
    supports = support[best] / np.maximum(end - start, 1)[best]
    return Quadrilateral(clockwise(corners[best] / scales + origin_px), supports)


def snap_corners(image: Image, corners_px: Floats) -> Floats:
    """(4, 2): where the edges nearest to the sides meet. A side without an edge stays as it is."""
    around = Box(*corners_px.min(axis=0), *corners_px.max(axis=0))
    scale = min(_SNAP_SIDE_PX / max(around.width, around.height), 1.0)
    colours, origin_px, scales = _lab_cut(image, around.enlarged(1.5), scale)
    gradients, corners = _gradients(colours), (corners_px - origin_px) * scales
    reach_px = max(_SNAP_SHARE * scale * np.hypot(around.width, around.height), _MIN_SNAP_PX)
    pairs = zip(corners, np.roll(corners, -1, axis=0), strict=True)
    lines = np.array([_snap_side(gradients, start, end, reach_px) for start, end in pairs])
    meetings = np.cross(np.roll(lines, 1, axis=0), lines)
    return meetings[:, :2] / meetings[:, 2:] / scales + origin_px


def clockwise(corners_px: Floats) -> Floats:
    """A convex polygon's corners in order, from the one that is most nearly the top left."""
    x, y = (corners_px - corners_px.mean(axis=0)).T
    ordered = corners_px[np.argsort(np.arctan2(y, x))]
    return np.roll(ordered, -int(ordered.sum(axis=1).argmin()), axis=0)


def _lab_cut(image: Image, area: Box, scale: float) -> tuple[Floats, Floats, Floats]:
    """The scaled part of `area` that the image has, its origin, and its exact scale in x and y."""
    x0, y0, x1, y1 = map(round, area.intersection(Box(0, 0, *image.shape[1::-1])))
    size = max(round((x1 - x0) * scale), 1), max(round((y1 - y0) * scale), 1)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    cut = cv2.resize(image[y0:y1, x0:x1], size, interpolation=method)
    colours = cv2.cvtColor(cut if cut.ndim == 3 else cv2.merge([cut] * 3), cv2.COLOR_BGR2Lab)
    return colours.astype(np.float32), np.array([x0, y0]), np.divide(size, (x1 - x0, y1 - y0))


def _gradients(colours: Floats) -> Floats:
    """(rows, columns, 3): xx, xy and yy of the colour structure tensor (Di Zenzo, 1986)."""
    dx, dy = (cv2.Scharr(colours, -1, *order, scale=1 / 16) for order in ((1, 0), (0, 1)))
    return cv2.merge([cv2.transform(each, np.ones((1, 3))) for each in (dx * dx, dx * dy, dy * dy)])


def _squared_steps(gradients: Floats, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """The squared change of colour across and along lines, at points (n, m, 2) on them."""
    tensors = cv2.remap(gradients, (points - 0.5).astype(np.float32), None, cv2.INTER_LINEAR)
    (xx, xy, yy), (x, y) = np.moveaxis(tensors, -1, 0), np.moveaxis(normals, -1, 0)
    across = xx * x**2 + 2 * xy * x * y + yy * y**2
    return across, xx + yy - across


def _edge_support(gradients: Floats, points: Floats, normals: Floats) -> Floats:
    """(n, m) from 0 to 1: high where colour steps across the line, and not along or beside it."""
    across, along = _squared_steps(gradients, points, normals)
    left, right = (
        _squared_steps(gradients, points + offset * normals, normals)[0]
        for offset in (-_BESIDE_PX, _BESIDE_PX)
    )
    return across / (across + _ALONG_WEIGHT * along + (left + right) / 2 + _NOISE**2)


def _strong_lines(gradients: Floats) -> Floats:
    """(n, 3): the peaks of a Hough transform in which a faint edge counts like a strong one."""
    xx, xy, yy = cv2.split(gradients)
    energy = xx + yy
    weights = energy / (energy + cv2.blur(energy, (5, 5)) + _NOISE**2)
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
    angle, offset = np.argwhere(is_peak)[np.argsort(-votes[is_peak])[:_MOST_LINES]].T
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


def _snap_side(gradients: Floats, start: Floats, end: Floats, reach_px: float) -> Floats:
    """The line of the edge near a side, tried with each end moved by up to `reach_px`."""
    normal = np.array([start[1] - end[1], end[0] - start[0]]) / np.hypot(*(end - start))
    shares = np.linspace(0.08, 0.92, _SNAP_SAMPLES)  # Real corners are rounded or worn.
    offsets = np.arange(-reach_px, reach_px + _SNAP_STEP_PX / 2, _SNAP_STEP_PX)
    points = start + shares[:, None] * (end - start) + offsets[:, None, None] * normal
    firsts, lasts = np.indices((len(offsets), len(offsets))).reshape(2, -1)
    paths = np.rint(firsts[:, None] + shares * (lasts - firsts)[:, None]).astype(int)
    samples = np.arange(_SNAP_SAMPLES)
    support = _edge_support(gradients, points, normal)
    supports = support[paths, samples].mean(axis=1)
    if supports.max() >= _MIN_SNAP_SUPPORT:
        # Of an edge and a printed border beside it, the one nearer to the clicks is meant.
        moves = (offsets[firsts] ** 2 + offsets[lasts] ** 2) / reach_px**2
        path = paths[(supports * (1 - moves / 4)).argmax()]
        # Support is flat across an edge, so the line is fitted to the centroids of the steps.
        near = abs(offsets[:, None] - offsets[path]) <= _BESIDE_PX - 0.5
        steps = near * _squared_steps(gradients, points, normal)[0] + 1e-9
        centroids = offsets @ steps / steps.sum(axis=0)
        slope, first = np.polyfit(shares, centroids, 1, w=support[path, samples])
        start, end = start + first * normal, end + (first + slope) * normal
    return np.cross([*start, 1], [*end, 1])
