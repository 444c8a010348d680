"""Where the tracks' boxes are in a new frame.

Most motion in a picture is the camera's, and sudden. So the whole picture's shift is measured
first, and a track is sought where that and its own steady drift have taken it.
"""

from collections.abc import Sequence

import numpy as np

from ..support.arrays import Floats
from .patches import IntegralImage
from .track import Track

_SAME_SCENE_CORRELATION = 0.6
_FOUND_CORRELATION = 0.5
_SOUGHT_S = 0.35
"""For so long a lost box is sought by its pixels. They soon change, and the search costs time."""
_MAX_LOG_GROWTH = 0.7
"""In a prediction. It keeps a box that has been lost from growing without end."""
_DRIFT_MEMORY_S = 0.05
"""Short: between two frames a hand-held camera may change its course."""
_LEAST_STEP_S = 0.005
"""Stamps that are closer say when frames arrived, and not when they were taken."""
_REST_PX, _REST_GREY_LEVELS = 0.08, 2.5
"""Just above what a sensor's noise does to a patch, and below the error of a pose."""
_LONGEST_REST_S = 0.5


class SceneMotion:
    """The shift of the whole picture from the frame before.

    Attributes:
        shift_px: (2,); 0 where it is unknown.
        is_cut: Whether the frame shows nothing of the one before.
    """

    def __init__(self) -> None:
        self.shift_px, self.is_cut = np.zeros(2), False
        self._patch: Floats | None = None

    def advance(self, frame: IntegralImage | None) -> None:
        """Go on to the next frame."""
        self.shift_px, self.is_cut = np.zeros(2), False
        if frame is None:
            self._patch = None
            return
        whole = np.array([[0.0, 0.0, *frame.size_px]])
        if self._patch is not None:
            (box,), (correlation,), _ = frame.match(self._patch, whole)
            self.is_cut = correlation < _SAME_SCENE_CORRELATION
            if not self.is_cut:
                self.shift_px = (box[:2] + box[2:] - whole[0, 2:]) / 2
        self._patch = frame.cut(whole)


def move(tracks: Sequence[Track], frame: IntegralImage | None, shift_px: Floats) -> None:
    """Set each track's `box` and what is known of it, after the scene has shifted."""
    if not tracks:
        return
    dx, dy = shift_px.tolist()
    for track in tracks:
        track.carried_px = track.carried_px[0] + dx, track.carried_px[1] + dy
    rows = np.array([(*t.seen.box, *t.carried_px, t.unseen_s) for t in tracks])
    drifted = _drifts(tracks) * rows[:, 6:]
    centres = (rows[:, :2] + rows[:, 2:4]) / 2 + rows[:, 4:6] + drifted[:, :2]
    growths = np.exp(np.minimum(np.maximum(drifted[:, 2:], -_MAX_LOG_GROWTH), _MAX_LOG_GROWTH))
    halves = (rows[:, 2:4] - rows[:, :2]) / 2 * growths
    for track, box in zip(tracks, np.hstack([centres - halves, centres + halves]), strict=True):
        track.box = box
    if frame:
        _seek(tracks, frame)


def _drifts(tracks: Sequence[Track]) -> Floats:
    """(n, 3). Single objects mostly stand still together, so a new one drifts as the others do."""
    usual = none = np.zeros(3)
    known = [track.drift for track in tracks if track.is_rigid and track.drift is not None]
    if known and any(track.drift is None for track in tracks):
        usual = np.median(known, axis=0)
    return np.array(
        [(usual if t.is_rigid else none) if t.drift is None else t.drift for t in tracks]
    )


def _seek(tracks: Sequence[Track], frame: IntegralImage) -> None:
    """Align each track's patch with the frame."""
    sought = [
        track
        for track in tracks
        if track.patch is not None
        and (track.is_rigid or track.unseen_s < _SOUGHT_S or track.unseen_frames == 1)
    ]
    if not sought:
        return
    matches = frame.match(np.array([t.patch for t in sought]), np.array([t.box for t in sought]))
    correlations, sds = matches.correlations.tolist(), matches.growth_sds.tolist()
    for track, box, correlation, sd in zip(sought, matches.boxes, correlations, sds, strict=True):
        track.correlation = correlation
        if correlation > _FOUND_CORRELATION:
            track.box, track.growth_sd = box, sd


def at_rest(tracks: Sequence[Track], frame: IntegralImage) -> list[Track]:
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
    changes = frame.changes(
        np.array([t.patch for t in still]), np.array([t.seen.box for t in still])
    )
    resting = [
        track for track, change in zip(still, changes, strict=True) if change < _REST_GREY_LEVELS
    ]
    for track in resting:
        track.rested_s += track.unseen_s
    return resting


def update_drifts(tracks: Sequence[Track], boxes: Floats) -> None:
    """Learn each track's drift from where it was and the (n, 4) box where it is detected now."""
    rows = np.array([(*t.seen.box, *t.carried_px, t.unseen_s) for t in tracks])
    # Pixels tell the motion better than a detector's boxes do.
    aligned = np.isfinite([track.growth_sd for track in tracks])[:, None]
    now, before = np.where(aligned, [track.box for track in tracks], boxes), rows[:, :4]
    changes = np.empty((len(tracks), 3))
    changes[:, :2] = (now[:, :2] + now[:, 2:] - before[:, :2] - before[:, 2:]) / 2 - rows[:, 4:6]
    changes[:, 2] = np.log((now[:, 3] - now[:, 1]) / (before[:, 3] - before[:, 1])) * aligned[:, 0]
    drifts, durations_s = _drifts(tracks), rows[:, 6:]
    memories_s = [[0.0 if track.drift is None else _DRIFT_MEMORY_S] for track in tracks]
    drifts += (changes - drifts * durations_s) / np.maximum(durations_s + memories_s, _LEAST_STEP_S)
    for track, drift in zip(tracks, drifts, strict=True):
        if track.unseen_s:
            track.drift = drift
