"""Corners in BGR frames: finding them, tracking them, and finding them again.

Places are (n, 2) pixels, counted by edges.
"""

import cv2
import numpy as np

from ..support.arrays import Flags, Floats, Image
from ..support.pixels import to_grey

_WINDOW_PX = 11
"""Small, since a turning surface distorts a window and its rim shows the background."""
_LEVELS = 2
"""Coarser levels would see more of the background than of the object."""
_REACH_PX = _WINDOW_PX * 2**_LEVELS
"""Half a window of the coarsest level, and as far again for it to move."""
_MAX_ROUND_TRIP_PX = 1.0
_MIN_RESPONSE = 4.0
"""The lesser eigenvalue of the squared slopes, in grey levels a pixel. Noise stays below it."""
_MIN_ROUNDNESS = 0.08
"""The lesser eigenvalue over the greater. With less it is an edge, along which a window slides."""
_PATCH_OFFSETS_PX = np.mgrid[-6:7, -6:7][::-1].reshape(2, -1).T.astype(np.float32)
_PATCH_STEPS = 4
_LOWE_RATIO = 0.8
_MIN_MATCHES = 8
_HOMOGRAPHY_SLACK_PX = 4.0


def new_corners(image: Image, area: Image, taken: Floats, spacing_px: int) -> Floats:
    """The Shi–Tomasi corners in colour where `area` is not 0, apart from those `taken`."""
    free = area.copy()
    for x, y in taken.astype(int).tolist():
        cv2.circle(free, (x, y), spacing_px, 0, -1)
    x, y, width, height = cv2.boundingRect(free)
    if min(width, height) < _WINDOW_PX:
        return np.empty((0, 2))
    part = np.s_[y : y + height, x : x + width]
    across, down = (cv2.Sobel(image[part], cv2.CV_32F, *o, scale=1 / 8) for o in ((1, 0), (0, 1)))
    xx, xy, yy = (
        cv2.GaussianBlur((a * b).sum(2), (0, 0), _WINDOW_PX / 5)
        for a, b in ((across, across), (across, down), (down, down))
    )
    middle, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    response = middle - half_gap
    is_corner = response > np.maximum(_MIN_RESPONSE, _MIN_ROUNDNESS * (middle + half_gap))
    response *= is_corner & (free[part] > 0)
    is_peak = response == cv2.dilate(response, np.ones((spacing_px | 1,) * 2, np.uint8))
    return np.argwhere(is_peak & (response > 0))[:, ::-1] + np.array([x + 0.5, y + 0.5])


def track(before: Image, after: Image, places: Floats, guesses: Floats) -> tuple[Floats, Flags]:
    """Where Lucas–Kanade takes the places, and which of them it also takes back."""
    if not len(places):
        return places, np.zeros(0, bool)
    # OpenCV would build its pyramids of the whole frames, of which the object is a small part.
    ends, last = np.vstack([places, guesses]), np.subtract(before.shape[1::-1], 1)
    # A part that begins on a pixel of the coarsest level has the same pyramid.
    x0, y0 = origin = np.clip(ends.min(0) - _REACH_PX, 0, last).astype(int) >> _LEVELS << _LEVELS
    x1, y1 = np.clip(ends.max(0) + _REACH_PX, 0, last).astype(int) + 1
    before, after = before[y0:y1, x0:x1], after[y0:y1, x0:x1]
    places, guesses = places - origin, guesses - origin
    there, arrived = _flow(before, after, places, guesses)
    back, returned = _flow(after, before, there, there + places - guesses)
    is_back = np.hypot(*(back - places).T) < _MAX_ROUND_TRIP_PX
    return there + origin, arrived & returned & is_back


def patches_at(image: Image, places: Floats, stretches: "Floats | None" = None) -> Floats:
    """(n, pixels, 3): the colours around each place, whose offsets a (2, 2) matrix may stretch."""
    offsets = _PATCH_OFFSETS_PX
    if stretches is not None:
        offsets = offsets @ stretches.transpose(0, 2, 1).astype(np.float32)
    sources = (places[:, None] - 0.5).astype(np.float32) + offsets
    seen = cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return seen.astype(np.float32)


def align(patches: Floats, image: Image, places: Floats) -> tuple[Floats, Floats]:
    """Where near its place each of `patches_at` is in an image, and its correlation there.

    It is inverse compositional Lucas–Kanade, after a gain and an offset. Unlike tracking from frame
    to frame, it does not drift.
    """
    count, side = len(patches), round(np.sqrt(patches.shape[1]))
    known = _normalised(patches)
    slopes = np.stack(np.gradient(known.reshape(count, side, side, 3), axis=(2, 1)), 1)
    slopes = slopes.reshape(count, 2, -1)
    solvers = np.linalg.inv(slopes @ slopes.transpose(0, 2, 1) + 1e-4 * np.eye(2, dtype=np.float32))
    for _ in range(_PATCH_STEPS):
        seen = _normalised(patches_at(image, places))
        places = places + (solvers @ (slopes @ (known - seen)[..., None]))[..., 0]
    return places, np.einsum("ij,ij->i", known, seen)


def _normalised(patches: Floats) -> Floats:
    """(n, 3 × pixels), of length 1 and without each colour's mean."""
    means = np.full(patches.shape[1], 1 / patches.shape[1], np.float32) @ patches
    # NumPy is slow to broadcast over rows of three.
    flat = patches.reshape(len(patches), -1) - np.tile(means, patches.shape[1])
    return flat / (np.sqrt(np.einsum("ij,ij->i", flat, flat))[:, None] + 1)


def find_again(before: Image, after: Image, places: Floats, area: Image) -> tuple[Floats, Flags]:
    """As `track`, between frames that show one side anywhere in `area`, at any size and roll."""
    nothing = places, np.zeros(len(places), bool)
    if len(places) < _MIN_MATCHES:
        return nothing
    sift = cv2.SIFT_create()
    (old, old_words), (new, new_words) = (
        _described(sift, to_grey(before), filled(places, before.shape)),
        _described(sift, to_grey(after), area),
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
    return track(cv2.warpPerspective(before, warp, after.shape[1::-1]), after, moved, moved)


def filled(places: Floats, shape: tuple[int, ...], margin_px: float = 0.0) -> Image:
    """A picture that is 1 in the places' convex hull, grown or shrunk by a margin."""
    area = np.zeros(shape[:2], np.uint8)
    if len(places):
        hull = cv2.convexHull(np.clip(places, -1e4, 1e4).astype(np.int32))
        cv2.fillConvexPoly(area, hull, 1)
        if thickness := round(2 * abs(margin_px)):
            cv2.polylines(area, [hull], True, int(margin_px > 0), thickness)
    return area


def _flow(before: Image, after: Image, places: Floats, guesses: Floats) -> tuple[Floats, Flags]:
    there, found, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        (places - 0.5).astype(np.float32, "C"),
        (guesses - 0.5).astype(np.float32, "C"),
        winSize=(_WINDOW_PX, _WINDOW_PX),
        maxLevel=_LEVELS,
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
