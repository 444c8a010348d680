"""By how much objects' pixels have grown, which tells their approach without their size.

The growth from one frame to the next is lost in noise at a high frame rate, so it is measured
against a keyframe. Sizes are compared as rays, after the camera's rotation, so neither the lens,
nor a zoom that the calibration states, nor a turn of the camera is taken for growth.
"""

from collections.abc import Sequence
from math import inf, isfinite

import numpy as np

from ..detection import Detection
from ..support.arrays import Floats
from ..support.compiled import inlined, kernel
from .camera_motion import Viewpoint, side_rays
from .measurements import BOX_JITTER, Growth
from .motion_filter import UNKNOWN_VARIANCE
from .track import KeyPatch, Track

_KEYFRAME_S, _KEYFRAME_CORRELATION, _KEYFRAME_GROWTH = 0.25, 0.95, 0.1
"""A keyframe is replaced once it is so old, so unlike the object, or so much smaller or larger."""
_BLUR_SD_PX = 0.085
"""Of a patch's height. A change of sharpness moves its edges, unseen in the residuals."""
_RELIEF_SHARE = 0.35
"""The most by which an object's own relief makes its width and its height grow differently."""
_CENTRAL_RAY = 0.02
"""Nearer to the optical axis than this, neither side is the better one."""


def measure_growths(
    tracks: Sequence[Track],
    found: Sequence[Detection],
    sides: Floats,
    patches: Floats,
    now: Viewpoint,
) -> list[Growth]:
    """Each track's growth, after `Tracker.predict`. Keyframes that are due are replaced.

    Args:
        sides, patches: Of the tracks' detections, which become the new keyframes.
    """
    matched, changes = {key: key.match for t in tracks if (key := t.keyframe) and key.match}, {}
    if matched:
        rays = side_rays(np.array([match.box for match in matched.values()]), now.camera)
        rows = _compare(np.array([key.sides for key in matched]) @ now.rotation, rays).tolist()
        changes = dict(zip(matched, rows, strict=True))
    growths = []
    for index, (track, each) in enumerate(zip(tracks, found, strict=True)):
        key, blur = track.keyframe, (_BLUR_SD_PX / float(each.box.height)) ** 2
        change, variance, correlation = 0.0, inf, 0.0
        if key and key.match and isfinite(sum(changes[key]) + key.match.growth_sd):
            (change, bias), (_, correlation, sd) = changes[key], key.match
            # A rigid object may be tilted about any axis, and then neither side tells its distance.
            variance = sd**2 + track.is_rigid * bias**2
            # An alignment that is no surer than a detector's box may have latched on to anything,
            # such as the edge from behind which a far car emerges.
            variance += (change * (sd / BOX_JITTER) ** 2) ** 2
        total = change + (key.log_growth if key else 0.0)
        if (
            key
            and now.time_s - key.time_s < _KEYFRAME_S
            and correlation > _KEYFRAME_CORRELATION
            and abs(change) < _KEYFRAME_GROWTH
        ):
            growths.append(Growth(total, blur + variance, 0.0))
        else:  # This frame's error stays in all later totals.
            track.keyframe = KeyPatch(patches[index], sides[index], now.time_s, total, each.box)
            growths.append(Growth(total, blur, min(variance, UNKNOWN_VARIANCE)))
    return growths


@kernel
def _compare(points: Floats, rays: Floats) -> Floats:
    """(n, 2): the log growths and their biases, or NaN behind the camera.

    Args:
        points: (n, 4, 3): the middles of the keyframes' sides, after the camera's rotation.
        rays: (n, 4, 2): through the middles of their sides in the newest frame.
    """
    results, logs = np.empty((len(rays), 2)), np.empty(2)
    for k in range(len(rays)):
        x = y = 0.0
        for side in range(2):
            a, b, c, d = points[k, side], points[k, side + 2], rays[k, side], rays[k, side + 2]
            then = np.hypot(b[0] / b[2] - a[0] / a[2], b[1] / b[2] - a[1] / a[2])
            length = np.hypot(d[0] - c[0], d[1] - c[1]) if min(a[2], b[2]) > 0 else np.nan
            logs[side], x, y = np.log(length / then), x + c[0] + d[0], y + c[1] + d[1]
        results[k, 0], results[k, 1] = _without_relief(logs[0], logs[1], x / 4, y / 4)
    return results


@inlined
def _without_relief(widening: float, growth: float, x: float, y: float) -> tuple[float, float]:
    """The log growth that the approach causes, and its bias, from those of width and height.

    As the camera advances, a point at depth z moves outwards in proportion to 1/z. Along that
    direction, an object's nearer and further parts stretch it by more or less than its approach
    does, so its growth is taken across it: from the width of the car ahead, and from the height of
    one at the side. A width also changes when its object turns, so the height bounds the result.
    """
    stretch, limit = widening - growth, _RELIEF_SHARE * abs(growth)
    growth += min(max(stretch * y * y / (x * x + y * y + _CENTRAL_RAY**2), -limit), limit)
    return growth, max(abs(stretch) - limit, 0.0)
