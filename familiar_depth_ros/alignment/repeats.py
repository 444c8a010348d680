"""Where a print fits itself again, and which of its points tell the two places apart.

A chessboard or a ruler repeats when it is shifted. Many labels, signs and plain faces look nearly
the same when they are turned. All moves are sought on the face itself, where it is known, since a
slanted photo of a symmetric face is not symmetric.
"""

from collections.abc import Sequence
from math import nan, tau
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.warps import warp_points
from ..objects import Template
from ..support.arrays import Floats
from .patterns import FINE, LUMA, SUPPORT, Grids, pattern_planes
from .verification import Verifier

_ORDERS, _PRIME_ORDERS = (8, 6, 5, 4, 3, 2), (2, 3, 5)
"""Of the symmetries that are sought, beside that of a round thing."""
_ODD_ROLL_RAD = 0.65
"""No symmetry of those orders has this angle, so only a round print fits itself after it."""

_ROLLS_RAD = sorted({_ODD_ROLL_RAD, *(round(tau * k / n, 9) for n in _ORDERS for k in range(1, n))})
_MIN_CORRELATION = 0.5
"""Of the print's detail with itself, the part that no longer overlaps counting as 0."""
_MIN_SHIFT_POINTS = 3.0, 0.5
"""Without a turn, where alignment finds its own way over less; and with one, which is a roll."""
_MAX_SHIFTS = 12
"""A chessboard's nearest: four diagonal shifts, and four straight ones for each quarter turn."""
_DETAIL_SIGMA_POINTS = 2.5
_MAX_TELLING_SHARE = 0.2
"""A roll after which more of the print disagrees gives a fit too poor to be taken for the right."""
_SAME_POINTS = 4.0
"""Fewer telling points than this are the template's own noise."""


class Repeat(NamedTuple):
    """A rigid move of a print that leaves it much alike.

    Attributes:
        move: (3, 3), in unit coordinates. The fit `warp @ move` may be taken for `warp`.
        roll_rad: Its turn about the face's middle; NaN if it shifts the middle too.
        telling: (2, points), from 0 to 1: where the two differ, on the first fit and on the moved.
    """

    move: Floats
    roll_rad: float
    telling: Floats


def face_plane(template: Template, from_units: Floats) -> Floats:
    """(3, 3): to a template's pixels from the plane of its face, with the origin in its middle.

    Without a face that is the plane of the photo, whose warp `from_units` is given.
    """
    to_photo = template.face.to_template if template.face else from_units
    outline = warp_points(np.linalg.inv(to_photo), template.outline)
    size = np.ptp(outline)  # OpenCV takes a polygon of a few square centimetres for empty.
    moments = cv2.moments(np.float32(outline / size))
    x, y = size * moments["m10"] / moments["m00"], size * moments["m01"] / moments["m00"]
    return to_photo @ _rigid(0, x, y)


def find_repeats(own: Verifier, template: int, to_photo: Floats, to_units: Floats) -> list[Repeat]:
    """The repeats of a template.

    Args:
        own: Has the template's own photo as its frame.
        to_photo: (3, 3): from its unit coordinates to that photo's pixels.
        to_units: (3, 3): to them from its `face_plane`.
    """

    def repeat(on_face: Floats, roll_rad: float) -> Repeat:
        move = to_units @ on_face @ np.linalg.inv(to_units)
        ways = np.linalg.inv(move), move
        return Repeat(move, roll_rad, np.array([own.telling(template, to_photo @ m) for m in ways]))

    def is_alike(roll: Repeat) -> bool:
        return bool(roll.telling[1].sum() < _MAX_TELLING_SHARE * area)

    area, rolls = np.count_nonzero(pattern_planes(own.grids, template, FINE)[SUPPORT] > 0.5), []
    # Most prints fail these few, and then fit at none of the others.
    if any(is_alike(repeat(_rigid(tau / prime, 0, 0), nan)) for prime in _PRIME_ORDERS):
        rolls = list(filter(is_alike, (repeat(_rigid(each, 0, 0), each) for each in _ROLLS_RAD)))
    return rolls + [repeat(move, nan) for move in _shifts(own.grids, template, to_units)]


def symmetry_order(repeats: Sequence[Repeat]) -> int:
    """How many rolls within a full turn cannot be told apart: 1 for most prints, and 0 for all."""
    same = {each.roll_rad for each in repeats if each.telling[1].sum() < _SAME_POINTS}
    if same.issuperset(_ROLLS_RAD):
        return 0
    return next((order for order in _ORDERS if round(tau / order, 9) in same), 1)


def _rigid(roll_rad: float, x: float, y: float) -> Floats:
    cos, sin = np.cos(roll_rad), np.sin(roll_rad)
    return np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]])


def _shifts(grids: Grids, template: int, to_units: Floats) -> list[Floats]:
    """The best shifts on the face, after any number of quarter turns, by correlation."""
    pattern, spacing = pattern_planes(grids, template, FINE), float(grids.spacings[template, FINE])
    rows, columns = pattern.shape[1:]
    to_pattern = _rigid(0, (columns - 1) / 2, (rows - 1) / 2) @ np.diag([1, 1, spacing]) @ to_units
    corners = warp_points(
        np.linalg.inv(to_pattern), np.indices((2, 2)).reshape(2, 4).T * (columns, rows)
    )
    step = np.sqrt(cv2.contourArea(np.float32(corners[[0, 1, 3, 2]])) / (rows * columns))
    half = min(int(abs(corners).max() / step), 2 * max(rows, columns))
    from_square = to_pattern @ np.diag([step, step, 1]) @ _rigid(0, -half, -half)
    luma, inside = (
        cv2.warpPerspective(plane, np.linalg.inv(from_square), (2 * half + 1,) * 2)
        for plane in (pattern[LUMA], pattern[SUPPORT])
    )
    inside = np.float32(inside > 0.75)
    blurred, cover = (
        cv2.GaussianBlur(plane, (0, 0), _DETAIL_SIGMA_POINTS) for plane in (luma * inside, inside)
    )
    detail = (luma - blurred / np.maximum(cover, 1e-3)) * inside
    energy, padded, found = (detail**2).sum() + inside.sum(), np.pad(detail, half + 1), []
    for turns in range(4):
        scores = cv2.matchTemplate(padded, np.rot90(detail, -turns).copy(), cv2.TM_CCORR) / energy
        peaks = (scores > _MIN_CORRELATION) & (scores == cv2.dilate(scores, np.ones((3, 3))))
        for row, column in np.argwhere(peaks[1:-1, 1:-1]) + 1:
            shift = _peak(scores, row, column) - (half + 1)
            if np.hypot(*shift) >= _MIN_SHIFT_POINTS[turns > 0]:
                found.append((scores[row, column], _rigid(turns * tau / 4, *shift * step)))
    found.sort(key=lambda each: -each[0])
    return [move for _, move in found[:_MAX_SHIFTS]]


def _peak(scores: Floats, row: int, column: int) -> Floats:
    """x and y of a maximum, to a fraction of a point, by a parabola along each axis."""
    lines = np.array([scores[row, column - 1 : column + 2], scores[row - 1 : row + 2, column]])
    before, top, after = lines.T
    return (column, row) + (after - before) / (2 * (2 * top - before - after) + 1e-9)
