"""FFmpeg's decoders, through PyAV. It has no rosdep key, so it is imported only when needed."""

import logging
from functools import cache
from typing import Any

import numpy as np

from ..errors import MediaError
from ..support.arrays import Image


@cache
def pyav() -> Any:
    """The module `av`, or a `MediaError` that says how to get it."""
    try:
        import av
    except ImportError as error:
        raise MediaError(
            "video needs the PyAV library: sudo apt install python3-av, or pip install av"
        ) from error
    # FFmpeg tells some faults only in its log. We read it, and show nothing of it.
    av.logging.set_level(av.logging.INFO)
    av.logging.set_skip_repeated(False)
    logging.getLogger("libav").setLevel(logging.CRITICAL + 1)
    return av


class Decoder:
    """Turns one stream's packets into PyAV's frames, and goes on after an error.

    Attributes:
        is_damaged: Whether a packet could not be decoded, or a frame only in part. A stream may
            begin between two key frames, so errors before the first one do not count.
    """

    def __init__(self, context: Any) -> None:
        self.is_damaged = self._has_begun = False
        self._context = context
        self._converter = pyav().video.reformatter.VideoReformatter()

    def decode(self, packet: Any) -> list[Any]:
        """The frames that are complete after this packet. None gives out those held back."""
        self._has_begun |= packet is not None and packet.is_keyframe
        try:
            frames = self._context.decode(packet)
        except EOFError:  # They have been given out already.
            return []
        except pyav().error.FFmpegError:
            self.is_damaged |= self._has_begun
            return []
        self._has_begun |= bool(frames)
        self.is_damaged |= any(frame.is_corrupt for frame in frames)
        return frames

    def pixels(self, frame: Any) -> Image:
        """A frame in BGR, as an array of its own."""
        image = self._converter.reformat(frame, format="bgr24").to_ndarray()
        return np.require(image, requirements="CW")
