"""How well a line follows an edge of colour, and snapping clicked corners to such edges.

Points count pixels' edges, as boxes do.
"""

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Floats, Image

NOISE = 2.0
"""A step of colour that a camera's noise gives, in 8-bit Lab over two pixels."""
_ALONG_WEIGHT = 6.0
"""An edge that crosses the line at 22° supports it by half."""
_BESIDE_PX = 2.5
"""An edge is a ridge of contrast, which has died down this far to either side."""

_SNAP_SHARE, _MIN_SNAP_PX = 0.025, 3.0
"""How far a click may be off: a share of the face's diagonal."""
_SNAP_SAMPLES, _SNAP_STEP_PX = 48, 0.25
_MIN_SNAP_SUPPORT = 0.35
_SNAP_MOVE_COST = 2.0
"""Keeps a side on a carton's faint crease, beside which its strong outline runs."""
_SNAP_SIDE_PX = 480
"""A larger face is shrunk first, since its edges are then blurred over many pixels."""


def lab_cut(image: Image, area: Box, scale: float) -> tuple[Floats, Floats, Floats]:
    """The scaled part of `area` that the image has, its origin, and its exact scale in x and y."""
    x0, y0, x1, y1 = map(round, area.intersection(Box(0, 0, *image.shape[1::-1])))
    size = max(round((x1 - x0) * scale), 1), max(round((y1 - y0) * scale), 1)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    cut = cv2.resize(image[y0:y1, x0:x1], size, interpolation=method)
    colours = cv2.cvtColor(cut if cut.ndim == 3 else cv2.merge([cut] * 3), cv2.COLOR_BGR2Lab)
    return colours.astype(np.float32), np.array([x0, y0]), np.divide(size, (x1 - x0, y1 - y0))


def structure_tensors(colours: Floats) -> Floats:
    """(rows, columns, 3): xx, xy and yy of the colour structure tensor (Di Zenzo, 1986)."""
    dx, dy = (cv2.Scharr(colours, -1, *order, scale=1 / 16) for order in ((1, 0), (0, 1)))
    return cv2.merge([cv2.transform(each, np.ones((1, 3))) for each in (dx * dx, dx * dy, dy * dy)])


def _squared_steps(tensors: Floats, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """The squared change of colour across and along lines, at points (n, m, 2) on them."""
    sampled = cv2.remap(tensors, (points - 0.5).astype(np.float32), None, cv2.INTER_LINEAR)
    (xx, xy, yy), (x, y) = np.moveaxis(sampled, -1, 0), np.moveaxis(normals, -1, 0)
    across = xx * x**2 + 2 * xy * x * y + yy * y**2
    return across, xx + yy - across


def edge_support(tensors: Floats, points: Floats, normals: Floats) -> Floats:
    """(n, m) from 0 to 1: high where colour steps across the line, and not along or beside it."""
    across, along = _squared_steps(tensors, points, normals)
    left, right = (
        _squared_steps(tensors, points + offset * normals, normals)[0]
        for offset in (-_BESIDE_PX, _BESIDE_PX)
    )
    return across / (across + _ALONG_WEIGHT * along + (left + right) / 2 + NOISE**2)


def snap_corners(image: Image, corners_px: Floats) -> Floats:
    """(4, 2): where the edges nearest to the sides meet. A side without an edge stays as it is."""
    around = Box(*corners_px.min(axis=0), *corners_px.max(axis=0))
    scale = min(_SNAP_SIDE_PX / max(around.width, around.height), 1.0)
    colours, origin_px, scales = lab_cut(image, around.enlarged(1.5), scale)
    tensors, corners = structure_tensors(colours), (corners_px - origin_px) * scales
    reach_px = max(_SNAP_SHARE * scale * np.hypot(around.width, around.height), _MIN_SNAP_PX)
    pairs = zip(corners, np.roll(corners, -1, axis=0), strict=True)
    lines = np.array([_snap_side(tensors, start, end, reach_px) for start, end in pairs])
    meetings = np.cross(np.roll(lines, 1, axis=0), lines)
    return meetings[:, :2] / meetings[:, 2:] / scales + origin_px


def _snap_side(tensors: Floats, start: Floats, end: Floats, reach_px: float) -> Floats:
    """The line of the edge near a side, tried with each end moved by up to `reach_px`."""
    normal = np.array([start[1] - end[1], end[0] - start[0]]) / np.hypot(*(end - start))
    shares = np.linspace(0.08, 0.92, _SNAP_SAMPLES)  # Real corners are rounded or worn.
    offsets = np.arange(-reach_px, reach_px + _SNAP_STEP_PX / 2, _SNAP_STEP_PX)
    points = start + shares[:, None] * (end - start) + offsets[:, None, None] * normal
    firsts, lasts = np.indices((len(offsets), len(offsets))).reshape(2, -1)
    paths = np.rint(firsts[:, None] + shares * (lasts - firsts)[:, None]).astype(int)
    samples = np.arange(_SNAP_SAMPLES)
    support = edge_support(tensors, points, normal)
    supports = support[paths, samples].mean(axis=1)
    if supports.max() >= _MIN_SNAP_SUPPORT:
        # Of an edge and a printed border beside it, the one nearer to the clicks is meant.
        moves = (offsets[firsts] ** 2 + offsets[lasts] ** 2) / reach_px**2
        path = paths[(supports * np.exp(-_SNAP_MOVE_COST * moves)).argmax()]
        # Support is flat across an edge, so the line is fitted to the centroids of the steps.
        near = abs(offsets[:, None] - offsets[path]) <= _BESIDE_PX - 0.5
        steps = near * _squared_steps(tensors, points, normal)[0] + 1e-9
        centroids = offsets @ steps / steps.sum(axis=0)
        slope, first = np.polyfit(shares, centroids, 1, w=support[path, samples])
        start, end = start + first * normal, end + (first + slope) * normal
    return np.cross([*start, 1], [*end, 1])
