"""What kind of input or output a path names."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from .images import IMAGE_SUFFIXES, UNREADABLE_SUFFIXES, is_litter, list_folder

BAG_SUFFIXES = (".mcap", ".db3", ".bag")
BAG_METADATA = "metadata.yaml"
_H264 = "libx264", "yuv420p", {"preset": "ultrafast", "crf": "23"}
VIDEO_CODECS = {
    ".mp4": _H264,
    ".mov": _H264,
    ".mkv": _H264,
    ".avi": ("mjpeg", "yuvj420p", {"qmin": "3", "qmax": "3"}),
}
"""FFmpeg's encoder, pixel format and options for each kind of video that is written."""

# Recorders that put each part's own date into its name: ROS 2 from Lyrical on, and ROS 1.
_DATED_PARTS = (
    re.compile(r"(?P<index>\d+)_(?P<prefix>.*)_\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d(?P<suffix>\.\w+)"),
    re.compile(r"(?P<prefix>.*)\d{4}(-\d\d){5}_(?P<index>\d+)(?P<suffix>\.bag)"),
)
_READ_VIDEO_SUFFIXES = ".webm .m4v .3gp .ts .mts .m2ts .mpg .mpeg .wmv .flv .ogv .h264 .h265 .mjpeg"


def is_picture(path: Path) -> bool:
    # An unreadable photo is refused as one, since FFmpeg would take one of its tiles for a video.
    return path.suffix.lower() in IMAGE_SUFFIXES | UNREADABLE_SUFFIXES and not path.is_dir()


def is_video(path: Path) -> bool:
    """Whether a file that is met in a folder is a video. One that is named may have any suffix."""
    suffixes = (*VIDEO_CODECS, *_READ_VIDEO_SUFFIXES.split())
    return path.suffix.lower() in suffixes and not path.is_dir()


def is_bag(path: Path) -> bool:
    """Whether `path` is one bag's folder, its metadata or one of its files."""
    if not path.is_dir():
        return path.name == BAG_METADATA or is_bag_file(path)
    names = [_plain(entry.name) for entry in list_folder(path) if is_bag_file(entry)]
    return bool(names) and ((path / BAG_METADATA).exists() or _are_parts_of_one(names))


def _are_parts_of_one(names: Sequence[str]) -> bool:
    """Whether files, in their natural order, are named as the parts of one split bag."""
    if len({re.sub(r"(_\d+)?(\.\w+)$", r"\2", name) for name in names}) == 1:
        return True
    for naming in _DATED_PARTS:
        parts = [part for name in names if (part := naming.fullmatch(name))]
        if len(parts) == len(names) and len({(p["prefix"], p["suffix"]) for p in parts}) == 1:
            # A second recording with the same prefix counts from 0 again.
            return all(int(a["index"]) < int(b["index"]) for a, b in pairwise(parts))
    return False


def is_bag_file(path: Path) -> bool:
    return bag_suffix(path) in BAG_SUFFIXES and not is_litter(path.name) and not path.is_dir()


def bag_suffix(path: Path) -> str:
    """The suffix that tells a bag's storage."""
    return Path(_plain(path.name)).suffix


def _plain(name: str) -> str:
    """Without the mark of a compressed file, or of one that ROS 1 was still writing."""
    return name.removesuffix(".zstd").removesuffix(".active")
