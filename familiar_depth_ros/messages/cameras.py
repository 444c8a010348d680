"""From `sensor_msgs/CameraInfo` to a `Camera`. Topics, bags and files all come this way."""

import re
from functools import lru_cache
from math import degrees
from typing import Any, NamedTuple

from ..errors import CameraError
from ..geometry.camera import Camera
from .intrinsics import check_intrinsics, lens_model

ROI_FIELDS = ("x_offset", "y_offset", "width", "height")
_WIDEST_BASELINE_M = 5.0  # Wider than any vehicle; a baseline in millimetres is wider still.


class CameraInfo(NamedTuple):
    """What the message says of the camera. Matrices are flat, row by row; zeros stand for none."""

    width: int
    height: int
    k: tuple[float, ...]
    d: tuple[float, ...] = ()
    p: tuple[float, ...] = (0.0,) * 12
    distortion_model: str = ""
    binning: tuple[int, int] = (0, 0)
    roi: tuple[int, ...] = (0, 0, 0, 0)


def is_rectified(topic: str) -> bool:
    """Whether a topic's name says so, as `image_rect_color` and `rectified/left` do."""
    return re.search(r"(?<![a-z])rect(ified)?(?![a-z])", topic.lower()) is not None


def camera_from_info(msg: Any, rectified: bool) -> Camera | None:
    """As `checked_camera`, for a message from rclpy or rosbags, of ROS 2 or ROS 1."""
    matrices = (msg.k, msg.d, msg.p) if hasattr(msg, "k") else (msg.K, msg.D, msg.P)
    k, d, p = (tuple(map(float, matrix)) for matrix in matrices)
    binning = int(msg.binning_x), int(msg.binning_y)
    roi = tuple(int(getattr(msg.roi, name)) for name in ROI_FIELDS)
    info = CameraInfo(int(msg.width), int(msg.height), k, d, p, msg.distortion_model, binning, roi)
    return checked_camera(info, rectified)


@lru_cache(maxsize=8)  # A camera repeats its calibration with every frame.
def checked_camera(info: CameraInfo, rectified: bool) -> Camera | None:
    """The camera of the images that come with `info`, after binning and cropping.

    Args:
        rectified: Use P, which describes rectified images, and not K and D.

    Returns:
        None if the camera is uncalibrated.

    Raises:
        CameraError: The calibration cannot be that of any camera with such images.
    """
    k, p = info.k, info.p
    if k[0] == 0:
        return None
    if rectified and p[0] == 0 and any(info.d):
        raise CameraError("the calibration has no projection matrix, which rectified images need")
    name = "camera matrix"
    if rectified and p[0]:
        name, k = "projection matrix", p[0:3] + p[4:7] + p[8:11]
    left, top, width, height = _region(info)
    across, down = (factor or 1 for factor in info.binning)
    camera = Camera(
        width_px=width // across,
        height_px=height // down,
        fx_px=k[0] / across,
        fy_px=k[4] / down,
        cx_px=(k[2] + 0.5 - left) / across - 0.5,
        cy_px=(k[5] + 0.5 - top) / down - 0.5,
        distortion_model="plumb_bob" if rectified else lens_model(info.distortion_model, info.d),
        distortion=() if rectified else info.d,
        origin_m=_origin_m(p),
    )
    check_intrinsics(k, (info.width, info.height), name)
    return camera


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


def _region(info: CameraInfo) -> tuple[int, int, int, int]:
    """The left, top, width and height of the images on the sensor, in unbinned pixels."""
    left, top, width, height = info.roi
    width, height = width or info.width, height or info.height
    if any(info.roi) and (left + width > info.width or top + height > info.height):
        raise CameraError(
            f"the ROI, {width}×{height} at ({left}, {top}), exceeds the calibration's "
            f"{info.width}×{info.height} pixels: whatever resized the images must scale it too"
        )
    return left, top, width, height


def _origin_m(p: tuple[float, ...]) -> tuple[float, float, float]:
    """The optical centre c of P = K' [I | -c]. For a horizontal pair, Tx = -fx' · baseline."""
    if not (p[0] and p[5]):
        return 0.0, 0.0, 0.0
    x, y, z = (p[2] * p[11] - p[3]) / p[0], (p[6] * p[11] - p[7]) / p[5], -p[11]
    if (baseline_m := max(abs(x), abs(y), abs(z))) > _WIDEST_BASELINE_M:
        raise CameraError(
            f"the projection matrix's last column gives a stereo baseline of {baseline_m:.0f} m: "
            "Tx must be -fx times the baseline in metres"
        )
    return x + 0.0, y + 0.0, z + 0.0  # Without negative zeros.
