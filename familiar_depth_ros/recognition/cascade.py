"""Aligning proposals from coarse to fine. Each level passes on only the best fits at each place."""

from math import isnan

import numpy as np

from ..alignment.patterns import COARSE, FINE, MEDIUM
from ..alignment.verification import Fits
from ..geometry.suppression import leaders, ranks_within
from ..geometry.warps import squared_strains
from ..support.records import changed
from .alternatives import other_templates, outlined, resized
from .catalogue import Catalogue
from .feature_proposer import CLEAR_SUPPORT
from .search import Search

_FITS_PER_OBJECT = 3
"""More views of one object at one place add to the cost, but not to the depth or the score."""
_OUTDONE_LOG_ODDS = 6.0
"""A fit that trails the best at its place by this much gains no share of the score."""
_PROMISING_LOG_ODDS = -2.5
"""From here on another template or size may turn a place into a detection."""
_WIDER_OR_TALLER = np.array([(1.35, 1), (1, 1.35)])
"""Inside a plain object no edge draws a fit outwards, so that it stays small and reads too far.
The coarsest alignment can pull an edge back by about this much."""
_SMALLER = np.array([(0.8, 0.8)])
"""Glare on a face can make the votes agree on a size that is beyond the alignment's reach."""
_SURE_LOG_ODDS = 3.0
_TRUSTED_SUPPORT = 0.5
"""The weight of two good votes, which a small and partly hidden object still gets."""
_REPEATING_TRIES = 8
"""So many of the best proposals skip the coarse level if their print repeats. One of them starts
within half a period of the truth."""
_STEADY_AGREEMENT, _SHAKY_AGREEMENT = 0.7, 0.5
"""Of the edges. A track with less tries its best template, or all, again at the finest level alone,
since glare or something in front may have pulled the coarser one off."""
_STRAIN_SD = 0.07
"""Of a warp's shape between frames. A fit that changes much more has slipped off its object."""


def align_rough(proposals: Fits, search: Search) -> Fits:
    """Those of a search's guesses that stay plausible at the finest level of detail."""
    if not proposals:
        return proposals
    verifier, catalogue = search.verifier, search.catalogue
    coarse = verifier.fit(proposals, COARSE).hopeful()
    # At each promising place, try other templates and sizes too.
    places = leaders(*catalogue.boxes_and_labels(coarse), True)
    winners = np.flatnonzero(
        (places == np.arange(len(coarse))) & (coarse.log_odds > _PROMISING_LOG_ODDS)
    )
    others = other_templates(coarse, places, winners, verifier, catalogue)
    others = Fits.joined([others, resized(coarse[winners], _WIDER_OR_TALLER)])
    fits = Fits.joined([coarse, verifier.fit(others, COARSE)])
    # A repeating print is blurred away at the coarse level, and its votes are spread thin.
    firsts = proposals[:_REPEATING_TRIES]
    repeating = firsts[
        np.flatnonzero([_is_periodic(t, catalogue) for t in firsts.templates.tolist()])
    ]
    fits = verifier.fit(Fits.joined([_best_at_each_place(fits, catalogue), repeating]), MEDIUM)
    fits = _best_at_each_place(fits, catalogue)
    fits = verifier.fit(Fits.joined([fits, outlined(fits, verifier, catalogue)]), FINE)
    # Well supported proposals that came to nothing get a second chance at the finer levels.
    trusted = Fits.joined([proposals[proposals.supports > _TRUSTED_SUPPORT], repeating])
    doubted = _unconfirmed(trusted, fits, catalogue)
    clear = doubted[(doubted.supports > CLEAR_SUPPORT) & catalogue.grids.flat[doubted.templates]]
    again = verifier.fit(doubted, FINE), verifier.fit(resized(clear, _SMALLER), MEDIUM, FINE)
    return Fits.joined([fits, *again]).hopeful()


def align_tracked(starts: Fits, search: Search) -> Fits:
    """Tracks' fits in the next frame. Their priors fall with the change of shape that it took."""
    if not starts:
        return starts
    fits = search.verifier.fit(starts, MEDIUM, FINE)
    places = leaders(*search.catalogue.boxes_and_labels(starts), True)
    bests = np.zeros(len(fits))
    np.fmax.at(bests, places, fits.cue("edge_agreement"))
    enough = np.where(places == np.arange(len(fits)), _STEADY_AGREEMENT, _SHAKY_AGREEMENT)
    if again := starts[bests[places] < enough]:
        fits = Fits.joined([fits, search.verifier.fit(again, FINE)])
        starts = Fits.joined([starts, again])
    surprises = squared_strains(starts.warps, fits.warps) / (2 * _STRAIN_SD**2)
    fits = changed(fits, prior_log_odds=fits.prior_log_odds - surprises)
    return fits[np.isfinite(fits.posterior_log_odds)]


def _is_periodic(template: int, catalogue: Catalogue) -> bool:
    """Whether its print fits itself again after a shift, as a chessboard's does."""
    return any(isnan(repeat.roll_rad) for repeat in catalogue.repeats(template))


def _unconfirmed(trusted: Fits, fits: Fits, catalogue: Catalogue) -> Fits:
    """The first few of the `trusted` proposals at each place that has no sure fit.

    Something in front can pull the coarse levels off a warp that many votes had right.
    """
    if not len(trusted):
        return trusted
    sure = fits[fits.log_odds > _SURE_LOG_ODDS]
    both = Fits.joined([sure, trusted])
    places = leaders(*catalogue.boxes_and_labels(both), True)
    tried = both[(places >= len(sure)) & (ranks_within(places) < _FITS_PER_OBJECT)]
    return tried[: np.count_nonzero(tried.supports > CLEAR_SUPPORT) + _FITS_PER_OBJECT]


def _best_at_each_place(fits: Fits, catalogue: Catalogue) -> Fits:
    fits = fits.hopeful()
    boxes, labels = catalogue.boxes_and_labels(fits)
    places, objects = leaders(boxes, labels, True), leaders(boxes, labels, False)
    # Depth needs different views, so a second try of one template waits for the other templates.
    # A try that was turned another way goes before one that has likely found the same fit again.
    views, axes = objects * len(catalogue.labels) + fits.templates, fits.warps[:, :2, 0] @ (1, 1j)
    quarter_turns = np.rint(np.angle(axes * axes[objects].conj()) / (np.pi / 2)).astype(int) % 4
    again = ranks_within(views), ranks_within(4 * views + quarter_turns)
    order, turns = np.lexsort(again), np.empty(len(fits), int)
    turns[order] = ranks_within(objects[order])
    return fits[
        (turns < _FITS_PER_OBJECT)
        & (fits.log_odds > np.minimum(fits.log_odds[places], _SURE_LOG_ODDS) - _OUTDONE_LOG_ODDS)
    ]
