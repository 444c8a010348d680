"""Pictures out as a video or a GIF."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image as Pillow

from ..errors import MediaError
from ..support.arrays import Image
from ..support.ownership import signed_write
from .ffmpeg import pyav
from .formats import VIDEO_CODECS

AddPicture = Callable[[Image], None]
"""Takes the next BGR picture. One of another size than the first is fitted into that size."""

MAX_GIF_PIXELS = 500_000_000
_SHORTEST_GIF_DELAY_MS = 20  # Browsers slow a shorter one down to 100 ms.
_NTSC_DENOMINATOR = 1001  # As in 30000/1001 Hz.
_ENCODER_THREADS = 1  # The file depends on their number, which must not vary with the machine.


@contextmanager
def video(path: Path, rate_hz: float) -> Iterator[AddPicture]:
    """A video whose extension picks its codec, streamed in constant memory."""
    av, count = pyav(), 0
    codec, pixel_format, options = VIDEO_CODECS[path.suffix.lower()]

    def add(image: Image) -> None:
        nonlocal count
        if count == 0:  # The codecs take only even sizes.
            encoder.height, encoder.width = (side + side % 2 for side in image.shape[:2])
        frame = av.VideoFrame.from_ndarray(_fitted(image, (encoder.width, encoder.height)), "bgr24")
        frame.pts, count = count, count + 1
        file.mux(track.encode(frame))

    with signed_write(path) as temporary:
        try:
            # Without `bitexact`, Matroska gets a random id, and no two runs give the same file.
            with av.open(str(temporary), "w", container_options={"fflags": "+bitexact"}) as file:
                rate = Fraction(rate_hz).limit_denominator(_NTSC_DENOMINATOR)
                track = file.add_stream(codec, rate, options=dict(options))
                encoder = track.codec_context
                encoder.pix_fmt, encoder.thread_count = pixel_format, _ENCODER_THREADS
                yield add
                if count == 0:
                    raise MediaError(f"{path}: there is no frame to write")
                file.mux(track.encode(None))
        except av.error.FFmpegError as error:
            raise MediaError(f"{path}: cannot write the video: {error.strerror}") from error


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
