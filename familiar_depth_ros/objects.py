"""What the user has shown and told of each object."""

from dataclasses import dataclass
from math import nan

from .arrays import Flags, Image
from .geometry.boxes import Box


@dataclass(frozen=True, eq=False)
class Template:
    """One photo of an object, cut to the object and its surroundings and shrunk if it was large.

    Pixels are those of `image` unless stated otherwise. Whatever is unknown is NaN or None.

    Attributes:
        source: The photo's path inside the template folder.
        image: Always three channels.
        box: Where the object is, in whole pixels.
        mask: Its silhouette, of the image's size, if the user gave one.
        photo_scale: Pixels of `image` for each pixel of the photo; at most 1.
        metres_per_px: On the object, from a distance and a focal length or from a size.
        distance_m: Along the optical axis.
        camera_size_px: Width and height of the uncalibrated camera that took the photo.
        bearing: x/z and y/z of the box's centre as the photo's camera saw it. It is (0, 0) for a
            tight crop, which no longer tells where in the photo it was.
    """

    source: str
    image: Image
    box: Box
    mask: "Flags | None" = None
    photo_scale: float = 1.0
    metres_per_px: float = nan
    distance_m: float = nan
    camera_size_px: tuple[int, int] | None = None
    bearing: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class FamiliarObject:
    """One folder of a template folder.

    Attributes:
        name: The folder's name.
        templates: May be empty, for an object that is known by its height alone.
        category: Many individuals of about one size, such as cars, and not one object.
        height_m: Of the real object, or NaN.
    """

    name: str
    templates: tuple[Template, ...]
    category: bool = False
    height_m: float = nan
