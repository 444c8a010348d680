"""Another detector's messages: paired with their images, their classes named, and revised."""

from collections.abc import Callable
from functools import partial
from math import nan
from typing import Any, Protocol

import numpy as np
from geometry_msgs.msg import Point, Pose, PoseWithCovariance
from vision_msgs.msg import Detection2D, Detection2DArray, LabelInfo

from ...detection import Detection
from ...media.frames import InputFrame
from ...messages.detections import UNKNOWN_ANGLE_VARIANCE, to_detection_2d
from .camera import PairedCamera
from .inputs import Input
from .managed import ManagedNode
from .messages import DETECTIONS_TYPES, RESULTS, message_class

# Pairing releases messages in bursts, which is no sign of falling behind.
_PATIENCE_S = 0.25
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


class BoxesInput:
    """Subscribes to `detections` and the camera, and hands each message to the node's worker."""

    def __init__(
        self,
        node: ManagedNode,
        process: Callable[[Detection2DArray, Callable[[], InputFrame] | None], None],
        without_image: str,
        camera_is_optional: bool = False,
    ) -> None:
        """`process` gets a message and its frame's reader. `without_image` ends the warning."""
        self.camera, self.labels = PairedCamera(node, self._on_pair), LabelsInput(node)
        self._unpaired = 0
        self._input = Input(node, "detections", DETECTIONS_TYPES, self._on_message)
        self._node, self._process, self._without_image = node, process, without_image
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
            "unpaired_messages": str(self._unpaired),
        }

    def _on_message(self, message: Detection2DArray) -> None:
        images = self.camera.images
        if self._camera_is_optional and (not images.publishers or images.is_silent):
            self._submit(message, None)
        else:
            self.camera.pairing.add_message(message)

    def _on_pair(self, message: Detection2DArray, image: Any) -> None:
        if image:
            self.camera.pairing.forget_images_before(image)
        elif message.detections:
            self._unpaired += 1
            self._node.problems.report(
                f"no image on {self.camera.images.name} has the stamp of the boxes on "
                f"{self._input.name}, so {self._without_image}"
            )
        self._submit(message, image)

    def _submit(self, message: Detection2DArray, image: Any) -> None:
        job = partial(self._process, message, self.camera.reader(image) if image else None)
        self._node.worker.submit(job, *self.camera.backlog(image, _PATIENCE_S))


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
