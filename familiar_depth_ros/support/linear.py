"""Linear algebra on a few unknowns, for kernels. At this size a call to LAPACK costs more."""

import numpy as np

from .arrays import Floats
from .compiled import kernel


@kernel
def invert(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix."""
    return eliminate(matrix, len(matrix))


@kernel
def eliminate(matrix: Floats, pivots: int) -> Floats:
    """Gauss–Jordan elimination of the first unknowns, whose block A is positive definite.

    It turns [[A, B], [C, D]] into [[A⁻¹, A⁻¹ B], [-C A⁻¹, D - C A⁻¹ B]].
    """
    inverse, size = matrix.copy(), len(matrix)
    for pivot in range(pivots):
        scale, inverse[pivot, pivot] = 1 / inverse[pivot, pivot], 1.0
        for column in range(size):
            inverse[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                factor, inverse[row, pivot] = inverse[row, pivot], 0.0
                for column in range(size):
                    inverse[row, column] -= factor * inverse[pivot, column]
    return inverse


@kernel
def product(first: Floats, second: Floats) -> Floats:
    """`first @ second`, of two matrices."""
    result = np.zeros((first.shape[0], second.shape[1]))
    for row in range(first.shape[0]):
        for inner in range(first.shape[1]):
            for column in range(second.shape[1]):
                result[row, column] += first[row, inner] * second[inner, column]
    return result
