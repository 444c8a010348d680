"""What kind of input or output a path names."""

from pathlib import Path

from .images import IMAGE_SUFFIXES, UNREADABLE_SUFFIXES

BAG_SUFFIXES = (".mcap", ".db3", ".bag")
BAG_METADATA = "metadata.yaml"
VIDEO_CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}


def is_picture(path: Path) -> bool:
    # An unreadable photo is refused as one, since FFmpeg would take one of its tiles for a video.
    return path.suffix.lower() in IMAGE_SUFFIXES | UNREADABLE_SUFFIXES and not path.is_dir()


def is_bag(path: Path) -> bool:
    """Whether `path` is a bag's folder, its metadata or one of its files."""
    if path.is_dir():
        return any(is_bag_file(entry) for entry in path.iterdir())
    return path.name == BAG_METADATA or is_bag_file(path)


def is_bag_file(path: Path) -> bool:
    return path.name.removesuffix(".zstd").endswith(BAG_SUFFIXES)
