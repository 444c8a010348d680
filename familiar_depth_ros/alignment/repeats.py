"""Where a print fits itself again, as a chessboard, a keyboard or a ruler does."""

import cv2
import numpy as np

from ..support.arrays import Floats
from .patterns import FINE, LUMA, SUPPORT, Grids

_MIN_CORRELATION = 0.5
"""Of the print's detail with itself, the part that no longer overlaps counting as 0."""
_MIN_SHIFT_POINTS = 3
"""Alignment finds its own way over less."""
_MAX_REPEATS = 12
"""A chessboard's nearest: four diagonal shifts, and four straight ones for each quarter turn."""
_DETAIL_SIGMA_POINTS = 2.5


def find_repeats(grids: Grids, template: int) -> Floats:
    """(k, 3, 3): shifts of unit coordinates, some with a quarter turn, that leave a print alike."""
    start, columns, rows = grids.layout[template, FINE].tolist()
    pattern = grids.planes[start : start + 5 * rows * columns].reshape(5, rows, columns)
    inside = (pattern[SUPPORT] > 0.5).astype(np.float32)
    blurred, cover = (
        cv2.GaussianBlur(plane, (0, 0), _DETAIL_SIGMA_POINTS)
        for plane in (pattern[LUMA] * inside, inside)
    )
    detail = (pattern[LUMA] - blurred / np.maximum(cover, 1e-3)) * inside
    energy, side = (detail**2).sum() + inside.sum(), 2 * max(rows, columns)
    spectrum, found = np.fft.rfft2(detail, (side, side)), []
    for turns in range(2):
        turned = np.rot90(detail, -turns)
        product = spectrum * np.fft.rfft2(turned, (side, side)).conj()
        scores = np.fft.fftshift(np.fft.irfft2(product)) / energy
        peaks = (scores > _MIN_CORRELATION) & (scores == cv2.dilate(scores, np.ones((3, 3))))
        for row, column in np.argwhere(peaks):
            shift = (column, row) + np.subtract(turned.shape, detail.shape)[::-1] / 2 - side // 2
            if np.hypot(*shift) >= _MIN_SHIFT_POINTS:
                x, y = shift * grids.spacings[template, FINE]
                move = [[1 - turns, -turns, x], [turns, 1 - turns, y], [0, 0, 1]]
                found.append((scores[row, column], move))
    found.sort(key=lambda each: -each[0])
    return np.array([move for _, move in found[:_MAX_REPEATS]], float).reshape(-1, 3, 3)
