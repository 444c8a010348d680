"""From a matched feature to a vote: where its template would be (Chen and Liu, section 3.1)."""

from dataclasses import dataclass

import numpy as np

from ..alignment.patterns import COARSE, OPACITY, PLANES, Grids, Shapes, X, Y, pattern_planes
from ..alignment.photometry import DARK
from ..alignment.pyramid import TO_OPPONENT, Pyramid
from ..features.database import FeatureDatabase
from ..features.mklr import NEIGHBOURS
from ..support.arrays import Flags, Floats, Ints
from ..support.compiled import inlined, kernel

_MIN_UNIT_PX = 6.0
"""Half the side of the smallest object whose pattern can be told from chance."""
_MIDDLE_SD_UNITS = 0.3
"""The blur of the pixel that the middle is compared with."""
_RANK_DISCOUNTS = np.arange(1.0, NEIGHBOURS + 1) ** -0.3
"""Measured: a match is right about as often as its rank among the neighbours to this power."""
# How far a right vote's colour is off: more for vivid colours, and much more in brightness.
_TINT_SD, _TINT_SD_PER_SATURATION, _LOG_BRIGHTNESS_SD = 0.1, 0.25, 0.5
_VIVIDNESS_GAIN = 3.0
"""Vivid colours are rare, so that a match of one is seldom chance."""
_SURE_FEATURE_FLOOR = 0.3
"""A feature that the classifier is sure of counts even where the colour is hidden or off."""


@dataclass(frozen=True, eq=False)
class Votes:
    """Claims that a template is at some place in the frame.

    Attributes:
        templates: (n,).
        warps: (n, 3, 3): from the template's unit coordinates to the frame's pixels.
        points_px: (n, 2): where the frame's feature is.
        weights: (n,).
    """

    templates: Ints
    warps: Floats
    points_px: Floats
    weights: Floats

    def __getitem__(self, chosen: "Flags | Ints") -> "Votes":
        return Votes(*(array[chosen] for array in vars(self).values()))


def unit_anchors(database: FeatureDatabase, shapes: Shapes) -> Floats:
    """(features, 2, 3): from its template's unit coordinates to each training feature's frame."""
    to_template = np.concatenate([shapes.to_template, np.zeros((1, 3, 3))], dtype=np.float32)
    return database.anchors @ to_template[database.templates]


def middle_colours(grids: Grids) -> Floats:
    """(templates, 3): the opponent colours of each object's middle."""
    colours = np.empty((len(grids.layout), 3), np.float32)
    for template in range(len(colours)):
        pattern = pattern_planes(grids, template, COARSE).reshape(PLANES, -1)
        squared_units = pattern[X] ** 2 + pattern[Y] ** 2
        weights = pattern[OPACITY] * np.exp(-squared_units / (2 * _MIDDLE_SD_UNITS**2))
        colours[template] = pattern[:OPACITY] @ weights / (weights.sum() + 1e-9)
    return colours


def cast_votes(frames: Floats, anchors: Floats, templates: Ints, weights: Floats) -> Votes:
    """One vote for each of the (n, 4) feature `frames`, from its match's `unit_anchors`."""
    return Votes(templates, _warps(frames, anchors), frames[:, :2].copy(), weights)


@kernel
def _warps(frames: Floats, anchors: Floats) -> Floats:
    warps = np.zeros((len(frames), 3, 3))
    for n in range(len(frames)):
        cos, sin = frames[n, 2] * np.cos(frames[n, 3]), frames[n, 2] * np.sin(frames[n, 3])
        for column in range(3):
            warps[n, 0, column] = cos * anchors[n, 0, column] - sin * anchors[n, 1, column]
            warps[n, 1, column] = sin * anchors[n, 0, column] + cos * anchors[n, 1, column]
        warps[n, 0, 2] += frames[n, 0]
        warps[n, 1, 2] += frames[n, 1]
        warps[n, 2, 2] = 1
    return warps


@kernel
def weigh_matches(
    pyramid: Pyramid,
    frames: Floats,
    neighbours: Ints,
    probabilities: Floats,
    templates: Ints,
    anchors: Floats,
    labels: Ints,
    colours: Floats,
    planes: Ints,
) -> Floats:
    """(n, k): the weight of each feature's vote for each of its k `neighbours` in the database.

    It is the classifier's probability for that object, times the likeness of one pixel: the colour
    where the vote puts the object's middle. A vote that cannot be right gets 0.

    Args:
        pyramid: The frame.
        frames: (n, 4): its features.
        neighbours: (n, k): the training features that are nearest to each.
        probabilities: (n, classes).
        templates: (features,): each training feature's, or -1 if it is not to vote.
        anchors: (features, 2, 3): their `unit_anchors`.
        labels: (templates,): each template's class.
        colours: (templates, 3): the opponent colours of its middle.
        planes: (templates,): how many of them can be compared.
    """
    weights = np.zeros(neighbours.shape, np.float32)
    for n in range(len(frames)):
        sigma = frames[n, 2]
        cos, sin = sigma * np.cos(frames[n, 3]), sigma * np.sin(frames[n, 3])
        for rank in range(neighbours.shape[1]):
            template = templates[neighbours[n, rank]]
            if template < 0:
                continue
            anchor = anchors[neighbours[n, rank]]
            x = frames[n, 0] + cos * anchor[0, 2] - sin * anchor[1, 2]
            y = frames[n, 1] + sin * anchor[0, 2] + cos * anchor[1, 2]
            unit_px = sigma * np.sqrt(
                abs(anchor[0, 0] * anchor[1, 1] - anchor[0, 1] * anchor[1, 0])
            )
            in_view = 0 < x < pyramid.layout[0, 1] and 0 < y < pyramid.layout[0, 2]
            if unit_px > _MIN_UNIT_PX and in_view:
                seen = _colour_at(pyramid, x, y, unit_px / 2)
                likeness = _likeness(colours[template], seen, planes[template])
                probability = probabilities[n, labels[template]]
                likeness = max(likeness, _SURE_FEATURE_FLOOR * probability**4)
                weights[n, rank] = probability * _RANK_DISCOUNTS[rank] * likeness
    return weights


@inlined
def _colour_at(pyramid: Pyramid, x: float, y: float, size_px: float) -> tuple[float, float, float]:
    """The opponent colours of the largest pixel at (x, y) that is at most `size_px` wide."""
    level, step_px = 0, 1.0
    while 2 * step_px <= size_px and level < len(pyramid.layout) - 1:
        level, step_px = level + 1, 2 * step_px
    start, width, height = pyramid.layout[level]
    column, row = min(int(x / step_px + 0.5), width - 1), min(int(y / step_px + 0.5), height - 1)
    pixel, mix = pyramid.pixels[start + row * width + column], TO_OPPONENT
    blue, green, red = pixel & 255, pixel >> 8 & 255, pixel >> 16 & 255
    return (
        mix[0, 0] * blue + mix[0, 1] * green + mix[0, 2] * red,
        mix[1, 0] * blue + mix[1, 1] * green + mix[1, 2] * red,
        mix[2, 0] * blue + mix[2, 1] * green + mix[2, 2] * red,
    )


@inlined
def _likeness(known: Floats, seen: tuple[float, float, float], planes: int) -> float:
    """Student's likelihood of a colour. Chroma is taken relative to brightness."""
    known_luma, seen_luma = known[0] + DARK, seen[0] + DARK
    # Close to the square of the ratio's logarithm, and quicker.
    error = (seen_luma - known_luma) ** 2 / (seen_luma * known_luma * _LOG_BRIGHTNESS_SD**2)
    saturation = 0.0
    if planes > 1:
        u, v = known[1] / known_luma, known[2] / known_luma
        saturation = np.sqrt(u * u + v * v)
        tint_sd = _TINT_SD + _TINT_SD_PER_SATURATION * saturation
        error += ((seen[1] / seen_luma - u) ** 2 + (seen[2] / seen_luma - v) ** 2) / tint_sd**2
    return (1 + _VIVIDNESS_GAIN * saturation) / (1 + error) ** 2
