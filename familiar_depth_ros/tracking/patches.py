"""Where a box's content has gone in a later frame, and by how much it has grown.

A detector's box jitters by several per cent, but an object can be aligned with its earlier self to
a few parts in a thousand. A patch is a grid of cells over the box, each the mean grey of its area.
Those means come from an integral image, so they are free of aliasing at every scale, and no change
of pyramid level can bias the growth.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..support.arrays import Floats, Image, Ints
from ..support.pixels import to_grey
from .patch_alignment import FINE_AT, cut_patches, match_patches, sample_cells

_MAX_PIXELS = 2_200_000
"""Larger frames are shrunk first. That bounds the time, and keeps the sums within 32 bits."""
_THUMBNAIL_CELLS = 80
"""Along the longer side."""
BLUR_CELLS = 1.0


class Matches(NamedTuple):
    """Where n patches are in a frame.

    Attributes:
        boxes: (n, 4). A box's height over the patch's own is the growth.
        correlations: (n,): from -1 to 1, and 0 for a patch that is mostly out of view.
        growth_sds: (n,): the relative error of the growth, as the residuals imply it.
    """

    boxes: Floats
    correlations: Floats
    growth_sds: Floats


class Match(NamedTuple):
    """One row of `Matches`."""

    box: Box
    correlation: float
    growth_sd: float


class IntegralImage:
    """One frame, from which patches are cut and in which earlier ones are found.

    Attributes:
        thumbnail: The mean grey of square cells that are `cell_px` wide.
    """

    def __init__(self, image: Image) -> None:
        grey = to_grey(image)
        height, width = grey.shape
        self.size_px = width, height
        self._shrink = min(1.0, (_MAX_PIXELS / grey.size) ** 0.5)
        if self._shrink < 1:
            grey = cv2.resize(grey, None, None, self._shrink, self._shrink, cv2.INTER_AREA)
        self._sums: Ints = cv2.integral(grey)
        shape = self._sums.shape
        step = max(min(max(shape) // _THUMBNAIL_CELLS, min(shape) - 1), 1)
        rows, columns = (shape[0] - 1) // step, (shape[1] - 1) // step
        self.thumbnail: Floats = np.empty((rows, columns), np.float32)
        covered = np.array([0.0, 0.0, columns * step, rows * step])
        sample_cells(self._sums, covered, columns, rows, self.thumbnail.ravel())
        self.cell_px = step / self._shrink

    @cached_property
    def blurred(self) -> Floats:
        """The thumbnail, blurred by `BLUR_CELLS`."""
        return cv2.GaussianBlur(self.thumbnail, (5, 5), BLUR_CELLS)

    def cut(self, boxes: Floats) -> Floats:
        """(n, cells): the patch of each of the (n, 4) boxes."""
        return cut_patches(self._sums, boxes * self._shrink)

    def changes(self, patches: Floats, boxes: Floats) -> Floats:
        """(n,): the most by which a coarse cell of each patch differs from the same box here."""
        return abs(self.cut(boxes) - patches)[:, :FINE_AT].max(1)

    def match(self, patches: Floats, expected: Floats) -> Matches:
        """Find (n, cells) patches around the (n, 4) boxes where they are expected."""
        boxes = expected * self._shrink
        correlations, growth_sds = match_patches(self._sums, patches, boxes)
        return Matches(boxes / self._shrink, correlations, growth_sds)

    def match_each(self, sought: Sequence[tuple[Floats, Sequence[float]]]) -> list[Match]:
        """As `match`, for pairs of a patch and its expected box."""
        if not sought:
            return []
        patches, boxes = zip(*sought, strict=True)
        found, correlations, sds = self.match(np.array(patches), np.array(boxes, float))
        return [*map(Match, map(Box._make, found.tolist()), correlations.tolist(), sds.tolist())]
