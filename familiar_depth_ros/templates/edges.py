"""How well a line follows an edge of colour. Points count pixels' edges, as boxes do."""

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Floats, Image

NOISE = 2.0
"""A step of colour that a camera's noise gives, in 8-bit Lab over two pixels."""
_ALONG_WEIGHT = 6.0
"""An edge that crosses the line at 22° supports it by half."""
BESIDE_PX = 2.5


def lab_cut(image: Image, area: Box, scale: float) -> tuple[Floats, Floats, Floats]:
    """The scaled part of `area` that the image has, its origin, and its exact scale in x and y."""
    x0, y0, x1, y1 = map(round, area.intersection(Box(0, 0, *image.shape[1::-1])))
    size = max(round((x1 - x0) * scale), 1), max(round((y1 - y0) * scale), 1)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    cut = cv2.resize(image[y0:y1, x0:x1], size, interpolation=method)
    colours = cv2.cvtColor(cut if cut.ndim == 3 else cv2.merge([cut] * 3), cv2.COLOR_BGR2Lab)
    return colours.astype(np.float32), np.array([x0, y0]), np.divide(size, (x1 - x0, y1 - y0))


def structure_tensors(colours: Floats) -> Floats:
    """(rows, columns, 3): xx, xy and yy of the colour structure tensor (Di Zenzo, 1986)."""
    dx, dy = (cv2.Scharr(colours, -1, *order, scale=1 / 16) for order in ((1, 0), (0, 1)))
    return cv2.merge([cv2.transform(each, np.ones((1, 3))) for each in (dx * dx, dx * dy, dy * dy)])


def squared_steps(tensors: Floats, points: Floats, normals: Floats) -> tuple[Floats, Floats]:
    """The squared change of colour across and along lines, at points (n, m, 2) on them."""
    sampled = cv2.remap(tensors, (points - 0.5).astype(np.float32), None, cv2.INTER_LINEAR)
    (xx, xy, yy), (x, y) = np.moveaxis(sampled, -1, 0), np.moveaxis(normals, -1, 0)
    across = xx * x**2 + 2 * xy * x * y + yy * y**2
    return across, xx + yy - across


def edge_support(tensors: Floats, points: Floats, normals: Floats) -> Floats:
    """(n, m) from 0 to 1: high where colour steps across the line, and not along or beside it."""
    across, along = squared_steps(tensors, points, normals)
    left, right = (
        squared_steps(tensors, points + offset * normals, normals)[0]
        for offset in (-BESIDE_PX, BESIDE_PX)
    )
    return across / (across + _ALONG_WEIGHT * along + (left + right) / 2 + NOISE**2)
