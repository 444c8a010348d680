"""What kind of input or output a path names."""

import re
from pathlib import Path

from .images import IMAGE_SUFFIXES, UNREADABLE_SUFFIXES, is_litter

BAG_SUFFIXES = (".mcap", ".db3", ".bag")
BAG_METADATA = "metadata.yaml"
VIDEO_CODECS = {
    ".mp4": ("avc1", "vp09", "mp4v"),
    ".mov": ("avc1", "mp4v"),
    ".mkv": ("avc1", "mp4v"),
    ".avi": ("MJPG",),
}
"""What is written: the first that OpenCV can encode. Browsers play H.264 (avc1) and VP9."""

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
    names = (entry.name for entry in path.iterdir() if is_bag_file(entry))
    bags = {re.sub(r"(_\d+)?(\.\w+)$", r"\2", _plain(name)) for name in names}
    return len(bags) == 1 or (bool(bags) and (path / BAG_METADATA).exists())


def is_bag_file(path: Path) -> bool:
    return bag_suffix(path) in BAG_SUFFIXES and not is_litter(path.name) and not path.is_dir()


def bag_suffix(path: Path) -> str:
    """The suffix that tells a bag's storage."""
    return Path(_plain(path.name)).suffix


def _plain(name: str) -> str:
    """Without the mark of a compressed file, or of one that ROS 1 was still writing."""
    return name.removesuffix(".zstd").removesuffix(".active")
