"""Warps: 3 × 3 homographies between planes whose coordinates count pixels' edges, as boxes do.

A warp W takes the point (x, y) to (u / w, v / w), where (u, v, w) = W (x, y, 1) and W[2, 2] = 1.
"""

import cv2
import numpy as np

from ..support.arrays import Floats, Image
from ..support.compiled import inlined, kernel


def jacobians(warps: Floats) -> Floats:
    """(..., 2, 2): the linear part of each warp at the origin."""
    return warps[..., :2, :2] - warps[..., :2, 2:] * warps[..., 2:, :2]


def unit_sizes_px(warps: Floats) -> Floats:
    """Pixels for each unit of length at the origin, as the square root of the area."""
    linear = jacobians(warps)
    return np.sqrt(abs(linear[:, 0, 0] * linear[:, 1, 1] - linear[:, 0, 1] * linear[:, 1, 0]))


@kernel
def squared_strains(before: Floats, after: Floats) -> Floats:
    """(n,): the squared strain between two lists of warps. A shift or a roll is none."""
    strains = np.empty(len(before))
    for n in range(len(before)):
        (a, b, c, d), (e, f, g, h) = _linear_part(before[n]), _linear_part(after[n])
        # The rows of the change, which is the later linear part over the earlier.
        over = 1 / (a * d - b * c)
        xx, xy = (e * d - f * c) * over, (f * a - e * b) * over
        yx, yy = (g * d - h * c) * over, (h * a - g * b) * over
        across, down, shear = xx * xx + yx * yx - 1, xy * xy + yy * yy - 1, xx * xy + yx * yy
        strains[n] = (across * across + down * down + 2 * shear * shear) / 4
    return strains


@inlined
def _linear_part(warp: Floats) -> tuple[float, float, float, float]:
    """One warp's `jacobians`, row by row."""
    x, y, u, v = warp[0, 2], warp[1, 2], warp[2, 0], warp[2, 1]
    return warp[0, 0] - x * u, warp[0, 1] - x * v, warp[1, 0] - y * u, warp[1, 1] - y * v


def warp_image(
    image: "Image | Floats",
    warp: Floats,
    size_px: tuple[int, int],
    border: int = cv2.BORDER_REPLICATE,
) -> "Image | Floats":
    """The image under an affine 3 × 3 `warp` of `Box` coordinates, without aliasing."""
    zoom = np.sqrt(abs(np.linalg.det(warp)))
    if zoom < 0.9:
        height, width = image.shape[:2]
        smaller = max(round(width * zoom), 1), max(round(height * zoom), 1)
        image = cv2.resize(image, smaller, interpolation=cv2.INTER_AREA)
        warp = warp @ np.diag([width / smaller[0], height / smaller[1], 1])
    # OpenCV counts from pixels' centres, and boxes from their corners.
    between_centres = warp[:2].copy()
    between_centres[:, 2] += (warp[:2, :2].sum(1) - 1) / 2
    return cv2.warpAffine(image, between_centres, size_px, borderMode=border)


def warp_points(warp: Floats, points: Floats) -> Floats:
    """(..., n, 2): the (n, 2) points under one or several (..., 3, 3) warps."""
    moved = points @ warp[..., :2].swapaxes(-1, -2) + warp[..., None, :, 2]
    return moved[..., :2] / moved[..., 2:]


def warp_between(source: Floats, target: Floats) -> Floats:
    """The warp that takes four points (4, 2) to four others. OpenCV's has single precision."""
    equations = []
    for (x, y), (u, v) in zip(source.tolist(), target.tolist(), strict=True):
        equations += [(x, y, 1, 0, 0, 0, -u * x, -u * y), (0, 0, 0, x, y, 1, -v * x, -v * y)]
    is_regular, solution = cv2.solve(np.array(equations, float), target.reshape(8, 1).astype(float))
    if not is_regular:
        raise np.linalg.LinAlgError("three of the points are in a line")
    return np.array([*solution.flat, 1.0]).reshape(3, 3)
