"""A frame in colour at every size, and samples of it under a warp."""

from typing import NamedTuple

import cv2
import numpy as np

from ..support.arrays import Floats, Image, Ints
from ..support.compiled import inlined, kernel

TO_OPPONENT = np.array([[0.114, 0.587, 0.299], [0, -0.5, 0.5], [-0.5, 0.25, 0.25]], np.float32)
"""From blue, green and red to luma, red less green, and yellow less blue."""

Scratch = tuple[Floats, Ints]

_SMALLEST_LEVEL_PX = 4
_WIDEST_STEP_PX = 1.54
"""Samples further apart than this on a level would alias."""


class Pyramid(NamedTuple):
    """Pixel i of a level is pixel 2i of the one before.

    Attributes:
        pixels: All levels end to end; one BGRA pixel is one number, so that one load fetches it.
        layout: (levels, 3): a level's start in `pixels`, its width and its height.
    """

    pixels: Ints
    layout: Ints


def make_pyramid(image: Image) -> Pyramid:
    """The pyramid of a colour or grey image of at least 2 × 2 pixels."""
    layout = [(0, image.shape[1], image.shape[0])]
    while min(layout[-1][1:]) >= 2 * _SMALLEST_LEVEL_PX:
        start, width, height = layout[-1]
        layout.append((start + width * height, (width + 1) // 2, (height + 1) // 2))
    pixels = np.empty(sum(width * height for _, width, height in layout), np.uint32)
    finest = pixels[: image.shape[0] * image.shape[1]].view(np.uint8).reshape(*image.shape[:2], 4)
    cv2.cvtColor(image, cv2.COLOR_GRAY2BGRA if image.ndim == 2 else cv2.COLOR_BGR2BGRA, finest)
    pyramid = Pyramid(pixels, np.array(layout))
    _fill_levels(pyramid)
    return pyramid


@kernel
def _fill_levels(pyramid: Pyramid) -> None:
    """Halve each level into the next, as `cv2.pyrDown` does in four times as long."""
    channels, layout = pyramid.pixels.view(np.uint8), pyramid.layout
    # A pixel's four sums are also read as one number. Two more pixels at each end are mirrored.
    sums, halved = np.empty(layout[0, 1] + 4, np.uint64), np.empty(layout[0, 1], np.uint64)
    lanes, halved_lanes = sums[2:].view(np.uint16), halved.view(np.uint16)
    for level in range(len(layout) - 1):
        (start, width, height), (end, columns, rows) = layout[level], layout[level + 1]
        image = channels[4 * start : 4 * end].reshape(height, 4 * width)
        for row in range(rows):
            y, last = 2 * row, height - 1
            a, b, c = image[abs(y - 2)], image[abs(y - 1)], image[y]
            d, e = image[last - abs(last - y - 1)], image[last - abs(last - y - 2)]
            for i in range(4 * width):
                lanes[i] = _binomial(a[i], b[i], c[i], d[i], e[i])
            sums[0], sums[1], sums[width + 2], sums[width + 3] = (
                sums[4],
                sums[3],
                sums[width],
                sums[width - 1],
            )
            for x in range(columns):
                i = 2 * x
                halved[x] = _binomial(sums[i], sums[i + 1], sums[i + 2], sums[i + 3], sums[i + 4])
            out = channels[4 * (end + row * columns) :]
            for i in range(4 * columns):
                out[i] = np.uint16(halved_lanes[i] + 128) >> 8


@inlined
def _binomial(a: int, b: int, c: int, d: int, e: int) -> int:
    return a + e + np.uint64(4) * (b + d) + np.uint64(6) * c


@kernel
def sample(pyramid: Pyramid, warp: Floats, spacing: float, xs: Floats, ys: Floats) -> Floats:
    """(4, points): the opponent colours at points `spacing` apart, and whether each is in view.

    `warp` takes (xs, ys) to the frame.
    """
    seen, scratch = sample_buffers(len(xs))
    sample_into(pyramid, warp, spacing, xs, ys, scratch, seen)
    return seen


@kernel
def sample_buffers(count: int) -> tuple[Floats, Scratch]:
    """The result and the scratch space of `sample_into`, for so many points."""
    scratch = np.empty((2, count), np.float32), np.empty((4, count), np.uint32)
    return np.empty((4, count), np.float32), scratch


@inlined
def sample_into(
    pyramid: Pyramid,
    warp: Floats,
    spacing: float,
    xs: Floats,
    ys: Floats,
    scratch: Scratch,
    out: Floats,
) -> None:
    """As `sample`. It is three loops, because the compiler can vectorise the first and the last."""
    count = len(xs)
    step_px = spacing * np.sqrt(area_scale(warp))
    level = 0
    while step_px > _WIDEST_STEP_PX * 2**level and level < len(pyramid.layout) - 1:
        level += 1
    start, width, height = pyramid.layout[level]
    shrink, half = np.float32(0.5**level), np.float32(0.5)
    h00, h01, h02 = np.float32(warp[0, 0]), np.float32(warp[0, 1]), np.float32(warp[0, 2])
    h10, h11, h12 = np.float32(warp[1, 0]), np.float32(warp[1, 1]), np.float32(warp[1, 2])
    h20, h21, h22 = np.float32(warp[2, 0]), np.float32(warp[2, 1]), np.float32(warp[2, 2])
    frame_width, frame_height = np.float32(pyramid.layout[0, 1]), np.float32(pyramid.layout[0, 2])
    zero, last_x, last_y = np.float32(0), np.float32(width - 1.01), np.float32(height - 1.01)
    shares, taps = scratch
    across, down, corners, visible = shares[0], shares[1], taps[0], out[3]
    for i in range(count):
        scale = np.float32(1) / (h20 * xs[i] + h21 * ys[i] + h22)
        x, y = (h00 * xs[i] + h01 * ys[i] + h02) * scale, (h10 * xs[i] + h11 * ys[i] + h12) * scale
        inside = (x >= 0) & (y >= 0) & (x <= frame_width) & (y <= frame_height)
        x, y = (x - half) * shrink, (y - half) * shrink
        # Written so that NaN, too, lands in the image.
        x, y = min(x if x > zero else zero, last_x), min(y if y > zero else zero, last_y)
        left, top = np.int32(x), np.int32(y)
        across[i], down[i], visible[i] = x - np.float32(left), y - np.float32(top), inside
        corners[i] = np.int32(top * np.int32(width)) + left
    pixels, right, below = pyramid.pixels[start:], np.uint32(1), np.uint32(width)
    for i in range(count):
        at = corners[i]
        taps[0, i], taps[1, i] = pixels[at], pixels[at + right]
        taps[2, i], taps[3, i] = pixels[at + below], pixels[at + below + right]
    for i in range(count):
        blue = _blend(taps, i, 0, across[i], down[i])
        green = _blend(taps, i, 8, across[i], down[i])
        red = _blend(taps, i, 16, across[i], down[i])
        for plane in range(3):
            mix = TO_OPPONENT
            out[plane, i] = mix[plane, 0] * blue + mix[plane, 1] * green + mix[plane, 2] * red


@inlined
def _blend(
    taps: Ints, i: int, shift: int, across: "np.float32", down: "np.float32"
) -> "np.float32":
    a = np.float32(np.int32((taps[0, i] >> shift) & 255))
    b = np.float32(np.int32((taps[1, i] >> shift) & 255))
    c = np.float32(np.int32((taps[2, i] >> shift) & 255))
    d = np.float32(np.int32((taps[3, i] >> shift) & 255))
    upper, lower = a + across * (b - a), c + across * (d - c)
    return upper + down * (lower - upper)


@inlined
def area_scale(warp: Floats) -> float:
    """Square pixels for each unit of area at the origin."""
    determinant = (
        warp[2, 0] * (warp[0, 1] * warp[1, 2] - warp[0, 2] * warp[1, 1])
        - warp[2, 1] * (warp[0, 0] * warp[1, 2] - warp[0, 2] * warp[1, 0])
        + warp[2, 2] * (warp[0, 0] * warp[1, 1] - warp[0, 1] * warp[1, 0])
    )
    return abs(determinant / warp[2, 2] ** 3)
