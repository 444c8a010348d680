"""SIFT's orientations and 128-dimensional descriptors, from a fixed grid of samples.

Lowe visits every pixel near a point, so that large points cost the most. The image is already
blurred to the point's scale, so a grid with about that spacing holds the same information.
"""

import numpy as np

from ..support.arrays import Bytes, Floats, Ints
from ..support.compiled import inlined, kernel
from .scale_space import LAYERS

DIMENSIONS = 128

_Scratch = tuple[Floats, Ints]

_GRID, _SPACING_SIGMAS = 16, 0.85
"""Samples along a side, and their spacing: together they span the four cells and their fringe."""
# The cells' width, the bins and the second peak's share are Lowe's; the grid spans his window.
_CELL_SIGMAS = 3.0
_ORIENTATION_GRID = 10
_ORIENTATION_BINS = 36
_RIVAL_PEAK = 0.8


def _grid_sigmas(count: int) -> Floats:
    return (np.arange(count) - (count - 1) / 2) * _SPACING_SIGMAS


def _cell_weights() -> Floats:
    """(4, _GRID): each row's or column's share in each cell, under Lowe's Gaussian window."""
    position = _grid_sigmas(_GRID) / _CELL_SIGMAS
    share = np.maximum(0, 1 - abs(position - (np.arange(4)[:, None] - 1.5)))
    return (share * np.exp(-(position**2) / 8)).astype(np.float32)


_CELL_WEIGHTS = _cell_weights()
_BELL = np.exp(-(_grid_sigmas(_ORIENTATION_GRID) ** 2) / 4.5).astype(np.float32)
_ORIENTATION_WINDOW = np.outer(_BELL, np.pad(_BELL, (0, 2))).ravel()
"""Laid out as the gradients are, with two unused places after each row."""


@kernel
def describe(stack: Ints, points: Floats, base_sigma_px: float) -> tuple[Floats, Bytes]:
    """Rows of x, y, σ and angle, and their descriptors: one or two for each of the points."""
    frames = np.empty((2 * len(points), 4), np.float32)
    descriptors = np.empty((2 * len(points), DIMENSIONS), np.uint8)
    small_grid, large_grid = _square(_ORIENTATION_GRID + 2), _square(_GRID + 2)
    samples = np.empty((_GRID + 2) ** 2, np.float32)
    magnitudes, turns = np.zeros_like(samples), np.zeros_like(samples)
    scratch = np.empty((2, _GRID * 32), np.float32), np.empty((3, len(samples)), np.uint32)
    layers, width, count = stack.reshape(len(stack), -1), stack.shape[2], 0
    for index in range(len(points)):
        x, y, layer = points[index, 0], points[index, 1], points[index, 2]
        pixels, sigma = layers[int(layer + 0.5)], base_sigma_px * 2 ** (layer / LAYERS)
        _sample_grid(pixels, width, x, y, sigma, 0.0, small_grid, scratch, samples)
        _polar_gradients(samples, _ORIENTATION_GRID + 2, magnitudes, turns)
        for angle in _dominant_angles(magnitudes, turns, scratch):
            if np.isnan(angle):
                continue
            _sample_grid(pixels, width, x, y, sigma, angle, large_grid, scratch, samples)
            _polar_gradients(samples, _GRID + 2, magnitudes, turns)
            _pool(magnitudes, turns, scratch, descriptors[count])
            frames[count, 0], frames[count, 1] = x, y
            frames[count, 2], frames[count, 3] = sigma, angle
            count += 1
    return frames[:count], descriptors[:count]


@kernel
def _square(side: int) -> Floats:
    """(2, side²): the columns and rows of a grid around the origin, row by row."""
    grid = np.empty((2, side * side), np.float32)
    for i in range(side * side):
        grid[0, i], grid[1, i] = i % side - (side - 1) / 2, i // side - (side - 1) / 2
    return grid


@inlined
def _sample_grid(
    pixels: Ints,
    width: int,
    x: float,
    y: float,
    sigma: float,
    angle: float,
    grid: Floats,
    scratch: _Scratch,
    out: Floats,
) -> None:
    """Bilinear samples on a turned `grid` around (x, y), of an image's `pixels` row by row."""
    height = len(pixels) // width
    cos = np.float32(sigma * _SPACING_SIGMAS * np.cos(angle))
    sin = np.float32(sigma * _SPACING_SIGMAS * np.sin(angle))
    zero, last_x, last_y = np.float32(0), np.float32(width - 1.01), np.float32(height - 1.01)
    columns, rows, count = grid[0], grid[1], grid.shape[1]
    shares, taps = scratch
    across, down, corners, above, below = shares[0], shares[1], taps[0], taps[1], taps[2]
    # Three loops, because the compiler can vectorise the first and the last.
    for i in range(count):
        at_x = min(max(np.float32(x) + columns[i] * cos - rows[i] * sin, zero), last_x)
        at_y = min(max(np.float32(y) + columns[i] * sin + rows[i] * cos, zero), last_y)
        left, top = np.int32(at_x), np.int32(at_y)
        across[i], down[i] = at_x - np.float32(left), at_y - np.float32(top)
        corners[i] = np.int32(top * np.int32(width)) + left
    for i in range(count):
        at = np.int64(corners[i])
        above[i], below[i] = _pair(pixels, at), _pair(pixels, at + np.uint32(width))
    for i in range(count):
        upper, lower = _between(above[i], across[i]), _between(below[i], across[i])
        out[i] = upper + down[i] * (lower - upper)


@inlined
def _pair(pixels: Ints, at: int) -> int:
    """Two neighbouring pixels in one number, which the compiler fetches with one load."""
    return np.uint32(pixels[at]) | np.uint32(pixels[at + 1]) << 16


@inlined
def _between(pair: int, share: "np.float32") -> "np.float32":
    left, right = np.float32(np.int32(pair & 0xFFFF)), np.float32(np.int32(pair >> 16))
    return left + share * (right - left)


@inlined
def _polar_gradients(samples: Floats, side: int, magnitudes: Floats, turns: Floats) -> None:
    """Gradient at grid point (row + 1, column + 1) into [row * side + column]; turns are 0 to 1."""
    up, left, right, down = (
        samples[1:],
        samples[side:],
        samples[side + 2 :],
        samples[2 * side + 1 :],
    )
    for i in range(side * (side - 2) - 2):
        dx, dy = right[i] - left[i], down[i] - up[i]
        magnitudes[i] = np.sqrt(dx * dx + dy * dy)
        turns[i] = _turn(dx, dy)


@inlined
def _turn(dx: "np.float32", dy: "np.float32") -> "np.float32":
    """atan2 / 2π to a quarter of a degree, without the library call that stops vectorisation."""
    ratio = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + np.float32(1e-9))
    turn = ratio * (np.float32(0.16845) - np.float32(0.04345) * ratio)
    turn = np.float32(0.25) - turn if abs(dy) > abs(dx) else turn
    turn = np.float32(0.5) - turn if dx < 0 else turn
    return np.float32(1) - turn if dy < 0 else turn


@inlined
def _dominant_angles(magnitudes: Floats, turns: Floats, scratch: _Scratch) -> tuple[float, float]:
    """The orientation histogram's highest peak and, if nearly as high, its second; else NaN."""
    bins, votes, smooth, places = _ORIENTATION_BINS, scratch[0][0], scratch[0][1], scratch[1][0]
    for i in range(bins + 6):
        votes[i] = 0
    for i in range(len(_ORIENTATION_WINDOW)):
        places[i] = np.int32(turns[i] * np.float32(bins) + np.float32(3.5))
    for i in range(len(_ORIENTATION_WINDOW)):
        votes[places[i]] += magnitudes[i] * _ORIENTATION_WINDOW[i]
    votes[3] += votes[bins + 3]
    for i in range(3):
        votes[i], votes[bins + 3 + i] = votes[bins + i], votes[3 + i]
    for i in range(bins + 2):
        smooth[i] = votes[i] + votes[i + 4] + 3 * (votes[i + 1] + votes[i + 3]) + 4 * votes[i + 2]
    best = second = 0.0
    best_angle = second_angle = np.nan
    for i in range(bins):
        before, peak, after = smooth[i], smooth[i + 1], smooth[i + 2]
        if peak > before and peak >= after and peak > second:
            angle = (i + (before - after) / (2 * (before + after - 2 * peak))) * 2 * np.pi / bins
            if peak > best:
                best, best_angle, second, second_angle = peak, angle, best, best_angle
            else:
                second, second_angle = peak, angle
    return best_angle, second_angle if second >= _RIVAL_PEAK * best else np.nan


@inlined
def _pool(magnitudes: Floats, turns: Floats, scratch: _Scratch, descriptor: Bytes) -> None:
    """Sum gradients into 4 × 4 cells of 8 directions, as RootSIFT of length 512."""
    bands = scratch[0][0]  # For each column, 4 bands of cells × 8 directions.
    onwards, firsts, seconds = scratch[0][1], scratch[1][0], scratch[1][1]
    for i in range(_GRID * 32):
        bands[i] = 0
    for i in range(_GRID * (_GRID + 2)):
        direction = turns[i] * np.float32(8)
        whole = np.int32(direction)
        onwards[i] = magnitudes[i] * (direction - np.float32(whole))
        firsts[i], seconds[i] = whole & 7, (whole + 1) & 7
    for row in range(_GRID):
        # A row lies between two bands, or beyond the outermost one.
        upper = min(max((row - 2) // 4, 0), 2)
        upper_weight, lower_weight = _CELL_WEIGHTS[upper, row], _CELL_WEIGHTS[upper + 1, row]
        for column in range(_GRID):
            at, start = row * (_GRID + 2) + column, column * 32 + upper * 8
            onward, rest = onwards[at], magnitudes[at] - onwards[at]
            first, second = start + firsts[at], start + seconds[at]
            bands[first] += upper_weight * rest
            bands[second] += upper_weight * onward
            bands[first + 8] += lower_weight * rest
            bands[second + 8] += lower_weight * onward
    cells, total = onwards, np.float32(1e-9)
    for cell in range(4):
        for i in range(32):
            value = np.float32(0)
            for column in range(_GRID):
                value += _CELL_WEIGHTS[cell, column] * bands[column * 32 + i]
            cells[cell * 32 + i] = value
            total += value
    for i in range(DIMENSIONS):
        cells[i] = min(np.float32(512) * np.sqrt(cells[i] / total), np.float32(255))
    for i in range(DIMENSIONS):  # Band by band, as stored models have them.
        descriptor[i] = np.int32(cells[(i >> 3 & 3) * 32 + (i >> 5) * 8 + (i & 7)])
