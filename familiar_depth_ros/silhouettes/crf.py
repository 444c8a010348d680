"""The conditional random field over a window's segments (equations 1 to 6)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Flags, Floats
from ..support.compiled import kernel

_LEAST_GAIN = 1e-6
_STEPS = 300
_CHAINS = 10
_RATE = 0.1
_LONGEST_STEP = 0.5
# A few clean templates alone would teach a boundary so dear that real silhouettes vanish.
_PRIOR_SD = 0.1


class Field(NamedTuple):
    """The terms of one window's potential, before θ multiplies them.

    Attributes:
        objects: (segments, n) equation 3's sum over a segment, for each value of w_f.
        backgrounds: (segments, m) likewise for w_b.
        borders: (segments, segments) equation 5's sum over the edges between two segments.
        free: (segments,) False for those that leave the window, and are held to background.
    """

    objects: Floats
    backgrounds: Floats
    borders: Floats
    free: Flags


def most_likely_labels(field: Field, start: Flags, theta: tuple[float, float]) -> Flags:
    """(segments,) a local maximum of equation 2: no other index or single label would raise it."""
    labels = start & field.free
    _climb(*field, labels, *theta)
    return labels


def learn_theta(
    examples: Sequence[tuple[Field, Flags]], prior: tuple[float, float]
) -> tuple[float, float]:
    """θ by one-step contrastive divergence (equation 6), from fields and their true labels.

    Steps are taken in log(θ / prior), which keeps the signs and has a Gaussian prior about 0.
    """
    if not examples:
        return prior
    random = np.random.default_rng(0)
    shrinkage = 1 + _RATE / (_PRIOR_SD**2 * len(examples))
    path = [np.zeros(2)]
    for example in random.integers(len(examples), size=_STEPS):
        (objects, backgrounds, borders, free), truth = examples[example]
        theta = np.exp(path[-1]) * prior
        noise = random.logistic(size=(_CHAINS, len(truth)))
        gradient = theta * _contrast(
            objects, backgrounds, borders, free, truth & free, noise, *theta
        )
        step = np.clip(_RATE * gradient, -_LONGEST_STEP, _LONGEST_STEP)
        path.append((path[-1] + step) / shrinkage)
    appearance, boundary = np.exp(np.mean(path[_STEPS // 2 :], axis=0)) * prior
    return float(appearance), float(boundary)


@kernel
def _climb(
    objects: Floats,
    backgrounds: Floats,
    borders: Floats,
    free: Flags,
    labels: Flags,
    appearance: float,
    boundary: float,
) -> None:
    changed = True
    while changed:
        changed = False
        preferences = _preferences(objects, backgrounds, labels)
        # The best flip comes first, so that the order of the segments does not matter.
        while True:
            best, best_gain = -1, _LEAST_GAIN
            for node in range(len(labels)):
                if free[node]:
                    gain = appearance * preferences[node] + boundary * _cut(borders, labels, node)
                    gain = -gain if labels[node] else gain
                    if gain > best_gain:
                        best, best_gain = node, gain
            if best < 0:
                break
            labels[best] = not labels[best]
            changed = True


@kernel
def _contrast(
    objects: Floats,
    backgrounds: Floats,
    borders: Floats,
    free: Flags,
    truth: Flags,
    noise: Floats,
    appearance: float,
    boundary: float,
) -> Floats:
    """∂ψ/∂θ at the truth, less its mean after one Gibbs sweep for each row of logistic noise."""
    preferences = _preferences(objects, backgrounds, truth)
    difference = np.zeros(2)
    for chain in range(len(noise)):
        labels = truth.copy()
        for node in range(len(labels)):
            cut = _cut(borders, labels, node)
            label = appearance * preferences[node] + boundary * cut > noise[chain, node]
            if free[node] and label != labels[node]:
                labels[node] = label
                share = (-1.0 if label else 1.0) / len(noise)
                difference[0] += share * preferences[node]
                difference[1] += share * cut
    return difference


@kernel
def _preferences(objects: Floats, backgrounds: Floats, labels: Flags) -> Floats:
    """What equation 3 gains if a segment is object, at the w_f and w_b that suit `labels` best."""
    w_f, w_b = _best_index(objects, labels, True), _best_index(backgrounds, labels, False)
    preferences = np.empty(len(labels))
    for node in range(len(labels)):
        preferences[node] = objects[node, w_f] - backgrounds[node, w_b]
    return preferences


@kernel
def _best_index(terms: Floats, labels: Flags, label: bool) -> int:
    best, best_total = 0, -np.inf
    for index in range(terms.shape[1]):
        total = 0.0
        for node in range(len(labels)):
            if labels[node] == label:
                total += terms[node, index]
        if total > best_total:
            best, best_total = index, total
    return best


@kernel
def _cut(borders: Floats, labels: Flags, node: int) -> float:
    """How much longer the boundary is with `node` as object than as background."""
    length = 0.0
    for other in range(len(labels)):
        length += -borders[node, other] if labels[other] else borders[node, other]
    return length
