"""One camera's frames and calibration from a bag."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from ..errors import CameraError, MediaError
from ..geometry.camera import Camera
from ..messages.cameras import camera_from_info, for_image, is_rectified
from ..messages.images import decode_compressed, decode_image
from ..messages.pictures import check_size
from ..support.arrays import Image
from .bag_reader import BagReader
from .bag_topics import find_image_topic, find_info_topic, frame_of, video_codec
from .bag_types import IMAGE, header_of
from .ffmpeg import Decoder, pyav
from .frames import DEFAULT_RATE_HZ, DamageError, Entry, InputFrame, OnFault, Source, ignore_fault
from .salvage import Record

_FRAMES_FOR_RATE = 12
_MOST_HELD_FRAMES = 64  # A decoder gives out a frame within so many packets, or never.
_SEEK_MARGIN_S = 2.0  # For the changing delay between a frame's stamp and its recording.

_log = logging.getLogger(__name__)


class _Received(NamedTuple):
    """An image's message, None if it is damaged, with the latest calibration and its decoder."""

    message: Any
    stamp_ns: int
    recorded_ns: int
    info: Record | None
    pixels: Callable[[], Image]


class Bag(Source):
    """The images of one topic, each with the latest calibration, or the first if it is early.

    Attributes:
        topic: The images' topic.
        info_topic: The calibration's; empty if there is none.
    """

    def __init__(self, path: Path, topic: str | None, info_topic: str | None) -> None:
        self._reader = reader = BagReader(path)
        self.topic = find_image_topic(reader, topic)
        self.info_topic = (
            "" if info_topic == "" else find_info_topic(reader, self.topic, info_topic)
        )
        super().__init__(
            path,
            reader.counts[self.topic],
            consecutive=True,
            rate_hz=_rate_hz(reader, self.topic),
            rectified=is_rectified(self.topic),
        )
        self._codec = video_codec(reader, self.topic)
        self._warned: set[str] = set()

    @cached_property
    def has_calibration(self) -> bool:
        """True also for an unusable one, which is then reported, and not replaced by another."""
        if (info := self._first_info) is None:
            return False
        try:
            return camera_from_info(self._reader.message(info), self.rectified) is not None
        except (CameraError, MediaError):
            return True

    @property
    def duration_s(self) -> float:
        return self._reader.duration_ns / 1e9

    @property
    def frame_id(self) -> str:
        """The camera's coordinate frame."""
        return frame_of(self._reader, self.topic)

    def stamps_ns(self) -> Iterator[int]:
        """Those of all frames, also before the start and after the end."""
        return (each.stamp_ns for each in self._received(ignore_fault, 0))

    def entries(self, on_damage: OnFault = ignore_fault) -> Iterator[Entry]:
        first_stamp_ns, from_ns = self._seek()
        received = self._received(on_damage, from_ns)
        for each in self._as_video(received, on_damage) if self._codec else received:
            if each.message is not None:
                time_s = (each.stamp_ns - first_stamp_ns) / 1e9
                if time_s >= self.end_s:
                    return
                if self.start_s and time_s < self.start_s:  # A simulator's clock may start again.
                    continue
            yield frame_name(each.stamp_ns), partial(self._frame, each, first_stamp_ns)

    def _received(self, on_damage: OnFault, from_ns: int) -> Iterator[_Received]:
        info = self._first_info
        for record in self._reader.records([self.topic, self.info_topic], on_damage, from_ns):
            if record.topic == self.info_topic:
                info = record
                continue
            try:
                message = self._reader.message(record)
            except MediaError as error:
                message, stamp, pixels = None, record.recorded_ns, partial(_fail, error)
            else:
                stamp = message_stamp_ns(message, record)
                pixels = partial(self._pixels, message, stamp)
            yield _Received(message, stamp, record.recorded_ns, info, pixels)

    def _as_video(self, packets: Iterator[_Received], on_damage: OnFault) -> Iterator[_Received]:
        """The frames in messages of encoded video, from the first key frame on."""
        av, count = pyav(), 0
        decoder = Decoder(av.CodecContext.create(self._codec, "r"))
        awaited: dict[int, _Received] = {}
        for number, each in enumerate(chain(packets, [None])):
            packet = None
            if each is not None:
                if each.message is None:
                    yield each
                if each.message is None or len(each.message.data) == 0:
                    continue
                packet = av.Packet(len(each.message.data))  # Padded, as FFmpeg needs it.
                packet.update(each.message.data.tobytes())
                packet.pts, awaited[number] = number, each
                awaited.pop(number - _MOST_HELD_FRAMES, None)
            for frame in decoder.decode(packet):
                if source := awaited.pop(frame.pts, None):
                    check_size((frame.width, frame.height), f"{self.path}, {self.topic}")
                    count += 1
                    yield source._replace(pixels=partial(decoder.pixels, frame))
        if decoder.is_damaged or not count:
            loss = "some frames are lost or spoilt" if count else "it has no key frame"
            on_damage(DamageError(f"{self.path}: the video on {self.topic} is damaged: {loss}"))

    @cached_property
    def _first_info(self) -> Record | None:
        return next(self._reader.records([self.info_topic]), None)

    def _seek(self) -> tuple[int, int]:
        """The first frame's stamp, and the recorder's time from which to read."""
        first_stamp_ns, first_recorded_ns = self._times_from(0) or (0, 0)
        if self.start_s > _SEEK_MARGIN_S and not self._codec:  # Video needs its earlier frames.
            from_ns = first_recorded_ns + round((self.start_s - _SEEK_MARGIN_S) * 1e9)
            # A simulator's stamps may outrun the recorder's clock.
            there = self._times_from(from_ns)
            if there and there[0] - first_stamp_ns < self.start_s * 1e9:
                return first_stamp_ns, from_ns
        return first_stamp_ns, 0

    def _times_from(self, from_ns: int) -> tuple[int, int] | None:
        """The stamp and the time of recording of the next readable frame."""
        for record in self._reader.records([self.topic], from_ns=from_ns):
            with suppress(MediaError):
                return message_stamp_ns(self._reader.message(record), record), record.recorded_ns
        return None

    def _pixels(self, message: Any, stamp_ns: int) -> Image:
        decode = decode_image if self._reader.types[self.topic] == IMAGE else decode_compressed
        try:
            return decode(message)
        except MediaError as error:
            place = f"{self.path}, {self.topic} at {frame_name(stamp_ns)}"
            raise MediaError(f"{place}: {error}") from error

    def _frame(self, received: _Received, first_stamp_ns: int) -> InputFrame:
        image, info = received.pixels(), received.info
        return InputFrame(
            frame_name(received.stamp_ns),
            image,
            received.stamp_ns,
            self._camera(info, (image.shape[1], image.shape[0])) if info else None,
            header_of(received.message)[1],
            first_stamp_ns,
            recorded_ns=received.recorded_ns,
        )

    def _camera(self, info: Record, size_px: tuple[int, int]) -> Camera | None:
        try:
            message = self._reader.message(info)
            camera = camera_from_info(message, self.rectified, self.apply_baseline)
            return camera and for_image(camera, size_px)
        except (CameraError, MediaError) as error:
            if str(error) not in self._warned:
                self._warned.add(str(error))
                _log.warning("%s: %s is not used: %s", self.path, self.info_topic, error)
            return None


def message_stamp_ns(message: Any, record: Record) -> int:
    """The header's stamp, or the recorder's where a driver has left that at zero."""
    return header_of(message)[0] or record.recorded_ns


def frame_name(stamp: int) -> str:
    """A stamp in nanoseconds as seconds."""
    return f"{stamp // 10**9}.{stamp % 10**9:09d}"


def _fail(error: MediaError) -> Image:
    raise error


def _rate_hz(reader: BagReader, topic: str) -> float:
    times = [record.recorded_ns for record in islice(reader.records([topic]), _FRAMES_FOR_RATE)]
    period_ns = median([later - earlier for earlier, later in pairwise(times)] or [0])
    return 1e9 / period_ns if period_ns >= 1e6 else DEFAULT_RATE_HZ
