"""Small bags, made as recorders make them."""

from contextlib import contextmanager

import cv2
import numpy as np
import pytest

# An optional extra, which rosdep cannot install on a robot.
rosbag1, rosbag2, typesys = (
    pytest.importorskip(f"rosbags.{name}") for name in ("rosbag1", "rosbag2", "typesys")
)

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
        self._store = typesys.get_typestore(
            typesys.Stores["ROS1_NOETIC" if ros1 else "ROS2_HUMBLE"]
        )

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
        name, definition = "tf2_msgs/msg/TFMessage", "geometry_msgs/TransformStamped[] transforms"
        if name not in types:
            self._store.register(typesys.get_types_from_msg(definition, name))
        if topic not in self._connections:
            connection = self._writer.add_connection(topic, name, typestore=self._store)
            self._connections[topic] = connection
        serialise = self._store.serialize_ros1 if self._ros1 else self._store.serialize_cdr
        data = serialise(types[name]([stamped]), name)
        self._writer.write(self._connections[topic], time_ns, bytes(data))

    def damaged(self, topic, index):
        self._writer.write(self._connections[topic], START_NS + index * PERIOD_NS, b"\0\1\0\0cut")

    def _add(self, topic, kind, index, fields, frame_id="optical", stamp_ns=None, tail=b""):
        store, name, time_ns = self._store, f"sensor_msgs/msg/{kind}", START_NS + index * PERIOD_NS
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, name, typestore=store)
        stamp = divmod(time_ns if stamp_ns is None else stamp_ns, 10**9)
        header = store.types["std_msgs/msg/Header"](
            *[index] * self._ros1, store.types["builtin_interfaces/msg/Time"](*stamp), frame_id
        )
        serialise = store.serialize_ros1 if self._ros1 else store.serialize_cdr
        data = serialise(store.types[name](header=header, **fields), name)
        self._writer.write(self._connections[topic], time_ns, bytes(data) + tail)
