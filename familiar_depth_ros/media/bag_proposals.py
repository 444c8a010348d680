"""Another detector's boxes from the bag in which its messages were recorded."""

import logging
from pathlib import Path

from ..errors import MediaError
from ..messages.detections import from_message, stamp_ns
from .bag_output import TYPE, vision_typestore
from .bag_reader import BagReader
from .bags import frame_name
from .tables import Proposals

_log = logging.getLogger(__name__)


def read_bag_proposals(path: Path, topic: str | None = None) -> Proposals:
    """The boxes on a ROS 2 bag's `Detection2DArray` topic, for the frames that have their stamps.

    Args:
        topic: Needed only if there are several.
    """
    bag = BagReader(path)
    topics = bag.topics_of(TYPE)
    chosen = [each for each in topics if not topic or each.lstrip("/") == topic.lstrip("/")]
    if len(chosen) != 1:
        advice = f"choose one with --proposals-topic: {', '.join(topics)}"
        raise MediaError(f"{path}: {advice}" if topics else f"{path}: no topic has the type {TYPE}")
    proposals, faults = Proposals({}, {}), []
    for record in bag.records(chosen):
        try:
            message = bag.message(record, vision_typestore())
        except MediaError as error:
            faults.append(error)
            continue
        if boxes := from_message(message):
            proposals.boxes.setdefault(frame_name(stamp_ns(message.header)), []).extend(boxes)
    if faults and not proposals.boxes:
        raise faults[0]
    if faults:
        _log.warning("%s (%d such messages are skipped)", faults[0], len(faults))
    return proposals
