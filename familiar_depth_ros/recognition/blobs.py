"""Proposals for plain, vividly coloured objects, which have too few features to vote with.

Such an object is a blob of its own colour. The blob gives its place and size, and thumbnails choose
among its templates and their rolls.
"""

import cv2
import numpy as np

from ..alignment.verification import Fits, Verifier
from ..support.arrays import Floats
from .plain_objects import TOLERANCES, PlainObject, chromaticities
from .search import Proposals, Search

_SEARCH_WIDTH_PX = 200
"""The first level of the pyramid that is no wider is searched."""
_MIN_BLOB_PX = 16
_MIN_FILL = 0.2
"""Of a blob's box, which a slanting band just reaches. Less is a line or a lattice."""
_BLOBS = 3
"""So many of the largest are tried, for each colour and tolerance."""
_ROLLS = np.exp(2j * np.pi * np.arange(16) / 16)
"""Alignment makes up half of the step between them."""
_PROPOSALS_PER_OBJECT = 5
_MIN_SIMILARITY = 0.25
"""Low, because the background blurs into the thumbnail of a thin shape."""
_SUPPORT = 0.3
"""The weight of votes that a blob stands for."""


def propose_blobs(search: Search) -> Proposals:
    """A few proposals for each plain object whose colour is in the frame."""
    plain, frame = search.catalogue.plain, search.frame
    if not plain:
        return Proposals()
    level = min(int((frame.pyramid.layout[:, 1] > _SEARCH_WIDTH_PX).sum()), frame.last_level)
    colours, proposals = chromaticities(cv2.cvtColor(frame.level(level), cv2.COLOR_BGRA2BGR)), []
    for known in plain:
        middles, areas = _blobs(abs(colours - known.colour) / abs(known.colour))
        if len(areas):
            middles_px = middles * 2**level + (0.5 + 0.5j)
            proposals.append(_best_fits(known, middles_px, areas * 4**level, search.verifier))
    return Proposals(Fits.joined(proposals))


def _blobs(distances: Floats) -> tuple[Floats, Floats]:
    """The centroids, as complex numbers, and the areas of the largest blobs near a colour."""
    middles, areas = [], []
    for tolerance in TOLERANCES:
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
