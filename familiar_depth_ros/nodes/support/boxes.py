"""Another detector's messages: the names of its class numbers, and its entries revised."""

from math import nan
from typing import Protocol

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseWithCovariance
from vision_msgs.msg import Detection2D, Detection2DArray, LabelInfo

from ...detection import Detection
from ...messages.detections import UNKNOWN_ANGLE_VARIANCE, to_detection_2d
from .inputs import Input
from .managed import ManagedNode
from .messages import message_class

_UNKNOWN_POSE = PoseWithCovariance(
    pose=Pose(position=Point(x=nan, y=nan, z=nan)),
    covariance=np.diag([nan] * 3 + [UNKNOWN_ANGLE_VARIANCE] * 3).ravel(),
)


class TakesLabels(Protocol):
    """A `Ranger` or a `Rescorer`."""

    def set_labels(self, labels: dict[int, str]) -> None: ...


class LabelsInput:
    """Subscribes to `label_info`, if anyone publishes it."""

    def __init__(self, node: ManagedNode) -> None:
        self._input = Input(node, "label_info", ("vision_msgs/msg/LabelInfo",), self._on_info)
        self._labels: dict[int, str] = {}
        self._told: object = None

    def update(self, wanted: bool) -> None:
        """Subscribe or unsubscribe."""
        self._input.update(wanted, depth=1)

    def tell(self, reader: TakesLabels) -> None:
        """Pass the latest labels on, unless it has them."""
        labels = self._labels
        if self._told != (reader, labels):
            self._told = reader, labels
            reader.set_labels(labels)

    def _on_info(self, info: LabelInfo) -> None:
        self._labels = {entry.class_id: entry.class_name for entry in info.class_map}


def revised(entry: Detection2D, before: Detection, after: Detection) -> Detection2D:
    """`entry`, which was read as `before`, now saying `after`.

    A box or a position that is unchanged keeps all that its detector sent with it.
    """
    if after is before:
        return entry
    new = to_detection_2d(after, entry.header, message_class)
    if after.box == before.box:
        new.bbox = entry.bbox
    if not entry.results:
        new.results = []
    given = [result.pose for result in entry.results if result.pose.pose.position.z > 0]
    for result in new.results:
        position = result.pose.pose.position
        result.pose = next((pose for pose in given if pose.pose.position == position), result.pose)
    return new


def mark_unknown_poses(message: Detection2DArray) -> Detection2DArray:
    """Write NaN, in place, over the zeros that a 2-D detector leaves, which read as 0 m away."""
    for entry in message.detections:
        for result in entry.results:
            if result.pose.pose.position.z <= 0:
                result.pose = _UNKNOWN_POSE
    return message
