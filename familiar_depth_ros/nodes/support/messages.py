"""Images and cameras as rclpy's messages, and the QoS and transport of what is published."""

import array
import os
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import Point, Quaternion, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from ...geometry.camera import Camera
from ...geometry.pose import Pose
from ...messages.images import decode_compressed, decode_image
from ...support.arrays import Image

# Publishers are reliable, which suits subscribers of both kinds.
RESULTS = QoSProfile(depth=100)
IMAGES = QoSProfile(depth=5)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

DETECTIONS_TYPES = ("vision_msgs/msg/Detection2DArray",)
_DISTORTION_LENGTHS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}

_PROFILE, _OLD_PROFILE = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"
# A profile's transport would be added to those that the user has chosen with this variable.
_TRANSPORTS = "FASTDDS_BUILTIN_TRANSPORTS"


@cache
def message_class(name: str) -> Any:
    """The class of a type's full name, such as `sensor_msgs/msg/Image`."""
    module, _, kind = name.rpartition("/")
    return getattr(import_module(module.replace("/", ".")), kind)


def vector_message(values: Iterable[float]) -> Vector3:
    """From x, y and z."""
    x, y, z = map(float, values)
    return Vector3(x=x, y=y, z=z)


def pose_message(pose: Pose) -> PoseMessage:
    (x, y, z), (qx, qy, qz, qw) = pose.position_m, pose.orientation
    return PoseMessage(
        position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw)
    )


def pose_from_message(message: PoseMessage) -> Pose:
    at, turn = message.position, message.orientation
    return Pose((at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))


def decode(message: ImageMessage | CompressedImage) -> Image:
    """The pixels of either kind of image message."""
    compressed = isinstance(message, CompressedImage)
    return decode_compressed(message) if compressed else decode_image(message)


def image_message(image: Image, header: Header) -> ImageMessage:
    """A `bgr8` or `mono8` message."""
    height, width = image.shape[:2]
    encoding = "mono8" if image.ndim == 2 else "bgr8"
    # rclpy checks and copies any other sequence byte by byte.
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(image).data.cast("B"))
    step = len(data) // height
    return ImageMessage(
        header=header, height=height, width=width, encoding=encoding, step=step, data=data
    )


def camera_info_message(
    camera: Camera | None, size_px: tuple[int, int], header: Header
) -> CameraInfo:
    """The calibration of images of that width and height, or the zeros that mean there is none."""
    info = CameraInfo(header=header, width=size_px[0], height=size_px[1])
    if camera:
        k = np.array(
            [[camera.fx_px, 0, camera.cx_px], [0, camera.fy_px, camera.cy_px], [0, 0, 1.0]]
        )
        missing = _DISTORTION_LENGTHS.get(camera.distortion_model, 0) - len(camera.distortion)
        info.distortion_model = camera.distortion_model
        info.d = [*camera.distortion, *[0.0] * missing]
        p = k @ np.column_stack([np.eye(3), np.negative(camera.origin_m)])
        info.k, info.r, info.p = k.ravel(), np.eye(3).ravel(), p.ravel()
    return info


def make_room_for_images() -> None:
    """Have Fast DDS use `large_images.xml`, unless the user has configured it.

    Call it before `rclpy.init`, in a process that publishes images or starts one that does.
    """
    has_own_transports = os.environ.get(_TRANSPORTS, "") not in ("", "DEFAULT")
    if not (has_own_transports or os.environ.keys() & {_PROFILE, _OLD_PROFILE}):
        is_kilted_or_later = hasattr(rclpy, "InitContextManager")
        profile = Path(__file__).with_name("large_images.xml")
        os.environ[_PROFILE if is_kilted_or_later else _OLD_PROFILE] = str(profile)
