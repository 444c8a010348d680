"""What else a fit's place may show: another view, a look-alike, or another size or shape.

Votes find a place, but seldom every template that fits it. A name is only as sure as its rivals
have been tried.
"""

import numpy as np

from ..alignment.outline_fit import fit_outline
from ..alignment.verification import Fits, Verifier
from ..support.arrays import Floats, Ints
from .catalogue import Catalogue

_OWN_VIEWS, _LOOK_ALIKES = 2, 2
"""How many other templates are tried at a place, of its own object and of others."""
_MIN_LIKENESS = 0.7, 0.8
"""Their thumbnails must reach this share of the similarity that the place's own fit has."""
_OUTLINED = 4
"""The most fits that are placed by their outlines. Each takes as long as ten alignments."""


def other_templates(
    fits: Fits, places: Ints, winners: Ints, verifier: Verifier, catalogue: Catalogue
) -> Fits:
    """Proposals of the untried templates whose thumbnails best fit the place of each winner.

    `places` are the fits' `leaders`, and `winners` some of those. A template is laid over the
    winner's with the same middle, area and axes, which is what their unit coordinates do.
    """
    rigid = np.flatnonzero(catalogue.rigid).astype(np.int32)
    if len(winners) == 0 or len(rigid) == 1:
        return fits[:0]
    likeness = np.zeros((len(winners), len(catalogue.rigid)))
    likeness[:, rigid] = (
        verifier.thumbnail_similarity(
            np.repeat(rigid, len(winners)), np.tile(fits.warps[winners], (len(rigid), 1, 1))
        )
        .reshape(len(rigid), -1)
        .T
    )
    templates, sources = [], []
    for winner, row in zip(winners.tolist(), likeness, strict=True):
        own = catalogue.labels == catalogue.labels[fits.templates[winner]]
        least = np.where(own, *_MIN_LIKENESS) * row[fits.templates[winner]]
        row[fits.templates[places == winner]] = 0
        order = np.argsort(-row)
        order = order[(row > least)[order]]
        chosen = [*order[own[order]][:_OWN_VIEWS], *order[~own[order]][:_LOOK_ALIKES]]
        templates += chosen
        sources += [winner] * len(chosen)
    return Fits.proposed(np.array(templates, np.int32), fits.warps[sources], fits.supports[sources])


def resized(fits: Fits, factors: Floats) -> Fits:
    """Proposals of each fit, scaled about its middle by each of the (k, 2) factors for x and y."""
    each = np.repeat(np.arange(len(fits)), len(factors))
    warps = fits.warps[each]
    warps[..., :2] *= np.tile(factors, (len(fits), 1))[:, None]
    return Fits.proposed(fits.templates[each], warps, fits.supports[each])


def outlined(fits: Fits, verifier: Verifier, catalogue: Catalogue) -> Fits:
    """Proposals of the first few fits whose print lets them slide, as stripes do, each moved to
    where its outline is."""
    loose = np.flatnonzero(verifier.grids.free[fits.templates].any(axis=(1, 2)))[:_OUTLINED]
    warps = [
        fit_outline(verifier, template, warp, catalogue.outline_units(template))
        for template, warp in zip(fits.templates[loose].tolist(), fits.warps[loose], strict=True)
    ]
    return Fits.proposed(fits.templates[loose], np.reshape(warps, (-1, 3, 3)), fits.supports[loose])
