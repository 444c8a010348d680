"""The random walk through non-negative weights and α, for the best mean average precision."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..errors import MediaError
from ..evaluation import FALSE, Detections, Matching, Truth
from ..support.arrays import Floats
from .model import Weights
from .scores import fit_logistic, logit, standardise

ALPHAS = (0.5, 0.6, 0.7, 0.8, 0.9)

_WALKS = 8
_STEPS = 120
_STEP_SD = 0.02
_WEIGHT_RIDGE = 1.0
_BIAS_RIDGE = 0.5
_NO_RIDGE = 1e-3
# An object's own mean and spread count as much as those of all objects once it has this many boxes.
_ENOUGH_BOXES = 30


@dataclass(frozen=True, eq=False)
class Table:
    """Labelled proposals.

    Attributes:
        features: (ALPHAS, n, features), for the proposals of all frames in their order.
        margins: Some scores are outside 0 to 1.
    """

    truth: Truth
    proposals: Detections
    features: Floats
    margins: bool


def search_weights(table: Table) -> dict[str, Weights]:
    """Weights for the objects that have a right proposal, or `MediaError` if there is no lesson.

    The objects share one set of weights, on features and scores that are standardised for each:
    a few dozen hits cannot fix a set of their own.
    """
    pooled = Matching(table.truth, table.proposals)
    odds = logit(np.array([found.score for found in pooled.detections]), table.margins)
    owners = np.array([found.name for found in pooled.detections])
    counted, outcomes = pooled.rank(odds)
    names = sorted(set(owners[counted[outcomes != FALSE]].tolist()))
    members = owners[:, None] == np.array(names, str)
    relevant = members[counted].any(axis=1)
    counted, hits = counted[relevant], outcomes[relevant] != FALSE
    if hits.all():
        missing = "false" if names else "right"
        raise MediaError(f"cannot tune: by the truth, none of the proposals is {missing}")

    raw = np.concatenate([np.tile(odds[:, None], (len(ALPHAS), 1, 1)), table.features], axis=2)
    alpha = len(ALPHAS) // 2
    centres, spreads = _standardise_each(raw[alpha], members.T)
    owner = members.argmax(axis=1)
    inputs = np.nan_to_num((raw - centres[owner]) / spreads[owner])

    def calibrated(columns: Floats) -> tuple[Floats, Floats]:
        """The weights and each object's bias that make probabilities of these columns."""
        count = columns.shape[1]
        design = np.column_stack([columns, members, np.ones(len(columns))])[counted]
        ridges = np.repeat([_WEIGHT_RIDGE, _BIAS_RIDGE, _NO_RIDGE], [count, len(names), 1])
        fitted = fit_logistic(design, hits, ridges, count)
        return fitted[:count], fitted[count:-1] + fitted[-1]

    matchings = [Matching(table.truth, table.proposals, name) for name in names]

    def mean_ap(weights: Floats, alpha: int) -> float:
        scores = inputs[alpha] @ weights
        pairs = zip(matchings, members.T, strict=True)
        return float(np.mean([each.average_precision(scores[own]) for each, own in pairs]))

    weights, alpha = random_walk(mean_ap, calibrated(inputs[alpha])[0], alpha)
    gain, biases = calibrated((inputs[alpha] @ weights)[:, None])
    return {
        name: Weights(
            features=tuple(scaled[1:].tolist()),
            centres=tuple(centre[1:].tolist()),
            detector=float(scaled[0]),
            bias=float(bias - scaled[0] * centre[0]),
            alpha=ALPHAS[alpha],
            margins=table.margins,
            tuned=True,
        )
        for name, scaled, centre, bias in zip(
            names, gain * weights / spreads, centres, biases, strict=True
        )
    }


def random_walk(
    merit: Callable[[Floats, int], float], start: Floats, start_alpha: int
) -> tuple[Floats, int]:
    """Non-negative weights and an index into `ALPHAS` of higher merit.

    Average precision is rough, and one long walk would climb its noise, so several short ones are
    averaged.
    """
    random = np.random.default_rng(0)
    step = _STEP_SD * np.linalg.norm(start)
    ends = []
    for _ in range(_WALKS):
        weights, alpha, best = start, start_alpha, merit(start, start_alpha)
        for _ in range(_STEPS):
            moved = np.maximum(weights + random.normal(0, step, len(start)), 0)
            moved_alpha = int(np.clip(alpha + random.integers(-1, 2), 0, len(ALPHAS) - 1))
            if (value := merit(moved, moved_alpha)) > best:
                weights, alpha, best = moved, moved_alpha, value
        ends.append([*weights, alpha])
    mean = np.mean(ends, axis=0)
    return mean[:-1], round(float(mean[-1]))


def _standardise_each(values: Floats, members: Floats) -> tuple[Floats, Floats]:
    """Means and spreads (objects, columns) of each object's rows of `values`.

    Only the first column, the score, has a spread for each object: detectors are seldom on one
    scale for all their classes.
    """
    mean, spread = standardise(values[members.any(axis=0)])
    centres, spreads = np.tile(mean, (len(members), 1)), np.tile(spread, (len(members), 1))
    for centre, row, own in zip(centres, spreads, members, strict=True):
        deviations = np.nan_to_num(values[own] - mean)
        trust = len(deviations) / (len(deviations) + _ENOUGH_BOXES)
        centre += trust * deviations.mean(axis=0)
        if np.isfinite(spread[0]):
            row[0] = trust * deviations[:, 0].std() + (1 - trust) * spread[0]
    return centres, spreads
