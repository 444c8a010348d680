"""A template's window and silhouette, from the user's mask or else by GrabCut."""

import cv2
import numpy as np

from ..arrays import Flags, Image
from ..geometry.boxes import Box
from ..objects import Template
from .windows import ENLARGEMENT, SIDE_PX, WindowCutter, resample

_MARGIN_PX = round(SIDE_PX * (1 - 1 / ENLARGEMENT) / 2)
OBJECT_BOX = Box(_MARGIN_PX, _MARGIN_PX, SIDE_PX - _MARGIN_PX, SIDE_PX - _MARGIN_PX)
"""Where the object is in every exemplar's window."""
_INSIDE = (slice(_MARGIN_PX, -_MARGIN_PX),) * 2

_GRABCUT_SIDE_PX = 40
_GRABCUT_ITERATIONS = 2
# A cut that spans less of the box has lost a part of the object, which the user drew the box around.
_LEAST_SPAN = 0.6


def exemplar(template: Template, background: Image) -> tuple[Image, Flags]:
    """The window around a template, and the silhouette in it.

    `background` stands in for the surroundings that the photo does not show.
    """
    height, width = template.image.shape[:2]
    shown = _to_window(np.full((height, width), 255, np.uint8), template.box) > 127
    filling = WindowCutter(background).cut(Box(0, 0, *background.shape[1::-1])).pixels
    window = np.where(shown[..., None], _to_window(template.image, template.box, True), filling)
    if template.mask is not None:
        silhouette = _to_window(template.mask.astype(np.uint8) * 255, template.box) > 127
        if silhouette.any():
            return window, silhouette
    return window, _grab_cut(window)


def _to_window(image: Image, box: Box, replicate: bool = False) -> Image:
    """The image, stretched so that `box` falls on `OBJECT_BOX`."""
    scales = 2 * np.array([OBJECT_BOX.width / box.width, OBJECT_BOX.height / box.height])
    shifts = SIDE_PX - 0.5 - (np.array(box.centre) - 0.5) * scales
    doubled = cv2.warpAffine(
        image,
        np.column_stack([np.diag(scales), shifts]),
        (2 * SIDE_PX, 2 * SIDE_PX),
        borderMode=cv2.BORDER_REPLICATE if replicate else cv2.BORDER_CONSTANT,
    )
    return resample(doubled)


def _grab_cut(window: Image) -> Flags:
    """The silhouette by GrabCut (Rother and others, 2004), or the whole box where that fails."""
    box = np.zeros((SIDE_PX, SIDE_PX), bool)
    box[_INSIDE] = True
    size = (_GRABCUT_SIDE_PX, _GRABCUT_SIDE_PX)
    margin = round(_MARGIN_PX * _GRABCUT_SIDE_PX / SIDE_PX)
    labels = np.full(size, cv2.GC_BGD, np.uint8)
    labels[margin:-margin, margin:-margin] = cv2.GC_PR_FGD
    cv2.setRNGSeed(0)  # GrabCut starts from k-means
    small = cv2.resize(window, size, interpolation=cv2.INTER_AREA)
    cv2.grabCut(small, labels, None, None, None, _GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK)
    found = resample((labels == cv2.GC_PR_FGD).astype(np.uint8) * 255) > 127
    width, height = cv2.boundingRect(found.view(np.uint8))[2:]
    return found & box if width * height >= _LEAST_SPAN * OBJECT_BOX.area else box
