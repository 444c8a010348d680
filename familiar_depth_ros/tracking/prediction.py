"""Where the tracks' boxes are in a new frame.

Most motion in a picture is the camera's, and sudden. So a box is first moved to compensate
for the camera's motion, then by its own velocity in the image, and then aligned with the pixels
around that place.
"""

from collections.abc import Sequence
from math import inf

import numpy as np

from ..support.arrays import Floats
from .camera_motion import CameraMotion, Viewpoint, moved_rays
from .patches import IntegralImage
from .track import Track

_FOUND_CORRELATION = 0.5
_SOUGHT_S = 0.35
"""For so long a lost box is sought by its pixels. They soon change, and the search costs time."""
_MAX_LOG_GROWTH = 0.7
"""In a prediction. It keeps a box that has been lost from growing without end."""
_VELOCITY_MEMORY_S = 0.05
"""Short: between two frames a hand-held camera may change its course."""
_OUT_OF_SIGHT = np.array([-1e5, -1e5, 1.0, 1.0])
"""The middle and the size of a box that is behind the camera."""
_REST_PX, _REST_GREY_LEVELS = 0.08, 2.5
"""Just above what a sensor's noise does to a patch, and below the error of a pose."""
_LONGEST_REST_S = 0.5


def predict_boxes(
    tracks: Sequence[Track], pixels: IntegralImage | None, motion: CameraMotion
) -> None:
    """Set each track's `box` in the newest frame, and what is known of it."""
    if not tracks:
        return
    now = motion.viewpoint
    still = [index for index, track in enumerate(tracks) if now.pose and track.stands_still]
    compensated, rolls_rad = _compensated(
        [*tracks, *(tracks[index] for index in still)], now, len(tracks)
    )
    own_motion = _image_velocities(tracks) * [[track.unseen_s] for track in tracks]
    places = compensated[: len(tracks)].copy()
    places[:, :2] += own_motion[:, :2]
    places[:, 2:] *= np.exp(np.clip(own_motion[:, 2:], -_MAX_LOG_GROWTH, _MAX_LOG_GROWTH))
    places[still] = compensated[len(tracks) :]
    boxes = np.hstack([places[:, :2] - places[:, 2:] / 2, places[:, :2] + places[:, 2:] / 2])
    heights_px = compensated[: len(tracks), 3].copy()
    heights_px[still] = places[still, 3]
    for index, track in enumerate(tracks):
        track.box, track.compensated = boxes[index], compensated[index]
        track.roll_rad, track.height_px = float(rolls_rad[index]), float(heights_px[index])
    if pixels is None:
        return
    sought = [
        track
        for track in tracks
        if track.patch is not None
        and (track.is_rigid or track.unseen_s < _SOUGHT_S or track.unseen_frames == 1)
    ]
    _align(sought, pixels, np.array([track.box for track in sought]))
    if not motion.is_cut:
        _retry_by_picture(sought, pixels, motion)


def _retry_by_picture(tracks: Sequence[Track], pixels: IntegralImage, motion: CameraMotion) -> None:
    """Odometry may jump, and a calibration may arrive late, but the picture does neither. So what
    they have sent to the wrong place is sought again where the whole picture has gone."""
    now = motion.viewpoint
    missed = [
        track
        for track in tracks
        if track.unseen_frames == 1
        and track.growth_sd == inf
        and (now.pose or now.camera != track.viewpoint.camera)
    ]
    boxes = [track.seen.box.shifted(*motion.shift_px) for track in missed]
    _align(missed, pixels, np.array(boxes))
    for track, box in zip(missed, boxes, strict=True):
        if track.growth_sd < inf:
            track.compensated = np.array([*box.centre, box.width, box.height])
            track.roll_rad, track.height_px = 0.0, box.height


def _compensated(tracks: Sequence[Track], now: Viewpoint, still_from: int) -> tuple[Floats, Floats]:
    """The middles and sizes (n, 4) of the boxes after the camera's motion, and their rolls (n,).

    Only the tracks from the index `still_from` on are moved by the camera's translation too.
    """
    motions = [now.motion_from(track.viewpoint, True) for track in tracks]
    shifts = np.zeros((len(tracks), 1, 3))
    for index in range(still_from, len(tracks)):
        shifts[index] = motions[index][1] / tracks[index].depth_m
    rays = np.array([track.rays for track in tracks])
    sides = now.camera.pixels(moved_rays(rays, np.array([each[0] for each in motions]), shifts))
    middles = sides.sum(1) / 4 + now.shift_px - [track.viewpoint.shift_px for track in tracks]
    spans = sides[:, 2:] - sides[:, :2]
    places = np.hstack([middles, np.hypot(spans[..., 0], spans[..., 1])])
    known = np.isfinite(places).all(1)
    rolls_rad = np.arctan2(spans[:, 0, 1] - spans[:, 1, 0], spans[:, 0, 0] + spans[:, 1, 1])
    return np.where(known[:, None], places, _OUT_OF_SIGHT), np.where(known, rolls_rad, 0.0)


def _image_velocities(tracks: Sequence[Track]) -> Floats:
    """(n, 3). Single objects mostly stand still together, so a new one moves as the others do."""
    usual = none = np.zeros(3)
    known = [
        track.image_velocity
        for track in tracks
        if track.is_rigid and track.image_velocity is not None
    ]
    if known and any(track.image_velocity is None for track in tracks):
        usual = np.median(known, axis=0)
    return np.array(
        [
            (usual if t.is_rigid else none) if t.image_velocity is None else t.image_velocity
            for t in tracks
        ]
    )


def _align(tracks: Sequence[Track], pixels: IntegralImage, expected: Floats) -> None:
    """Seek each track's patch around its (n, 4) expected box."""
    if not tracks:
        return
    matches = pixels.match(np.array([track.patch for track in tracks]), expected)
    correlations, sds = matches.correlations.tolist(), matches.growth_sds.tolist()
    for track, box, correlation, sd in zip(tracks, matches.boxes, correlations, sds, strict=True):
        track.correlation = correlation
        if correlation > _FOUND_CORRELATION:
            track.box, track.growth_sd = box, sd


def at_rest(tracks: Sequence[Track], pixels: IntegralImage) -> list[Track]:
    """The tracks whose pixels are as when they were last measured, which need not be done again."""
    still = [
        track
        for track in tracks
        if track.reported
        and track.unseen_frames == 1
        and track.rested_s < _LONGEST_REST_S
        and track.correlation > _FOUND_CORRELATION
        and abs(track.box - track.seen.box).max() < _REST_PX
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


def update_image_velocities(tracks: Sequence[Track], boxes: Floats, period_s: float) -> None:
    """Update each track's velocity from the gap between its compensated box and the (n, 4) box
    where it is detected now. Stamps that are closer than half of `period_s` are not believed."""
    moved = [index for index, track in enumerate(tracks) if track.unseen_s]
    if not moved:
        return
    tracks = [tracks[index] for index in moved]
    # Pixels tell the motion better than a detector's boxes do.
    aligned = np.isfinite([track.growth_sd for track in tracks])
    now = np.where(aligned[:, None], [track.box for track in tracks], boxes[moved])
    compensated, changes = (
        np.array([track.compensated for track in tracks]),
        np.empty((len(tracks), 3)),
    )
    changes[:, :2] = (now[:, :2] + now[:, 2:]) / 2 - compensated[:, :2]
    changes[:, 2] = np.log((now[:, 3] - now[:, 1]) / compensated[:, 3]) * aligned
    velocities, durations_s = (
        _image_velocities(tracks),
        np.array([[track.unseen_s] for track in tracks]),
    )
    memories_s = [[0.0 if track.image_velocity is None else _VELOCITY_MEMORY_S] for track in tracks]
    velocities += (changes - velocities * durations_s) / np.maximum(
        durations_s + memories_s, period_s / 2
    )
    for track, velocity in zip(tracks, velocities, strict=True):
        track.image_velocity = velocity
