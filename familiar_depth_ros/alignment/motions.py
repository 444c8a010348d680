"""The small motions of a pattern, and which of them its print hardly notices.

A step has the eight parameters that `esm.py` describes.
"""

import numpy as np

from ..support.arrays import Flags, Floats

_LOOSE_SHARE, _FREE_SHARE = 0.02, 0.12
"""Of the print's mean information: a print is loose if some motion has less than the first, and
the outline then sets every motion that has less than the second."""
_FAINT_SLOPE = 8.0
"""Grey levels from point to point. A plain face's noise and shading stay below it."""


def free_motions(colours: Floats, inside: Flags, spacing: float) -> Floats:
    """(8, 8): as columns, the steps that a loose print leaves free, and zeros for all others.

    Each moves the pattern by one unit, as the root of the mean square.

    Args:
        colours: (3, rows, columns): a pattern, whose points are `spacing` apart.
        inside: (rows, columns): where it shows the print alone.
    """
    rows, columns = np.nonzero(inside)
    if min(len(set(rows)), len(set(columns))) < 4:
        return np.zeros((8, 8))
    middle = (np.array(inside.shape[::-1]) - 1) / 2
    motions = point_motions((np.column_stack([columns, rows]) - middle) * spacing)
    across, down = (np.gradient(colours, axis=axis)[:, rows, columns] for axis in (2, 1))
    slopes = (across[..., None] * motions[:, 0] + down[..., None] * motions[:, 1]).reshape(-1, 8)
    motions = motions.reshape(-1, 8)
    whiten = np.linalg.inv(np.linalg.cholesky(motions.T @ motions / len(rows))).T
    information, basis = np.linalg.eigh(whiten.T @ slopes.T @ slopes @ whiten / len(rows))
    usual = max(information.mean(), _FAINT_SLOPE**2)
    is_free = (information < _FREE_SHARE * usual) & (information[0] < _LOOSE_SHARE * usual)
    return whiten @ basis * is_free


def point_motions(points: Floats) -> Floats:
    """(n, 2, 8): how each parameter of a step moves the (n, 2) points."""
    motions = np.zeros((len(points), 2, 8))
    motions[:, 0, :2] = motions[:, 1, 3:5] = points
    motions[:, 0, 2] = motions[:, 1, 5] = 1
    motions[..., 6:] = -points[:, :, None] * points[:, None]
    return motions
