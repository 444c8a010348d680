"""SIFT's interest points: extrema of the difference of Gaussians (Lowe, 2004)."""

from collections.abc import Iterator

import cv2
import numpy as np

from ..support.arrays import Floats, Image
from ..support.compiled import inlined, kernel

LAYERS = 3
"""Scales searched in each octave."""

_CAMERA_BLUR_PX = 0.5
_EDGE_CURVATURE_RATIO = 10.0
_BORDER_PX = 3
_DARK = 30.0
_SMALLEST_OCTAVE_PX = 12


def octaves(grey: Image, base_sigma_px: float) -> Iterator[Floats]:
    """Each octave's (LAYERS + 3, height, width) ever more blurred images, finest octave first.

    Pixel i of an octave is pixel 2i of the one before.
    """
    sigmas = base_sigma_px * 2 ** (np.arange(LAYERS + 3) / LAYERS)
    steps = np.sqrt(np.diff(sigmas**2))
    first = _blur(grey.astype(np.float32), np.sqrt(base_sigma_px**2 - _CAMERA_BLUR_PX**2))
    while min(first.shape) >= _SMALLEST_OCTAVE_PX:
        stack = np.empty((LAYERS + 3, *first.shape), np.float32)
        stack[0] = first
        for layer, step in enumerate(steps):
            _blur(stack[layer], step, stack[layer + 1])
        yield stack
        first = stack[LAYERS, ::2, ::2]


def _blur(image: Floats, sigma_px: float, out: "Floats | None" = None) -> Floats:
    width = 2 * int(2.6 * sigma_px + 0.5) + 1
    return cv2.GaussianBlur(image, (width, width), sigma_px, out, borderType=cv2.BORDER_REPLICATE)


@kernel
def find_extrema(stack: Floats, min_contrast: float) -> Floats:
    """An octave's interest points as rows of x, y, layer (all fractional) and contrast.

    The contrast is relative to the brightness there, so that shadows get their share of points.
    """
    _, height, width = stack.shape
    found = np.empty((height * width // 16, 4), np.float32)
    count = 0
    # Three rows of each difference image are enough, and stay in the processor's cache.
    rows = np.empty((LAYERS + 2, 3, width), np.float32)
    peaks = np.zeros(width, np.uint8)
    cube = np.empty((3, 3, 3), np.float32)
    for y in range(_BORDER_PX - 1, height - _BORDER_PX + 1):
        for layer in range(LAYERS + 2):
            _subtract(stack[layer + 1, y], stack[layer, y], rows[layer, y % 3])
        if y <= _BORDER_PX:
            continue
        above, middle, below = (y - 2) % 3, (y - 1) % 3, y % 3
        for layer in range(1, LAYERS + 1):
            _mark_peaks(
                rows[layer, above],
                rows[layer, middle],
                rows[layer, below],
                rows[layer - 1, middle],
                rows[layer + 1, middle],
                np.float32(min_contrast),
                peaks,
            )
            for x in range(_BORDER_PX, width - _BORDER_PX):
                if not peaks[np.uint32(x - 1)] or count == len(found):
                    continue
                for ds in range(3):
                    for dy in range(3):
                        for dx in range(3):
                            cube[ds, dy, dx] = rows[layer + ds - 1, (y + dy - 2) % 3, x + dx - 1]
                stable, offset_x, offset_y, offset_layer = _locate_peak(cube)
                if stable:
                    found[count, 0] = x + offset_x
                    found[count, 1] = y - 1 + offset_y
                    found[count, 2] = layer + offset_layer
                    found[count, 3] = abs(cube[1, 1, 1]) / (stack[layer, y - 1, x] + _DARK)
                    count += 1
    return found[:count]


@inlined
def _subtract(first: Floats, second: Floats, out: Floats) -> None:
    for x in range(len(out)):
        out[x] = first[x] - second[x]


@inlined
def _mark_peaks(
    above: Floats,
    row: Floats,
    below: Floats,
    finer: Floats,
    coarser: Floats,
    min_contrast: "np.float32",
    peaks: "np.ndarray",
) -> None:
    """Set peaks[x - 1] where row[x] beats its 8 neighbours in space and its 2 in scale.

    Lowe also asks for the 16 diagonal neighbours; without them more points repeat.
    """
    for x in range(len(row) - 2):
        a, b, c, d, e = above[x], above[x + 1], above[x + 2], row[x], row[x + 2]
        f, g, h, i, j = below[x], below[x + 1], below[x + 2], finer[x + 1], coarser[x + 1]
        highest = max(a, b, c, d, e, f, g, h, i, j, min_contrast)
        lowest = min(a, b, c, d, e, f, g, h, i, j, -min_contrast)
        peaks[x] = (row[x + 1] > highest) | (row[x + 1] < lowest)


@inlined
def _locate_peak(cube: Floats) -> tuple[bool, float, float, float]:
    """Whether a peak is a blob and not an edge, and its offset from the cube's centre."""
    twice = 2 * cube[1, 1, 1]
    dx, dy = (cube[1, 1, 2] - cube[1, 1, 0]) / 2, (cube[1, 2, 1] - cube[1, 0, 1]) / 2
    dxx, dyy = cube[1, 1, 2] + cube[1, 1, 0] - twice, cube[1, 2, 1] + cube[1, 0, 1] - twice
    dxy = (cube[1, 2, 2] - cube[1, 2, 0] - cube[1, 0, 2] + cube[1, 0, 0]) / 4
    determinant, ratio = dxx * dyy - dxy * dxy, _EDGE_CURVATURE_RATIO
    if (dxx + dyy) ** 2 * ratio >= (ratio + 1) ** 2 * determinant:
        return False, 0.0, 0.0, 0.0
    offset_x, offset_y = (dxy * dy - dyy * dx) / determinant, (dxy * dx - dxx * dy) / determinant
    offset_layer = (cube[0, 1, 1] - cube[2, 1, 1]) / (2 * (cube[2, 1, 1] + cube[0, 1, 1] - twice))
    return max(abs(offset_x), abs(offset_y)) < 1.5, offset_x, offset_y, offset_layer
