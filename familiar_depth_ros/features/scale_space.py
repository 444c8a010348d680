"""SIFT's interest points: extrema of the difference of Gaussians (Lowe, 2004).

The blurred images are 16-bit fixed-point numbers, which take half the time of floats.
"""

from functools import cache

import numpy as np

from ..support.arrays import Floats, Image, Ints
from ..support.compiled import inlined, kernel

LAYERS = 3
"""Scales searched in each octave."""
GREY_LEVEL = 128
"""The value of one grey level in a stack. The sum of two pixels then still fits in 16 bits."""

_CAMERA_BLUR_PX = 0.5
_EDGE_CURVATURE_RATIO = 10.0
"""These two are Lowe's."""
_BORDER_PX = 3
_DARK = 30.0
"""Grey levels added to the brightness, so that noise in black has no contrast."""
_REACH_SIGMAS = 2.6
"""A Gaussian has under 1 % of its weight beyond this."""


def first_blur_px(base_sigma_px: float) -> float:
    """What takes a camera's image to the finest scale."""
    return float(np.sqrt(base_sigma_px**2 - _CAMERA_BLUR_PX**2))


def blur_stack(image: "Image | Ints", base_sigma_px: float, first_px: float) -> Ints:
    """One octave: (LAYERS + 3, height, width) ever more blurred images.

    The first is the 8-bit `image` blurred by `first_px`. Every second pixel of layer `LAYERS` is
    the next octave's image, which needs no first blur.
    """
    stack = np.empty((LAYERS + 3, *image.shape), np.uint16)
    stack[1 if first_px else 0] = image
    if first_px:
        stack[1] *= GREY_LEVEL
        _blur(stack[1], _half_gaussian(first_px), stack[0])
    for layer, weights in enumerate(_steps(base_sigma_px)):
        _blur(stack[layer], weights, stack[layer + 1])
    return stack


@cache
def _steps(base_sigma_px: float) -> list[Ints]:
    sigmas = base_sigma_px * 2 ** (np.arange(LAYERS + 3) / LAYERS)
    return [_half_gaussian(step) for step in np.sqrt(np.diff(sigmas**2)).tolist()]


@cache
def _half_gaussian(sigma_px: float) -> Ints:
    """The weights in 65536ths from the middle outwards, with zeros up to 1 + a multiple of 3."""
    reach = int(_REACH_SIGMAS * sigma_px + 0.5)
    weights = np.exp(-((np.arange(reach + 1) / sigma_px) ** 2) / 2)
    weights = np.round(2**16 * weights / (2 * weights.sum() - 1))
    weights[0] = 2**16 - 2 * weights[1:].sum()
    return np.pad(weights, (0, -reach % 3)).astype(np.uint16)


@kernel
def _blur(image: Ints, weights: Ints, out: Ints) -> None:
    """A separable blur that repeats the border. It takes a fraction of the time of OpenCV's."""
    (height, width), reach = image.shape, len(weights) - 1
    padded = np.empty(width + 2 * reach, np.uint16)
    middle, pixels = padded[reach : reach + width], image.reshape(-1)
    starts = np.empty(2 * reach + 1, np.int64)
    for y in range(height):
        for tap in range(len(starts)):
            starts[tap] = min(max(y + tap - reach, 0), height - 1) * width
        _weighted_sum(pixels, starts, weights, middle)
        for tap in range(len(starts)):
            starts[tap] = tap
        for x in range(reach):
            padded[x], padded[reach + width + x] = middle[0], middle[width - 1]
        _weighted_sum(padded, starts, weights, out[y])


@inlined
def _weighted_sum(values: Ints, starts: Ints, weights: Ints, out: Ints) -> None:
    """Of the runs of `values` from each of the `starts`, three pairs in one pass."""
    reach = len(weights) - 1
    for tap in range(1, reach, 3):
        a, b = values[starts[reach - tap] :], values[starts[reach + tap] :]
        c, d = values[starts[reach - tap - 1] :], values[starts[reach + tap + 1] :]
        e, f = values[starts[reach - tap - 2] :], values[starts[reach + tap + 2] :]
        u, v, w = weights[tap], weights[tap + 1], weights[tap + 2]
        if tap == 1:
            # Each product is rounded down by a half on average, which the sum gets back.
            centre, t, rounding = values[starts[reach] :], weights[0], np.uint16(len(weights) // 2)
            for x in range(len(out)):
                outer = _times(v, c[x] + d[x]) + _times(w, e[x] + f[x]) + rounding
                out[x] = _times(t, centre[x]) + _times(u, a[x] + b[x]) + outer
        else:
            for x in range(len(out)):
                out[x] += _times(u, a[x] + b[x]) + _times(v, c[x] + d[x]) + _times(w, e[x] + f[x])


@inlined
def _times(weight: int, value: int) -> "np.uint16":
    """The upper half of a product of 16-bit numbers, which is one vector instruction."""
    return np.uint16(np.uint32(np.uint32(weight) * np.uint16(value)) >> np.uint32(16))


@kernel
def find_extrema(stack: Ints, min_contrast: float) -> Floats:
    """An octave's interest points as rows of x, y, layer (all fractional) and contrast.

    The contrast is relative to the brightness there, so that shadows get their share of points.
    """
    _, height, width = stack.shape
    found = np.empty((height * width // 16, 4), np.float32)
    count = 0
    # Three rows of each difference image are enough, and stay in the processor's cache.
    rows = np.empty((LAYERS + 2, 3, width), np.int16)
    # Peaks are rare, so their marks are read eight at a time.
    octets, columns = np.zeros(width // 8 + 1, np.uint64), np.empty(width + 8, np.uint32)
    peaks = octets.view(np.uint8)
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
                np.int16(min_contrast * GREY_LEVEL),
                peaks,
            )
            for index in range(_list_marks(octets, peaks, columns)):
                x = np.int64(columns[index]) + 1
                if not _BORDER_PX <= x < width - _BORDER_PX or count == len(found):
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
                    brightness = stack[layer, y - 1, x] + _DARK * GREY_LEVEL
                    found[count, 3] = abs(cube[1, 1, 1]) / brightness
                    count += 1
    return found[:count]


@inlined
def _list_marks(octets: Ints, marks: Ints, places: Ints) -> int:
    """Write where the `marks`, of which `octets` is a view, are 1; and return how many are."""
    count = np.uint32(0)
    for octet in range(len(octets)):
        if octets[octet]:
            for place in range(np.uint32(8 * octet), np.uint32(8 * octet + 8)):
                places[count] = place
                count += marks[place]
    return int(count)


@inlined
def _subtract(first: Ints, second: Ints, out: Ints) -> None:
    for x in range(len(out)):
        out[x] = first[x] - second[x]


@inlined
def _mark_peaks(
    above: Ints, row: Ints, below: Ints, finer: Ints, coarser: Ints, least: "np.int16", peaks: Ints
) -> None:
    """Set peaks[x - 1] where row[x] beats its 8 neighbours in space and its 2 in scale.

    Lowe also asks for the 16 diagonal neighbours; without them more points repeat. Of two equal
    neighbours the first counts.
    """
    for x in range(len(row) - 2):
        a, b, c, d, e = above[x], above[x + 1], above[x + 2], row[x], row[x + 2]
        f, g, h, i, j = below[x], below[x + 1], below[x + 2], finer[x + 1], coarser[x + 1]
        own = row[x + 1]
        is_highest = (own > max(a, b, c, d, i, least)) & (own >= max(e, f, g, h, j))
        is_lowest = (own < min(a, b, c, d, i, np.int16(-least))) & (own <= min(e, f, g, h, j))
        peaks[x] = is_highest | is_lowest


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
