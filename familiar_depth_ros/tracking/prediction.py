"""Where the tracks' boxes are in a new frame.

Most motion in a picture is the camera's, and sudden. So a box is first moved to compensate
for the camera's motion, then by its own velocity in the image, and then aligned with the pixels
around that place. A frame has few tracks, so plain numbers are quicker here than arrays.
"""

from collections.abc import Sequence
from math import atan2, exp, hypot, inf, isfinite, log
from operator import sub
from statistics import median

import numpy as np

from ..detection import Detection, Vector
from ..geometry.boxes import Box
from .camera_motion import CameraMotion, Viewpoint
from .patches import IntegralImage
from .track import Track

_FOUND_CORRELATION = 0.5
_SOUGHT_S = 0.35
"""For so long a lost box is sought by its pixels. They soon change, and the search costs time."""
_MAX_LOG_GROWTH = 0.7
"""In a prediction. It keeps a box that has been lost from growing without end."""
_VELOCITY_MEMORY_S = 0.05
"""Short: between two frames a hand-held camera may change its course."""
_OUT_OF_SIGHT = -1e5, -1e5, 1.0, 1.0, 0.0
"""The place of a box that is behind the camera."""
_NO_VELOCITY = 0.0, 0.0, 0.0
_REST_PX, _REST_GREY_LEVELS = 0.08, 2.5
"""Just above what a sensor's noise does to a patch, and below the error of a pose."""
_LONGEST_REST_S = 0.5


def predict_boxes(
    tracks: Sequence[Track], pixels: IntegralImage | None, motion: CameraMotion
) -> None:
    """Set each track's `expected_box` in the newest frame, and what is known of it."""
    if not tracks:
        return
    now, usual = motion.viewpoint, _usual_velocity(tracks)
    still = [track for track in tracks if track.stands_still] if now.pose else []
    points = np.array([track.sides for track in (*tracks, *still)]) @ now.rotation
    for index, track in enumerate(still, len(tracks)):
        points[index] += now.translation_from(track.viewpoint) / track.depth_m
    sides = now.camera.project(points).reshape(-1, 8).tolist()
    translated = dict(zip(still, sides[len(tracks) :], strict=True))
    for track, turned in zip(tracks, sides, strict=False):
        x, y, width, height, track.roll_rad = _place(turned, track.viewpoint, now)
        track.compensated, track.height_px = (x, y, height), height
        if track in translated:
            x, y, width, height, _ = _place(translated[track], track.viewpoint, now)
            track.height_px, half = height, 0.5
        else:
            vx, vy, rate = track.image_velocity or (usual if track.is_rigid else _NO_VELOCITY)
            x, y, growth = x + vx * track.unseen_s, y + vy * track.unseen_s, rate * track.unseen_s
            half = exp(min(max(growth, -_MAX_LOG_GROWTH), _MAX_LOG_GROWTH)) / 2
        dx, dy = half * width, half * height
        track.expected_box = Box(x - dx, y - dy, x + dx, y + dy)
    if pixels is None:
        return
    sought = [
        track
        for track in tracks
        if track.patch is not None
        and (track.is_rigid or track.unseen_s < _SOUGHT_S or track.unseen_frames == 1)
    ]
    _align({track: track.expected_box for track in sought}, pixels)
    if not motion.is_cut:
        _retry_by_picture(sought, pixels, motion)


def _retry_by_picture(tracks: Sequence[Track], pixels: IntegralImage, motion: CameraMotion) -> None:
    """Odometry may jump, and a calibration may arrive late, but the picture does neither. So what
    they have sent to the wrong place is sought again where the whole picture has gone."""
    now = motion.viewpoint
    missed = {
        track: track.seen.box.shifted(*motion.shift_px)
        for track in tracks
        if track.unseen_frames == 1
        and track.growth_sd == inf
        and (now.pose or now.camera != track.viewpoint.camera)
    }
    if missed:
        _align(missed, pixels)
    for track, box in missed.items():
        if track.growth_sd < inf:
            track.compensated = *box.centre, box.height
            track.roll_rad, track.height_px = 0.0, box.height


def _place(
    sides: list[float], then: Viewpoint, now: Viewpoint
) -> tuple[float, float, float, float, float]:
    """A box's middle, width, height and roll, from x and y of the middles of its moved sides."""
    left_x, left_y, top_x, top_y, right_x, right_y, bottom_x, bottom_y = sides
    x = (left_x + top_x + right_x + bottom_x) / 4 + now.shift_px[0] - then.shift_px[0]
    y = (left_y + top_y + right_y + bottom_y) / 4 + now.shift_px[1] - then.shift_px[1]
    a, b, c, d = right_x - left_x, right_y - left_y, bottom_x - top_x, bottom_y - top_y
    width, height = hypot(a, b), hypot(c, d)
    is_known = isfinite(x + y) and width > 0 and height > 0
    return (x, y, width, height, atan2(b - c, a + d)) if is_known else _OUT_OF_SIGHT


def _usual_velocity(tracks: Sequence[Track]) -> Vector:
    """Single objects mostly stand still together, so a new one moves as the others do."""
    if all(track.image_velocity for track in tracks):
        return _NO_VELOCITY  # None needs it.
    known = [track.image_velocity for track in tracks if track.is_rigid and track.image_velocity]
    x, y, rate = map(median, zip(*known or [_NO_VELOCITY], strict=True))
    return x, y, rate


def _align(expected: dict[Track, Box], pixels: IntegralImage) -> None:
    """Seek each track's pixels around its box.

    Its keyframe places a box well enough. A rigid object's fit needs the start that the last patch
    gives, so that is sought first.
    """
    by_patch = {
        track: (track.patch, box)
        for track, box in expected.items()
        if track.patch is not None
        and (
            not (key := track.keyframe) or (track.is_rigid and key.time_s < track.viewpoint.time_s)
        )
    }
    starts = dict(expected)
    for track, match in zip(by_patch, pixels.match_each([*by_patch.values()]), strict=True):
        if _take(track, *match):
            starts[track] = match.box
        else:
            del starts[track]
    keys = {track: track.keyframe for track in starts if track.keyframe}
    sought = [(key.patch, _carried(key.box, t.seen.box, starts[t])) for t, key in keys.items()]
    for (track, key), match in zip(keys.items(), pixels.match_each(sought), strict=True):
        box, correlation, sd = match
        key.match = match if correlation > _FOUND_CORRELATION else None
        if track not in by_patch:
            _take(track, Box._make(_carried(track.seen.box, key.box, box)), correlation, sd)


def _take(track: Track, box: Box, correlation: float, growth_sd: float) -> bool:
    """Note a match in its track; whether the track was found."""
    track.correlation = correlation
    if correlation > _FOUND_CORRELATION:
        track.expected_box, track.growth_sd = box, growth_sd
    return correlation > _FOUND_CORRELATION


def _carried(box: Box, before: Box, after: Box) -> tuple[float, float, float, float]:
    """A box after the shift and the stretch that take another from `before` to `after`."""
    (x0, y0, x1, y1), (left, top, right, bottom), (x, y, far_x, far_y) = box, before, after
    across, down = (far_x - x) / (right - left), (far_y - y) / (bottom - top)
    x, y = x - left * across, y - top * down
    return x + x0 * across, y + y0 * down, x + x1 * across, y + y1 * down


def at_rest(tracks: Sequence[Track], pixels: IntegralImage) -> list[Track]:
    """The tracks whose pixels are as when they were last measured, which need not be done again."""
    still = [
        track
        for track in tracks
        if track.reported
        and track.unseen_frames == 1
        and track.rested_s < _LONGEST_REST_S
        and track.correlation > _FOUND_CORRELATION
        and max(map(abs, map(sub, track.expected_box, track.seen.box))) < _REST_PX
    ]
    if not still:
        return []
    changes = pixels.changes(
        np.array([t.patch for t in still]), np.array([t.seen.box for t in still])
    )
    resting = [
        track for track, change in zip(still, changes, strict=True) if change < _REST_GREY_LEVELS
    ]
    for track in resting:
        track.rested_s += track.unseen_s
    return resting


def update_image_velocities(
    tracks: Sequence[Track], found: Sequence[Detection], period_s: float
) -> None:
    """Update each track's velocity from the gap between its compensated box and where it is now.

    Stamps that are closer than half of `period_s` are not believed.
    """
    usual = _usual_velocity([track for track in tracks if track.unseen_s])
    for track, each in zip(tracks, found, strict=True):
        if not (duration_s := track.unseen_s):
            continue
        # Pixels tell the motion better than a detector's boxes do.
        is_aligned, (x, y, height) = track.growth_sd < inf, track.compensated
        x0, y0, x1, y1 = track.expected_box if is_aligned else each.box
        growth = log((y1 - y0) / height) if is_aligned and y1 > y0 else 0.0
        vx, vy, rate = track.image_velocity or (usual if track.is_rigid else _NO_VELOCITY)
        memory_s = _VELOCITY_MEMORY_S if track.image_velocity else 0.0
        gain = 1 / max(duration_s + memory_s, period_s / 2)
        track.image_velocity = (
            vx + gain * ((x0 + x1) / 2 - x - vx * duration_s),
            vy + gain * ((y0 + y1) / 2 - y - vy * duration_s),
            rate + gain * (growth - rate * duration_s),
        )
