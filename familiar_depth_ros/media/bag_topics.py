"""Which of a bag's topics hold the camera's images, its calibration and a detector's boxes."""

import re
from typing import Any

from ..errors import MediaError
from ..messages.images import is_own_output
from .bag_reader import BagReader
from .bag_types import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    COMPRESSED_VIDEO,
    DETECTIONS,
    FFMPEG_PACKET,
    IMAGE,
    header_of,
)

_PICTURES, _VIDEOS = (IMAGE, COMPRESSED_IMAGE), (FFMPEG_PACKET, COMPRESSED_VIDEO)
_TRANSPORT = re.compile(r"/(compressed|ffmpeg|foxglove)$")  # As image_transport names them.
_DEPTH_FORMATS = ("16UC1", "32FC1", "compressedDepth")
_REALSENSE_DEPTH = re.compile(r"/(Depth|Confidence)_\d+/image/data$")  # Whose encoding is mono16.
# FFmpeg's decoders, by what a format or the name of an encoder contains.
_CODECS = {"264": "h264", "265": "hevc", "hevc": "hevc", "vp9": "vp9", "av1": "libdav1d"}


def find_image_topic(reader: BagReader, asked: str | None) -> str:
    """The topic that is asked for, or else that of the bag's only camera."""
    topics = reader.topics_of(*_PICTURES, *_VIDEOS)
    if not topics:
        reader.check_whole()
        others = ", ".join(sorted(+reader.counts)) or "no messages"
        raise MediaError(f"{reader.path}: the bag has no images; it has {others}")
    if asked:
        return _named(reader, asked, topics)
    cameras = [topic for topic in topics if not is_own_output(_TRANSPORT.sub("", topic))]
    if not cameras:
        raise MediaError(
            f"{reader.path}: its only images are on {', '.join(topics)}, which this package "
            "publishes; record the camera's topic, or name one with --topic"
        )
    if len(cameras) > 1:
        cameras = [topic for topic in cameras if not _is_depth(reader, topic)] or cameras
    # `record -a` takes a camera's images once for each transport. The plain ones are best.
    cameras = [topic for topic in cameras if reader.types[topic] in _PICTURES] or cameras
    copies = {f"{topic}/compressed" for topic in cameras}
    cameras = [topic for topic in cameras if topic not in copies]
    return _only(reader, cameras, "image topics; choose one with --topic")


def find_info_topic(reader: BagReader, image_topic: str, asked: str | None) -> str:
    """The calibration of the images' own camera, since another's would give wrong depths."""
    topics = reader.topics_of(CAMERA_INFO)
    if asked:
        return _named(reader, asked, topics)
    namespace = _TRANSPORT.sub("", image_topic).rpartition("/")[0]
    realsense_sdk = f"{image_topic.removesuffix('/image/data')}/info"
    for parent in namespace, image_topic, realsense_sdk:
        if (usual := f"{parent}/camera_info") in topics:
            return usual
    frame_id = frame_of(reader, image_topic)
    topics = [topic for topic in topics if frame_of(reader, topic) == frame_id]
    choice = "calibration topics; choose one with --info-topic"
    return _only(reader, topics, choice) if topics else ""


def find_boxes_topic(reader: BagReader, asked: str | None) -> str:
    if not (topics := reader.topics_of(DETECTIONS)):
        raise MediaError(f"{reader.path}: no topic has the type {DETECTIONS}")
    if asked:
        return _named(reader, asked, topics)
    return _only(reader, topics, "topics of boxes; choose one with --proposals-topic")


def frame_of(reader: BagReader, topic: str) -> str:
    """The `frame_id` of a topic's first message."""
    return header_of(_first(reader, topic))[1]


def video_codec(reader: BagReader, topic: str) -> str | None:
    """FFmpeg's name for the codec of a topic of encoded video; None for one of single images."""
    if reader.types[topic] == IMAGE:
        return None
    stated = _format(_first(reader, topic))
    codec = next((name for sign, name in _CODECS.items() if sign in stated.lower()), None)
    if codec is None and reader.types[topic] in _VIDEOS:
        raise MediaError(
            f"{reader.path}: {topic} is video in {stated!r}; H.264, H.265, VP9 and AV1 are read"
        )
    return codec


def _format(message: Any) -> str:
    return getattr(message, "encoding", None) or getattr(message, "format", "")


def _is_depth(reader: BagReader, topic: str) -> bool:
    stated = _format(_first(reader, topic))
    return any(sign in stated for sign in _DEPTH_FORMATS) or bool(_REALSENSE_DEPTH.search(topic))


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
