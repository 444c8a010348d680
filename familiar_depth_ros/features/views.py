"""More views from few photos: tilted, smaller and blurred copies of a template."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ..geometry.warps import warp_image
from ..objects import Template
from ..support.arrays import Flags, Floats, Image
from ..support.pixels import to_grey

_MARGIN = 0.2


class SyntheticView(NamedTuple):
    """How one copy is made.

    Attributes:
        size_px: The square root of the object's area before any tilt; a small template is
            enlarged towards it by no more than `max_zoom`.
        squeeze: The cosine of the tilt.
        direction_deg: The direction that the tilt shortens.
        blur_px: σ of a Gaussian blur.
    """

    size_px: float
    max_zoom: float = 1.0
    squeeze: float = 1.0
    direction_deg: float = 0.0
    blur_px: float = 0.0


AS_SHOWN = (SyntheticView(200, max_zoom=1.4),)
ALL_AROUND = (
    *AS_SHOWN,
    SyntheticView(56, max_zoom=0.8),
    SyntheticView(72, blur_px=1.5),
    *(SyntheticView(80, 1.3, 0.78, direction_deg) for direction_deg in range(0, 180, 45)),
    *(SyntheticView(80, 1.3, 0.52, direction_deg) for direction_deg in range(0, 180, 30)),
)


class View(NamedTuple):
    """A grey copy, where the object is in it, and the 3 × 3 map from the template's pixels."""

    grey: Image
    mask: Flags
    from_template: Floats


def render_views(template: Template, viewpoints: tuple[SyntheticView, ...]) -> Iterator[View]:
    """The template as it would look from each viewpoint."""
    grey = to_grey(template.image)
    silhouette = template.silhouette.astype(np.uint8)
    size_px = np.sqrt(cv2.countNonZero(silhouette))
    outline = template.outline
    for viewpoint in viewpoints:
        zoom = min(viewpoint.size_px / size_px, viewpoint.max_zoom)
        angle = np.radians(viewpoint.direction_deg)
        along = np.array([np.cos(angle), np.sin(angle)])
        linear = zoom * (np.eye(2) - (1 - viewpoint.squeeze) * np.outer(along, along))
        moved, margin_px = outline @ linear.T, _MARGIN * zoom * size_px + 4
        warp = np.eye(3)
        warp[:2] = np.column_stack([linear, margin_px - moved.min(0)])
        width, height = (np.ptp(moved, axis=0) + 2 * margin_px).astype(int)
        copy = warp_image(grey, warp, (width, height))
        if viewpoint.blur_px:
            copy = cv2.GaussianBlur(copy, (0, 0), viewpoint.blur_px)
        mask = cv2.warpAffine(silhouette, warp[:2], (width, height), flags=cv2.INTER_NEAREST)
        yield View(copy, mask > 0, warp)
