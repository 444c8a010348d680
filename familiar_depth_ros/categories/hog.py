"""Histograms of oriented gradients (Dalal and Triggs, 2005), arranged for vector instructions."""

import numpy as np

from ..support.arrays import Floats, Image
from ..support.compiled import inlined, kernel

CELL_PX = 5
_AXES = 6
CHANNELS = 3 * _AXES
"""Each axis in one direction, in the other, and in either."""
EITHER_WAY = slice(2 * _AXES, CHANNELS)

_ANGLES = np.arange(_AXES) * np.pi / _AXES
_COSINES, _SINES = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)
# A gradient votes for a direction by how far the cosine between them exceeds this, which shares it
# between neighbouring bins without an arctangent or a branch.
_LEAST_COSINE = np.float32(np.cos(1.15 * np.pi / _AXES))
# A pixel's weight falls linearly from a cell's middle to the middles of its neighbours.
_REACH_PX = CELL_PX - 1
_TENT = (1 - np.abs(np.arange(-_REACH_PX, CELL_PX)) / CELL_PX).astype(np.float32)
_GAIN = np.float32(1 / (1 - _LEAST_COSINE) / CELL_PX**2)
_NOISE_LEVELS = np.float32(2.0)
_CEILING = np.float32(0.7)
_ZERO = np.float32(0)


@kernel
def gradient_cells(image: Image) -> Floats:
    """(CHANNELS, rows, columns) features of a grey image, whose outermost pixels are in no cell."""
    return _normalise(_histograms(image))


@kernel
def _histograms(image: Image) -> Floats:
    """(2 * _AXES, rows, columns): the mean gradient in each direction, in grey levels."""
    height, width = image.shape[0] - 2, image.shape[1] - 2
    rows, columns, margin = height // CELL_PX, width // CELL_PX, CELL_PX // 2
    histograms = np.empty((2 * _AXES, rows, columns), np.float32)
    # One row of cells is pooled downwards first, then across.
    gradients = np.empty((3, len(_TENT), width), np.float32)
    across, down, floor = gradients[0], gradients[1], gradients[2]
    pooled = np.zeros((2, width + 2 * margin), np.float32)
    for row in range(rows):
        for tap in range(len(_TENT)):
            y = row * CELL_PX - margin + tap
            weight = _TENT[tap] * _GAIN if 0 <= y < height else _ZERO
            y = min(max(y, 0), height - 1)
            for x in range(width):
                dx = weight * np.float32(np.int32(image[y + 1, x + 2]) - np.int32(image[y + 1, x]))
                dy = weight * np.float32(np.int32(image[y + 2, x + 1]) - np.int32(image[y, x + 1]))
                across[tap, x], down[tap, x] = dx, dy
                floor[tap, x] = _LEAST_COSINE * np.sqrt(dx * dx + dy * dy)
        for axis in range(_AXES):
            cosine, sine = _COSINES[axis], _SINES[axis]
            for x in range(width):
                forward = backward = _ZERO
                for tap in range(2 * CELL_PX - 1):
                    along = across[tap, x] * cosine + down[tap, x] * sine
                    forward += _positive(along - floor[tap, x])
                    backward += _positive(-along - floor[tap, x])
                pooled[0, x + margin], pooled[1, x + margin] = forward, backward
            for side in range(2):
                for column in range(columns):
                    total = _ZERO
                    for tap in range(2 * CELL_PX - 1):
                        total += _TENT[tap] * pooled[side, column * CELL_PX + tap]
                    histograms[axis + side * _AXES, row, column] = total
    return histograms


@kernel
def _normalise(histograms: Floats) -> Floats:
    """Divide by the contrast of the 3 × 3 cells around, cap, and take the square root."""
    _, rows, columns = histograms.shape
    flat = histograms.reshape(2 * _AXES, rows * columns)
    energy = np.zeros(rows * columns, np.float32)
    for axis in range(_AXES):
        for cell in range(len(energy)):
            energy[cell] += (flat[axis, cell] + flat[axis + _AXES, cell]) ** 2
    around = _smooth_down(_smooth_down(energy.reshape(rows, columns)).T).T.copy().ravel()
    gain = np.float32(1) / np.sqrt(around + _NOISE_LEVELS**2)
    features = np.empty((CHANNELS, rows * columns), np.float32)
    for channel in range(2 * _AXES):
        for cell in range(len(gain)):
            features[channel, cell] = _squash(flat[channel, cell] * gain[cell])
    for axis in range(_AXES):
        for cell in range(len(gain)):
            either = flat[axis, cell] + flat[axis + _AXES, cell]
            features[2 * _AXES + axis, cell] = _squash(either * gain[cell])
    return features.reshape(CHANNELS, rows, columns)


@kernel
def _smooth_down(grid: Floats) -> Floats:
    smooth = np.empty(grid.shape, np.float32)
    for row in range(len(grid)):
        above, below = max(row - 1, 0), min(row + 1, len(grid) - 1)
        for column in range(grid.shape[1]):
            outer = grid[above, column] + grid[below, column]
            smooth[row, column] = 0.5 * grid[row, column] + 0.25 * outer
    return smooth


@inlined
def _positive(value: "np.float32") -> "np.float32":
    return value if value > _ZERO else _ZERO


@inlined
def _squash(value: "np.float32") -> "np.float32":
    return np.sqrt(value if value < _CEILING else _CEILING)
