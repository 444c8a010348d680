"""A template's window and silhouette, from the user's mask or else by GrabCut."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle

import cv2
import numpy as np

from ..geometry.boxes import Box
from ..objects import FamiliarObject, Template
from ..support.arrays import Flags, Image
from .grab_cut import grab_cut
from .model import Exemplars
from .windows import ENLARGEMENT, SIDE_PX, Window, WindowCutter, to_window_size

_MOST_EXEMPLARS = 64
_MARGIN_PX = round(SIDE_PX * (1 - 1 / ENLARGEMENT) / 2)
_OBJECT_BOX = Box(_MARGIN_PX, _MARGIN_PX, SIDE_PX - _MARGIN_PX, SIDE_PX - _MARGIN_PX)
"""Where the object is in every exemplar's window."""

# Coarse, since training cuts out dozens of templates for each object.
_GRABCUT_SIDE_PX, _GRABCUT_ITERATIONS = 26, 2
# The user drew the box around the object, so a cut that spans less of it has lost a part.
_LEAST_SPAN = 0.8


def exemplars_of(
    familiar: FamiliarObject, backgrounds: Sequence[Image], earlier: Exemplars | None
) -> Exemplars:
    """An object's exemplars, with whatever was tuned in its `earlier` ones."""
    templates = familiar.templates[:: -(-len(familiar.templates) // _MOST_EXEMPLARS)]
    pairs = [_exemplar(*pair) for pair in zip(templates, cycle(backgrounds))]
    windows, silhouettes = map(np.stack, zip(*pairs, strict=True))
    if earlier and earlier.weights.tuned:
        return replace(earlier, windows=windows, silhouettes=silhouettes)
    return Exemplars(familiar.name, windows, silhouettes)


def exemplar_window(pixels: Image) -> Window:
    """An exemplar's pixels as if they had been cut from the middle of a frame."""
    rim = np.pad(np.zeros((SIDE_PX - 2, SIDE_PX - 2), bool), 1, constant_values=True)
    return Window(pixels, Box(0, 0, SIDE_PX, SIDE_PX), _OBJECT_BOX, rim)


def _exemplar(template: Template, background: Image) -> tuple[Image, Flags]:
    """`background` stands in for the surroundings that the photo does not show."""
    shown = _to_window(np.full(template.image.shape[:2], 255, np.uint8), template.box) > 127
    cutter = WindowCutter(background)
    filling = cutter.crop(cutter.whole, SIDE_PX)[0]
    photo = _to_window(template.image, template.box, cv2.BORDER_REPLICATE)
    window = np.where(shown[..., None], photo, filling)
    if template.mask is not None:
        silhouette = _to_window(template.mask.astype(np.uint8) * 255, template.box) > 127
        if silhouette.any():
            return window, silhouette
    return window, _silhouette(window)


def _to_window(image: Image, box: Box, border: int = cv2.BORDER_CONSTANT) -> Image:
    """The image, stretched so that `box` falls on `_OBJECT_BOX`."""
    scales = 2 * np.array([_OBJECT_BOX.width / box.width, _OBJECT_BOX.height / box.height])
    shifts = SIDE_PX - 0.5 - (np.array(box.centre) - 0.5) * scales
    doubled = cv2.warpAffine(
        image,
        np.column_stack([np.diag(scales), shifts]),
        (2 * SIDE_PX, 2 * SIDE_PX),
        borderMode=border,
    )
    return to_window_size(doubled)


def _silhouette(pixels: Image) -> Flags:
    """By GrabCut, or the whole box where that fails."""
    window = exemplar_window(pixels)
    box = window.inside
    found = box & grab_cut(pixels, window.box, window.area, _GRABCUT_SIDE_PX, _GRABCUT_ITERATIONS)
    width, height = cv2.boundingRect(found.view(np.uint8))[2:]
    return found if width * height >= _LEAST_SPAN * _OBJECT_BOX.area else box
