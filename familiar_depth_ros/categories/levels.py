"""A grey picture at many sizes, and the gradient features of boxes in it."""

from math import log2

import cv2
import numpy as np

from ..support.arrays import Floats, Image
from ..support.pixels import to_grey
from .hog import CELL_PX, CHANNELS, gradient_cells

_PER_OCTAVE = 4
# The square root of brightness brings out the outline of a dark object in shade.
_TONES = np.round(255 * np.sqrt(np.arange(256) / 255)).astype(np.uint8)
_BLACK_LEVEL = 16
_THICKEST_HAZE = 0.7
"""As a share of the median level: a frame of a plain wall has nothing dark, and no haze."""


def toned(image: Image) -> Image:
    """A colour or grey image as `Levels` wants it."""
    return cv2.LUT(to_grey(image), _TONES)


def dehazed(image: Image) -> Image:
    """In grey, less the light that haze or glare adds to every pixel."""
    grey = to_grey(image)
    darkest, middle = np.quantile(grey[::4, ::4], [0.002, 0.5])
    haze = min(darkest, _THICKEST_HAZE * middle) - _BLACK_LEVEL
    return (
        cv2.LUT(grey, np.maximum(np.arange(256) - haze, 0).astype(np.uint8)) if haze > 0 else grey
    )


def scaled(image: Image, scale_x: float, scale_y: float) -> Image:
    size_px = max(round(image.shape[1] * scale_x), 1), max(round(len(image) * scale_y), 1)
    method = cv2.INTER_AREA if scale_x * scale_y < 1 else cv2.INTER_LINEAR
    return cv2.resize(image, size_px, interpolation=method)


def moved(boxes: Floats, shifts: Floats) -> Floats:
    """Boxes (..., 4) with each edge shifted by a share of the width or height."""
    return boxes + shifts * np.tile(boxes[..., 2:] - boxes[..., :2], 2)


def describe_patches(patches: Image) -> Floats:
    """(n, CHANNELS, rows, columns) features of `Levels.patches`."""
    rows, columns = ((side - 2) // CELL_PX for side in patches.shape[1:])
    features = np.empty((len(patches), CHANNELS, rows, columns), np.float32)
    for index, patch in enumerate(patches):
        features[index] = gradient_cells(patch)
    return features


class Levels:
    """A `toned` image and its smaller copies, each made when it is first needed."""

    def __init__(self, image: Image) -> None:
        self.size_px = image.shape[1], image.shape[0]
        self._images = {0: image}
        self._cells: dict[int, Floats] = {}

    def count(self, least_side_px: int) -> int:
        """How many levels have a shorter side of at least this length."""
        return max(int(_PER_OCTAVE * log2(min(self.size_px) / least_side_px) + 1), 0)

    def cells(self, level: int) -> Floats:
        """(CHANNELS, rows, columns) features of a whole level."""
        if level not in self._cells:
            self._cells[level] = gradient_cells(self._image(level))
        return self._cells[level]

    def boxes_of(self, level: int, spans: Floats) -> Floats:
        """Boxes (n, 4) in the image's pixels, from boxes in a level's cells."""
        height, width = self._image(level).shape
        return (spans * CELL_PX + 1) * np.tile(np.divide(self.size_px, (width, height)), 2)

    def describe(self, boxes: Floats, rows: int, columns: int) -> Floats:
        """(n, CHANNELS, rows, columns) features of boxes (n, 4), each stretched to those cells."""
        return describe_patches(self.patches(boxes, rows, columns))

    def patches(self, boxes: Floats, rows: int, columns: int) -> Image:
        """(n, height, width): boxes (n, 4), stretched to those cells, with a rim of one pixel."""
        width, height = columns * CELL_PX, rows * CELL_PX
        patches = np.empty((len(boxes), height + 2, width + 2), np.uint8)
        last = self.count(2) - 1
        for index, (x0, y0, x1, y1) in enumerate(boxes.tolist()):
            step_x, step_y = (x1 - x0) / width, (y1 - y0) / height
            image = self._image(max(min(int(_PER_OCTAVE * log2(step_x * step_y) / 2), last), 0))
            scale_x, scale_y = image.shape[1] / self.size_px[0], len(image) / self.size_px[1]
            warp = [
                [step_x * scale_x, 0, (x0 - step_x / 2) * scale_x - 0.5],
                [0, step_y * scale_y, (y0 - step_y / 2) * scale_y - 0.5],
            ]
            patches[index] = cv2.warpAffine(
                image,
                np.array(warp),
                (width + 2, height + 2),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
        return patches

    def _image(self, level: int) -> Image:
        if level not in self._images:
            # Bilinear interpolation shrinks by up to a half without much aliasing.
            larger = self._image(max(level - _PER_OCTAVE, 0))
            size_px = [round(side * 0.5 ** (level / _PER_OCTAVE)) for side in self.size_px]
            self._images[level] = cv2.resize(larger, size_px, interpolation=cv2.INTER_LINEAR)
        return self._images[level]
