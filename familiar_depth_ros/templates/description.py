"""`object.yaml`: what the user has measured of an object and of each photo of it."""

import reprlib
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import hypot, isfinite, nan
from pathlib import Path
from statistics import fmean
from typing import Any

from ..errors import TemplateError
from ..geometry.boxes import Box
from ..geometry.symmetry import Symmetry
from ..support.yaml_files import TextLoader, read_yaml, suggestion

DESCRIPTION_NAME = "object.yaml"
_MESH_SUFFIXES = (".obj", ".ply", ".gltf", ".glb")
_DISTANCE_LIMITS_M = (0.01, 200.0)
_SIZE_LIMITS_M = (0.001, 50.0)
_FOCAL_LIMITS_PX = (60.0, 1e6)
# A distance or size that makes an object longer than this is taken to be in centimetres.
_MAX_OBJECT_M, _MAX_VEHICLE_M = 10.0, 30.0
_MAX_SIDES_RATIO, _MAX_SCALES_RATIO = 1.2, 2.0
_SIZE_KEYS = frozenset({"width_m", "height_m"})
_POSE_KEYS = frozenset({"position_m", "orientation"})
_UNIT_LENGTH_SLACK = 0.01  # A quaternion typed with two decimals is this far from unit length.
_CAMERA_KEYS = frozenset({"focal_px", "camera_size_px"})

_Readers = Mapping[str, Callable[[Any], Any]]


@dataclass(frozen=True)
class PhotoFacts:
    """The keys that hold for one photo, in its pixels once it is upright. None if not given."""

    distance_m: float | None = None
    focal_px: float | None = None
    camera_size_px: tuple[int, int] | None = None
    width_m: float | None = None
    height_m: float | None = None
    box: Box | None = None
    principal_point_px: tuple[float, float] | None = None
    corners_px: tuple[tuple[float, float], ...] | None = None
    position_m: tuple[float, float, float] | None = None
    orientation: tuple[float, float, float, float] | None = None
    orientation_sd_rad: float = 0.0
    outline_px: tuple[tuple[float, float], ...] | None = None
    thickness_m: float | None = None
    diameter_m: float | None = None
    category: bool = False

    def metres_per_px(self, box: Box) -> float:
        """The scale on the object, which fills `box`, or NaN.

        Raises:
            ValueError: If the facts are incomplete, absurd or at odds with each other.
        """
        sides = (self.width_m, box.width), (self.height_m, box.height)
        by_size = [metres / pixels for metres, pixels in sides if metres]
        by_distance = [self.distance_m / self.focal_px] if self.distance_m and self.focal_px else []
        # A box around a slanted object is rough, but its proportions must be the sizes'.
        for what, scales, ratio in (
            ("width_m and height_m", by_size, _MAX_SIDES_RATIO),
            ("distance and sizes", by_distance + by_size, _MAX_SCALES_RATIO),
        ):
            if scales and max(scales) > ratio * min(scales):
                widths = " and ".join(f"{scale * box.width:.3g} m" for scale in scales)
                raise ValueError(f"its {what} disagree: they make the object {widths} wide")
        if self.distance_m and not by_size:
            self._check_unit(self.distance_m, box)
        self.check_size_unit()
        return fmean(by_distance or by_size or [nan])

    def check_size_unit(self) -> None:
        """Raise `ValueError` for a size that is surely not in metres."""
        size_m = max(self.width_m or 0, self.height_m or 0)
        if size_m > self._longest_m and not self.distance_m:
            raise ValueError(
                f"{size_m:g} m is very large: give the size in metres or, if it is right, "
                "give distance_m too"
            )

    @property
    def _longest_m(self) -> float:
        return _MAX_VEHICLE_M if self.category else _MAX_OBJECT_M

    def _check_unit(self, distance_m: float, box: Box) -> None:
        # An ordinary lens's focal length is about the image's width.
        focal_px = self.focal_px or max(self.camera_size_px or [0])
        if not focal_px:
            raise ValueError(
                "distance_m alone gives no depth: add focal_px, or camera_size_px if the "
                "robot's own camera took the photo, or the object's width_m or height_m"
            )
        side_m = distance_m * max(box.width, box.height) / focal_px
        if side_m > self._longest_m:
            raise ValueError(
                f"at a distance of {distance_m:g} m the object would be {side_m:.0f} m long: "
                "give the distance in metres or, if it is that large, give its width_m too"
            )


@dataclass(frozen=True)
class Description:
    """One `object.yaml`, checked. `shared` holds its photo keys, and `images` each photo's own."""

    category: bool = False
    object_height_m: float = nan
    mesh: str = ""
    mesh_unit_m: float = 1.0
    symmetry: Symmetry | None = None
    shared: Mapping[str, Any] = field(default_factory=dict)
    images: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def facts(self, image_name: str) -> PhotoFacts:
        """A photo's own keys, and the shared ones that these do not stand in place of."""
        own = self.images.get(image_name, {})
        replaced: set[str] = set()
        if own.keys() & _CAMERA_KEYS:
            replaced |= _CAMERA_KEYS
        if own.keys() & (_SIZE_KEYS | _POSE_KEYS):
            replaced |= _SIZE_KEYS | _POSE_KEYS | {"distance_m"}
        if "corners_px" in own:
            replaced |= _POSE_KEYS | {"distance_m", "box"}
        if own.keys() & (_POSE_KEYS | {"box"}):
            replaced |= {"corners_px"}
        if "distance_m" in own and (own.keys() | self.shared.keys()) & _CAMERA_KEYS:
            replaced |= _SIZE_KEYS | _POSE_KEYS | {"corners_px"}
        kept = {key: value for key, value in self.shared.items() if key not in replaced}
        return PhotoFacts(**{**kept, **own}, category=self.category)


def read_description(path: Path) -> Description:
    """Read and check the file, or raise `TemplateError`."""
    content = read_yaml(path, TemplateError)
    images = content.pop("images", None) or {}
    if not isinstance(images, dict):
        raise TemplateError(f"{path}: images must hold lines of `front.jpg: {{distance_m: 0.8}}`")
    shared = checked_keys(content, f"{path}", OBJECT_KEYS)
    return Description(
        category=shared.pop("category", False),
        object_height_m=shared.pop("object_height_m", nan),
        mesh=shared.pop("mesh", ""),
        mesh_unit_m=shared.pop("mesh_unit_m", 1.0),
        symmetry=shared.pop("symmetry", None),
        shared=shared,
        images={
            composed(str(name)): checked_keys(entry or {}, f"{path}: {name}")
            for name, entry in images.items()
        },
    )


def composed(name: str) -> str:
    """`name` with its accents as keyboards type them, and not split off as macOS stores them."""
    return unicodedata.normalize("NFC", name)


def checked_keys(entry: Any, where: str, keys: _Readers | None = None) -> dict[str, Any]:
    """The values of a photo's entry, or of other `keys`. A `TemplateError` begins with `where`."""
    keys = keys or _PHOTO_KEYS
    if not isinstance(entry, dict):
        raise TemplateError(f"{where}: expected keys and values, such as {{distance_m: 0.8}}")
    checked = {}
    for key in entry:
        if key not in keys:
            raise TemplateError(f"{where}: {_about_unknown(str(key), keys)}")
    for key, value in entry.items():
        try:
            checked[key] = keys[key](value)
        except ValueError as error:
            shown = "empty" if value is None else reprlib.repr(value).replace("'", "")
            raise TemplateError(f"{where}: {key} is {shown}, but {error}") from error
    return checked


def _about_unknown(key: str, keys: Mapping[str, Any]) -> str:
    if key.isdigit():  # In braces, `distance_m: 1,5` is two keys.
        return f"a stray {key!r} follows a comma: write decimals with a point, and lists in [ ]"
    if key in OBJECT_KEYS:
        return f"{key} holds for the whole object: move it to the top of the file"
    if key.endswith(("_mm", "_cm")):
        return f"unknown key {key!r}{suggestion(key, keys)} Lengths are in metres or pixels"
    hint = suggestion(key, [*keys, "images"]) or f": the keys are {', '.join(keys)}"
    return f"unknown key {key!r}{hint}"


def _number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = nan
    if not isfinite(number):
        raise ValueError("must be a plain number such as 0.8, with a decimal point and no unit")
    return number


def _within(limits: tuple[float, float], unit: str, value: Any) -> float:
    number = _number(value)
    if not limits[0] <= number <= limits[1]:
        raise ValueError(f"must be from {limits[0]:g} to {limits[1]:.0f}, in {unit}")
    return number


def _numbers(value: Any, *names: str) -> tuple[float, ...]:
    if not isinstance(value, list) or len(value) != len(names):
        raise ValueError(f"must be [{', '.join(names)}]")
    return tuple(map(_number, value))


def _camera_size(value: Any) -> tuple[int, ...]:
    size = _numbers(value, "width", "height")
    if not all(side >= 1 and side.is_integer() for side in size):
        raise ValueError("must be in whole pixels")
    return tuple(map(int, size))


def _box(value: Any) -> Box:
    box = Box(*_numbers(value, *Box._fields))
    if box.area == 0:
        raise ValueError("must be the edges [left, top, right, bottom], not a corner and a size")
    return box


def _corners(value: Any) -> tuple[tuple[float, ...], ...]:
    if not isinstance(value, list) or [type(each) for each in value] != [list] * 4:
        raise ValueError(
            "must be four points [x, y]: top left, top right, bottom right, bottom left"
        )
    return tuple(_numbers(corner, "x", "y") for corner in value)


def _outline(value: Any) -> tuple[tuple[float, ...], ...]:
    if not isinstance(value, list) or len(value) < 3:
        raise ValueError("must be three or more points [x, y]")
    return tuple(_numbers(corner, "x", "y") for corner in value)


def _position(value: Any) -> tuple[float, ...]:
    position = _numbers(value, "x", "y", "z")
    _within(_DISTANCE_LIMITS_M, "metres, for z (not centimetres or millimetres)", position[2])
    return position


def _orientation(value: Any) -> tuple[float, ...]:
    quaternion = _numbers(value, "x", "y", "z", "w")
    if abs(hypot(*quaternion) - 1) > _UNIT_LENGTH_SLACK:
        raise ValueError(f"must be a quaternion of length 1, not {hypot(*quaternion):.3g}")
    return quaternion


def _mesh_name(value: Any) -> str:
    if not isinstance(value, str) or Path(value).suffix.lower() not in _MESH_SUFFIXES:
        raise ValueError(f"must name a file that ends in one of {', '.join(_MESH_SUFFIXES)}")
    return value


def _symmetry(value: Any) -> Symmetry:
    if not isinstance(value, dict) or value.keys() != {"axis", "order"}:
        raise ValueError("must be like {axis: y, order: 2}")
    axis, order = str(value["axis"]).lower(), _number(value["order"])
    if axis not in ("x", "y", "z"):
        raise ValueError("must have the axis x (to the right), y (down) or z (into the face)")
    if not (order.is_integer() and (order == 0 or 2 <= order <= 360)):
        raise ValueError("must have an order of 2 or more, or 0 if every angle looks alike")
    return Symmetry((float(axis == "x"), float(axis == "y"), float(axis == "z")), int(order))


def _flag(value: Any) -> bool:
    word = value.lower() if isinstance(value, str) else ""
    if word not in TextLoader.bool_values:
        raise ValueError("must be true or false")
    return TextLoader.bool_values[word]


_size = partial(_within, _SIZE_LIMITS_M, "metres (not centimetres or millimetres)")
_PHOTO_KEYS: _Readers = {
    "distance_m": partial(_within, _DISTANCE_LIMITS_M, "metres (not centimetres or millimetres)"),
    "focal_px": partial(_within, _FOCAL_LIMITS_PX, "pixels (not millimetres)"),
    "camera_size_px": _camera_size,
    "width_m": _size,
    "height_m": _size,
    "box": _box,
    "principal_point_px": lambda value: _numbers(value, "x", "y"),
    "corners_px": _corners,
    "position_m": _position,
    "orientation": _orientation,
    "orientation_sd_rad": partial(_within, (0.0, 3.0), "radians"),
    "outline_px": _outline,
    "thickness_m": _size,
    "diameter_m": _size,
}
OBJECT_KEYS: _Readers = {
    **_PHOTO_KEYS,
    "object_height_m": _size,
    "category": _flag,
    "symmetry": _symmetry,
    "mesh": _mesh_name,
    "mesh_unit_m": partial(_within, (1e-6, 1.0), "metres, such as 0.001 for millimetres"),
}
