"""Opening an image, a folder of images, a video or a bag."""

import unicodedata
from collections.abc import Iterator, Sequence
from copy import copy
from functools import partial
from os import PathLike
from pathlib import Path

from ..errors import MediaError
from ..geometry.camera import Camera
from ..messages.pictures import Picture
from .exif import camera_from_exif
from .formats import BAG_METADATA, is_bag, is_bag_file, is_picture
from .frames import Entry, InputFrame, OnFault, Source, ignore_fault
from .images import list_images
from .videos import Video

__all__ = ["InputFrame", "Pictures", "Source", "open_source"]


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
    if path.is_dir() and any(map(is_bag_file, path.iterdir())):
        raise MediaError(f"{path}: no {BAG_METADATA}, and not the parts of one bag: name one")
    if path.is_dir():
        raise MediaError(f"{path}: the folder holds neither images nor a bag")
    return Video(path)


def _is_recording(folder: Path) -> bool:
    """Whether a folder that holds images is a bag all the same."""
    return (folder / BAG_METADATA).exists() and is_bag(folder)


class Pictures(Source):
    """Image files, each named by its file name, or by its path if two have the same name."""

    def __init__(self, path: Path, files: Sequence[Path]) -> None:
        super().__init__(path, len(files), consecutive=False)
        self.files = files
        self.names = [unicodedata.normalize("NFC", file.name) for file in files]  # As in tables.
        if len(set(self.names)) < len(files):
            self.names = [str(file) for file in files]
        self._first_index = 0

    @property
    def expected_frames(self) -> int:
        return sum(1 for _ in self.entries())

    def entries(self, on_damage: OnFault = ignore_fault) -> Iterator[Entry]:
        for index, name in enumerate(self.names):
            stamp_ns = round((self._first_index + index) * 1e9 / self.rate_hz)
            if self.start_s <= stamp_ns / 1e9 < self.end_s:
                yield name, partial(self._read, index, stamp_ns)

    def split(self, count: int) -> Iterator["Pictures"]:
        """The same files with the same stamps, `count` at a time."""
        for start in range(0, len(self.files), count):
            part, share = copy(self), slice(start, start + count)
            part.files, part.names = self.files[share], self.names[share]
            part.length, part._first_index = len(part.files), self._first_index + start
            yield part

    def _read(self, index: int, stamp_ns: int) -> InputFrame:
        picture = Picture.open(self.files[index])
        camera = None if self.camera or self.focal_px else camera_from_exif(picture)
        name, turns = self.names[index], picture.quarter_turns
        return InputFrame(name, picture.pixels(), stamp_ns, camera, quarter_turns=turns)

    def _describe(self, camera: Camera) -> None:
        if self._first_index == 0:  # Once for all parts.
            super()._describe(camera)
