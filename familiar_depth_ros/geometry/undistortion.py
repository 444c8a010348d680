"""What an ideal camera would have seen, so that one focal length holds all over a template.

It has the real camera's `fx_px` and principal point, square pixels and no distortion.
"""

from dataclasses import replace

import cv2
import numpy as np

from ..support.arrays import Image
from .boxes import Box
from .camera import Camera

_MAX_STRETCH = 8.0  # Of a box's area. Towards a fisheye's edge it grows without bound.
_CELL_PX = 4  # The lens is evaluated once in each cell, and interpolated between.


def straighten_box(box: Box, camera: Camera) -> Box:
    """The ideal camera's box, in whole pixels, or `ValueError` if it is too far off the axis."""
    # The object most likely touches the middles of the edges; their ends would inflate the box.
    x, y = box.centre
    rays = camera.rays([(box.x0, y), (x, box.y0), (box.x1, y), (x, box.y1)])
    edges = np.rint(_ideal(camera).pixels(rays)[(0, 1, 2, 3), (0, 1, 0, 1)])
    if not 0 < Box(*edges).area < _MAX_STRETCH * box.area:
        raise ValueError("the lens distorts too much there: show it nearer the image's middle")
    return Box(*map(int, edges))


def straighten_image(image: Image, area: Box, camera: Camera) -> tuple[Image, Box]:
    """The ideal camera's view of `area`, cut down to what `image` covers, and where that lies."""
    xs, ys = (
        np.arange(start - _CELL_PX / 2, end + 2 * _CELL_PX, _CELL_PX)
        for start, end in ((area.x0, area.x1), (area.y0, area.y1))
    )
    coarse = camera.pixels(_ideal(camera).rays(np.stack(np.meshgrid(xs, ys), axis=-1)))
    covered = ((coarse >= 0) & (coarse <= camera.size_px)).all(axis=-1)
    column, row, columns, rows = cv2.boundingRect(covered.view(np.uint8))
    # A border of one cell all round is for the interpolation, and is cut off after it.
    column, row = max(column, 1), max(row, 1)
    coarse = coarse[row - 1 : row + rows + 1, column - 1 : column + columns + 1]
    sources = cv2.resize((coarse - 0.5).astype(np.float32), None, fx=_CELL_PX, fy=_CELL_PX)
    x0, y0 = int(area.x0) + (column - 1) * _CELL_PX, int(area.y0) + (row - 1) * _CELL_PX
    sources = sources[_CELL_PX:-_CELL_PX, _CELL_PX:-_CELL_PX]
    sources = np.nan_to_num(sources[: int(area.y1) - y0, : int(area.x1) - x0])
    view = cv2.remap(image, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return view, Box(x0, y0, x0 + view.shape[1], y0 + view.shape[0])


def _ideal(camera: Camera) -> Camera:
    return replace(camera, fy_px=camera.fx_px, distortion_model="plumb_bob", distortion=())
