"""Writing files so that a kill, a power cut, a full disk or a second writer loses nothing."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import MediaError


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty hidden file with `path`'s extension, which replaces `path` if all goes well.

    Missing folders are made, a link is followed, and permissions are kept. Writers of one path
    take turns at one temporary name, so the next write clears what a killed one left.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "it is not a file", str(path))
    with _claimed(target.with_name(f".{target.stem}.partial{target.suffix}")) as temporary:
        yield temporary
        with suppress(OSError):  # A new file, or a file system without permissions.
            shutil.copymode(target, temporary)
        flush(temporary)
        temporary.replace(target)
        flush(target.parent)


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait for other threads and processes that read `path` in order to change it."""
    target = Path(os.path.realpath(path))
    with _claimed(target.with_name(f".{target.name}.lock")):
        yield


def flush(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _claimed(path: Path) -> Iterator[Path]:
    """Lock an empty file at `path`, and remove it afterwards unless it was renamed.

    The filelock library never removes its files, which would pile up beside users' outputs.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            if _is_at(descriptor, path):  # The last holder may have removed or renamed it.
                os.ftruncate(descriptor, 0)
                yield path
                return
        finally:
            _release(descriptor, path)


def _release(descriptor: int, path: Path) -> None:
    try:
        # A waiter that is interrupted must not remove the file from under its holder.
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _is_at(descriptor, path):
                path.unlink()
    finally:
        os.close(descriptor)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into a `MediaError`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise MediaError(f"{path}: cannot write: {error.strerror or error}") from error
