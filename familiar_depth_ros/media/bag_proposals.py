"""Another detector's boxes from the bag in which its messages were recorded."""

import logging
from bisect import bisect_right
from collections.abc import Collection
from pathlib import Path

from ..detection import Detection
from ..errors import MediaError
from ..messages.detections import from_message
from .bag_reader import BagReader
from .bag_topics import find_boxes_topic, frame_of
from .bags import Bag, frame_name, message_stamp_ns
from .frames import Source
from .tables import ProposalTable

_MOST_DELAY_NS = 250_000_000  # What a slow detector takes. A longer delay is another clock.
_ROUNDING_NS = 1_000_000  # A stamp that has passed through a float may come out early.

_log = logging.getLogger(__name__)


def read_bag_proposals(path: Path, topic: str | None, images: Source) -> ProposalTable:
    """The boxes on a ROS 2 bag's `Detection2DArray` topic, for the frames of `images`.

    Args:
        topic: Needed only if there are several.
    """
    reader = BagReader(path)
    topic = find_boxes_topic(reader, topic)
    boxes = _boxes_by_stamp(reader, topic)
    if isinstance(images, Bag) and any(boxes.values()):
        theirs, ours = frame_of(reader, topic).lstrip("/"), images.frame_id.lstrip("/")
        if theirs and ours and theirs != ours:
            _log.warning(
                "%s: the boxes on %s are in the frame %r, but the images on %s in %r; "
                "if they are another camera's, choose that one with --topic",
                *(path, topic, theirs, images.topic, ours),
            )
        # A detector that copies one stamp copies all: the others' images were not recorded.
        if not any(stamp in boxes for stamp in images.stamps_ns()):
            frames = _frames_before(boxes, sorted(images.stamps_ns()))
            if not frames:
                raise MediaError(
                    f"{path}: the stamps on {topic} are not those of {images.topic}, nor up to "
                    f"{_MOST_DELAY_NS / 1e9} s later: have the detector copy each image's header"
                )
            _log.warning(
                "%s: the stamps on %s are not those of %s, so each message is given to the last "
                "image before it; have the detector copy each image's header",
                *(path, topic, images.topic),
            )
            boxes = {frames.get(stamp, stamp): found for stamp, found in boxes.items()}
    return ProposalTable({frame_name(stamp): found for stamp, found in boxes.items() if found}, {})


def _boxes_by_stamp(reader: BagReader, topic: str) -> dict[int, list[Detection]]:
    boxes: dict[int, list[Detection]] = {}
    faults = []
    for record in reader.records([topic]):
        try:
            message = reader.message(record)
        except MediaError as error:
            faults.append(error)
        else:
            boxes.setdefault(message_stamp_ns(message, record), []).extend(from_message(message))
    if faults and not any(boxes.values()):
        raise faults[0]
    if faults:
        _log.warning("%s (%d such messages are skipped)", faults[0], len(faults))
    return boxes


def _frames_before(stamps_ns: Collection[int], frames_ns: list[int]) -> dict[int, int]:
    """For each stamp, that of the last frame shortly before it. A frame is given only once."""
    latest: dict[int, int] = {}
    for stamp in sorted(stamps_ns):
        index = bisect_right(frames_ns, stamp + _ROUNDING_NS) - 1
        if index >= 0 and stamp - frames_ns[index] <= _MOST_DELAY_NS:
            latest[frames_ns[index]] = stamp
    return {stamp: frame for frame, stamp in latest.items()}
