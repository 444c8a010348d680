"""The four objects of the demo: boxes with a photograph on the front.

The photographs are shipped inside scikit-image, and none is under copyright:

| Object       | Photograph                            | Terms         |
|--------------|---------------------------------------|---------------|
| `space_book` | Eileen Collins, by NASA               | public domain |
| `rocket_kit` | the launch of DSCOVR, by SpaceX       | public domain |
| `coffee_box` | a cup of coffee, by Rachel Michetti   | CC0           |
| `cat_food`   | Chelsea, by Stefan van der Walt       | CC0           |
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
import skimage.data

from ..support.arrays import Floats, Image
from .rendering import Panel, Placement, Point, Sprite

Colour = tuple[int, int, int]
"""Blue, green, red."""

# Corners as (x, y, z) in sizes from the middle of the front, and how well each side is lit.
_FRONT = np.array([[-0.5, -0.5, 0], [0.5, -0.5, 0], [0.5, 0.5, 0], [-0.5, 0.5, 0]])
_BACK = np.add(_FRONT, (0, 0, 1))
_SIDES = [
    *(
        (np.array([_BACK[edge], _BACK[(edge + 1) % 4], _FRONT[(edge + 1) % 4], _FRONT[edge]]), lit)
        for edge, lit in enumerate([1.2, 0.6, 0.45, 0.85])
    ),
    (_BACK[::-1], 0.7),
]


@dataclass(frozen=True, eq=False)
class Prop:
    """A box with a picture on its front. Its origin is the middle of that picture.

    Attributes:
        size_m: Width, height and thickness.
        colour: Of the other five sides.
    """

    name: str
    size_m: Point
    front: Sprite
    colour: Colour = (128, 128, 128)

    def front_corners(self, pose: Placement) -> Floats:
        """(4, 3) in the world, clockwise from the top left."""
        return pose.to_world(_FRONT * self.size_m)

    def panels(self, pose: Placement) -> list[Panel]:
        sides = _SIDES if self.size_m[2] else []
        return [
            *(Panel(plain(self.colour), pose.to_world(c * self.size_m), lit) for c, lit in sides),
            Panel(self.front, self.front_corners(pose)),
        ]


@cache
def plain(colour: Colour) -> Sprite:
    return Sprite.opaque(np.full((2, 2, 3), colour))


def photograph(name: str) -> Image:
    """One of scikit-image's pictures, in BGR."""
    picture = getattr(skimage.data, name)()
    return cv2.cvtColor(picture, cv2.COLOR_RGB2BGR if picture.ndim == 3 else cv2.COLOR_GRAY2BGR)


def framed(picture: Image, aspect: float, colour: Colour, margin: float = 0.05) -> Sprite:
    """The middle of `picture` in a border of `margin` heights, `aspect` times as wide as high."""
    height, width = picture.shape[:2]
    border = round(margin * min(height, width / aspect))
    kept_width = min(width, round((height + 2 * border) * aspect) - 2 * border)
    kept_height = min(height, round((width + 2 * border) / aspect) - 2 * border)
    middle = cv2.getRectSubPix(picture, (kept_width, kept_height), (width // 2, height // 2))
    return Sprite.opaque(
        cv2.copyMakeBorder(middle, *[border] * 4, cv2.BORDER_CONSTANT, value=colour)
    )


@cache
def demo_props() -> dict[str, Prop]:
    """The four objects by name."""
    designs: list[tuple[str, Point, Image, Colour]] = [
        ("space_book", (0.18, 0.24, 0.04), photograph("astronaut")[:, :448], (110, 58, 28)),
        ("rocket_kit", (0.36, 0.27, 0.08), photograph("rocket")[90:, 110:], (40, 170, 235)),
        ("coffee_box", (0.24, 0.20, 0.10), photograph("coffee"), (70, 105, 40)),
        ("cat_food", (0.20, 0.16, 0.08), photograph("chelsea"), (55, 50, 175)),
    ]
    return {
        name: Prop(name, size_m, framed(picture, size_m[0] / size_m[1], colour), colour)
        for name, size_m, picture, colour in designs
    }
