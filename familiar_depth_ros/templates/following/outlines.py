"""Silhouettes of a turning object: its points say roughly where it is, and colours say exactly."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...support.arrays import Flags, Floats, Image, Ints
from .corners import filled

# Lengths are shares of the root of the area that the object's points cover.
_OUTER_MARGIN = 0.15
"""Corners are not tracked up to the rim, and a print often has a plain border."""
_LIKELY_MARGIN = 0.03
_INNER_MARGIN = 0.03
_SURROUNDINGS = 0.35
_SPECK = 0.04
"""Thinner than a finger on anything that one hand holds."""

_COLOUR_BINS = 12
_FOREIGN_RATIO = 12.0
"""A colour this much commoner around the object than at its corners is not its own."""
_PATCH_PX = 5
"""Half of the tracker's window: what moved with a corner is the object's."""
_GRABCUT_SIDE_PX = 200
"""Its time grows with the area, and a template's outline needs no more."""


def own_colours(images: Sequence[Image], corners: Sequence[Floats]) -> Floats:
    """The share of each colour around the (n, 2) corners that were tracked in each image."""
    counts = np.zeros(_COLOUR_BINS**3)
    for image, places in zip(images, corners, strict=True):
        near = np.zeros(image.shape[:2], np.uint8)
        for x, y in places.astype(int).tolist():
            cv2.circle(near, (x, y), _PATCH_PX, 1, -1)
        counts += np.bincount(_bins(image[near > 0]), minlength=len(counts))
    return counts / max(counts.sum(), 1)


def silhouette(image: Image, places: Floats, colours: Floats) -> Flags:
    """The object's pixels in a BGR image, by GrabCut (Rother and others, 2004).

    Args:
        places: (n, 2): where its points are, the hidden ones too.
        colours: Its `own_colours`.
    """
    size_px = np.sqrt(cv2.countNonZero(filled(places, image.shape)))
    x, y, width, height = cv2.boundingRect(filled(places, image.shape, _SURROUNDINGS * size_px))
    whole, part = np.zeros(image.shape[:2], bool), np.s_[y : y + height, x : x + width]
    if size_px < 2 * _PATCH_PX:
        return whole
    scale = min(1.0, _GRABCUT_SIDE_PX / np.sqrt(width * height))
    small = cv2.resize(image[part], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    found = _cut(small, (places - (x, y)) * scale, size_px * scale, colours)
    whole[part] = cv2.resize(cv2.blur(found * 255, (3, 3)), (width, height)) > 127
    return whole


def _cut(image: Image, places: Floats, size_px: float, colours: Floats) -> Image:
    outer, likely, inner = (
        filled(places, image.shape, margin * size_px) > 0
        for margin in (_OUTER_MARGIN, _LIKELY_MARGIN, -_INNER_MARGIN)
    )
    speck = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(_SPECK * size_px) | 1,) * 2)
    labels = np.full(image.shape[:2], cv2.GC_BGD, np.uint8)
    labels[outer], labels[likely], labels[inner] = cv2.GC_PR_BGD, cv2.GC_PR_FGD, cv2.GC_FGD
    labels[_intruders(image, ~outer, colours, speck)] = cv2.GC_BGD
    if (labels == cv2.GC_BGD).any() and (labels == cv2.GC_FGD).any():
        cv2.setRNGSeed(0)  # Its k-means draws from OpenCV's generator.
        cv2.grabCut(image, labels, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
    found = cv2.morphologyEx(labels & 1, cv2.MORPH_OPEN, speck)
    return _touching(found, inner).astype(np.uint8)


def _intruders(image: Image, outside: Flags, colours: Floats, speck: Image) -> Flags:
    """What reaches in from outside in colours that the object lacks, as a hand does."""
    bins = _bins(image)
    around = np.bincount(bins[outside], minlength=len(colours)) / max(outside.sum(), 1)
    foreign = (around > _FOREIGN_RATIO * colours)[bins].astype(np.uint8)
    return _touching(cv2.morphologyEx(cv2.medianBlur(foreign, 3), cv2.MORPH_OPEN, speck), outside)


def _touching(area: Image, other: Flags) -> Flags:
    """The connected parts of an area that overlap another."""
    parts = cv2.connectedComponents(area)[1]
    return np.isin(parts, parts[other]) & (area > 0)


def _bins(pixels: Image) -> Ints:
    return (pixels.astype(int) * _COLOUR_BINS >> 8) @ _COLOUR_BINS ** np.arange(3)
