"""What the boxes and the pixels of a frame say of its tracks, in rays and so free of the lens."""

from collections.abc import Sequence
from math import expm1, inf, isfinite, log, nan

import numpy as np

from ..geometry.camera import Camera
from ..support.arrays import Floats
from .readings import View
from .track import Track

_USUAL_FOCAL_PX = 1000.0
"""Without a calibration. It cancels in the closing rate."""
_EDGE_PX = 3.0
_BLUR_SD_PX = 0.12
"""Of a patch's height. A change of sharpness moves its edges, unseen in the residuals."""
_RELIEF_SHARE = 0.35
"""The most by which an object's own relief makes its width and its height grow differently."""
_FULL_MISMATCH, _DOUBTFUL_SPEED_MPS = 0.07, 50.0
"""In correlation, and in closing speed: with both, a growth is as often wrong as right."""
_CENTRAL_RAY = 0.02
"""Nearer to the optical axis than this, neither side is the better one."""
_LEAST_EXTENT = 1e-9
_SIDES = np.array([(0, 5), (4, 1), (2, 5), (4, 3)])
"""The middles of a box's left, top, right and bottom side, as indices into its edges and middle."""


def view(
    tracks: Sequence[Track],
    boxes: Floats,
    camera: Camera | None,
    height_px: float,
    has_pixels: bool,
) -> list[View]:
    """From the detections' (n, 4) boxes, and their tracks as `Tracker.predict` left them."""
    stacked = np.array([[t.seen.box for t in tracks], [t.box for t in tracks], boxes.tolist()])
    points = np.concatenate([stacked, (stacked[..., :2] + stacked[..., 2:]) / 2], 2)[..., _SIDES]
    sides = points / _USUAL_FOCAL_PX
    if camera:
        rays = camera.rays(points)
        sides = np.where(np.isfinite(rays).all((0, 2, 3), keepdims=True), rays, sides)
    extents = np.maximum(sides[:, :, (2, 3), (0, 1)] - sides[:, :, (0, 1), (0, 1)], _LEAST_EXTENT)
    rows = np.hstack([sides[2].sum(1) / 4, extents[2], extents[1] / extents[0], boxes[:, 1::2]])
    return [
        View(
            x,
            y,
            width,
            height,
            top < _EDGE_PX or bottom > height_px - _EDGE_PX,
            *_closing_rate(track, log(wider), log(higher), (x, y) if camera else (0.0, 0.0)),
            has_pixels,
        )
        for track, (x, y, width, height, wider, higher, top, bottom) in zip(
            tracks, rows.tolist(), strict=True
        )
    ]


def _closing_rate(
    track: Track, widening: float, growth: float, ray: tuple[float, float]
) -> tuple[float, float]:
    """v_z / z and its variance, from the log changes of its pixels' width and height.

    As the camera advances, a point at depth z moves outwards in proportion to 1/z. Along that
    direction, an object's nearer and further parts stretch it by more or less than its approach
    does, so its growth is taken across it: from the width of the car ahead, and from the height of
    one at the side. A width also changes when its object turns, so the height bounds the result.
    """
    if not (isfinite(track.growth_sd) and track.unseen_s > 0):
        return nan, inf
    stretch, (x, y) = widening - growth, ray
    limit = _RELIEF_SHARE * abs(growth)
    growth += min(max(stretch * y * y / (x * x + y * y + _CENTRAL_RAY**2), -limit), limit)
    if track.is_rigid:  # It may be tilted about any axis, and then neither side tells its distance.
        variance = max(abs(stretch) - limit, 0.0) ** 2
    else:
        variance = (growth * _spurious_share(track, growth)) ** 2
    variance += track.growth_sd**2 + (_BLUR_SD_PX / track.seen.box.height) ** 2
    return -expm1(growth) / track.unseen_s, variance / track.unseen_s**2


def _spurious_share(track: Track, growth: float) -> float:
    """The relative error of a growth that may come from two motions within one box.

    A car that passes behind another seems to swell. That shows in a poor correlation, which a
    truly fast car has too, together with a speed that no car has.
    """
    speed_mps = abs(growth) / track.unseen_s * track.seen.depth_m
    mismatch = min((1 - track.correlation) / _FULL_MISMATCH, 1.0)
    return mismatch * (speed_mps / _DOUBTFUL_SPEED_MPS) ** 2 if isfinite(speed_mps) else 0.0
