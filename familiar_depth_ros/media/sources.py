"""Opening an image, a folder of images, a video or a bag."""

import logging
import unicodedata
from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from itertools import count
from os import PathLike
from pathlib import Path

import cv2

from ..errors import MediaError
from ..geometry.camera import Camera
from .formats import BAG_METADATA, is_bag, is_picture
from .frames import DEFAULT_RATE_HZ, Entry, Frame, Source
from .images import list_images, read_image

__all__ = ["Frame", "Pictures", "Source", "open_source"]

_log = logging.getLogger(__name__)


def open_source(
    path: str | PathLike[str],
    camera: Camera | None = None,
    topic: str | None = None,
    info_topic: str | None = None,
) -> Source:
    """Open any input, or raise `MediaError`.

    Args:
        camera: Overrides a bag's own calibration.
        topic: A bag's image topic, needed only if it has several.
        info_topic: Its calibration's topic, likewise; empty for none.
    """
    try:
        source = _open(Path(path), topic, "" if camera else info_topic)
    except OSError as error:
        raise MediaError(f"{path}: {error.strerror}") from error
    source.camera = camera
    return source


def _open(path: Path, topic: str | None, info_topic: str | None) -> Source:
    path.stat()
    if is_picture(path):
        return Pictures(path, [path])
    if path.is_dir() and (pictures := list_images(path)) and not _is_recording(path):
        return Pictures(path, pictures)
    if is_bag(path):
        from .bags import Bag  # Slow to import, and an optional extra.

        return Bag(path, topic, info_topic)
    if path.is_dir():
        raise MediaError(f"{path}: the folder holds neither images nor a bag")
    return Video(path)


def _is_recording(folder: Path) -> bool:
    """Settles a folder that holds both images and a bag's files."""
    return (folder / BAG_METADATA).exists() and is_bag(folder)


class Pictures(Source):
    """Image files, each named by its file name, or by its path if two have the same name."""

    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        super().__init__(path, len(files), consecutive=False)
        self.files = files
        self.names = [unicodedata.normalize("NFC", file.name) for file in files]  # As in tables.
        if len(set(self.names)) < len(files):
            self.names = [str(file) for file in files]

    def entries(self) -> Iterator[Entry]:
        for index, name in enumerate(self.names):
            yield name, partial(self._read, index)

    def split(self, count: int) -> Iterator["Pictures"]:
        """The same files, `count` at a time."""
        for start in range(0, len(self.files), count):
            part, share = copy(self), slice(start, start + count)
            part.files, part.names = self.files[share], self.names[share]
            part.length = len(part.files)
            yield part

    def _read(self, index: int) -> Frame:
        stamp_ns = round(index * 1e9 / self.rate_hz)
        return Frame(self.names[index], read_image(self.files[index]), stamp_ns)


class Video(Source):
    """Any video that OpenCV's FFmpeg reads."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, None, consecutive=True)
        capture = self._capture()
        length, rate_hz = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
        # FFmpeg plays any text file as a film of a terminal.
        is_text = capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter_fourcc(*"ansi")
        if is_text or not capture.grab():
            raise MediaError(f"{path}: not a readable image, video or bag")
        self.length = int(length) if length > 0 else None
        self.rate_hz = rate_hz if 0 < rate_hz <= 1000 else DEFAULT_RATE_HZ

    def entries(self) -> Iterator[Entry]:
        capture = self._capture()
        for index in count():
            if not capture.grab():
                # The length in a file's header may be a little off without any damage.
                if self.length and index < 0.9 * self.length - 1:
                    _log.warning("%s ends after %d of its %d frames", self.path, index, self.length)
                return
            yield str(index), partial(self._retrieve, capture, index)

    def _capture(self) -> "cv2.VideoCapture":
        # An absolute path is never taken for a network address.
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        return capture

    def _retrieve(self, capture: "cv2.VideoCapture", index: int) -> Frame:
        decoded, image = capture.retrieve()
        if not decoded:
            raise MediaError(f"{self.path}: frame {index} is damaged")
        return Frame(str(index), image, round(index * 1e9 / self.rate_hz))
