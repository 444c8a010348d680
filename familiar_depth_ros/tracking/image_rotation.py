"""The camera's rotation between two frames, from the motion of the background.

A small rotation and translation move each point of the image by a flow that is linear in both
(Longuet-Higgins and Prazdny, 1980). That flow is fitted directly to two thumbnails. Depths are
unknown, so a point counts for less the more the translation moves it. A turn is told from a step
sideways by the image's rim, which a turn moves faster than the middle.
"""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..support.arrays import Floats
from ..support.compiled import kernel
from ..support.interpolation import bilinear
from ..support.least_squares import add_equations, add_prior, cauchy, solve_step
from .patches import BLUR_CELLS, IntegralImage

_STRIDE = 3
"""In cells. The thumbnails are blurred, so the cells in between would add little."""
_FEWEST_CELLS = 8
_MAX_STEPS = 8
_SETTLED_CELLS = 0.05
_NOISE = 0.15
"""In grey levels: what a sensor and a codec leave in a blurred cell."""
_UNCHANGED = 1.5
"""In grey levels. If no cell has changed by more, the camera rests and the fit is spared."""
_PARALLAX_SHARE = 0.5
"""By so much a point's inverse depth may differ from the mean."""
_INDEPENDENT_SHARE = 0.5
"""Neighbouring residuals are alike, so that only this share of them counts as evidence."""
_PRIOR_SDS_PER_S = (1.0, 1.0, 1.0, 0.015, 0.015, 1.0)
"""Of the rotation in radians, and of the translation in the scene's depths. With more room for a
step sideways, the parallax of driving straight ahead is taken for a turn."""
_PHOTOMETRY_SDS = (20.0, 0.2)
"""Of the change in brightness, in grey levels, and in contrast."""
_MOST_UNEXPLAINED = 0.2
"""Of the contrast. A fit that leaves more has found no motion that the background shares."""


class Rotation(NamedTuple):
    """A rotation vector that takes the earlier frame's rays to the later one's, and the variance
    of its worst component in rad²."""

    vector: Floats
    variance: float


def image_rotation(
    before: IntegralImage,
    after: IntegralImage,
    camera: Camera,
    boxes: Floats,
    shift_px: tuple[float, float],
    duration_s: float,
) -> Rotation | None:
    """The rotation that the background shows, or None if it shows none.

    Args:
        boxes: (n, 4): objects that may move by themselves, which are left out.
        shift_px: Roughly how far the picture has moved.
    """
    shape, cell_px, (dx, dy) = after.thumbnail.shape, after.cell_px, shift_px
    change = cv2.norm(before.thumbnail, after.thumbnail, cv2.NORM_INF)
    if min(shape) < _FEWEST_CELLS or change < _UNCHANGED:
        return None
    motion = np.array([-dy / camera.fy_px, dx / camera.fx_px, 0, 0, 0, 0, 0, 0])
    prior_sds = np.array([*(sd * duration_s for sd in _PRIOR_SDS_PER_S), *_PHOTOMETRY_SDS])
    variance, unexplained = _fit(
        before.blurred[..., None],
        after.blurred[..., None],
        _flow_model(camera, shape, cell_px),
        boxes / cell_px,
        (2 * BLUR_CELLS + abs(dx) / cell_px, 2 * BLUR_CELLS + abs(dy) / cell_px),
        prior_sds,
        _SETTLED_CELLS * cell_px / camera.fx_px,
        motion,
    )
    if not unexplained < _MOST_UNEXPLAINED:
        return None
    return Rotation(motion[:3], variance)


@lru_cache(maxsize=4)
def _flow_model(camera: Camera, shape: tuple[int, ...], cell_px: float) -> Floats:
    """(2, 7, n): along x and y, the sampled cells' flow for each unit of motion, and place."""
    rows, columns = np.mgrid[2 : shape[0] - 2 : _STRIDE, 2 : shape[1] - 2 : _STRIDE]
    cells = np.stack([columns.ravel(), rows.ravel()], 1)
    rays = camera.rays((cells + 0.5) * cell_px)
    (x, y), one, zero = rays.T, np.ones(len(rays)), np.zeros(len(rays))
    of_rays = [[-x * y, 1 + x * x, -y, one, zero, x], [-1 - y * y, x * y, x, zero, one, y]]
    lens = [(camera.pixels(rays + step) - camera.pixels(rays)) / 1e-4 for step in 1e-4 * np.eye(2)]
    flows = np.einsum("jni,jkn->ikn", lens, of_rays) / cell_px
    model = np.concatenate([flows, cells.T[:, None]], 1)
    return np.ascontiguousarray(model[..., np.isfinite(flows).all((0, 1))], np.float32)


@kernel
def _fit(
    before: Floats,
    after: Floats,
    model: Floats,
    boxes: Floats,
    margins: tuple[float, float],
    prior_sds: Floats,
    settled: float,
    motion: Floats,
) -> tuple[float, float]:
    """Refine `motion` by Gauss–Newton steps on the cells that are clear of the (n, 4) boxes.

    Returns the variance of the rotation's worst component, and what is left unexplained.
    """
    shares = np.full(model.shape[2], np.float32(_INDEPENDENT_SHARE))
    for x0, y0, x1, y1 in boxes:
        x, y = np.float32((x0 + x1 - 1) / 2), np.float32((y0 + y1 - 1) / 2)
        across, down = (
            np.float32((x1 - x0) / 2 + margins[0]),
            np.float32((y1 - y0) / 2 + margins[1]),
        )
        for i in range(len(shares)):
            shares[i] *= (abs(model[0, 6, i] - x) > across) | (abs(model[1, 6, i] - y) > down)
    for _ in range(_MAX_STEPS):
        system, unexplained = _normal_equations(before, after, model, shares, motion)
        add_prior(system, prior_sds, motion)
        (step, covariance, _), largest = solve_step(system), 0.0
        for p in range(8):
            motion[p] += step[p]
            largest = max(largest, abs(step[p]) * (p < 6))
        if not largest > settled:
            break
    return max(covariance[0, 0], covariance[1, 1], covariance[2, 2]), unexplained


@kernel
def _normal_equations(
    before: Floats, after: Floats, model: Floats, shares: Floats, motion: Floats
) -> tuple[Floats, float]:
    """(9, 9): [J r]ᵀ W [J r] under Cauchy weights; and the mean residual over the contrast.

    Each image is sampled half the flow away, which makes the linear flow exact to second order.
    """
    size, (height, width, _) = len(shares), before.shape
    terms, work = np.zeros((9, size), np.float32), np.zeros((6, size), np.float32)
    weights, parallaxes, gx, gy = work[2], work[3], work[4], work[5]
    for p in range(12):
        half = np.float32(motion[p % 6] / 2)
        for i in range(size):
            work[p // 6, i] += model[p // 6, p % 6, i] * half
    count, spread, total, squares = 0, 0.0, 0.0, 0.0
    for i in range(size):
        x, y, dx, dy = model[0, 6, i], model[1, 6, i], work[0, i], work[1, i]
        # Both places must be clear of the blurred rim.
        if (
            shares[i]
            and abs(dx) < min(x - 1, width - 2 - x)
            and abs(dy) < min(y - 1, height - 2 - y)
        ):
            first, second = bilinear(before, x - dx, y - dy, 0), bilinear(after, x + dx, y + dy, 0)
            gx[i], gy[i] = (first[1] + second[1]) / 2, (first[2] + second[2]) / 2
            grey = (first[0] + second[0]) / 2 - 128
            terms[6, i], terms[7, i], weights[i] = 1, grey, shares[i]
            terms[8, i] = first[0] - second[0] - motion[6] - motion[7] * grey
            spread += np.sqrt(abs(terms[8, i]))
            count, total, squares = count + 1, total + grey, squares + grey * grey
    for p in range(6):
        share = np.float32((p >= 3) * _PARALLAX_SHARE * motion[p])
        for i in range(size):
            terms[p, i] = gx[i] * model[0, p, i] + gy[i] * model[1, p, i]
        for i in range(size):
            parallaxes[i] += share * terms[p, i]
    # The mean of the roots is near the median, and needs no sorting.
    scale, system = (spread / count) ** 2, np.zeros((9, 9))
    for i in range(size):
        variance = np.float32(scale**2 + _NOISE**2) + parallaxes[i] * parallaxes[i]
        weights[i] *= cauchy(terms[8, i] * terms[8, i], variance) / variance
    add_equations(system, terms, weights)
    return system, scale / np.sqrt(squares / count - (total / count) ** 2)
