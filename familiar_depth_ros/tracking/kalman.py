"""A Kalman filter with several models of motion, such as steady and manoeuvring.

It is the interacting multiple model filter (Blom and Bar-Shalom, 1988). Each model has its own
Gaussian, and gains weight by how well it predicts the measurements. One model would have to be
either quick or quiet; together they are quiet until something happens.
"""

from collections.abc import Sequence
from math import expm1

import numpy as np

from ..support.arrays import Floats
from ..support.compiled import kernel

_FREEDOM = 3.0
"""Degrees of freedom of Student's t, by which models are weighed. One wild measurement thus raises
a doubt, and a second on the same course decides."""
_LEAST_WEIGHT = 1e-30


class ImmFilter:
    """A state of n numbers under m models. Its user moves the Gaussians on in time.

    Attributes:
        means: (m, n).
        covariances: (m, n, n).
        weights: (m,): each model's probability.
        is_weighing: Whether measurements change those weights.
    """

    def __init__(self, variances: Sequence[float], shares: Sequence[float], lasts_s: float) -> None:
        """Begin at 0 with these (n,) variances. About every `lasts_s`, an object draws a model
        anew, with the probabilities `shares`."""
        self._shares, self._lasts_s = np.array(shares), lasts_s
        self.means = np.zeros((len(shares), len(variances)))
        self.covariances = np.array([np.diag(variances)] * len(shares))
        self.weights, self.is_weighing = self._shares.copy(), True

    def mix(self, duration_s: float) -> None:
        """Allow for a change of model within that time. Call it before each prediction."""
        switching = -expm1(-duration_s / self._lasts_s)
        _mix(self.means, self.covariances, self.weights, self._shares, switching)

    def add_noise(self, direction: Floats, variance: float) -> None:
        """Let the state have moved by a random multiple of the (n,) `direction`."""
        if variance:
            _add_to_each(self.covariances, direction, variance)

    def measure(
        self, rows: Floats, value: float, variance: float, gate: float, jump: Floats
    ) -> None:
        """Take in one number, which each model expects to be its row of (m, n) times its state.

        An error of more than `gate` squared deviations counts as just that many.
        The state is then taken to have jumped along the (n,) direction `jump`, whose
        product with a row is 1; or, if `jump` is 0, the measurement is taken to be wild.
        """
        weights = self.weights if self.is_weighing else self.weights.copy()
        measure(self.means, self.covariances, weights, rows, value, variance, gate, jump)

    def moments(self, first: int = 0) -> tuple[Floats, Floats]:
        """The mean (n,) and the covariance (n, n) over the models from the index `first` on."""
        weights = self.weights[first:] / self.weights[first:].sum() if first else self.weights
        return _moments(self.means[first:], self.covariances[first:], weights)


@kernel
def add_outer(covariance: Floats, direction: Floats, variance: float) -> None:
    """P += variance · d dᵀ."""
    for i in range(len(direction)):
        for j in range(len(direction)):
            covariance[i, j] += variance * (direction[i] * direction[j])


@kernel
def _add_to_each(covariances: Floats, direction: Floats, variance: float) -> None:
    for model in range(len(covariances)):
        add_outer(covariances[model], direction, variance)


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
def _moments(means: Floats, covariances: Floats, weights: Floats) -> tuple[Floats, Floats]:
    count, size = means.shape
    mean, covariance = np.zeros(size), np.zeros((size, size))
    for model in range(count):
        for i in range(size):
            mean[i] += weights[model] * means[model, i]
    for model in range(count):
        for i in range(size):
            for j in range(size):
                spread = (means[model, i] - mean[i]) * (means[model, j] - mean[j])
                covariance[i, j] += weights[model] * (covariances[model, i, j] + spread)
    return mean, covariance


@kernel
def _mix(
    means: Floats, covariances: Floats, weights: Floats, shares: Floats, switching: float
) -> None:
    """Each model keeps what stays with it, and takes in the mixture of all for what switches."""
    mean, covariance = _moments(means, covariances, weights)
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
    """As `ImmFilter.measure`. Returns whether the value is within the gate of any model."""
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
