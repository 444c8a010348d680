"""Which objects have too few features, but a patch of vivid colour whose blob can propose them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..alignment.patterns import Shapes
from ..alignment.pyramid import TO_OPPONENT
from ..objects import FamiliarObject, Template
from ..support.arrays import Flags, Floats, Image, Ints

_DARK = 10.0
"""Added to the luma, so that noise gives black no colour."""
_MIN_SATURATION = 0.2
TOLERANCES = (0.2, 0.33)
"""Of a blob's chromaticity, as shares of the saturation: to part it from a like background, and
to hold its shaded side."""
_MIN_PLAIN_SHARE = 0.7
"""Of an object's pixels that are within the wider tolerance."""
_TRIED_COLOURS = 32
_MAX_VIEWS = 8
"""One that is roughly right is enough, since the others are then tried at its place."""


class PlainObject(NamedTuple):
    """An object of one colour, or of plain bands.

    Attributes:
        colour: Its chromaticity, as a complex number.
        templates: (n,): their numbers in the catalogue.
        middles: (n,): the centroid of that colour's largest patch in each one's units, likewise.
        areas: (n,): of that patch, in the same units.
    """

    colour: complex
    templates: Ints
    middles: Floats
    areas: Floats


def plain_objects(
    objects: Sequence[FamiliarObject], shapes: Shapes, loose: Flags
) -> list[PlainObject]:
    """Those of the objects, whose templates are numbered end to end, that blobs can find.

    `loose` says of each template whether its print lets a fit slide, as bands do.
    """
    plain, end = [], 0
    for known in objects:
        numbers = np.arange(end, end := end + len(known.templates))
        if known.category or not known.templates:
            continue
        steps_px, grids = zip(*map(_sampled, known.templates), strict=True)
        colour, share = _commonest(np.concatenate([each[~np.isnan(each)] for each in grids]))
        if share < _MIN_PLAIN_SHARE and not (share and loose[numbers].any()):
            continue
        rows = []
        for number, step_px, grid in zip(numbers, steps_px, grids, strict=True):
            own = _is_like(grid, colour).view(np.uint8)
            count, _, stats, centroids = cv2.connectedComponentsWithStats(own, connectivity=4)
            if count > 1:
                to_units, patch = (
                    np.linalg.inv(shapes.to_template[number]),
                    1 + stats[1:, 4].argmax(),
                )
                x, y, _ = to_units @ (*(centroids[patch] * step_px + 0.5), 1)
                area = stats[patch, 4] * step_px**2 * np.linalg.det(to_units)
                rows.append((number, complex(x, y), area))
        rows = rows[:: -(-len(rows) // _MAX_VIEWS)]
        plain.append(PlainObject(colour, *map(np.array, zip(*rows, strict=True))))
    return plain


def _sampled(template: Template) -> tuple[int, Floats]:
    """A step that leaves about a thousand pixels, and their chromaticities; NaN outside."""
    step = max(int(np.sqrt(template.box.area) / 32), 1)
    colours = chromaticities(template.image[::step, ::step])
    return step, np.where(template.silhouette[::step, ::step], colours, np.nan)


def _commonest(colours: Floats) -> tuple[complex, float]:
    """The vivid chromaticity that most of these are like, and their share; 0 if none is vivid."""
    vivid = colours[abs(colours) >= _MIN_SATURATION]
    if not len(vivid):
        return 0j, 0.0
    alike = _is_like(colours, vivid[:: -(-len(vivid) // _TRIED_COLOURS), None])
    members = colours[alike[alike.sum(1).argmax()]]
    return complex(np.median(members.real), np.median(members.imag)), len(members) / len(colours)


def _is_like(colours: Floats, colour: "Floats | complex") -> Flags:
    return abs(colours - colour) < TOLERANCES[-1] * abs(colour)


def chromaticities(image: Image) -> Floats:
    """Of a BGR image: the two opponent colours over the luma, as complex numbers."""
    luma, red, yellow = cv2.split(cv2.transform(image.astype(np.float32), TO_OPPONENT))
    return (red + np.complex64(1j) * yellow) / (luma + np.float32(_DARK))
