"""The keys and values of a calibration file, in whichever syntax it is written."""

import re
import tarfile
from pathlib import Path
from typing import Any

import cv2

from ..errors import CameraError
from .yaml_files import MAX_YAML_BYTES, parse_yaml, read_limited

READ_FORMATS = "ROS's YAML and .ini, OpenCV's XML and YAML, and Kalibr's camchain"

_OTHER_FORMATS = {
    "a NumPy file": rb"\A\x93NUMPY|\APK\x03\x04.{26}[^\n]*?\.npy",
    "a Python pickle": rb"\A\x80[\x02-\x05]|!!python/",
    "a MATLAB file": rb"\AMATLAB \d",
    "COLMAP's camera list": rb"CAMERA_ID, MODEL|^\d+ [A-Z_]{6,} \d+ \d+ ",
    "a KITTI calibration": rb"^(P[0-3]|P_rect_\d\d): +[-\d]",
    "ORB-SLAM's settings": rb"^Camera1?\.fx *:",
    "a camodocal or VINS calibration": rb"^projection_parameters *:",
    "a Basalt calibration": rb'"value0" *:',
    "a NeRF transforms.json": rb'"(fl_x|camera_angle_x)" *:',
    "a DepthAI calibration": rb'"cameraData" *:',
    "an Open3D calibration": rb'"intrinsic_matrix" *:',
    "a ZED calibration": rb"^\[LEFT_CAM_",
    "a Metashape calibration": rb"<calibration>\s*<projection>",
    "a ROS parameter file": rb"^\s+ros__parameters *:",
}
_OPENCV = re.compile(rb"%YAML:|<opencv_storage|!!opencv-")
_INI = re.compile(rb"^\s*\[image\]", re.MULTILINE)


def read_fields(path: Path) -> dict[Any, Any]:
    """A file's top-level keys, with text, numbers, lists or mappings, or `CameraError`."""
    is_archive = path.name.endswith((".tar.gz", ".tgz"))
    content = _unpacked(path) if is_archive else read_limited(path, CameraError)
    for name, sign in _OTHER_FORMATS.items():
        if re.search(sign, content, re.MULTILINE | re.DOTALL):
            raise CameraError(f"{path}: this is {name}; only {READ_FORMATS} are read")
    content = re.sub(rb"\r\n?", b"\n", content)
    if _OPENCV.search(content):
        return _parse_opencv(content, path)
    if _INI.search(content):
        return _parse_ini(content, path)
    return parse_yaml(content, path, CameraError)


def _unpacked(path: Path) -> bytes:
    """The calibration in the archive that `camera_calibration` saves."""
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.name == "ost.yaml" and (file := archive.extractfile(member)):
                    return file.read(MAX_YAML_BYTES)
    except (OSError, EOFError, tarfile.TarError) as error:
        cause = getattr(error, "strerror", None) or "the archive is truncated or damaged"
        raise CameraError(f"{path}: {cause}") from error
    raise CameraError(f"{path}: holds no ost.yaml: for a stereo pair, unpack left.yaml")


def _parse_opencv(content: bytes, path: Path) -> dict[Any, Any]:
    text = content.decode("utf-8-sig", "replace").lstrip()
    if not text.startswith("<"):
        # Each version of OpenCV writes its own first line, and all read this one.
        text = "%YAML:1.0\n" + re.sub(r"^%YAML.*\n", "", text, count=1, flags=re.MULTILINE)
    storage = cv2.FileStorage()
    try:
        storage.open(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        fields = _plain(storage.root())
    except cv2.error as error:
        found = re.search(r"\((\d+)\): ([^'\n]+)", str(error))
        cause = f", line {found[1]}: {found[2]}" if found else ": OpenCV cannot read it"
        raise CameraError(f"{path}{cause}") from error
    return fields if isinstance(fields, dict) else {}


def _plain(node: Any) -> Any:
    """A `cv2.FileNode` as YAML would give it. A matrix is a mapping with rows, cols and data."""
    if node.isMap():
        return {key: _plain(node.getNode(key)) for key in node.keys()}  # noqa: SIM118
    if node.isSeq():
        # No matrix of ours is longer, and `at` takes time in proportion to its index.
        return [_plain(node.at(index)) for index in range(min(node.size(), 64))]
    return node.string() if node.isString() else None if node.isNone() else node.real()


def _parse_ini(content: bytes, path: Path) -> dict[Any, Any]:
    """The Videre format of `camera_calibration_parsers`: each name is followed by its numbers."""
    text = re.sub(r"#.*|\[.*\]", "", content.decode("utf-8-sig", "replace"))
    names = "width|height|camera matrix|distortion|rectification|projection|translation|rotation"
    _, *parts = re.split(rf"\b({names})\b", text)
    fields = {name: values.split() for name, values in zip(parts[::2], parts[1::2], strict=True)}
    if 2 * len(fields) < len(parts):
        raise CameraError(f"{path}: holds several cameras: use left.yaml or right.yaml")
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
