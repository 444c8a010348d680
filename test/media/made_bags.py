"""Small bags, made as recorders make them."""

from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from familiar_depth_ros.media.bag_types import (
    COMPRESSED_VIDEO,
    DETECTIONS,
    FFMPEG_PACKET,
    typestore,
)
from familiar_depth_ros.messages.detections import to_message

# An optional extra, which rosdep cannot install on a robot.
rosbag1, rosbag2 = (pytest.importorskip(f"rosbags.{name}") for name in ("rosbag1", "rosbag2"))

START_NS = 1_700_000_000 * 10**9
PERIOD_NS = 40_000_000


@contextmanager
def recording(path, storage="MCAP", compression="NONE"):
    """Yield a `Recorder` for a ROS 2 bag's folder, or for a ROS 1 bag if `path` ends in .bag."""
    if path.suffix == ".bag":
        writer = rosbag1.Writer(path)
        if compression != "NONE":
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        yield Recorder(writer, path.suffix == ".bag")


class Recorder:
    """Adds messages, each at the time of the frame with the number `index`."""

    def __init__(self, writer, ros1):
        self._writer, self._ros1, self._connections = writer, ros1, {}
        self._store = typestore(ros1)

    def image(self, topic, index, image, encoding="bgr8", **header):
        height, width = image.shape[:2]
        layout = {"height": height, "width": width, "step": image[0].nbytes, "is_bigendian": 0}
        fields = {**layout, "encoding": encoding, "data": image.view(np.uint8).ravel()}
        self._add(topic, "Image", index, fields, **header)

    def compressed(self, topic, index, image):
        data = cv2.imencode(".png", image)[1].ravel()
        self._add(topic, "CompressedImage", index, {"format": "png", "data": data})

    def info(self, topic, index, camera, rectified_focal_px=1.0, model="plumb_bob", **header):
        k = np.array(
            [[camera.fx_px, 0, camera.cx_px], [0, camera.fy_px, camera.cy_px], [0, 0, 1.0]]
        )
        p = k @ np.eye(3, 4)
        p[0, 0] = p[1, 1] = rectified_focal_px
        matrices = {"k": k, "d": np.zeros(5), "r": np.eye(3), "p": p}
        fields = {
            **{name.upper() if self._ros1 else name: m.ravel() for name, m in matrices.items()},
            "width": camera.width_px,
            "height": camera.height_px,
            "distortion_model": model,
            "binning_x": 0,
            "binning_y": 0,
            "roi": self._store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False),
        }
        self._add(topic, "CameraInfo", index, fields, **header)

    def transform(self, topic, index, parent, child, pose, stamp_ns=None):
        types, time_ns = self._store.types, START_NS + index * PERIOD_NS
        stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns or time_ns, 10**9))
        transform = types["geometry_msgs/msg/Transform"](
            types["geometry_msgs/msg/Vector3"](*pose.position_m),
            types["geometry_msgs/msg/Quaternion"](*pose.orientation),
        )
        header = types["std_msgs/msg/Header"](*[index] * self._ros1, stamp, parent)
        stamped = types["geometry_msgs/msg/TransformStamped"](header, child, transform)
        name = "tf2_msgs/msg/TFMessage"
        if topic not in self._connections:
            connection = self._writer.add_connection(topic, name, typestore=self._store)
            self._connections[topic] = connection
        serialise = self._store.serialize_ros1 if self._ros1 else self._store.serialize_cdr
        data = serialise(types[name]([stamped]), name)
        self._writer.write(self._connections[topic], time_ns, bytes(data))

    def packet(self, topic, index, kind, data):
        """One frame of H.264."""
        fields = {"format": "h264"}
        if kind == FFMPEG_PACKET:
            fields = {"width": 0, "height": 0, "encoding": "libx264", "pts": index, "flags": 0}
            fields["is_bigendian"] = False
        self._add(topic, kind, index, {**fields, "data": np.frombuffer(data, np.uint8)})

    def boxes(self, topic, index, detections, **header):
        types = self._store.types
        empty = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "")
        entries = to_message(detections, empty, types.__getitem__).detections
        self._add(topic, DETECTIONS, index, {"detections": entries}, **header)

    def damaged(self, topic, index):
        self._writer.write(self._connections[topic], START_NS + index * PERIOD_NS, b"\0\1\0\0cut")

    def _add(self, topic, kind, index, fields, frame_id="optical", stamp_ns=None, tail=b""):
        store, time_ns = self._store, START_NS + index * PERIOD_NS
        name = kind if "/" in kind else f"sensor_msgs/msg/{kind}"
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, name, typestore=store)
        stamp = divmod(time_ns if stamp_ns is None else stamp_ns, 10**9)
        header = store.types["std_msgs/msg/Header"](
            *[index] * self._ros1, store.types["builtin_interfaces/msg/Time"](*stamp), frame_id
        )
        serialise = store.serialize_ros1 if self._ros1 else store.serialize_cdr
        flat = {"timestamp": header.stamp, "frame_id": frame_id}
        fields = {**fields, **(flat if name == COMPRESSED_VIDEO else {"header": header})}
        data = serialise(store.types[name](**fields), name)
        self._writer.write(self._connections[topic], time_ns, bytes(data) + tail)
