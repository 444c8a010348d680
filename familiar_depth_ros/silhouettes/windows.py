"""The window around a box, resampled to one size so that every box costs the same."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil, floor, isfinite, log2, sqrt

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Flags, Image

SIDE_PX = 64
ENLARGEMENT = 1.5
_MIN_BOX_PX = 4.0


@dataclass(frozen=True, eq=False)
class Window:
    """A box with its surroundings.

    Attributes:
        pixels: (SIDE_PX, SIDE_PX, 3), whatever the box's shape.
        area: The part of the image that they show.
        box: The visible part of the box, in the image.
        rim: The outermost pixels, on the sides where the image goes on.
    """

    pixels: Image
    area: Box
    box: Box
    rim: Flags

    @cached_property
    def inside(self) -> Flags:
        """The pixels of the box."""
        left, top = (np.subtract(self.box[:2], self.area[:2]) / self._pitch).round().astype(int)
        right, bottom = (np.subtract(self.box[2:], self.area[:2]) / self._pitch).round().astype(int)
        flags = np.zeros((SIDE_PX, SIDE_PX), bool)
        flags[top:bottom, left:right] = True
        return flags

    def bounds(self, flags: Flags) -> Box:
        """The box, in the image, around some of the window's pixels."""
        left, top, width, height = cv2.boundingRect(flags.view(np.uint8))
        across, down = self._pitch
        x0, y0 = self.area.x0 + left * across, self.area.y0 + top * down
        return Box(x0, y0, x0 + width * across, y0 + height * down)

    @property
    def _pitch(self) -> tuple[float, float]:
        return self.area.width / SIDE_PX, self.area.height / SIDE_PX


class WindowCutter:
    """Cuts windows from one image, each in a time that does not depend on its size."""

    def __init__(self, image: Image) -> None:
        self.whole = Box(0.0, 0.0, image.shape[1], image.shape[0])
        self._levels = [image]

    def shows(self, box: Box) -> bool:
        """Whether enough of a box is in the image to have a silhouette."""
        visible = box.intersection(self.whole)
        return all(map(isfinite, box)) and min(visible.width, visible.height) >= _MIN_BOX_PX

    def cut(self, box: Box) -> Window:
        """The window around a box that overlaps the image."""
        box = box.intersection(self.whole)
        pixels, area = self.crop(box.enlarged(ENLARGEMENT), SIDE_PX)
        rim = np.zeros((SIDE_PX, SIDE_PX), bool)
        sides = rim[:, 0], rim[0], rim[:, -1], rim[-1]
        for side, edge, limit in zip(sides, area, self.whole, strict=True):
            side |= edge != limit
        return Window(pixels, area, box, rim)

    def crop(self, box: Box, side_px: int) -> tuple[Image, Box]:
        """The visible part of a box as (side_px, side_px, 3), and the exact area shown."""
        box = box.intersection(self.whole)
        level = int(log2(max(sqrt(box.area) / side_px, 1.0)))
        while len(self._levels) <= level:
            self._levels.append(cv2.pyrDown(self._levels[-1]))
        step = 2**level
        left, top = floor(box.x0 / step), floor(box.y0 / step)
        right, bottom = ceil(box.x1 / step), ceil(box.y1 / step)
        pixels = to_window_size(self._levels[level][top:bottom, left:right], side_px)
        if pixels.ndim == 2:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
        area = Box(left * step, top * step, right * step, bottom * step)
        return pixels, area.intersection(self.whole)


def to_window_size(image: Image, side_px: int = SIDE_PX) -> Image:
    """An image as a square, which must not be much less than half as large."""
    # Halving is the only averaging that OpenCV does fast.
    doubled = cv2.resize(image, (2 * side_px, 2 * side_px), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, (side_px, side_px), interpolation=cv2.INTER_AREA)
