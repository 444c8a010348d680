"""Calibration files. Each is read as the `CameraInfo` that it stands for."""

import re
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ..errors import CameraError
from ..support.yaml_files import suggestion
from .camera_info import ROI_FIELDS, CameraInfo
from .checks import known_lens_model
from .formats import UNREAD_FORMAT, read_fields

# Each key of a ROS calibration file, and its names in `ros2 topic echo`, ROS's .ini, OpenCV's
# samples and Kalibr, without case, spaces and underscores.
_SPELLINGS = {
    "image_width": "imagewidth width",
    "image_height": "imageheight height",
    "resolution": "resolution imagesize cameraresolution",
    "camera_matrix": "cameramatrix k",
    "intrinsics": "intrinsics",
    "distortion_coefficients": "distortioncoefficients d distortion distortioncoeffs distcoeffs",
    "distortion_model": "distortionmodel",
    "camera_model": "cameramodel",
    "fisheye_model": "fisheyemodel",
    "projection_matrix": "projectionmatrix p projection",
    "rectification_matrix": "rectificationmatrix r rectification",
    "camera_name": "cameraname",
    "binning_x": "binningx",
    "binning_y": "binningy",
    "roi": "roi",
}
_KEYS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_REQUIRED = ("camera_matrix", "image_width", "image_height")
_OPTIONAL = ("distortion_model", "distortion_coefficients", "projection_matrix")
_DISTORTION_LENGTHS = (4, 5, 8, 12, 14)
_DISTORTION_KEY = re.compile(r"dist(?!ance)|coef|radial|tangential|^[kpd]_?\d$", re.IGNORECASE)
_SLIP_SIMILARITY = 0.8  # Two wrong letters in twelve.
_CHAIN_CAMERA = re.compile(r"cam\d+")


def read_calibration(path: Path) -> CameraInfo:
    """Raises `CameraError`. `camchain.yaml:cam1` names one camera of Kalibr's."""
    file, name = split_camera_name(path)
    fields = read_fields(file)
    try:
        return _as_info(_one_camera(fields, name, file))
    except CameraError as error:
        raise CameraError(f"{path}: {error}") from error


def split_camera_name(path: Path) -> tuple[Path, str]:
    """The file, and the camera in it that `path` names after a colon, if any."""
    file, _, name = path.name.rpartition(":")
    return (path.with_name(file), name) if file and _CHAIN_CAMERA.fullmatch(name) else (path, "")


def _one_camera(fields: dict[Any, Any], name: str, file: Path) -> dict[Any, Any]:
    chain = [str(k) for k in fields if _CHAIN_CAMERA.fullmatch(str(k)) and type(fields[k]) is dict]
    if name and name not in chain:
        raise CameraError(f"no such camera; the file has {', '.join(chain) or 'only one'}")
    if len(chain) > 1 and not name:
        raise CameraError(f"holds {', '.join(chain)}: name one, as in {file.name}:{chain[0]}")
    return fields[name or chain[0]] if chain else fields


def _as_info(content: dict[Any, Any]) -> CameraInfo:
    if not any(_is_camera_matrix(name, value) for name, value in content.items()):
        raise CameraError(UNREAD_FORMAT)
    fields: dict[str, Any] = {}
    others = {}
    for name, value in content.items():
        if (key := _KEYS.get(_folded(name))) is None:
            others[str(name)] = value
        elif fields.setdefault(key, value) != value:
            raise CameraError(f"{key} is given twice, once as {name}")
    model = _lens_name(fields)
    if "resolution" in fields and "image_width" not in fields:
        fields["image_width"], fields["image_height"] = _numbers(fields, "resolution", 2)
    if "intrinsics" in fields and "camera_matrix" not in fields:
        fx, fy, cx, cy = _numbers(fields, "intrinsics", 4)
        fields["camera_matrix"] = [fx, 0, cx, 0, fy, cy, 0, 0, 1]
    _check_keys(fields, others)
    roi = fields["roi"] if isinstance(fields.get("roi"), dict) else {}
    if fields.get("roi") and not roi:
        raise CameraError(f"roi must have the keys {', '.join(ROI_FIELDS)}")
    return CameraInfo(
        width=_count(fields, "image_width"),
        height=_count(fields, "image_height"),
        k=_numbers(fields, "camera_matrix", 9),
        d=_numbers(fields, "distortion_coefficients"),
        p=_numbers(fields, "projection_matrix", 12),
        distortion_model=model,
        binning=(_count(fields, "binning_x"), _count(fields, "binning_y")),
        roi=tuple(_count(roi, name) for name in ROI_FIELDS),
    )


def _folded(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _is_camera_matrix(name: Any, value: Any) -> bool:
    """Whether a key holds what every format that is read has, if perhaps with a slip in typing."""
    if _KEYS.get(_folded(name)) in ("camera_matrix", "intrinsics"):
        return not isinstance(value, dict) or "data" in value
    return SequenceMatcher(None, _folded(name), "cameramatrix").ratio() > _SLIP_SIMILARITY


def _lens_name(fields: dict[str, Any]) -> str:
    """The lens model, which calibrators state under three keys."""
    lens, camera = (str(fields.get(key) or "") for key in ("distortion_model", "camera_model"))
    if "fisheye_model" in fields:  # OpenCV's calibration tutorial.
        camera = "fisheye" if _count(fields, "fisheye_model") else "pinhole"
    model = known_lens_model(camera)
    # Elsewhere `camera_model` is a product's name, or Kalibr's projection.
    if camera and model is None and "intrinsics" in fields:
        raise CameraError(f"camera_model {camera!r} is not supported: calibrate as a pinhole")
    if model == "equidistant" and lens and known_lens_model(lens) != model:
        raise CameraError(f"camera_model {camera!r} contradicts distortion_model {lens!r}")
    return lens or camera


def _check_keys(fields: dict[str, Any], others: dict[str, Any]) -> None:
    """Refuse missing keys, and unknown ones that may be a misspelt optional key."""
    missing = [key for key in (*_REQUIRED, *_OPTIONAL) if key not in fields]
    for key, value in others.items():
        if hint := suggestion(key, missing):
            raise CameraError(f"unknown key {key!r}{hint}")
        is_vector = len(_flat(value)) in _DISTORTION_LENGTHS
        if "distortion_coefficients" in missing and (is_vector or _DISTORTION_KEY.search(key)):
            raise CameraError(
                f"unknown key {key!r}: the lens's distortion is read from distortion_coefficients"
            )
        is_fisheye = isinstance(value, str) and known_lens_model(value) == "equidistant"
        if is_fisheye and not {"distortion_model", "camera_model"} & fields.keys():
            raise CameraError(f"unknown key {key!r}: the lens model is read from distortion_model")
    for key in _REQUIRED:
        if key in missing:
            raise CameraError(f"{key} is missing: a calibration holds only for one image size")


def _count(fields: dict[Any, Any], key: str) -> int:
    try:
        number = float(fields.get(key, 0))
    except (TypeError, ValueError):
        number = -1.0
    if number < 0 or not number.is_integer():
        raise CameraError(f"{key} must be a whole number")
    return int(number)


def _numbers(fields: dict[Any, Any], key: str, length: int = 0) -> tuple[float, ...]:
    value = fields.get(key, [0] * length)
    if isinstance(value, dict):
        length = length or _count(value, "rows") * _count(value, "cols")
    try:
        numbers = tuple(map(float, _flat(value)))
    except (TypeError, ValueError) as error:
        raise CameraError(f"{key} must hold a list of plain numbers") from error
    if length and len(numbers) != length:
        raise CameraError(f"{key} must hold {length} numbers, not {len(numbers)}")
    if not length and len(numbers) not in (0, *_DISTORTION_LENGTHS) and any(numbers):
        raise CameraError(f"{key} must hold 4, 5, 8, 12 or 14 numbers, not {len(numbers)}")
    return numbers


def _flat(value: Any) -> list[Any]:
    """The items of a list, of a list of rows, or of a matrix's `data`."""
    value = value.get("data") if isinstance(value, dict) else value
    rows = value if isinstance(value, list) else [value]
    return [item for row in rows for item in (row if isinstance(row, list) else [row])]
