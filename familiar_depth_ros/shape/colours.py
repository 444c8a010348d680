"""Colour histograms, which tell a solid from its surroundings."""

import cv2
import numpy as np

from ..support.arrays import Floats, Ints

_BINS = (8, 16, 16)
"""Of brightness, which the light changes most, and of each chromaticity."""
BIN_COUNT = int(np.prod(_BINS))


def colour_bins(colours: Floats) -> Ints:
    """A number for each pixel of an image in opponent colours, the same in a little more light."""
    luma, *chromas = cv2.split(colours)[:3]
    luma += np.float32(30)
    bins = (np.log(luma / 30) * np.float32(_BINS[0] / np.log(286 / 30))).astype(np.int32)
    for chroma, count in zip(chromas, _BINS[1:], strict=True):
        bins = bins * count + ((chroma / luma + 0.53) * count).clip(0, count - 1).astype(np.int32)
    return bins


def histogram(bins: Ints) -> Floats:
    """The share of each of the `colour_bins`."""
    return np.bincount(bins, minlength=BIN_COUNT) / max(len(bins), 1)
