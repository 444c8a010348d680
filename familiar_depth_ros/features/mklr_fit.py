"""The MAP fit of kernel logistic regression, in time and memory linear in the features.

It minimises -Σ log P(y | x) + λ/2 Σ_c (α_cᵀ K_c α_c + b_c² / BIAS_KERNEL). Each K_c is replaced by
its pivoted incomplete Cholesky factor and the diagonal that this leaves, L Lᵀ + D (Seeger, 2005).
The unknowns stay α, so every feature keeps a coefficient, and not the pivots alone.
"""

import numpy as np

from ..support.arrays import Bytes, Floats, Ints

REGULARISATION = 0.005
"""λ."""

BIAS_KERNEL = 1e-6
"""A constant in the kernel, which stands for the bias: b = BIAS_KERNEL Σα. It is small, because
a class with more training features is no likelier to be in view."""

_RANK = 32
_PIVOTS_AT_ONCE = 16
_EXHAUSTED = 1e-3
_MAX_STEPS = 500


def squared_distances(first: "Bytes | Floats", second: "Bytes | Floats") -> Floats:
    """The (len(first), len(second)) matrix of |x - y|²."""
    first, second = np.asarray(first, np.float32), np.asarray(second, np.float32)
    squared = (-2 * first) @ second.T
    squared += np.einsum("ij,ij->i", first, first)[:, None]
    squared += np.einsum("ij,ij->i", second, second)
    return squared


def rbf_kernel(first: "Bytes | Floats", second: "Bytes | Floats", squared_width: float) -> Floats:
    """The (len(first), len(second)) matrix of exp(-|x - y|² / squared_width)."""
    exponent = squared_distances(first, second)
    exponent /= np.float32(-squared_width)
    # Denormal numbers would slow every later product tenfold.
    return np.exp(np.maximum(exponent, -20, out=exponent), out=exponent)


def softmax(latent: Floats, axis: int = 1) -> Floats:
    """Equation 1, with the classes along `axis`."""
    odds = np.exp(latent - latent.max(axis, keepdims=True))
    odds /= odds.sum(axis, keepdims=True)
    return odds


def incomplete_cholesky(points: Floats, squared_width: float, rank: int) -> tuple[Floats, Floats]:
    """Lᵀ, of at most `rank` rows, and the diagonal of K - L Lᵀ.

    Pivots are drawn in proportion to that diagonal, a block at a time: always taking its largest
    entry would pick outliers, which explain only themselves.
    """
    random = np.random.default_rng(0)
    factor = np.empty((min(rank, len(points)), len(points)), np.float32)
    residual = np.ones(len(points), np.float32)
    done = 0
    while done < len(factor) and (unexplained := np.flatnonzero(residual > _EXHAUSTED)).size:
        waits = random.exponential(size=len(unexplained)) / residual[unexplained]
        pivots = unexplained[np.argsort(waits)[: min(_PIVOTS_AT_ONCE, len(factor) - done)]]
        rows = rbf_kernel(points[pivots], points, squared_width)
        rows -= factor[:done, pivots].T @ factor[:done]
        # The jitter is for pivots that are copies of each other.
        block = rows[:, pivots].astype(float) + 1e-4 * np.eye(len(pivots))
        rows = np.linalg.inv(np.linalg.cholesky(block)).astype(np.float32) @ rows
        factor[done : done + len(rows)] = rows
        residual -= np.einsum("ij,ij->j", rows, rows)
        done += len(rows)
    return factor[:done], np.maximum(residual, 0)


class _NewtonBound:
    """Solves (cK + λI) x = g by Woodbury's identity, for K = L Lᵀ + D + BIAS_KERNEL.

    With c = 1/2 the matrix bounds the objective's curvature (Böhning, 1992).
    """

    CURVATURE = 0.5

    def __init__(self, points: Floats, squared_width: float, rank: int) -> None:
        factor, residual = incomplete_cholesky(points, squared_width, rank)
        self._diagonal = 1 / (self.CURVATURE * residual + np.float32(REGULARISATION))
        factor = np.vstack([factor, np.full_like(residual, BIAS_KERNEL**0.5)])
        scaled = factor * self._diagonal
        core = (scaled @ factor.T).astype(float) + np.eye(len(factor)) / self.CURVATURE
        self._basis = np.linalg.inv(np.linalg.cholesky(core)).astype(np.float32) @ scaled

    def solve(self, gradient: Floats) -> Floats:
        """x for each row g of `gradient`."""
        return gradient * self._diagonal - (gradient @ self._basis.T) @ self._basis


def fit_coefficients(
    descriptors: Bytes,
    labels: Ints,
    squared_widths: Floats,
    rank: int = _RANK,
    tolerance: float = 0.01,
) -> tuple[Floats, Floats]:
    """α as (features, classes), and b.

    Bounded Newton steps with Nesterov's momentum run until the optimum's condition, Y - P = λα,
    holds to `tolerance` for the average feature.
    """
    points = descriptors.astype(np.float32)
    bounds = [
        (squared_widths == width, _NewtonBound(points, width, rank))
        for width in np.unique(squared_widths)
    ]
    wanted = (labels == np.arange(len(squared_widths))[:, None]).astype(np.float32)
    # α and h = Kα move together, so that K is never applied.
    ahead = np.zeros((2, *wanted.shape), np.float32)
    reached = ahead.copy()
    for steps in range(_MAX_STEPS):
        gradient = wanted - softmax(ahead[1], axis=0) - REGULARISATION * ahead[0]
        if abs(gradient).sum() < tolerance * len(labels):
            break
        for classes, bound in bounds:
            step = bound.solve(gradient[classes])
            ahead[0, classes] += step
            ahead[1, classes] += (gradient[classes] - REGULARISATION * step) / bound.CURVATURE
        reached, ahead = ahead, ahead + steps / (steps + 3) * (ahead - reached)
    return np.ascontiguousarray(ahead[0].T), BIAS_KERNEL * ahead[0].sum(1)
