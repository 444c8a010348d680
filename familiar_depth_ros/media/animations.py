"""Pictures out as a video or a GIF."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image as Pillow

from ..errors import MediaError
from ..support.arrays import Image
from ..support.ownership import signed_write
from .formats import VIDEO_CODECS

AddPicture = Callable[[Image], None]
"""Takes the next BGR picture. One of another size than the first is fitted into that size."""

MAX_GIF_PIXELS = 500_000_000
_SHORTEST_GIF_DELAY_MS = 20  # Browsers slow a shorter one down to 100 ms.

_log = logging.getLogger(__name__)


@contextmanager
def video(path: Path, rate_hz: float) -> Iterator[AddPicture]:
    """A video whose extension picks its codec, streamed in constant memory."""
    writer, size_px, count = cv2.VideoWriter(), (0, 0), 0

    def add(image: Image) -> None:
        nonlocal size_px, count
        if count == 0:
            # The codecs take only even sizes.
            size_px = image.shape[1] + image.shape[1] % 2, image.shape[0] + image.shape[0] % 2
            if not _opened(writer, temporary, round(rate_hz, 2), size_px, path):
                raise MediaError(f"{path}: OpenCV cannot write such a video of this size")
        writer.write(_fitted(image, size_px))
        count += 1

    with signed_write(path) as temporary:
        try:
            yield add
        finally:
            writer.release()
        # OpenCV does not report a failed write.
        written = cv2.VideoCapture(str(temporary), cv2.CAP_FFMPEG)  # Other readers print errors.
        if written.get(cv2.CAP_PROP_FRAME_COUNT) < max(count - 1, 1):
            raise MediaError(f"{path}: the video could not be completed; is the disk full?")


def _opened(
    writer: "cv2.VideoWriter", file: Path, rate_hz: float, size_px: tuple[int, int], path: Path
) -> bool:
    """Open `file`, which will become `path`, with the best codec that is installed."""
    for codec in VIDEO_CODECS[path.suffix.lower()]:
        if writer.open(str(file), cv2.CAP_FFMPEG, cv2.VideoWriter_fourcc(*codec), rate_hz, size_px):
            if codec == "vp09":
                _log.info("%s: this OpenCV lacks H.264, and VP9 is slow; an .mkv is quick", path)
            return True
    return False


@contextmanager
def gif(path: Path, rate_hz: float) -> Iterator[AddPicture]:
    """A looping GIF. Its frames are held until the end, at one byte a pixel."""
    delay_ms = max(round(1000 / rate_hz, -1), _SHORTEST_GIF_DELAY_MS)
    pictures: list[Pillow.Image] = []

    def add(image: Image) -> None:
        image = _fitted(image, pictures[0].size) if pictures else image
        if len(pictures) * image.shape[0] * image.shape[1] >= MAX_GIF_PIXELS:
            limit = f"{len(pictures):,} frames of this size"
            raise MediaError(f"{path}: a GIF holds at most {limit}: write an .mp4")
        pictures.append(_with_palette(cv2.cvtColor(image, cv2.COLOR_BGR2RGB)))

    with signed_write(path) as temporary:
        yield add
        if not pictures:
            raise MediaError(f"{path}: there is no frame to write")
        # Optimising would take most of the time, and saves little on a camera's noise.
        options: dict[str, Any] = {"duration": delay_ms, "loop": 0, "optimize": False}
        pictures[0].save(temporary, "GIF", save_all=True, append_images=pictures[1:], **options)


def _with_palette(rgb: Image) -> Pillow.Image:
    # Median cut is slow, and spends its colours on walls. So it gets a sample of the pixels, in
    # which each rough colour appears once more, however small the thing that has it.
    sample = rgb[::3, ::3].reshape(-1, 3)
    _, firsts = np.unique((sample >> 3) @ np.array([1024, 32, 1]), return_index=True)
    palette = Pillow.fromarray(np.vstack([sample[::16], sample[firsts]])[None]).quantize(256)
    undithered: Any = 0  # Pillow 9.0 has no enum for it.
    return Pillow.fromarray(rgb).quantize(palette=palette, dither=undithered)


def _fitted(image: Image, size_px: tuple[int, int]) -> Image:
    (height, width), (to_width, to_height) = image.shape[:2], size_px
    if (width, height) == size_px:
        return image
    if not (0 <= to_width - width <= 1 and 0 <= to_height - height <= 1):
        scale = min(to_width / width, to_height / height)
        width, height = max(round(width * scale), 1), max(round(height * scale), 1)
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(image, 0, to_height - height, 0, to_width - width, 0)
