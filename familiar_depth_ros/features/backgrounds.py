"""Backgrounds that every model has, whatever its template folder holds."""

import cv2
import numpy as np

from ..support.arrays import Image

_COUNT = 6
_SIDE_PX = 192
_LEAVES = 150


def painted_backgrounds() -> tuple[Image, ...]:
    """Overlapping shapes of all sizes, whose edges and corners are distributed like a photo's.

    This is the "dead leaves" model. Unlike stock photos, it cannot contain the user's object.
    """
    random = np.random.default_rng(0)
    return tuple(_dead_leaves(random) for _ in range(_COUNT))


def _dead_leaves(random: np.random.Generator) -> Image:
    image = np.full((_SIDE_PX, _SIDE_PX, 3), 128, np.uint8)
    for size_px in np.sort(_SIDE_PX / random.uniform(1, 30, _LEAVES))[::-1]:
        centre = tuple(random.uniform(0, _SIDE_PX, 2))
        upright = random.random() < 0.5
        angle_deg = random.choice([0.0, 90.0]) if upright else random.uniform(0, 180)
        shape = centre, (2 * size_px, 2 * size_px * random.uniform(0.05, 1)), angle_deg
        colour = (random.uniform(20, 235) + random.normal(0, 20, 3)).tolist()
        if random.random() < 0.3:
            cv2.ellipse(image, shape, colour, cv2.FILLED, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)
    return cv2.GaussianBlur(image, (0, 0), 0.7)
