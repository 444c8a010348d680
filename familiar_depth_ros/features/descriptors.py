"""SIFT's orientations and 128-dimensional descriptors, from a fixed grid of samples.

Lowe visits every pixel near a point, so that large points cost the most. The image is already
blurred to the point's scale, so a grid with about that spacing holds the same information.
"""

import numpy as np

from ..support.arrays import Bytes, Floats, Ints
from ..support.compiled import inlined, kernel
from .scale_space import LAYERS

DIMENSIONS = 128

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
_ORIENTATION_WINDOW = np.exp(-(_grid_sigmas(_ORIENTATION_GRID) ** 2) / 4.5).astype(np.float32)


@kernel
def describe(stack: Ints, points: Floats, base_sigma_px: float) -> tuple[Floats, Bytes]:
    """Rows of x, y, σ and angle, and their descriptors: one or two for each of the points."""
    frames = np.empty((2 * len(points), 4), np.float32)
    descriptors = np.empty((2 * len(points), DIMENSIONS), np.uint8)
    samples = np.empty((_GRID + 2) ** 2, np.float32)
    magnitudes, turns = np.zeros_like(samples), np.zeros_like(samples)
    small_grid, large_grid = _square(_ORIENTATION_GRID + 2), _square(_GRID + 2)
    scratch = np.empty((5, len(samples)), np.float32)
    count = 0
    for index in range(len(points)):
        x, y, layer = points[index, 0], points[index, 1], points[index, 2]
        image = stack[int(layer + 0.5)]
        sigma = base_sigma_px * 2 ** (layer / LAYERS)
        _sample_grid(image, x, y, sigma, 0.0, small_grid, scratch, samples)
        _polar_gradients(samples, _ORIENTATION_GRID + 2, magnitudes, turns)
        for angle in _dominant_angles(magnitudes, turns):
            if np.isnan(angle):
                continue
            _sample_grid(image, x, y, sigma, angle, large_grid, scratch, samples)
            _polar_gradients(samples, _GRID + 2, magnitudes, turns)
            _pool(magnitudes, turns, descriptors[count])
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


@kernel
def _sample_grid(
    image: Ints,
    x: float,
    y: float,
    sigma: float,
    angle: float,
    grid: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Bilinear samples on a turned `grid` around (x, y)."""
    height, width = image.shape
    cos = np.float32(sigma * _SPACING_SIGMAS * np.cos(angle))
    sin = np.float32(sigma * _SPACING_SIGMAS * np.sin(angle))
    zero, last_x, last_y = np.float32(0), np.float32(width - 1.01), np.float32(height - 1.01)
    columns, rows, count = grid[0], grid[1], grid.shape[1]
    across, down, corners = scratch[0], scratch[1], scratch[2].view(np.uint32)
    # Three loops, because the compiler can vectorise the first and the last.
    for i in range(count):
        at_x = min(max(np.float32(x) + columns[i] * cos - rows[i] * sin, zero), last_x)
        at_y = min(max(np.float32(y) + columns[i] * sin + rows[i] * cos, zero), last_y)
        left, top = np.int32(at_x), np.int32(at_y)
        across[i], down[i] = at_x - np.float32(left), at_y - np.float32(top)
        corners[i] = np.int32(top * np.int32(width)) + left
    pixels, above, below = image.ravel(), scratch[3].view(np.uint32), scratch[4].view(np.uint32)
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


@kernel
def _dominant_angles(magnitudes: Floats, turns: Floats) -> tuple[float, float]:
    """The orientation histogram's highest peak and, if nearly as high, its second; else NaN."""
    bins = _ORIENTATION_BINS
    votes, smooth = np.zeros(bins + 6, np.float32), np.empty(bins + 2, np.float32)
    for row in range(_ORIENTATION_GRID):
        for column in range(_ORIENTATION_GRID):
            at = row * (_ORIENTATION_GRID + 2) + column
            weight = magnitudes[at] * _ORIENTATION_WINDOW[row] * _ORIENTATION_WINDOW[column]
            votes[np.uint32(turns[at] * bins + 0.5) % np.uint32(bins) + np.uint32(3)] += weight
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


@kernel
def _pool(magnitudes: Floats, turns: Floats, descriptor: Bytes) -> None:
    """Sum gradients into 4 × 4 cells of 8 directions, as RootSIFT of length 512."""
    bands = np.zeros(_GRID * 32, np.float32)  # For each column, 4 bands of cells × 8 directions.
    for row in range(_GRID):
        # A row lies between two bands, or beyond the outermost one.
        upper = min(max((row - 2) // 4, 0), 2)
        upper_weight, lower_weight = _CELL_WEIGHTS[upper, row], _CELL_WEIGHTS[upper + 1, row]
        for column in range(_GRID):
            at, start = row * (_GRID + 2) + column, column * 32 + upper * 8
            direction = turns[at] * np.float32(8)
            whole = np.int32(direction)
            onward = magnitudes[at] * (direction - np.float32(whole))
            rest = magnitudes[at] - onward
            first, second = start + (whole & 7), start + ((whole + 1) & 7)
            bands[first] += upper_weight * rest
            bands[second] += upper_weight * onward
            bands[first + 8] += lower_weight * rest
            bands[second + 8] += lower_weight * onward
    cells, total = np.empty(DIMENSIONS, np.float32), np.float32(1e-9)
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
