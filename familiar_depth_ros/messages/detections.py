"""`Detection` to and from vision_msgs, for rclpy's message classes and for rosbags' alike.

A coordinate or variance that is unknown is NaN on the wire too.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import inf, nan, sqrt
from typing import Any

import numpy as np

from ..detection import Detection
from ..geometry.boxes import Box

MessageClass = Callable[[str], Any]
"""Gives the class of a type's full name, such as `vision_msgs/msg/Detection2D`."""

_POSITION_VARIANCES = [0, 7, 14]  # in the flat 6 × 6 covariance of position and orientation


def stamp_ns(header: Any) -> int:
    """The stamp of a `std_msgs/Header`."""
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def to_message(detections: Iterable[Detection], header: Any, message_class: MessageClass) -> Any:
    """A `Detection2DArray`, with `header` on it and on each of its detections."""
    return message_class("vision_msgs/msg/Detection2DArray")(
        header=header,
        detections=[to_detection_2d(detection, header, message_class) for detection in detections],
    )


def to_detection_2d(detection: Detection, header: Any, message_class: MessageClass) -> Any:
    """A `Detection2D` whose first result is `detection`, followed by its rivals."""
    x, y = detection.box.centre
    centre = message_class("vision_msgs/msg/Pose2D")(
        position=message_class("vision_msgs/msg/Point2D")(x=float(x), y=float(y)), theta=0.0
    )
    return message_class("vision_msgs/msg/Detection2D")(
        header=header,
        results=[to_hypothesis(each, message_class) for each in (detection, *detection.rivals)],
        bbox=message_class("vision_msgs/msg/BoundingBox2D")(
            center=centre, size_x=float(detection.box.width), size_y=float(detection.box.height)
        ),
        id=detection.id,
    )


def to_hypothesis(detection: Detection, message_class: MessageClass) -> Any:
    """An `ObjectHypothesisWithPose` with the name, score, position and its variances."""
    x, y, z = map(float, detection.position_m)
    pose = message_class("geometry_msgs/msg/Pose")(
        position=message_class("geometry_msgs/msg/Point")(x=x, y=y, z=z),
        orientation=message_class("geometry_msgs/msg/Quaternion")(x=0.0, y=0.0, z=0.0, w=1.0),
    )
    covariance = np.zeros(36)
    covariance[_POSITION_VARIANCES] = np.square(detection.position_sd_m)
    return message_class("vision_msgs/msg/ObjectHypothesisWithPose")(
        hypothesis=message_class("vision_msgs/msg/ObjectHypothesis")(
            class_id=detection.name, score=float(detection.score)
        ),
        pose=message_class("geometry_msgs/msg/PoseWithCovariance")(
            pose=pose, covariance=covariance
        ),
    )


def from_message(message: Any) -> list[Detection]:
    """One `Detection` for each entry of a `Detection2DArray`, in the same order."""
    return [from_detection_2d(entry) for entry in message.detections]


def from_detection_2d(message: Any) -> Detection:
    """The first result, with the others as its rivals; without any, a box with an empty name."""
    centre, width, height = message.bbox.center.position, message.bbox.size_x, message.bbox.size_y
    box = Box(
        centre.x - width / 2, centre.y - height / 2, centre.x + width / 2, centre.y + height / 2
    )
    results = [_from_hypothesis(result, box) for result in message.results]
    first, *rivals = results or [Detection("", 0.0, box)]
    return replace(first, id=message.id, rivals=tuple(rivals))


def _from_hypothesis(result: Any, box: Box) -> Detection:
    detection = Detection(result.hypothesis.class_id, result.hypothesis.score, box)
    position = result.pose.pose.position
    # A 2-D detector leaves the pose and its covariance at zero.
    if not 0 < position.z < inf:
        return detection
    variances = (result.pose.covariance[index] for index in _POSITION_VARIANCES)
    sd_x, sd_y, sd_z = (sqrt(variance) if variance > 0 else nan for variance in variances)
    return replace(
        detection,
        position_m=(position.x, position.y, position.z),
        position_sd_m=(sd_x, sd_y, sd_z),
    )
