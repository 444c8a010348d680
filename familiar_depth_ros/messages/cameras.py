"""From the message `sensor_msgs/CameraInfo` to a `Camera`."""

import re
from functools import lru_cache
from math import degrees
from typing import Any

from ..calibration.camera_info import ROI_FIELDS, CameraInfo
from ..errors import CameraError
from ..geometry.camera import Camera

_from_info = lru_cache(maxsize=8)(Camera.from_info)  # A camera repeats it with every frame.


def is_rectified(topic: str) -> bool:
    """Whether a topic's name says so, as `image_rect_color` and `rectified/left` do."""
    return re.search(r"(?<![a-z])rect(ified)?(?![a-z])", topic.lower()) is not None


def camera_from_info(msg: Any, rectified: bool, apply_baseline: bool = False) -> Camera | None:
    """As `Camera.from_info`, for a message from rclpy or rosbags, of ROS 2 or ROS 1.

    None if the camera is uncalibrated.
    """
    matrices = (msg.k, msg.d, msg.p) if hasattr(msg, "k") else (msg.K, msg.D, msg.P)
    k, d, p = (tuple(map(float, matrix)) for matrix in matrices)
    binning = int(msg.binning_x), int(msg.binning_y)
    roi = tuple(int(getattr(msg.roi, name)) for name in ROI_FIELDS)
    info = CameraInfo(int(msg.width), int(msg.height), k, d, p, msg.distortion_model, binning, roi)
    return _from_info(info, rectified, apply_baseline) if info.is_calibrated else None


def for_image(camera: Camera, size_px: tuple[int, int]) -> Camera:
    """`Camera.for_image`, with advice."""
    try:
        return camera.for_image(size_px)
    except CameraError as error:
        raise CameraError(f"{error}: calibrate at that size, or state binning and roi") from None


def describe(camera: Camera) -> str:
    """One line from which a user can tell whether this is their camera."""
    across, down = (f"{degrees(angle):.0f}°" for angle in camera.field_of_view_rad)
    focal = " × ".join(dict.fromkeys(f"{each:.1f}" for each in (camera.fx_px, camera.fy_px)))
    coefficients = ", ".join(f"{each:.3g}" for each in camera.distortion)
    lens = f"{camera.distortion_model} distortion [{coefficients}]"
    offset = ", ".join(f"{each:.3f}" for each in camera.origin_m)
    return (
        f"{camera.width_px}×{camera.height_px} px, focal length {focal} px, "
        f"field of view {across} × {down}, {lens if camera.distorted else 'no distortion'}"
        + (f", at ({offset}) m in its stereo pair's frame" if any(camera.origin_m) else "")
    )
