"""Any camera's frames as a pinhole camera of modest size would have taken them."""

import cv2
import numpy as np

from ..geometry.camera import Camera
from ..support.arrays import Image
from ..support.pixels import checked_size_px

_MAX_SIDE_PX = 960
"""Keyframes are kept in memory, and training shrinks an object to half of this."""


class Pinhole:
    """Straightens the frames of the camera `source` into those of `camera`, with square pixels."""

    def __init__(self, source: Camera) -> None:
        scale = min(1.0, _MAX_SIDE_PX / max(source.size_px))
        width, height = (max(round(side * scale), 1) for side in source.size_px)
        small = source.resized((width, height))
        self.source = source
        self.camera = Camera(width, height, small.fx_px, small.fx_px, small.cx_px, small.cy_px)
        centres = np.dstack(np.meshgrid(np.arange(width), np.arange(height))) + 0.5
        places = small.pixels(self.camera.rays(centres)) - 0.5
        self._map = np.nan_to_num(places, nan=-1.0).astype(np.float32)

    def straighten(self, image: Image) -> Image:
        """A new BGR image. Raises `MediaError` or `CameraError` for one of another camera."""
        self.source.for_image(checked_size_px(image))
        small = cv2.resize(image, self.camera.size_px, interpolation=cv2.INTER_AREA)
        straight = cv2.remap(small, self._map, None, cv2.INTER_LINEAR)
        return straight if straight.ndim == 3 else cv2.cvtColor(straight, cv2.COLOR_GRAY2BGR)
