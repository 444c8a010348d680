"""Refusing a size for a photo whose edges are plainly not the object's."""

from pathlib import Path

import cv2
import numpy as np

from ..errors import TemplateError
from ..media.exif import camera_from_exif
from ..messages.pictures import Picture
from ..objects import Template
from .description import PhotoFacts
from .quadrilaterals import Quadrilateral, find_quadrilateral

# A camera's frame. A crop that was made by hand has such a size once in several hundred times.
_FRAME_ASPECTS, _ASPECT_SLACK = np.array([4 / 3, 3 / 2, 16 / 9, 20 / 9]), 0.005
_FRAME_STEP_PX, _SMALLEST_FRAME_PX = 16, 640
_FULL_SENSOR_PX = 3000
"""A phone's photo of this length has not been through an editor."""

# A face. A sound photo must never be refused, so all four sides have to be clear.
_MEAN_SUPPORT, _LEAST_SUPPORT = 0.6, 0.45
_SMALL_SPAN, _INSIDE = 0.3, 0.56
"""The least share of a searched part's sides, and the most of the photo's area."""
_FILLING_SPAN, _FILLING_LINES = 0.8, 28
"""The sides of a face that fills its box are among the longest lines there."""
_ZOOMS = 1.0, 0.7, 0.5, 0.3
"""The middles of a photo that are searched, since lines are looked for at one size only."""
_LEAST_FILL = 0.88
"""Of its upright box, by a face that is turned by 4°."""
_LEAST_SIDES_RATIO = 0.89
"""Of the left and right side, on a near face at 30°. The top and bottom differ on any cup."""


def check_crop(path: Path, template: Template, facts: PhotoFacts) -> None:
    """Raise `TemplateError` if a size is all that gives the scale, and it spans something else."""
    by_size = (facts.width_m or facts.height_m) and not (facts.distance_m or facts.category)
    if not by_size or facts.corners_px or facts.position_m:
        return
    # Two sides with the photo's proportions are the user's word that the object fills it.
    is_marked = facts.box or template.mask is not None or (facts.width_m and facts.height_m)
    if not is_marked and _is_uncropped(path, template):
        raise TemplateError(
            f"{path}: a size spans the whole photo, but this is a camera's uncropped frame: crop "
            "it to the face, or give the face's corners_px, as `familiar-depth teach NAME --photo "
            "PHOTO --width METRES` does; if the object does fill it, say so with a `box`"
        )
    face = find_quadrilateral(template.image, template.box, _FILLING_SPAN, _FILLING_LINES)
    if face and _is_clear(face) and _is_slanted(face):
        raise TemplateError(
            f"{path}: a size needs a face that is seen square on, but this one is turned: give "
            "its corners_px, as `familiar-depth teach NAME --photo PHOTO --width METRES` does, "
            "or add distance_m"
        )


def _is_uncropped(path: Path, template: Template) -> bool:
    if not _has_frame_aspect(template.box.width, template.box.height, 2 * _ASPECT_SLACK):
        return False  # Which spares opening the file again.
    size_px = Picture.open(path).size_px
    longer_px = max(size_px)
    if longer_px % _FRAME_STEP_PX or longer_px < _SMALLEST_FRAME_PX:
        return False
    if not _has_frame_aspect(*size_px, _ASPECT_SLACK):
        return False
    if longer_px >= _FULL_SENSOR_PX and camera_from_exif(path):
        return True
    for zoom in _ZOOMS:
        face = find_quadrilateral(template.image, template.box.enlarged(zoom), _SMALL_SPAN)
        is_inside = face and np.ptp(face.corners_px, axis=0).prod() < _INSIDE * template.box.area
        if face and is_inside and _is_clear(face):
            return True
    return False


def _has_frame_aspect(width: float, height: float, slack: float) -> bool:
    return bool(abs(max(width, height) / min(width, height) / _FRAME_ASPECTS - 1).min() < slack)


def _is_clear(face: Quadrilateral) -> bool:
    return bool(face.supports.mean() >= _MEAN_SUPPORT and face.supports.min() >= _LEAST_SUPPORT)


def _is_slanted(face: Quadrilateral) -> bool:
    corners = face.corners_px
    top, right, bottom, left = np.roll(corners, -1, axis=0) - corners
    # The parallelogram between the sides' middles is upright for a cup as for a square-on face.
    across, down = (top - bottom) / 2, (right - left) / 2
    area = cv2.contourArea(np.array([(0, 0), across, across + down, down], np.float32))
    shorter, longer = sorted((np.hypot(*left), np.hypot(*right)))
    fill = area / (abs(across) + abs(down)).prod()
    return bool(fill < _LEAST_FILL or shorter < _LEAST_SIDES_RATIO * longer)
