"""The one owner of the score: from all that a frame knows to the probability of each name.

A small monotonic network gives the odds L that a hypothesis is its object. The names at one place
exclude each other: the place holds a known object with the odds max L, and the names share that
probability by a softmax. `benchmarks/fit_evidence.py` fits both parts and writes `scorer.json`.
A track's past adds a prior, and `names.py` pools its names over time. A category's member, a mode
of `votes` and a solid that is tracked by its print alone keep their proposer's odds: no template
was aligned with them, so the network's inputs do not exist.
"""

import json
from collections.abc import Sequence
from functools import cache
from math import tanh
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..alignment.evidence import Network
from ..geometry.suppression import ranks_within
from ..support.arrays import Floats, Ints
from ..support.records import changed
from .cues import INPUTS, NAME_INPUTS, scorer_inputs
from .hypothesis import Hypothesis, place_score, places_of

WEIGHTS_PATH = Path(__file__).with_name("scorer.json")

_NAME_COLUMNS = [list(INPUTS).index(name) for name in NAME_INPUTS]
TIE_BREAK = 0.3
"""In log odds, for the best name. Two names at under a half each would hide an object."""


class Scorer(NamedTuple):
    """The fitted weights.

    Attributes:
        network: From the `INPUTS` to log odds.
        name_weights: Of those log odds and of the `NAME_INPUTS`, in a name's logit.
    """

    network: Network
    name_weights: Floats

    def scores(self, inputs: Floats, log_odds: Floats, places: Ints) -> Floats:
        """(n,): the probability of each name, given those with the same number in `places`."""
        logits = name_terms(inputs, log_odds) @ self.name_weights
        order = np.argsort(-logits, kind="stable")
        logits[order[ranks_within(places[order]) == 0]] += TIE_BREAK
        return (1 + np.tanh(share_places(log_odds, logits, places) / 2)) / 2


@cache
def scorer() -> Scorer:
    stored = json.loads(WEIGHTS_PATH.read_bytes())
    return Scorer(Network.from_table(stored["odds"], INPUTS), np.array(stored["names"]["weights"]))


def score(hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """The examined hypotheses, which come likeliest first, with their odds and scores.

    One that has no pose yet is scored as if its pose fitted well.
    """
    fitted = [each for each in hypotheses if each.fits]
    others = [_with_prior(each) for each in hypotheses if not each.fits]
    if not fitted:
        return others
    inputs, fit = scorer_inputs(fitted), scorer()
    log_odds = fit.network.log_odds(inputs)
    posteriors = log_odds + [each.prior_log_odds for each in fitted]
    scores = fit.scores(inputs, posteriors, places_of(fitted))
    return [
        changed(each, detection=changed(each.detection, score=share), log_odds=own)
        for each, share, own in zip(fitted, scores.tolist(), log_odds.tolist(), strict=True)
    ] + others


def name_terms(inputs: Floats, log_odds: Floats) -> Floats:
    """(n, k): what the `Scorer.name_weights` multiply."""
    return np.column_stack([log_odds, inputs[:, _NAME_COLUMNS]])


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


def _with_prior(hypothesis: Hypothesis) -> Hypothesis:
    """By Bayes' rule, for a hypothesis that its proposer has judged."""
    found, prior = hypothesis.detection, hypothesis.prior_log_odds
    if not prior:
        return hypothesis
    factor = (1 + tanh((hypothesis.log_odds + prior) / 2)) / 2 / place_score(found)
    rivals = tuple(changed(rival, score=rival.score * factor) for rival in found.rivals)
    return hypothesis.with_detection(score=found.score * factor, rivals=rivals)
