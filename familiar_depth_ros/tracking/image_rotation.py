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
from ..support.arrays import Floats, Ints
from ..support.compiled import inlined, kernel
from ..support.least_squares import add_equations, add_prior, cauchy, solve_step

_STRIDE = 3
"""In cells. The thumbnails are blurred, so the cells in between would add little."""
_BLUR_CELLS = 1.0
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
_PRIOR_SDS_PER_S = np.array([1.0, 1.0, 1.0, 0.015, 0.015, 1.0])
"""Of the rotation in radians, and of the translation in the scene's depths. With more room for a
step sideways, the parallax of driving straight ahead is taken for a turn."""
_PHOTOMETRY_SDS = np.array([20.0, 0.2])
"""Of the change in brightness, in grey levels, and in contrast."""
_MOST_UNEXPLAINED = 0.2
"""Of the contrast. A fit that leaves more has found no motion that the background shares."""


class Rotation(NamedTuple):
    """A rotation vector that takes the earlier frame's rays to the later one's, and the variance
    of its worst component in rad²."""

    vector: Floats
    variance: float


def image_rotation(
    before: Floats,
    after: Floats,
    cell_px: float,
    camera: Camera,
    boxes: Floats,
    shift_px: Floats,
    duration_s: float,
) -> Rotation | None:
    """The rotation that the background shows, or None if it shows none.

    Args:
        before, after: Thumbnails of the two frames, whose cells are `cell_px` wide.
        boxes: (n, 4): objects that may move by themselves, which are left out.
        shift_px: (2,): roughly how far the picture has moved.
    """
    if min(before.shape) < _FEWEST_CELLS or cv2.norm(before, after, cv2.NORM_INF) < _UNCHANGED:
        return None
    cells, flows = _flow_model(camera, before.shape, cell_px)
    is_background = np.ones(before.shape, bool)
    across, down = (2 * _BLUR_CELLS + abs(shift) / cell_px for shift in shift_px.tolist())
    margin = -across, -down, across, down
    for x0, y0, x1, y1 in np.maximum(boxes / cell_px + margin + 0.5, 0).astype(int).tolist():
        is_background[y0:y1, x0:x1] = False
    used = np.flatnonzero(is_background[cells[:, 1], cells[:, 0]])
    before, after = (cv2.GaussianBlur(each, (5, 5), _BLUR_CELLS) for each in (before, after))
    prior_sds = np.concatenate([_PRIOR_SDS_PER_S * duration_s, _PHOTOMETRY_SDS])
    motion = np.zeros(8)
    motion[:2] = -shift_px[1] / camera.fy_px, shift_px[0] / camera.fx_px
    settled = _SETTLED_CELLS * cell_px / camera.fx_px
    variance, unexplained = _fit(before, after, cells, flows, used, prior_sds, settled, motion)
    if not unexplained < _MOST_UNEXPLAINED:
        return None
    return Rotation(motion[:3], variance)


@lru_cache(maxsize=4)
def _flow_model(camera: Camera, shape: tuple[int, ...], cell_px: float) -> tuple[Ints, Floats]:
    """The sampled cells (n, 2), and their flows (n, 2, 6) in cells for each unit of motion."""
    rows, columns = np.mgrid[2 : shape[0] - 2 : _STRIDE, 2 : shape[1] - 2 : _STRIDE]
    cells = np.stack([columns.ravel(), rows.ravel()], 1)
    rays = camera.rays((cells + 0.5) * cell_px)
    (x, y), one, zero = rays.T, np.ones(len(rays)), np.zeros(len(rays))
    of_rays = [[-x * y, 1 + x * x, -y, one, zero, x], [-1 - y * y, x * y, x, zero, one, y]]
    lens = [(camera.pixels(rays + step) - camera.pixels(rays)) / 1e-4 for step in 1e-4 * np.eye(2)]
    flows = np.einsum("jni,jkn->nik", lens, of_rays) / cell_px
    known = np.isfinite(flows).all((1, 2))
    return cells[known], np.ascontiguousarray(flows[known])


@kernel
def _fit(
    before: Floats,
    after: Floats,
    cells: Ints,
    flows: Floats,
    used: Ints,
    prior_sds: Floats,
    settled: float,
    motion: Floats,
) -> tuple[float, float]:
    """Refine `motion` by Gauss–Newton steps, under a prior that expects none.

    Returns the variance of the rotation's worst component, and what is left unexplained.
    """
    for _ in range(_MAX_STEPS):
        system, unexplained = _normal_equations(before, after, cells, flows, used, motion)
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
    before: Floats, after: Floats, cells: Ints, flows: Floats, used: Ints, motion: Floats
) -> tuple[Floats, float]:
    """(9, 9): [J r]ᵀ W [J r] under Cauchy weights; and the mean residual over the contrast.

    Each image is sampled half the flow away, which makes the linear flow exact to second order.
    """
    terms, parallaxes = np.zeros((9, len(used)), np.float32), np.zeros(len(used), np.float32)
    first, second = np.empty(3), np.empty(3)
    count, spread, total, squares = 0, 0.0, 0.0, 0.0
    for index in used:
        flow, (x, y), dx, dy = flows[index], cells[index], 0.0, 0.0
        for p in range(6):
            dx, dy = dx + flow[0, p] * motion[p] / 2, dy + flow[1, p] * motion[p] / 2
        if not (_sample(before, x - dx, y - dy, first) and _sample(after, x + dx, y + dy, second)):
            continue
        gx, gy = (first[1] + second[1]) / 2, (first[2] + second[2]) / 2
        grey = (first[0] + second[0]) / 2 - 128
        for p in range(6):
            terms[p, count] = gx * flow[0, p] + gy * flow[1, p]
            parallaxes[count] += (p >= 3) * _PARALLAX_SHARE * terms[p, count] * motion[p]
        terms[6, count], terms[7, count] = 1, grey
        terms[8, count] = first[0] - second[0] - motion[6] - motion[7] * grey
        spread += np.sqrt(abs(terms[8, count]))
        count, total, squares = count + 1, total + grey, squares + grey * grey
    # The mean of the roots is near the median, and needs no sorting.
    scale = (spread / count) ** 2
    weights, system = np.empty(count, np.float32), np.zeros((9, 9))
    for i in range(count):
        variance = scale**2 + _NOISE**2 + parallaxes[i] ** 2
        weights[i] = _INDEPENDENT_SHARE / variance * cauchy(terms[8, i] ** 2, variance)
    add_equations(system, terms, weights)
    return system, scale / np.sqrt(squares / count - (total / count) ** 2)


@inlined
def _sample(image: Floats, x: float, y: float, out: Floats) -> bool:
    """Write the grey level and its slopes; whether the place is clear of the blurred rim."""
    if not (1 <= x < image.shape[1] - 2 and 1 <= y < image.shape[0] - 2):
        return False
    column, row = int(x), int(y)
    out[0] = out[1] = out[2] = 0.0
    for i in row, row + 1:
        for j in column, column + 1:
            share = (1 - abs(x - j)) * (1 - abs(y - i))
            out[0] += share * image[i, j]
            out[1] += share * (image[i, j + 1] - image[i, j - 1]) / 2
            out[2] += share * (image[i + 1, j] - image[i - 1, j]) / 2
    return True
