"""Combining a detector's score with features, and fitting the weights of that sum."""

from collections.abc import Sequence

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from .model import Weights

# No detector is as sure as a score of 0 or 1 claims.
_SUREST = 1e-3
_LARGEST_SCORE = 1e12
# Composed scenes know nothing of the robot's light and surroundings, so untuned evidence is capped.
MOST_UNTUNED_EVIDENCE = 3.0
_NEWTON_STEPS = 12


def logit(scores: Floats, margins: "Flags | bool" = False) -> Floats:
    """Scores on an open scale, in the same order whatever their range. NaN counts as 0."""
    scores = np.clip(np.nan_to_num(scores), -_LARGEST_SCORE, _LARGEST_SCORE)
    within = np.clip(scores, _SUREST, 1 - _SUREST)
    odds = np.log(within / (1 - within)) + np.arcsinh(scores - within)
    return np.where(margins, scores, odds)


def probability(odds: Floats) -> Floats:
    """The inverse of `logit` between 0 and 1."""
    return np.exp(-np.logaddexp(0.0, -odds))


def combine(scores: Floats, features: Floats, weights: Sequence[Weights]) -> Floats:
    """New scores from 0 to 1, of boxes with `features` (n, features) and weights of their own."""

    def each(name: str) -> Floats:
        return np.array([getattr(entry, name) for entry in weights], float)

    deviations = np.nan_to_num(features - each("centres").reshape(features.shape))
    evidence = each("bias") + (deviations * each("features").reshape(features.shape)).sum(axis=1)
    capped = MOST_UNTUNED_EVIDENCE * np.tanh(evidence / MOST_UNTUNED_EVIDENCE)
    odds = each("detector") * logit(scores, each("margins") > 0)
    return probability(odds + np.where(each("tuned"), evidence, capped))


def shared_among_rivals(old: Floats, new: Floats, places: Ints) -> Floats:
    """Bayes' rule for names that exclude each other, which have the same number in `places`.

    `new` are their scores as if each stood alone. With λ the factor by which that changed its odds,
    a name's probability p becomes λ p / (1 - Σ p + Σ λ p).
    """
    old = probability(logit(old))
    new = np.clip(new, 1e-12, 1 - 1e-12)
    masses = (1 - old) * new / (1 - new)
    nothing = np.maximum(1 - np.bincount(places, old), _SUREST)
    shared = masses / (nothing + np.bincount(places, masses))[places]
    return np.where(np.bincount(places)[places] > 1, shared, new)


def standardise(features: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and deviation without its NaNs: 0 and infinity if it does not vary."""
    counts = np.maximum(np.isfinite(features).sum(axis=0), 1)
    means = np.nansum(features, axis=0) / counts
    spreads = np.sqrt(np.nansum((features - means) ** 2, axis=0) / counts)
    return means, np.where(spreads > 1e-6, spreads, np.inf)


def fit_logistic(inputs: Floats, hits: Flags, ridges: Floats, non_negative: int) -> Floats:
    """The weights of a logistic regression with Gaussian priors, the first few not below 0."""
    active = np.ones(inputs.shape[1], bool)
    while True:
        columns, solution = inputs[:, active], np.zeros(active.sum())
        for _ in range(_NEWTON_STEPS):
            predicted = probability(columns @ solution)
            gradient = columns.T @ (predicted - hits) + ridges[active] * solution
            hessian = (columns.T * (predicted * (1 - predicted))) @ columns + np.diag(
                ridges[active]
            )
            solution -= np.linalg.solve(hessian, gradient)
        weights = np.zeros(len(active))
        weights[active] = solution
        if (weights[:non_negative] >= 0).all():
            return weights
        active[weights[:non_negative].argmin()] = False
