"""Video files as an input: upright, with their own stamps, and with damage named."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2

from ..errors import MediaError
from ..messages.pictures import check_size
from .ffmpeg import Decoder, pyav
from .frames import DamageError, Entry, InputFrame, OnFault, Source, ignore_fault
from .video_stream import Decoded, VideoStream

_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Video(Source):
    """Frames are numbered from 0 as they are shown. Those that damage took are counted too."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, None, consecutive=True)
        with self._open() as stream:
            context = stream.track.codec_context
            check_size((context.width, context.height), str(path))
            # FFmpeg plays any text file as a film of a terminal.
            if context.name == "ansi" or (first := next(stream.frames(), None)) is None:
                raise self._unreadable()
            self.rate_hz, self._duration_s = stream.rate_hz, stream.duration_s
            self.length = (
                stream.track.frames or round((self._duration_s or 0) * self.rate_hz) or None
            )
            self._first_stamp = stream.first_stamp
            self._can_skip = stream.can_skip(first.frame)
            self._quarter_turns = stream.quarter_turns(first.frame)
            # The container's word goes before the codec's; older PyAV has only the latter.
            aspect = float(stream.track.sample_aspect_ratio or 1)
            self.pixel_aspect = 1 / aspect if self._quarter_turns % 2 else aspect

    @property
    def duration_s(self) -> float | None:
        return self._duration_s

    def entries(self, on_damage: OnFault = ignore_fault) -> Iterator[Entry]:
        skip_to_s, is_reported = self.start_s if self._can_skip else 0.0, False
        with self._open_at(skip_to_s) as stream:
            for decoded in stream.frames(skip_to_s):
                _, number, time_s, lost = decoded
                stamp_ns = round(time_s * 1e9)
                if stamp_ns / 1e9 < self.start_s:
                    continue
                if lost:
                    is_reported = True
                    on_damage(self._damage(f"frames {number - lost} to {number - 1} are lost"))
                if stamp_ns / 1e9 >= self.end_s:
                    return
                yield str(number), partial(self._frame, stream.decoder, decoded, stamp_ns)
            if stream.is_cut:
                stated = f" of its {self.length}" if (self.length or 0) > stream.count else ""
                on_damage(
                    DamageError(f"{self.path}: cut short after {stream.count}{stated} frames")
                )
            elif stream.is_damaged and not is_reported:
                on_damage(self._damage("some frames are lost or spoilt"))

    @contextmanager
    def _open_at(self, start_s: float) -> Iterator[VideoStream]:
        """At a key frame before that time if the index tells its number, or else at the start."""
        if start_s:
            with self._open(self._first_stamp) as stream:
                if stream.has_constant_rate and stream.seek(start_s):
                    yield stream
                    return
        with self._open(self._first_stamp) as stream:
            yield stream

    def _open(self, first_stamp: int | None = None) -> VideoStream:
        errors = pyav().error
        try:
            return VideoStream(self.path, first_stamp)
        # The last two stand for a file without a video track, or without a decoder for it.
        except (errors.FFmpegError, IndexError, AttributeError) as error:
            raise self._unreadable() from error

    def _unreadable(self) -> MediaError:
        with self.path.open("rb") as file:
            is_mp4 = file.read(8).endswith(b"ftyp")
        if is_mp4:
            return MediaError(
                f"{self.path}: holds no video that can be decoded; if the recording is unfinished "
                "or cut short, a tool such as untrunc rebuilds its index from a whole video of "
                "the same camera"
            )
        return MediaError(f"{self.path}: not a readable image, video or bag")

    def _damage(self, loss: str) -> DamageError:
        return DamageError(f"{self.path}: the video is damaged: {loss}")

    def _frame(self, decoder: Decoder, decoded: Decoded, stamp_ns: int) -> InputFrame:
        image, turns = decoder.pixels(decoded.frame), self._quarter_turns
        image = cv2.rotate(image, _ROTATIONS[turns]) if turns else image
        return InputFrame(str(decoded.number), image, stamp_ns, quarter_turns=turns)
