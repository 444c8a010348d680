"""Finding the object in the box that a user drew, so that the room around it is not learnt."""

import cv2
import numpy as np

from ..geometry.boxes import Box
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
_CORE = 0.12
"""The middle of a box, by this share of its sides, is surely object."""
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
    if face and face.supports.mean() >= _SURE_SUPPORT:
        mask = _filled(face.corners_px, image.shape[:2])
        if _stands_on_plain_ground(image, box):  # Colours then also show a solid's other faces.
            mask |= _grab_cut(image, box, area)
    else:
        mask = _grab_cut(image, box, area)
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


def _grab_cut(image: Image, box: Box, area: Box) -> Flags:
    """The largest part of GrabCut's foreground (Rother and others, 2004), without holes."""
    x0, y0, x1, y1 = map(round, area)
    scale = _GRABCUT_SIDE_PX / max(box.width, box.height)
    size = max(round((x1 - x0) * scale), 8), max(round((y1 - y0) * scale), 8)
    small = cv2.resize(image[y0:y1, x0:x1], size, interpolation=cv2.INTER_AREA)
    labels = np.full(size[::-1], cv2.GC_BGD, np.uint8)
    for part, label in (box, cv2.GC_PR_FGD), (box.enlarged(_CORE), cv2.GC_FGD):
        edges = np.reshape(part.shifted(-x0, -y0), (2, 2)) * size / (x1 - x0, y1 - y0)
        (left, top), (right, bottom) = np.rint(edges).astype(int)
        labels[top : max(bottom, top + 1), left : max(right, left + 1)] = label
    mask = np.zeros(image.shape[:2], bool)
    cv2.setRNGSeed(0)  # Its colour models start from k-means.
    colours = small if small.ndim == 3 else cv2.merge([small] * 3)
    cv2.grabCut(colours, labels, None, None, None, _GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK)
    foreground = cv2.morphologyEx(labels & 1, cv2.MORPH_OPEN, None)
    outlines = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = sorted(outlines, key=cv2.contourArea)[-1:]
    filled = cv2.drawContours(np.zeros_like(foreground), largest, -1, 255, cv2.FILLED)
    mask[y0:y1, x0:x1] = cv2.resize(filled, (x1 - x0, y1 - y0)) > 127
    return mask
