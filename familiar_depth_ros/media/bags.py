"""One camera's frames and calibration from a bag."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any

from ..errors import CameraError, MediaError
from ..geometry.camera import Camera
from ..messages.cameras import camera_from_info, is_rectified
from ..messages.detections import stamp_ns
from ..messages.images import decode_compressed, decode_image
from .frames import DEFAULT_RATE_HZ, Entry, Frame, Source
from .recordings import Record, Recording

_DECODERS = {
    "sensor_msgs/msg/Image": decode_image,
    "sensor_msgs/msg/CompressedImage": decode_compressed,
}
_CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_DEPTH_FORMATS = ("16UC1", "32FC1", "compressedDepth")
_FRAMES_FOR_RATE = 12

_log = logging.getLogger(__name__)


class Bag(Source):
    """The images of one topic, each with the latest calibration, or the first if it is early.

    Attributes:
        topic: The images' topic.
        info_topic: The calibration's; empty if there is none.
    """

    def __init__(self, path: Path, topic: str | None, info_topic: str | None) -> None:
        self._recording = recording = Recording(path)
        self.topic = _image_topic(recording, topic)
        self.info_topic = "" if info_topic == "" else _info_topic(recording, self.topic, info_topic)
        super().__init__(
            path,
            recording.counts[self.topic],
            consecutive=True,
            rate_hz=_rate_hz(recording, self.topic),
            rectified=is_rectified(self.topic),
        )
        self._warned: set[str] = set()

    def entries(self) -> Iterator[Entry]:
        info = next(self._recording.records([self.info_topic]), None)
        for record in self._recording.records([self.topic, self.info_topic]):
            if record.topic == self.info_topic:
                info = record
                continue
            try:
                message = self._recording.message(record)
            except MediaError as error:
                yield _name(record.recorded_ns), partial(_fail, error)
                continue
            # Some drivers leave the stamp at zero.
            stamp = stamp_ns(message.header) or record.recorded_ns
            yield _name(stamp), partial(self._decode, message, stamp, info)

    def _decode(self, message: Any, stamp: int, info: Record | None) -> Frame:
        try:
            image = _DECODERS[self._recording.types[self.topic]](message)
        except MediaError as error:
            raise MediaError(f"{self.path}, {self.topic} at {_name(stamp)}: {error}") from error
        camera = self._camera(info, (image.shape[1], image.shape[0])) if info else None
        return Frame(_name(stamp), image, stamp, camera, message.header.frame_id)

    def _camera(self, info: Record, size_px: tuple[int, int]) -> Camera | None:
        try:
            camera = camera_from_info(self._recording.message(info), self.rectified)
            return camera and camera.for_image(size_px)
        except (CameraError, MediaError) as error:
            if str(error) not in self._warned:
                self._warned.add(str(error))
                _log.warning("%s: %s is not used: %s", self.path, self.info_topic, error)
            return None


def _name(stamp: int) -> str:
    return f"{stamp // 10**9}.{stamp % 10**9:09d}"


def _fail(error: MediaError) -> Frame:
    raise error


def _image_topic(recording: Recording, asked: str | None) -> str:
    topics = recording.topics_of(*_DECODERS)
    if not topics:
        others = ", ".join(sorted(+recording.counts)) or "no messages"
        raise MediaError(f"{recording.path}: the bag has no images; it has {others}")
    if asked:
        return _named(recording, asked, topics)
    if len(topics) > 1:
        topics = [topic for topic in topics if not _is_depth(_first(recording, topic))] or topics
    return _only(recording, topics, "image topics; choose one with --topic")


def _is_depth(message: Any) -> bool:
    kind = getattr(message, "encoding", None) or getattr(message, "format", "")
    return any(sign in kind for sign in _DEPTH_FORMATS)


def _info_topic(recording: Recording, image_topic: str, asked: str | None) -> str:
    """The calibration of the images' own camera, since another's would give wrong depths."""
    topics = recording.topics_of(_CAMERA_INFO)
    if asked:
        return _named(recording, asked, topics)
    namespace = image_topic.removesuffix("/compressed").rpartition("/")[0]
    if (sibling := f"{namespace}/camera_info") in topics:
        return sibling
    if (child := f"{image_topic}/camera_info") in topics:
        return child
    frame_id = _first(recording, image_topic).header.frame_id
    topics = [topic for topic in topics if _first(recording, topic).header.frame_id == frame_id]
    choice = "calibration topics; choose one with --info-topic"
    return _only(recording, topics, choice) if topics else ""


def _first(recording: Recording, topic: str) -> Any:
    for record in recording.records([topic]):
        return recording.message(record)
    raise MediaError(f"{recording.path}: the messages on {topic} are missing")


def _named(recording: Recording, asked: str, topics: list[str]) -> str:
    for topic in topics:
        if topic.lstrip("/") == asked.lstrip("/"):
            return topic
    choices = ", ".join(topics) or "none"
    raise MediaError(f"{recording.path}: no topic {asked} of that type; the bag has {choices}")


def _only(recording: Recording, topics: list[str], choice: str) -> str:
    if len(topics) > 1:
        listed = ", ".join(f"{topic} ({recording.counts[topic]} messages)" for topic in topics)
        raise MediaError(f"{recording.path} has several {choice}: {listed}")
    return topics[0]


def _rate_hz(recording: Recording, topic: str) -> float:
    times = [record.recorded_ns for record in islice(recording.records([topic]), _FRAMES_FOR_RATE)]
    period_ns = median([later - earlier for earlier, later in pairwise(times)] or [0])
    return 1e9 / period_ns if period_ns >= 1e6 else DEFAULT_RATE_HZ
