"""Smoothed colour histograms of 4,096 bins, and how well they explain pixels."""

import cv2
import numpy as np

from ..support.arrays import Floats, Image, Ints
from ..support.compiled import kernel

LEVELS = 16
BINS = LEVELS**3

# The share of every histogram that is spread evenly, which bounds the cost of an unseen colour.
_FLOOR = 0.02
# Added to the brightness that colour differences are divided by: dark pixels are mostly noise.
_DARK = 32.0
# Blur in bins, for brightness and the two colour axes. Light changes brightness most.
_BLURS = (1.5, 0.6, 0.6)


def without_colour(image: Image) -> Image:
    """A three-channel image as a grey camera would see it, still with three channels."""
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


@kernel
def colour_bins(pixels: Image) -> Ints:
    """(height, width) the bin of each pixel: brightness, red against green, yellow against blue."""
    bins = np.empty(pixels.shape[:2], np.int64)
    for y in range(pixels.shape[0]):
        for x in range(pixels.shape[1]):
            blue, green = np.float32(pixels[y, x, 0]), np.float32(pixels[y, x, 1])
            red = np.float32(pixels[y, x, 2])
            brightness = (blue + green + red) / 3
            index = int(brightness * LEVELS / 256)
            for difference in (red - green, (red + green) * np.float32(0.5) - blue):
                # Bins are narrowest near grey, where most colours are.
                chroma = difference / (abs(difference) * 0.75 + (brightness + _DARK) * 0.5)
                index = index * LEVELS + min(max(int((chroma + 1) * LEVELS / 2), 0), LEVELS - 1)
            bins[y, x] = index
    return bins


def _blur_matrix(sigma: float) -> Floats:
    offsets = np.subtract.outer(np.arange(LEVELS), np.arange(LEVELS))
    matrix = np.exp(-0.5 * (offsets / sigma) ** 2) * (np.abs(offsets) <= 3 * sigma)
    return (matrix / matrix.sum(axis=0)).astype(np.float32)


_BLUR_MATRICES = tuple(map(_blur_matrix, _BLURS))


def histogram(bins: Ints) -> Floats:
    """(BINS,) the smoothed shares of some pixels' bins; all zero if there are none."""
    counts = np.bincount(bins.ravel(), minlength=BINS).astype(np.float32) / max(bins.size, 1)
    first, second, third = _BLUR_MATRICES
    cube = (first @ counts.reshape(LEVELS, -1)).reshape(LEVELS, LEVELS, LEVELS)
    return ((second @ cube).reshape(-1, LEVELS) @ third.T).ravel()


def log_table(histograms: list[Floats]) -> Floats:
    """(BINS, n) log hist(c) of equation 4, with a column for each histogram."""
    shares = np.stack(histograms, axis=1) * np.float32(1 - _FLOOR)
    return np.log(shares + (1 - shares.sum(axis=0)) / BINS)


@kernel
def divergences(shares: Floats, table: Floats) -> Floats:
    """(n,) the Kullback–Leibler divergence of a histogram from each column of a `log_table`."""
    result = np.zeros(table.shape[1], np.float32)
    entropy = 0.0
    for colour in range(BINS):
        share = shares[colour]
        if share > 0:
            entropy -= share * np.log(share)
            for column in range(table.shape[1]):
                result[column] -= share * table[colour, column]
    for column in range(table.shape[1]):
        result[column] -= entropy
    return result


@kernel
def log_likelihoods(bins: Ints, labels: Ints, count: int, table: Floats) -> Floats:
    """(count, n) each segment's part of equation 3, for each column of a `log_table`."""
    sums = np.zeros((count, table.shape[1]), np.float32)
    share = np.float32(1 / bins.size)
    for y in range(bins.shape[0]):
        for x in range(bins.shape[1]):
            label, colour = labels[y, x], bins[y, x]
            for column in range(table.shape[1]):
                sums[label, column] += share * table[colour, column]
    return sums
