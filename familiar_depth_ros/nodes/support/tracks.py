"""The topics `tracks` and `world_tracks`: a `nav_msgs/Odometry` for each object in each frame.

On `tracks` the pose is in the camera's optical frame, and the velocity is relative to the camera.
On `world_tracks` both refer to the fixed frame. As `Odometry` demands, the twist is written along
the axes of the object's frame.
"""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from geometry_msgs.msg import Pose, Twist, TwistWithCovariance
from nav_msgs.msg import Odometry
from std_msgs.msg import Header

from ...detection import Detection
from ...geometry.rotations import from_quaternion
from ...messages.detections import stamp_ns, to_pose_with_covariance
from ...support.arrays import Floats
from ...tracking.collision import time_to_collision_s
from .frames import by_frame_name, frame_name, in_fixed_frame
from .inputs import Input
from .managed import ManagedNode, is_heard
from .messages import RESULTS, message_class, vector_message

# The rate of turn is not measured; in (rad/s)², more than anything that can be followed.
_UNKNOWN_TURN_RATE_VARIANCE = 1e4
# A track's message may arrive just after its detection. The previous one is used up to this age.
_OLDEST_NS = 10**9
_MOST_REMEMBERED = 1000


def to_odometry(detection: Detection, header: Header, child_frame_id: str) -> Odometry:
    """An unknown velocity is NaN."""
    pose = to_pose_with_covariance(detection, message_class)
    rotation = _rotation_of(pose.pose)
    covariance = _UNKNOWN_TURN_RATE_VARIANCE * np.eye(6)
    covariance[:3, :3] = rotation.T * np.square(detection.velocity_sd_mps) @ rotation
    twist = Twist(linear=vector_message(rotation.T @ detection.velocity_mps))
    return Odometry(
        header=header,
        child_frame_id=child_frame_id,
        pose=pose,
        twist=TwistWithCovariance(twist=twist, covariance=covariance.ravel()),
    )


def with_motion(detection: Detection, track: Odometry) -> Detection:
    """The detection with the velocity that `track` states, and the time to collision."""
    rotation, linear = _rotation_of(track.pose.pose), track.twist.twist.linear
    vx, vy, vz = (rotation @ (linear.x, linear.y, linear.z)).tolist()
    covariance = rotation @ np.reshape(track.twist.covariance, (6, 6))[:3, :3] @ rotation.T
    sd_x, sd_y, sd_z = np.sqrt(np.abs(covariance.diagonal())).tolist()
    ttc_s = time_to_collision_s(detection.depth_m, vz, sd_z)
    return replace(
        detection, velocity_mps=(vx, vy, vz), velocity_sd_mps=(sd_x, sd_y, sd_z), ttc_s=ttc_s
    )


class TracksOutput:
    """Publishes `tracks` and `world_tracks`, each while anyone subscribes."""

    def __init__(self, node: ManagedNode) -> None:
        self._tracks = node.create_lifecycle_publisher(Odometry, "tracks", RESULTS)
        self._world_tracks = node.create_lifecycle_publisher(Odometry, "world_tracks", RESULTS)

    @property
    def is_wanted(self) -> bool:
        return is_heard(self._tracks, self._world_tracks)

    def publish(self, detections: Iterable[Detection], header: Header, fixed_frame: str) -> None:
        """A message for each of one frame's detections that has an id."""
        in_camera, in_world = is_heard(self._tracks), fixed_frame and is_heard(self._world_tracks)
        for name, found in by_frame_name(detections).items():
            if in_camera:
                self._tracks.publish(to_odometry(found, header, name))
            if in_world and found.camera_pose:
                fixed = Header(stamp=header.stamp, frame_id=fixed_frame)
                self._world_tracks.publish(to_odometry(in_fixed_frame(found), fixed, name))


class TracksInput:
    """Subscribes to `tracks`, if anyone publishes it, and keeps each track's last message."""

    def __init__(self, node: ManagedNode) -> None:
        self._input = Input(node, "tracks", ("nav_msgs/msg/Odometry",), self._on_track)
        self._latest: OrderedDict[str, Odometry] = OrderedDict()

    def update(self, wanted: bool) -> None:
        """Subscribe or unsubscribe."""
        self._input.update(wanted, RESULTS.depth)

    def add_to(self, detections: Iterable[Detection], header: Header) -> list[Detection]:
        """The detections of the frame with that header, with their velocities."""
        moving = []
        for found in detections:
            track = self._latest.get(frame_name(found))
            is_current = track and abs(stamp_ns(track.header) - stamp_ns(header)) <= _OLDEST_NS
            moving.append(with_motion(found, track) if is_current else found)
        return moving

    def _on_track(self, track: Odometry) -> None:
        self._latest[track.child_frame_id] = track
        self._latest.move_to_end(track.child_frame_id)
        if len(self._latest) > _MOST_REMEMBERED:
            self._latest.popitem(last=False)


def _rotation_of(pose: Pose) -> Floats:
    turn = pose.orientation
    return from_quaternion((turn.x, turn.y, turn.z, turn.w))
