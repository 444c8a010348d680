"""Another detector's messages: paired with their images, their classes named, and revised."""

from collections.abc import Callable
from functools import partial
from math import nan
from typing import Any, NamedTuple, Protocol

import numpy as np
from geometry_msgs.msg import Point, PoseWithCovariance
from geometry_msgs.msg import Pose as PoseMessage
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, LabelInfo

from ...detection import Detection
from ...geometry.pose import Pose
from ...media.frames import InputFrame
from ...messages.detections import UNKNOWN_ANGLE_VARIANCE, stamp_ns, to_detection_2d
from .camera import BoxesCamera
from .inputs import Input
from .managed import ManagedNode
from .messages import DETECTIONS_TYPES, RESULTS, message_class
from .tf_input import TfInput

# Pairing releases messages in bursts, which is no sign of falling behind.
_PATIENCE_S = 0.25
_UNKNOWN_POSE = PoseWithCovariance(
    pose=PoseMessage(position=Point(x=nan, y=nan, z=nan)),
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

    @property
    def names(self) -> list[str]:
        return list(self._labels.values())

    def pass_to(self, reader: TakesLabels) -> None:
        """Give the reader the latest labels, unless it has them already."""
        labels = self._labels
        if self._told != (reader, labels):
            self._told = reader, labels
            reader.set_labels(labels)

    def _on_info(self, info: LabelInfo) -> None:
        self._labels = {entry.class_id: entry.class_name for entry in info.class_map}


class Boxes(NamedTuple):
    """A message as a node's worker gets it.

    Attributes:
        message: With a stamp and a `frame_id` in every header, as far as they are known.
        read: Decodes its image; None without one.
        stamp_s: Of that image, or else of the message.
        camera_pose: In the node's fixed frame, at that stamp.
    """

    message: Detection2DArray
    read: Callable[[], InputFrame] | None
    stamp_s: float
    camera_pose: Pose | None


class BoxesInput:
    """Subscribes to `detections` and the camera, and hands each message to the node's worker."""

    def __init__(
        self,
        node: ManagedNode,
        process: Callable[[Boxes], None],
        without_image: str,
        camera_is_optional: bool = False,
        tf: TfInput | None = None,
    ) -> None:
        """`without_image` ends the warning about boxes that have no image."""
        self.camera, self.labels = BoxesCamera(node, self._submit, without_image), LabelsInput(node)
        self._input = Input(node, "detections", DETECTIONS_TYPES, self._on_message)
        self._node, self._process, self._tf = node, process, tf
        self._camera_is_optional = camera_is_optional

    def update(self, wanted: bool) -> None:
        """Subscribe or unsubscribe, and report silence."""
        absent = self._camera_is_optional and not self._node.count_publishers(
            self.camera.images.name
        )
        self.camera.update(wanted and not absent, calibration_wanted=wanted)
        self.labels.update(self._node.active)
        self._input.update(wanted, RESULTS.depth)
        self._input.report_silence()

    def health(self) -> dict[str, str]:
        """The entries for the node's diagnostics."""
        return {
            "calibration": self.camera.calibration.state,
            "unpaired_messages": str(self.camera.unpaired),
        }

    def _on_message(self, message: Detection2DArray) -> None:
        if not stamp_ns(message.header) and message.detections:
            message.header.stamp = message.detections[0].header.stamp
        images = self.camera.images
        if self._camera_is_optional and (not images.publishers or images.is_silent):
            self._submit(message, None)
        else:
            self.camera.pairing.add_message(message)

    def _submit(self, message: Detection2DArray, image: Any) -> None:
        message.header.frame_id = self.camera.frame_id(message)
        for entry in message.detections:
            entry.header.frame_id = entry.header.frame_id or message.header.frame_id
            if not stamp_ns(entry.header):
                entry.header.stamp = message.header.stamp
        taken = Header(stamp=(image or message).header.stamp, frame_id=message.header.frame_id)
        read = self.camera.reader(image) if image else None

        def submit(camera_pose: Pose | None) -> None:
            job = partial(self._process, Boxes(message, read, stamp_ns(taken) / 1e9, camera_pose))
            self._node.worker.submit(job, *self.camera.backlog(image, _PATIENCE_S))

        if self._tf:
            self._tf.when_posed(taken, submit)
        else:
            submit(None)


def revised(entry: Detection2D, before: Detection, after: Detection) -> Detection2D:
    """`entry`, which was read as `before`, rewritten to state `after`.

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
