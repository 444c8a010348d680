"""An object's pose drawn into its frame: the outline of its face, and its axes."""

from math import hypot, inf

import cv2
import numpy as np

from ..detection import Detection
from ..geometry.camera import Camera
from ..geometry.rotations import from_quaternion
from ..support.arrays import Floats, Image

_AXIS_COLOURS = ((40, 40, 255), (40, 220, 40), (255, 110, 30))  # Red, green and blue, as in RViz.
_AXIS_SHARE = 0.45  # Of the box's shorter side, so that the axes stay on the object.
_FRACTION_BITS = 4  # OpenCV takes fixed-point coordinates, without which a steady pose flickers.
_FURTHEST_PX = 1 << 15  # Its thick lines overflow beyond this.


def draw_face(canvas: Image, found: Detection, colour: tuple[int, int, int], line_px: int) -> None:
    """Draw the outline of the face that was seen, if it is known."""
    if found.corners_px:
        _draw_line(canvas, np.array(found.corners_px, float), colour, line_px)


def draw_axes(canvas: Image, found: Detection, camera: Camera, line_px: int) -> None:
    """Draw x, y and z of the object's frame from its origin, if its pose is known."""
    length_m = _AXIS_SHARE * min(found.box.width, found.box.height) * found.depth_m / camera.fx_px
    if not (0 < length_m < inf and found.depth_m > 0 and 0 < hypot(*found.orientation) < inf):
        return
    tips = found.position_m + length_m * from_quaternion(found.orientation).T
    for axis in np.argsort(-tips[:, 2]):  # The nearest is drawn over the others.
        if tips[axis, 2] > 0:
            ends = np.array([found.position_m, tips[axis]])
            ends_px = camera.pixels(ends[:, :2] / ends[:, 2:])
            _draw_line(canvas, ends_px, _AXIS_COLOURS[axis], line_px)


def _draw_line(canvas: Image, points: Floats, colour: tuple[int, int, int], line_px: int) -> None:
    """A closed line through `points` (n, 2), which count pixels' edges."""
    if (np.abs(points) < _FURTHEST_PX).all():
        fixed = np.round((points - 0.5) * (1 << _FRACTION_BITS)).astype(np.int32)
        cv2.polylines(canvas, [fixed], True, colour, line_px, cv2.LINE_AA, _FRACTION_BITS)
