"""16-bit images as 8-bit ones, whichever part of their range they use."""

from math import isqrt
from typing import Any

import cv2
import numpy as np

from ..support.arrays import Bytes

_SAMPLE_PIXELS = 20_000
_OUTLIER_SHARE = 0.001  # 17×17 of 640×480 pixels: a glint, and too small for an object.
_FEWEST_LEVELS = 128  # Faint objects go missing as soon as the contrast is halved.


def to_8_bits(values: Any) -> Bytes:
    """Scale 16-bit values by the fewest of 8, 10, 12, 14 or 16 bits that hold them all.

    Many sensors fill only the low 10 or 12 bits. Where that scale would leave the picture flat, as
    a hot pixel or a thermal camera's offset does, the range of most of its pixels is stretched.
    """
    if values.dtype == np.uint8:
        return values
    brightest = int(values.max())
    used = brightest.bit_length()
    black, white = 0, 2 ** max(8, used + used % 2) - 1
    low, high = _usual_range(values) or (black, white)
    if white > 255 and 0 < (high - low) * 255 < _FEWEST_LEVELS * white:
        margin = (high - low) // 4  # For the tails that the sample leaves out.
        black = max(low - margin, 0) if values.ndim == 2 else 0  # An offset would change colours.
        white = max(min(high + margin, brightest), black + 255)
    gain = 255 / (white - black)
    values = np.maximum(values, black) if black else values
    return cv2.convertScaleAbs(values, alpha=gain, beta=-gain * black)


def _usual_range(values: Any) -> tuple[int, int] | None:
    """The least and the greatest value but for outliers; None if there are too few to tell."""
    step = isqrt(values.shape[0] * values.shape[1] // _SAMPLE_PIXELS) or 1
    sample = values[::step, ::step]
    if not (outliers := int(_OUTLIER_SHARE * sample.shape[0] * sample.shape[1])):
        return None
    ranks = [outliers, sample.size - 1 - outliers]
    low, high = np.partition(sample.ravel(), ranks)[ranks].tolist()
    return low, high
