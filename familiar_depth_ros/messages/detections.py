"""`Detection` to and from vision_msgs, for rclpy's message classes and for rosbags' alike.

An unknown coordinate, and its variance, are NaN on the wire too. An unknown orientation is the
identity, which displays need, with a variance that says that it means nothing.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from math import hypot, inf, isfinite, nan, tan
from typing import Any

import numpy as np

from ..detection import Detection, PoseHypothesis
from ..geometry.boxes import Box

MessageClass = Callable[[str], Any]
"""Gives the class of a type's full name, such as `vision_msgs/msg/Detection2D`."""

UNKNOWN_ANGLE_VARIANCE = 10.0
"""In rad²: a standard deviation of just over half a turn."""
_IDENTITY = (0.0, 0.0, 0.0, 1.0)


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
    """A `Detection2D` whose first result is `detection`, followed by its rivals and its `poses`."""
    results = detection, *detection.rivals, *(_with_only(detection, p) for p in detection.poses)
    x, y = detection.box.centre
    centre = message_class("vision_msgs/msg/Pose2D")(
        position=message_class("vision_msgs/msg/Point2D")(x=float(x), y=float(y)), theta=0.0
    )
    return message_class("vision_msgs/msg/Detection2D")(
        header=header,
        results=[to_hypothesis(each, message_class) for each in results],
        bbox=message_class("vision_msgs/msg/BoundingBox2D")(
            center=centre, size_x=float(detection.box.width), size_y=float(detection.box.height)
        ),
        id=detection.id,
    )


def _with_only(detection: Detection, hypothesis: PoseHypothesis) -> Detection:
    weight, pose, covariance = hypothesis
    return detection.with_covariance(
        covariance,
        score=detection.score * weight,
        position_m=pose.position_m,
        orientation=pose.orientation,
    )


def to_hypothesis(detection: Detection, message_class: MessageClass) -> Any:
    """An `ObjectHypothesisWithPose` with the name, the score, the pose and its covariance."""
    return message_class("vision_msgs/msg/ObjectHypothesisWithPose")(
        hypothesis=message_class("vision_msgs/msg/ObjectHypothesis")(
            class_id=detection.name, score=float(detection.score)
        ),
        pose=to_pose_with_covariance(detection, message_class),
    )


def to_pose_with_covariance(detection: Detection, message_class: MessageClass) -> Any:
    """A `PoseWithCovariance`, in which an unknown is correlated with nothing."""
    given = detection.covariance
    covariance = np.where(np.isfinite(given), given, 0.0)
    variances = given.diagonal().copy()
    if not (is_oriented(detection) and isfinite(detection.angle_sd_rad)):
        covariance[3:] = covariance[:, 3:] = 0
        variances[3:] = UNKNOWN_ANGLE_VARIANCE
    np.fill_diagonal(covariance, variances)
    return message_class("geometry_msgs/msg/PoseWithCovariance")(
        pose=to_pose(detection, message_class), covariance=covariance.ravel()
    )


def to_pose(detection: Detection, message_class: MessageClass) -> Any:
    """A `Pose`."""
    x, y, z = map(float, detection.position_m)
    qx, qy, qz, qw = map(float, detection.orientation if is_oriented(detection) else _IDENTITY)
    return message_class("geometry_msgs/msg/Pose")(
        position=message_class("geometry_msgs/msg/Point")(x=x, y=y, z=z),
        orientation=message_class("geometry_msgs/msg/Quaternion")(x=qx, y=qy, z=qz, w=qw),
    )


def is_oriented(detection: Detection) -> bool:
    """Whether its orientation is known."""
    return all(map(isfinite, detection.orientation))


def from_message(message: Any) -> list[Detection]:
    """One `Detection` for each entry of a `Detection2DArray`, in the same order."""
    return [from_detection_2d(entry) for entry in message.detections]


def from_detection_2d(message: Any) -> Detection:
    """The first result, with the others as rivals and poses; without any, a nameless box."""
    box = _upright_box(message.bbox)
    results = [_from_hypothesis(result, box) for result in message.results]
    first, *others = results or [Detection("", 0.0, box)]
    rivals, poses = [], []
    for each in others:
        is_a_pose = each.name == first.name and first.score > 0 and isfinite(each.covariance.sum())
        if is_a_pose and (pose := each.pose):
            poses.append(PoseHypothesis(each.score / first.score, pose, each.covariance))
        else:
            rivals.append(each)
    return replace(first, id=message.id, rivals=tuple(rivals), poses=tuple(poses))


def _upright_box(bbox: Any) -> Box:
    """A `BoundingBox2D`, turned about its middle by the least angle that makes it upright.

    Its sides give the object's size, and so its depth. A box around it would be too large.
    """
    (x, y), theta = (bbox.center.position.x, bbox.center.position.y), bbox.center.theta
    width, height = bbox.size_x, bbox.size_y
    if isfinite(theta) and abs(tan(theta)) > 1:
        width, height = height, width
    return Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def _from_hypothesis(result: Any, box: Box) -> Detection:
    detection = Detection(result.hypothesis.class_id, result.hypothesis.score, box)
    position, turn = result.pose.pose.position, result.pose.pose.orientation
    covariance = np.array(result.pose.covariance, float).reshape(6, 6)
    # Other detectors leave what they do not know at zero: a 2-D detector, the whole pose.
    variances = np.where(covariance.diagonal() > 0, covariance.diagonal(), nan)
    is_placed = 0 < position.z < inf
    length = hypot(turn.x, turn.y, turn.z, turn.w)
    is_placeholder = turn.x == turn.y == turn.z == 0 and not any(
        variances[3:] < UNKNOWN_ANGLE_VARIANCE
    )
    is_turned = 0 < length < inf and not is_placeholder
    if not (is_placed or is_turned):
        return detection
    if is_placed:
        detection = replace(detection, position_m=(position.x, position.y, position.z))
    else:
        variances[:3] = nan
    if is_turned:
        unit = turn.x / length, turn.y / length, turn.z / length, turn.w / length
        detection = replace(detection, orientation=unit)
    else:
        variances[3:] = nan
    np.fill_diagonal(covariance, variances)
    return detection.with_covariance(covariance)
