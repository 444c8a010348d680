"""Silhouettes of a turning object: its points say roughly where it is, and colours say exactly."""

from collections.abc import Sequence

import cv2
import numpy as np

from ..support.arrays import Flags, Floats, Image, Ints
from .corners import filled
from .graph_cut import graph_cut

# Lengths are shares of the root of the area that the object's points cover.
_OUTER_MARGIN = 0.15
"""Corners are not tracked up to the rim, and a print often has a plain border."""
_LIKELY_MARGIN = 0.01
_MARGIN_PER_LOG_ODDS = 0.03
"""So that the object's colours carry its outline about half of the outer margin."""
_SURROUNDINGS = 0.35
_SPECK = 0.04
"""Thinner than a finger on anything that one hand holds."""

_COLOUR_BINS = 12
_RARE = 1e-4
"""The share that a colour is taken to have where it was not seen."""
_MAX_LOG_RATIO = 2.5
"""Neighbouring pixels are not independent evidence."""
_FOREIGN_RATIO = 12.0
"""A colour that is so much commoner beside the object than at its corners is not its own."""
_SECTORS = 16
_ARM_SHARE = 0.35
"""Of the sectors around the object: the most that two arms fill."""
_CERTAIN_LOG_ODDS = 100.0
_PATCH_PX = 5
"""Half of the tracker's window: what moved with a corner is the object's."""
_CUT_SIDE_PX = 200
"""A cut's time grows with the area, and a template's outline needs no more."""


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
    """The object's pixels in a BGR image.

    Args:
        places: (n, 2): where its points are, the hidden ones too.
        colours: Its `own_colours`.
    """
    size_px = np.sqrt(cv2.countNonZero(filled(places, image.shape)))
    x, y, width, height = cv2.boundingRect(filled(places, image.shape, _SURROUNDINGS * size_px))
    whole, part = np.zeros(image.shape[:2], bool), np.s_[y : y + height, x : x + width]
    if size_px < 2 * _PATCH_PX:
        return whole
    scale = min(1.0, _CUT_SIDE_PX / np.sqrt(width * height))
    small = cv2.resize(image[part], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    found = _cut(small, (places - (x, y)) * scale, size_px * scale, colours)
    whole[part] = cv2.resize(cv2.blur(found * 255, (3, 3)), (width, height)) > 127
    return whole


def _cut(image: Image, places: Floats, size_px: float, colours: Floats) -> Image:
    covered = filled(places, image.shape)
    outward, inward = (cv2.distanceTransform(m, cv2.DIST_L2, 5) for m in (1 - covered, covered))
    distances = (outward - inward) / size_px
    outside, bins = distances > _OUTER_MARGIN, _bins(image)
    around = np.bincount(bins[outside], minlength=len(colours)) / max(outside.sum(), 1)
    log_ratios = np.log((colours + _RARE) / (around + _RARE))[bins]
    log_odds = np.clip(log_ratios, -_MAX_LOG_RATIO, _MAX_LOG_RATIO)
    log_odds += (_LIKELY_MARGIN - distances) / _MARGIN_PER_LOG_ODDS
    speck = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(_SPECK * size_px) | 1,) * 2)
    foreign = cv2.medianBlur(_foreign(bins, outside, places.mean(0), colours).view(np.uint8), 3)
    intruders = _touching(cv2.morphologyEx(foreign, cv2.MORPH_OPEN, speck), outside)
    log_odds[outside | intruders] = -_CERTAIN_LOG_ODDS
    found = cv2.morphologyEx(graph_cut(image, log_odds).view(np.uint8), cv2.MORPH_OPEN, speck)
    return _touching(found, covered > 0).view(np.uint8)


def _foreign(bins: Ints, outside: Flags, middle: Floats, colours: Floats) -> Flags:
    """Pixels of a colour that is rare on the object, and common just outside it there only.

    That is a hand, whose arm has its colour. A wall has its colour on other sides too.
    """
    rows, columns = np.indices(bins.shape)
    turns = np.arctan2(rows - middle[1], columns - middle[0]) / (2 * np.pi)
    sectors = np.floor(turns * _SECTORS).astype(int) % _SECTORS
    cells = (sectors * len(colours) + bins)[outside]
    counts = np.bincount(cells, minlength=_SECTORS * len(colours)).reshape(_SECTORS, -1)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    usual = np.quantile(shares, 1 - _ARM_SHARE, axis=0)
    near = np.max([np.roll(shares, step, axis=0) for step in (-1, 0, 1)], axis=0)
    return (near > _FOREIGN_RATIO * (colours + usual + _RARE))[sectors, bins]


def _touching(area: Image, other: Flags) -> Flags:
    """The connected parts of an area that overlap another."""
    parts = cv2.connectedComponents(area)[1]
    return np.isin(parts, parts[other]) & (area > 0)


def _bins(pixels: Image) -> Ints:
    return (pixels.astype(int) * _COLOUR_BINS >> 8) @ _COLOUR_BINS ** np.arange(3)
