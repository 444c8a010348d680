"""Image files and folders of them."""

import re
import unicodedata
from os import PathLike
from pathlib import Path
from typing import Any

import cv2

from ..errors import MediaError
from ..messages.pictures import Picture
from ..support.arrays import Image
from ..support.atomic import atomic_write

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
)
# Listed all the same, so that a phone's photos get an error and are not silently left out.
UNREADABLE_SUFFIXES = frozenset({".heic", ".heif", ".avif", ".dng"})
_LITTER_FOLDERS = frozenset({"__MACOSX", "@eaDir", "lost+found", "__pycache__"})


def read_image(path: str | PathLike[str]) -> Image:
    """An image file's upright pixels, or `MediaError`."""
    return Picture.open(path).pixels()


def encode_image(image: Image, path: str | PathLike[str]) -> bytes:
    """The content of an image file in the format that `path`'s extension names, or `MediaError`."""
    try:
        done, encoded = cv2.imencode(Path(path).suffix, image)
    except cv2.error:
        done = False
    if not done:
        raise MediaError(f"{path}: cannot save this image in that format: try .png")
    return encoded.tobytes()


def write_image(path: str | PathLike[str], image: Image) -> None:
    """Write an image atomically, or raise `MediaError`."""
    encoded = encode_image(image, path)
    try:
        with atomic_write(path) as temporary:
            temporary.write_bytes(encoded)
    except OSError as error:
        raise MediaError(f"{path}: cannot write the image: {error.strerror}") from error


def list_folder(folder: str | PathLike[str]) -> list[Path]:
    """A folder's entries, `frame2` before `frame10`, without hidden ones and systems' litter."""
    try:
        entries = list(Path(folder).iterdir())
    except OSError as error:
        raise MediaError(f"{folder}: {error.strerror}") from error
    return sorted((path for path in entries if not is_litter(path.name)), key=natural_order)


def is_litter(name: str) -> bool:
    """Whether a file or folder of this name is hidden, or made by a system for itself."""
    return name.startswith(".") or name in _LITTER_FOLDERS


def list_images(folder: str | PathLike[str]) -> list[Path]:
    """The image files of `list_folder`."""
    entries = list_folder(folder)
    readable = {path for path in entries if path.suffix.lower() in IMAGE_SUFFIXES}
    converted = {path.stem for path in readable}
    return [
        path
        for path in entries
        if path in readable
        or (path.suffix.lower() in UNREADABLE_SUFFIXES and path.stem not in converted)
        if not path.is_dir()
    ]


def natural_order(path: Path) -> tuple[list[Any], str]:
    """A key that sorts names as people do, with numbers by their values."""
    stem = unicodedata.normalize("NFC", path.stem).casefold()
    # Seconds since 1970 with a fraction, as in 1305031102.5.png, are one number.
    parts = re.split(r"([0-9]{9,}\.[0-9]+|[0-9]+)", stem)
    return [_number(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _number(digits: str) -> tuple[int, str]:
    whole, _, fraction = digits.partition(".")
    return int(whole), fraction
