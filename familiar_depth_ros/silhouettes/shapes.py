"""The paper's ShapeRep: a silhouette as 500 numbers."""

import cv2
import numpy as np

from ..support.arrays import Flags, Floats

_CELLS = 10
_CELL_PX = 4


def shape_vector(silhouette: Flags) -> Floats:
    """(500,) of length 1, or 0 for an empty silhouette.

    For each cell of a 10×10 grid over the silhouette's box: the share of the cell that is object,
    and the share of the whole boundary that lies there and faces up, down, left and right.
    """
    left, top, width, height = cv2.boundingRect(silhouette.view(np.uint8))
    if width == 0:
        return np.zeros(5 * _CELLS**2, np.float32)
    side = _CELLS * _CELL_PX
    padded = np.zeros((side + 2, side + 2), np.float32)
    body = padded[1:-1, 1:-1]
    crop = silhouette[top : top + height, left : left + width].astype(np.float32)
    body[:] = cv2.resize(crop, (side, side), interpolation=cv2.INTER_LINEAR)
    neighbours = padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]
    layers = np.vstack([body, *(np.maximum(body - neighbour, 0) for neighbour in neighbours)])
    cells = cv2.resize(layers, (_CELLS, 5 * _CELLS), interpolation=cv2.INTER_AREA)
    cells[_CELLS:] /= cells[_CELLS:].sum()
    return cells.ravel() / np.linalg.norm(cells)
