"""An ideal pinhole camera at a real camera's place, with its own direction and focal length.

What it sees is free of the real lens, and of where in the real image an object happens to be.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Floats
from .rotations import facing


class VirtualCamera(NamedTuple):
    """Its pixels are square, and are counted by their edges as a `Box` counts them.

    Attributes:
        rotation: (3, 3): from its optical frame to the real camera's.
        centre_px: The principal point.
    """

    rotation: Floats
    focal_px: float
    centre_px: tuple[float, float]
    size_px: tuple[int, int]

    @classmethod
    def looking_at(
        cls, ray: ArrayLike, focal_px: float, size_px: tuple[int, int]
    ) -> "VirtualCamera":
        """The one that has the real camera's ray (x/z, y/z) in the middle of its image."""
        return cls(facing(ray), focal_px, (size_px[0] / 2, size_px[1] / 2), size_px)

    @property
    def from_rays(self) -> Floats:
        """(3, 3): the homography from the real camera's rays to this one's pixels."""
        focal_px, (x, y) = self.focal_px, self.centre_px
        return np.array([[focal_px, 0, x], [0, focal_px, y], [0, 0, 1]]) @ self.rotation.T

    def sources(self, to_pixels: Callable[[Floats], Floats], cell_px: int = 4) -> Floats:
        """(height, width, 2): the map for `cv2.remap` of the real image; NaN where no ray leads.

        Args:
            to_pixels: From the real camera's rays to its pixels, such as `Camera.pixels`.
            cell_px: The lens is evaluated once in each cell of this size, and interpolated between.
        """
        (width, height), (x, y) = self.size_px, self.centre_px
        xs = (np.arange(-cell_px / 2, width + 1.5 * cell_px, cell_px) - x) / self.focal_px
        ys = (np.arange(-cell_px / 2, height + 1.5 * cell_px, cell_px) - y) / self.focal_px
        across, down, ahead = self.rotation.T
        rays = xs[:, None] * across + (ys[:, None] * down + ahead)[:, None]
        knots = to_pixels(rays[..., :2] / np.maximum(rays[..., 2:], 1e-6)) - 0.5
        sources = cv2.resize(knots.astype(np.float32), None, fx=cell_px, fy=cell_px)
        return sources[cell_px : cell_px + height, cell_px : cell_px + width]
