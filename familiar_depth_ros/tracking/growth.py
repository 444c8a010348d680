"""By how much objects' pixels have grown, which tells their approach without their size.

The growth from one frame to the next is lost in noise at a high frame rate, so it is measured
against a keyframe. Sizes are compared as rays, after the camera's rotation, so neither the lens,
nor a zoom that the calibration states, nor a turn of the camera is taken for growth.
"""

from collections.abc import Sequence
from math import inf, isfinite, log

import numpy as np

from ..support.arrays import Floats
from .camera_motion import Viewpoint, moved_rays, side_rays
from .measurements import BOX_JITTER, Growth
from .motion_filter import UNKNOWN_VARIANCE
from .patches import IntegralImage
from .track import Keyframe, Track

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
    boxes: Floats,
    rays: Floats,
    patches: Floats,
    pixels: IntegralImage,
    now: Viewpoint,
) -> list[Growth]:
    """Each track's growth, after `Tracker.predict`. Keyframes that are due are replaced.

    Args:
        boxes, rays, patches: Of the tracks' detections in `pixels`, which become the new keyframes.
    """
    found = _compare([t for t in tracks if t.keyframe and isfinite(t.growth_sd)], pixels, now)
    growths = []
    for track, box, sides, patch in zip(tracks, boxes, rays, patches, strict=True):
        key, blur = track.keyframe, (_BLUR_SD_PX / (box[3] - box[1])) ** 2
        change, variance, correlation = found.get(track, (0.0, inf, 0.0))
        total = change + (key.log_growth if key else 0.0)
        if (
            key
            and now.time_s - key.viewpoint.time_s < _KEYFRAME_S
            and correlation > _KEYFRAME_CORRELATION
            and abs(change) < _KEYFRAME_GROWTH
        ):
            growths.append(Growth(total, blur + variance, 0.0))
        else:  # This frame's error stays in all later totals.
            track.keyframe = Keyframe(patch, sides, now, total, box)
            growths.append(Growth(total, blur, min(variance, UNKNOWN_VARIANCE)))
    return growths


def _compare(
    tracks: Sequence[Track], pixels: IntegralImage, now: Viewpoint
) -> dict[Track, tuple[float, float, float]]:
    """For each keyframe that is found: the log growth, its variance and the correlation."""
    if not tracks:
        return {}
    keys = [track.keyframe for track in tracks if track.keyframe]
    # A keyframe's patch has moved as the last frame's has.
    rows = np.array([(*t.seen.box, *t.box, *key.box) for t, key in zip(tracks, keys, strict=True)])
    seen, moved, boxes = rows.reshape(-1, 3, 2, 2).transpose(1, 0, 2, 3)
    scales = (moved[:, 1:] - moved[:, :1]) / (seen[:, 1:] - seen[:, :1])
    boxes = (moved[:, :1] + (boxes - seen[:, :1]) * scales).reshape(-1, 4)
    correlations, sds = np.array([(t.correlation, t.growth_sd) for t in tracks]).T
    if older := [i for i, key in enumerate(keys) if key.viewpoint is not tracks[i].viewpoint]:
        boxes[older], correlations[older], sds[older] = pixels.match(
            np.array([keys[index].patch for index in older]), boxes[older]
        )
    rotations = np.array([now.motion_from(key.viewpoint, False)[0] for key in keys])
    rays = np.array(
        [moved_rays(np.array([key.rays for key in keys]), rotations), side_rays(boxes, now.camera)]
    )
    spans = rays[:, :, 2:] - rays[:, :, :2]
    then, lengths = np.hypot(spans[..., 0], spans[..., 1])
    rows = np.column_stack([lengths / then, rays[1].sum(1) / 4, sds, correlations]).tolist()
    found = {}
    for track, key, box, (wider, higher, x, y, sd, correlation) in zip(
        tracks, keys, boxes, rows, strict=True
    ):
        if wider > 0 and higher > 0 and isfinite(wider + higher + sd):
            key.box = box
            growth, bias = _without_relief(log(wider), log(higher), x, y)
            # A rigid object may be tilted about any axis, and then neither side tells its distance.
            variance = sd**2 + track.is_rigid * bias**2
            # An alignment that is no surer than a detector's box may have latched on to anything,
            # such as the edge from behind which a far car emerges.
            variance += (growth * (sd / BOX_JITTER) ** 2) ** 2
            found[track] = growth, variance, correlation
    return found


def _without_relief(widening: float, growth: float, x: float, y: float) -> tuple[float, float]:
    """The log growth that the approach causes, and its variance, from those of width and height.

    As the camera advances, a point at depth z moves outwards in proportion to 1/z. Along that
    direction, an object's nearer and further parts stretch it by more or less than its approach
    does, so its growth is taken across it: from the width of the car ahead, and from the height of
    one at the side. A width also changes when its object turns, so the height bounds the result.
    """
    stretch, limit = widening - growth, _RELIEF_SHARE * abs(growth)
    growth += min(max(stretch * y * y / (x * x + y * y + _CENTRAL_RAY**2), -limit), limit)
    return growth, max(abs(stretch) - limit, 0.0)
