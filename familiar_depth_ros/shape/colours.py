"""Colour histograms, which tell a solid from its surroundings."""

import numpy as np

from ..support.arrays import Floats, Ints

_BINS = (8, 16, 16)
"""Of brightness, which the light changes most, and of each chromaticity."""
BIN_COUNT = int(np.prod(_BINS))


def colour_bins(colours: Floats) -> Ints:
    """A number for each of (..., 3) opponent colours, the same under a little more light."""
    luma = colours[..., 0] + np.float32(30)
    bright = (np.log(luma / 30) * np.float32(_BINS[0] / np.log(286 / 30))).astype(np.int32)
    hues = np.clip((colours[..., 1:] / luma[..., None] + 0.53) * _BINS[1], 0, _BINS[1] - 1)
    hues = hues.astype(np.int32)
    return (bright * _BINS[1] + hues[..., 0]) * _BINS[2] + hues[..., 1]


def histogram(bins: Ints) -> Floats:
    """The share of each of the `colour_bins`."""
    return np.bincount(bins, minlength=BIN_COUNT) / max(len(bins), 1)
