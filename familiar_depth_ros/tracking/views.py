"""What the boxes and the pixels of a frame say of its tracks, in rays and so free of the lens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.camera import Camera
from ..support.arrays import Flags, Floats
from .kalman import UNMEASURED
from .track import Track

_USUAL_FOCAL_PX = 1000.0
"""Without a calibration. It cancels in the closing rate."""
_EDGE_PX = 3.0
_MIN_CORRELATION = 0.5
_GROWTH_FLOOR_SD = 0.0005
_RELIEF_SHARE = 0.35
"""The most by which an object's own relief makes its width and its height grow differently."""
_TILT_SHARE = 1.0
_CENTRAL_RAY = 0.02
"""Nearer to the optical axis than this, neither side is the better one."""
# The middles of a box's left, top, right and bottom side, as indices into (x0, y0, x1, y1, x, y).
_SIDES = np.array([(0, 5), (4, 1), (2, 5), (4, 3)])


class Views(NamedTuple):
    """Of n tracks.

    Attributes:
        rays: (n, 2): x/z and y/z of each box's middle.
        sizes: (n,): the mean of its width and height, in the same unit.
        heights: (n,): likewise.
        cut: (n,): whether it ends at the top or the bottom of the image.
        rates: (n,): v_z / p_z in 1/s, from the growth of the pixels.
        rate_variances: (n,).
        has_pixels: Whether the frame came with an image.
    """

    rays: Floats
    sizes: Floats
    heights: Floats
    cut: Flags
    rates: Floats
    rate_variances: Floats
    has_pixels: bool

    def whole(self, kinds: Sequence[tuple[str, str]]) -> Flags:
        """(n,): False where the depth rests on the height alone, and that is cut."""
        return ~(self.cut & [unit == "box" for unit, _ in kinds])


def view(
    tracks: Sequence[Track],
    boxes: Floats,
    camera: Camera | None,
    height_px: float,
    has_pixels: bool,
) -> Views:
    """From the detections' (n, 4) boxes, and the tracks as `Tracker.predict` left them.

    As the camera advances, a point at depth z moves outwards in proportion to 1/z. Along that
    direction, an object's nearer and further parts stretch it by more or less than its approach
    does, so its growth is taken across it: from the width of the car ahead, and from the height of
    one at the side. A width also changes when its object turns, so the height bounds the result.
    """
    stacked = np.array([[t.seen.box for t in tracks], [t.box for t in tracks], boxes], float)
    points = np.concatenate([stacked, (stacked[..., :2] + stacked[..., 2:]) / 2], 2)[..., _SIDES]
    sides = points / _USUAL_FOCAL_PX
    if camera:
        rays = camera.rays(points)
        sides = np.where(np.isfinite(rays).all((0, 2, 3), keepdims=True), rays, sides)
    extents = np.maximum(sides[:, :, (2, 3), (0, 1)] - sides[:, :, (0, 1), (0, 1)], 1e-9)
    centres = sides[2].mean(1)

    widening, growth = np.log(extents[1] / extents[0]).T
    # A single object may be tilted about any axis, and then neither side tells its distance.
    tilting = _TILT_SHARE * (widening - growth) * [bool(track.fits) for track in tracks]
    if camera:
        width_share = centres[:, 1] ** 2 / ((centres**2).sum(1) + _CENTRAL_RAY**2)
        limit = _RELIEF_SHARE * abs(growth)
        growth = growth + np.minimum(np.maximum(width_share * (widening - growth), -limit), limit)
    correlations, sds, durations_s = np.array(
        [(track.correlation, track.growth_sd, track.unseen_s) for track in tracks]
    ).T
    measured = (correlations > _MIN_CORRELATION) & (durations_s > 0) & np.isfinite(sds)
    durations_s = np.where(measured, durations_s, 1.0)
    variances = (sds**2 + tilting**2 + _GROWTH_FLOOR_SD**2) / durations_s**2
    return Views(
        centres,
        extents[2].mean(1),
        extents[2, :, 1],
        (boxes[:, 1] < _EDGE_PX) | (boxes[:, 3] > height_px - _EDGE_PX),
        np.where(measured, -np.expm1(growth) / durations_s, 0.0),
        np.where(measured, np.minimum(variances, UNMEASURED), UNMEASURED),
        has_pixels,
    )
