"""The size and pose of a rectangular face, from its four corners in a photo.

Corners run top left, top right, bottom right, bottom left. The face's frame has its origin in the
middle, x to the right, y down and z into the face.
"""

from math import nan

import numpy as np

from ..geometry.warps import warp_between, warp_points
from ..support.arrays import Floats
from .plane_pose import plane_poses

UNIT_SQUARE = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]])
_FLATTEST_CORNER_SINE = 0.1
"""A face that shows a corner of 6° is seen edge on."""
_SLACK_PX, _SLACK_SHARE = 1.0, 0.02
"""How far clicked corners may miss a rectangle's: a pixel, and a share of the face's diagonal."""
_SQUARE_ON_SHARE = 0.005
"""Of the diagonal. A face that fills a third of the view and shows no more perspective than this is
turned by under 4°, which shortens a side by 0.2 %."""
_SQUARE_LOG_ASPECT = 0.03
"""Sides that differ by less than 3 % cannot be told apart, and swapping them matters little."""
_LOG_ASPECT_RANGE = 0.7
"""The fit is sought within a factor of 2 of the closed form, which ignores the right angles."""
_RAY_SD = 1e-4
"""A tenth of a pixel. All corners count alike, so this only sets where the solver stops."""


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


def face_size(
    corners_px: Floats,
    camera_matrix: "Floats | None",
    width_m: float | None,
    height_m: float | None,
) -> tuple[float, float]:
    """The face's width and height, of which the corners may have to give one.

    Raises:
        ValueError: If the sides that are given do not settle it, or seem to be swapped.
    """
    across, down = _mean_sides(corners_px)
    lengths_px = np.hypot(*across), np.hypot(*down)
    is_sideways = abs(across[0]) / lengths_px[0] < abs(down[0]) / lengths_px[1]
    if width_m and height_m and not is_sideways:
        return width_m, height_m
    aspect = lengths_px[0] / lengths_px[1]
    if camera_matrix is not None:
        aspect = _best_aspect(warp_points(np.linalg.inv(camera_matrix), corners_px))
    # Corners that begin one place late look just like a face that lies on its side.
    start = "the corners begin at the bottom left or the top right: begin at the top left"
    if width_m and height_m:
        if np.log(aspect) * np.log(width_m / height_m) < -(_SQUARE_LOG_ASPECT**2):
            raise ValueError(f"{start}; the width runs from the first corner to the second")
        return width_m, height_m
    if is_sideways:
        raise ValueError(f"{start} or, if the face lies on its side, give its width and its height")
    if camera_matrix is None and not _is_square_on(corners_px):
        raise ValueError(
            "without a focal length, a face that is not seen square on needs both its width "
            "and its height"
        )
    width_m = width_m or (height_m or nan) * float(aspect)
    return width_m, width_m / float(aspect)


def face_pose(corners_px: Floats, camera_matrix: Floats, size_m: tuple[float, float]) -> Floats:
    """(4, 4): the pose of a face of that width and height.

    Raises:
        ValueError: No rectangle with those sides has these corners.
    """
    rays = warp_points(np.linalg.inv(camera_matrix), corners_px)
    pose, miss = _best_pose(size_m, rays)
    miss_px, diagonal_px = miss * camera_matrix[0, 0], np.hypot(*np.ptp(corners_px, axis=0))
    if not miss_px <= _SLACK_PX + _SLACK_SHARE * diagonal_px:
        raise ValueError(
            f"the corners are {miss_px:.0f} pixels from those of any face of {size_m[0]:.3g} × "
            f"{size_m[1]:.3g} m: check their order, the sides, focal_px and principal_point_px"
        )
    return pose


def _mean_sides(corners_px: Floats) -> Floats:
    """(2, 2): the vector along the face's width, and that along its height."""
    return UNIT_SQUARE.T @ corners_px / 2


def _is_square_on(corners_px: Floats) -> bool:
    """Whether the corners are a rectangle's in the photo itself: equal diagonals that halve."""
    diagonals_px = np.hypot(*(corners_px[:2] - corners_px[2:]).T)
    middles = (corners_px[:2] + corners_px[2:]) / 2
    miss_px = max(np.ptp(diagonals_px) / 2, np.hypot(*(middles[0] - middles[1])))
    return bool(miss_px <= _SQUARE_ON_SHARE * diagonals_px.mean())


def _best_aspect(rays: Floats) -> float:
    """Width over height of the rectangle that fits the (4, 2) rays best."""
    from scipy.optimize import minimize_scalar

    # The homography's first two columns are the face's sides in space, up to one scale.
    width, height = np.linalg.norm(warp_between(UNIT_SQUARE, rays)[:, :2], axis=0)
    start = np.log(width / height)
    best = minimize_scalar(
        lambda log_aspect: _best_pose((np.exp(log_aspect), 1.0), rays)[1],
        bounds=(start - _LOG_ASPECT_RANGE, start + _LOG_ASPECT_RANGE),
        method="bounded",
    )
    return float(np.exp(best.x))


def _best_pose(size_m: tuple[float, float], rays: Floats) -> tuple[Floats, float]:
    """The pose that projects a face's corners nearest to their rays, and the RMS miss."""
    best = plane_poses(rectangle(size_m), rays, _RAY_SD**2 * np.eye(8), np.zeros((8, 8)))[0]
    return best.pose, _RAY_SD * float(np.sqrt(best.cost / len(rays)))
