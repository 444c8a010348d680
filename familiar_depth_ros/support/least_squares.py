"""What the dense aligners share: gain and offset, robust weights, and the Gauss–Newton step.

Each aligner has residuals r of its own, with weights W and derivatives J by its p parameters. A
`system` is the (p + 1, p + 1) matrix [J r]ᵀ W [J r]. Sums over pixels are in single precision.
"""

import numpy as np

from .arrays import Floats
from .compiled import inlined, kernel
from .linear import eliminate

Sums = tuple[float, float, float, float, float, float]
"""Over pairs of values a and b: the weighted sums of 1, a, b, a², b² and a b."""
NO_SUMS = (np.float32(1e-6), *[np.float32(0)] * 5)


@inlined
def add_pair(sums: Sums, weight: float, known: float, seen: float) -> Sums:
    """Start from `NO_SUMS`. A loop of this is vectorised, if all is in single precision."""
    total, a, b, aa, bb, ab = sums
    u, v = weight * known, weight * seen
    return total + weight, a + u, b + v, aa + u * known, bb + v * seen, ab + u * seen


@inlined
def pair_moments(sums: Sums) -> tuple[float, float, float, float, float]:
    """The means of the known and of the seen values, their variances, and their covariance."""
    total, a, b, aa, bb, ab = sums
    a, b = a / total, b / total
    return a, b, max(aa / total - a * a, 0.0), max(bb / total - b * b, 0.0), ab / total - a * b


@inlined
def gain_and_correlation(
    known_variance: float, seen_variance: float, covariance: float, noise_sd: float
) -> tuple[float, float]:
    """The seen contrast over the known one, and their correlation.

    The noise keeps what is blank from correlating with anything.
    """
    known, seen = known_variance + noise_sd**2, seen_variance + noise_sd**2
    return np.sqrt(seen / known), covariance / np.sqrt(known * seen)


@inlined
def cauchy(squared: float, squared_scale: float) -> float:
    """Cauchy's weight of a residual: 1 at none, and a half at the scale."""
    return squared_scale / (squared_scale + squared)


@inlined
def student(squared_sds: float) -> float:
    """Student's density over its peak: a bell with heavy tails."""
    return 1 / (1 + squared_sds / 4) ** 3


@kernel
def reweigh(weights: Floats, squares: Floats, noise_sd: float, width: float) -> None:
    """Multiply weights by Cauchy's, over the variance that the squared residuals show.

    `width` is the square of Cauchy's scale, in those variances.
    """
    total, spread = np.float32(1e-6), np.float32(0)
    for i in range(len(weights)):
        total, spread = total + weights[i], spread + weights[i] * np.sqrt(squares[i])
    variance = (spread / total) ** 2 + noise_sd**2
    precision, squared_scale = np.float32(1 / variance), np.float32(width * variance)
    for i in range(len(weights)):
        weights[i] *= precision * cauchy(squares[i], squared_scale)


@kernel
def add_equations(system: Floats, terms: Floats, weights: Floats) -> None:
    """Add n residuals: their (n,) weights, and the first n columns of `terms`, which is [J r]ᵀ."""
    for p in range(len(system)):
        for q in range(p + 1):
            total = np.float32(0)
            for i in range(len(weights)):
                total += weights[i] * terms[p, i] * terms[q, i]
            system[p, q] = system[q, p] = system[p, q] + total


@kernel
def add_prior(system: Floats, sds: Floats, travelled: Floats) -> None:
    """Draw each parameter back by what it has `travelled` from its expected value."""
    last = len(system) - 1
    for p in range(len(sds)):
        precision = 1 / sds[p] ** 2
        system[p, p] += precision
        system[p, last] = system[last, p] = system[p, last] - precision * travelled[p]
        system[last, last] += precision * travelled[p] ** 2


@kernel
def solve_step(system: Floats) -> tuple[Floats, Floats, float]:
    """The (p,) step, its (p, p) covariance, and the cost that it leaves."""
    size = len(system) - 1
    solved, step, covariance = eliminate(system, size), np.empty(size), np.empty((size, size))
    for p in range(size):
        step[p] = solved[p, size]
        for q in range(size):
            covariance[p, q] = solved[p, q]
    return step, covariance, solved[size, size]
