"""tf2_msgs into a transform buffer, for rclpy's message classes and for rosbags' alike."""

from typing import Any

from ..errors import FamiliarDepthError, TransformError
from ..geometry.pose import Pose
from ..geometry.transforms import TransformBuffer
from .detections import stamp_ns


def add_transforms(buffer: TransformBuffer, message: Any, static: bool) -> None:
    """Store a `TFMessage`'s valid transforms, and then raise `TransformError` if it has others."""
    fault = ""
    for each in message.transforms:
        parent, child = each.header.frame_id, each.child_frame_id
        t, q = each.transform.translation, each.transform.rotation
        try:
            pose = Pose((t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
        except FamiliarDepthError as error:
            fault = f"the transform {parent} → {child} is ignored: {error}"
        else:
            buffer.add(parent, child, pose, None if static else stamp_ns(each.header) / 1e9)
    if fault:
        raise TransformError(fault)
