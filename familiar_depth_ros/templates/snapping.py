"""Moving clicked corners to where a face's edges meet."""

import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Floats, Image
from .edges import BESIDE_PX, edge_support, lab_cut, squared_steps, structure_tensors

_SNAP_SHARE, _MIN_SNAP_PX = 0.025, 3.0
"""How far a click may be off: a share of the face's diagonal."""
_SNAP_SAMPLES, _SNAP_STEP_PX = 48, 0.25
_MIN_SNAP_SUPPORT = 0.35
_SNAP_MOVE_COST = 2.0
"""Keeps a side on a carton's faint crease, beside which its strong outline runs."""
_SNAP_SIDE_PX = 480
"""A larger face is shrunk first, since its edges are then blurred over many pixels."""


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
        near = abs(offsets[:, None] - offsets[path]) <= BESIDE_PX - 0.5
        steps = near * squared_steps(tensors, points, normal)[0] + 1e-9
        centroids = offsets @ steps / steps.sum(axis=0)
        slope, first = np.polyfit(shares, centroids, 1, w=support[path, samples])
        start, end = start + first * normal, end + (first + slope) * normal
    return np.cross([*start, 1], [*end, 1])
