"""Noticing that a file has changed."""

from pathlib import Path


def file_version(path: Path) -> tuple[int, int, int] | None:
    """What changes when the file does, or None if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
