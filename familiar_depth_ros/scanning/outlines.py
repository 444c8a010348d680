"""Silhouettes of a turning object: its points say roughly where it is, and colours say exactly."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from ..shape.closeups import opponent
from ..shape.colours import colour_bins, histogram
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

_RARE = 1e-4
"""The share that a colour is taken to have where it was not seen."""
_MAX_LOG_RATIO = 2.5
"""Neighbouring pixels are not independent evidence."""
_FOREIGN_RATIO = 12.0
"""A colour that is so much commoner beside the object than at its corners is not its own."""
_SECTORS = 16
_ARM_SHARE = 0.35
"""Of the sectors around the object: the most that two arms fill."""
_LEAST_SUPPORT, _LOG_ODDS_PER_SUPPORT = 0.35, 6.0
"""A pixel with which fewer keyframes agree shows something in front of the object."""
_CERTAIN_LOG_ODDS = 100.0
_PATCH_PX = 5
"""Half of the tracker's window: what moved with a corner is the object's."""
_CUT_SIDE_PX = 200
"""A cut's time grows with the area, and a template's outline needs no more."""


def own_colours(images: Sequence[Image], corners: Sequence[Floats]) -> Floats:
    """The share of each colour around the (n, 2) corners that were tracked in each image."""
    bins = [np.empty(0, int)]
    for image, places in zip(images, corners, strict=True):
        near = np.zeros(image.shape[:2], np.uint8)
        for x, y in places.astype(int).tolist():
            cv2.circle(near, (x, y), _PATCH_PX, 1, -1)
        bins.append(_bins(image)[near > 0])
    return histogram(np.concatenate(bins))


def silhouette(image: Image, places: Floats, colours: Floats) -> Flags:
    """The object's pixels in a BGR image, if only its points are known.

    Args:
        places: (n, 2): where those are, the hidden ones too.
        colours: Its `own_colours`.
    """
    covered = filled(places, image.shape)

    def log_odds(by_colour: Floats, distances: Floats, _: Floats) -> Floats:
        return by_colour + (_LIKELY_MARGIN - distances) / _MARGIN_PER_LOG_ODDS

    return _cut(image, covered, covered, colours, log_odds)


def unhidden(image: Image, mask: Flags, support: Floats, colours: Floats) -> Flags:
    """The part of the surface's `mask` that nothing hides, by `Consistency.support`."""

    def log_odds(by_colour: Floats, distances: Floats, shares: Floats) -> Floats:
        # Odds for the object beyond its surface would draw a hidden strip at the rim with them.
        return (by_colour / 3 + _LOG_ODDS_PER_SUPPORT * (shares - _LEAST_SUPPORT)) * (distances < 0)

    hidden = mask & ~_cut(image, mask.view(np.uint8), support, colours, log_odds)
    # What is in front reaches in from outside. Within the outline it is glare, or a wrong shape.
    shown = ~_touching((hidden | ~mask).view(np.uint8), ~mask)
    return cv2.morphologyEx(shown.view(np.uint8), cv2.MORPH_OPEN, np.ones((_PATCH_PX,) * 2)) > 0


def _cut(
    image: Image,
    covered: Image,
    cue: "Floats | Image",
    colours: Floats,
    log_odds_of: Callable[[Floats, Floats, Floats], Floats],
) -> Flags:
    """The object in and around a `covered` area, without arms that reach into it.

    `log_odds_of` takes each pixel's log odds by its colour, its distance outside that
    area, and its `cue`.
    """
    size_px, whole = np.sqrt(cv2.countNonZero(covered)), np.zeros(image.shape[:2], bool)
    if size_px < 2 * _PATCH_PX:
        return whole
    x, y, width, height = cv2.boundingRect(covered)
    margin = round(_SURROUNDINGS * size_px)
    part = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
    scale = min(1.0, _CUT_SIDE_PX / np.sqrt(whole[part].size))
    small, covered, cue = (
        cv2.resize(each[part], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        for each in (image, covered, cue)
    )
    outward, inward = (cv2.distanceTransform(m, cv2.DIST_L2, 5) for m in (1 - covered, covered))
    distances, bins = (outward - inward) / (scale * size_px), _bins(small)
    outside = distances > _OUTER_MARGIN
    by_colour = np.log((colours + _RARE) / (histogram(bins[outside]) + _RARE))[bins]
    log_odds = log_odds_of(by_colour.clip(-_MAX_LOG_RATIO, _MAX_LOG_RATIO), distances, cue)
    speck = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(_SPECK * scale * size_px) | 1,) * 2)
    middle = np.argwhere(covered).mean(0)[::-1]
    foreign = cv2.medianBlur(_foreign(bins, outside, middle, colours).view(np.uint8), 3)
    arms = _touching(cv2.morphologyEx(foreign, cv2.MORPH_OPEN, speck), outside)
    log_odds[outside | arms] = -_CERTAIN_LOG_ODDS
    found = cv2.morphologyEx(graph_cut(small, log_odds).view(np.uint8), cv2.MORPH_OPEN, speck)
    found = cv2.blur(_touching(found, covered > 0) * np.uint8(255), (3, 3))
    whole[part] = cv2.resize(found, whole[part].shape[::-1]) > 127
    return whole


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


def _bins(image: Image) -> Ints:
    return colour_bins(opponent(image, 0.5))
