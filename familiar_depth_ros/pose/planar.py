"""The size and pose of a rectangular face, from its four corners in a photo.

Corners run top left, top right, bottom right, bottom left. The face's frame has its origin in the
middle, x to the right, y down and z into the face.
"""

import cv2
import numpy as np

from ..geometry.rotations import from_rotation_vector, make_pose
from ..geometry.warps import warp_points
from ..support.arrays import Floats

UNIT_SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
_FLATTEST_CORNER_SINE = 0.1
"""A face that shows a corner of 6° is seen edge on."""
_SLACK_PX, _SLACK_SHARE = 1.0, 0.02
"""How far clicked corners may miss a rectangle's: a pixel, and a share of the face's diagonal."""
_LOG_ASPECTS = np.linspace(-2.5, 2.5, 21)
_ZOOMS = 5
"""Each narrows the search for the aspect ratio tenfold."""


def rectangle(size_m: "Floats | tuple[float, float]") -> Floats:
    """(4, 2): the corners of a face of that width and height, in its own frame."""
    return UNIT_SQUARE * np.divide(size_m, 2)


def stretch_sd(corners_m: Floats, covariance: Floats) -> float:
    """The relative spread of a rectangle's proportions and shear, given its corners' (8, 8)."""
    stretches = np.array([UNIT_SQUARE * (1, -1), UNIT_SQUARE[:, ::-1]]).reshape(2, 8) / 2
    variance = np.trace(stretches @ covariance @ stretches.T)
    return float(np.sqrt(variance) / np.ptp(corners_m, axis=0).mean())


def check_corners(corners_px: Floats) -> None:
    """Raise `ValueError` unless the (4, 2) points can be a rectangle's, seen from its front."""
    sides = np.roll(corners_px, -1, axis=0) - corners_px
    directions = sides / (np.hypot(sides[:, :1], sides[:, 1:]) + 1e-9)
    (x, y), (next_x, next_y) = directions.T, np.roll(directions, -1, axis=0).T
    sines = x * next_y - y * next_x
    order = "give top left, top right, bottom right, bottom left"
    if abs(sines).min() < _FLATTEST_CORNER_SINE:
        raise ValueError("three of the corners lie in a line, or two coincide")
    if (sines < 0).all():
        raise ValueError(f"the corners run anticlockwise: {order}")
    if (sines < 0).any():
        raise ValueError(f"the corners are crossed: {order}")


def solve_face(
    corners_px: Floats, camera_matrix: Floats, width_m: float | None, height_m: float | None
) -> tuple[tuple[float, float], Floats]:
    """The face's width and height, of which one may be unknown, and its (4, 4) pose.

    Raises:
        ValueError: No rectangle with those sides has these corners.
    """
    rays = warp_points(np.linalg.inv(camera_matrix), corners_px)
    if not (width_m and height_m):
        aspect = _best_aspect(rays)
        width_m = width_m or (height_m or 1.0) * aspect
        height_m = width_m / aspect
    pose, miss = _best_pose(rectangle((width_m, height_m)), rays)
    miss_px, diagonal_px = miss * camera_matrix[0, 0], np.hypot(*np.ptp(corners_px, axis=0))
    if miss_px > _SLACK_PX + _SLACK_SHARE * diagonal_px:
        raise ValueError(
            f"the corners are {miss_px:.0f} pixels from those of any face of {width_m:.3g} × "
            f"{height_m:.3g} m: check their order, the sides, focal_px and principal_point_px"
        )
    return (width_m, height_m), pose


def _best_aspect(rays: Floats) -> float:
    """Width over height of the rectangle that fits best."""
    best, offsets = 0.0, _LOG_ASPECTS
    for _ in range(_ZOOMS):
        misses = [_best_pose(rectangle((np.exp(best + each), 1.0)), rays)[1] for each in offsets]
        best, offsets = best + offsets[np.argmin(misses)], offsets / 10
    return float(np.exp(best))


def _best_pose(points_m: Floats, rays: Floats) -> tuple[Floats, float]:
    """The pose that projects a plane's points nearest to their rays, and the RMS miss."""
    points, lens, solutions = np.pad(points_m, ((0, 0), (0, 1))), (np.eye(3), None), []
    _, turns, shifts, _ = cv2.solvePnPGeneric(points, rays, *lens, flags=cv2.SOLVEPNP_IPPE)
    for turn, shift in zip(turns, shifts, strict=True):
        _, turn, shift = cv2.solvePnP(points, rays, *lens, turn, shift, useExtrinsicGuess=True)
        pose = make_pose(from_rotation_vector(turn), shift.ravel())
        misses = warp_points(pose[:3, [0, 1, 3]], points_m) - rays
        solutions.append((pose, float(np.nan_to_num(np.sqrt(np.mean(misses**2) * 2), nan=np.inf))))
    return min(solutions, key=lambda solution: solution[1], default=(np.eye(4), np.inf))
