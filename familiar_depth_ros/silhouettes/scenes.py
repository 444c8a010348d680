"""Small scenes composed of exemplars and backgrounds, in place of labelled frames."""

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Flags, Image
from .windows import SIDE_PX, Window, WindowCutter

_SCENE_PX = 96
# The share of a background that a scene may show: so little is as plain as a wall or a table.
_LEAST_SCENERY = 0.05
_ROLL_SD_DEG = 12.0
_SHEAR_SD = 0.1
_BOX_SD = 0.08
# Of the logarithms of exposure, of each channel's gain, of gamma and of saturation.
_EXPOSURE_SD, _TINT_SD, _GAMMA_SD, _SATURATION_SD = 0.25, 0.06, 0.15, 0.2


def compose(
    window: Image, silhouette: Flags, background: Image, random: np.random.Generator
) -> tuple[Window, Window]:
    """An exemplar on a background, turned, relit and loosely boxed; and that place without it."""
    scenery = _scenery(background, random)
    centre = (SIDE_PX / 2, SIDE_PX / 2)
    warp = cv2.getRotationMatrix2D(centre, random.normal(0, _ROLL_SD_DEG), 1.0)
    warp[0] += random.normal(0, _SHEAR_SD) * (warp[1] - (0, 0, centre[1]))
    warp[:, 2] += (_SCENE_PX - SIDE_PX) / 2
    size = (_SCENE_PX, _SCENE_PX)
    mask = cv2.warpAffine(silhouette.astype(np.uint8), warp, size)
    scene = np.where(mask[..., None], cv2.warpAffine(_relit(window, random), warp, size), scenery)
    left, top, width, height = cv2.boundingRect(mask)
    extent = np.maximum((width, height), SIDE_PX / 4)
    errors = np.clip(random.normal(0, _BOX_SD, 4), -0.2, 0.2) * np.tile(extent, 2)
    box = Box(*np.add(errors, (left, top, left + extent[0], top + extent[1])).tolist())
    blurred = cv2.GaussianBlur(scene, (5, 5), random.uniform(0.3, 1.2))
    return WindowCutter(blurred).cut(box), WindowCutter(scenery).cut(box)


def _scenery(background: Image, random: np.random.Generator) -> Image:
    room = np.array(background.shape[:2])
    side = max(round(room.min() * _LEAST_SCENERY ** random.random()), 2)
    top, left = random.integers(np.maximum(room - side, 0) + 1)
    return cv2.resize(background[top : top + side, left : left + side], (_SCENE_PX, _SCENE_PX))


def _relit(window: Image, random: np.random.Generator) -> Image:
    gains = np.exp(random.normal(0, _EXPOSURE_SD) + random.normal(0, _TINT_SD, 3))
    saturation = np.exp(random.normal(0, _SATURATION_SD))
    mixing = np.diag(gains) @ (saturation * np.eye(3) + (1 - saturation) / 3)
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(random.normal(0, _GAMMA_SD))
    return cv2.LUT(cv2.transform(window, mixing), curve.astype(np.uint8))
