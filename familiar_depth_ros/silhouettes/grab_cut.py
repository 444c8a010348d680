"""Cutting an object out of its box by its colours: GrabCut (Rother, Kolmogorov and Blake, 2004)."""

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Flags, Image

_CORE = 0.12
"""The middle of a box, by this share of its sides, is surely object."""
_THINNEST = 0.03
"""Of the box's longer side. A thinner strand is more likely a line of the room."""


def grab_cut(image: Image, box: Box, area: Box, side_px: int, iterations: int) -> Flags:
    """A mask of the image's size: the largest part of the foreground in `box`, without holes.

    Args:
        area: A part of the image around `box`. What lies between the two is background.
        side_px: The box's longer side is scaled to this first. The time grows with its square.
    """
    x0, y0, x1, y1 = map(round, area)
    scale = side_px / max(box.width, box.height)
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
    cv2.grabCut(colours, labels, None, None, None, iterations, cv2.GC_INIT_WITH_MASK)
    thinnest_px = 2 * int(_THINNEST * side_px / 2) + 1
    foreground = cv2.morphologyEx(labels & 1, cv2.MORPH_OPEN, np.ones((thinnest_px,) * 2, np.uint8))
    outlines = cv2.findContours(foreground, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = sorted(outlines, key=cv2.contourArea)[-1:]
    filled = cv2.drawContours(np.zeros_like(foreground), largest, -1, 255, cv2.FILLED)
    mask[y0:y1, x0:x1] = cv2.resize(filled, (x1 - x0, y1 - y0)) > 127
    return mask
