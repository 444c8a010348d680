"""Cameras from `CameraInfo` messages, calibration files and photos' EXIF tags."""

import tarfile
from math import hypot
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ..errors import CameraError
from ..geometry.camera import Camera
from ..messages.pictures import Picture
from .yaml_files import MAX_YAML_BYTES, parse_yaml, read_yaml, suggestion

_ROI_FIELDS = ("x_offset", "y_offset", "width", "height")
# A message's fields, as `ros2 topic echo` prints them, and their names in a calibration file.
_FILE_KEYS = {
    "width": "image_width",
    "height": "image_height",
    "k": "camera_matrix",
    "d": "distortion_coefficients",
    "p": "projection_matrix",
}
_EXIF_DIRECTORY = 0x8769
_EXIF_FOCAL_35MM = 0xA405
_EXIF_SIZE = (0xA002, 0xA003)
_FILM_DIAGONAL_MM = hypot(36, 24)
_SENSOR_ASPECTS = (4 / 3, 3 / 2)


def camera_from_info(msg: Any, rectified: bool) -> Camera | None:
    """The camera of the images that come with a `CameraInfo`, after binning and cropping.

    Args:
        msg: From rclpy or rosbags, of ROS 2 or ROS 1.
        rectified: Use `p`, which describes rectified images, and not `k` and `d`.

    Returns:
        None if the camera is uncalibrated. A calibration that makes no sense is a `CameraError`.
    """
    k, d, p = (msg.k, msg.d, msg.p) if hasattr(msg, "k") else (msg.K, msg.D, msg.P)
    if k[0] == 0:
        return None
    if rectified and p[0] == 0 and any(d):
        raise CameraError("the calibration has no projection matrix, which rectified images need")
    fx, fy, cx, cy = (p[0], p[5], p[2], p[6]) if rectified and p[0] else (k[0], k[4], k[2], k[5])
    left, top, width, height = (int(getattr(msg.roi, name)) for name in _ROI_FIELDS)
    across, down = int(msg.binning_x) or 1, int(msg.binning_y) or 1
    return Camera(
        width_px=(width or int(msg.width)) // across,
        height_px=(height or int(msg.height)) // down,
        fx_px=float(fx) / across,
        fy_px=float(fy) / down,
        cx_px=(float(cx) + 0.5 - left) / across - 0.5,
        cy_px=(float(cy) + 0.5 - top) / down - 0.5,
        distortion_model="plumb_bob" if rectified else msg.distortion_model or "plumb_bob",
        distortion=() if rectified else tuple(d),
    )


def read_calibration(path: Path, rectified: bool = False) -> Camera:
    """Read `camera_calibration`'s YAML or archive, or a `CameraInfo` from `ros2 topic echo`."""
    if path.suffix.lower() in (".txt", ".ini") and path.stem.startswith("ost"):
        raise CameraError(f"{path}: use the ost.yaml that was saved with it")
    content = _read_archive(path) if path.name.endswith(".tar.gz") else read_yaml(path, CameraError)
    try:
        camera = camera_from_info(_as_message(content), rectified)
    except CameraError as error:
        raise CameraError(f"{path}: {error}") from error
    if camera is None:
        raise CameraError(f"{path}: the camera matrix is zero: this camera is not calibrated")
    return camera


def camera_from_exif(path: str | PathLike[str]) -> Camera | None:
    """The camera of an upright photo, from its 35 mm equivalent focal length.

    That is rounded to whole millimetres, so it is good to a few percent. None if the tag is
    missing, or if the photo's shape shows that it was cropped, which the tag does not allow for.
    """
    picture = Picture.open(path)
    tags, (width, height) = picture.exif(_EXIF_DIRECTORY), picture.size_px
    focal_mm = tags.get(_EXIF_FOCAL_35MM)
    aspect = max(width, height) / min(width, height)
    taken_px = [tags[tag] for tag in _EXIF_SIZE if isinstance(tags.get(tag), int)]
    if (
        not (isinstance(focal_mm, int) and focal_mm > 0)
        or all(abs(aspect - sensor) > 0.01 for sensor in _SENSOR_ASPECTS)
        or not set(taken_px) <= {width, height}
    ):
        return None
    focal_px = focal_mm * hypot(width, height) / _FILM_DIAGONAL_MM
    return Camera(width, height, focal_px, focal_px, (width - 1) / 2, (height - 1) / 2)


def _read_archive(path: Path) -> dict[Any, Any]:
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.name == "ost.yaml" and (file := archive.extractfile(member)):
                    return parse_yaml(file.read(MAX_YAML_BYTES), path, CameraError)
    except (OSError, EOFError, tarfile.TarError) as error:
        cause = getattr(error, "strerror", None) or "the archive is truncated or damaged"
        raise CameraError(f"{path}: {cause}") from error
    raise CameraError(f"{path}: holds no ost.yaml: for a stereo pair, unpack left.yaml")


def _as_message(content: dict[Any, Any]) -> SimpleNamespace:
    content = {_FILE_KEYS.get(str(key).lower(), str(key)): value for key, value in content.items()}
    # Leaving out the distortion is allowed, but a misspelling must not pass for that.
    optional = ["distortion_model", "distortion_coefficients", "projection_matrix"]
    missing = [key for key in (*_FILE_KEYS.values(), "distortion_model") if key not in content]
    known = {*_FILE_KEYS.values(), *optional, "camera_name", "camera_model", "rectification_matrix"}
    for key in content.keys() - known:
        if hint := suggestion(key, missing):
            raise CameraError(f"unknown key {key!r}{hint}")
    for key in missing:
        if key not in optional:
            raise CameraError(f"not a ROS calibration: {key} is missing")
    roi = content["roi"] if isinstance(content.get("roi"), dict) else {}
    return SimpleNamespace(
        width=_count(content, "image_width"),
        height=_count(content, "image_height"),
        k=_matrix(content, "camera_matrix", 9),
        d=_matrix(content, "distortion_coefficients"),
        p=_matrix(content, "projection_matrix", 12),
        distortion_model=str(content.get("distortion_model") or ""),
        binning_x=_count(content, "binning_x"),
        binning_y=_count(content, "binning_y"),
        roi=SimpleNamespace(**{name: _count(roi, name) for name in _ROI_FIELDS}),
    )


def _count(content: dict[Any, Any], key: str) -> int:
    try:
        return int(content.get(key, 0))
    except (TypeError, ValueError) as error:
        raise CameraError(f"{key} must be a whole number") from error


def _matrix(content: dict[Any, Any], key: str, length: int = 0) -> list[float]:
    value = content.get(key, [0] * length)
    if isinstance(value, dict):
        length = length or _count(value, "rows") * _count(value, "cols")
        value = value.get("data")
    try:
        numbers = [float(item) for item in value] if isinstance(value, list) else None
    except (TypeError, ValueError):
        numbers = None
    if numbers is None:
        raise CameraError(f"{key} must hold a list of plain numbers")
    if length and len(numbers) != length:
        raise CameraError(f"{key} must hold {length} numbers, not {len(numbers)}")
    return numbers
