"""A photo's camera, from its EXIF tags."""

from math import hypot
from numbers import Real
from os import PathLike

from ..geometry.camera import Camera
from ..messages.pictures import Picture

_EXIF_DIRECTORY = 0x8769
_FOCAL_35MM = 0xA405
_DIGITAL_ZOOM = 0xA404
_LENS_MAKE = 0xA433
_SIZE = (0xA002, 0xA003)
_FILM_DIAGONAL_MM = hypot(36, 24)
_SENSOR_ASPECTS = (4 / 3, 3 / 2)


def camera_from_exif(photo: str | PathLike[str] | Picture) -> Camera | None:
    """The camera of an upright photo, from its 35 mm equivalent focal length.

    That is rounded to whole millimetres, so it is good to a few percent. None if the tag is
    missing, or if the photo was cropped or digitally zoomed, which the tag need not allow for.
    """
    picture = photo if isinstance(photo, Picture) else Picture.open(photo)
    tags, (width, height) = picture.exif(_EXIF_DIRECTORY), picture.size_px
    focal_mm, zoom = tags.get(_FOCAL_35MM), tags.get(_DIGITAL_ZOOM)
    if not (isinstance(focal_mm, int) and focal_mm > 0):
        return None
    aspect = max(width, height) / min(width, height)
    taken_px = {tags[tag] for tag in _SIZE if isinstance(tags.get(tag), int)}
    if (
        all(abs(aspect - sensor) > 0.01 for sensor in _SENSOR_ASPECTS)
        or not taken_px <= {width, height}
        # Apple counts the zoom into the focal length; other makers differ from model to model.
        or (isinstance(zoom, Real) and float(zoom) > 1.01 and tags.get(_LENS_MAKE) != "Apple")
    ):
        return None
    return Camera.centred(picture.size_px, focal_mm * hypot(width, height) / _FILM_DIAGONAL_MM)
