"""Support vector machines with the squared hinge loss, by dual coordinate descent.

Both minimise |w|² / 2 + cost · Σ max(0, 1 - sign · f(x))², as in Hsieh and others (2008). The bias
is the weight of a constant feature.
"""

import numpy as np

from ..support.arrays import Flags, Floats, Ints
from ..support.compiled import inlined, kernel

_EPOCHS = 24
_VISIT_IDLE_EVERY = 4
"""An example beyond the margin tends to stay there, so most epochs pass over it."""


def fit_linear(features: Floats, positive: Flags, cost: float) -> tuple[Floats, float]:
    """Weights (d,) and bias for examples (n, d)."""
    mean = features.mean(axis=0)
    weights, bias = _descend_linear(features - mean, positive, cost, _orders(len(positive)))
    return weights, float(bias - weights @ mean)


def fit_kernel(gram: Floats, positive: Flags, used: Flags, cost: float) -> Floats:
    """Coefficients c (n,) of f(x) = Σ cᵢ (k(x, xᵢ) + 1), learnt from the `used` examples alone."""
    members = np.flatnonzero(used)
    return _descend_kernel(gram, positive, cost, members[_orders(len(members))])


def _orders(count: int) -> Ints:
    return np.random.default_rng(0).permuted(np.tile(np.arange(count), (_EPOCHS, 1)), axis=1)


@kernel
def _descend_linear(
    features: Floats, positive: Flags, cost: float, orders: Ints
) -> tuple[Floats, float]:
    weights, bias = np.zeros(features.shape[1], np.float32), 0.0
    coefficients = np.zeros(len(features), np.float32)
    for epoch, order in enumerate(orders):
        for i in order:
            if coefficients[i] == 0 and epoch % _VISIT_IDLE_EVERY:
                continue
            row, score, square = features[i], np.float32(0), np.float32(0)
            for j in range(len(row)):
                score += weights[j] * row[j]
                square += row[j] * row[j]
            change = _change(coefficients[i], positive[i], float(score) + bias, float(square), cost)
            if change:
                coefficients[i] += change
                bias += float(change)
                for j in range(len(row)):
                    weights[j] += change * row[j]
    return weights, bias


@kernel
def _descend_kernel(gram: Floats, positive: Flags, cost: float, orders: Ints) -> Floats:
    coefficients, scores = np.zeros(len(gram), np.float32), np.zeros(len(gram), np.float32)
    for i in orders.ravel():
        row = gram[i]
        change = _change(coefficients[i], positive[i], scores[i], row[i], cost)
        if change:
            coefficients[i] += change
            for j in range(len(row)):
                scores[j] += change * (row[j] + np.float32(1))
    return coefficients


@inlined
def _change(
    coefficient: float, positive: bool, score: float, square: float, cost: float
) -> "np.float32":
    """The best change of one example's coefficient, which may not take the other class's sign."""
    sign, ridge = 1.0 if positive else -1.0, 0.5 / cost
    free = coefficient + (sign - score - ridge * coefficient) / (square + 1 + ridge)
    return np.float32(free - coefficient if free * sign > 0 else -coefficient)
