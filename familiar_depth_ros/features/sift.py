"""SIFT features of an image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..support.arrays import Bytes, Flags, Floats, Image, Ints
from ..support.compiled import kernel
from ..support.parallel import Future
from .descriptors import DIMENSIONS, describe
from .scale_space import LAYERS, blur_stack, find_extrema, first_blur_px

_CELL_PX = 40
_SMALLEST_OCTAVE_PX = 12
_LARGE_OCTAVE_PX = 500_000
"""From here on an octave takes long enough for another thread."""
_MAX_STRIP_PX, _MARGIN_PX = 4_000_000, 2 * _CELL_PX
"""A larger octave is done in strips, since its stack takes 12 bytes a pixel. Their margin holds
the blurs and a descriptor, so that the features are the same."""


@dataclass(frozen=True)
class SiftSettings:
    """How features are extracted. A model stores these, so that frames are treated as it was.

    Attributes:
        base_sigma_px: The finest blur. Lowe doubles the image and starts at 0.8 px; a little
            more without doubling keeps most small features, at a quarter of the cost.
        min_contrast: Of the difference of Gaussians, in grey levels.
    """

    base_sigma_px: float = 1.1
    min_contrast: float = 1.5


@dataclass(frozen=True, eq=False)
class Features:
    """Interest points and their descriptors.

    Attributes:
        frames: (n, 4): x and y in a `Box`'s coordinates, σ in pixels, and the angle in radians
            from the x axis towards the y axis.
        descriptors: (n, 128).
    """

    frames: Floats
    descriptors: Bytes

    @classmethod
    def joined(cls, parts: "list[Features]") -> "Features":
        return cls(
            np.concatenate([np.empty((0, 4), np.float32), *(each.frames for each in parts)]),
            np.concatenate(
                [np.empty((0, DIMENSIONS), np.uint8), *(each.descriptors for each in parts)]
            ),
        )

    def __len__(self) -> int:
        return len(self.frames)


def extract_features(
    grey: Image,
    settings: SiftSettings,
    points_per_cell: tuple[int, int],
    mask: "Flags | None" = None,
) -> Features:
    """The features of a grey image; with a `mask`, those whose centre is on it.

    `points_per_cell` are the most that each square of 40 pixels keeps, in the finest octave and in
    the others: so a carpet costs no more than a book, and takes nothing from a faint object.
    """
    done: list[Features] = []
    pending: list[Callable[[], Features]] = []
    image: Image | Ints = grey
    octave, first_px = 0, first_blur_px(settings.base_sigma_px)
    while min(image.shape) >= _SMALLEST_OCTAVE_PX:
        halves, strips = [], _strips(*image.shape)
        for strip in strips:
            stack = blur_stack(image[strip.top : strip.bottom], settings.base_sigma_px, first_px)
            halves.append(stack[LAYERS, strip.first - strip.top : strip.end - strip.top : 2, ::2])
            quota = points_per_cell[min(octave, 1)]
            work = partial(_strip_features, octave, stack, strip, settings, quota, mask)
            if len(strips) > 1:  # Done at once, so that only one stack is held.
                halves[-1] = halves[-1].copy()
                done.append(work())
            else:  # A large octave is searched while the next ones are blurred.
                pending.append(Future(work).result if stack[0].size > _LARGE_OCTAVE_PX else work)
        image, octave, first_px = np.concatenate(halves), octave + 1, 0.0
    return Features.joined([work() for work in reversed(pending)] + done[::-1])


class _Strip(NamedTuple):
    """Rows of an octave: those that are blurred, and among them those that give features."""

    top: int
    first: int
    end: int
    bottom: int


def _strips(height: int, width: int) -> list[_Strip]:
    rows = max(_MAX_STRIP_PX // (width * _CELL_PX), 8) * _CELL_PX
    return [
        _Strip(max(first - _MARGIN_PX, 0), first, first + rows, first + rows + _MARGIN_PX)
        for first in range(0, height, rows)
    ]


def _strip_features(
    octave: int,
    stack: Ints,
    strip: _Strip,
    settings: SiftSettings,
    quota: int,
    mask: "Flags | None",
) -> Features:
    points = find_extrema(stack, settings.min_contrast)
    rows = points[:, 1] + strip.top
    wanted = (strip.first <= rows) & (rows < strip.end)
    if mask is not None:
        wanted &= mask[(rows * 2**octave).astype(int), (points[:, 0] * 2**octave).astype(int)]
    points = points.compress(wanted, 0)
    points = points.compress(_strongest_in_cells(points, stack.shape[1], stack.shape[2], quota), 0)
    frames, descriptors = describe(stack, points, settings.base_sigma_px)
    frames[:, 1] += strip.top
    frames[:, :3] *= 2**octave
    frames[:, :2] += 0.5
    return Features(frames, descriptors)


@kernel
def _strongest_in_cells(points: Floats, height: int, width: int, quota: int) -> Flags:
    """Which points are among the `quota` of highest contrast in their cell."""
    leaders = np.full((height // _CELL_PX + 1, width // _CELL_PX + 1, quota), -1)
    kept = np.zeros(len(points), np.bool_)
    for index in range(len(points)):
        row, column = int(points[index, 1]) // _CELL_PX, int(points[index, 0]) // _CELL_PX
        kept[index], loser = True, index
        for place in range(quota):
            leader = leaders[row, column, place]
            if leader < 0 or points[loser, 3] > points[leader, 3]:
                leaders[row, column, place], loser = loser, leader
            if loser < 0:
                break
        if loser >= 0:
            kept[loser] = False
    return kept
