"""What every stage asks of an image."""

import cv2
import numpy as np

from ..errors import MediaError
from .arrays import Image

_GREY_TOLERANCE = 3
"""Compression leaves this much difference between the channels of a grey picture."""


def checked_size_px(image: Image) -> tuple[int, int]:
    """The width and height of a caller's image, or `MediaError` if it is none that we take."""
    if not isinstance(image, np.ndarray):  # Such as the None of a failed `cv2.imread`.
        raise MediaError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise MediaError(f"an image must be 8-bit grey or BGR, not {image.dtype} {image.shape}")
    return image.shape[1], image.shape[0]


def to_grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def is_grey(image: Image) -> bool:
    """Whether an image has no colour, although it may have three channels."""
    if image.ndim == 2:
        return True
    sample = image[:: image.shape[0] // 64 + 1, :: image.shape[1] // 64 + 1]
    for rows in sample[::16], sample:  # A few rows mostly show colour already.
        green = rows[..., 1:2].astype(np.int16)
        if abs(rows[..., ::2] - green).max() > _GREY_TOLERANCE:
            return False
    return True
