"""Objects' TF frames: their names, and their transforms from the camera or the fixed frame."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import product

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Quaternion, Transform, TransformStamped
from std_msgs.msg import Header

from ...detection import Detection
from ...geometry.pose import Pose
from ...messages.detections import to_pose
from .messages import message_class, pose_message, vector_message

VIEW_FRAME = "familiar_depth_view"


def prefix_of(namespace: str) -> str:
    """The prefix that keeps the frames of two cameras apart, since TF has no namespaces."""
    return f"{namespace.strip('/')}/".lstrip("/")


def frame_stem(text: str) -> str:
    """With an underscore for each character that does not belong in a frame's name."""
    return re.sub(r"\W", "_", text)


def frame_name(detection: Detection) -> str:
    """`<name>_<id>`."""
    return frame_stem(f"{detection.name}_{detection.id}")


def by_frame_name(detections: Iterable[Detection]) -> dict[str, Detection]:
    """The detections that have an id, by a unique frame name.

    Some detectors give every box of a class the same id. The second of them gets `-2`, and so on;
    no `frame_name` has a hyphen.
    """
    counts: Counter[str] = Counter()
    named = {}
    for found in detections:
        if found.id:
            name = frame_name(found)
            counts[name] += 1
            named[name if counts[name] == 1 else f"{name}-{counts[name]}"] = found
    return named


def in_fixed_frame(detection: Detection) -> Detection:
    """With its pose, covariance and velocity in the fixed frame. It must have a `camera_pose`.

    The velocity is then the object's own. The covariance leaves out the odometry's error.
    """
    assert detection.camera_pose
    rotation, pose = detection.camera_pose.rotation, detection.world_pose
    covariance = detection.covariance
    # An unknown orientation must not spread its NaN to the position.
    for rows, columns in product((slice(0, 3), slice(3, 6)), repeat=2):
        covariance[rows, columns] = rotation @ covariance[rows, columns] @ rotation.T
    return detection.with_covariance(
        covariance,
        position_m=detection.world_position_m,
        orientation=pose.orientation if pose else detection.orientation,
        velocity_mps=detection.world_velocity_mps,
        velocity_sd_mps=detection.world_velocity_sd_mps,
    )


def transform(
    detection: Detection, header: Header, name: str, fixed_frame: str
) -> TransformStamped:
    """To the object's frame: from the fixed frame if the camera's pose is known, else from the
    header's."""
    if detection.camera_pose and fixed_frame:
        detection = in_fixed_frame(detection)
        header = Header(stamp=header.stamp, frame_id=fixed_frame)
    rotation = to_pose(detection, message_class).orientation
    pose = Transform(translation=vector_message(detection.position_m), rotation=rotation)
    return TransformStamped(header=header, child_frame_id=name, transform=pose)


def transform_to(
    child: str, pose: Pose, parent: str, stamp: Time | None = None
) -> TransformStamped:
    """To a frame that has this pose in its parent."""
    rotation = pose_message(pose).orientation
    return TransformStamped(
        header=Header(stamp=stamp or Time(), frame_id=parent),
        child_frame_id=child,
        transform=Transform(translation=vector_message(pose.position_m), rotation=rotation),
    )


def view_transform(header: Header, prefix: str) -> TransformStamped:
    """The transform to an upright frame at the camera (x ahead, z up), for RViz's fixed frame.

    It is the optical frame's child, so it disturbs no TF tree and needs none.
    """
    upright = Transform(rotation=Quaternion(x=0.5, y=-0.5, z=0.5, w=0.5))
    return TransformStamped(header=header, child_frame_id=prefix + VIEW_FRAME, transform=upright)
