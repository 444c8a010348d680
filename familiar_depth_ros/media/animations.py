"""Pictures out as a video or a GIF, streamed in constant memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import GifImagePlugin
from PIL import Image as Pillow

from ..errors import MediaError
from ..support.arrays import Image
from ..support.atomic import atomic_write
from .formats import VIDEO_CODECS

AddPicture = Callable[[Image], None]
"""Takes the next BGR picture. One of another size than the first is fitted into that size."""

_SHORTEST_GIF_DELAY_MS = 20  # Browsers slow a shorter one down to 100 ms.


@contextmanager
def video(path: Path, rate_hz: float) -> Iterator[AddPicture]:
    """A video whose extension picks its codec."""
    codec = VIDEO_CODECS[path.suffix.lower()]
    writer, size_px, count = cv2.VideoWriter(), (0, 0), 0

    def add(image: Image) -> None:
        nonlocal size_px, count
        if count == 0:
            # The codecs take only even sizes.
            size_px = image.shape[1] + image.shape[1] % 2, image.shape[0] + image.shape[0] % 2
            fourcc = cv2.VideoWriter_fourcc(*codec)
            if not writer.open(str(temporary), cv2.CAP_FFMPEG, fourcc, round(rate_hz, 2), size_px):
                raise MediaError(f"{path}: OpenCV cannot write {codec} video of this size")
        writer.write(_fitted(image, size_px))
        count += 1

    with atomic_write(path) as temporary:
        try:
            yield add
        finally:
            writer.release()
        # OpenCV does not report a failed write.
        if cv2.VideoCapture(str(temporary)).get(cv2.CAP_PROP_FRAME_COUNT) < max(count - 1, 1):
            raise MediaError(f"{path}: the video could not be completed; is the disk full?")


@contextmanager
def gif(path: Path, rate_hz: float) -> Iterator[AddPicture]:
    """A looping GIF. Pillow's own `save` would hold all frames until the end."""
    delay_ms = max(round(1000 / rate_hz, -1), _SHORTEST_GIF_DELAY_MS)
    size_px = None

    def add(image: Image) -> None:
        nonlocal size_px
        rgb = cv2.cvtColor(_fitted(image, size_px) if size_px else image, cv2.COLOR_BGR2RGB)
        picture = _with_palette(rgb)
        options = {"duration": delay_ms, "include_color_table": True}
        if size_px is None:
            size_px = picture.size
            # Pillow 9.0 writes this with the first frame, later ones before it.
            options["loop"] = 0
            file.writelines(GifImagePlugin.getheader(picture.copy(), info={"loop": 0})[0])
        file.writelines(GifImagePlugin.getdata(picture, (0, 0), **options))

    with atomic_write(path) as temporary, temporary.open("wb") as file:
        yield add
        file.write(b";")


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
