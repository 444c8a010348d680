"""Altered copies of the templates, which stand in for the individuals that were not shown."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ..objects import FamiliarObject, Template
from ..support.arrays import Floats, Image
from .levels import Levels, moved, scaled, toned

_COPIES_OF_A_TEMPLATE = 12  # Both mirror images, in several sizes and lights.
_COPIES_OF_A_CATEGORY = 64, 720  # The fewest that can be calibrated, and the most.
_MOST_COPIES = 1000  # Bounds the time and the memory of training.
_SIZES_PX = 34, 96
"""The square root of a copy's area."""
_STRETCH_SD = 0.04  # Individuals differ a little in their proportions.
_MARGIN = 0.6  # In box sizes: room for the boxes that miss the copy.


@dataclass(frozen=True, eq=False)
class Copy:
    """A small picture with one altered template in its middle.

    Attributes:
        box: (4,) where the object is.
        label: The index of its category.
        template: The index of its template within that category.
    """

    levels: Levels
    box: Floats
    label: int
    template: int

    @property
    def aspect(self) -> float:
        """Width over height."""
        x0, y0, x1, y1 = self.box
        return float((x1 - x0) / (y1 - y0))

    def jittered(self, sd: "float | Floats", count: int, random: np.random.Generator) -> Floats:
        """(count, 4) boxes whose edges are off by `sd` of the size, which broadcasts to that."""
        return moved(self.box, np.clip(random.normal(0, sd, (count, 4)), -0.45, 0.45))


def make_copies(
    objects: Sequence[FamiliarObject], mosaic: Image, random: np.random.Generator
) -> list[Copy]:
    """Copies of every category's templates, at most about `_MOST_COPIES` in all."""
    fewest, most = _COPIES_OF_A_CATEGORY
    wanted = np.clip([_COPIES_OF_A_TEMPLATE * len(o.templates) for o in objects], fewest, most)
    counts = np.maximum(wanted * min(1.0, _MOST_COPIES / wanted.sum()), fewest / 2).astype(int)
    copies = []
    for label, (category, count) in enumerate(zip(objects, counts, strict=True)):
        chosen = np.arange(count) * len(category.templates) // count
        for index, repeats in zip(*np.unique(chosen, return_counts=True), strict=True):
            template = category.templates[index]
            grey = toned(template.image)
            for _ in range(repeats):
                image, box = _alter(template, grey, mosaic, random)
                copies.append(Copy(Levels(image), box, label, int(index)))
    return copies


def _alter(
    template: Template, grey: Image, mosaic: Image, random: np.random.Generator
) -> tuple[Image, Floats]:
    """The template resized, stretched, sheared, lit anew, perhaps mirrored, and surrounded."""
    own_size_px = np.sqrt(template.box.area)
    size_px = np.clip(1.3 * own_size_px, _SIZES_PX[0], np.exp(random.uniform(*np.log(_SIZES_PX))))
    scales = size_px / own_size_px * np.exp(random.normal(0, _STRETCH_SD, 2))
    small = scaled(grey, *scales)
    box = np.reshape(template.box, (2, 2)) * np.divide(small.shape, grey.shape)[::-1]
    extent = box[1] - box[0]
    canvas = np.ceil(extent * (1 + 2 * _MARGIN)).astype(int)
    shear_x, shear_y = random.normal(0, 0.03, 2) * np.minimum(extent / extent[::-1], 1)
    linear = np.array([[random.choice([-1, 1]), shear_x], [shear_y, 1]])
    warp = np.column_stack([linear, (canvas - 1) / 2 - linear @ (box.mean(axis=0) - 0.5)])

    # A tight crop does not show its surroundings. Any one way to invent them leaves a trace that
    # gives the box away and that no frame has, so the copies take turns among three.
    border = cv2.BORDER_REFLECT if random.random() < 0.4 else cv2.BORDER_REPLICATE
    relit = 255 * (np.arange(256) / 255) ** np.exp(random.normal(0, 0.2))
    image = cv2.warpAffine(cv2.LUT(small, relit.astype(np.uint8)), warp, canvas, borderMode=border)
    # With a mask the object can stand before any background, which is the most lifelike.
    if random.random() < (1 / 3 if template.mask is None else 2 / 3):
        shown, fade_px = np.full_like(small, 255), random.uniform(0, 0.2) * extent.min()
        if template.mask is not None and random.random() < 0.75:
            shown, fade_px = scaled(template.mask * np.uint8(255), *scales), 0.0
        image = _paste(image, cv2.warpAffine(shown, warp, canvas), fade_px, mosaic, random)
    return image, np.concatenate([canvas - extent, canvas + extent]) / 2


def _paste(
    image: Image, shown: Image, fade_px: float, mosaic: Image, random: np.random.Generator
) -> Image:
    """`image` where `shown` is white, fading outwards into a random piece of the mosaic."""
    middle = random.uniform(0.1, 0.9, 2) * mosaic.shape[::-1]
    behind = cv2.getRectSubPix(mosaic, image.shape[::-1], middle.tolist())
    outside_px = cv2.distanceTransform((shown < 128).astype(np.uint8), cv2.DIST_L2, 3)
    opacity = np.maximum(1 - outside_px / np.float32(1 + fade_px), 0)
    return cv2.blendLinear(image, behind, opacity, 1 - opacity)
