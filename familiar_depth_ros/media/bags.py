"""One camera's frames and calibration from a bag."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any

from ..errors import CameraError, MediaError
from ..geometry.camera import Camera
from ..messages.cameras import camera_from_info, for_image, is_rectified
from ..messages.detections import stamp_ns
from ..messages.images import decode_compressed, decode_image
from .bag_reader import BagReader
from .frames import DEFAULT_RATE_HZ, Entry, InputFrame, OnFault, Source, ignore_fault
from .salvage import Record

_DECODERS = {
    "sensor_msgs/msg/Image": decode_image,
    "sensor_msgs/msg/CompressedImage": decode_compressed,
}
_CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_DEPTH_FORMATS = ("16UC1", "32FC1", "compressedDepth")
_REALSENSE_DEPTH = re.compile(r"/(Depth|Confidence)_\d+/image/data$")  # Whose encoding is mono16.
_FRAMES_FOR_RATE = 12
_SEEK_MARGIN_S = 2.0  # For the changing delay between a frame's stamp and its recording.

_log = logging.getLogger(__name__)


class Bag(Source):
    """The images of one topic, each with the latest calibration, or the first if it is early.

    Attributes:
        topic: The images' topic.
        info_topic: The calibration's; empty if there is none.
    """

    def __init__(self, path: Path, topic: str | None, info_topic: str | None) -> None:
        self._reader = reader = BagReader(path)
        self.topic = _image_topic(reader, topic)
        self.info_topic = "" if info_topic == "" else _info_topic(reader, self.topic, info_topic)
        super().__init__(
            path,
            reader.counts[self.topic],
            consecutive=True,
            rate_hz=_rate_hz(reader, self.topic),
            rectified=is_rectified(self.topic),
        )
        self._warned: set[str] = set()

    @cached_property
    def has_calibration(self) -> bool:
        """Also if it proves unusable: that is for its user to hear, not for another to hide."""
        if (info := self._first_info) is None:
            return False
        try:
            return camera_from_info(self._reader.message(info), self.rectified) is not None
        except (CameraError, MediaError):
            return True

    @property
    def duration_s(self) -> float:
        return self._reader.duration_ns / 1e9

    def entries(self, on_damage: OnFault = ignore_fault) -> Iterator[Entry]:
        reader, info = self._reader, self._first_info
        topics = [self.topic, self.info_topic]
        first_stamp_ns, from_ns = self._seek()
        for record in reader.records(topics, on_damage, from_ns):
            if record.topic == self.info_topic:
                info = record
                continue
            try:
                message = reader.message(record)
            except MediaError as error:
                yield frame_name(record.recorded_ns), partial(_fail, error)
                continue
            stamp = _stamp_ns(message, record)
            time_s = (stamp - first_stamp_ns) / 1e9
            if time_s >= self.end_s:
                return
            if time_s >= self.start_s or not self.start_s:  # A simulator's clock may start again.
                yield (
                    frame_name(stamp),
                    partial(self._decode, message, record, first_stamp_ns, info),
                )

    @cached_property
    def _first_info(self) -> Record | None:
        return next(self._reader.records([self.info_topic]), None)

    def _seek(self) -> tuple[int, int]:
        """The first frame's stamp, and the recorder's time from which to read."""
        first_stamp_ns, first_recorded_ns = self._times_from(0) or (0, 0)
        if self.start_s > _SEEK_MARGIN_S:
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
                return _stamp_ns(self._reader.message(record), record), record.recorded_ns
        return None

    def _decode(
        self, message: Any, record: Record, first_stamp_ns: int, info: Record | None
    ) -> InputFrame:
        stamp = _stamp_ns(message, record)
        try:
            image = _DECODERS[self._reader.types[self.topic]](message)
        except MediaError as error:
            raise MediaError(
                f"{self.path}, {self.topic} at {frame_name(stamp)}: {error}"
            ) from error
        camera = self._camera(info, (image.shape[1], image.shape[0])) if info else None
        return InputFrame(
            frame_name(stamp),
            image,
            stamp,
            camera,
            message.header.frame_id,
            first_stamp_ns,
            recorded_ns=record.recorded_ns,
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


def _stamp_ns(message: Any, record: Record) -> int:
    return stamp_ns(message.header) or record.recorded_ns  # Some drivers leave the stamp at zero.


def frame_name(stamp: int) -> str:
    """A stamp in nanoseconds as seconds."""
    return f"{stamp // 10**9}.{stamp % 10**9:09d}"


def _fail(error: MediaError) -> InputFrame:
    raise error


def _image_topic(reader: BagReader, asked: str | None) -> str:
    topics = reader.topics_of(*_DECODERS)
    if not topics:
        reader.check_whole()
        others = ", ".join(sorted(+reader.counts)) or "no messages"
        raise MediaError(f"{reader.path}: the bag has no images; it has {others}")
    if asked:
        return _named(reader, asked, topics)
    if len(topics) > 1:
        topics = [topic for topic in topics if not _is_depth(reader, topic)] or topics
    return _only(reader, topics, "image topics; choose one with --topic")


def _is_depth(reader: BagReader, topic: str) -> bool:
    message = _first(reader, topic)
    kind = getattr(message, "encoding", None) or getattr(message, "format", "")
    return any(sign in kind for sign in _DEPTH_FORMATS) or bool(_REALSENSE_DEPTH.search(topic))


def _info_topic(reader: BagReader, image_topic: str, asked: str | None) -> str:
    """The calibration of the images' own camera, since another's would give wrong depths."""
    topics = reader.topics_of(_CAMERA_INFO)
    if asked:
        return _named(reader, asked, topics)
    namespace = image_topic.removesuffix("/compressed").rpartition("/")[0]
    realsense_sdk = f"{image_topic.removesuffix('/image/data')}/info"
    for parent in namespace, image_topic, realsense_sdk:
        if (usual := f"{parent}/camera_info") in topics:
            return usual
    frame_id = _first(reader, image_topic).header.frame_id
    topics = [topic for topic in topics if _first(reader, topic).header.frame_id == frame_id]
    choice = "calibration topics; choose one with --info-topic"
    return _only(reader, topics, choice) if topics else ""


def _first(reader: BagReader, topic: str) -> Any:
    faults: list[MediaError] = []
    for record in reader.records([topic], faults.append):
        try:
            return reader.message(record)
        except MediaError as error:
            faults[:] = faults or [error]
    raise MediaError(faults[0] if faults else f"{reader.path}: {topic} has lost its messages")


def _named(reader: BagReader, asked: str, topics: list[str]) -> str:
    for topic in topics:
        if topic.lstrip("/") == asked.lstrip("/"):
            return topic
    choices = ", ".join(topics) or "none"
    raise MediaError(f"{reader.path}: no topic {asked} of that type; the bag has {choices}")


def _only(reader: BagReader, topics: list[str], choice: str) -> str:
    if len(topics) > 1:
        listed = ", ".join(f"{topic} ({reader.counts[topic]} messages)" for topic in topics)
        raise MediaError(f"{reader.path} has several {choice}: {listed}")
    return topics[0]


def _rate_hz(reader: BagReader, topic: str) -> float:
    times = [record.recorded_ns for record in islice(reader.records([topic]), _FRAMES_FOR_RATE)]
    period_ns = median([later - earlier for earlier, later in pairwise(times)] or [0])
    return 1e9 / period_ns if period_ns >= 1e6 else DEFAULT_RATE_HZ
