"""The one input of the pipeline: an image, and all that is known of how it was taken."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..geometry.pose import Pose
from ..geometry.virtual_camera import VirtualCamera
from ..support.arrays import Image
from ..support.pixels import is_grey
from .pyramid import Pyramid, make_pyramid

_NO_PIXEL = -8.0
"""A place so far outside an image that no interpolation reaches it."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One image of a camera. What several stages derive from it is computed once, on demand.

    Attributes:
        image: BGR or grey, 8 bits, and at least 2 × 2 pixels.
        camera: Without it nothing has a pose, and only some objects have a depth.
        camera_pose: The camera's optical frame in a fixed frame, such as `odom`.
    """

    image: Image
    camera: Camera | None = None
    stamp_s: float | None = None
    camera_pose: Pose | None = None

    @property
    def size_px(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]

    @cached_property
    def is_grey(self) -> bool:
        return is_grey(self.image)

    @cached_property
    def pyramid(self) -> Pyramid:
        return make_pyramid(self.image)

    @property
    def last_level(self) -> int:
        return len(self.pyramid.layout) - 1

    def level(self, number: int) -> Image:
        """The BGRA image after it was halved `number` times."""
        start, width, height = self.pyramid.layout[number].tolist()
        pixels = self.pyramid.pixels[start : start + width * height]
        return pixels.view(np.uint8).reshape(height, width, 4)

    def look_at(self, view: VirtualCamera, level: int) -> Image:
        """What a virtual camera sees, in BGRA. Alpha is below 255 where the frame has no pixel.

        `level` is that of the pyramid whose pixels are about as large as the view's.
        """
        assert self.camera
        sources = view.sources(self.camera.pixels) * np.float32(0.5**level)
        cv2.patchNaNs(sources, _NO_PIXEL)
        return cv2.remap(self.level(level), sources, None, cv2.INTER_CUBIC)
