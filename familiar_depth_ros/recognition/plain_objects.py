"""Which objects are of one vivid colour, so that a blob of that colour can propose them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..alignment.patterns import Shapes
from ..alignment.pyramid import TO_OPPONENT
from ..objects import FamiliarObject, Template
from ..support.arrays import Floats, Image, Ints

_DARK = 10.0
"""Added to the luma, so that noise gives black no colour."""
_MIN_SATURATION = 0.2
TOLERANCES = (0.2, 0.33)
"""Of a blob's chromaticity, as shares of the saturation: to part it from a like background, and
to hold its shaded side."""
_MIN_PLAIN_SHARE = 0.7
"""Of an object's pixels that are within the wider tolerance."""

_MAX_VIEWS = 8
"""One that is roughly right is enough, since the others are then tried at its place."""


class PlainObject(NamedTuple):
    """An object of one colour.

    Attributes:
        colour: Its chromaticity, as a complex number.
        templates: (n,): their numbers in the catalogue.
        middles: (n,): the centroid of that colour in each one's unit coordinates, likewise.
        areas: (n,): of that colour, in the same units.
    """

    colour: complex
    templates: Ints
    middles: Floats
    areas: Floats


def plain_objects(objects: Sequence[FamiliarObject], shapes: Shapes) -> list[PlainObject]:
    """Those of the objects, whose templates are numbered end to end, that blobs can find."""
    plain, end = [], 0
    for known in objects:
        numbers = np.arange(end, end := end + len(known.templates))
        if known.category or not known.templates:
            continue
        places, colours = zip(*map(_spots, known.templates), strict=True)
        pooled = np.concatenate(colours)
        colour = complex(np.median(pooled.real), np.median(pooled.imag))
        own = [abs(each - colour) < TOLERANCES[-1] * abs(colour) for each in colours]
        if abs(colour) < _MIN_SATURATION or np.concatenate(own).mean() < _MIN_PLAIN_SHARE:
            continue
        rows = []
        for number, template, place, flags in zip(
            numbers, known.templates, places, own, strict=True
        ):
            if flags.any():
                to_units = np.linalg.inv(shapes.to_template[number])
                x, y, _ = to_units @ (*place[flags].mean(0), 1)
                area = flags.mean() * template.silhouette.sum() * np.linalg.det(to_units)
                rows.append((number, complex(x, y), area))
        rows = rows[:: -(-len(rows) // _MAX_VIEWS)]
        plain.append(PlainObject(colour, *map(np.array, zip(*rows, strict=True))))
    return plain


def _spots(template: Template) -> tuple[Floats, Floats]:
    """About a thousand places (n, 2) on the object, and their chromaticities."""
    step = max(int(np.sqrt(template.box.area) / 32), 1)
    rows, columns = np.multiply(np.nonzero(template.silhouette[::step, ::step]), step)
    colours = chromaticities(template.image[::step, ::step])[rows // step, columns // step]
    return np.column_stack([columns, rows]) + 0.5, colours


def chromaticities(image: Image) -> Floats:
    """Of a BGR image: the two opponent colours over the luma, as complex numbers."""
    luma, red, yellow = cv2.split(cv2.transform(image.astype(np.float32), TO_OPPONENT))
    return (red + np.complex64(1j) * yellow) / (luma + np.float32(_DARK))
