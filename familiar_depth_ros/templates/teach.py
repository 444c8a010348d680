"""Adding a view of an object to a template folder."""

import shutil
from itertools import count
from math import ceil, floor, isclose, isfinite
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import MediaError, TemplateError
from ..geometry.boxes import Box
from ..geometry.camera import Camera
from ..geometry.undistortion import straighten_box, straighten_image
from ..media.images import encode_image, is_litter
from ..support.arrays import Image
from ..support.atomic import atomic_write, flush, locked
from .annotation import with_entry
from .description import (
    DESCRIPTION_NAME,
    PhotoFacts,
    checked_keys,
    composed,
    read_description,
)
from .folder import BACKGROUND_NAMES, check_photo_count, find_description, list_subfolders
from .photos import SURROUNDINGS, whole_pixels

_MAX_NAME_BYTES = 100
_MAX_PNG_PIXELS = 2_500_000  # A larger PNG would slow every later training.
_STAGING = ".teaching"


def add_template(
    templates: str | PathLike[str],
    name: str,
    image: Image,
    box: Box,
    distance_m: float,
    camera: Camera | None,
) -> Path:
    """Save the object in `box`, with its surroundings, as a new photo in the folder `name`.

    Nothing is overwritten, and if this fails or is killed the folder trains as it did before.

    Args:
        templates: The template folder, which is made if need be.
        name: The object's name.
        image: The whole frame or photo.
        box: Where the object is in it.
        distance_m: Along the optical axis.
        camera: The image's calibration. Without one, its resolution is noted instead.

    Returns:
        The new photo's path.

    Raises:
        TemplateError: If an argument is unusable or the folder cannot be written.
        CameraError: If `camera` is for images of another size.
    """
    check_name(name)
    checked_keys({"distance_m": float(distance_m)}, name)
    try:
        view, keys = _view(image, Box(*box), camera)
        keys = {"distance_m": float(distance_m), **keys}
        facts = PhotoFacts(**checked_keys(keys, name))
        facts.metres_per_px(Box(*keys["box"]))  # What training would refuse must not be saved.
    except ValueError as error:
        raise TemplateError(f"{name}: {error}") from error
    root = Path(templates)
    try:
        with locked(root / "templates"):
            check_photo_count(root, added=1)
            return _save(root, composed(name), view, keys)
    except MediaError as error:
        raise TemplateError(str(error)) from error
    except OSError as error:
        raise TemplateError(f"{root}: cannot save the template: {error.strerror}") from error


def check_name(name: str) -> None:
    """Raise `TemplateError` unless `name` makes an object's folder, directly in the templates."""
    if not name.strip():
        raise TemplateError("the object needs a name")
    if not name.isprintable() or "/" in name or "\\" in name:
        cause = "must not hold a slash or a control character"
    elif name != name.strip() or is_litter(name):
        cause = "must not be a hidden folder's, nor begin or end with a space"
    elif name.lower() in (*BACKGROUND_NAMES, DESCRIPTION_NAME):
        cause = "is reserved"
    elif len(name.encode()) > _MAX_NAME_BYTES:
        cause = f"is longer than {_MAX_NAME_BYTES} bytes"
    else:
        return
    raise TemplateError(f"the name {name[:_MAX_NAME_BYTES]!r} {cause}")


def _view(image: Image, box: Box, camera: Camera | None) -> tuple[Image, dict[str, Any]]:
    """The part of the image to keep, and its keys in `object.yaml`."""
    height, width = image.shape[:2]
    whole = Box(0, 0, width, height)
    if not all(map(isfinite, box)) or box.area == 0:
        raise ValueError("the box needs a width and a height, in pixels")
    box = whole_pixels(box, whole)
    if camera is None:
        area = _around(box).intersection(whole)
        return _cut(image, area), {"camera_size_px": [width, height], "box": _within(box, area)}
    camera.for_image((width, height))
    if camera.distorted or not isclose(camera.fx_px, camera.fy_px, rel_tol=1e-4):
        box = straighten_box(box, camera)
        view, area = straighten_image(image, _around(box), camera)
        box = whole_pixels(box, area)
    else:
        area = _around(box).intersection(whole)
        view = _cut(image, area)
    axis = camera.cx_px - area.x0, camera.cy_px - area.y0
    return view, {
        "focal_px": round(float(camera.fx_px), 4),
        "principal_point_px": [round(float(coordinate), 2) for coordinate in axis],
        "box": _within(box, area),
    }


def _around(box: Box) -> Box:
    x0, y0, x1, y1 = box.enlarged(SURROUNDINGS)
    return Box(floor(x0), floor(y0), ceil(x1), ceil(y1))


def _cut(image: Image, area: Box) -> Image:
    return image[int(area.y0) : int(area.y1), int(area.x0) : int(area.x1)]


def _within(box: Box, area: Box) -> list[int]:
    return [int(edge - origin) for edge, origin in zip(box, area[:2] * 2, strict=True)]


def _save(root: Path, name: str, view: Image, keys: dict[str, Any]) -> Path:
    staging = root / _STAGING
    shutil.rmtree(staging, ignore_errors=True)
    for folder in list_subfolders(root):
        if composed(folder.name) == name:
            if folder.is_symlink() and not folder.resolve().is_relative_to(root.resolve()):
                raise TemplateError(f"{folder}: is a link that leads outside the template folder")
            return _add_photo(folder, view, keys)
    # A new object appears whole, since training refuses an empty folder.
    try:
        staging.mkdir()
        photo = _add_photo(staging, view, keys)
        staging.rename(root / name)
        flush(root)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return root / name / photo.name


def _add_photo(folder: Path, view: Image, keys: dict[str, Any]) -> Path:
    for leftover in folder.glob(".taught_*.partial.*"):
        leftover.unlink()
    path = folder / DESCRIPTION_NAME
    exists = find_description(folder) is not None
    described = read_description(path).images if exists else {}
    names = (*described, *(entry.name for entry in folder.iterdir()))
    taken = {name.lower().partition(".")[0] for name in names}
    stem = next(stem for number in count(1) if (stem := f"taught_{number:03}") not in taken)
    large = view.shape[0] * view.shape[1] > _MAX_PNG_PIXELS
    photo = folder / f"{stem}.{'jpg' if large else 'png'}"
    content = with_entry(path.read_bytes() if exists else b"", path, photo.name, keys)
    # The entry goes first: alone it is ignored, while the photo alone would take a shared distance.
    with atomic_write(photo) as new_photo:
        new_photo.write_bytes(encode_image(view, photo))
        with atomic_write(path) as new_description:
            new_description.write_bytes(content)
    return photo
