"""Proposals for plain, vividly coloured objects, which have too few features to vote with.

Such an object is a blob of its own colour. The blob gives its place and size, and thumbnails choose
among its templates and their rolls.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ..alignment.patterns import Shapes
from ..alignment.pyramid import TO_OPPONENT
from ..alignment.verification import Fits, Verifier
from ..objects import FamiliarObject, Template
from ..support.arrays import Floats, Image, Ints

_DARK = 10.0
"""Added to the luma, so that noise gives black no colour."""
_MIN_SATURATION = 0.2
_TOLERANCES = (0.2, 0.33)
"""Of a blob's chromaticity, as shares of the saturation: to part it from a like background, and
to hold its shaded side."""
_MIN_PLAIN_SHARE = 0.7
"""Of an object's pixels that are within the wider tolerance."""

_SEARCH_WIDTH_PX = 200
"""The first level of the pyramid that is no wider is searched."""
_MIN_BLOB_PX = 16
_MIN_FILL = 0.35
"""Of a blob's box. Less is a line or a lattice."""
_BLOBS = 3
"""The largest of each colour and tolerance."""
_ROLLS = np.exp(2j * np.pi * np.arange(16) / 16)
"""Alignment makes up half of the step between them."""
_MAX_VIEWS = 8
"""One that is roughly right is enough, since the others are then tried at its place."""
_PROPOSALS_PER_OBJECT = 5
_MIN_SIMILARITY = 0.25
"""Low, because the background blurs into the thumbnail of a thin shape."""
_SUPPORT = 0.3
"""The weight of votes that a blob stands for."""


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
        own = [abs(each - colour) < _TOLERANCES[-1] * abs(colour) for each in colours]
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


def propose_blobs(plain: Sequence[PlainObject], verifier: Verifier) -> Fits:
    """A few proposals for each of those objects whose colour is in the frame."""
    if not plain:
        return Fits.joined([])
    pyramid = verifier.pyramid
    level = min(int((pyramid.layout[:, 1] > _SEARCH_WIDTH_PX).sum()), len(pyramid.layout) - 1)
    start, width, height = pyramid.layout[level].tolist()
    pixels = pyramid.pixels[start : start + width * height].view(np.uint8).reshape(height, width, 4)
    colours, proposals = _chromaticities(cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR)), []
    for known in plain:
        middles, areas = _blobs(abs(colours - known.colour) / abs(known.colour))
        if len(areas):
            middles_px = middles * 2**level + (0.5 + 0.5j)
            proposals.append(_best_fits(known, middles_px, areas * 4**level, verifier))
    return Fits.joined(proposals)


def _blobs(distances: Floats) -> tuple[Floats, Floats]:
    """The centroids, as complex numbers, and the areas of the largest blobs near a colour."""
    middles, areas = [], []
    for tolerance in _TOLERANCES:
        near = (distances < tolerance).view(np.uint8)
        _, _, stats, centroids = cv2.connectedComponentsWithStats(near, connectivity=4)
        _, _, widths, heights, sizes = stats[1:].T
        sizes = np.where(sizes > _MIN_FILL * widths * heights, sizes, 0)
        largest = np.argsort(-sizes, kind="stable")[:_BLOBS]
        largest = largest[sizes[largest] >= _MIN_BLOB_PX]
        middles.append(centroids[1 + largest] @ (1, 1j))
        # The pixels on a blob's border are mixed with the background, and half of them are lost.
        areas.append(sizes[largest] + (widths + heights)[largest] * 0.8)
    return np.concatenate(middles), np.concatenate(areas)


def _best_fits(
    known: PlainObject, middles_px: Floats, areas_px: Floats, verifier: Verifier
) -> Fits:
    """Of every template at every roll on every blob, the best, with one roll of each template."""
    linear = np.sqrt(areas_px / known.areas[:, None])[..., None] * _ROLLS
    shifts = (middles_px[:, None] - linear * known.middles[:, None, None]).ravel()
    warps, linear = np.zeros((linear.size, 3, 3)), linear.ravel()
    warps[:, 0] = np.column_stack([linear.real, -linear.imag, shifts.real])
    warps[:, 1] = np.column_stack([linear.imag, linear.real, shifts.imag])
    warps[:, 2, 2] = 1
    each = len(warps) // len(known.templates)
    templates = np.repeat(known.templates.astype(np.int32), each)
    similarities = verifier.thumbnail_similarity(templates, warps)
    best = similarities.reshape(-1, len(_ROLLS)).argmax(1) + np.arange(0, len(warps), len(_ROLLS))
    best = best[np.argsort(-similarities[best], kind="stable")[:_PROPOSALS_PER_OBJECT]]
    best = best[similarities[best] > _MIN_SIMILARITY]
    return Fits.proposed(templates[best], warps[best], np.full(len(best), _SUPPORT))


def _spots(template: Template) -> tuple[Floats, Floats]:
    """About a thousand places (n, 2) on the object, and their chromaticities."""
    step = max(int(np.sqrt(template.box.area) / 32), 1)
    rows, columns = np.multiply(np.nonzero(template.silhouette[::step, ::step]), step)
    colours = _chromaticities(template.image[::step, ::step])[rows // step, columns // step]
    return np.column_stack([columns, rows]) + 0.5, colours


def _chromaticities(image: Image) -> Floats:
    """Of a BGR image: the two opponent colours over the luma, as complex numbers."""
    luma, red, yellow = cv2.split(cv2.transform(image.astype(np.float32), TO_OPPONENT))
    return (red + np.complex64(1j) * yellow) / (luma + np.float32(_DARK))
