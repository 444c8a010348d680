"""The message types that bags are read and written with.

Their definitions serve for every bag, since none has changed. So it does not matter whether a bag
embeds its own, or whether those of its other topics can be parsed.
"""

from functools import cache
from importlib import import_module
from typing import Any

from ..errors import MediaError

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
DETECTIONS = "vision_msgs/msg/Detection2DArray"

_HEADER = "std_msgs/Header header"
_DEFINITIONS = {
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms",
    FFMPEG_PACKET: f"{_HEADER}; int32 width; int32 height; string encoding; uint64 pts; "
    "uint8 flags; bool is_bigendian; uint8[] data",
    COMPRESSED_VIDEO: "builtin_interfaces/Time timestamp; string frame_id; uint8[] data; "
    "string format",
    "vision_msgs/msg/Point2D": "float64 x; float64 y",
    "vision_msgs/msg/Pose2D": "Point2D position; float64 theta",
    "vision_msgs/msg/BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "vision_msgs/msg/ObjectHypothesis": "string class_id; float64 score",
    "vision_msgs/msg/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; "
    "geometry_msgs/PoseWithCovariance pose",
    "vision_msgs/msg/Detection2D": f"{_HEADER}; ObjectHypothesisWithPose[] results; "
    "BoundingBox2D bbox; string id",
    DETECTIONS: f"{_HEADER}; Detection2D[] detections",
}


def bag_library(name: str) -> Any:
    """A module that comes with the optional rosbags, or a `MediaError` that says how to get it."""
    try:
        return import_module(name)
    except ImportError as error:
        raise MediaError("bags need the rosbags library: pip install -U rosbags") from error


@cache
def typestore(is_ros1: bool = False) -> Any:
    """rosbags' standard types, and those that it lacks."""
    typesys = bag_library("rosbags.typesys")
    store = typesys.get_typestore(typesys.Stores["ROS1_NOETIC" if is_ros1 else "ROS2_HUMBLE"])
    for name, fields in _DEFINITIONS.items():
        if name not in store.types:
            store.register(typesys.get_types_from_msg(fields.replace("; ", "\n"), name))
    return store


def header_of(message: Any) -> tuple[int, str]:
    """A message's stamp in nanoseconds and its frame. Foxglove's types have no header for them."""
    if hasattr(message, "header"):
        stamp, frame_id = message.header.stamp, message.header.frame_id
    else:
        stamp, frame_id = message.timestamp, message.frame_id
    return stamp.sec * 10**9 + stamp.nanosec, frame_id
