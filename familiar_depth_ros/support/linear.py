"""Linear algebra on a few unknowns, for kernels. At this size a call to LAPACK costs more."""

import numpy as np

from .arrays import Floats
from .compiled import kernel


@kernel
def invert(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix, by Gauss–Jordan elimination."""
    inverse, size = matrix.copy(), len(matrix)
    for pivot in range(size):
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
