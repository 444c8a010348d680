"""Corners in grey frames: finding them, tracking them, and finding them again.

Places are (n, 2) pixels, counted by edges.
"""

import cv2
import numpy as np

from ..support.arrays import Flags, Floats, Image

_WINDOW_PX = 11
"""Small, since a turning surface distorts a window and its rim shows the background."""
_LEVELS = 2
"""Coarser levels would see more of the background than of the object."""
_MAX_ROUND_TRIP_PX = 0.5
_MAX_DRIFT_PX = 2.0
"""A greater correction is a mismatch."""
_MIN_QUALITY = 0.01
"""Of the strongest corner's response."""
_MIN_RESPONSE = 1.5e-4
"""OpenCV's least eigenvalue; noise of 4 grey levels stays below it."""
_LOWE_RATIO = 0.8
_MIN_MATCHES = 8
_HOMOGRAPHY_SLACK_PX = 4.0


def new_corners(grey: Image, area: Image, taken: Floats, spacing_px: int, count: int) -> Floats:
    """Up to `count` Shi–Tomasi corners where `area` is not 0, apart from those `taken`."""
    free = area.copy()
    for x, y in taken.astype(int).tolist():
        cv2.circle(free, (x, y), spacing_px, 0, -1)
    x, y, width, height = cv2.boundingRect(free)
    if count <= 0 or min(width, height) < _WINDOW_PX:
        return np.empty((0, 2))
    part = np.s_[y : y + height, x : x + width]
    strongest = cv2.cornerMinEigenVal(grey[part], 5)[free[part] > 0].max()
    quality = max(_MIN_QUALITY, _MIN_RESPONSE / max(float(strongest), 1e-12))
    found = cv2.goodFeaturesToTrack(
        grey[part], count, quality, spacing_px, mask=free[part], blockSize=5
    )
    return np.empty((0, 2)) if found is None else found[:, 0] + np.array([x + 0.5, y + 0.5])


def track(before: Image, after: Image, places: Floats, guesses: Floats) -> tuple[Floats, Flags]:
    """Where Lucas–Kanade takes the places, and which of them it also takes back."""
    if not len(places):
        return places, np.zeros(0, bool)
    there, arrived = _flow(before, after, places, guesses)
    back, returned = _flow(after, before, there, there + places - guesses)
    return there, arrived & returned & (np.hypot(*(back - places).T) < _MAX_ROUND_TRIP_PX)


def retrack(earlier: Image, now: Image, then: Floats, places: Floats) -> Floats:
    """Tracked places, freed of the drift since an `earlier` frame that had them at `then`."""
    warp = cv2.estimateAffinePartial2D(then - 0.5, places - 0.5)[0] if len(then) > 2 else None
    if warp is None:
        return places
    moved = (then - 0.5) @ warp[:, :2].T + warp[:, 2] + 0.5
    there, found = _flow(cv2.warpAffine(earlier, warp, now.shape[::-1]), now, moved, places, 0)
    found &= np.hypot(*(there - places).T) < _MAX_DRIFT_PX
    return np.where(found[:, None], there, places)


def find_again(before: Image, after: Image, places: Floats, area: Image) -> tuple[Floats, Flags]:
    """As `track`, between frames that show one side anywhere in `area`, at any size and roll."""
    nothing = places, np.zeros(len(places), bool)
    if len(places) < _MIN_MATCHES:
        return nothing
    sift = cv2.SIFT_create()
    (old, old_words), (new, new_words) = (
        _described(sift, before, filled(places, before.shape)),
        _described(sift, after, area),
    )
    if min(len(old), len(new)) < _MIN_MATCHES:
        return nothing
    pairs = [
        (best.queryIdx, best.trainIdx)
        for best, second in cv2.BFMatcher().knnMatch(old_words, new_words, 2)
        if best.distance < _LOWE_RATIO * second.distance
    ]
    if len(pairs) < _MIN_MATCHES:
        return nothing
    rows, columns = np.transpose(pairs)
    warp, agree = cv2.findHomography(old[rows], new[columns], cv2.RANSAC, _HOMOGRAPHY_SLACK_PX)
    if warp is None or agree.sum() < _MIN_MATCHES:
        return nothing
    moved = cv2.perspectiveTransform(places[None] - 0.5, warp)[0] + 0.5
    return track(cv2.warpPerspective(before, warp, after.shape[::-1]), after, moved, moved)


def filled(places: Floats, shape: tuple[int, ...], margin_px: float = 0.0) -> Image:
    """A picture that is 1 in the places' convex hull, grown or shrunk by a margin."""
    area = np.zeros(shape[:2], np.uint8)
    if len(places):
        hull = cv2.convexHull(np.clip(places, -1e4, 1e4).astype(np.int32))
        cv2.fillConvexPoly(area, hull, 1)
        if thickness := round(2 * abs(margin_px)):
            cv2.polylines(area, [hull], True, int(margin_px > 0), thickness)
    return area


def _flow(
    before: Image, after: Image, places: Floats, guesses: Floats, levels: int = _LEVELS
) -> tuple[Floats, Flags]:
    there, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        (places - 0.5).astype(np.float32),
        (guesses - 0.5).astype(np.float32),
        winSize=(_WINDOW_PX, _WINDOW_PX),
        maxLevel=levels,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return there.reshape(-1, 2).astype(float) + 0.5, found.ravel() > 0


def _described(sift: "cv2.SIFT", grey: Image, area: Image) -> tuple[Floats, Floats]:
    """SIFT's places, counted by centres, and descriptors in an area."""
    x, y, width, height = cv2.boundingRect(area)
    if min(width, height) < _WINDOW_PX:
        return np.empty((0, 2)), np.empty((0, 128))
    part = np.s_[y : y + height, x : x + width]
    points, words = sift.detectAndCompute(grey[part], area[part])
    return np.reshape([point.pt for point in points], (-1, 2)) + np.array([x, y]), words
