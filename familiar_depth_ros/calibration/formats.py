"""The keys and values of a calibration file, in whichever syntax it is written."""

import codecs
import re
import tarfile
from pathlib import Path
from typing import Any

import cv2

from ..errors import CameraError
from ..support.yaml_files import MAX_YAML_BYTES, parse_yaml

UNREAD_FORMAT = (
    "this is no calibration in ROS's YAML or .ini, OpenCV's XML, YAML or JSON, or Kalibr's "
    "camchain: copy its numbers into a ROS YAML file, as image_width, image_height, "
    "camera_matrix, distortion_model and distortion_coefficients"
)

_CAMERA_MATRIX = re.compile(r'(?im)^[ \t{<"]*(camera.?matrix|k|intrinsics)\b')
_SERIALISED = re.compile(r"\x00|!!python/")  # A binary file, or Python's objects.
_OPENCV = re.compile(r"%YAML:|<opencv_storage|!!opencv-")
_INI = re.compile(r"(?m)^[ \t]*\[image\]")
_UTF_16 = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE


def read_fields(path: Path) -> dict[Any, Any]:
    """A file's top-level keys, with text, numbers, lists or mappings, or `CameraError`."""
    is_archive = path.name.endswith((".tar.gz", ".tgz"))
    content = _unpacked(path) if is_archive else _start_of(path)
    text = content.decode("utf-16" if content[:2] in _UTF_16 else "utf-8-sig", "replace")
    text = re.sub(r"\r\n?", "\n", text)
    try:
        if len(content) > MAX_YAML_BYTES:
            raise CameraError(f"{path}: over the limit of {MAX_YAML_BYTES >> 20} MiB")
        if _OPENCV.search(text):
            return _parse_opencv(text.lstrip(), path)
        if _INI.search(text):
            return _parse_ini(text, path)
        return parse_yaml(text.encode(), path, CameraError)
    except CameraError as error:
        if _CAMERA_MATRIX.search(text) and not _SERIALISED.search(text):
            raise
        # A syntax error is beside the point in a file that is of another format.
        raise CameraError(f"{path}: {UNREAD_FORMAT}") from error


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_YAML_BYTES + 1)
    except OSError as error:
        raise CameraError(f"{path}: {error.strerror}") from error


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


def _parse_opencv(text: str, path: Path) -> dict[Any, Any]:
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


def _parse_ini(text: str, path: Path) -> dict[Any, Any]:
    """The Videre format of `camera_calibration_parsers`: each name is followed by its numbers."""
    text = re.sub(r"#.*|\[.*\]", "", text)
    names = "width|height|camera matrix|distortion|rectification|projection|translation|rotation"
    _, *parts = re.split(rf"\b({names})\b", text)
    fields = {name: values.split() for name, values in zip(parts[::2], parts[1::2], strict=True)}
    if 2 * len(fields) < len(parts):
        raise CameraError(f"{path}: holds several cameras: use left.yaml or right.yaml")
    return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
