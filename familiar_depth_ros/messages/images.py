"""`sensor_msgs` images as arrays, for live topics and bags alike.

cv_bridge is the reference, and a test holds this to it. It is not imported, because it fails under
NumPy 2, shears some padded rows, lacks the NV formats and cannot be had without ROS.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from ..errors import MediaError
from ..support.arrays import Bytes, Image
from .pictures import Picture, check_size, to_8_bits


class _Layout(NamedTuple):
    """How an encoding lies in a message's rows, and OpenCV's conversion of that to BGR."""

    channels: int
    conversion: int | None = None
    bytes_per_value: int = 1


_COLOURS = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # ROS names a Bayer pattern by its first row, and OpenCV by the middle of its second.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_LAYOUTS = {
    **{f"{name}8": _Layout(*colour) for name, colour in _COLOURS.items()},
    **{f"{name}16": _Layout(*colour, 2) for name, colour in _COLOURS.items()},
    "8uc1": _Layout(1),
    "8uc3": _Layout(3),
    "8uc4": _Layout(4, cv2.COLOR_BGRA2BGR),
    "uyvy": _Layout(2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422": _Layout(2, cv2.COLOR_YUV2BGR_UYVY),
    "yuyv": _Layout(2, cv2.COLOR_YUV2BGR_YUY2),
    "yuv422_yuy2": _Layout(2, cv2.COLOR_YUV2BGR_YUY2),
    "nv12": _Layout(1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": _Layout(1, cv2.COLOR_YUV2BGR_NV21),
    "nv24": _Layout(1, cv2.COLOR_YUV2BGR_YUY2),
}
_DEPTH_ENCODINGS = ("16uc1", "32fc1")


def decode_image(msg: Any) -> Image:
    """The pixels of a `sensor_msgs/Image`, from rclpy or rosbags, or `MediaError`.

    The result may share the message's memory.
    """
    encoding, width, height = msg.encoding.lower(), int(msg.width), int(msg.height)
    if encoding not in _LAYOUTS:
        hint = "a depth image" if encoding in _DEPTH_ENCODINGS else "not supported"
        raise MediaError(f"the encoding {msg.encoding!r} is {hint}: use rgb8, bgr8 or mono8")
    if width == 0 or height == 0:
        raise MediaError(f"the image is empty: {width}×{height} pixels")
    check_size((width, height), f"{width}×{height}")
    layout, data = _LAYOUTS[encoding], np.frombuffer(msg.data, np.uint8)
    row_bytes = width * layout.channels * layout.bytes_per_value
    step = int(msg.step)
    if step < row_bytes:
        raise MediaError(f"the step is {step} bytes, but a row of {encoding} takes {row_bytes}")
    if encoding == "nv24":
        return _decode_nv24(data, width, height, step)
    half_planes = encoding in ("nv12", "nv21")
    if (width % 2 and (half_planes or layout.channels == 2)) or (height % 2 and half_planes):
        raise MediaError(f"{encoding} needs an even size, not {width}×{height}")
    values: Any = _rows(data, 0, height * 3 // 2 if half_planes else height, row_bytes, step)
    if layout.bytes_per_value == 2:
        values = values.view(">u2" if msg.is_bigendian else "<u2").astype(np.uint16, copy=False)
    if layout.channels > 1:
        values = values.reshape(height, width, layout.channels)
    if layout.conversion is not None:
        try:
            values = cv2.cvtColor(values, layout.conversion)
        except cv2.error as error:  # OpenCV 4.5.4 fails on a single pixel.
            raise MediaError(f"cannot convert {width}×{height} pixels of {encoding}") from error
    return np.require(to_8_bits(values), requirements="W")  # Or Numba would compile all anew.


def decode_compressed(msg: Any) -> Image:
    """The pixels of a `sensor_msgs/CompressedImage`, whatever file type its `format` claims."""
    if "compresseddepth" in msg.format.lower():
        raise MediaError(
            "compressedDepth holds depth images: use the camera's colour or grey topic"
        )
    if len(msg.data) == 0:
        raise MediaError("the compressed image is empty")
    image = Picture(msg.data, "the compressed frame", is_file=False).pixels()
    # image_transport stores a Bayer mosaic as a grey PNG, and names the pattern first in `format`.
    encoding, _, stored_as = msg.format.lower().partition(";")
    is_mosaic = encoding.startswith("bayer") and image.ndim == 2 and "mono" not in stored_as
    if is_mosaic and encoding in _LAYOUTS:
        return cv2.cvtColor(image, _LAYOUTS[encoding].conversion)
    return image


def is_own_output(topic: str) -> bool:
    """Whether this package's nodes publish images there, which are then no camera's."""
    return topic.endswith(("/held_image", "/overlay", "/silhouettes"))


def _rows(data: Bytes, start: int, count: int, row_bytes: int, step: int) -> Bytes:
    """(count, row_bytes), contiguous, from rows that begin `step` apart."""
    end = start + count * step
    if len(data) < end:
        raise MediaError(f"the image is truncated: it has {len(data)} bytes of {end}")
    return np.ascontiguousarray(data[start:end].reshape(count, step)[:, :row_bytes])


def _decode_nv24(data: Bytes, width: int, height: int, step: int) -> Image:
    """OpenCV has no NV24, so each pixel becomes a YUYV pair, for the same colours as the others."""
    if len(data) == height * step and step >= 3 * width:  # A step that counts both planes.
        step //= 3
    chroma = _rows(data, height * step, height, 2 * width, 2 * step).reshape(height, width, 2)
    luma = _rows(data, 0, height, width, step)
    pairs = cv2.merge([luma, chroma[..., 0], luma, chroma[..., 1]]).reshape(height, 2 * width, 2)
    return np.ascontiguousarray(cv2.cvtColor(pairs, _LAYOUTS["nv24"].conversion)[:, ::2])
