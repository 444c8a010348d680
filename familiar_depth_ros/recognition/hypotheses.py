"""From proposals to verified fits: each level of detail passes on only the best at each place."""

import numpy as np

from ..alignment.patterns import COARSE, FINE, MEDIUM
from ..alignment.verification import Fits, Verifier
from .alternatives import other_templates, shifted_repeats
from .catalogue import Catalogue
from .places import leaders, ranks_within
from .proposals import CLEAR_SUPPORT

_FITS_PER_OBJECT = 3
"""More views of one object at one place add to the cost, but not to the depth or the score."""
_OUTDONE_LOG_ODDS = 6.0
"""A fit that trails the best at its place by this much gains no share of the score."""
_PROMISING_LOG_ODDS = -2.5
"""From here on another template may turn a place into a find."""
_SURE_LOG_ODDS = 4.0
_TRUSTED_SUPPORT = 0.5
"""The weight of two good votes, which a small and partly hidden object still gets."""
_REPEATING_TRIES = 8
"""Of the best proposals: one of them starts within half a period of a repeat."""
_REPEAT_ROUNDS = 3
"""Each moves a repeating print by up to half its size."""


def verify(proposals: Fits, verifier: Verifier, catalogue: Catalogue) -> Fits:
    """The hypotheses that stay plausible at the finest level of detail."""
    coarse = verifier.fit(proposals, COARSE).hopeful()
    places = leaders(*catalogue.boxes_and_labels(coarse), True)
    others = other_templates(coarse, places, _PROMISING_LOG_ODDS, verifier, catalogue)
    fits = Fits.joined([coarse, verifier.fit(others, COARSE)])
    # A repeating print is blurred away at the coarse level, and its votes are spread thin.
    firsts = proposals[:_REPEATING_TRIES]
    repeating = firsts[
        np.flatnonzero([len(catalogue.repeats(t)) for t in firsts.templates.tolist()])
    ]
    fits = verifier.fit(Fits.joined([_best_at_each_place(fits, catalogue), repeating]), MEDIUM)
    fits = verifier.fit(_best_at_each_place(fits, catalogue), FINE)
    trusted = Fits.joined([proposals[proposals.supports > _TRUSTED_SUPPORT], repeating])
    direct = verifier.fit(_unconfirmed(trusted, fits, catalogue), FINE)
    return _with_best_repeats(Fits.joined([fits, direct]).hopeful(), verifier, catalogue)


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
    again = ranks_within(objects * len(catalogue.labels) + fits.templates)
    order, turns = np.argsort(again, kind="stable"), np.empty(len(fits), int)
    turns[order] = ranks_within(objects[order])
    return fits[
        (turns < _FITS_PER_OBJECT)
        & (fits.log_odds > np.minimum(fits.log_odds[places], _SURE_LOG_ODDS) - _OUTDONE_LOG_ODDS)
    ]


def _with_best_repeats(fits: Fits, verifier: Verifier, catalogue: Catalogue) -> Fits:
    """A repeating print also fits one period off, so its fit climbs from repeat to repeat."""
    climbers = fits[leaders(*catalogue.boxes_and_labels(fits), False) == np.arange(len(fits))]
    for index in range(len(climbers)):
        best = climbers[index : index + 1]
        for _ in range(_REPEAT_ROUNDS):
            if not len(tried := shifted_repeats(best, catalogue)):
                break
            # The odds would also count the roll, which a repeat leaves open.
            tried = verifier.fit(tried, FINE)
            tried = tried[np.argsort(-tried.cue("edge_agreement"))[:1]]
            if not tried.cue("edge_agreement")[0] > best.cue("edge_agreement")[0]:
                break
            best, fits = tried, Fits.joined([fits, tried])
    return fits
