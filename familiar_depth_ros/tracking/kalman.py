"""A Kalman filter with several models of motion, such as steady and manoeuvring.

It is the interacting multiple model filter (Blom and Bar-Shalom, 1988). Each model has its own
Gaussian, and gains weight by how well it predicts the measurements. One model would have to be
either quick or quiet; together they are quiet until something happens.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Floats
from ..support.compiled import inlined, kernel

_FREEDOM = 3.0
"""Degrees of freedom of Student's t, by which models are weighed. One wild measurement thus raises
a doubt, and a second on the same course decides."""
_LEAST_WEIGHT = 1e-30


class ImmFilter(NamedTuple):
    """A state of n numbers under m models. Its user's kernels move the Gaussians on in time.

    Attributes:
        means: (m, n).
        covariances: (m, n, n).
        weights: (m,): each model's probability.
    """

    means: Floats
    covariances: Floats
    weights: Floats

    @classmethod
    def start(cls, variances: Sequence[float], shares: Sequence[float]) -> "ImmFilter":
        """At 0 with these (n,) variances, and with the (m,) `shares` as weights."""
        means = np.zeros((len(shares), len(variances)))
        return cls(means, np.array([np.diag(variances)] * len(shares)), np.array(shares))


@inlined
def add_outer(covariance: Floats, direction: Floats, variance: float) -> None:
    """P += variance · d dᵀ."""
    for i in range(len(direction)):
        for j in range(len(direction)):
            covariance[i, j] += variance * (direction[i] * direction[j])


@kernel
def propagate(covariance: Floats, jacobian: Floats) -> None:
    """P = F P Fᵀ."""
    size = len(covariance)
    left = np.zeros((size, size))
    for i in range(size):
        for k in range(size):
            for j in range(size):
                left[i, j] += jacobian[i, k] * covariance[k, j]
    for i in range(size):
        for j in range(i + 1):
            total = 0.0
            for k in range(size):
                total += left[i, k] * jacobian[j, k]
            covariance[i, j] = covariance[j, i] = total


@kernel
def mixture(means: Floats, covariances: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean (n,) and the covariance (n, n) over the models, which may be only some."""
    count, size = means.shape
    mean, covariance = np.zeros(size), np.zeros((size, size))
    total = 0.0
    for model in range(count):
        total += weights[model]
    for model in range(count):
        for i in range(size):
            mean[i] += weights[model] / total * means[model, i]
    for model in range(count):
        for i in range(size):
            for j in range(size):
                spread = (means[model, i] - mean[i]) * (means[model, j] - mean[j])
                covariance[i, j] += weights[model] / total * (covariances[model, i, j] + spread)
    return mean, covariance


@kernel
def mix(means: Floats, covariances: Floats, weights: Floats, shares: Floats, draws: float) -> None:
    """Allow for a change of model. Call it before each prediction.

    An object draws its model anew with the probabilities `shares`, and is expected to have done so
    `draws` times. Each model keeps what stays with it, and takes in the `mixture` for the rest.
    """
    (mean, covariance), switching = mixture(means, covariances, weights), -np.expm1(-draws)
    count, size = means.shape
    for model in range(count):
        arriving = switching * shares[model]
        weights[model] = (1 - switching) * weights[model] + arriving
        new = arriving / weights[model]
        for i in range(size):
            for j in range(size):
                spread = (mean[i] - means[model, i]) * (mean[j] - means[model, j])
                change = covariance[i, j] - covariances[model, i, j] + (1 - new) * spread
                covariances[model, i, j] += new * change
        for i in range(size):
            means[model, i] += new * (mean[i] - means[model, i])


@kernel
def measure(
    means: Floats,
    covariances: Floats,
    weights: Floats,
    rows: Floats,
    value: float,
    variance: float,
    gate: float,
    jump: Floats,
) -> bool:
    """Take in one number, which each model expects to be its row of (m, n) times its state.

    An error of more than `gate` squared deviations counts as just that many. The state is then
    taken to have jumped along the (n,) direction `jump`, whose product with a row is 1; or, if
    `jump` is 0, the measurement is taken to be wild. Returns whether it is within any model's gate.
    """
    count, size = means.shape
    cross, total, is_expected = np.empty(size), 0.0, False
    for model in range(count):
        mean, covariance, row = means[model], covariances[model], rows[model]
        error, spread = value, variance
        for i in range(size):
            cross[i] = 0.0
            for j in range(size):
                cross[i] += covariance[i, j] * row[j]
            error, spread = error - row[i] * mean[i], spread + row[i] * cross[i]
        likelihood = (1 + error * error / spread / _FREEDOM) ** (-(_FREEDOM + 1) / 2) / np.sqrt(
            spread
        )
        excess = max(error * error / gate - spread, 0.0)
        spread, is_expected = spread + excess, is_expected or not excess
        if excess:
            add_outer(covariance, jump, excess)
        for i in range(size):
            cross[i] += excess * jump[i]
            mean[i] += cross[i] * error / spread
        add_outer(covariance, cross, -1 / spread)
        weights[model] = max(weights[model], _LEAST_WEIGHT) * likelihood
        total += weights[model]
    for model in range(count):
        weights[model] /= total
    return is_expected
