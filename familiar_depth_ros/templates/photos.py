"""From one photo and what is known of it to a `Template`."""

from dataclasses import replace
from math import ceil, nan
from pathlib import Path

import cv2
import numpy as np

from ..errors import TemplateError
from ..geometry.boxes import Box
from ..media.exif import camera_from_exif
from ..messages.pictures import Picture
from ..objects import Template
from ..support.arrays import Flags, Floats, Image
from .description import PhotoFacts
from .stated_poses import principal_point, stated_pose

MIN_OBJECT_SIDE_PX = 4
MAX_OBJECT_SIDE_PX = 480
MAX_BACKGROUND_SIDE_PX = 800
SURROUNDINGS = 2.0
"""What is kept of a photo, as a multiple of the object's box."""

_BOX_SLACK = 0.05  # The share of a box that may lie outside its photo.
_PADDED_CROP = 2.2  # A masked image no larger than this multiple of its object is taken for a crop.


def read_template(path: Path, mask_path: Path | None, facts: PhotoFacts, source: str) -> Template:
    """Cut and shrink a photo. Raises `TemplateError` or `MediaError`."""
    picture = Picture.open(path)
    whole = Box(0, 0, *picture.size_px)
    mask = _read_mask(path, picture, mask_path)
    needs_lens = facts.distance_m or facts.corners_px or facts.position_m
    if needs_lens and not (facts.focal_px or facts.camera_size_px):
        camera = camera_from_exif(picture)
        facts = replace(facts, focal_px=camera.fx_px if camera else None)
    try:
        _check_camera_size(facts, whole)
        stated = stated_pose(facts, whole)
        if mask is None and stated.corners_px is not None:
            mask = _filled(stated.corners_px, picture.size_px)
        box = whole_pixels(_bounds(mask) if mask is not None else facts.box or whole, whole)
        metres_per_px = stated.metres_per_px or facts.metres_per_px(box)
    except ValueError as error:
        raise TemplateError(f"{path}: {error}") from error
    template, origin_px = _cut(picture, box, mask, source)
    scale, bearing = template.photo_scale, None
    distance_m = metres_per_px * (facts.focal_px or nan)
    is_crop = box.enlarged(1 if mask is None else _PADDED_CROP).intersection(whole) == whole
    if facts.focal_px and (facts.principal_point_px or stated.pose is not None or not is_crop):
        centre_px = np.divide(template.box.centre, scale) + origin_px
        x, y = ((centre_px - principal_point(facts, whole)) / facts.focal_px).tolist()
        bearing = x, y
    size_m = box.width * metres_per_px, box.height * metres_per_px
    is_square_on = bool(facts.width_m or facts.height_m) and not (
        facts.distance_m or facts.position_m
    )
    return replace(
        template,
        metres_per_px=metres_per_px / scale,
        distance_m=distance_m if stated.pose is not None else facts.distance_m or distance_m,
        camera_size_px=facts.camera_size_px,
        bearing=bearing,
        pose=stated.pose,
        outline_px=facts.outline_px and (np.array(facts.outline_px) - origin_px) * scale,
        orientation_sd_rad=facts.orientation_sd_rad,
        corners_px=None if stated.corners_px is None else (stated.corners_px - origin_px) * scale,
        face_size_m=stated.face_size_m or (size_m if is_square_on else None),
    )


def read_background(path: Path) -> Image:
    """A picture without any of the objects, in three channels and shrunk if it was large."""
    picture = Picture.open(path)
    scale = min(1.0, MAX_BACKGROUND_SIDE_PX / max(picture.size_px))
    scale *= picture.reduce(1 / scale)
    return _in_colour(_shrunk(picture.pixels(), scale))


def whole_pixels(box: Box, photo: Box) -> Box:
    """`box` rounded and held inside the photo, or `ValueError` if it cannot be an object's."""
    inside = box.intersection(photo)
    if inside.area < (1 - _BOX_SLACK) * box.area:
        edges = ", ".join(f"{edge:g}" for edge in box)
        raise ValueError(
            f"the box [{edges}] leaves the image, which is {photo.width}×{photo.height} pixels"
        )
    rounded = Box(*(round(edge) for edge in inside))
    if min(rounded.width, rounded.height) < MIN_OBJECT_SIDE_PX:
        raise ValueError(
            f"the object is only {rounded.width}×{rounded.height} pixels, "
            f"and needs {MIN_OBJECT_SIDE_PX} each way"
        )
    return rounded


def _read_mask(path: Path, picture: Picture, mask_path: Path | None) -> "Flags | None":
    if mask_path is None:
        mask = picture.opaque()
    else:
        drawn = Picture.open(mask_path)
        if drawn.size_px != picture.size_px:
            sizes = ("{}×{}".format(*each.size_px) for each in (drawn, picture))
            raise TemplateError(
                "{}: the mask is {} pixels, but its photo, upright, is {}".format(mask_path, *sizes)
            )
        mask = drawn.non_zero()
    if mask is not None and not mask.any():
        raise TemplateError(f"{mask_path or path}: the silhouette is empty")
    return mask


def _check_camera_size(facts: PhotoFacts, photo: Box) -> None:
    if facts.camera_size_px and photo != photo.intersection(Box(0, 0, *facts.camera_size_px)):
        raise ValueError(
            f"at {photo.width}×{photo.height} pixels it cannot be from a camera with "
            f"camera_size_px {list(facts.camera_size_px)}: give focal_px or a size instead"
        )


def _filled(corners_px: Floats, size_px: tuple[int, int]) -> Flags:
    """The pixels whose centres lie inside a convex polygon that runs clockwise."""
    x, y = (np.arange(side, dtype=np.float32) + 0.5 for side in size_px)
    inside = np.ones(size_px[::-1], bool)
    for (x0, y0), (x1, y1) in zip(corners_px, np.roll(corners_px, -1, axis=0), strict=True):
        inside &= np.greater_equal.outer((x1 - x0) * (y - y0), (y1 - y0) * (x - x0))
    return inside


def _cut(picture: Picture, box: Box, mask: "Flags | None", source: str) -> tuple[Template, Floats]:
    """The object with its surroundings at no more than `MAX_OBJECT_SIDE_PX`, and where in the
    photo that begins."""
    scale = min(1.0, MAX_OBJECT_SIDE_PX / max(box.width, box.height))
    step = picture.reduce(1 / scale)
    around = box.enlarged(SURROUNDINGS).intersection(Box(0, 0, *picture.size_px))
    x0, y0 = ceil(around.x0 / step), ceil(around.y0 / step)
    x1, y1 = int(around.x1 / step), int(around.y1 / step)
    image = _in_colour(_shrunk(picture.pixels(Box(x0, y0, x1, y1)), scale * step))
    height, width = image.shape[:2]
    left, top = round((box.x0 - x0 * step) * scale), round((box.y0 - y0 * step) * scale)
    box = Box(left, top, left + ceil(box.width * scale - 0.5), top + ceil(box.height * scale - 0.5))
    if mask is not None:
        cut = mask[y0 * step : y1 * step, x0 * step : x1 * step].astype(np.uint8) * np.uint8(255)
        mask = cv2.resize(cut, (width, height), interpolation=cv2.INTER_AREA) > 127
        box = _bounds(mask)
    box = box.intersection(Box(0, 0, width, height))
    if min(box.width, box.height) < MIN_OBJECT_SIDE_PX:
        raise TemplateError(f"{source}: the object is too thin to be found: show a part of it")
    return Template(source, image, box, mask, photo_scale=scale), np.array([x0, y0], float) * step


def _bounds(mask: Flags) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return Box(x, y, x + width, y + height)


def _shrunk(image: Image, scale: float) -> Image:
    if scale >= 1:
        return image
    across, down = (max(scale, 1 / side) for side in image.shape[1::-1])
    return cv2.resize(image, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)


def _in_colour(image: Image) -> Image:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
