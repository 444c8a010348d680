"""Reading a picture between its pixels, for kernels. Pixels are counted by their centres."""

import numpy as np

from .arrays import Floats
from .compiled import inlined


@inlined
def bilinear(picture: Floats, u: float, v: float, plane: int) -> tuple[float, float, float]:
    """The value inside a (height, width, planes) picture, and its slopes across and down."""
    left, top, one = np.uint32(u), np.uint32(v), np.uint32(1)
    across, down = np.float32(u) - np.float32(left), np.float32(v) - np.float32(top)
    a, b = picture[top, left, plane], picture[top, left + one, plane]
    c, d = picture[top + one, left, plane], picture[top + one, left + one, plane]
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + down * (lower - upper), b - a + down * (d - c - b + a), lower - upper
