"""Signing the files that we write, so that an output replaces no other file.

The signature is a comment in the file's own format, at its end. So it survives a copy to any file
system, and is gone once another program has edited the file.
"""

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import MediaError
from .atomic import atomic_write

SIGNATURE = b"written by familiar_depth_ros."  # Of even length, as a RIFF chunk must be.

_PNG_TEXT = b"tEXtComment\0" + SIGNATURE
_PNG = struct.pack(">I", len(_PNG_TEXT) - 4) + _PNG_TEXT + struct.pack(">I", zlib.crc32(_PNG_TEXT))
_JPEG = b"\xff\xfe" + struct.pack(">H", len(SIGNATURE) + 2) + SIGNATURE
_MP4 = struct.pack(">I", len(SIGNATURE) + 8) + b"free" + SIGNATURE
_MATROSKA = bytes([0xEC, 0x80 + len(SIGNATURE)]) + SIGNATURE
# The length of the format's end marker, and the comment that goes before it. The readers of other
# formats ignore what follows the data.
_COMMENTS = {
    ".png": (12, _PNG),
    ".jpg": (2, _JPEG),
    ".jpeg": (2, _JPEG),
    ".gif": (1, bytes([0x21, 0xFE, len(SIGNATURE)]) + SIGNATURE + b"\0"),
    ".mp4": (0, _MP4),
    ".mov": (0, _MP4),
    ".mkv": (0, _MATROSKA),
    ".avi": (0, b"JUNK" + struct.pack("<I", len(SIGNATURE)) + SIGNATURE),
    ".svg": (0, b"<!-- " + SIGNATURE + b" -->\n"),
    ".html": (0, b"<!-- " + SIGNATURE + b" -->\n"),
    ".txt": (0, b"# " + SIGNATURE + b"\n"),
    ".pdf": (0, b"% " + SIGNATURE + b"\n%%EOF\n"),
}
_TAIL_BYTES = 64
# A bag's signature is in its metadata: on SQLite's first pages, or before MCAP's index.
_BAG_SUFFIXES, _BAG_END_BYTES = (".db3", ".mcap"), 1 << 20


@contextmanager
def signed_write(path: Path) -> Iterator[Path]:
    """As `atomic_write`, but it signs the file, and replaces only one that is signed."""
    check_replaceable(path)
    with atomic_write(path) as temporary:
        yield temporary
        marker_bytes, comment = _COMMENTS.get(path.suffix.lower(), (0, SIGNATURE))
        with temporary.open("r+b") as file:
            start = file.seek(max(temporary.stat().st_size - marker_bytes, 0))
            marker = file.read()
            file.seek(start)
            file.write(comment + marker)


def check_replaceable(path: Path) -> None:
    """Raise `MediaError` if `path` is a file that holds anything and is not signed."""
    if not (path.is_file() and (size := path.stat().st_size)):
        return
    with path.open("rb") as file:
        is_bag = path.suffix.lower() in _BAG_SUFFIXES
        head = file.read(_BAG_END_BYTES) if is_bag else b""
        file.seek(-min(_BAG_END_BYTES if is_bag else _TAIL_BYTES, size), os.SEEK_END)
        if SIGNATURE not in head + file.read():
            raise not_ours(path)


def not_ours(path: Path) -> MediaError:
    """The error for an output that would replace another file."""
    return MediaError(
        f"{path} exists, and is not an earlier output: remove it, or choose another name"
    )
