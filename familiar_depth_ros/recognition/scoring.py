"""The one owner of the score: from a hypothesis's evidence to the probability of its name.

The names at one place exclude each other. With L the odds of each, the place holds a known object
with the odds max L, and the names share that probability by their logits.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import tanh

import cv2
import numpy as np

from ..alignment.verification import Fits
from ..geometry.suppression import leaders, pairwise_iou, ranks_within
from ..support.arrays import Floats, Ints
from .catalogue import Catalogue
from .hypothesis import Hypothesis, place_score

_GHOST_SHARE = 0.15
"""Copies that stand side by side have less of their outlines in common."""
_SAME_DEPTH_AREA_RATIO = 1.15
_GHOST_LOG_ODDS = 3.0
"""What a fit has gained by lying on a better one of its name."""
_LOGIT_PER_LOG_ODDS, _LOGIT_PER_HUE_ERROR = 0.7, 50.0
"""Rivals see the same light, so that between them a small error in hue is strong evidence."""
_TIE_BREAK = 0.3
"""For the best name. Two names at just under a half each would hide an object that is there."""


def score(hypotheses: Sequence[Hypothesis], catalogue: Catalogue) -> list[Hypothesis]:
    """The hypotheses, which come likeliest first, with the probability of each one's name."""
    fitted = [each for each in hypotheses if each.fits]
    others = [_with_prior(each) for each in hypotheses if not each.fits]
    if not fitted:
        return others
    heads = Fits.joined([each.fits[:1] for each in fitted])
    boxes, labels = catalogue.boxes_and_labels(heads)
    reaches, correlations, print_odds = np.array([each.pose_cues for each in fitted]).T
    odds = heads.posterior_log_odds - _ghost_penalties(heads, boxes, catalogue)
    odds += np.nan_to_num(np.clip(3 * np.log(1.6 / reaches), np.log(0.2), 0))
    # A solid whose print matches is partly hidden, and no stranger.
    odds += np.where(print_odds > 0, 0, np.nan_to_num(12 * np.minimum(correlations - 0.8, 0)))
    logits = np.array([_logit(each.fits) for each in fitted])
    places = leaders(np.array([each.detection.box for each in fitted], float), labels, True)
    order = np.argsort(-logits, kind="stable")
    logits[order[ranks_within(places[order]) == 0]] += _TIE_BREAK
    scores = (1 + np.tanh(share_places(odds, logits, places) / 2)) / 2
    pairs = zip(fitted, scores.tolist(), strict=True)
    return [each.with_detection(score=share) for each, share in pairs if share > 0] + others


def _logit(fits: Fits) -> float:
    hue_errors = fits.cue("hue_error")
    return (_LOGIT_PER_LOG_ODDS * fits.posterior_log_odds - _LOGIT_PER_HUE_ERROR * hue_errors).max()


def _with_prior(hypothesis: Hypothesis) -> Hypothesis:
    """By Bayes' rule, for a hypothesis whose proposer gave probabilities."""
    found, prior = hypothesis.detection, hypothesis.prior_log_odds
    if not prior:
        return hypothesis
    factor = (1 + tanh((hypothesis.log_odds + prior) / 2)) / 2 / place_score(found)
    rivals = tuple(replace(rival, score=rival.score * factor) for rival in found.rivals)
    return hypothesis.with_detection(score=found.score * factor, rivals=rivals)


def share_places(log_odds: Floats, logits: Floats, places: Ints) -> Floats:
    """(n,): the log odds of each name, whose probability is σ(max log odds) × softmax(logits).

    Both the maximum and the softmax run over the names that have the same number in `places`.
    """
    together = places == places[:, None]
    place_odds = np.where(together, log_odds, -np.inf).max(1)
    np.fill_diagonal(together, False)
    # With r the other names' shares over one's own, its odds against are r + (1 + r) / L.
    log_r = np.logaddexp.reduce(np.where(together, logits, -np.inf), 1) - logits
    return -np.logaddexp(log_r, np.logaddexp(0, log_r) - place_odds)


def _ghost_penalties(fits: Fits, boxes: Floats, catalogue: Catalogue) -> Floats:
    """(n,): log odds to take from fits, likeliest first, that lie on a better one of their name.

    A print may fit a part of itself. Two copies at one depth cannot share a space at all.
    """
    penalties, labels = np.zeros(len(fits)), catalogue.labels[fits.templates]
    touching = np.triu((labels == labels[:, None]) & (pairwise_iou(boxes, boxes) > 0), 1)
    for better, worse in np.argwhere(touching).tolist():
        pair = [better, worse]
        polygons = catalogue.shapes.polygons(fits.templates[pair], fits.warps[pair])
        hulls = [cv2.convexHull(np.ascontiguousarray(each.T, np.float32)) for each in polygons]
        smaller, larger = sorted(map(cv2.contourArea, hulls))
        common = cv2.intersectConvexConvex(*hulls)[0]
        if common > _GHOST_SHARE * smaller and penalties[better] < np.inf:
            at_one_depth = larger < _SAME_DEPTH_AREA_RATIO * smaller
            penalties[worse] = max(penalties[worse], np.inf if at_one_depth else _GHOST_LOG_ODDS)
    return penalties
