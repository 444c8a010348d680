"""Finding the object in the box that a user drew, so that the room around it is not learnt."""

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..silhouettes.grab_cut import grab_cut
from ..support.arrays import Flags, Floats, Image
from .quadrilaterals import find_quadrilateral

_SURROUNDINGS, _LEAST_SURROUNDINGS = 1.4, 1.15
"""The room is sampled this far round the box. With less area there, the photo is a crop already."""
_LEAST_SPAN = 0.45
"""Of the box's width and height. A smaller shape is more likely a label than the object."""
_SURE_SUPPORT = 0.5
"""Of a quadrilateral's sides. Faces have more, and what is fitted to other shapes has less."""
_FILLED_SHARE = 0.93
"""A box that its object fills so far is its outline already."""
_PLAIN_LEVELS = 30
"""Shading and grain vary a table's colour by less, and clutter by more."""

_GRABCUT_SIDE_PX, _GRABCUT_ITERATIONS = 96, 3
_LEAST_SHARE = 0.12
"""Of the box's area. A smaller cut has found little more than the core."""


def find_silhouette(image: Image, box: Box) -> "Flags | None":
    """The object in the middle of `box` as a mask of the image's size; None if that is the box.

    A printed face has every colour, so it is found by its four sides. Other objects are cut out
    by their colours. A mask that is too small is the safer mistake: the depth stays right.
    """
    area = box.enlarged(_SURROUNDINGS).intersection(Box(0, 0, *image.shape[1::-1]))
    if area.area < _LEAST_SURROUNDINGS * box.area:
        return None
    face = find_quadrilateral(image, box, _LEAST_SPAN)
    mask = np.zeros(image.shape[:2], bool)
    if face and face.supports.mean() >= _SURE_SUPPORT:
        mask = _filled(face.corners_px, image.shape[:2])
    # On plain ground, colours also show a solid's other faces.
    if not mask.any() or _stands_on_plain_ground(image, box):
        mask |= grab_cut(image, box, area, _GRABCUT_SIDE_PX, _GRABCUT_ITERATIONS)
    x0, y0, x1, y1 = map(round, box)
    return mask if _LEAST_SHARE < mask[y0:y1, x0:x1].mean() < _FILLED_SHARE else None


def _filled(corners_px: Floats, shape: tuple[int, ...]) -> Flags:
    mask = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(mask, np.rint(16 * (corners_px - 0.5)).astype(np.int32), 255, cv2.LINE_AA, 4)
    return mask == 255  # OpenCV also draws the pixels that the outline only touches.


def _stands_on_plain_ground(image: Image, box: Box) -> bool:
    """Whether nearly all of the box's rim has one colour."""
    x0, y0, x1, y1 = map(round, box.enlarged(1.1).intersection(Box(0, 0, *image.shape[1::-1])))
    small = np.atleast_3d(cv2.resize(image[y0:y1, x0:x1], (32, 32), interpolation=cv2.INTER_AREA))
    rim = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]])
    return bool(np.percentile(abs(rim - np.median(rim, axis=0)).max(axis=1), 90) < _PLAIN_LEVELS)
