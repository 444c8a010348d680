"""Close-ups: what a camera sees that is aimed at a solid and zoomed until it fills the picture.

Frames and templates are compared as close-ups, in which lens, size and place no longer matter.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from ...alignment.pyramid import TO_OPPONENT, Pyramid
from ...geometry.camera import Camera
from ...geometry.rotations import facing
from ...support.arrays import Floats, Image

SIDE_PX = 112
RADIUS_PX = 42
"""Of the ball around the solid. The rest is room for a wrong start, and shows the background."""
BLURS_PX = (2.0, 0.8)
"""Of the coarse and the fine level."""

_MIN_FILL = 0.75
"""Of `RADIUS_PX`. A smaller solid is blurred more than its views were."""
_KNOTS = 8
"""Along each side: where the lens model is asked. Its distortion is linear in between."""


class Aim(NamedTuple):
    """A pinhole camera at the real one's place, whose axis is in the middle of its picture.

    Attributes:
        turn: (3, 3): from its optical frame to the real camera's.
    """

    turn: Floats
    focal_px: float

    @classmethod
    def at(cls, centre_m: Floats, radius_m: float) -> "Aim":
        """At a ball in the real camera's optical frame."""
        turn = facing(centre_m[:2] / centre_m[2])
        return cls(turn, RADIUS_PX * float(np.sqrt(centre_m @ centre_m)) / radius_m)

    def holds(self, centre_m: Floats, radius_m: float) -> bool:
        """Whether a ball in its own optical frame is all in its picture, and not far too small."""
        x, y, z = centre_m.tolist()
        radius_px, aside_px = (self.focal_px * each / z for each in (radius_m, max(abs(x), abs(y))))
        return bool(_MIN_FILL * RADIUS_PX < radius_px < SIDE_PX / 2 - aside_px)

    def sources(self, to_pixels: Callable[[Floats], Floats]) -> Floats:
        """(side, side, 2): where each of its pixels is in the real picture, counted by centres.

        `to_pixels` takes the real camera's rays (x/z, y/z) to `Box` coordinates.
        """
        rays = _KNOT_PIXELS @ (self.turn / (self.focal_px, self.focal_px, 1)).T
        knots = to_pixels(rays[..., :2] / np.maximum(rays[..., 2:], 1e-6)) - 0.5
        knots = np.where(np.isfinite(knots), knots, -1).astype(np.float32)
        size = SIDE_PX + 2 * _KNOT_STEP_PX
        inner = slice(_KNOT_STEP_PX, -_KNOT_STEP_PX)
        return cv2.resize(knots, (size, size))[inner, inner]


_KNOT_STEP_PX = SIDE_PX // _KNOTS
_KNOT_PLACES = (np.arange(_KNOTS + 2) - (_KNOTS + 1) / 2) * _KNOT_STEP_PX
_KNOT_PIXELS = np.dstack([*np.meshgrid(_KNOT_PLACES, _KNOT_PLACES), np.ones((_KNOTS + 2,) * 2)])


def step_px(sources: Floats) -> float:
    """Pixels of the real picture for each of the close-up's."""
    middle = SIDE_PX // 2
    return float(np.hypot(*(sources[middle, middle + 1] - sources[middle, middle])))


def resampled(image: Image, sources: Floats) -> Image:
    """The close-up of a picture whose pixels are not much finer than its own."""
    return cv2.remap(image, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def of_frame(pyramid: Pyramid, aim: Aim, camera: Camera) -> Image:
    """The BGR close-up of a frame, from the smallest level that has all of its detail."""
    sources = aim.sources(camera.pixels)
    level = min(int(np.log2(max(step_px(sources) * 1.3, 1))), len(pyramid.layout) - 1)
    start, width, height = pyramid.layout[level].tolist()
    pixels = pyramid.pixels[start : start + width * height].view(np.uint8).reshape(height, width, 4)
    return cv2.cvtColor(resampled(pixels, sources * np.float32(0.5**level)), cv2.COLOR_BGRA2BGR)


def levels(closeup: Image, in_colour: bool) -> list[Floats]:
    """A BGR close-up in opponent colours, at each of `BLURS_PX`."""
    mix = TO_OPPONENT * np.float32([[1], [in_colour], [in_colour]])
    colours = cv2.transform(closeup.astype(np.float32), mix)
    return [cv2.GaussianBlur(colours, (2 * round(2 * blur) + 1,) * 2, blur) for blur in BLURS_PX]
