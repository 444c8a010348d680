"""The map as `objects`, as markers and as TF frames."""

from dataclasses import replace

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.duration import Duration
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from ...detection import Detection
from ...geometry.boxes import Box
from ...geometry.pose import Pose
from ...mapping.object_map import MappedObject, ObjectMap
from ..settings import FixedFrameSettings, MapperSettings
from . import displays, frames
from .managed import ManagedNode
from .messages import LATCHED, RESULTS

OWN_FRAME = "familiar_depth_map"
_VALID_FOR = Duration(seconds=0.5)
"""Transforms are dated ahead, as AMCL's are, so that they can be looked up for the present."""
_UNKNOWN_BOUNDS_M = ((-0.05,) * 3, (0.05,) * 3)
_TEXT_M = 0.05
_GONE_ALPHA = 0.15


class MapOutput:
    """Frames and markers hang from the map's frame only if this node ties that to odometry.

    Otherwise another node may mean something else by `map`. They then hang from a frame of their
    own below the odometry's, which disturbs no TF tree.
    """

    def __init__(self, node: ManagedNode) -> None:
        self._node, self._prefix = node, frames.prefix_of(node.get_namespace())
        self._objects = node.create_lifecycle_publisher(Detection3DArray, "objects", LATCHED)
        self._markers = node.create_lifecycle_publisher(MarkerArray, "map_markers", LATCHED)
        self._tf = node.create_lifecycle_publisher(TFMessage, "/tf", RESULTS)
        self._shown: object = None
        self._transforms: list[TransformStamped] = []

    def publish(self, object_map: ObjectMap, map_from_odom: Pose | None) -> None:
        """The objects and markers if they have changed, and the frames each time."""
        odom = self._node.settings[FixedFrameSettings].fixed_frame.strip().lstrip("/")
        is_root = self._node.settings[MapperSettings].publish_map_to_odom or not odom
        parent = object_map.frame_id if is_root else self._prefix + OWN_FRAME
        now = self._node.get_clock().now()
        if (object_map, parent) != self._shown:
            self._shown = object_map, parent
            self._show(object_map, Header(stamp=now.to_msg(), frame_id=object_map.frame_id), parent)
        transforms = list(self._transforms)
        if map_from_odom and is_root:
            transforms.append(frames.transform_to(odom, map_from_odom, parent))
        elif map_from_odom:
            transforms.append(frames.transform_to(parent, map_from_odom.inverse(), odom))
        stamp = (now + _VALID_FOR).to_msg()
        for each in transforms:
            each.header.stamp = stamp
        if transforms:
            self._tf.publish(TFMessage(transforms=transforms))

    def _show(self, object_map: ObjectMap, header: Header, parent: str) -> None:
        solids = [displays.true_box(_as_detection(each)) for each in object_map.objects]
        message = displays.detections_3d(solids, header)
        markers, self._transforms = [Marker(action=Marker.DELETEALL)], []
        for mapped, solid, entry in zip(
            object_map.objects, solids, message.detections, strict=True
        ):
            if mapped.last_seen_s >= 0:
                seconds, share = divmod(mapped.last_seen_s, 1)
                entry.header = Header(frame_id=header.frame_id)
                entry.header.stamp.sec, entry.header.stamp.nanosec = int(seconds), int(share * 1e9)
            markers += _markers(mapped, solid, parent)
            if not mapped.gone:
                name = f"{self._prefix}mapped/{frames.frame_name(solid.detection)}"
                self._transforms.append(frames.transform_to(name, mapped.pose, parent))
        markers[0].header.frame_id = parent
        self._objects.publish(message)
        self._markers.publish(MarkerArray(markers=markers))


def _as_detection(mapped: MappedObject) -> Detection:
    """With the score 0 if it is gone. A pose that was stated by hand has no deviation."""
    least, greatest = np.multiply(mapped.bounds_m or _UNKNOWN_BOUNDS_M, mapped.scale).tolist()
    found = Detection(
        *(mapped.name, float(not mapped.gone), Box(0, 0, 0, 0), mapped.position_m),
        id=str(mapped.id),
        orientation=mapped.pose.orientation,
        bounds_m=(tuple(least), tuple(greatest)),
    )
    sds = np.nan_to_num([*mapped.position_sd_m, *mapped.orientation_sd_rad])
    found = found.with_covariance(np.diag(sds**2))
    return (
        found
        if mapped.is_oriented
        else replace(found, orientation_sd_rad=mapped.orientation_sd_rad)
    )


def _markers(mapped: MappedObject, solid: displays.Solid, parent: str) -> list[Marker]:
    box = displays.box_marker(solid)
    x, y, z = mapped.position_m
    below_m = x, y, z - max(solid.size_m) / 2 - _TEXT_M  # The visualizer's label is above.
    label = displays.text_marker(mapped.name, [mapped.label], below_m, _TEXT_M)
    for namespace, marker in ("boxes", box), ("labels", label):
        marker.header.frame_id, marker.frame_locked = parent, True
        marker.ns, marker.id = namespace, mapped.id
    if mapped.gone:
        box.color.a = _GONE_ALPHA
    return [box, label]
